"""The analysis of FSDP over real NCCL, which needs no GPU here.

tests/training/recorded holds the rank files and the output of four ranks on one NVIDIA H200, with
PyTorch 2.11 and NCCL 2.28.9, and the output of the same job with --cured:

    mpirun -n 4 rankskew run -- python3 train.py fsdp kernel --backend=nccl --steps=30 --guilty=0
"""
import json
import shutil

import pytest

from support.jobfile import assert_workers_agree
from support.product import RANKSKEW, report, run
from support.training import PROGRAMS

STEPS = 30


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return shutil.copytree(PROGRAMS / "recorded", tmp_path_factory.mktemp("nccl") / "recorded")


def loop_s(path):
    return json.loads(path.read_text().splitlines()[0])["loop_s"]


def test_each_collective_is_matched_and_none_of_their_kernels_is_work(job):
    found = report(job)
    assert found["complete"] and found["matching"]["unmatched_collectives"] == 0
    for rank in found["ranks"]:
        # Each of two layers is gathered twice a step, and its gradients are reduced once.
        assert {name: call["count"] for name, call in rank["calls"].items() if call["count"]} == {
            "ncclAllGather": 4 * STEPS, "ncclReduceScatter": 2 * STEPS, "ncclAllReduce": 2}
        assert not any("nccl" in name for name in rank["kernels"])
    assert_workers_agree(job, 3)


def test_the_extra_kernel_is_named_with_its_caller_and_the_gain_of_its_cure(job):
    [finding] = report(job)["findings"]
    assert (finding["kind"], finding["ranks"]) == ("more_work", [0]) and "gemm" in finding["cause"]
    assert finding["path"][-2:] == ["Trainer.log_gradients", "Trainer.multiply"]
    assert finding["saving_s"] == pytest.approx(
        loop_s(job / "job.txt") - loop_s(job / "cured.txt"), rel=0.1)


def test_the_window_leaves_out_the_librarys_own_ending(job):
    """It holds the loop, and the first barrier, which connects the ranks."""
    assert 0 < report(job)["window_s"] - loop_s(job / "job.txt") < 0.25


def test_a_comparison_speaks_of_the_jobs_library(job):
    printed = run(RANKSKEW, "compare", job, job, "--all").stdout
    assert "In NCCL per rank" in printed and "NCCL calls" in printed and "MPI" not in printed


def test_the_time_in_which_the_ranks_connect_is_labelled(job):
    assert "while it connected the ranks" in run(RANKSKEW, "report", job, "--all").stdout
