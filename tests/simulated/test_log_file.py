"""The log's name, place and contents."""

import socket
import stat

import pytest
from simulation import IMMEDIATE, only_failure, status_of

SLURM = {"SLURM_JOB_ID": 991, "SLURM_STEP_ID": 2, "SLURM_PROCID": 5}
TORCHRUN = {"RANK": 3, "LOCAL_RANK": 1, "WORLD_SIZE": 8}
HOST = socket.gethostname().partition(".")[0]


@pytest.mark.parametrize(
    ("variables", "prefix"),
    [({}, ""), (SLURM, "991.2-r5-"), (TORCHRUN, "r3-"), (SLURM | TORCHRUN, "991.2-r3-")],
    ids=["alone", "slurm", "torchrun", "torchrun under slurm"],
)
def test_the_name(simulate, variables, prefix):
    outcome = simulate(f"pid {IMMEDIATE}", **variables)
    name = f"cudiag-{prefix}{HOST}-{status_of(outcome, 'pid')}.log"

    assert outcome.logs == [simulate.folder / name]
    assert name in outcome.stderr


def test_a_job_id_cannot_lead_out_of_the_directory(simulate):
    outcome = simulate(IMMEDIATE, CUDIAG_DIR="logs", **SLURM | {"SLURM_JOB_ID": "x/../../escaped"})

    assert [log.parent for log in outcome.logs] == [simulate.folder / "logs"]


def test_the_first_record_says_who_wrote_it(simulate):
    outcome = simulate(f"pid {IMMEDIATE}", **SLURM)
    process = outcome.records[0]

    assert (process["format"], process["pid"], process["rank"]) == (1, status_of(outcome, "pid"), "5")
    assert process["host"].startswith(HOST)
    assert process["program"].endswith("scenario")
    assert process["job"].startswith("991")


def test_only_the_owner_can_read_it(simulate):
    assert stat.S_IMODE(simulate(IMMEDIATE).logs[0].stat().st_mode) == stat.S_IRUSR | stat.S_IWUSR


def test_it_is_never_written_over_another_file(simulate):
    # Every new log is read and checked, so the file in the way has to pass for one.
    earlier = simulate(IMMEDIATE).logs[0].rename(simulate.folder / "precious")
    contents = earlier.read_bytes()
    outcome = simulate(f"take-log-name=cudiag-{HOST}- {IMMEDIATE}")
    (log,) = [log for log in outcome.logs if not log.is_symlink()]

    assert status_of(outcome, "take-log-name") == 0
    assert earlier.read_bytes() == contents
    assert log.name in outcome.stderr


def test_a_child_has_a_log_of_its_own(simulate):
    outcome = simulate(f"{IMMEDIATE} fork allocate=1")

    assert outcome.printed == ["error[memory-own]", "error[fork-after-init]"]
    assert [log.read_text().count('"type":"failure"') for log in outcome.logs] == [1, 1]


def test_it_goes_to_the_starting_directory_wherever_the_program_moves(simulate):
    (simulate.folder / "elsewhere").mkdir()
    outcome = simulate(f"chdir=elsewhere {IMMEDIATE}", TMPDIR=simulate.folder / "elsewhere")

    assert [log.parent for log in outcome.logs] == [simulate.folder]


def test_the_chosen_directory_is_made(simulate):
    directory = simulate.folder / "logs/of/today"

    assert [log.parent for log in simulate(IMMEDIATE, CUDIAG_DIR=directory).logs] == [directory]


def test_the_chosen_directory_is_not_made_for_nothing(simulate):
    simulate("blas gemm", CUDIAG_DIR="logs")

    assert list(simulate.folder.iterdir()) == []


def test_it_falls_back_to_the_starting_directory_and_says_so(simulate):
    (simulate.folder / "file").touch()
    outcome = simulate(IMMEDIATE, CUDIAG_DIR="file/logs", TMPDIR="/nonexistent")

    assert [log.parent for log in outcome.logs] == [simulate.folder]
    assert "file/logs" in outcome.stderr


def test_it_falls_back_to_the_temporary_directory_and_says_so(simulate):
    # Not even root can make a file in /proc.
    outcome = simulate.run(["env", "-C", "/proc", simulate.programs.scenario, *IMMEDIATE.split()])

    assert [log.parent for log in outcome.logs] == [simulate.folder]
    assert str(outcome.logs[0]) in outcome.stderr
    assert "/proc" in outcome.stderr


def test_the_diagnostic_is_logged_however_abruptly_the_program_ends(simulate):
    assert only_failure(simulate(f"{IMMEDIATE} _exit=0"))["causes"][0]["id"] == "memory-own"


def test_only_listed_variables_are_recorded(simulate):
    secrets = ["HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "SLURM_JWT", "CUDA_LICENCE_KEY", "NCCL_PASSWORD", "CUDIAG_TOKEN"]
    outcome = simulate(IMMEDIATE, CUDIAG_TRACE=1, CUDA_VISIBLE_DEVICES="0,7,5", **dict.fromkeys(secrets, "hunter2"))
    everything = outcome.logs[0].read_text() + outcome.stderr

    assert "0,7,5" in everything
    assert [word for word in [*secrets, "hunter2"] if word in everything] == []
