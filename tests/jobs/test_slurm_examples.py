"""The module file and the sbatch examples, as they are installed, for an ordinary user."""
import re
from pathlib import Path

import pytest

from support.caller import BLOCKED, Caller
from support.product import report, run, wait_until
from support.site import USER, as_user

LMOD = Path("/usr/share/lmod/lmod/init/bash")
MODULES = f". {LMOD if LMOD.exists() else '/usr/share/modules/init/bash'}"


class Shell:
    """A login that has loaded the module."""

    def __init__(self, cluster, site):
        self.cluster, self.site, self.home = cluster, site, site.new_home()

    def __call__(self, text):
        login = (f"set -e; {MODULES}; module use {self.site.prefix}/share/modulefiles; "
                 "module load rankskew; examples=$RANKSKEW_ROOT/share/rankskew/slurm; ")
        return run(*self.cluster.on_head(*as_user("bash", "-c", login + text)), cwd=self.home,
                   env={"SLURM_MPI_TYPE": "pmix", "HOME": self.home}).stdout.strip()

    def submit(self, words):
        return self(f"sbatch --parsable {words}")

    def await_end(self, job):
        """Returns Slurm's account of the job, and its output."""
        def account():
            said = run(*self.cluster.on_head("sh", "-c", f"sleep 0.3; scontrol show job {job}"))
            fields = dict(re.findall(r"(\w+)=(\S*)", said.stdout))
            return fields["JobState"] not in ("PENDING", "RUNNING", "COMPLETING") and fields

        fields = wait_until(account, "the job has ended", timeout=110)
        return fields, (self.home / f"slurm-{job}.out").read_text()


@pytest.fixture(scope="module", autouse=True)
def timed_job(own_cluster, site):
    """Slurm looks at time limits twice a minute, so this job waits while the other tests run."""
    shell = Shell(own_cluster, site)
    caller = Caller(shell.home)
    run("chown", USER.pw_name, caller.counts)
    app = f"{site.publish('caller.openmpi')} {caller.counts} rounds=500 meet gate=100"
    job = shell.submit(f"--time=1 --nodes=2 $examples/profile.sbatch {app}")
    reporter = shell.submit(f"--dependency=afterany:{job} $examples/report.sbatch profile-{job}")
    caller.await_gate(BLOCKED, ranks=2)
    run(*own_cluster.on_head("scontrol", "update", f"JobId={job}", "EndTime=now+2"))
    return shell, caller, job, reporter


def test_one_job_profiles_and_reports(own_cluster, site):
    shell = Shell(own_cluster, site)
    job = shell.submit(f"--nodes=2 --ntasks-per-node=2 $examples/profile.sbatch {site.app} 5")
    account, said = shell.await_end(job)
    assert account["JobState"] == "COMPLETED" and "rankskew:" not in said
    assert f"Complete: step {job}.0, 4 ranks on 2 nodes" in said
    assert "MPI_Waitall" in (shell.home / f"profile-{job}.html").read_text()


def test_that_job_ends_with_the_status_of_its_program(own_cluster, site):
    shell = Shell(own_cluster, site)
    account, said = shell.await_end(shell.submit("$examples/profile.sbatch perl -e 'exit 7'"))
    assert account["ExitCode"] == "7:0" and "1 rank on 1 node" in said


def test_the_module_works_through_a_link_and_unloads_cleanly(site, tmp_path):
    [shipped] = (site.prefix / "share/modulefiles/rankskew").iterdir()
    (tmp_path / "rankskew").mkdir()
    (tmp_path / "rankskew" / shipped.name).symlink_to(shipped)
    said = run("bash", "-ec", f"""{MODULES}; module use {tmp_path}
        module load rankskew
        command -v rankskew; rankskew --version; pkg-config --modversion rankskew
        man -w rankskew-run; echo "${{LD_PRELOAD:-none}}"
        module unload rankskew; [[ $PATH${{RANKSKEW_ROOT:-}} != *{site.prefix}* ]]""").stdout
    assert said.splitlines() == [str(site.rankskew), f"rankskew {shipped.name}", shipped.name,
                                 f"{site.prefix}/share/man/man1/rankskew-run.1", "none"]


def test_a_dependent_job_reports_after_the_time_limit(timed_job):
    shell, caller, job, reporter = timed_job
    account, said = shell.await_end(reporter)
    assert shell.await_end(job)[0]["JobState"] == "TIMEOUT"
    assert account["JobState"] == "COMPLETED" and re.match(r"(?i)partial", said)
    assert (shell.home / f"profile-{job}.html").exists()
    caller.assert_exact(report(shell.home / f"profile-{job}"))
