"""`cudiag run` finishes the report of a process that is killed in the middle of it."""

import os
import signal
import sys

import pytest
from harness import wait_for_failures, wait_until

ASSERTS = {"SIMULATED_ASSERTING_KERNEL": "gather"}
STALLS = {"STALL_FIRST_REPORT": 1}
FAULT = ["ready", "launch=gather", "sync"]

LAUNCHER = """
import os, subprocess, sys, time
worker = subprocess.Popen(sys.argv[1:])
while not os.path.exists("slow-call-began"):
    time.sleep(0.01)
worker.terminate()
worker.wait()
sys.exit(1)
"""


def causes_in(outcome):
    return [(failure["facts"]["occasion"], failure["causes"][0]["id"]) for failure in outcome.of_type("failure")]


def start_stalled_report(cudiag, worker, *steps):
    job = cudiag.start(worker, *steps, **ASSERTS, **STALLS)
    pid = job.ready()
    wait_until((cudiag.folder / "slow-call-began").exists)
    return job, pid


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_failure_comes_before_the_death(cudiag, worker, number):
    job, pid = start_stalled_report(cudiag, worker, *FAULT)
    os.kill(pid, number)
    outcome = job.outcome()

    assert (outcome.status, outcome.printed) == (-number, ["error[earlier-assert]", "error[killed]"])
    assert causes_in(outcome) == [("call", "earlier-assert"), ("death", "killed")]
    assert outcome.of_type("failure")[0]["call"]["function"] == "cudaDeviceSynchronize"
    assert "gather" in outcome.stderr.split("cudiag: ")[1]
    assert len(outcome.logs) == 1


def test_a_worker_that_its_launcher_stops_has_only_the_failure(cudiag, worker):
    outcome = cudiag.run(sys.executable, "-c", LAUNCHER, worker, *FAULT, **ASSERTS, **STALLS)

    assert (outcome.printed, causes_in(outcome)) == (["error[earlier-assert]"], [("call", "earlier-assert")])


def test_what_failed_inside_the_call_is_kept(cudiag, worker):
    job, pid = start_stalled_report(cudiag, worker, "ready", "fill", "create")
    os.kill(pid, signal.SIGKILL)
    failure = job.outcome().of_type("failure")[0]

    assert failure["call"]["function"] == "cublasCreate_v2"
    assert [call["status"] for call in failure["facts"]["inside"]][:1] == [2]


def test_a_failure_that_was_logged_in_advance_is_in_one_log(cudiag, worker):
    job, pid = start_stalled_report(cudiag, worker, f"ignore={signal.SIGTERM:d}", *FAULT)
    job.terminate()
    wait_for_failures(cudiag.folder)
    os.kill(pid, signal.SIGKILL)
    outcome = job.outcome()

    assert (outcome.printed, causes_in(outcome)) == (["error[earlier-assert]"], [("call", "earlier-assert")])


def test_a_failure_that_was_printed_is_not_printed_again(cudiag, worker):
    job = cudiag.start(worker, *FAULT, "pause", **ASSERTS)
    pid = job.ready()
    wait_until(lambda: "earlier-assert" in job.stderr_file.read_text())
    os.kill(pid, signal.SIGKILL)

    assert job.outcome().printed == ["error[earlier-assert]", "error[killed]"]


def test_a_report_that_another_thread_finished_is_not_printed_again(cudiag, worker):
    outcome = cudiag.run(worker, "abort-in-report", *FAULT, **ASSERTS, **STALLS)

    assert (outcome.status, outcome.printed) == (-signal.SIGABRT, ["error[earlier-assert]"])


def test_an_error_that_the_program_went_on_from_does_not_hide_its_abort(cudiag, worker):
    outcome = cudiag.run(worker, "fill", "create", "launch=scale", "abort")

    assert outcome.printed == ["error[memory-own]", "error[crash]"]
