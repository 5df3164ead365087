"""After pthread_exit, a program's exit handlers run on the last of its own threads, and never on one of cudiag's."""

import pytest
from simulation import PROGRAMS
from support import SIMULATED, compile_c

FLOOD = 30_000


@pytest.fixture(scope="module")
def last_thread(tmp_path_factory):
    program = tmp_path_factory.mktemp("last_thread") / "last_thread"
    return compile_c(program, PROGRAMS / "last_thread.c", SIMULATED / "libcudart.so.12", "-pthread")


@pytest.mark.parametrize("user", ["main", "worker", "child"])
def test_beside_the_watchdog(simulate, last_thread, user):
    outcome = simulate.run([last_thread, user, "0"])

    assert (outcome.status, outcome.stdout) == (0, "is main 1, blocks SIGTERM 0\n")


@pytest.mark.parametrize("user", ["main", "worker"])
def test_beside_the_traces_thread_which_loses_no_call(simulate, last_thread, user):
    logs = simulate.folder.parent / f"{simulate.folder.name}-logs"
    variables = {"CUDIAG_TRACE": "cudaGetDeviceCount", "CUDIAG_DIR": logs, "CUDIAG_HANG_SECONDS": 0}
    outcome = simulate.run([last_thread, user, str(FLOOD)], **variables)
    (log,) = logs.iterdir()

    assert (outcome.status, outcome.stdout) == (0, "is main 1, blocks SIGTERM 0\n")
    assert log.read_text().count('"function":"cudaGetDeviceCount"') == FLOOD
