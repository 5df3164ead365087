"""A process that dies on a signal is reported from its record."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
from garbage import scribble
from harness import assert_no_failure, death_in, logs_in, state_of, wait_for_failures, wait_until
from support import COMMAND, read_log

SLOTS = 1024


@pytest.mark.parametrize(("step", "number"), [("wild-alpha", signal.SIGSEGV), ("divide", signal.SIGFPE)])
def test_crash_inside_a_call(cudiag, worker, step, number):
    outcome = cudiag.run(worker, "mark=step 12", "scale", step)
    (failure,) = outcome.of_type("failure")
    assert outcome.status == -number
    assert outcome.stderr.startswith(f"cudiag: error[crash]: the process died of {number.name} while cublasSscal was")
    assert "after    step 12" in outcome.stderr
    assert failure["call"]["args"]["n"] == 1000
    assert "cublasCreate_v2" in [call.get("function") for call in failure["facts"]["history"]]
    assert outcome.records[0]["program"] == str(worker)
    assert outcome.logs[0].stat().st_mode & 0o777 == 0o600
    assert outcome.stderr.splitlines()[0] in cudiag("report").stdout


def test_call_in_flight_on_each_thread(cudiag, worker):
    outcome = cudiag.run(worker, "reduce", "reduce", "divide")
    calls = sorted(thread["calls"][0]["function"] for thread in death_in(outcome)["threads"])
    assert calls == ["cublasSscal_v2", "ncclAllReduce", "ncclAllReduce"]
    assert "SIGFPE while cublasSscal was running" in outcome.stderr
    assert len(re.findall(r"\d+ was in ncclAllReduce", outcome.stderr)) == 2


def test_device_pointer_as_alpha_is_named(cudiag, worker):
    outcome = cudiag.run(worker, "device-alpha")
    assert outcome.printed == ["error[host-pointer]"]
    assert re.search(r"alpha is on the GPU.*died .*SIGSEGV", outcome.stderr, re.DOTALL)


def test_destroyed_handle_is_named(cudiag, worker):
    outcome = cudiag.run(worker, "destroy", "scale")
    assert "error[invalid-handle]: cublasSscal was given a handle that cublasDestroy had destroyed" in outcome.stderr


@pytest.mark.parametrize(
    ("step", "headline"),
    [
        ("raise=11", "error[crash]: the process died of SIGSEGV outside any CUDA call"),
        ("abort", "error[crash]: the process died of SIGABRT outside any CUDA call"),
        ("trap-at-exit", "error[crash]: the process died of SIGTRAP outside any CUDA call"),
        ("raise=9", "error[killed]: the process was killed by SIGKILL"),
        ("raise=15", "error[killed]: the process was killed by SIGTERM"),
    ],
)
def test_death_outside_any_call(cudiag, worker, step, headline):
    outcome = cudiag.run(worker, "scale", step)
    assert f"cudiag: {headline}\n" in outcome.stderr
    assert "last     cublasSscal = CUBLAS_STATUS_SUCCESS" in outcome.stderr


def test_crash_after_every_exit_handler(cudiag, worker):
    assert "died of SIGABRT: libc found memory damaged" in cudiag.run(worker, "free-twice-at-exit").stderr


def test_a_crash_just_after_a_refusal_says_to_check_the_status(cudiag, worker):
    assert "had just failed: check its status" in cudiag.run(worker, "fill", "create", "raise=11").stderr
    assert "had just failed" not in cudiag.run(worker, "create", "raise=11").stderr


def test_abort_that_passes_on_a_printed_error_is_not_printed_too(cudiag, worker):
    assert cudiag.run(worker, "fill", "create", "abort").printed == ["error[memory-own]"]


PARENTS = {
    "sh": ["sh", "-c", '"$@"; true', "-"],
    "bash": ["bash", "-c", '"$@" & wait', "-"],
    "subprocess": [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"],
    "multiprocessing": [
        sys.executable,
        "-c",
        "import multiprocessing, os, sys\n"
        "multiprocessing.get_context('fork').Process(target=os.execv, args=(sys.argv[1], sys.argv[1:])).start()",
    ],
}


@pytest.mark.parametrize("parent", PARENTS)
@pytest.mark.parametrize(("step", "name"), [("divide", "SIGFPE"), ("raise=9", "SIGKILL")])
def test_grandchilds_signal_is_known_under_a_watched_parent(cudiag, worker, parent, step, name):
    outcome = cudiag.run(*PARENTS[parent], worker, step)
    assert (outcome.status, death_in(outcome)["signal"]) == (0, name)


def test_grandchilds_signal_is_said_to_be_unknown_under_a_static_parent(cudiag, worker, static_parent):
    outcome = cudiag.run(static_parent, worker, "reduce", "raise=9")
    assert "signal" not in death_in(outcome)
    assert "probably died of a signal that is not known" in outcome.stderr
    assert "its parent was not watched" in outcome.stderr
    assert "was in ncclAllReduce" in outcome.stderr


def test_signal_of_a_crash_is_known_under_any_parent(cudiag, worker, static_parent):
    outcome = cudiag.run(static_parent, worker, "device-alpha")
    assert (outcome.printed, death_in(outcome)["signal"]) == (["error[host-pointer]"], "SIGSEGV")


def test_death_is_printed_while_the_job_runs_on_even_if_nobody_waits(cudiag, worker):
    job = cudiag.start("sh", "-c", f"{worker} divide & exec cat")
    wait_until(lambda: "died of SIGFPE" in job.stderr_file.read_text())
    job.communicate("")
    assert job.stderr_file.read_text().count("cudiag:") == 1


def test_death_is_printed_while_signals_keep_coming(cudiag, worker):
    job = cudiag.start("sh", "-c", f"{worker} ready pause & exec cat")
    pid = job.ready()
    job.send_signal(signal.SIGWINCH)
    os.kill(pid, signal.SIGSEGV)
    wait_until(lambda: job.send_signal(signal.SIGWINCH) or job.stderr_file.read_text())
    job.communicate("")
    assert "died of SIGSEGV" in job.stderr_file.read_text()


def test_forked_child_has_a_record_of_its_own(cudiag, worker):
    outcome = cudiag.run(worker, "fork", "ready", "divide")
    assert (outcome.status, outcome.printed) == (0, ["error[crash]"])
    assert outcome.stdout == f"ready {outcome.records[0]['pid']}\n"


def test_crash_after_an_exec_that_failed(cudiag, worker):
    assert cudiag.run(worker, "exec=/nowhere", "scale", "divide").printed == ["error[crash]"]
    assert cudiag.run(worker, "exec=/nowhere", "divide").printed == ["error[crash]"]


def test_sigkill_from_outside_after_a_harmless_signal_from_the_parent(cudiag, worker):
    job = cudiag.start("sh", "-c", f"{worker} ready pause & read _; kill -CONT $!; echo sent; wait")
    pid = job.ready()
    print(file=job.stdin, flush=True)
    assert job.line() == "sent"
    os.kill(pid, signal.SIGKILL)
    assert job.outcome().printed == ["error[killed]"]


TIDY_LAUNCHER = """
import contextlib, os, signal, subprocess, sys
signal.signal(signal.SIGCHLD, getattr(signal, sys.argv[1]))
worker = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE)
worker.stdout.read()
with contextlib.suppress(ProcessLookupError):
    os.kill(worker.pid, signal.SIGKILL)
