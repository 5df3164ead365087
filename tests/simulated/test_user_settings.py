"""The CUDIAG_ variables, other than the trace's and the directory's."""

import json

import pytest
from simulation import (
    CUBLAS_STATUS_ALLOC_FAILED,
    DEFERRED,
    IMMEDIATE,
    assert_silent,
    best_cause,
    only_failure,
    status_of,
)

BAD_VALUES = [
    ("CUDIAG_STDERR", "yaml"),
    ("CUDIAG_STDERR", "text\ncudiag: forged"),
    ("CUDIAG_TELL", "some"),
    ("CUDIAG_DISABLE", "perhaps"),
    ("CUDIAG_CHECK", "yes"),
    ("CUDIAG_CHECK", "2"),
    ("CUDIAG_PINPOINT", "true"),
    ("CUDIAG_PINPOINT", "1 "),
    ("CUDIAG_TRACE", "yes"),
    ("CUDIAG_TRACE_LIMIT_MB", "lots"),
    ("CUDIAG_TRACE_LIMIT_MB", "-1"),
    ("CUDIAG_TRACE_LIMIT_MB", "9" * 30),
    pytest.param("CUDIAG_DIR", "d" * 5000, id="CUDIAG_DIR-too long"),
]


@pytest.mark.parametrize("steps", [IMMEDIATE, f"{DEFERRED} exit=1"])
def test_json_on_stderr_is_the_logged_record(simulate, steps):
    outcome = simulate(steps, CUDIAG_STDERR="json")

    assert json.loads(outcome.stderr.splitlines()[0]) == only_failure(outcome)


def test_json_on_stderr_is_not_mixed_with_text(simulate):
    lines = simulate(f"{IMMEDIATE} exit=1", CUDIAG_STDERR="json").stderr.splitlines()

    assert [json.loads(line)["type"] for line in lines].count("failure") == 1


def test_stderr_off_still_logs(simulate):
    outcome = simulate(f"{IMMEDIATE} exit=1", CUDIAG_STDERR="off")

    assert outcome.stderr == ""
    assert best_cause(outcome)["id"] == "memory-own"


def test_disabled(simulate):
    outcome = simulate(f"{IMMEDIATE} report exit=1", CUDIAG_DISABLE=1, CUDIAG_TRACE=1)

    assert status_of(outcome, "blas") == CUBLAS_STATUS_ALLOC_FAILED
    assert status_of(outcome, "report") == 0
    assert_silent(outcome)


@pytest.mark.parametrize(("name", "value"), BAD_VALUES)
def test_a_bad_value_gets_one_line(simulate, name, value):
    outcome = simulate("blas gemm blas", **{name: value})
    (line,) = outcome.stderr.splitlines()

    assert line.startswith("cudiag:")
    assert name in line
    assert outcome.logs == []


@pytest.mark.parametrize(("name", "value"), BAD_VALUES)
def test_a_bad_value_gets_the_default(simulate, name, value):
    outcome = simulate(f"lt-matmul {IMMEDIATE}", **{name: value})

    assert outcome.printed == ["error[memory-own]"]
    assert outcome.of_type("call") == []
    assert [log.parent for log in outcome.logs] == [simulate.folder]


def test_spelling_out_the_defaults_is_no_mistake(simulate):
    assert_silent(simulate(DEFERRED, CUDIAG_CHECK=0, CUDIAG_PINPOINT=0))
    assert_silent(
        simulate(DEFERRED, CUDIAG_STDERR="text", CUDIAG_DISABLE=0, CUDIAG_TRACE=0, CUDIAG_TELL="", CUDIAG_DIR="")
    )
