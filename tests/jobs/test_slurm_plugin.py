"""srun --rankskew on a real Slurm, for an ordinary user."""
import os
import shutil

import pytest

from support.product import need, report, run, wait_until, warnings_in
from support.rankfile import RankFile, rank_files
from support.site import KEEP_JOURNAL, USER, as_user, doctor_rows

FOUR = ["-N2", "-n4", "--ntasks-per-node=2"]
SHOW = 'echo "$1 ${LD_PRELOAD:-none} ${RANKSKEW_OUTPUT:-none}"'


class Slurm:
    def __init__(self, cluster, site, home):
        self.cluster, self.site, self.home = cluster, site, home
        need(site.plugin.exists(), "the plugin was not built: Slurm's headers are missing")
        self.plug()

    def plug(self, *arguments, plugin=None):
        """Sets the plugin up with the file that is shipped for that."""
        shipped = (self.site.prefix / "share/rankskew/slurm/rankskew.conf").read_text()
        line = " ".join(map(str, [plugin or self.site.plugin, *arguments]))
        self.conf = self.cluster.directory / "plugstack.conf.d" / "rankskew.conf"
        self.conf.write_text(shipped.replace("/usr/lib/spank_rankskew.so", line))

    def __call__(self, *command, status=0, **variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        return run(*self.cluster.on_head(*as_user("timeout", 100, "env", *settings, *command)),
                   cwd=self.home, status=status, env={"SLURM_MPI_TYPE": "pmix"})

    def environment(self, *options, **variables):
        result = self("srun", "-n1", *options, "/usr/bin/env", **variables)
        return dict(line.split("=", 1) for line in result.stdout.splitlines() if "=" in line)

    def script(self, text):
        path = self.home / "job.sh"
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def batch(self, *options, text):
        """Returns the job's output. `sbatch --wait` would poll too slowly."""
        self("sbatch", "-o", "log", *options, self.script(f"{text}\n: >ended"))
        wait_until((self.home / "ended").exists, "the job has ended", timeout=100)
        return (self.home / "log").read_text()


@pytest.fixture
def slurm(own_cluster, site, home):
    return Slurm(own_cluster, site, home)


def waitalls(output):
    return [rank["calls"]["MPI_Waitall"]["count"] for rank in report(output)["ranks"]]


def test_a_job_is_recorded_into_files_of_its_user(slurm, site, home):
    assert slurm("srun", *FOUR, "--rankskew", site.app, 5).stderr == ""
    assert {path.lstat().st_uid for path in home.rglob("*")} == {USER.pw_uid}
    assert "Complete: " in slurm(site.rankskew, "report", "rankskew-out").stdout
    assert waitalls(home / "rankskew-out") == [5] * 4


def test_a_job_of_root_is_recorded_too(slurm, site, output):
    run(*slurm.cluster.srun(f"--rankskew=output={output}", site.app, 3))
    assert waitalls(output) == [3] * 4


def test_a_program_without_mpi_is_sampled_and_keeps_its_status(slurm, home):
    slurm("srun", "-n2", "--rankskew", "timeout", 5, "true")
    assert list(home.iterdir()) == []
    slurm("srun", "-n2", "--rankskew", "perl", "-e", "exit 7", status=7)
    assert all("cpu_time" in rank["counters"] for rank in report(home / "rankskew-out")["ranks"])


def test_a_job_that_does_not_ask_is_untouched(slurm):
    slurm.plug("spool=/dev/shm")
    assert [name for name in slurm.environment() if "RANKSKEW" in name or "PRELOAD" in name] == []


def test_options_beat_variables_which_beat_the_sites_defaults(slurm, home):
    slurm.plug("max-size=1G", "policy=discard,buffer-size=8M", "spool=/dev/shm")
    given = slurm.environment("--rankskew=ranks=0-1,3,clock-probe,max-size=3G,output=my run",
                              RANKSKEW_MAX_SIZE="2G", RANKSKEW_POLICY="lossless")
    del given["RANKSKEW_TASK_PID"]
    assert {name[9:]: value for name, value in given.items() if name.startswith("RANKSKEW_")} == {
        "RANKS": "0-1,3", "CLOCK_PROBE": "1", "MAX_SIZE": "3G", "OUTPUT": f"{home}/my run",
        "POLICY": "lossless", "BUFFER_SIZE": "8M", "SPOOL": "/dev/shm"}


def test_the_output_is_relative_to_the_tasks_directory(slurm, site, home):
    slurm("mkdir", "there")
    slurm("srun", "-n2", "--chdir=there", "--rankskew", "sh", "-c", f"cd /; exec {site.app} 2",
          RANKSKEW_OUTPUT="out")
    assert waitalls(home / "there" / "out") == [2, 2]


def test_the_users_preloads_are_kept_however_long(slurm, site):
    mine = ":".join(["libm.so.6"] * 1000)
    given = slurm.environment("--rankskew", LD_PRELOAD=mine)
    assert given["LD_PRELOAD"] == f"{site.library}:{mine}"


def test_it_needs_no_exported_variable(slurm, site):
    assert slurm.environment("--export=NONE", "--rankskew")["LD_PRELOAD"] == str(site.library)


@pytest.mark.parametrize("launcher", ["sbatch", "sbatch --export=NONE", "salloc"])
@pytest.mark.parametrize("option, output", [("", "rankskew-out"), ("=output=out", "out")])
def test_an_allocation_passes_it_to_tasks_only(slurm, site, home, launcher, option, output):
    text = "\n".join([
        f"set -- script; {SHOW}", f"srun /bin/sh -c '{SHOW}' sh task",
        f"srun --rankskew=output=other /bin/sh -c '{SHOW}' sh other",
        f"srun --rankskew=off /bin/sh -c '{SHOW}' sh off"])
    name, *options = [*launcher.split(), "-n1", f"--rankskew{option}"]
    said = (slurm.batch(*options, text=text) if name == "sbatch"
            else slurm(name, *options, slurm.script(text)).stdout)
    assert said.splitlines() == ["script none none", f"task {site.library} {home}/{output}",
                                 f"other {site.library} {home}/other", "off none none"]


def test_a_directive_records_each_step_and_not_rankskew_itself(slurm, site, home):
    said = slurm.batch(*FOUR, text="\n".join([
        "#SBATCH --rankskew=output=out", f"srun {site.app} 2",
        f"srun {site.rankskew} run -- {site.app} 3", f"srun -N1 -n1 {site.rankskew} report out"]))
    assert "Complete: " in said and "the latest of 2" in said
    assert len(rank_files(home / "out")) == 8 and waitalls(home / "out") == [3] * 4


def test_the_daemons_of_mpirun_are_not_taken_for_ranks(slurm, site, home):
    slurm("salloc", *FOUR, "--rankskew", "mpirun.openmpi", "--bind-to", "none", site.rankskew,
          "run", "-o", "rankskew-out", "--", site.app, 2)
    assert len(rank_files(home)) == 4 and waitalls(home / "rankskew-out") == [2] * 4


def test_slips_get_one_warning_each_and_the_job_runs(slurm, site, home):
    slurm.plug("policy=maybe")
    result = slurm("srun", *FOUR, "--rankskew=smaple-hz=5,output=out", site.app, 2,
                   RANKSKEW_SPOL="/dev/shm")
    assert warnings_in(result) == [
        "rankskew: --rankskew: 'smaple-hz' is no option (nearest: sample-hz); going on without it",
        "rankskew: plugstack.conf: policy: 'maybe' is not one of lossless|discard; going on "
        "without it",
        "rankskew: ignoring the unknown variable RANKSKEW_SPOL (nearest: RANKSKEW_SPOOL)"]
    assert waitalls(home / "out") == [2] * 4


@pytest.mark.parametrize("way", ["link", "copy"])
def test_the_plugin_can_lie_in_slurms_own_directory(slurm, site, home, way):
    plugin = home / site.plugin.name
    (os.symlink if way == "link" else shutil.copy)(site.plugin, plugin)
    slurm.plug(*([f"prefix={site.prefix}"] if way == "copy" else []), plugin=plugin)
    assert slurm.environment("--rankskew")["LD_PRELOAD"] == str(site.library)


def test_the_library_is_looked_for_with_the_users_rights(slurm, site, tmp_path):
    tmp_path.chmod(0o700)
    shutil.copytree(site.prefix / "lib", tmp_path / "lib")
    slurm.plug(f"prefix={tmp_path}")
    result = slurm("srun", *FOUR, "--rankskew", "sh", "-c", SHOW, "sh", "task")
    assert result.stdout.splitlines() == ["task none none"] * 4
    assert sorted(line.split(": ")[1] for line in warnings_in(result)) == ["node1", "node2"]
    assert result.stderr.count("Permission denied; running untraced") == 2


def test_nothing_is_made_where_the_user_could_not(slurm, site):
    closed = site.directory / "closed"
    result = slurm("srun", *FOUR, f"--rankskew=output={closed},spool={closed}", site.app, 1)
    assert ["Permission denied; running untraced" in line for line in warnings_in(result)] == \
        [True, True]
    assert not closed.exists()


def test_a_node_without_the_plugin_runs_the_job(slurm, home):
    """Only srun's own configuration names the plugin."""
    conf = (slurm.cluster.directory / "slurm.conf").read_text()
    shutil.move(slurm.conf, home / "plugstack.conf")
    (home / "slurm.conf").write_text(f"{conf}\nPlugStackConfig={home}/plugstack.conf\n")
    assert "LD_PRELOAD" not in slurm.environment("--rankskew", SLURM_CONF=home / "slurm.conf")


def test_no_secret_reaches_a_file(slurm, site, home):
    secret = "hush-5d1c9e"
    names = ("SLURM_JWT_COPY", "OMP_TOKEN", "OMPI_MCA_key", "AWS_SECRET_ACCESS_KEY", "RANKSKEW_KEY")
    slurm("srun", "-n2", "--rankskew", "perl", "-e", KEEP_JOURNAL,
          OMP_NUM_THREADS=3, **dict.fromkeys(names, secret))
    slurm(site.rankskew, "report", "rankskew-out", "--html", "page.html")
    files = [path for path in home.rglob("*") if path.is_file()]
    assert {".journal", ".h5", ".html"} == {path.suffix for path in files}
    assert [path for path in files if secret.encode() in path.read_bytes()] == []
    for path in files:
        assert path.suffix != ".h5" or secret not in run("h5dump", path, status=None).stdout
    stored = RankFile(rank_files(home)[1]).attributes["environment"].decode().splitlines()
    assert {"OMP_NUM_THREADS=3", "SLURM_LOCALID=1", "SLURM_CLUSTER_NAME=mini"} <= set(stored)


def test_doctor_knows_whether_it_is_set_up(slurm, site, home):
    def plugin_row():
        return doctor_rows(slurm(site.rankskew, "doctor").stdout)["Slurm plugin"]

    (home / site.plugin.name).write_text("no library")
    slurm.plug(plugin=home / site.plugin.name)
    assert plugin_row().startswith("off Slurm cannot load it")
    slurm.conf.unlink()
    slurm.conf.write_text(plugin_row().split("needs the line: ")[1] + "\n")
    assert plugin_row() == "ok srun knows --rankskew"


def test_doctor_works_as_every_task_of_a_step(slurm, site, home):
    slurm("srun", "-N2", "-n2", "--rankskew", "-o", "said-%t", site.rankskew, "doctor", site.app)
    rows = doctor_rows((home / "said-1").read_text())
    assert " on node2: " in rows["installation"]
    for subject in ("recording", "output", "program", "MPI", "Slurm plugin"):
        assert rows[subject].startswith("ok ")
