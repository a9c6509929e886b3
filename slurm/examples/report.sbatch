#!/bin/bash
# Reports on another job however that ended: by its time limit, scancel or a crash. It takes one
# task, so the large allocation is not held for the merge.
#
#   job=$(sbatch --parsable --time=30 --nodes=2 profile.sbatch ./app arguments)
#   sbatch --dependency=afterany:$job report.sbatch profile-$job
#SBATCH --job-name=report
#SBATCH --ntasks=1
#SBATCH --time=30

set -e
profile=${1:?give the directory that the job recorded to}

rankskew report "$profile"
rankskew report "$profile" --html "${profile%/}.html"
