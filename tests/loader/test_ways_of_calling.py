"""However a program reaches a function, each call arrives and is logged once."""

import sys

import pytest
from support import IS_AARCH64, extended
from workshop import HERE, LAZY, NON_PIE, NOW, PROBE, calls, depths, probes

BRANCH_TRACKING = ["-mbranch-protection=standard"] if IS_AARCH64 else ["-fcf-protection", "-Wl,-z,ibtplt"]
LINKINGS = {
    "lazy": [LAZY],
    "now": [NOW],
    "no-plt": ["-fno-plt"],
    "non-pie": [*NON_PIE, LAZY],
    "non-pie-no-plt": [*NON_PIE, "-fno-plt"],
    "branch-tracking": [*BRANCH_TRACKING, LAZY],
}
OTHER_LINKERS = {
    "lld-lazy": ["-fuse-ld=lld", LAZY],
    "lld-now": ["-fuse-ld=lld", NOW],
    "mold-lazy-index-in-r11": ["-fuse-ld=mold", LAZY],
    "mold-now": ["-fuse-ld=mold", NOW],
}

LOOK_UPS = {
    "dlsym": "dlsym(library, PROBE_NAME)",
    "dlvsym": 'dlvsym(library, PROBE_NAME, "libcublas.so.12")',
}


def test_a_call_is_logged_with_its_status_and_caller(workshop, cublas):
    program = workshop.program("linked.c", cublas)
    outcome = workshop.trace(program)
    call = calls(outcome, PROBE)[0]
    assert call["library"] == "cublas"
    assert call["args"] == {"handle": "0x10", "smCountTarget": 1}
    assert (call["status"], call["status_name"]) == (0, "CUBLAS_STATUS_SUCCESS")
    assert call["caller"] == str(program)
    assert outcome.stderr == ""


@pytest.mark.parametrize("linking", [*LINKINGS, *extended(*OTHER_LINKERS)])
def test_linked(workshop, cublas, linking):
    outcome = workshop.trace(workshop.program("linked.c", cublas, *(LINKINGS | OTHER_LINKERS)[linking]))
    assert probes(outcome) == [1, 2, 3]
    assert depths(outcome) == [(PROBE, 0)] * 3


@pytest.mark.parametrize("mode", ["lazy", "now"])
def test_linked_by_a_local_plugin(workshop, cublas, host, mode):
    plugin = workshop.plugin("linked.c", cublas, LAZY)
    outcome = workshop.trace(host, mode, plugin)
    assert probes(outcome) == [1, 2, 3]
    assert {call["caller"] for call in calls(outcome, PROBE)} == {str(plugin)}


@pytest.mark.parametrize("mode", ["lazy", "lazy-global"])
def test_plugin_that_never_calls_gmon_start(workshop, cublas, host, mode):
    plugin = workshop.plugin("linked.c", cublas, "-nostartfiles")
    # If cuBLAS came in with the plugin, its own call of __gmon_start__ would get both patched.
    assert probes(workshop.trace(host, mode, plugin, beside=cublas)) == [1, 2, 3]


@pytest.mark.usefixtures("cublas")
@pytest.mark.parametrize("look_up", LOOK_UPS)
def test_looked_up_in_a_local_library(workshop, look_up):
    program = workshop.program("look_up.c", f"-DLOOK_UP={LOOK_UPS[look_up]}")
    assert probes(workshop.trace(program)) == [1]


def test_looked_up_in_the_default_scope(workshop, cublas):
    program = workshop.program("look_up.c", "-DLOOK_UP=dlsym(RTLD_DEFAULT, PROBE_NAME)", cublas)
    assert probes(workshop.trace(program)) == [1]


def test_pointers_in_initialised_data(workshop, cublas):
    assert probes(workshop.trace(workshop.program("initialised_pointers.c", cublas))) == [1, 2]


def test_python_ctypes(workshop, cublas):
    assert probes(workshop.trace(sys.executable, HERE / "programs/use_ctypes.py", cublas)) == [1]


def test_one_library_calling_another(workshop, driver):
    cublas = workshop.fake("libcublas.so.12", driver)
    cusolver = workshop.fake("libcusolver.so.11", cublas)
    program = workshop.program("create_solver.c", cusolver, cublas)
    outcome = workshop.trace(program)
    assert depths(outcome) == [("cuInit", 2), ("cublasCreate_v2", 1), ("cusolverDnCreate", 0), (PROBE, 0)]
    assert [call["caller"] for call in outcome.of_type("call")[:3]] == [str(cublas), str(cusolver), str(program)]


@pytest.mark.parametrize("mode", ["lazy", "now"])
def test_two_cublas_majors_at_once(workshop, host, mode):
    old, new = (
        workshop.plugin("linked.c", workshop.fake(f"libcublas.so.{major}"), name=f"uses-{major}.so")
        for major in (11, 12)
    )
    outcome = workshop.trace(host, mode, old, new, old)
    assert outcome.stdout == "".join(f"cublas {major}: 0x10 {count}\n" for major in (11, 12, 11) for count in (1, 2, 3))
    assert probes(outcome) == [1, 2, 3] * 3


def test_profiled_program_has_its_own_gmon_start(workshop, cublas):
    program = workshop.program("linked.c", "-pg", cublas)
    assert probes(workshop.run(program, CUDIAG_TRACE="1")) == [1, 2, 3]
    assert (workshop.folder / "gmon.out").exists()


def test_profiled_program_loads_a_plugin(workshop, cublas):
    host = workshop.program("host.c", "-pg", "-rdynamic")
    assert probes(workshop.trace(host, "lazy", workshop.plugin("linked.c", cublas))) == [1, 2, 3]
