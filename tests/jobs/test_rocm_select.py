"""How the AMD back end is chosen, how it gets along with other tools, and the GPU probe."""
import shutil

import pytest

from support.gpurun import GpuRun
from support.product import BUILD, LIBRARY, WRITER, need, preloaded, program, run, warnings_in
from support.rankfile import RankFile, rank_files
from support.record import COPY
from support.simgpu import environment, pci_address

PROBE = BUILD / "libexec" / "rankskew-gpu-probe"
PLUGIN = "librankskew-rocprofiler.so"


@pytest.fixture(autouse=True)
def back_end():
    need(PROBE.exists(), "the HSA back end was not built: ROCm's headers are missing")


@pytest.fixture
def library(tmp_path):
    """A copy of the library, installed without the plugin."""
    for part in (LIBRARY, WRITER):
        (tmp_path / part.parent.name).mkdir()
        shutil.copy(part, tmp_path / part.parent.name)
    return tmp_path / "lib" / LIBRARY.name


def variable_after_execs(name, **variables):
    return run("env", "env", "printenv", name, env=variables, status=None).stdout.rstrip("\n")


@pytest.mark.parametrize("given, gpu, expected", [
    (None, "auto", "{0}"),
    ('a.so "b  c.so"', "hsa", '{0} a.so "b  c.so"'),
    ("a.so {0} {0}.1", "auto", "{0} a.so {0}.1"),
    ("a.so", "off", "a.so"),
    (None, "off", ""),
])
def test_hsa_tools_gain_one_entry(output, given, gpu, expected):
    assert variable_after_execs("HSA_TOOLS_LIB", HSA_TOOLS_LIB=given and given.format(LIBRARY),
                                **preloaded(output, gpu=gpu)) == expected.format(LIBRARY)


@pytest.mark.parametrize("options, given, expected", [
    ({}, None, ""),
    ({"gpu": "sdk"}, None, "{0}"),
    ({"counters": "SQ_WAVES"}, None, "{0}"),
    ({}, "client.so", "client.so:{0}:"),
    ({"gpu": "hsa", "counters": "SQ_WAVES"}, "client.so", "client.so"),
    ({"gpu": "off"}, "client.so", "client.so"),
])
def test_the_plugin_is_listed_when_wanted(output, library, options, given, expected):
    variables = {**preloaded(output, **options), "LD_PRELOAD": library,
                 "ROCP_TOOL_LIBRARIES": given}
    assert variable_after_execs("ROCP_TOOL_LIBRARIES", **variables) == (given or "")
    plugin = library.with_name(PLUGIN)
    plugin.touch()
    assert variable_after_execs("ROCP_TOOL_LIBRARIES", **variables) == expected.format(plugin)


@pytest.mark.parametrize("option, words", [
    ({"RANKSKEW_GPU": "sdk"}, "plugin is not installed; tracing through HSA"),
    ({"RANKSKEW_COUNTERS": "SQ_WAVES"}, "counters are not sampled"),
])
def test_without_the_plugin_hsa_traces_and_says_so(tmp_path, library, option, words):
    traced = GpuRun(tmp_path, program("hsa_scenes"), "fork", env={"LD_PRELOAD": library, **option})
    traced.check_kernels(1)
    [warning] = traced.warnings
    assert words in warning and len(traced.notes) == 1


def test_gpu_off_changes_nothing(output):
    run(program("hsa_scenes"), "fork", env={**environment(), **preloaded(output, gpu="off")},
        cwd=BUILD / "tests")
    assert rank_files(output) == []


def test_the_library_is_no_sdk_client_and_needs_no_rocm():
    assert "rocprofiler_configure" not in run("nm", "-D", LIBRARY).stdout
    assert "hsa" not in run("readelf", "-d", LIBRARY).stdout


@pytest.mark.parametrize("through_register", [False, True])
def test_another_tool_sees_every_kernel_and_our_times_stay_true(tmp_path, through_register):
    tool = program("libother_tool.so")
    variables = ({"SCENE_TOOLS": tool, "OTHER_TOOL_REGISTERS": 1} if through_register
                 else {"HSA_TOOLS_LIB": tool})
    traced = GpuRun(tmp_path, program("hsa_scenes"), "dispatch", count=1, env=variables)
    traced.check_clean()
    traced.check_kernels(300)
    assert "other tool saw 300 kernels" in traced.result.stdout


