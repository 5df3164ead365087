"""One process, whose watchdog judges from a call in flight or from the program's own polls."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from garbage import scribble
from harness import assert_no_failure, state_of, wait_until
from hung_jobs import headlines, release, report_on, rows, said_by, settings_in, start_script
from support import ROOT, SHIM, compile_c

SPINS = {"SIMULATED_LONG_KERNEL": "spin"}
PYTORCHS = "_ZN2at6native25multi_tensor_apply_kernelEv"
POLL = "while driver.cuEventQuery(1): time.sleep(0.01)"


def test_the_programs_only_kernel_is_named_with_its_line_and_the_rest_are_counted(cudiag):
    program = f"use_gpu(0)\nlaunch('spin')\nlaunch('{PYTORCHS}')\nlaunch('{PYTORCHS}')\nsync()"
    said = said_by(start_script(cudiag, program, **SPINS))

    assert headlines(said) == [("hang", "the program has waited N s, probably for spin to finish")]
    assert said.startswith("cudiag: warning[")
    assert "train.py:4 " in rows(said, "origin")
    assert "a guess" in rows(said, "kernel")
    assert "2 unfinished launches" in rows(said, "others")
    assert "train.py:7 " in rows(said, "waiting")
    assert "multi_tensor_apply" not in said


def test_several_kernels_of_the_programs_are_suspects_and_none_is_the_origin(cudiag):
    said = said_by(
        start_script(cudiag, "use_gpu(0)\nlaunch('done'); sync()\nlaunch('a1')\nlaunch('spin')\nsync()", **SPINS)
    )

    assert headlines(said) == [("hang", "cudaDeviceSynchronize has made no progress for N s")]
    assert re.search(r"a guess.*\n +a1.*train.py:5 .*\n +spin.*train.py:6 ", rows(said, "suspects"))
    assert "done" not in rows(said, "suspects")
    assert not rows(said, "origin")


def test_a_call_that_never_returns_with_no_kernel_unfinished(cudiag):
    said = said_by(
        start_script(cudiag, "use_gpu(0)\nallocate()", SIMULATED_SLOW="cuMemAlloc_v2", SIMULATED_SLOW_SECONDS=60)
    )

    assert headlines(said) == [("hang", "cudaMalloc has made no progress for N s")]
    assert "train.py:4 " in rows(said, "waiting")


def test_a_wait_after_its_communicator_was_destroyed_is_not_for_another_rank(cudiag):
    before = "world = communicator(); all_reduce(world); sync(); nccl.ncclCommDestroy(world)"
    program = f"{before}\nlaunch('{PYTORCHS}'); sync()"
    said = said_by(start_script(cudiag, program, SIMULATED_LONG_KERNEL=PYTORCHS))

    assert headlines(said) == [("hang", "cudaDeviceSynchronize has made no progress for N s")]


def test_polls_that_stay_not_ready(cudiag):
    said = said_by(start_script(cudiag, f"use_gpu(0)\nlaunch('spin')\n{POLL}", **SPINS))

    assert "train.py:4 " in rows(said, "origin")
    assert "train.py:5 " in rows(said, "waiting")


def test_polls_that_are_further_apart_than_the_limit(cudiag):
    program = "use_gpu(0)\nlaunch('spin')\nwhile driver.cuEventQuery(1): time.sleep(1.2)"

    assert "train.py:4 " in rows(said_by(start_script(cudiag, program, **SPINS)), "origin")


def test_a_wait_is_over_when_its_polls_stop(cudiag):
    job = start_script(cudiag, f"use_gpu(0); launch('spin')\n{POLL}\ninput()", **SPINS)
    said_by(job)
    release(cudiag)

    wait_until(lambda: "has gone on" in job.stderr_file.read_text())


@pytest.mark.parametrize(
    "program",
    [
        pytest.param("launch('step'); time.sleep(1.2)", id="idle with work that it never waited for"),
        pytest.param("steer(SLOW='cuModuleGetFunction'); launch('step')", id="code that is slow to load"),
        pytest.param("launch('spin'); driver.cuEventQuery(1); time.sleep(1.2)", id="one poll"),
        pytest.param(
            "for _ in range(60): launch('spin'); driver.cuEventQuery(1); time.sleep(0.02)", id="polls between launches"
        ),
    ],
)
def test_what_is_no_hang(cudiag, program):
    outcome = start_script(cudiag, f"use_gpu(0)\n{program}", **SPINS).outcome()

    assert outcome.status == 0
    assert_no_failure(outcome)


@pytest.mark.parametrize("wait", ["sync()", POLL], ids=["calls", "polls"])
def test_many_short_waits_are_no_hang(cudiag, wait):
    program = f"use_gpu(0); steer(LONG_KERNEL_MS=400)\nfor _ in range(8):\n launch('spin')\n {wait}"
    outcome = start_script(cudiag, program, CUDIAG_HANG_SECONDS=2, **SPINS).outcome()

    assert outcome.status == 0
    assert_no_failure(outcome)


def test_a_wait_that_ends_is_taken_back_and_the_report_does_not_count_it(cudiag):
    job = start_script(cudiag, "use_gpu(0); launch('spin'); print(sync())", **SPINS)
    said_by(job)
    assert report_on(cudiag)[1]["verdict"] == "hung"
    release(cudiag)
    outcome = job.outcome()

    assert (outcome.status, outcome.stdout) == (0, "0\n")
    assert re.search(r"\ncudiag: that wait ended after [\d.]+ s, and the job has gone on\n$", outcome.stderr)
    assert [record["type"] for record in outcome.records][1:3] == ["failure", "resumed"]
    assert report_on(cudiag)[1]["verdict"] == "no-failure"


@pytest.mark.parametrize(
    "afterwards",
    ["input()", POLL, "sync()"],
    ids=["on the host", "polling", "in another call"],
)
def test_what_follows_a_wait_that_was_given_up_is_not_taken_for_it(cudiag, afterwards):
    """The watchdog keeps such a wait on record. The first call ends once it has been reported."""
    program = f"""world = communicator()
