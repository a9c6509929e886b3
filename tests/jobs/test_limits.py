"""At each limit of the collector nothing is lost; past it the job goes on, and the report tells."""
import pytest

from support.caller import NO_SAMPLES, notes_of
from support.product import finish, mpirun, program, report, run, traced, wait_until, warnings_in
from support.rankfile import journals


@pytest.fixture
def excess(tmp_path, output):
    def play(*words, options=(), status=0):
        command = traced(output, program("excess.openmpi"), *words, options=(*NO_SAMPLES, *options))
        assert not warnings_in(run(*mpirun(1, *command), cwd=tmp_path, status=status))
        wait_until(lambda: not journals(output), "the writer has finished")
        summary = report(output)
        return summary["ranks"][0], notes_of(summary)
    return play


def total_count(totals):
    return sum(total["count"] for total in totals.values())


@pytest.mark.parametrize("threads", [127, 128])
def test_threads(caller, threads):
    finish(caller.start(f"threads={threads}"))
    summary = report(caller.output)
    caller.assert_exact(summary)
    # The main thread is one more.
    assert ("over 128 threads" in notes_of(summary)) == (threads == 128)


@pytest.mark.parametrize("count", [15000, 20000])
@pytest.mark.parametrize("thing, key", [("names", "regions"), ("counters", "counters")])
def test_names(excess, thing, key, count):
    rank, notes = excess(thing, count)
    assert len(rank[key]) + rank["dropped"] == count and len(rank[key]) >= 15000
    assert ("16,000 names" in notes) == (rank["dropped"] > 0) == (count > 16384)


@pytest.mark.parametrize("over", [0, 1])
def test_the_length_of_a_name(excess, over):
    rank, notes = excess("name_bytes", 1024 + over)
    assert list(rank["regions"]) == [1024 * "x"]
    assert ("were cut" in notes) == over


@pytest.mark.parametrize("over", [0, 1])
def test_the_length_of_a_unit(excess, over):
    rank, notes = excess("unit_bytes", 63 + over)
    assert rank["counters"]["wordy"]["unit"] == 63 * "x"
    assert ("were cut" in notes) == over


@pytest.mark.parametrize("over", [0, 1])
def test_the_length_of_a_symbol(excess, over):
    rank, notes = excess("symbol_bytes", 60000 + over)
    assert list(rank["kernels"]) == [60000 * "x"]
    assert ("were cut" in notes) == over


@pytest.mark.parametrize("over", [0, 1])
@pytest.mark.parametrize("thing, limit, words", [("gpus", 64, "over 64 GPUs"),
                                                 ("queues", 128, "over 128 GPU queues")])
def test_gpus_and_queues(excess, thing, limit, words, over):
    rank, notes = excess(thing, limit + over)
    assert total_count(rank["kernels"]) == limit + over
    assert (words in notes) == over


@pytest.mark.parametrize("over", [0, 1])
def test_the_requests_of_an_unfinished_call(excess, over):
    rank, notes = excess("requests", 20 + over, status=137)
    assert rank["open_call"] == "MPI_Waitall"
    assert ("has 21 requests, of which only the first 20" in notes) == over


def test_totals_past_the_size_cap(excess):
    rank, _ = excess("kernels", 20000, options=("--max-size", "64k"))
    assert rank["ending"] == "finished" and rank["calls"]["MPI_Barrier"]["count"] == 1
    assert 1536 <= total_count(rank["kernels"]) == 20000 - rank["dropped"] < 20000


def test_libraries(excess):
    rank, notes = excess("libraries", 4100, program("libblank.so"))
    assert rank["complete"] and "over 4,096 libraries" in notes


def test_a_list_of_cpus_that_does_not_fit_is_left_out(output):
    run(*traced(output, "sleep", 0), env={"LD_PRELOAD": program("libscattered.so")})
    assert not report(output)["ranks"][0]["affinity"]


def test_communicators_have_no_limit(excess):
    rank, notes = excess("communicators", 5000)
    assert rank["calls"]["MPI_Barrier"]["count"] == 5001
    assert rank["complete"] and not notes
