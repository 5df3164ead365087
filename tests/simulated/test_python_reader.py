"""core/python by itself: its table of layouts, its line tables, and reading other threads and processes."""

import json

import pytest
from generate_python_layouts import HEADING, layout_of
from pythons import EVERY_PYTHON, RELEASES, executable
from simulation import PROGRAMS
from support import ROOT, compile_c, run


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    flags = ["-O2", "-shared", "-fPIC", f"-I{ROOT}/core", f"-I{ROOT}/shim"]
    return compile_c(tmp_path_factory.mktemp("reader") / "reader.so", *flags, *ROOT.glob("core/python/*.c"))


@pytest.fixture(params=EVERY_PYTHON)
def check(request, library, tmp_path):
    def run_check(name):
        outcome = run([request.param, PROGRAMS / "python_reader.py", library, name], tmp_path, shim=None)
        assert outcome.status == 0, outcome.stderr
        return json.loads(outcome.stdout)

    return run_check


@pytest.mark.extended
def test_the_table_is_what_the_headers_give():
    generated = HEADING + "".join(layout_of(executable(release)) for release in RELEASES)

    assert (ROOT / "core/python/layouts.def").read_text() == generated


def test_every_instruction_of_three_modules_has_pythons_line(check):
    found = check("every_instruction")

    assert found["compared"] > 5000
    assert found["wrong"] == []


def test_a_thread_reads_its_own_frames_directly(check):
    found = check("own_thread")

    assert found["complete"]
    assert found["ours"] == found["pythons"] != []


@pytest.mark.parametrize("whose", ["other_threads", "other_process"])
def test_waiting_threads_are_listed_with_their_ids_and_stacks(check, whose):
    found = check(whose)

    assert (len(found["ours"]), len(found["pythons"])) == (6, 5)
    assert {thread: found["ours"][thread] for thread in found["pythons"]} == found["pythons"]


def test_reading_a_process_that_changes_and_then_dies_harms_neither_side(check):
    assert check("changing_process") == {"running": True, "afterwards": [], "broken": True}
