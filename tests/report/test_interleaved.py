"""Logs that a launcher has interleaved go to their own processes, or else the report says that they may not have."""

import itertools
import json
import subprocess

import pytest
from jobs import call, end, failure, lost_peer
from support import COMMAND

PREFIXES = {
    "kubectl": "[pod/train-{rank}/main] ",
    "kubectl with times": "[pod/train-{rank}/main] 2027-01-1{day}T08:00:{tick:02}.{tick}Z ",
    "pdsh": "node1{zeros}: ",
    "pdsh by address": "10.0.0.{rank}: ",
    "docker compose": "\x1b[3{rank}mworker-{rank}{padding} |\x1b[0m 2027-01-15T08:00:{tick:02}.5+01:00 ",
    "mpirun": "[1,{rank}]<{stream}>:",
    "mpirun with times": "Fri Jan 1{day} 08:00:{tick:02} 2027[1,{rank}]<stdout>:",
    "mpiexec -l": "[{rank}] ",
    "torchrun": "[default{rank}]:",
    "torchrun under srun": "0: [default{rank}]:",
    "srun after a time": "2027/01/15 08:00:{tick:02},{tick} {rank}: ",
    "syslog": "Jan  {day} 08:00:{tick:02} node00 train[70{rank}]: ",
    "seconds": "[ {tick}.00{tick}] 18000000{tick:02} task{rank} ",
    "grep -n": "logs/part{rank}.txt:{tick}:",
}


@pytest.fixture
def lines(logs):
    """Of three ranks. The one in the middle fails first, and neither its header nor its failure comes last."""
    paths = [logs.write(rank, failure("unknown") if rank == 1 else lost_peer(), end(), ranks=3) for rank in range(3)]
    lines = [path.read_text().splitlines() for path in paths]
    for path in paths:
        path.unlink()
    return lines


def interleave(logs, lines, prefix):
    rows = [(rank, line) for row in itertools.zip_longest(*lines) for rank, line in enumerate(row) if line]
    (logs.folder / "mixed.txt").write_text(
        "".join(
            prefix.format(
                rank=rank,
                tick=tick,
                day=1 + tick // 4,
                zeros="0" * rank,
                padding=" " * tick,
                stream=["stdout", "stderr"][tick % 2],
            )
            + f"{line}\n"
            for tick, (rank, line) in enumerate(rows)
        )
    )


def roles(report):
    return [(process.get("rank"), process["role"]) for process in report["processes"]]


@pytest.mark.parametrize("launcher", PREFIXES)
def test_each_record_goes_to_its_process(logs, lines, launcher):
    interleave(logs, lines, PREFIXES[launcher])
    report = logs.json("mixed.txt")
    assert (roles(report), report["incomplete"]) == ([(0, "follower"), (1, "first"), (2, "follower")], False)
    assert report["details"]["failures"][0]["causes"][0]["id"] == "unknown"


def test_the_programs_own_text_may_stand_between_the_prefix_and_a_record(logs, lines):
    lines[1][1] = "loading shard 3... " + lines[1][1]
    interleave(logs, lines, PREFIXES["kubectl"])
    assert logs.json("mixed.txt")["first"]["rank"] == 1


@pytest.mark.parametrize(("launcher", "first"), [("mpirun", {"rank": 1}), ("kubectl", {"prefix": "pod/train-1/main"})])
def test_a_copy_of_stderr_has_a_process_for_each_prefix(logs, lines, launcher, first):
    interleave(logs, [[failure] for _, failure, _ in lines], PREFIXES[launcher])
    report = logs.json("mixed.txt")
    assert (len(report["processes"]), report["first"]["cause"]) == (3, "unknown")
    assert first.items() <= report["first"].items()
    assert "train" not in logs.text("mixed.txt", "--json")


def warning_of(logs):
    outcome = logs.report("mixed.txt", "--json")
    assert (outcome.status, json.loads(outcome.stdout)["incomplete"]) == (0, True)
    return outcome.stderr.splitlines()[0].removeprefix("cudiag: mixed.txt:")


MIXED = "logs are mixed and no prefix tells them apart"


@pytest.mark.parametrize("prefix", ["", "node00: ", "08:00:{tick:02} "])
def test_with_no_prefix_that_sets_them_apart(logs, lines, prefix):
    interleave(logs, lines, prefix)
    assert warning_of(logs) == f"2: two headers in a row: a log is cut short, or {MIXED}"


def test_a_process_that_ends_after_the_next_has_begun(logs, lines):
    interleave(logs, [[*lines[0][:2], *lines[1], lines[0][2]]], "")
    assert warning_of(logs) == f"6: a second end of one log: {MIXED}"


def test_a_prefix_that_changes_on_every_line(logs, lines):
    interleave(logs, lines, "request-{tick} ")
    assert warning_of(logs).startswith("4: no header has this line's prefix")


def test_a_header_that_was_lost_gives_its_failure_to_no_other_rank(logs, lines):
    lines[1] = [None, *lines[1][1:]]
    interleave(logs, lines, PREFIXES["kubectl"])
    assert warning_of(logs).startswith("4: the first line of this record's log is missing")
    assert "the process labelled pod/train-1/main" in logs.report("mixed.txt").stdout


def test_trace_keeps_the_processes_apart_too(logs, lines):
    calls = [json.dumps({"type": "call", **call(f"function{rank}")}) for rank in range(3)]
    interleave(logs, [[lines[rank][0], calls[rank]] for rank in range(3)], PREFIXES["pdsh"])
    output = subprocess.check_output([COMMAND, "trace", "--perfetto", logs.folder / "mixed.txt"])
    events = [event for event in json.loads(output)["traceEvents"] if event["ph"] == "X"]
    assert [(event["name"], event["pid"]) for event in events] == [(f"function{rank}", rank + 1) for rank in range(3)]
