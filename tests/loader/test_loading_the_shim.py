"""The shim gets into any process, at any time, and stays out of the way."""

import shutil
import subprocess

import pytest
from support import SHIM, run
from workshop import PROBE, depths, probes


def read_elf(*options):
    return subprocess.run(["readelf", "--wide", *options, SHIM], capture_output=True, text=True, check=True).stdout


def test_exports_no_cuda_name():
    symbols = [line.split() for line in read_elf("--dyn-syms").splitlines()]
    exported = {fields[7] for fields in symbols if len(fields) == 8 and fields[6].isdigit() and fields[4] != "LOCAL"}
    assert {name for name in exported if not name.startswith("cudiag_")} == {"__gmon_start__", "__asan_default_options"}


def test_needs_only_libc():
    needed = {line.split("[")[1].rstrip("]") for line in read_elf("--dynamic").splitlines() if "(NEEDED)" in line}
    parts_of_libc = {"ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1", "libdl.so.2", "libpthread.so.0"}
    assert needed - parts_of_libc == {"libc.so.6"}


@pytest.mark.parametrize("settings", [{}, {"CUDIAG_TRACE": "1"}], ids=["default", "tracing"])
@pytest.mark.parametrize("arguments", [[], ["fail"]], ids=["succeeding", "failing"])
def test_program_without_cuda_prints_nothing_and_leaves_no_file(workshop, arguments, settings):
    program = workshop.program("without_cuda.c")
    outcome = run([program, *arguments], workshop.folder, **settings)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (len(arguments), "", "")
    assert list(workshop.folder.iterdir()) == [program]


def test_two_copies_log_each_call_once(workshop, cublas, host):
    copy = shutil.copy(SHIM, workshop.folder / "another-libcudiag.so")
    outcome = workshop.trace(host, "lazy", workshop.plugin("linked.c", cublas), shim=f"{SHIM} {copy}")
    assert depths(outcome) == [(PROBE, 0)] * 3
    assert len(outcome.logs) == 1


def test_second_copy_attached_late_logs_each_call_once(workshop, cublas):
    copy = shutil.copy(SHIM, workshop.folder / "another-libcudiag.so")
    assert probes(workshop.run(workshop.program("attach_late.c", cublas), copy, CUDIAG_TRACE="1")) == [1, 2, 3]


def test_late_attachment_survives_dlclose(workshop, cublas):
    outcome = workshop.run(workshop.program("attach_late.c", cublas), SHIM, shim=None, CUDIAG_TRACE="1")
    assert probes(outcome) == [2, 3]


@pytest.mark.extended
def test_address_sanitizer_program_starts(workshop, cublas):
    assert probes(workshop.trace(workshop.program("linked.c", "-fsanitize=address", cublas))) == [1, 2, 3]


def test_scans_and_hooks_never_call_the_allocator(workshop, cublas):
    workshop.plugin("linked.c", cublas)
    allocator = workshop.library("allocator.so", "libraries/allocator.c")
    assert probes(workshop.trace(workshop.program("count_allocations.c"), beside=allocator)) == [1]


def test_call_from_a_constructor_that_runs_before_the_shims(workshop, cublas):
    early = workshop.library("early.so", "libraries/constructor.c", cublas)
    assert probes(workshop.trace(workshop.program("linked.c", early, cublas))) == [0, 1, 2, 3]


@pytest.mark.parametrize(("disable", "logged"), [({}, [0, 1, 2, 3]), ({"CUDIAG_DISABLE": "1"}, [])], ids=["on", "off"])
def test_settings_are_read_while_environ_is_null(workshop, cublas, disable, logged):
    # This library is initialised before libc, which is what sets environ.
    early = workshop.library("early.so", "libraries/constructor.c", cublas, "-Wl,-z,initfirst")
    assert probes(workshop.trace(workshop.program("linked.c", early, cublas), **disable)) == logged
