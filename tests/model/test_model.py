"""The typed records give back what they read, and take nothing absurd from a log."""

import json
import lzma
import subprocess

import pytest
from simulation import SIMULATED
from support import BUILD, COMMAND, ROOT, run

LOGS = [*sorted((ROOT / "tests/recorded/logs").glob("*.log")), ROOT / "tests/verbs/training.log.xz"]
CALL = {"type": "call", "function": "f", "library": "driver", "args": {}, "depth": 0, "thread": 1, "time": 1.5}


def rewrite_lines(text, *arguments):
    return subprocess.check_output([BUILD / "tests/model/rewrite", *arguments], input=text).split(b"\n")[:-1]


def rewrite(record):
    return json.loads(rewrite_lines(json.dumps(record).encode())[0])


def rewrite_facts(facts):
    return rewrite({"type": "snapshot", "facts": facts})["facts"]


def assert_round_trip(text):
    lines = text.splitlines()
    assert lines
    for before, after in zip(lines, rewrite_lines(text), strict=True):
        assert after.startswith(b'{"type":')
        assert json.loads(after) == json.loads(before)


def test_schema_is_current():
    generated = subprocess.check_output([BUILD / "tools/write_schema"], text=True)
    assert (ROOT / "docs/log.schema.json").read_text() == generated, "run `make schema`"


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.name)
def test_recorded_log_comes_back(log):
    assert_round_trip(lzma.decompress(log.read_bytes()) if log.suffix == ".xz" else log.read_bytes())


def test_numbers_are_exact_to_64_bits():
    arguments = {
        'a "1" -2': "3\\",
        "most": 2**64 - 1,
        "least": -(2**63),
        "odd": 2**53 + 1,
        "real": -1.25e-30,
        "address": "0xffffffffffffffff",
        "padded": "0x01",
        "parts": [1, 2.5, "nan"],
        "secret": None,
    }
    matmul = {"Adesc": {"stride": -(2**62) - 1, "ld": -1}}
    call = {**CALL, "args": arguments, "status": -1, "requested_bytes": 2**64 - 1, "matmul": matmul}
    assert rewrite(call) == call


@pytest.mark.parametrize("wrong", [None, "x", 1e300, -7, True, [], [[1]], {}, {"a": 1}])
def test_every_member_may_have_the_wrong_type(wrong):
    definitions = json.loads((ROOT / "docs/log.schema.json").read_text())["$defs"]
    members = {name: wrong for definition in definitions.values() for name in definition.get("properties", ())}
    nested = {name: members for name in members}
    for facts in (members, nested, {name: [members] for name in members}):
        rewritten = rewrite_facts(facts)
        assert "device" not in rewritten
        assert rewritten["occasion"] == ""
        assert all("total" not in gpu for gpu in rewritten["gpus"])


def test_absurd_sizes_are_unknown_unless_a_call_asked_for_them():
    facts = rewrite_facts({"gpus": [{"total": 10**16, "free": 10**15}], "operands": [{"bytes": 1e30}]})
    assert facts["gpus"] == [{"free": 10**15}]
    assert facts["operands"][0]["bytes"] == 2**63 - 1
    assert "time" not in rewrite({"type": "mark", "time": 1e18})


def test_lists_and_texts_are_limited():
    long = "x" * 100_000
    facts = rewrite_facts({"driver_log": ["a"] * 600, "words": long, "variables": {"LD_LIBRARY_PATH": long, long: ""}})
    assert (len(facts["driver_log"]), len(facts["words"])) == (512, 4096)
    assert facts["variables"] == {"LD_LIBRARY_PATH": long[:65536], long[:128]: ""}


def test_any_bytes_become_one_line_of_utf8():
    [line] = rewrite_lines(b'{"type":"mark","text":"\xff\xc3\xa9\\n\\u0001\\""}')
    assert json.loads(line)["text"] == '\\xff\xe9\n\x01"'


def test_lines_that_are_not_records():
    lines = b'[1]\n{"type":\n' + b"[" * 5000 + b'\n{"type":"newer"}\n'
    assert rewrite_lines(lines) == [b"unreadable"] * 3 + [b""]


def test_record_is_dropped_whole_when_memory_runs_out():
    lines = b'{"type":"snapshot"}\n{"type":"mark","text":"next"}\n'
    assert rewrite_lines(lines, "exhaust") == [b"", b'{"type":"mark","text":"next"}']


def test_log_of_a_traced_death_comes_back(worker, tmp_path):
    command = [COMMAND, "run", "--trace", worker, "scale", "divide"]
    outcome = run(command, tmp_path, shim=None, LD_LIBRARY_PATH=SIMULATED)
    assert outcome.of_type("call")
    assert outcome.of_type("failure")[-1]["facts"]["occasion"] == "death"
    assert_round_trip(outcome.logs[0].read_bytes())
