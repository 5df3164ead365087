"""The verdict on a job's ranks, from `cudiag run`, `cudiag peek` and `cudiag report`."""

import os
import re
import signal
import sys
import time

import pytest
from harness import assert_no_failure, logs_in, wait_until
from hung_jobs import (
    RANKS,
    headlines,
    launcher,
    line_with,
    release,
    report_on,
    rows,
    said_by,
    settings_for_ranks,
    settings_in,
    start_preloaded,
    start_under_run,
    wait_for_hangs,
)
from support import COMMAND, read_log

MISSED = "rank 1 never reached AllReduce 6; rank 0 has waited in it for N s"
ALL_THERE = "no rank is missing from {}, yet ranks 0 and 1 have waited in it for N s"

# Each scenario's ranks, headline, the comment on its origin, and more of its message.
HANGS = {
    "stalled": (
        3,
        "rank 1 never reached AllReduce 6; ranks 0 and 2 have waited in it for N s",
        "stalls",
        "look at why this line does not return",
    ),
    "loader_thread": (2, MISSED, None, f"another is at .*{line_with('stalls')}"),
    "exits_early": (2, MISSED, None, "finished before the others"),
    "stopped": (2, MISSED, None, "is stopped"),
    "own_kernel": (2, MISSED, "spins", "waiting for its own GPU"),
    "after_restart": (2, MISSED, "stalls", line_with("gradients")),
    "kernel_before_collective": (2, ALL_THERE.format("AllReduce 6"), "comes first", "before it, on rank 1"),
    "all_arrive": (2, ALL_THERE.format("AllReduce 6"), None, "the network"),
    "one_runs_ahead": (2, ALL_THERE.format("AllReduce 6"), None, "the network"),
    "runs_ahead_of_its_kernel": (2, ALL_THERE.format("AllReduce 6"), "holds up both", "before it, on rank 1"),
    "destroys_early": (2, MISSED.replace("6", "7"), None, "finished before the others"),
    "same_bytes": (2, ALL_THERE.format("Broadcast 6"), None, "calls agree"),
    "both_send_in_a_group": (2, ALL_THERE.format("Send 1 to rank 1"), None, "calls agree"),
    "sub_group": (
        4,
        "rank 3 never reached AllReduce 2; rank 2 has waited in it for N s",
        "stalls",
        "up  ranks 0 and 1",
    ),
    "never_sends": (
        3,
        "rank 0 never reached its Send; rank 1 has waited in Recv 1 from rank 0 for N s",
        "stalls",
        "up  rank 2",
    ),
    "never_joins": (2, "rank 1 never reached ncclCommInitRank; rank 0 has waited in it for N s", "stalls", "rank 0: "),
    "skips_replay": (
        2,
        "rank 1 probably never replayed the graph with AllReduce 6; rank 0 has waited in it for N s",
        "stalls",
        "rank 0: ",
    ),
}
MISMATCHES = {
    "extra": (
        3,
        "at collective 6, rank 1 called AllReduce of 1 float32, but ranks 0 and 2 called AllReduce of 1000 float32",
        "logs the loss",
        line_with("runs ahead"),
    ),
    "extra_that_looks_alike": (
        3,
        "at collective 6, rank 1 called AllReduce of 1 float32, but from another line than ranks 0 and 2, and fell out "
        "of step",
        "the accuracy",
        line_with("the loss of all"),
    ),
    "sizes": (
        3,
        "at collective 6, rank 2 called AllGather of 7 float32, but ranks 0 and 1 called AllGather of 8 float32",
        "gathers",
        "pad what varies",
    ),
    "roots": (
        3,
        "at collective 6, rank 0 called Broadcast of 8 float32 with root 1, but ranks 1 and 2 called Broadcast of 8 "
        "float32 with root 0",
        None,
        "same size, type and root",
    ),
    "both_receive": (
        2,
        "the ranks wait for each other: rank 1 in Recv 1 from rank 0, and rank 0 in Recv 1 from rank 1",
        None,
        "one side send",
    ),
    "both_send": (
        2,
        "the ranks probably wait for each other: rank 1 in Send 1 to rank 0, and rank 0 in Send 1 to rank 1",
        "sends first",
        "in one group",
    ),
    "transfer_sizes": (
        2,
        "at their transfer 1, rank 1 called Recv of 128 float32, but rank 0 called Send of 64 float32",
        None,
        "same size",
    ),
    "crossed_groups": (
        2,
        "the ranks probably wait for each other: rank 1 in AllReduce 1, and rank 0 in AllReduce 6",
        None,
        "same order",
    ),
}


