"""Processes end in many ways that are nobody's failure."""

import os
import signal
import sys

import pytest
from harness import assert_no_failure, state_of, wait_until
from support import COMMAND

POOL = """
import ctypes, multiprocessing, signal

def use_cuda(started):
    ctypes.CDLL("libcudart.so.12").cudaDeviceSynchronize()
    started.wait()

context = multiprocessing.get_context("fork")
started = context.Barrier(4)
with context.Pool(3, use_cuda, [started]) as pool:
    started.wait()
    pool.map_async(signal.sigwait, [[signal.SIGUSR1]] * 3, chunksize=1)
print("ended")
"""

LAUNCHER = """
import os, subprocess, sys
from signal import *
worker = subprocess.Popen([*sys.argv[2:], "ready", "pause"], stdout=subprocess.PIPE, start_new_session=True)
worker.stdout.readline()
print("ready", worker.pid, flush=True)
exec(sys.argv[1])
print(worker.wait())
"""


def test_pool_that_terminates_its_workers(cudiag):
    outcome = cudiag.run(sys.executable, "-c", POOL)
    assert outcome.stdout == "ended\n"
    assert_no_failure(outcome)


@pytest.mark.parametrize(
    ("stop", "steps", "number"),
    [
        ("worker.terminate()", [], signal.SIGTERM),
        ("worker.kill()", [], signal.SIGKILL),
        ("os.killpg(worker.pid, SIGTERM)", [], signal.SIGTERM),
        ("os.kill(-worker.pid, SIGHUP)", [], signal.SIGHUP),
        ("worker.terminate(); worker.kill()", ["ignore=15"], signal.SIGKILL),
        ("worker.terminate(); os.kill(worker.pid, SIGCONT)", [], signal.SIGTERM),
    ],
)
def test_worker_that_its_parent_stops(cudiag, worker, stop, steps, number):
    job = cudiag.start(sys.executable, "-c", LAUNCHER, stop, worker, *steps)
    job.ready()
    assert job.line() == f"{-number}"
    assert_no_failure(job.outcome())


def test_worker_that_its_parent_stops_after_a_hangup_under_nohup(cudiag, worker):
    job = cudiag.spawn(["nohup", COMMAND, "run", sys.executable, "-c", LAUNCHER, "input(); worker.kill()", worker])
    job.ready()
    os.killpg(job.pid, signal.SIGHUP)
    print(file=job.stdin, flush=True)
    assert job.line() == f"{-signal.SIGKILL}"
    assert_no_failure(job.outcome())


def test_script_that_ends_by_signalling_its_whole_group(cudiag, worker):
    job = cudiag.start("sh", "-c", f"trap 'kill 0' EXIT; {worker} ready pause & read _")
    job.ready()
    print(file=job.stdin, flush=True)
    outcome = job.outcome()
    assert outcome.status == -signal.SIGTERM
    assert_no_failure(outcome)


def test_reader_that_has_seen_enough(cudiag, worker):
    for script in [f"{COMMAND} run {worker} babble | head -1", f"{COMMAND} run sh -c '{worker} babble | head -1'"]:
        outcome = cudiag.spawn(["sh", "-c", script]).outcome()
        assert outcome.stdout == "more\n"
        assert_no_failure(outcome)


ENDINGS = ["exit=3", "_exit=3", "exec=true", "fork scale", "fork _exit=1"]


@pytest.mark.parametrize("steps", [*ENDINGS, "raw-exit=0", "raw-exit=3", "daemon"])
@pytest.mark.parametrize("rest", ["", "; true"], ids=["child", "grandchild"])
def test_other_ways_to_end(cudiag, worker, steps, rest):
    assert_no_failure(cudiag.run("bash", "-c", f"{worker} {steps}{rest}"))


@pytest.mark.parametrize("steps", ENDINGS)
def test_other_ways_to_end_under_a_parent_that_is_not_watched(cudiag, worker, static_parent, steps):
    assert_no_failure(cudiag.run("env", static_parent, worker, *steps.split()))


def test_daemon_outlives_the_command_unharmed(cudiag, worker):
    job = cudiag.start(worker, "daemon", "scale", "ready", "read", "scale", "ready")
    pid = job.ready()
    assert job.wait() == 0
    assert state_of(pid) != "Z"
    outcome = job.outcome()
    assert outcome.stdout == f"ready {pid}\n"
    assert_no_failure(outcome)


def test_worker_left_behind_is_neither_waited_for_nor_reported(cudiag, worker):
    job = cudiag.start("sh", "-c", f"{worker} ready pause & read _")
    pid = job.ready()
    print(file=job.stdin, flush=True)
    assert job.wait() == 0
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: state_of(pid) == "Z")
    assert_no_failure(job.outcome())


@pytest.mark.extended
def test_orphans_are_waited_for_when_cudiag_is_a_containers_first_process(cudiag, worker):
    if cudiag.spawn(["unshare", "--pid", "--fork", "--mount-proc", "true"]).wait() != 0:
        pytest.skip("no namespace of pids can be made")
    script = f"pid=$({worker} daemon ready | cut -d' ' -f2); while [ -e /proc/$pid ]; do :; done; kill -TERM $$"
    outcome = cudiag.spawn(["unshare", "--pid", "--fork", "--mount-proc", COMMAND, "run", "sh", "-c", script]).outcome()
    assert outcome.status == 128 + signal.SIGTERM
    assert_no_failure(outcome)


def test_death_of_a_process_that_never_used_cuda(cudiag):
    assert_no_failure(cudiag.run("sh", "-c", "kill -SEGV $$"))
