"""A log that went through people's hands reads the same, and a file that is no log gets a message."""

import itertools
import json
import lzma
import random
import subprocess
from pathlib import Path

import pytest
from jobs import end, failure, lost_peer
from support import COMMAND, ROOT

FORMS = ["--json", "--markdown", "--html"]


@pytest.fixture
def texts(logs):
    """The logs of two ranks, as text, with a character that UTF-16 spells in two units."""
    paths = [logs.write(0, lost_peer(), end()), logs.write(1, failure("unknown", summary="é 🔥 {["), end())]
    texts = [path.read_text().replace("\\u00e9 \\ud83d\\udd25", "é 🔥") for path in paths]
    for path in paths:
        path.unlink()
    return texts


def report_on(logs, content, *arguments):
    (logs.folder / "pasted.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return logs.report("pasted.txt", *arguments)


def each_line(change):
    return lambda texts: "".join(change(line) + "\n" for line in "".join(texts).splitlines())


def as_srun_labels(texts):
    """It breaks a line after each 1024 bytes, labels each piece, and mixes the tasks' pieces."""
    tasks = [
        [
            b"%2d: %s\n" % (task, line[start : start + 1024])
            for line in text.encode().splitlines()
            for start in range(0, len(line) + 1, 1024)
        ]
        for task, text in enumerate(texts)
    ]
    assert len(tasks[0]) > len(texts[0].splitlines())
    return b"".join(itertools.chain(*itertools.zip_longest(*tasks, fillvalue=b"")))


CHATTER = 'epoch 3 {loss: 0.2\n{"type": "end"}\n{"type": "process", "id": 3}\n\x1b[1m 40%|##\r 80%|####\r'
HANDLINGS = {
    "crlf": lambda texts: "".join(texts).replace("\n", "\r\n"),
    "byte order marks": lambda texts: "".join("\ufeff" + text for text in texts),
    "utf-16 from PowerShell": lambda texts: "".join(texts).replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian with no mark": lambda texts: "".join(texts).encode("utf-16-be"),
    "blank lines": each_line(lambda line: f"\n  \n{line}\n"),
    "srun labels": as_srun_labels,
    "timestamps": each_line(lambda line: f"08:00:01 [rank0]: {line}"),
    "the program's output": each_line(lambda line: f"{CHATTER}no newline {{ here{line} nor here"),
    "no newlines": lambda texts: "".join(texts).replace("\n", ""),
    "the other order": lambda texts: "".join(reversed(texts)),
    "each twice": lambda texts: "".join(texts * 2),
    "sorted members": each_line(lambda line: json.dumps(json.loads(line), sort_keys=True)),
    "unknown types": each_line(lambda line: line + '\n{"type":"later","facts":[1]}'),
    "unknown members": each_line(lambda line: '{"later":{"type":"end"},' + line[1:]),
    "a hole": lambda texts: "\0\0\0".join(texts),
}


@pytest.mark.parametrize("handling", HANDLINGS)
def test_reads_the_same(logs, texts, handling):
    expected = report_on(logs, "".join(texts)).stdout
    outcome = report_on(logs, HANDLINGS[handling](texts))
    assert "error[unknown]: é 🔥 {[ (rank 1 on node00)" in expected
    assert (outcome.status, outcome.stderr, outcome.stdout) == (0, "", expected)


def test_a_line_cut_short_costs_only_itself(logs, texts):
    outcome = report_on(logs, texts[0][:-9] + texts[1][:-9])
    assert (outcome.status, outcome.stderr) == (
        0,
        "cudiag: pasted.txt:3: skipped a record that is cut short\n"
        "cudiag: pasted.txt:5: skipped a record that is cut short\n",
    )
    others = [line for line in outcome.stdout.splitlines() if not line.startswith("  warning  pasted.txt:")]
    assert others == report_on(logs, "".join(texts)).stdout.splitlines()


def test_a_failure_cut_short_is_mentioned_in_the_report(logs, texts):
    outcome = report_on(logs, texts[0] + texts[1][:500])
    assert "\n  note     1 file could not be read in full, so the first failure may be missing\n" in outcome.stdout


def test_a_pipe(logs, texts):
    done = subprocess.run([COMMAND, "report", "-"], input="".join(texts).encode(), capture_output=True, check=True)
    assert (
        "error[unknown]: é 🔥 {[ (rank 1 on node00)\n  fix      Fix it.\n  call     cublasCreate("
        in done.stdout.decode()
    )


def test_a_pipe_is_copied_to_tmpdir_under_no_name(logs, texts):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([COMMAND, "report", "-"], env={"TMPDIR": logs.folder}, **pipes) as process:
        # More than a pipe holds, so this returns only once the reading has begun.
        process.stdin.write("".join(texts).encode() + b"\n" * (4 << 20))
        held = [link.readlink() for link in Path(f"/proc/{process.pid}/fd").iterdir()]
    assert process.returncode == 0
    assert logs.folder in [path.parent for path in held]
    assert list(logs.folder.iterdir()) == []


def test_a_copy_of_stderr_has_no_header_so_its_labels_are_the_ranks(logs, texts):
    outcome = report_on(logs, as_srun_labels([text.split("\n")[1] for text in texts]), "--json")
    assert [process["rank"] for process in json.loads(outcome.stdout)["processes"]] == [0, 1]


HEADER = '{"type":"process","format":1}\n'
REFUSALS = {
    "2: the line is longer than 16 MiB, so reading stops here": "\n" + "x" * (17 << 20),
    "2: skipped a line that is nested more than 64 deep": HEADER + '{"type":"failure","facts":' + "[" * 100_000,
    "2: skipped a line that has more than 200000 values": HEADER + '{"type":"failure","facts":[' + "1," * 300_000,
    "1: the log has format 2, and this cudiag reads format 1: use a later one": HEADER.replace("1", "2"),
    "1: the log's format is not a number, so a tool has rewritten it": HEADER.replace("1", '"1"'),
    "1: the file is empty": "",
    "1: not a cudiag log: no line holds a record": "rank,loss\n0,0.3\n",
    "1: not a cudiag log: this is binary data": b"\x80\x02" * 100 + b"\0",
    "1: this file is compressed with xz: unpack it first": lzma.compress(HEADER.encode()),
    "1: not a cudiag log, which has each record on one line; `jq -c .` undoes pretty-printing": '{\n"type": "end"\n}',
    "1: not a cudiag log, but a program's output: the diagnostic's last line names the log": "cudiag: error[unknown]",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_file_is_named_with_its_line_and_loses_no_other(logs, message):
    good = logs.write(17, failure("unknown"))
    outcome = report_on(logs, REFUSALS[message], good)
    assert (outcome.status, outcome.stderr) == (1, f"cudiag: pasted.txt:{message}\n")
    assert outcome.stdout.startswith("job 4242, step 0: rank 17 on node02 failed")
    assert "\n  note     1 file could not be read in full, so the first failure may be missing\n" in outcome.stdout


def test_many_damaged_lines_get_few_complaints(logs, texts):
    outcome = report_on(logs, texts[1] + '{"type":"end",,}\n' * 100)
    assert outcome.stderr.splitlines()[2:] == [
        "cudiag: pasted.txt:6: skipped a record that is not valid JSON",
        "cudiag: pasted.txt:7: more lines can't be read, from here on",
    ]


def mutated(value, chance, dice):
    if dice.random() < chance:
        return dice.choice(
            [None, True, -1, 0, 1e308, -1e308, 2**63, "", "%s%n", "/home/", "x" * 5000, [], [[]], {}, [value] * 9]
        )
    if isinstance(value, dict):
        return {name: mutated(member, chance, dice) for name, member in value.items()}
    return [mutated(item, chance, dice) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", ["jax_shadowed", "neighbour", "wild_kernel", "torch_beside_jax"])
def test_any_value_may_be_of_any_type(logs, name):
    dice = random.Random(name)
    header, *records = map(json.loads, (ROOT / f"tests/recorded/logs/{name}.log").open())
    for form in FORMS * 8:
        text = ""
        for rank in range(3):
            changed = [{**header, "rank": str(rank)}, *(mutated(record, 0.05, dice) for record in records)]
            changed.append({"type": "mark"})
            text += "".join(json.dumps(record) + "\n" for record in changed)
        outcome = report_on(logs, text, form)
        assert (outcome.status, outcome.stderr) == (0, "")