def end(job):
    os.killpg(job.pid, signal.SIGTERM)
    return job.outcome()


def causes_by_rank(report):
    return {group["ranks"]: (group["role"], group["earliest"]["cause"]) for group in report["groups"]}


@pytest.mark.parametrize("scenario", HANGS | MISMATCHES)
def test_run_gives_one_verdict_while_the_job_hangs_and_report_gives_the_same(cudiag, scenario):
    size, headline, origin, mention = (HANGS | MISMATCHES)[scenario]
    expected = [("hang" if scenario in HANGS else "collective-mismatch", headline)]
    said = said_by(start_under_run(cudiag, scenario, size))
    wait_for_hangs(cudiag.folder, size)
    text, report = report_on(cudiag)

    assert report["verdict"] == "hung"
    for message in (said, text):
        assert headlines(message) == expected
        assert not origin or line_with(origin) in rows(message, "origin")
        assert re.search(mention, message)


def test_a_waiting_ranks_log_keeps_only_the_stacks_that_a_message_could_show(cudiag):
    said_by(start_under_run(cudiag, "kernel_before_collective", 2))
    (log,) = cudiag.folder.glob("cudiag-r1-*")
    kernels = read_log(log)[1]["facts"]["kernels"]

    assert {each["name"]: "stack" in each for each in kernels["candidates"]} == {
        "wait_for_flag": True,
        "simulated_all_reduce": False,
    }
    assert not any("stack" in each for each in kernels["launched"])


def test_an_idle_rank_is_not_blamed_for_a_graph_that_nobody_waits_in(cudiag):
    said = said_by(start_under_run(cudiag, "spins_after_replay", 2))

    assert headlines(said) == [("hang", "the program has waited N s, probably for wait_for_flag to finish")]
    assert line_with("samples") in rows(said, "origin")


def test_a_slow_rank_and_idle_ranks_are_no_hang(cudiag):
    assert_no_failure(start_under_run(cudiag, "healthy", 3).outcome())


def test_run_takes_its_verdict_back_when_the_job_goes_on(cudiag):
    job = start_under_run(cudiag, "stalled", 3)
    said_by(job)
    release(cudiag)
    outcome = job.outcome()

    assert (outcome.status, outcome.printed) == (0, ["warning[hang]"])
    assert outcome.stderr.count("the job has gone on") == 1
    assert len(outcome.of_type("resumed")) == 3
    assert report_on(cudiag)[1]["verdict"] == "no-failure"


def test_under_the_bare_preload_the_idle_rank_writes_nothing_and_report_works_it_out(cudiag):
    said = said_by(start_preloaded(cudiag, "stalled", 3), 2)
    text, report = report_on(cudiag)

    assert headlines(said) == 2 * [
        ("hang", "this rank has waited for N s, probably for another; its last call to NCCL was AllReduce 6")
    ]
    assert len(logs_in(cudiag.folder)) == 2
    assert text.startswith("the job hung, probably waiting for rank 1")
    assert (report["first"]["rank"], report["no_log"]["ranks"]) == (1, "1")


def test_two_nodes_each_speak_of_their_own_ranks_and_report_joins_them(cudiag):
    stalling, waiting = (start_under_run(cudiag, "stalled", 4, ranks) for ranks in ([0, 1], [2, 3]))

    assert headlines(said_by(stalling)) == [("hang", MISSED)]
    assert headlines(said_by(waiting)) == [
        ("hang", "ranks 2 and 3 have waited in AllReduce 6 for N s, probably for a rank that is elsewhere")
    ]
    wait_for_hangs(cudiag.folder, 4)
    text = report_on(cudiag)[0]
    assert headlines(text) == [("hang", "rank 1 never reached AllReduce 6; ranks 0,2-3 have waited in it for N s")]
    assert line_with("stalls") in rows(text, "origin")


def test_a_stalled_rank_with_a_run_of_its_own_leaves_its_line_when_it_is_killed(cudiag):
    jobs = [start_under_run(cudiag, "stalled", 2, [rank]) for rank in range(2)]
    said_by(jobs[0])
    assert jobs[1].stderr_file.read_text() == ""
    for job in jobs:
        end(job)
    text = report_on(cudiag)[0]

    assert headlines(text) == [("hang", MISSED)]
    assert line_with("stalls") in rows(text, "origin")


