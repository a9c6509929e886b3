"""How jobs end under a real Slurm, and how their steps share a directory."""
import shlex
import time

import pytest

from support.caller import ALONE, BLOCKED, Caller, counts_of
from support.cluster import running_cluster
from support.product import finish, preloaded, report, run, start, wait_until, warnings_in
from support.rankfile import journals

OPEN_CALLS = ["MPI_Comm_dup"] * 3 + [None]


def start_blocked(cluster, caller, name, *last_steps):
    """Three ranks stay inside MPI; the fourth then takes the last steps."""
    command = caller.traced("rounds=500", "meet", "block", *last_steps, mpi="openmpi")
    return start(*cluster.srun("-J", name, *command))


def job_named(cluster, name):
    return run(*cluster.on_head("squeue", "-h", "-o", "%A", "-n", name)).stdout.strip()


def assert_recovered(caller, open_calls=OPEN_CALLS):
    result = report(caller.output)
    caller.assert_exact(result)
    assert not result["complete"] and not result["missing_ranks"]
    assert not any(row["complete"] for row in result["ranks"])
    assert [row["open_call"] for row in result["ranks"]] == open_calls


@pytest.fixture(scope="module", autouse=True)
def timed_job(tmp_path_factory):
    """Slurm looks at time limits twice a minute, so this job waits while the other tests run."""
    caller = Caller(tmp_path_factory.mktemp("timed"))
    with running_cluster() as cluster:
        command = caller.traced("rounds=500", "meet", "block", "gate=100", mpi="openmpi")
        process = start(*cluster.srun("-J", "timed", "-t", 1, *command))
        caller.await_gate(BLOCKED, ranks=4)
        run(*cluster.on_head("scontrol", "update", f"JobId={job_named(cluster, 'timed')}",
                             "EndTime=now+5"), status=None)
        yield caller, process
    if process.returncode is None:
        finish(process, status=None)


@pytest.mark.parametrize("ending, status, open_call", [
    ("abort=7", 7, "MPI_Abort"), ("crash", 139, None), ("exit=0", 137, None)])
def test_one_rank_ends_the_step(cluster, caller, ending, status, open_call):
    ended = finish(start_blocked(cluster, caller, "ending", ending), status=None)
    # Which of the ranks' ends srun reports depends on their order.
    assert ended.returncode in (status, 137) and not warnings_in(ended)
    assert_recovered(caller, [*OPEN_CALLS[:3], open_call])


@pytest.mark.parametrize("suffix", ["", ".0"], ids=["job", "step"])
def test_scancel(cluster, caller, suffix):
    process = start_blocked(cluster, caller, f"cancelled{suffix}", "gate=100")
    caller.await_gate(BLOCKED, ranks=4)
    run(*cluster.on_head("scancel", job_named(cluster, f"cancelled{suffix}") + suffix))
    assert finish(process, status=None).returncode in (137, 143)
    assert_recovered(caller)


@pytest.mark.parametrize("proctrack", ["linuxproc", "pgid", "cgroup"])
def test_srun_never_waits_for_a_writer(tmp_path, proctrack):
    clean, stuck = Caller(tmp_path / "clean"), Caller(tmp_path / "stuck")
    with running_cluster(proctrack) as cluster:
        ended = run(*cluster.srun(*clean.traced("rounds=500", "meet", mpi="openmpi")))
        assert sorted(ended.stdout.splitlines()) == [f"rank {n} made 500 sends" for n in range(4)]
        assert not ended.stderr and not journals(clean.output)
        clean.assert_exact(report(clean.output))
        clean.await_no_writer()

        process = start_blocked(cluster, stuck, "stuck", "gate=100", "crash")
        stuck.await_gate(BLOCKED, ranks=4)
        assert len(stuck.writers()) == 4
        stuck.stop_writers()
        stuck.open_gate(100)
        finish(process, status=139)
        assert_recovered(stuck)


def test_the_library_does_nothing_in_srun(cluster, output):
    variables = [f"{name}={value}" for name, value in preloaded(output).items()]
    # Slurm's own plugins do not load with LD_BIND_NOW, so only the tasks get that.
    ended = run(*cluster.on_head("env", *variables, "srun", "--export=ALL,LD_BIND_NOW=1", "-n2",
                                 "true"))
    assert ended.stdout + ended.stderr == "" and not output.exists()


def test_steps_a_requeue_and_an_array_share_a_directory(cluster, caller, tmp_path):
    step = shlex.join(map(str, ["srun", "--mpi=pmi2", *caller.traced()]))
    script = tmp_path / "job.sh"
    script.write_text(f"""#!/bin/sh
rounds=$((100 * SLURM_ARRAY_TASK_ID + 10 * (${{SLURM_RESTART_COUNT:-0}} > 0)))
{step} rounds=$((rounds + 1))
{step} rounds=$((rounds + 2))
touch {tmp_path}/done-$rounds
[ $rounds != 100 ] || sleep 100
""")
    job = run(*cluster.on_head("sbatch", "--parsable", "--array=1-2", "--requeue", "-n1", "-o",
                               "/dev/null", script), env=ALONE).stdout.strip()
    wait_until((tmp_path / "done-100").exists, "the first task has run", timeout=100)
    run(*cluster.on_head("scontrol", "requeue", f"{job}_1"))

    def has_run_again():
        # Slurm holds a requeued job back for two minutes, and one that is hurried may fail to
        # launch and be held.
        time.sleep(1.1)
        run(*cluster.on_head("scontrol", "release", f"{job}_1"), status=None)
        run(*cluster.on_head("scontrol", "update", f"JobId={job}_1", "StartTime=now"), status=None)
        return (tmp_path / "done-110").exists() and (tmp_path / "done-200").exists()

    wait_until(has_run_again, "both tasks are done", timeout=100)
    results = [report(caller.output, "--step", path.name)
               for path in sorted(caller.output.iterdir())]
    assert sorted(counts_of(row)[0] for result in results for row in result["ranks"]) == [
        101, 102, 111, 112, 201, 202]
    assert all(result["complete"] and result["runs"] == 1 for result in results)


def test_the_time_limit(timed_job):
    caller, process = timed_job
    assert "DUE TO TIME LIMIT" in finish(process, status=None).stderr
    assert_recovered(caller)
