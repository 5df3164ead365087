"""Each signal reaches the command exactly once, however it was sent."""

import os
import signal
import sys

import pytest
from harness import assert_no_failure, state_of, wait_until
from support import COMMAND

# Signals are taken in the order of their numbers, so this one follows any that would come twice.
LAST = signal.SIGRTMAX

LISTENER = """
import os, signal, sys
heard = signal.valid_signals() - {signal.SIGTSTP}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
if "apart" in sys.argv:
    os.setpgid(0, 0)
print("ready", os.getpid(), os.getppid() if "terminal" in sys.argv else "", flush=True)
while (number := signal.sigwait(heard)) != signal.SIGRTMAX:
    print("heard", int(number), flush=True)
print("done", flush=True)
"""

NAMES = ["HUP", "INT", "QUIT", "USR1", "USR2", "PIPE", "ALRM", "TERM", "CONT", "XCPU", "WINCH", "RTMIN"]


@pytest.mark.parametrize(("send", "where"), [(os.kill, "within"), (os.killpg, "within"), (os.killpg, "apart")])
def test_each_signal_arrives_once(cudiag, send, where):
    job = cudiag.start(sys.executable, "-c", LISTENER, where)
    job.ready()
    for number in (signal.Signals[f"SIG{name}"] for name in NAMES):
        send(job.pid, number)
        assert job.line() == f"heard {number:d}"
    job.send_signal(LAST)
    outcome = job.outcome()
    assert (outcome.status, outcome.stdout) == (0, "done\n")


def test_signal_to_each_process_in_turn_arrives_once(cudiag):
    job = cudiag.start(sys.executable, "-c", LISTENER)
    job.ready()
    with open(f"/proc/{job.pid}/task/{job.pid}/children") as children:
        for pid in [*map(int, children.read().split()), job.pid]:
            os.kill(pid, signal.SIGTERM)
    assert job.line() == f"heard {signal.SIGTERM:d}"
    job.send_signal(LAST)
    assert job.outcome().stdout == "done\n"


def test_sigkill_takes_the_command_too_and_leaves_nothing(cudiag, worker):
    shared_before = set(os.listdir("/dev/shm"))
    job = cudiag.start(worker, "ready", "pause")
    pid = job.ready()
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{job.pid}/task/{job.pid}/children") as listed:
        assert "/dev/shm" not in maps.read()
        children = listed.read().split()
    job.kill()
    wait_until(lambda: all(state_of(child) == "Z" for child in children))
    assert job.outcome().status == -signal.SIGKILL
    assert not [name for name in set(os.listdir("/dev/shm")) - shared_before if "cudiag" in name]
    assert [path.name for path in cudiag.folder.iterdir()] == [job.stderr_file.name]


def test_keys_of_a_terminal_arrive_once(cudiag, terminal):
    (cudiag.folder / "listener.py").write_text(LISTENER)
    terminal.type(f"{COMMAND} run {sys.executable} listener.py terminal\n")
    command, wrapper = map(int, terminal.expect(r"ready (\d+) (\d+)\r").groups())
    for keys, number in [("\x03", signal.SIGINT), ("\x1c", signal.SIGQUIT)]:
        terminal.type(keys)
        assert terminal.expect(r"heard (\d+)\r")[1] == f"{number:d}"

    terminal.type("\x1a")
    terminal.expect("Stopped.*prompt> ")
    wait_until(lambda: state_of(command) == "T")
    terminal.type("fg\n")
    assert terminal.expect(r"heard (\d+)\r")[1] == f"{signal.SIGCONT:d}"
    assert wrapper > 1
    os.kill(wrapper, LAST)
    assert "heard" not in terminal.expect("(.*)done.*prompt> ")[1]


def test_command_reads_the_terminal_and_is_stopped_for_it_in_the_background(terminal):
    terminal.type(f"set -b; {COMMAND} run sed 's/.*/got &/;q' &\n")
    terminal.expect("Stopped")
    terminal.type("fg\nwords\n")
    assert terminal.expect(r"got (\w+)\r")[1] == "words"


@pytest.mark.parametrize("launcher", ["", "sh -c '\"$@\"; true' -"])
def test_ctrl_c_is_no_failure(cudiag, terminal, worker, launcher):
    terminal.type(f"{COMMAND} run {launcher} {worker} ready pause\n")
    terminal.expect(r"ready \d+")
    terminal.type("\x03")
    assert "cudiag" not in terminal.expect("(.*)prompt> ")[1]
    terminal.type("echo status $?\n")
    assert terminal.expect(r"status (\d+)")[1] == "130"
    assert not list(cudiag.folder.glob("*.log"))


def test_ctrl_c_is_no_failure_where_the_signal_is_not_known(cudiag, worker, static_parent):
    job = cudiag.start("env", static_parent, worker, "ready", "pause")
    job.ready()
    os.killpg(job.pid, signal.SIGINT)
    assert_no_failure(job.outcome())
