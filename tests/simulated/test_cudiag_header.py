"""What a program can ask for through cudiag.h."""

import json

import pytest
from simulation import DEFERRED, IMMEDIATE, assert_silent, only_failure, status_of

LARGE = 1 << 20


def text_of(outcome):
    return next(line for line in outcome.stdout.splitlines() if line.startswith("text:")).removeprefix("text:")


def test_without_the_library_every_call_does_nothing(simulate):
    outcome = simulate(f"{IMMEDIATE} mark=step report last=100", shim=None)

    assert (status_of(outcome, "report"), status_of(outcome, "last"), text_of(outcome)) == (0, 0, "")
    assert_silent(outcome)


def test_last_is_the_logged_record(simulate):
    outcome = simulate(f"{IMMEDIATE} last={LARGE}")

    assert json.loads(text_of(outcome)) == only_failure(outcome)
    assert status_of(outcome, "last") == len(text_of(outcome).encode())


def test_last_is_the_latest(simulate):
    outcome = simulate(f"{IMMEDIATE} launch=scatter sync last={LARGE}", SIMULATED_FAULTING_KERNEL="scatter")

    assert json.loads(text_of(outcome))["causes"][0]["id"] == "earlier-fault"


@pytest.mark.parametrize("size", [0, 1, 10])
def test_last_cuts_as_snprintf_does(simulate, size):
    outcome = simulate(f"{IMMEDIATE} last={size}")
    (logged,) = [line for line in outcome.logs[0].read_bytes().splitlines() if b'"type":"failure"' in line]

    assert text_of(outcome).encode() == logged[: max(size - 1, 0)]
    assert status_of(outcome, "last") == len(logged)


@pytest.mark.parametrize("steps", ["", "blas gemm", DEFERRED], ids=["before CUDA", "healthy", "deferred"])
def test_last_is_empty_until_something_is_printed(simulate, steps):
    outcome = simulate(f"{steps} last=100")

    assert (status_of(outcome, "last"), text_of(outcome)) == (0, "")


def test_a_mark_takes_its_place_in_the_trace(simulate):
    outcome = simulate(["sync", "mark=step 1200", "sync"], CUDIAG_TRACE="cudaDeviceSynchronize")
    entries = [record.get("text", record["type"]) for record in outcome.records if record["type"] in ("call", "mark")]

    assert entries == ["call", "step 1200", "call"]


def test_a_mark_is_among_the_facts_of_a_later_failure(simulate):
    assert "step 1200" in json.dumps(only_failure(simulate(["mark=step 1200", *IMMEDIATE.split()]))["facts"])


def test_a_long_mark_is_cut(simulate):
    outcome = simulate(f"mark={'m' * 1000}", CUDIAG_TRACE=1)

    assert [mark["text"] for mark in outcome.of_type("mark")] == ["m" * 255]


def test_a_mark_alone_makes_no_log(simulate):
    assert_silent(simulate("mark=step blas gemm"))


def test_report_prints_what_is_deferred_and_only_once(simulate):
    outcome = simulate(f"{DEFERRED} report say=reported exit=1")

    assert status_of(outcome, "report") == 1
    assert only_failure(outcome)["call"]["function"] == "cudaMalloc"
    assert outcome.stderr.index("[memory-own]") < outcome.stderr.index("reported")


def test_report_logs_the_facts_when_nothing_is_deferred(simulate):
    outcome = simulate("allocate=100 report")
    (snapshot,) = outcome.of_type("snapshot")

    assert status_of(outcome, "report") == 1
    assert "Simulated H100" in json.dumps(snapshot["facts"])
    assert outcome.printed == []


def test_report_does_not_start_cuda(simulate):
    outcome = simulate("report fork blas")

    assert len(outcome.of_type("snapshot")) == 1
    assert status_of(outcome, "blas") == 0
