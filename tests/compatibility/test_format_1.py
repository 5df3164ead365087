"""What commit fea8304 released still works. Never regenerate the files in its folder.

The logs are as that build wrote them on the simulated stack, with other paths and hosts. Each .members file has the
path and type of every member in that build's JSON. cudiag.h and cudiag.py are copies of its header and its module.
"""

import gzip
import json
import sys
from pathlib import Path

import pytest
from simulation import PROGRAMS
from support import COMMAND, ROOT, SCHEMA, SIMULATED, compile_c, run

HERE = Path(__file__).resolve().parent
RELEASED = HERE / "format-1-fea8304"
CAUSES = {
    "trace.log": "invalid-argument",
    "trace-at-its-limit.log.gz": None,
    "death.log": "crash",
    "job/rank0.log": "peer-failed",
    "job/rank1.log": "peer-failed",
    "job/rank2.log": "memory-own",
}
TRACES = ["trace.log", "trace-at-its-limit.log.gz"]


def cudiag(*arguments):
    return run([COMMAND, *arguments], RELEASED, shim=None)


def output_of(*arguments):
    outcome = cudiag(*arguments)
    assert (outcome.status, outcome.stderr) == (0, "")
    return outcome.stdout


def records_in(name, kind=None):
    with (gzip.open if name.endswith(".gz") else open)(RELEASED / name) as log:
        return [record for record in map(json.loads, log) if kind in (None, record["type"])]


def members_of(value, path=""):
    if isinstance(value, list):
        return set().union(*(members_of(item, f"{path}[]") for item in value))
    if isinstance(value, dict):
        return set().union(*(members_of(item, f"{path}.{name}") for name, item in value.items()))
    return {f"{path} {({bool: 'flag', str: 'text', type(None): 'null'}).get(type(value), 'number')}"}


def test_the_logs_have_every_type_of_record_and_todays_schema_takes_them():
    one_of_each = {(name, record["type"]): record for name in CAUSES for record in records_in(name)}
    for record in one_of_each.values():
        SCHEMA.validate(record)

    types = {kind for _, kind in one_of_each}
    assert types == {"process", "call", "memory", "mark", "trace_limit", "failure", "snapshot", "end"}


@pytest.mark.parametrize("name", CAUSES)
def test_report_reads_it_whole(name):
    report = json.loads(output_of("report", "--json", "--no-redact", name))

    assert (report["incomplete"], report["first"].get("cause")) == (False, CAUSES[name])
    assert [failure["facts"] for failure in report["details"]["failures"]] == [
        failure["facts"] for failure in records_in(name, "failure")
    ]
    for form in ([], ["--markdown"], ["--html"]):
        assert (f"[{CAUSES[name]}]" if CAUSES[name] else "logged no failure") in output_of("report", *form, name)


def test_the_ranks_are_one_job():
    report = json.loads(output_of("report", "--json", "job"))

    assert (report["verdict"], report["first"]["rank"], report["no_log"]["ranks"]) == ("first", 2, "3")
    assert [(group["role"], group["ranks"]) for group in report["groups"]] == [("follower", "0-1")]


@pytest.mark.parametrize("name", TRACES)
def test_trace_shows_every_call(name):
    calls = records_in(name, "call")
    events = json.loads(output_of("trace", "--perfetto", name))["traceEvents"]

    assert [event["name"] for event in events if event["ph"] == "X"] == [call["function"] for call in calls]
    assert sum(line.endswith("s>") for line in output_of("trace", name).splitlines()) == len(calls)
    assert f"Outermost calls: {sum(call['depth'] == 0 for call in calls)}," in output_of("trace", "--summary", name)


@pytest.mark.parametrize("name", [name for name in CAUSES if name not in TRACES])
def test_trace_shows_the_failure_in_a_log_with_no_calls(name):
    outcome = cudiag("trace", name)

    assert f"[{CAUSES[name]}]" in outcome.stdout
    assert outcome.stderr == f"cudiag: {name} holds no calls; run the program with CUDIAG_TRACE=1\n"


@pytest.mark.parametrize("name", CAUSES)
def test_repro_writes_the_program_or_says_why_not(name):
    outcome = cudiag("repro", name)

    assert len(outcome.stderr.splitlines()) == 1
    if CAUSES[name] == "invalid-argument":
        assert "/* lda */ 1," in outcome.stdout
    else:
        assert (f"the cause ({CAUSES[name]})" if CAUSES[name] else "holds no failure") in outcome.stderr


@pytest.mark.parametrize(
    ("listing", "arguments"),
    [
        ("job", "report --json job"),
        ("trace", "report --json trace.log"),
        ("death", "report --json death.log"),
        ("perfetto", "trace --perfetto trace.log"),
    ],
)
def test_every_released_member_is_still_there_with_its_type(listing, arguments):
    released = set((RELEASED / f"{listing}.members").read_text().splitlines())

    assert released - members_of(json.loads(output_of(*arguments.split()))) == set()


def test_a_program_built_with_the_released_header(simulate, tmp_path):
    flags = [f"-include{RELEASED}/cudiag.h", "-ldl"]
    program = compile_c(tmp_path / "user", HERE / "header_user.c", SIMULATED / "libcudart.so.12", *flags)
    outcome = simulate.run([program])
    reported, last, explanation = outcome.stdout.split("\n", 2)

    assert (outcome.status, reported) == (0, "1")
    assert json.loads(last) == outcome.of_type("failure")[0]
    assert json.loads(last)["facts"]["mark"] == "step 7"
    assert "[memory-request]" in explanation


@pytest.mark.parametrize("module", [RELEASED, ROOT / "python"], ids=["released module", "today's module"])
def test_the_released_python_calls(simulate, module):
    program = """
import cudiag
from calls import *
cudiag.attach()
print(cudiag.last())
cudiag.mark("step 7")
steer(FAIL="cublasSgemm_v2=7")
gemm(blas(), lda=1)
print(cudiag.last()["causes"][0]["id"], cudiag.last()["facts"]["mark"])
raise RuntimeError("gave up")
"""
    outcome = simulate.run([sys.executable, "-BSc", program], PYTHONPATH=f"{module}:{PROGRAMS}")

    assert outcome.stdout == "None\ninvalid-argument step 7\n"
    assert "[invalid-argument]" in outcome.stderr.partition("RuntimeError: gave up")[2]
