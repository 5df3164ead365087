"""State that the C library keeps for a program, and places where it allows little."""

import signal

import pytest
from harm import STORIES, assert_unharmed, story
from simulation import DEFERRED, IMMEDIATE, PROGRAMS, assert_silent, status_of
from support import SHIM, compile_c


def compare(simulate, steps, **variables):
    outcome = simulate(steps, **variables)
    assert_unharmed(outcome, simulate(steps, shim=None, **variables))
    return outcome


@pytest.mark.parametrize("name", STORIES)
def test_a_report_trips_no_floating_point_trap(simulate, name):
    steps, variables = story(name, simulate.folder)

    assert compare(simulate, ["trap-floats", *steps], **variables).printed


def test_a_report_raises_no_floating_point_flag(simulate):
    outcome = compare(simulate, f"float-flags {IMMEDIATE} float-flags")

    assert status_of(outcome, "float-flags") == 0
    assert outcome.printed


@pytest.mark.parametrize(("kibibytes", "printed"), [(2, []), (64, ["warning[memory-own]"])])
def test_an_abort_on_a_signal_stack_is_printed_only_if_there_is_room(simulate, kibibytes, printed):
    outcome = compare(simulate, f"{DEFERRED} abort-on-signal-stack={kibibytes}")

    assert (outcome.status, outcome.printed) == (-signal.SIGABRT, printed)


def test_a_child_that_no_fork_handler_saw_does_not_end_its_parents_record(simulate):
    assert_silent(compare(simulate, f"{DEFERRED} fork-unseen=3"))


def test_a_diagnostic_does_not_stop_a_job_in_the_background(simulate):
    outcome = compare(simulate, f"background {IMMEDIATE}")

    assert (status_of(outcome, "background"), len(outcome.of_type("failure"))) == (0, 1)


def test_the_process_that_asks_nvml_goes_round_another_preloads_wrappers(simulate):
    watcher = compile_c(simulate.folder / "watcher.so", "-shared", "-fPIC", PROGRAMS / "watch_wrappers.c")
    outcome = simulate(IMMEDIATE, shim=f"{SHIM}:{watcher}")

    assert outcome.of_type("failure")[0]["facts"]["gpus"][0]["processes"]
    assert status_of(outcome, "own-calls") > 0
    assert status_of(outcome, "foreign-calls") == 0
