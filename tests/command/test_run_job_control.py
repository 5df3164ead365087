"""Whoever started cudiag run sees it stop and go on just when the command does."""

import os
import shlex
import signal
import sys

import pytest
from harness import state_of, wait_until
from support import COMMAND

STOPS = [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGSTOP]

# As a shell starts a job. In a session of its own the group would be orphaned, and only SIGSTOP would stop it.
AS_A_JOB = {"start_new_session": False, "preexec_fn": os.setpgrp}

# It runs each line that it is given.
SHELL = ["sh", "-c", 'echo ready $$; while read -r line; do eval "$line"; done']


def start(cudiag, prefix):
    job = cudiag.spawn([*prefix, *SHELL], AS_A_JOB)
    return job, job.ready()


def tell(job, line):
    print(line, file=job.stdin, flush=True)


def next_stop(job):
    event = os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    assert event.si_code == os.CLD_STOPPED
    return event.si_status


def assert_runs_to_its_end(job):
    tell(job, "exit 7")
    event = os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    assert (event.si_code, event.si_status) == (os.CLD_EXITED, 7)


def resume(job, command, whom):
    os.kill({"pid": job.pid, "group": -job.pid, "command": command}[whom], signal.SIGCONT)
    wait_until(lambda: "T" not in (state_of(job.pid), state_of(command)))


@pytest.mark.parametrize("whom", ["pid", "group", "command"])
@pytest.mark.parametrize("stop", STOPS, ids=lambda stop: stop.name)
def test_command_that_stops_itself_stops_the_job(cudiag, prefix, stop, whom):
    job, command = start(cudiag, prefix)
    for _ in range(2):
        tell(job, f"kill -{stop:d} $$")
        assert next_stop(job) == stop
        resume(job, command, whom)
    assert_runs_to_its_end(job)


@pytest.mark.parametrize("whom", ["pid", "group", "command"])
@pytest.mark.parametrize(
    ("send", "stop"),
    [(os.kill, signal.SIGTSTP), (os.kill, signal.SIGTTOU), (os.killpg, signal.SIGTSTP), (os.killpg, signal.SIGSTOP)],
)
def test_stop_from_outside_stops_the_command(cudiag, prefix, send, stop, whom):
    job, command = start(cudiag, prefix)
    send(job.pid, stop)
    assert next_stop(job) == stop
    wait_until(lambda: state_of(command) == "T")
    resume(job, command, whom)
    assert_runs_to_its_end(job)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_stop_that_the_command_catches_stops_nothing(cudiag, prefix, listener, send):
    job = cudiag.spawn([*prefix, listener], AS_A_JOB)
    job.ready()
    send(job.pid, signal.SIGTSTP)
    assert job.line() == f"{signal.SIGTSTP:d}"
    job.send_signal(signal.SIGRTMAX)
    assert os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_EXITED


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_stop_that_is_taken_back_at_once_leaves_the_job_running(cudiag, prefix, send):
    job, _ = start(cudiag, prefix)
    tell(job, "trap 'echo after' USR1; echo set; while :; do sleep 0.01; done")
    assert job.line() == "set"
    os.kill(job.pid, signal.SIGTSTP)
    send(job.pid, signal.SIGCONT)
    for _ in range(2):
        os.kill(job.pid, signal.SIGUSR1)
        assert job.line() == "after"


def test_stopped_command_that_is_killed_ends_the_job(cudiag, prefix):
    job, command = start(cudiag, prefix)
    tell(job, "kill -STOP $$")
    next_stop(job)
    os.kill(command, signal.SIGKILL)
    assert job.wait() == -signal.SIGKILL


def test_stopped_job_that_is_terminated_as_a_shell_does_it_is_reported(cudiag, worker):
    job = cudiag.spawn([COMMAND, "run", worker, "ready", "pause"], AS_A_JOB)
    job.ready()
    os.killpg(job.pid, signal.SIGTSTP)
    next_stop(job)
    os.killpg(job.pid, signal.SIGTERM)
    os.killpg(job.pid, signal.SIGCONT)
    outcome = job.outcome()
    assert (outcome.status, outcome.printed) == (-signal.SIGTERM, ["error[killed]"])


def type_command(terminal, *words, rest=""):
    terminal.type(f"{shlex.join(map(str, words))}{rest}\n")


# As an editor does, it tidies up before it stops, and the shell must wait for that.
EDITOR = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])
print("editing", flush=True)
signal.sigwait([signal.SIGTSTP])
print("saving", flush=True)
print("saved", input(), flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
print("back", flush=True)
print("got", input())
"""


def test_ctrl_z_then_bg_then_fg(cudiag, prefix, terminal):
    (cudiag.folder / "editor.py").write_text(EDITOR)
    terminal.type("set -b\n")
    type_command(terminal, *prefix, sys.executable, "editor.py")
    terminal.expect("editing\r")
    terminal.type("\x1a")
    terminal.expect("saving\r")
    terminal.type("first\n")
    terminal.expect("saved first\r.*Stopped.*prompt> ")
    terminal.type("bg\n")
    terminal.expect("back.*Stopped")
    terminal.type("fg\nsecond\n")
    terminal.expect("got second\r")


def test_command_that_writes_in_the_background_is_stopped_under_tostop(prefix, terminal):
    terminal.type("set -b; stty tostop\n")
    type_command(terminal, *prefix, "expr", 6, "*", 7000, rest=" &")
    assert "42000\r\n" not in terminal.expect("(.*)Stopped")[1].replace("] 42000", "")
    terminal.type("fg\n")
    terminal.expect("42000\r")


LEADERS = {
    "timeout": (["timeout", "1000", "sed", "s/.*/got &/;q"], ""),
    "pipeline": ([sys.executable, "-c", "import os; os.setpgid(0, 0); print('got', input())"], " | cat"),
}


@pytest.mark.parametrize("case", LEADERS)
def test_command_that_makes_itself_leader_keeps_the_terminal(prefix, terminal, case):
    words, rest = LEADERS[case]
    type_command(terminal, *prefix, *words, rest=rest)
    terminal.type("words\n")
    terminal.expect("got words\r.*prompt> ")