def test_a_plugin_that_does_not_load_is_kept_from_the_sdk(tmp_path, library):
    library.with_name(PLUGIN).touch()
    traced = GpuRun(tmp_path, program("hsa_scenes"), "reuse", env={
        "LD_PRELOAD": library, "RANKSKEW_GPU": "sdk", "OTHER_TOOL_REGISTERS": 1,
        "SCENE_TOOLS": program("libother_tool.so")})
    [warning] = traced.warnings
    assert "cannot be loaded" in warning and traced.kernels()
    assert ["clients", "[]"] in traced.lines


def test_a_client_that_comes_late_brings_in_the_plugin(output, library):
    plugin = shutil.copy(program("libother_interceptor.so"), library.with_name(PLUGIN))
    result = run(program("hsa_scenes"), "idle", env={
        **environment(), **preloaded(output), "LD_PRELOAD": library, "OTHER_TOOL_REGISTERS": 1,
        "OTHER_TOOL_CLIENT": 1, "SCENE_TOOLS": program("libother_tool.so")})
    assert f"clients [client.so:{plugin}:]" in result.stdout


def test_behind_another_tool_kernels_are_left_out_with_a_warning(tmp_path):
    traced = GpuRun(tmp_path, program("hsa_scenes"), "reuse",
                    env={"SCENE_TOOLS": f"{program('libother_tool.so')} {LIBRARY}"})
    [warning] = traced.warnings
    assert "another HSA tool" in warning and traced.kernels() == []


@pytest.mark.parametrize("version, hooked", [
    ((1, 1, 48), [22, 35, 38]),
    ((1, 1, 51), [22, 35, 38]),
    ((1, 1, 55), [16, 24, 37, 40]),
    ((2, 2, 67), [16, 24, 37, 40, 57, 58]),
    ((3, 2, 70), [16, 24, 37, 40]),
    ((3, 2, 76), [16, 24, 37, 40, 57, 58, 71]),
])
def test_each_known_table_is_hooked_in_its_own_slots(output, version, hooked):
    result = run(program("offer_table"), *version, env=preloaded(output))
    assert list(map(int, result.stdout.split())) == [2, 3, 4, 5, 9, 13, 14, 15, *hooked]


@pytest.mark.parametrize("version", [(4, 2, 76), (3, 3, 76), (1, 1, 53), (3, 2, 40), (0, 0, 0)])
def test_an_unknown_table_is_left_alone_with_a_warning(output, version):
    result = run(program("offer_table"), *version, env=preloaded(output))
    [warning] = warnings_in(result)
    assert result.stdout == "" and "does not know" in warning
    assert len(RankFile(*rank_files(output)).definitions("note")) == 1


@pytest.mark.parametrize("target", ["90a", "906"])
def test_the_probe_does_what_it_prints(tmp_path, target):
    traced = GpuRun(tmp_path, PROBE, gfx=target)
    traced.check_clean()
    traced.check_copies()
    assert traced.lines[:2] == [["gpu", pci_address(gpu), f"gfx{target}"] for gpu in range(2)]
    told = dict(traced.lines[2:])
    assert told == {"gpus": "2", "code_objects": "2", "kernel_name": "rankskew_probe",
                    "kernels": "200", "copies": "4", "copy_bytes": str(4 << 20)}
    traced.check_kernels(200)
    assert set(traced.kernels()) == {("rankskew_probe", 64)}
    assert [row["bytes"] for row in traced.rows(COPY)] == [1 << 20] * 4


def test_the_probe_says_what_it_cannot_do(tmp_path):
    (tmp_path / "libexec").mkdir()
    without_code = shutil.copy(PROBE, tmp_path / "libexec")
    lines = run(without_code, env=environment(count=1)).stdout.splitlines()
    assert "without a compiler for gfx90a" in lines[1] and {"kernels 0", "copies 2"} <= set(lines)
    assert "no AMD GPU" in run(PROBE, env=environment(count=0), status=1).stderr