@pytest.mark.parametrize("scenario", ["stalled", "extra"])
def test_when_the_job_is_ended_only_the_odd_rank_is_blamed(cudiag, scenario):
    job = start_under_run(cudiag, scenario, 3)
    said_by(job)
    wait_for_hangs(cudiag.folder, 3)
    said = end(job).stderr
    deaths = re.findall(r"^cudiag: error\[(\S+)\].*\(rank (\d) ", said, re.MULTILINE)
    report = report_on(cudiag)[1]

    assert headlines(said).count(("peer-failed", "this rank was ended after it had waited N s for rank 1")) == 2
    assert sorted(deaths) == [("hang", "1"), ("peer-failed", "0"), ("peer-failed", "2")]
    assert (report["verdict"], report["first"]["rank"]) == ("hung", 1)
    assert causes_by_rank(report) == {"0,2": ("follower", "peer-failed")}


@pytest.mark.parametrize(
    ("scenario", "limit", "cause"),
    [
        ("times_out", 0.5, "peer-failed"),
        ("times_out", 240, "peer-failed"),
        ("watchdog_aborts", 240, "peer-failed"),
        ("watchdog_aborts", 0, "peer-failed"),
        ("another_thread_aborts", 240, "crash"),
    ],
)
def test_a_rank_that_its_framework_aborts_for_waiting_did_not_crash(cudiag, scenario, limit, cause):
    job = start_under_run(cudiag, scenario, 2, CUDIAG_HANG_SECONDS=limit, TIMEOUT=3.5)
    wait_until(lambda: "error[" in job.stderr_file.read_text())
    outcome = end(job)
    report = report_on(cudiag)[1]

    assert re.findall(r"error\[(\S+)\].*\(rank 0 ", outcome.stderr) == [cause]
    assert "gone on" not in outcome.stderr
    assert (report["verdict"], report["first"]["rank"]) == (("first", 0) if cause == "crash" else ("hung", 1))


def test_a_timeout_that_comes_before_the_limit_gets_the_verdict_too(cudiag):
    """The launcher ends the other ranks as soon as one has died, as torchrun does."""
    start = f"RANK=$rank WORLD_SIZE=3 {sys.executable} -BS {RANKS} watchdog_aborts"
    script = f'for rank in 1 2; do TIMEOUT=60 {start} & others="$others $!"; done; rank=0; TIMEOUT=4.5 {start}'
    variables = settings_in(cudiag.folder) | {"CUDIAG_HANG_SECONDS": 240}
    outcome = cudiag.run("bash", "-c", f"{script}; kill $others; wait; exit 1", **variables)
    text, report = report_on(cudiag)

    assert outcome.printed == ["error[peer-failed]", "warning[hang]"]
    assert (report["verdict"], report["first"]["rank"]) == ("hung", 1)
    for message in (outcome.stderr, text):
        assert headlines(message)[-1] == ("hang", HANGS["stalled"][1])
        assert line_with("oversleeps") in rows(message, "origin")


def test_the_summary_blames_the_program_and_gives_the_stalled_line(cudiag):
    options = ["--summary", "summary.txt", "--blame-status", "program=77,peer=78"]
    job = cudiag.spawn([COMMAND, "run", *options, "--", *launcher("stalled", 3)], **settings_for_ranks(cudiag.folder))
    said_by(job)
    wait_for_hangs(cudiag.folder, 3)

    assert end(job).status == 77
    summary = (cudiag.folder / "summary.txt").read_text()
    assert "rank 1 never reached AllReduce 6" in summary
    assert re.search(f"^origin: .*{line_with('stalls').strip()}\\b", summary, re.MULTILINE)


def test_a_rank_that_was_killed_comes_before_the_hang_that_follows(cudiag):
    job = start_under_run(cudiag, "killed", 2)
    assert "Rank 1 has died" in said_by(job, 2)
    end(job)
    report = report_on(cudiag)[1]

    assert (report["verdict"], report["first"]["rank"], report["first"]["cause"]) == ("first", 1, "killed")


def test_peek_folds_alike_ranks_shows_their_stacks_and_gives_the_verdict_before_the_limit(cudiag):
    job = start_preloaded(cudiag, "stalled", 4, CUDIAG_HANG_SECONDS=240)

    def peek_with_verdict():
        time.sleep(0.3)
        shown = cudiag("peek", job.pid).stdout
        return "ranks 0,2-3 have waited" in shown and shown

    shown = wait_until(peek_with_verdict)
    waiting, stalled = re.split(r"^process \d+", shown.partition("cudiag: ")[0], flags=re.MULTILINE)[1:]

    assert "ranks 0,2-3 are alike" in waiting
    assert line_with("waits") in rows(waiting, "python")
    assert line_with("stalls") in rows(stalled, "python")
    assert headlines(shown) == [("hang", "rank 1 never reached AllReduce 6; ranks 0,2-3 have waited in it for N s")]
    assert logs_in(cudiag.folder) == []
