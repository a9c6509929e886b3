"""Samples of the program counter, held against the symbol tables of planted functions."""
import collections
import functools
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.product import need, program, run
from support.puppet import puppets


@pytest.fixture
def start(tmp_path):
    paranoid = Path("/proc/sys/kernel/perf_event_paranoid")
    need(paranoid.exists() and (os.geteuid() == 0 or int(paranoid.read_text()) <= 2),
         "perf_event is forbidden here")
    with puppets(tmp_path) as function:
        yield function


@functools.cache
def symbols(path):
    rows = (line.split() for line in run("nm", "-S", path, status=None).stdout.splitlines())
    return [(int(row[0], 16), int(row[1], 16), row[3]) for row in rows if len(row) == 4]


def name_of(modules, time_ns, address):
    """By the latest module that had been defined at that address."""
    for module in reversed(modules):
        first, end, bias = module.values[:3]
        if module.time_ns <= time_ns and first <= address < end:
            path = module.text.split(" ", 1)[1]
            names = (name for at, size, name in symbols(path) if 0 <= address - bias - at < size)
            return Path(path).name, next(names, None)
    return None, None


def named_samples(puppet, during=(0, 1 << 63)):
    counter = puppet.counters()["program_counter"]
    modules = puppet.file().definitions("module")
    return collections.Counter(name_of(modules, time_ns, int(address))
                               for time_ns, address in zip(counter.times, counter.values)
                               if during[0] <= time_ns <= during[1])


def assert_mostly(samples, name, expected):
    """Time that the host of a virtual machine steals adds samples, so the upper limit is loose."""
    assert 0.7 * expected < samples[name] < 3 * expected, samples
    assert samples[name] > 0.9 * sum(samples.values()), samples


def started(start, **options):
    puppet = start(**options)
    puppet.await_samples()
    return puppet


@pytest.mark.parametrize("offset_s", [0, 3_000_000])
def test_hot_functions_at_the_right_times(start, offset_s):
    prefix = ["unshare", "--time", "--boottime", offset_s, "--fork"] if offset_s else []
    need(run(*prefix, "true", status=None).returncode == 0, "a time namespace needs root")
    puppet = started(start, prefix=prefix)
    hot = puppet.do("hot", 0.4)
    warm = puppet.do("warm", 200)
    counter = puppet.end()["program_counter"]
    assert (counter.scope, counter.kind, counter.period_ns) == ("rank", "address", 10**9 // 499)
    for name, during, expected in (("hot_function", hot, 200), ("warm_function", warm, 100)):
        inside = named_samples(puppet, during)
        assert_mostly(inside, ("counters-puppet", name), expected)
        # await_samples passes through hot_function, which a rare sample may catch.
        assert named_samples(puppet)["counters-puppet", name] - inside["counters-puppet", name] <= 1
    assert puppet.dropped() == 0


def test_can_be_turned_off(start):
    puppet = started(start, profile_hz=0)
    puppet.do("hot", 0.05)
    assert "program_counter" not in puppet.end()


def test_goes_on_silently_where_forbidden(start, capfd):
    puppet = started(start, prefix=[program("counters-forbid")])
    puppet.do("hot", 0.05)
    counters = puppet.end()
    assert "cpu_time" in counters and not {"program_counter", "cpu_migrations"} & set(counters)
    assert puppet.dropped() == 0
    assert not puppet.file().definitions("note") and not capfd.readouterr().err


def test_a_library_in_the_place_of_another(start, tmp_path):
    plugin, anonymous = program("libcounters-plugin.so"), program("libcounters-anonymous.so")
    puppet = started(start)
    stretches = []
    for word, path in (("aside", plugin), ("load", anonymous)):
        puppet.do(word, path)
        stretches.append((path, puppet.do("plugin", 0.2)))
        puppet.await_samples()
    puppet.kill()
    for path, during in stretches:
        assert_mostly(named_samples(puppet, during), (path.name, "plugin_function"), 100)

    modules = {Path(module.text.split(" ", 1)[1]): module
               for module in puppet.file().definitions("module")}
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", plugin).stdout)[1]
    assert modules[plugin].text == f"{build_id} {plugin}"
    assert modules[anonymous].text == f" {anonymous}"
    assert modules[anonymous].values[3:5] == [anonymous.stat().st_size,
                                              anonymous.stat().st_mtime_ns]


def test_a_file_replaced_since_it_was_mapped_names_nothing(start, tmp_path):
    path = tmp_path / "replaced.so"
    shutil.copy(program("libcounters-plugin.so"), path)
    shutil.copy(program("libcounters-anonymous.so"), tmp_path / "new.so")
    puppet = started(start)
    puppet.do("load", program("libcounters-plugin.so"))
    puppet.do("plugin", 0.05)
    puppet.await_samples()
    writer = puppet.writer_pid()
    os.kill(writer, signal.SIGSTOP)
    try:
        puppet.do("load", path)
        (tmp_path / "new.so").rename(path)
    finally:
        os.kill(writer, signal.SIGCONT)
    during = puppet.do("plugin", 0.1)
    puppet.end()
    samples = named_samples(puppet, during)
    assert samples and "plugin_function" not in {function for _, function in samples}


def test_nothing_is_lost_on_a_slow_grid_with_a_tiny_buffer(start):
    puppet = start(sample_hz=0.001, profile_hz=5000, buffer_size="4k", watermark="100%",
                   flush_period="1h")
    # More samples than the kernel's ring holds.
    puppet.do("hot", 2)
    counter = puppet.end()["program_counter"]
    assert len(counter.values) * counter.period_ns > 1.3e9
    assert puppet.dropped() == 0


@pytest.mark.parametrize("goes_on", [False, True])
def test_samples_that_find_the_ring_full_are_counted(start, goes_on):
    need(goes_on or int(os.uname().release.split(".")[0]) >= 6,
         "kernels before 6.0 do not tell of a loss at the very end")
    puppet = started(start, profile_hz=10000)
    writer = puppet.writer_pid()
    os.kill(writer, signal.SIGSTOP)
    try:
        puppet.do("hot", 1)
        if not goes_on:
            puppet.process.kill()
            puppet.process.wait()
    finally:
        os.kill(writer, signal.SIGCONT)
    if goes_on:
        puppet.await_samples()
        puppet.do("hot", 0.01)
    puppet.kill()
    counter = puppet.counters()["program_counter"]
    need(counter.period_ns == 100_000, "the kernel has lowered its highest sampling rate")
    assert len(counter.values) < 7000
    assert 8000 < len(counter.values) + puppet.dropped() < 25000