worker.wait()
"""


@pytest.mark.parametrize("on_child", ["SIG_DFL", "SIG_IGN"])
def test_launcher_that_kills_a_worker_once_it_has_lost_it_hides_nothing(cudiag, worker, on_child):
    assert cudiag.run(sys.executable, "-c", TIDY_LAUNCHER, on_child, worker, "raise=9").printed == ["error[killed]"]


def test_log_that_exists_is_appended_to(cudiag, worker):
    outcome = cudiag.run(worker, "fill", "create", "divide")
    assert len(outcome.logs) == 1
    assert [failure["causes"][0]["id"] for failure in outcome.of_type("failure")] == ["memory-own", "crash"]


def test_trace_ends_with_the_death(cudiag, worker):
    outcome = cudiag("run", "--trace", worker, "scale", "divide")
    assert len(outcome.logs) == 1
    assert outcome.of_type("call")
    assert outcome.records[-1]["causes"][0]["id"] == "crash"


def test_more_processes_in_turn_than_there_are_slots(cudiag, worker):
    outcome = cudiag.run("sh", "-c", f"for n in $(seq {SLOTS + 50}); do {worker}; done; {worker} divide")
    assert outcome.printed == ["error[crash]"]


def test_inner_run_reports_and_the_outer_one_does_not(cudiag, worker):
    outcome = cudiag.run(COMMAND, "run", worker, "divide")
    assert (outcome.status, outcome.printed) == (-signal.SIGFPE, ["error[crash]"])


@pytest.mark.parametrize("black_box", ["nonsense", "/proc/self/fd/1:token", "{folder}/precious:token"])
def test_reference_to_a_black_box_on_another_node_is_ignored(cudiag, worker, black_box):
    precious = cudiag.folder / "precious"
    precious.write_text("kept")
    outcome = cudiag.run("env", f"CUDIAG_BLACK_BOX={black_box.format(folder=cudiag.folder)}", worker, "fill", "create")
    assert (outcome.printed, outcome.stdout, precious.read_text()) == (["error[memory-own]"], "", "kept")


@pytest.mark.parametrize("share", [0.002, 0.05, 0.5, 1])
@pytest.mark.parametrize("seed", range(5))
def test_garbage_in_the_record_costs_only_the_report(cudiag, worker, seed, share):
    job = cudiag.start(worker, "launch=kernel", "mark=here", "reduce", "ready", "pause")
    pid = job.ready()
    scribble(pid, seed, share)
    assert cudiag.spawn([COMMAND, "peek", pid], {"stdout": subprocess.DEVNULL}).wait() in (0, 1)
    os.kill(pid, signal.SIGSEGV)
    assert job.wait() == -signal.SIGSEGV
    assert "could not be read" not in job.stderr_file.read_text(errors="replace")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sigterm_to_the_job(cudiag, worker, send):
    job = cudiag.start(worker, "reduce", "ready", "pause")
    job.ready()
    send(job.pid, signal.SIGTERM)
    outcome = job.outcome()
    assert (outcome.status, outcome.printed) == (-signal.SIGTERM, ["error[killed]"])
    assert death_in(outcome)["whole_job"]
    assert "was in ncclAllReduce" in outcome.stderr


@pytest.mark.parametrize(
    ("seconds_left", "words"),
    [(0, "probably at the job's time limit"), (9000, "sacct -j 7 "), (-9000, "sacct -j 7 ")],
    ids=["at", "before", "extended"],
)
def test_slurms_time_limit_is_named_only_near_it(cudiag, worker, seconds_left, words):
    job = cudiag.start(worker, "ready", "pause", SLURM_JOB_ID=7, SLURM_JOB_END_TIME=int(time.time()) + seconds_left)
    job.ready()
    os.killpg(job.pid, signal.SIGTERM)
    assert words in job.outcome().stderr


def outlast_sigterm(cudiag, worker, *steps):
    job = cudiag.start(worker, "ignore=15", "ready", "read", *steps)
    job.worker = job.ready()
    os.killpg(job.pid, signal.SIGTERM)
    wait_for_failures(cudiag.folder)
    return job


def test_process_that_outlasts_sigterm_is_logged_before_sigkill_takes_everything(cudiag, worker):
    job = outlast_sigterm(cudiag, worker)
    os.killpg(job.pid, signal.SIGKILL)
    assert job.outcome().stderr == ""
    assert "error[killed]: the process was sent SIGTERM, and did not end in time" in cudiag("report").stdout


def test_log_made_in_advance_stands_if_sigkill_reaches_the_process_first(cudiag, worker):
    job = outlast_sigterm(cudiag, worker)
    os.kill(job.worker, signal.SIGKILL)
    death = death_in(job.outcome())
    assert (death["signal"], death["is_foreseen"]) == ("SIGTERM", True)


def test_log_made_in_advance_goes_if_the_process_exits(cudiag, worker):
    job = outlast_sigterm(cudiag, worker)
    job.communicate("")
    assert (job.returncode, logs_in(cudiag.folder), job.stderr_file.read_text()) == (0, [], "")


def test_log_made_in_advance_gives_way_to_the_real_death(cudiag, worker):
    job = outlast_sigterm(cudiag, worker, "divide")
    job.communicate("")
    (log,) = logs_in(cudiag.folder)
    assert [record["causes"][0]["id"] for record in read_log(log)[1:]] == ["crash"]


def test_process_that_was_never_sent_sigterm_is_not_logged_in_advance(cudiag, worker):
    job = cudiag.start("sh", "-c", f"{worker} ready read; true")
    pid = job.ready()
    job.terminate()
    job.wait()
    assert state_of(pid) != "Z"
    assert_no_failure(job.outcome())