def give_up():
    input(); nccl.ncclCommAbort(world); open("release-kernels", "x").close()
threading.Thread(target=give_up).start()
launch('spin'); sync()
os.remove("release-kernels"); launch('spin'); print(flush=True)
{afterwards}"""
    job = start_script(cudiag, f"import os; {program}", CUDIAG_HANG_SECONDS=3, **SPINS)
    said_by(job)
    print(file=job.stdin, flush=True)
    job.line()
    shown = cudiag("peek", job.pid).stdout

    assert headlines(shown) == [("hang", "a call made no progress for N s, and has since returned")]
    assert re.search(r"train.py:[89] ", rows(shown, "now at"))
    assert not rows(shown, "origin")


def test_a_wait_is_reported_again_only_at_twice_the_longest(cudiag):
    program = "for length in 2000, 1000, 7000: steer(LONG_KERNEL_MS=length); launch('spin'); sync(); time.sleep(0.3)"
    outcome = start_script(cudiag, f"use_gpu(0)\n{program}", CUDIAG_HANG_SECONDS=0.3, **SPINS).outcome()
    first, second = (failure["facts"]["progress"]["waited"] for failure in outcome.of_type("failure"))
    longest = outcome.of_type("resumed")[0]["waited"]

    assert first <= longest <= second / 2


def test_the_time_for_which_a_process_is_suspended_does_not_count(cudiag):
    job = start_script(cudiag, "use_gpu(0); launch('spin'); print(flush=True); sync()", CUDIAG_HANG_SECONDS=4, **SPINS)
    job.line()
    time.sleep(0.7)
    job.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(job.pid) == "T")
    time.sleep(5)
    job.send_signal(signal.SIGCONT)
    time.sleep(0.2)
    release(cudiag)

    assert_no_failure(job.outcome())


def test_a_kill_in_a_hang_names_the_kernel_and_does_not_ask_for_more_time(cudiag):
    job = start_script(cudiag, "use_gpu(0)\nlaunch('spin')\nsync()", under_run=True, **SPINS)
    warning = said_by(job)
    os.killpg(job.pid, signal.SIGTERM)
    death = job.outcome().stderr.removeprefix(warning)

    assert headlines(death) == [("hang", "the process was ended in a hang that began with it")]
    assert "train.py:4 " in rows(death, "origin")
    assert report_on(cudiag)[1]["verdict"] == "hung"


ON_THREAD = """
def on_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
"""


def test_polls_that_each_have_a_thread_of_their_own_add_up(cudiag):
    program = f"""{ON_THREAD}
