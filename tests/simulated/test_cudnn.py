"""cuDNN: its last message, which is cleared when it is read, and its parts, which are files of their own."""

import shutil
import signal

import pytest
from simulation import assert_silent, cause_ids, explanation, failing, only_failure
from support import SIMULATED, compile_c

BAD_PARAM, VERSION_MISMATCH, NOT_SUPPORTED, INTERNAL_ERROR = 2000, 1002, 3000, 4000
ERROR_TEXT = "CUDNN_STATUS_BAD_PARAM; Reason: dimA[i] <= 0"
REJECTS = failing(cudnnBackendFinalize=BAD_PARAM) | {"SIMULATED_ERROR_TEXT": ERROR_TEXT}
READER = """
from threading import Thread

def read(size=4096):
    buffer = create_string_buffer(b"#" * 4100)
    cudnn.cudnnGetLastErrorString(buffer, size)
    print(buffer.raw[: size + 1].partition(b"\\0")[0])

def fail():
    cudnn.cudnnBackendFinalize(1)
"""
HISTORIES = {
    "read twice": "fail(); read(); read()",
    "no failure": "read()",
    "a success between": "fail(); made_by(cudnn.cudnnCreate); read()",
    "a later failure": "fail(); steer(ERROR_TEXT='another'); fail(); read(); read()",
    "a later failure with no message": "fail(); del os.environ['SIMULATED_ERROR_TEXT']; fail(); read()",
    "exact fit": f"fail(); read({len(ERROR_TEXT) + 1})",
    "short buffer": "fail(); read(10); read()",
    "no room": "fail(); read(0); read()",
    "no buffer": "fail(); cudnn.cudnnGetLastErrorString(0, 64); read()",
    "long message": "steer(ERROR_TEXT='word ' * 600); fail(); read()",
    "another thread": "fail(); other = Thread(target=read); other.start(); other.join(); read()",
    "from the part": "fail(); cudnn.name = 'libcudnn_graph.so.9'; read(); read()",
}


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_the_last_message_is_read_as_without_the_shim(simulate, history):
    program = READER + history

    assert simulate.script(program, **REJECTS).stdout == simulate.script(program, shim=None, **REJECTS).stdout


def test_the_last_message_is_quoted_and_left_for_the_program(simulate):
    outcome = simulate.script(f"{READER}fail(); read(); give_up()", **REJECTS)

    assert cause_ids(outcome) == ["invalid-argument"]
    assert ERROR_TEXT in outcome.stderr
    assert ERROR_TEXT in outcome.stdout


def test_an_earlier_calls_message_is_not_quoted(simulate):
    program = f"{READER}fail(); del os.environ['SIMULATED_ERROR_TEXT']; cudnn.cudnnSetStream(1, 0); give_up()"
    variables = REJECTS | failing(cudnnBackendFinalize=BAD_PARAM, cudnnSetStream=INTERNAL_ERROR)
    outcome = simulate.script(program, **variables)

    assert only_failure(outcome)["call"]["function"] == "cudnnSetStream"
    assert ERROR_TEXT not in outcome.stderr


def test_a_call_that_is_handed_on_to_a_part_is_one_call(simulate):
    outcome = simulate.script("made_by(cudnn.cudnnCreate)", CUDIAG_TRACE=1, **failing(cudnnCreate=INTERNAL_ERROR))

    assert [call["function"] for call in outcome.of_type("call")] == ["cudnnCreate"]
    assert only_failure(outcome)["facts"]["inside"] == []


def test_a_plan_that_is_turned_down_before_one_that_runs_is_silent(simulate):
    program = "use_gpu(0); cudnn.cudnnBackendFinalize(1); launch('convolve'); give_up()"

    assert_silent(simulate.script(program, **failing(cudnnBackendFinalize=NOT_SUPPORTED)))


@pytest.mark.parametrize(("major", "status"), [(8, 4), (9, INTERNAL_ERROR)])
def test_each_major_has_its_own_numbers_for_statuses(simulate, major, status):
    outcome = simulate.script(f"made_by(Library('libcudnn.so.{major}').cudnnCreate)", **failing(cudnnCreate=status))

    assert only_failure(outcome)["facts"]["call"]["status_name"] == "CUDNN_STATUS_INTERNAL_ERROR"


def install(folder, name, version, source=None):
    """As a package does: the file has the whole version in its name, and a link has the major."""
    folder.mkdir(exist_ok=True)
    shutil.copy(source or SIMULATED / f"{name}.so.9", folder / f"{name}.so.{version}")
    (folder / f"{name}.so.9").symlink_to(f"{name}.so.{version}")


def create_with_part(simulate, version, source=None, separator=":", **variables):
    install(simulate.folder / "wheel", "libcudnn", "9.10.2")
    install(simulate.folder / "system", "libcudnn_graph", version, source)
    path = f"{simulate.folder}/system{separator}{simulate.folder}/wheel"
    return simulate.script("made_by(cudnn.cudnnCreate)", LD_LIBRARY_PATH=path, **variables)


@pytest.mark.parametrize("status", [VERSION_MISMATCH, INTERNAL_ERROR])
def test_parts_of_different_releases(simulate, status):
    outcome = create_with_part(simulate, "9.1.0", **failing(cudnnCreate=status))

    assert outcome.printed == ["error[library-mismatch]"]
    for expected in ("9.10.2", "9.1.0", f"Take {simulate.folder}/system out of LD_LIBRARY_PATH"):
        assert expected in explanation(outcome)


@pytest.mark.parametrize(("version", "status"), [("9.10.2", INTERNAL_ERROR), ("9.1.0", BAD_PARAM)])
def test_parts_that_do_not_explain_the_failure(simulate, version, status):
    assert "library-mismatch" not in cause_ids(create_with_part(simulate, version, **failing(cudnnCreate=status)))


def test_parts_of_different_releases_that_work_are_silent(simulate):
    assert_silent(create_with_part(simulate, "9.1.0"))


@pytest.mark.parametrize("separator", ":;")
def test_an_abort_for_a_part_that_will_not_load(simulate, separator):
    source = simulate.folder / "part.c"
    source.write_text("int cudnnInnerSetUp(void);\nint cudnnCreate(void) { return cudnnInnerSetUp(); }\n")
    part = compile_c(simulate.folder / "part", "-shared", "-fPIC", source)
    outcome = create_with_part(simulate, "9.1.0", part, separator)

    assert outcome.status == -signal.SIGABRT
    assert outcome.printed == ["error[library-mismatch]"]
    assert f"{simulate.folder}/system/libcudnn_graph.so.9" in explanation(outcome)
    assert f"Take {simulate.folder}/system out of LD_LIBRARY_PATH" in explanation(outcome)


def test_an_abort_for_a_part_that_is_missing(simulate):
    outcome = simulate.script("made_by(cudnn.cudnnCreate)", **simulate.without("libcudnn_graph.so.9"))

    assert outcome.status == -signal.SIGABRT
    assert outcome.printed == ["error[library-missing]"]
    assert "libcudnn_graph.so.9" in explanation(outcome)
