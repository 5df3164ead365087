"""No wait is for ever, and what a signal handler or a forked child may call stays async-signal-safe."""

import signal
from pathlib import Path

import pytest
from harm import SOAK, assert_unharmed
from simulation import CUDA_ERROR_OUT_OF_MEMORY
from support import COMMAND, SIMULATED, compile_c

PROGRAMS = Path(__file__).parent / "programs"
RUNTIME = SIMULATED / "libcudart.so.12"
ENDINGS = {
    "_exit": 3,
    "_Exit": 3,
    "quick_exit": 3,
    "abort": -signal.SIGABRT,
    "exec": 1,
    "raise": -signal.SIGTERM,
    "kill": -signal.SIGTERM,
}


def build(folder, name):
    flags = ["-rdynamic", "-pthread", "-Wl,-z,now,--no-as-needed", f"-Wl,-rpath-link,{SIMULATED}"]
    return compile_c(folder / name, PROGRAMS / f"{name}.c", *flags, RUNTIME, "-ldl")


@pytest.fixture(scope="module")
def end_in_handler(tmp_path_factory):
    return build(tmp_path_factory.mktemp("endings"), "end_in_handler")


def test_the_program_notices_a_call_to_cuda(simulate, end_in_handler):
    assert "CUDA" in simulate.run([end_in_handler, "nothing", "handler", "ask-cuda"], shim=None).stdout


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("before", ["other-load", "cuda-load", "lookup", "cuda-load,read-error", "unwinder,refusal"])
def test_an_end_in_a_handler_calls_nothing_unsafe(simulate, end_in_handler, before, ending):
    outcome = simulate.run([end_in_handler, before, "handler", ending], CUDIAG_TRACE=1)

    assert (outcome.status, outcome.stdout) == (ENDINGS[ending], "")
    assert outcome.of_type("call")


@pytest.mark.parametrize("place", ["unblocked", "signal-stack", "forked"])
def test_nor_does_an_end_in_another_kind_of_handler_or_in_a_child(simulate, end_in_handler, place):
    outcome = simulate.run([end_in_handler, "refusal,cuda-load", place, "_exit"])

    assert (outcome.status, outcome.stdout) == (3, "")


@pytest.mark.parametrize("variables", [{}, {"CUDIAG_DIR": "/proc/absent"}], ids=["logged", "unwritable"])
@pytest.mark.parametrize(("before", "cause"), [("refusal", "memory"), ("cuda-load,read-error", "library")])
def test_a_failure_is_still_explained_from_a_handler(simulate, end_in_handler, before, cause, variables):
    outcome = simulate.run([end_in_handler, before, "handler", "_exit"], **variables)

    assert (outcome.status, outcome.stdout) == (3, "")
    assert [cause in diagnostic for diagnostic in outcome.printed] == [True]
    assert outcome.printed == simulate.run([end_in_handler, before, "main", "_exit"], **variables).printed


@pytest.mark.parametrize(("place", "ending"), [("main", "abort"), ("handler", "assert")])
def test_a_load_whose_error_was_never_read_is_explained_where_that_is_safe(simulate, end_in_handler, place, ending):
    outcome = simulate.run([end_in_handler, "cuda-load", place, ending])

    assert "libcudnn.so.7" in outcome.stderr
    assert "malloc" in outcome.stdout, "the program must be able to see what dlerror does"


@pytest.mark.parametrize("before", ["other-load", "lookup", "unwinder"])
def test_an_end_outside_a_handler_asks_the_loader_nothing_without_need(simulate, end_in_handler, before):
    outcome = simulate.run([end_in_handler, before, "main", "_exit"])

    assert (outcome.status, outcome.stdout) == (3, "")


def test_kill_and_wait_in_a_handler_call_nothing_unsafe_under_cudiag_run(simulate, end_in_handler):
    command = [COMMAND, "run", end_in_handler, "child,other-load", "handler", "kill-and-wait"]
    outcome = simulate.run(command, shim=None)

    assert (outcome.status, outcome.stdout) == (3, "")


def test_a_handler_may_end_the_program_wherever_it_is(simulate):
    outcome = simulate.run([build(simulate.folder, "interrupt_anywhere"), 2000 if SOAK else 60])

    assert (outcome.status, outcome.stdout) == (0, "0\n")


@pytest.mark.parametrize(("function", "has_ledger"), [("madvise", False), ("mprotect", True)], ids=["region", "scan"])
def test_a_thread_that_is_stuck_under_a_lock_stops_no_other(simulate, function, has_ledger):
    compile_c(simulate.folder / "plugin.so", "-shared", "-fPIC", "-Wl,-z,now,-z,relro", PROGRAMS / "footprint.c")
    outcome = simulate.run([build(simulate.folder, "stuck_thread"), function])

    assert (outcome.status, outcome.stdout) == (3, f"stuck\n0 failures, then {CUDA_ERROR_OUT_OF_MEMORY}\n")
    assert len(outcome.printed) == 1
    assert ("ledger" not in outcome.of_type("failure")[0]["facts"]["missing"]) == has_ledger


def test_fork_does_not_wait_for_a_scan_that_waits_for_the_allocator(simulate):
    alias = simulate.folder / "alias.so"
    alias.symlink_to(RUNTIME)
    command = [build(simulate.folder, "fork_against_allocator"), alias]
    outcome = simulate.run(command)

    assert_unharmed(outcome, simulate.run(command, shim=None))
    assert outcome.stdout == "loaded\n"
