"""Which of a process's failures is the one that it ended of, in however many files its log is."""

import json
import re

import pytest
from jobs import deferred, end, failure, lost_peer

REJECTED = "handle = blas(); steer(FAIL='cublasSgemm_v2=7'); gemm(handle, lda=1)"


def after_recovery(record):
    return {**record, "after_recovery": True}


def causes_in(report):
    return [failure["causes"][0]["id"] for failure in report["details"]["failures"]]


@pytest.mark.parametrize(
    ("between", "causes"),
    [("", ["invalid-argument", "memory-request"]), ("launch('scale')", ["memory-request", "invalid-argument"])],
    ids=["at once", "after more work"],
)
def test_a_failure_that_was_handled_is_not_blamed(logs, simulate, between, causes):
    simulate.script(f"{REJECTED}\n{between}\nallocate(1 << 40); give_up()")
    report = logs.json()

    assert (report["verdict"], report["first"]["cause"], causes_in(report)) == ("first", causes[0], causes)


def test_a_rank_that_recovered_and_then_lost_its_peer_only_followed(logs):
    logs.write(0, failure("invalid-argument"), after_recovery(lost_peer(20)), end(), ranks=2)
    logs.write(1, deferred("memory-own", 10), end(), ranks=2)
    report = logs.json()

    assert (report["first"]["rank"], [group["role"] for group in report["groups"]]) == (1, ["follower"])


def test_a_warning_after_a_handled_error_is_only_possibly_the_cause(logs):
    logs.write(None, failure("invalid-argument"), after_recovery(failure("no-gpu", 5, "warning")), end())
    report = logs.json()

    assert (report["verdict"], report["first"]["cause"]) == ("possibly-first", "no-gpu")


def test_a_log_that_went_on_in_a_second_file_is_one_process(logs, simulate):
    outcome = simulate(f"limit-file-size=100000 {'sync ' * 400}fill blas exit=1", CUDIAG_TRACE=1)
    (second,) = [log for log in outcome.logs if '"type":"failure"' in log.read_text()]
    report = logs.json()

    assert len(outcome.logs) == 2
    assert (len(report["processes"]), report["other_jobs"]["count"], report["groups"]) == (1, 0, [])
    assert report["details"]["log"].endswith(second.name)
    assert report["details"]["memory"][0]["time"] < json.loads(second.read_text().splitlines()[0])["time"]


def write_two_files(logs, second, **members):
    logs.write(None, failure("invalid-argument"), pid=1, job=None).rename(logs.folder / "cudiag-first.log")
    logs.write(None, second, end(), pid=1, job=None, **members)


@pytest.mark.parametrize(
    ("second", "causes"),
    [
        (failure("memory-own", 5), ["invalid-argument", "memory-own"]),
        (after_recovery(failure("memory-own", 5)), ["memory-own", "invalid-argument"]),
    ],
    ids=["at once", "after more work"],
)
def test_the_failures_in_both_files_are_weighed(logs, second, causes):
    write_two_files(logs, second, is_continuation=True)
    report = logs.json()

    assert (report["first"]["cause"], causes_in(report), report["details"]["end"]) == (causes[0], causes, end())


def test_a_container_that_runs_again_with_the_same_pid_is_another_process(logs):
    write_two_files(logs, failure("memory-own", 5))
    report = logs.json()

    assert (causes_in(report), report["other_jobs"]["count"]) == (["memory-own"], 1)


def test_a_forked_workers_failure_is_said_to_be_the_workers(logs, simulate):
    outcome = simulate.script(
        """
        import multiprocessing
        def load(_):
            return runtime.cudaGetDevice(byref(c_int()))
        allocate()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            sys.exit(max(pool.map(load, [0])))
        """
    )
    parent, worker = outcome.records[0]["pid"], outcome.of_type("failure")[0]["facts"]["fork"]["worker"]
    title, note = logs.text().splitlines()[:2]

    assert re.match(rf"process {parent} on \S+ failed", title)
    assert f"its forked worker, process {worker}," in note
