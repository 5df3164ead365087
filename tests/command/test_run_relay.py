"""Signals go where they would have gone without cudiag run, as often, and with their values."""

import contextlib
import ctypes
import os
import resource
import signal
import sys
from pathlib import Path

import pytest
from harness import assert_no_failure, state_of, wait_until
from support import COMMAND

# The listener ends at this signal, which is taken after all others.
LAST = signal.SIGRTMAX
QUEUED = signal.SIGRTMIN + 1


def sigqueue(pid, number, value):
    assert ctypes.CDLL(None).sigqueue(pid, number, ctypes.c_void_p(value)) == 0


def remaining_lines(job):
    job.send_signal(LAST)
    lines = job.stdout.read().splitlines()
    assert job.wait() == 0
    return lines


def processes_of(job):
    return [job.pid, *map(int, Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split())]


@contextlib.contextmanager
def all_at_once(job):
    """Keeps cudiag from looking until every process has its signal, however slow the test is to send them."""
    os.kill(job.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(job.pid) == "T")
    yield
    os.kill(job.pid, signal.SIGCONT)


def without_sigcont(lines):
    return [line for line in lines if line != f"{signal.SIGCONT:d}"]


@pytest.mark.parametrize("name", ["CHLD", "TSTP", "TTIN", "TTOU", "SEGV", "URG", "XFSZ"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_signal_that_the_command_catches_arrives_once(cudiag, prefix, listener, send, name):
    job = cudiag.spawn([*prefix, listener])
    job.ready()
    send(job.pid, signal.Signals[f"SIG{name}"])
    assert remaining_lines(job) == [f"{signal.Signals[f'SIG{name}']:d}"]


def test_queued_signals_keep_their_values_order_and_sender(cudiag, prefix, listener):
    job = cudiag.spawn([*prefix, listener])
    job.ready()
    for value in range(1500):
        sigqueue(job.pid, QUEUED, value)
    assert remaining_lines(job) == [f"{QUEUED} value {value} from {os.getpid()}" for value in range(1500)]


@pytest.mark.parametrize("senders", [[os.kill], [os.killpg], [os.kill, os.killpg]], ids=["pid", "group", "both"])
def test_burst_of_real_time_signals_arrives_whole(cudiag, prefix, listener, senders):
    job = cudiag.spawn([*prefix, listener])
    job.ready()
    for send in senders * 1200:
        send(job.pid, QUEUED)
    assert remaining_lines(job) == [f"{QUEUED}"] * 1200 * len(senders)


def test_signals_to_the_group_in_quick_succession_are_not_doubled(cudiag, prefix, listener):
    job = cudiag.spawn([*prefix, listener])
    job.ready()
    for _ in range(300):
        os.killpg(job.pid, signal.SIGUSR1)
        assert job.line() == f"{signal.SIGUSR1:d}"
    assert remaining_lines(job) == []


@pytest.mark.parametrize("words", [[], ["apart"]], ids=["within", "apart"])
def test_signal_to_every_process_arrives_once(cudiag, prefix, listener, words):
    job = cudiag.spawn([*prefix, listener, *words])
    job.ready()
    with all_at_once(job):
        for pid in processes_of(job):
            os.kill(pid, QUEUED)
    assert without_sigcont(remaining_lines(job)) == [f"{QUEUED}"]


@pytest.mark.parametrize("pattern", ["/listener", f"{COMMAND.name} run"])
def test_signal_to_each_process_whose_command_line_matches_arrives_once(cudiag, listener, pattern):
    """As pkill -f does, but only among the job's own processes."""
    job = cudiag.start(listener)
    job.ready()
    with all_at_once(job):
        for pid in processes_of(job):
            if pattern in Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " "):
                os.kill(pid, QUEUED)
    assert without_sigcont(remaining_lines(job)) == [f"{QUEUED}"]


OWN_GROUP = """
import os, signal, subprocess, sys
os.setpgid(0, 0)
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
subprocess.run(sys.argv[1:])
"""


def test_signal_to_the_group_reaches_the_children_of_a_command_that_makes_itself_leader(cudiag, prefix, listener):
    options = {"start_new_session": False, "preexec_fn": os.setpgrp}
    job = cudiag.spawn([*prefix, sys.executable, "-c", OWN_GROUP, listener], options)
    job.ready()
    os.killpg(job.pid, signal.SIGUSR1)
    os.killpg(job.pid, LAST)
    assert job.outcome().stdout == f"{signal.SIGUSR1:d}\n"


def test_command_that_has_left_a_scripts_group_is_spared_its_signals(cudiag, prefix, listener):
    job = cudiag.spawn(["sh", "-c", 'trap "" USR1; "$@" & echo $! >pid; wait', "-", *prefix, listener, "apart"])
    job.ready()
    pid = int(wait_until(lambda: (cudiag.folder / "pid").exists() and (cudiag.folder / "pid").read_text()))
    os.killpg(job.pid, signal.SIGUSR1)
    os.kill(pid, LAST)
    assert job.outcome().stdout == ""


TO_OWN_GROUP = {
    "kill": "kill -USR1 -$$",
    "killpg": f'{sys.executable} -c "import os; os.killpg($$, {signal.SIGUSR1:d})"',
}


@pytest.mark.parametrize("case", TO_OWN_GROUP)
def test_script_signals_the_group_that_it_would_have_led(cudiag, prefix, listener, case):
    script = f"trap '' USR1 RTMAX; {listener} & read _; {TO_OWN_GROUP[case]}; kill -RTMAX $!; wait"
    job = cudiag.spawn([*prefix, "bash", "-c", script])
    job.ready()
    assert job.communicate("\n")[0] == f"{signal.SIGUSR1:d}\n"


@pytest.mark.parametrize(
    ("launcher", "leader"), [([], "$!"), (["sh", "-c", '"$@"; true', "-"], "$$")], ids=["child", "in-a-script"]
)
def test_process_that_would_have_led_no_group_names_none(cudiag, prefix, launcher, leader):
    script = f"sleep 100 & kill -0 -{leader}; echo $?; kill -KILL $!"
    assert cudiag.spawn([*launcher, *prefix, "bash", "-c", script]).outcome().stdout == "1\n"


PARENT = """
import signal, subprocess, sys
heard = {signal.SIGUSR1, signal.SIGTERM, signal.SIGRTMIN}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
unblock = lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, heard)
print("status", subprocess.run(sys.argv[1:], preexec_fn=unblock).returncode)
while info := signal.sigtimedwait(heard, 0):
    print(signal.Signals(info.si_signo).name)
"""

TO_PARENT = {
    "itself": ("kill -USR1 $PPID", ["SIGUSR1"]),
    "sigterm": ("kill -TERM $PPID", ["SIGTERM"]),
    "subshell": ("(kill -USR1 $PPID); true", ["SIGUSR1"]),
    "program": ('sh -c "kill -USR1 $PPID"; true', ["SIGUSR1"]),
    "burst": ("(for n in 1 2 3 4 5; do kill -RTMIN $PPID; done); true", ["SIGRTMIN"] * 5),
    "group": ("trap '' RTMIN; kill -RTMIN 0", ["SIGRTMIN"]),
}


@pytest.mark.parametrize("case", TO_PARENT)
def test_signal_from_the_job_to_its_parent_reaches_that_parent_once(cudiag, prefix, case):
    script, expected = TO_PARENT[case]
    outcome = cudiag.spawn([sys.executable, "-c", PARENT, *prefix, "bash", "-c", script]).outcome()
    assert outcome.stdout.splitlines() == ["status 0", *expected]


IN_A_GROUP_OF_ITS_OWN = [sys.executable, "-c", "import os, sys; os.setpgrp(); os.execvp(sys.argv[1], sys.argv[1:])"]


def test_burst_from_the_job_to_its_own_group_spares_the_parent(cudiag, prefix):
    script = "trap '' USR1; for n in {1..2000}; do kill -USR1 0; done"
    job = cudiag.spawn([sys.executable, "-c", PARENT, *IN_A_GROUP_OF_ITS_OWN, *prefix, "bash", "-c", script])
    assert job.outcome().stdout == "status 0\n"


def test_value_reaches_the_parent_through_two_runs(cudiag, listener):
    """The shell becomes the listener, so the listener is the parent."""
    send = "import ctypes, os; input(); ctypes.CDLL(None).sigqueue(os.getppid(), 40, 7); print(os.getpid()); input()"
    run = f"{COMMAND} run {COMMAND} run {sys.executable} -uc '{send}'"
    job = cudiag.spawn(["sh", "-c", f"exec 3<&0; {run} <&3 >sender & exec {listener}"])
    job.ready()
    print(file=job.stdin, flush=True)
    line = job.line()
    assert line == f"40 value 7 from {wait_until((cudiag.folder / 'sender').read_text).strip()}"


def test_sigterm_from_the_job_to_its_parent_does_not_end_the_job(cudiag, worker):
    script = f"kill -TERM $PPID; {worker} ready pause >pid & until [ -s pid ]; do :; done; kill $!; wait"
    outcome = cudiag.spawn([sys.executable, "-c", PARENT, COMMAND, "run", "sh", "-c", script]).outcome()
    assert outcome.stdout == "status 0\nSIGTERM\n"
    assert_no_failure(outcome)


def test_pending_signals_and_timers_are_inherited(cudiag, prefix):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.kill(os.getpid(), signal.SIGUSR2)
        for timer in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF):
            signal.setitimer(timer, 1000, 500 + timer)

    script = (
        "from signal import *; print(*[number.name for number in sigpending()], *[getitimer(n)[1] for n in (0, 1, 2)])"
    )
    outcome = cudiag.spawn([*prefix, sys.executable, "-c", script], {"preexec_fn": prepare}).outcome()
    assert outcome.stdout == "SIGUSR2 500.0 501.0 502.0\n"


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGSEGV, signal.SIGRTMAX])
def test_death_by_a_signal_that_was_ignored_and_blocked_at_the_start(cudiag, prefix, number):
    def prepare():
        signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [number])

    script = (
        f"from signal import *; signal({number:d}, SIG_DFL); pthread_sigmask(SIG_SETMASK, []); raise_signal({number:d})"
    )
    assert cudiag.spawn([*prefix, sys.executable, "-c", script], {"preexec_fn": prepare}).wait() == -number


def test_cudiag_dumps_no_core_over_the_commands(cudiag):
    def allow_cores():
        most = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    job = cudiag.spawn([COMMAND, "run", "sh", "-c", "ulimit -c 0; kill -QUIT $$"], {"preexec_fn": allow_cores})
    end = os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    assert (end.si_code, end.si_status) == (os.CLD_KILLED, signal.SIGQUIT)
