"""The scorer, its tables and the matrix of faults, as far as they can be tried without a GPU."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import fault_matrix
import pytest
from tables import HERE, TABLES, Case, read_table, select
from verdicts import Outcome, judge

CASES = [case for table in TABLES for case in read_table(table)]
OUTPUT = """cudiag: error[earlier-fault]: gather read a bad address
  origin   model.py:2 in forward
             from model.py:30 in main
  noticed  model.py:3
RuntimeError: illegal memory access
"""


def verdict(folder, output=OUTPUT, status=1, logged="earlier-fault", **columns):
    (folder / "model.py").write_text("scale(x)\ngather(x)\nprint(x)\n")
    if logged:
        (folder / "cudiag-1.log").write_text(json.dumps({"type": "failure", "causes": [{"id": logged}]}))
    case = replace(Case(folder, "case", "true", cause="earlier-fault"), **columns)
    return judge(case, {"shim": Outcome(status, output, folder, 0)})


@pytest.mark.parametrize(
    "changes",
    [
        {"origin": "model.py:gather && !model.py:print", "symptom": "illegal memory"},
        {"mention": "bad address && @model.py:print && !@model.py:scale && !rank"},
        {"origin": "model.py:gather", "mention": "only with a dump", "default": "origin"},
        {"origin": "model.py:gather", "default": "@model.py:gather", "output": OUTPUT.replace("origin ", "suspects")},
        {"cause": "*"},
        {"cause": "earlier-fault|peer-failed"},
        {"cause": "earlier-fault|peer-failed", "output": OUTPUT + "cudiag: error[peer-failed]: a peer"},
        {"exit": "1|134", "status": 134},
        {"cause": "-", "output": "", "status": 0, "logged": None},
    ],
)
def test_a_run_passes(changes, tmp_path):
    assert verdict(tmp_path, **changes) is None


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"origin": "model.py:print"}, "in the origin"),
        (
            {"origin": "model.py:gather", "output": OUTPUT.replace("origin ", "origin " + "a\n    " * 6)},
            "in the origin",
        ),
        ({"mention": "gather && illegal"}, "nothing matches /illegal/"),
        ({"origin": "!model.py:gather"}, "something matches"),
        ({"origin": "model.py:scale", "default": "@model.py:gather"}, "in the origin"),
        ({"default": "origin", "output": OUTPUT.replace("origin ", "suspects")}, "nothing matches"),
        ({"mention": "earlier"}, "nothing matches"),
        ({"mention": "!@model.py:print"}, "something matches"),
        ({"symptom": "bad address"}, "its output lacks"),
        ({"exit": "0"}, "exit 1"),
        ({"status": 139}, "exit 139"),
        ({"status": None}, "ran out of time"),
        ({"cause": "peer-failed|earlier-fault"}, "expected peer-failed"),
        ({"output": OUTPUT + "cudiag: error[peer-failed]: a peer"}, "got earlier-fault, peer-failed"),
        ({"cause": "*", "output": "cudiag: error[unknown]: a call"}, "expected a known cause"),
        ({"logged": None}, "not in the log"),
        ({"cause": "-", "status": 0}, "false alarm"),
        ({"cause": "-", "output": "", "logged": None}, "exit 1"),
    ],
)
def test_a_run_fails(changes, problem, tmp_path):
    assert problem in verdict(tmp_path, **changes)


def test_a_text_that_several_lines_have_is_refused(tmp_path):
    with pytest.raises(ValueError, match="3 lines of model"):
        verdict(tmp_path, origin="model.py:(x)")


def test_every_row_has_its_own_name_and_patterns_that_compile():
    assert len({case.name for case in CASES}) == len(CASES)
    for case in CASES:
        for pattern in [case.symptom, *dict(case.origins()), *dict(case.mentions()), *dict(case.default_mentions())]:
            assert not re.fullmatch(pattern, ""), case.name


def test_a_whole_name_picks_one_case_and_a_prefix_picks_several():
    assert [case.name for case in select(CASES, "healthy")] == ["healthy"]
    assert [case.name for case in select(CASES, "fault_cupy")] == ["fault_cupy_raw", "fault_cupy_elementwise"]


def test_the_scorer_runs_a_table_in_its_folder(tmp_path):
    (tmp_path / "programs.mk").write_text("results:\n\techo result sum 0 3 > $@\n")
    (tmp_path / "cases.tsv").write_text(
        "name\tsymptom\texit\tcommand\n"
        "a_built\t-\t0\ttest -f cases.tsv && cat $BUILD/results\n"
        "a_signal\tbye\t143\techo bye; kill $$\n"
        "a_differs\t-\t0\techo result sum 0 1$CUDIAG_CHECK\n"
        "other\t-\t0\tfalse\n"
    )
    command = [sys.executable, HERE / "score.py", "absent.so", "a_", "--cases", "cases.tsv"]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert "a_differs  check: sum is 11" in shown
    assert "2 passed, 1 failed" in shown


def test_the_sample_has_every_kind_and_way_with_each_runtime():
    triples = list(fault_matrix.sample())
    assert len({(kind, way) for kind, way, _ in triples}) == fault_matrix.SAMPLE_SIZE
    for runtime in fault_matrix.RUNTIMES:
        named = {name for triple in triples if runtime in triple for name in triple}
        assert named == {runtime, *fault_matrix.KINDS, *fault_matrix.WAYS}


def test_the_matrix_numbers_kinds_and_ways_as_its_program_does():
    enums = dict(re.findall(r"enum (\w+) \{([^}]*)\}", fault_matrix.SOURCE.read_text().lower()))
    assert (re.findall(r"\w+", enums["kind"]), re.findall(r"\w+", enums["way"])) == (
        fault_matrix.KINDS,
        fault_matrix.WAYS,
    )


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("echo first_status 0", "first_status is 0, and 700 bare"),
        ("echo written_by_later_copy 1", "written_by_later_copy is 1"),
        ("touch $TMPDIR/core", "files_left is ['core']"),
        ("echo dumping >&2", "stderr is ['dumping']"),
        ("exit 134", "exit is 134"),
    ],
)
def test_the_matrix_finds_a_difference_from_the_bare_run(change, problem, tmp_path):
    program = tmp_path / "program"
    diagnose = "echo 'cudiag: error[earlier-fault]: a kernel' >&2"
    program.write_text(f'#!/bin/sh\necho first_status 700\n[ "$LD_PRELOAD" ] && {diagnose} && {change}\nexit 1\n')
    program.chmod(0o755)
    with pytest.raises(AssertionError, match="^" + re.escape(problem)):
        fault_matrix.compare("libc.so.6", program, "load", "free", tmp_path)
