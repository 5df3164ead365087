"""However long a program goes on failing, and however little it leaves, the shim takes a bounded share."""

import pytest
from harm import assert_unharmed
from simulation import IMMEDIATE, status_of

MILLION = 1_000_000
LARGEST_LOG = 100_000


def test_a_million_failures_give_a_small_log_and_a_count(simulate):
    outcome = simulate(f"quiet fill repeat={MILLION} blas")

    assert outcome.printed == ["error[memory-own]"]
    assert outcome.logs[0].stat().st_size < LARGEST_LOG
    assert outcome.of_type("end")[0]["counted"] == MILLION - 1


def test_failures_that_all_differ_give_a_small_log_too(simulate):
    steps = [word for status in range(1000, 1200) for word in (f"set=SIMULATED_FAIL=cuCtxSynchronize={status}", "sync")]
    outcome = simulate(steps, CUDIAG_TELL="all")

    assert 1 < len(outcome.printed) <= 16
    assert len(outcome.printed) + outcome.of_type("end")[0]["counted"] == 200


def test_the_trace_says_where_it_stops(simulate):
    outcome = simulate("quiet repeat=20000 sync", CUDIAG_TRACE=1, CUDIAG_TRACE_LIMIT_MB=1)

    assert outcome.stderr.count("the trace stops here, at 1 MiB (CUDIAG_TRACE_LIMIT_MB)") == 1
    assert outcome.logs[0].stat().st_size < 1.1 * 2**20


def test_reports_leave_two_descriptors_open_and_no_more(simulate):
    steps = f"{IMMEDIATE} load=libcudnn.so.7 {'try-report ' * 5} count-descriptors"

    assert (
        status_of(simulate(steps), "count-descriptors")
        == status_of(simulate(steps, shim=None), "count-descriptors") + 2
    )


@pytest.mark.parametrize("spare", range(4))
def test_with_hardly_a_descriptor_left_the_diagnostic_is_still_printed(simulate, spare):
    steps = f"blas limit-descriptors={3 + spare} {IMMEDIATE} errno"
    outcome = simulate(steps)

    assert_unharmed(outcome, simulate(steps, shim=None))
    assert outcome.printed == ["error[memory-own]"]


def test_the_logs_folder_may_vanish(simulate):
    steps = ["blas", "shell=rm -rf logs", "reuse-descriptors=own", *IMMEDIATE.split()]
    outcome = simulate(steps, CUDIAG_DIR="logs", CUDIAG_TRACE=1)

    assert_unharmed(outcome, simulate(steps, shim=None))
    assert len(outcome.printed) == len(outcome.of_type("failure")) == 1