on_thread(lambda: (use_gpu(0), launch('spin')))
while True:
    on_thread(lambda: runtime.cudaStreamQuery(0))
    time.sleep(0.05)"""

    assert "for spin to finish" in said_by(start_script(cudiag, program, **SPINS))


def test_the_thread_comes_back_for_one_that_begins_with_a_mark(cudiag):
    """The main thread leaves by pthread_exit, and the one that outlives it never uses CUDA."""
    program = f"""{ON_THREAD}
import cudiag
def serve():
    time.sleep(0.2)
    work = lambda name: (cudiag.mark(name), use_gpu(0), launch(name), sync())
    for name in ("quick", "quick", "spin"):
        on_thread(lambda: work(name))
threading.Thread(target=serve).start()
Library(None).pthread_exit(0)"""
    paths = f"{settings_in(cudiag.folder)['PYTHONPATH']}:{ROOT / 'python'}"

    assert "for spin to finish" in said_by(start_script(cudiag, program, PYTHONPATH=paths, **SPINS))


def test_peek_finds_the_wait_of_a_process_whose_main_thread_has_ended(cudiag):
    start = "threading.Thread(target=lambda: (use_gpu(0), launch('spin'), sync())).start()"
    job = start_script(cudiag, f"{start}; Library(None).pthread_exit(0)", **SPINS)
    said = said_by(job)
    seen = cudiag("peek", job.pid)

    assert "train.py:3 " in rows(said, "waiting")
    assert seen.stderr == ""
    assert "has been in cudaDeviceSynchronize" in seen.stdout


def threads_of(cudiag, program, **variables):
    job = start_script(cudiag, f"{program}\ntime.sleep(0.2); print(flush=True); input()", **variables)
    job.line()
    return [task for task in Path(f"/proc/{job.pid}/task").iterdir() if task.name != str(job.pid)]


def test_the_one_thread_starts_with_a_context_and_blocks_every_signal(cudiag):
    assert threads_of(cudiag, "driver.cuInit(0)") == []
    assert threads_of(cudiag, "use_gpu(0)", CUDIAG_HANG_SECONDS=0) == []
    (thread,) = threads_of(cudiag, "use_gpu(0); use_gpu(0)")
    blocked = int(re.search(r"SigBlk:\s*(\w+)", (thread / "status").read_text())[1], 16)

    assert {number for number in signal.valid_signals() if not blocked >> (number - 1) & 1} == {
        signal.SIGKILL,
        signal.SIGSTOP,
    }


def test_large_thread_local_variables_leave_the_thread_its_stack(cudiag):
    source = cudiag.folder / "large.c"
    source.write_text('__thread char large[240 << 10] __attribute__((tls_model("initial-exec")));')
    library = compile_c(cudiag.folder / "large.so", "-shared", "-fPIC", source)
    job = start_script(cudiag, "use_gpu(0); launch('spin'); sync()", LD_PRELOAD=f"{SHIM}:{library}", **SPINS)

    assert "for spin to finish" in said_by(job)


@pytest.mark.parametrize("share", [0.002, 0.05, 0.5, 1])
def test_garbage_in_the_record_does_not_crash_the_thread(cudiag, share):
    program = "all_reduce(communicator()); launch('spin'); print(flush=True); sync()"
    job = start_script(cudiag, program, CUDIAG_HANG_SECONDS=0.2, **SPINS)
    job.line()
    for seed in range(3):
        scribble(job.pid, seed, share)
        time.sleep(0.2)

    assert job.poll() is None


def test_the_thread_makes_no_call_to_cuda_even_as_it_reports(cudiag):
    """The simulated stack lists every call that reaches it, whether the shim saw it or not."""
    job = start_script(cudiag, "use_gpu(0); launch('spin'); sync()", SIMULATED_CALL_LOG="calls.txt", **SPINS)
    said_by(job)

    assert (cudiag.folder / "calls.txt").read_text().split()[-1].startswith("cuCtxSynchronize")


@pytest.mark.parametrize("value", ["soon", "-1", "4s", "0.01", "1e3"])
def test_a_bad_limit_is_named_and_the_default_is_used(cudiag, value):
    outcome = start_script(
        cudiag, "use_gpu(0); launch('spin'); sync()", CUDIAG_HANG_SECONDS=value, SIMULATED_LONG_KERNEL_MS=100, **SPINS
    ).outcome()

    assert "CUDIAG_HANG_SECONDS" in outcome.stderr
    assert outcome.printed == []
