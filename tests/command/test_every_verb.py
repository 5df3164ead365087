"""What every verb shares: help, mistakes, and output that can't be written."""

import os
import re
import signal
import subprocess

import pytest
from support import COMMAND, ROOT, run

VERBS = re.findall(r"^VERB\((\w+),", (ROOT / "cli/verbs.def").read_text(), re.MULTILINE)


def test_version(tmp_path):
    outcome = run([COMMAND, "--version"], tmp_path, shim=None)
    assert outcome.status == 0
    assert re.fullmatch(r"cudiag \d+\.\d+\.\d+\n", outcome.stdout)


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_is_listed_and_has_help(verb, tmp_path):
    assert f"\n  {verb} " in run([COMMAND, "--help"], tmp_path, shim=None).stdout
    for words in ([verb, "--help"], [verb, "-h"], ["help", verb]):
        outcome = run([COMMAND, *words], tmp_path, shim=None)
        assert (outcome.status, outcome.stderr) == (0, "")
        assert outcome.stdout.split()[:3] == ["Usage:", "cudiag", verb]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "a verb is needed\nTry: cudiag --help"),
        (["reoprt"], "there is no verb 'reoprt'; did you mean 'report'?\nTry: cudiag --help"),
        (["\x1b[2Jzzzz"], "there is no verb '\\x1b[2Jzzzz'\nTry: cudiag --help"),
        (["--json", "report"], "the verb comes before --json\nTry: cudiag --help"),
        (["report", "a.log", "--halp"], "there is no option --halp; did you mean --help?\nTry: cudiag report --help"),
        (["report", "-xy"], "there is no option -xy\nTry: cudiag report --help"),
        (["report", "--help=me"], "--help takes no value\nTry: cudiag report --help"),
    ],
)
def test_a_mistake_is_named(words, message, tmp_path):
    outcome = run([COMMAND, *words], tmp_path, shim=None)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (2, "", f"cudiag: {message}\n")


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([COMMAND, "--help"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (1, "cudiag: can't write the output: No space left on device\n")


@pytest.mark.parametrize(("default_sigpipe", "status"), [(True, -signal.SIGPIPE), (False, 1)])
def test_a_closed_pipe_is_quiet(default_sigpipe, status):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [COMMAND, "--help"], stdout=writing, stderr=subprocess.PIPE, restore_signals=default_sigpipe, check=False
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (status, b"")
