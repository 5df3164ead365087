"""Calls that don't simply return, and threads that get in the way."""

import shutil

import pytest
from workshop import LAZY, NOW, PROBE, calls, depths, probes

STARTS_IN_A_RACE = 20


@pytest.mark.parametrize("binding", [LAZY, NOW], ids=["lazy", "now"])
@pytest.mark.parametrize("source", ["leave_by_exception.cc", "leave_by_longjmp.c"])
def test_abandoned_call_leaves_the_depth_right(workshop, cublas, cudart, source, binding):
    outcome = workshop.trace(workshop.program(source, cublas, cudart, binding))
    assert depths(outcome) == [(PROBE, 0), (PROBE, 1), ("cudaLaunchHostFunc", 0), (PROBE, 0)]


@pytest.mark.parametrize("source", ["leave_by_exception.cc", "leave_by_longjmp.c"])
def test_abandoned_untraced_call_leaves_the_depth_right(workshop, cublas, cudart, source):
    outcome = workshop.compare(workshop.program(source, cublas, cudart), CUDIAG_TRACE=PROBE)
    assert depths(outcome) == [(PROBE, 0), (PROBE, 1), (PROBE, 0)]


@pytest.mark.parametrize("traced", ["1", PROBE], ids=["thunk", "quick"])
@pytest.mark.parametrize("cleanup", ["-fexceptions", "-fno-exceptions"])
def test_thread_is_cancelled_inside_a_call(workshop, cublas, cudart, cleanup, traced):
    outcome = workshop.compare(workshop.program("cancel_inside.c", cublas, cudart, cleanup, NOW), CUDIAG_TRACE=traced)
    assert outcome.stdout.count("cancelled\n") == 3
    assert depths(outcome) == [(PROBE, 0)] * 3


@pytest.mark.parametrize("settings", [{}, {"CUDIAG_TRACE": "1"}], ids=["default", "tracing"])
def test_no_call_becomes_a_cancellation_point(workshop, cudart, settings):
    outcome = workshop.compare(workshop.program("cancel_pending.c", cudart), **settings)
    assert outcome.stdout == "7 steps\n"
    assert outcome.printed


def test_calls_from_exit_handlers_and_destructors(workshop, cublas):
    outcome = workshop.trace(workshop.program("call_while_ending.c", cublas))
    assert probes(outcome) == [1, 2, 3, 4, 5, -6]
    assert len(outcome.printed) == 1


@pytest.mark.parametrize(("version", "printed"), [("-DFIRST_VERSION", "destroyed\n"), ("-UFIRST_VERSION", "")])
def test_hook_reaches_the_version_that_the_program_asked_for(workshop, version, printed):
    assert workshop.compare(workshop.program("exit_quickly.c", version, LAZY)).stdout == printed


@pytest.mark.parametrize("traced", ["0", PROBE], ids=["quick", "thunk"])
def test_stack_unwinds_from_each_instruction(workshop, cublas, traced):
    program = workshop.program("unwind_at_each_step.c", cublas, "-O1", NOW)
    assert workshop.compare(program, CUDIAG_TRACE=traced).stdout.endswith("\nstepped, 0 lost\n")


def test_slow_first_call_hides_no_other(workshop, cudart):
    logged = calls(workshop.trace(workshop.program("slow_first_call.c", cudart, LAZY)), "cudaLaunchHostFunc")
    assert [call["depth"] for call in logged] == [0] * 101
    assert logged[0]["thread"] != logged[-1]["thread"]


def test_smallest_thread_stack_fits_a_traced_call(workshop, cublas):
    assert probes(workshop.trace(workshop.program("small_stack.c", cublas), 1)) == [1]


def test_smallest_thread_stack_fits_a_diagnostic(workshop, cublas):
    assert len(workshop.compare(workshop.program("small_stack.c", cublas), -1).printed) == 1


@pytest.fixture
def churn(workshop):
    churned = workshop.build("churned-0.so", "libraries/slow_to_relocate.c", "-shared", "-fPIC", NOW)
    shutil.copy(churned, workshop.folder / "churned-1.so")
    return workshop.library("churn.so", "libraries/churn.c")


def test_threads_load_libraries_during_start_up(workshop, cublas, churn):
    # Constructors run last to first, so each of these calls __gmon_start__ while the threads are loading.
    first = workshop.build("bystander.so", "libraries/slow_to_relocate.c", "-shared", "-fPIC")
    bystanders = [shutil.copy(first, workshop.folder / f"bystander-{index}.so") for index in range(30)]
    program = workshop.program("linked.c", *bystanders, churn, cublas)
    for _ in range(STARTS_IN_A_RACE):
        assert probes(workshop.run(program, CUDIAG_TRACE="1")) == [1, 2, 3]


@pytest.mark.usefixtures("cublas")
def test_fork_while_other_threads_use_the_loader(workshop, churn):
    outcome = workshop.run(workshop.program("fork_while_loading.c", churn), CUDIAG_TRACE="1")
    assert sorted(probes(outcome)) == list(range(100))


@pytest.mark.usefixtures("cublas")
def test_loaded_library_is_reopened_while_the_loaders_list_is_locked(workshop):
    assert probes(workshop.trace(workshop.program("load_while_iterating.c"))) == [1, 1, 1]
