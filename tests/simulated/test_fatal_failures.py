"""The failure that ends a process is in its log and its last words, whoever ends it and whatever came before."""

import json
import re
import signal
import subprocess
import sys
import textwrap

import pytest
from simulation import DEFERRED, IMMEDIATE, PROGRAMS, assert_silent, cause_ids
from support import SHIM, SIMULATED, compile_c

ASSERTS = {"SIMULATED_ASSERTING_KERNEL": "gather"}
SLOW_REPORT = {"SIMULATED_SLOW": "cuDriverGetVersion"}
REJECTS = "steer(FAIL='cublasSgemm_v2=7')"
ENDINGS = {
    "abort": -signal.SIGABRT,
    "exit": 3,
    "_exit": 3,
    "raise": -signal.SIGABRT,
    "kill": -signal.SIGKILL,
    "pthread_kill": -signal.SIGTERM,
}


@pytest.fixture(scope="module")
def watchdog(tmp_path_factory):
    program = tmp_path_factory.mktemp("watchdog") / "watchdog"
    return compile_c(program, PROGRAMS / "watchdog.c", SIMULATED / "libcudart.so.12", "-pthread")


def last_words(outcome):
    return outcome.stderr[outcome.stderr.rindex("cudiag: ") :]


def summaries(outcome):
    return [failure["causes"][0]["summary"] for failure in outcome.of_type("failure")]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_thread_that_ends_the_process_waits_for_anothers_report(simulate, watchdog, ending):
    outcome = simulate.run([watchdog, ending, "unaware"], **ASSERTS, **SLOW_REPORT)

    assert (outcome.status, outcome.printed) == (ENDINGS[ending], ["error[earlier-assert]"])
    assert cause_ids(outcome) == ["earlier-assert"]
    assert last_words(outcome).startswith("cudiag: see above for error[earlier-assert]")


def test_a_thread_that_meets_the_fault_too_may_end_the_process_unseen(simulate, watchdog):
    outcome = simulate.run([watchdog, "system-call", "after-own-call"], **ASSERTS, **SLOW_REPORT)

    assert (outcome.status, outcome.printed, cause_ids(outcome)) == (3, ["error[earlier-assert]"], ["earlier-assert"])


def test_a_report_that_never_finishes_is_made_by_the_thread_that_ends_the_process(simulate, watchdog):
    outcome = simulate.run([watchdog, "abort", "unaware"], **ASSERTS, **SLOW_REPORT, SIMULATED_SLOW_SECONDS=100)

    assert (outcome.status, outcome.printed) == (-signal.SIGABRT, ["error[earlier-assert]"])
    assert "index < row_count" in outcome.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGQUIT])
def test_a_process_that_kills_itself_says_what_was_deferred(simulate, number):
    outcome = simulate.script(
        "import resource, signal; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); "
        # A shell ignores it in the jobs that it starts in the background.
        "signal.signal(signal.SIGQUIT, signal.SIG_DFL); "
        f"allocate(1 << 40); os.kill(os.getpid(), {number})"
    )

    assert (outcome.status, outcome.printed) == (-number, ["warning[memory-request]"])
    assert f"before the process sent itself signal {number}" in outcome.stderr


@pytest.mark.parametrize(
    "setup",
    ["signal.signal(signal.SIGTERM, lambda *_: None)", "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])"],
    ids=["handled", "blocked"],
)
def test_a_signal_that_does_not_kill_is_no_end(simulate, setup):
    assert_silent(simulate.script(f"import signal; {setup}; allocate(1 << 40); os.kill(os.getpid(), signal.SIGTERM)"))


@pytest.mark.parametrize("between", ["", "launch('scale')"], ids=["at once", "after more work"])
def test_a_handled_failure_does_not_hide_a_fatal_one_of_the_same_cause(simulate, between):
    call = "cublas.cublasSgemm_v2(handle, 0, 0, 8, 8, 8, one, a, {}, a, 8, one, a, 8)"
    setup = f"handle, a, one = blas(), allocate(), byref(c_float(1)); {REJECTS}"
    outcome = simulate.script("\n".join([setup, call.format(1), between, call.format(2), "give_up()"]))

    assert [re.search(r"lda is \d", summary)[0] for summary in summaries(outcome)] == ["lda is 1", "lda is 2"]
    assert "lda is 2" in last_words(outcome).splitlines()[0]
    assert [failure.get("after_recovery", False) for failure in outcome.of_type("failure")] == [False, bool(between)]
    assert outcome.of_type("end")[0]["counted"] == 0


def test_the_same_mistake_on_another_line_is_shown_with_its_own_line(simulate):
    call = "cublas.cublasSgemm_v2(handle, 0, 0, 8, 8, 8, one, a, 1, a, 8, one, a, 8)"
    outcome = simulate.script(
        f"handle, a, one = blas(), allocate(), byref(c_float(1)); {REJECTS}\n"
        f"function = ctypes.CDLL('libcublas.so.12').cublasSgemm_v2; handle, a = c_void_p(handle), c_void_p(a)\n"
        + f"{call.replace('cublas.cublasSgemm_v2', 'function')}\n" * 2
        + "give_up()"
    )

    assert re.findall(r"^  at +<string>:(\d+)", outcome.stderr, re.MULTILINE) == ["4", "5"]


def test_a_handled_failure_does_not_hide_a_refused_allocation_just_after_it(simulate):
    outcome = simulate.script(f"handle = blas(); {REJECTS}; gemm(handle, lda=1); allocate(1 << 40); give_up()")

    assert outcome.printed == ["error[invalid-argument]", "warning[memory-request]"]
    assert re.search(r"invalid-argument.*\n  also +warning\[memory-request\]", last_words(outcome))


def test_a_likely_consequence_is_logged_and_named_but_not_printed_in_full(simulate):
    outcome = simulate(f"{IMMEDIATE} lt-matmul exit=1")

    assert outcome.printed == ["error[memory-own]"]
    assert [failure["call"]["function"] for failure in outcome.of_type("failure")][1] == "cublasLtMatmul"
    assert re.search(r"see above for error\[memory-own\].*\n  also +warning.*computeDesc", last_words(outcome))


def test_the_reminder_names_the_last_cause_and_not_one_that_was_survived(simulate):
    outcome = simulate.script(
        f"handle = blas(); {REJECTS}; gemm(handle, lda=1); launch('gather'); sync(); give_up()", **ASSERTS
    )

    assert last_words(outcome).startswith("cudiag: see above for error[earlier-assert]")
    assert "invalid-argument" not in last_words(outcome)


def test_the_reminder_of_an_error_that_was_long_survived_says_so(simulate):
    program = (
        f"import time; handle = blas(); {REJECTS}; gemm(handle, lda=1); launch('scale'); time.sleep({{}}); give_up()"
    )

    assert "unrelated" not in last_words(simulate.script(program.format(0)))
    assert re.search(r"when +\d+ s ago, .* may be unrelated", last_words(simulate.script(program.format(10))))


def test_the_last_of_more_failures_than_are_printed_is_kept(simulate):
    program = "sync()\nfor status in range(1000, 1040): steer(FAIL=f'cuCtxSynchronize={status}'); sync()\n"
    outcome = simulate.script(
        f"{program}launch('scale'); steer(FAIL='cuCtxSynchronize=1'); sync(); give_up()", CUDIAG_TELL="all"
    )

    assert outcome.of_type("failure")[-1]["call"]["status"] == 1
    assert "cudaDeviceSynchronize" in last_words(outcome)


def test_the_last_of_a_flood_is_kept(simulate):
    outcome = simulate.script(
        f"""
        handle, a, one = blas(), allocate(), byref(c_float(1)); {REJECTS}
        for rows in [8] * 3000 + [-5]:
            cublas.cublasSgemm_v2(handle, 0, 0, rows, 8, 8, one, a, 1, a, 8, one, a, 8)
        give_up()
        """
    )

    assert "m is -5" in summaries(outcome)[-1]
    assert "m is -5" in last_words(outcome)


def test_a_repeat_in_a_program_that_succeeds_is_only_counted(simulate):
    outcome = simulate.script(f"handle = blas(); {REJECTS}; gemm(handle, lda=1); gemm(handle, lda=2)")

    assert (len(summaries(outcome)), outcome.of_type("end")[0]["counted"]) == (1, 1)


def test_an_abort_after_an_exit_with_0_is_still_reported(simulate):
    outcome = simulate("abort-at-exit allocate=204800")

    assert (outcome.status, outcome.printed) == (-signal.SIGABRT, ["warning[memory-request]"])


class TestOtherThreads:
    @staticmethod
    def on_thread(work):
        return f"import threading; other = threading.Thread(target=lambda: ({work})); other.start(); other.join()"

    @pytest.mark.parametrize(
        "work",
        [
            "use_gpu(0), launch('scale')",
            "allocate()",
            "use_gpu(0), steer(FAIL='cuStreamCreate=1'), made_by(driver.cuStreamCreate, 0), launch('scale')",
        ],
        ids=["a launch", "an allocation", "a failure that it survives"],
    )
    def test_their_work_does_not_hide_the_failure_that_ends_the_process(self, simulate, work):
        outcome = simulate.script(f"allocate(); allocate(1 << 40); {self.on_thread(work)}; give_up()")

        assert outcome.printed == ["warning[memory-request]"]

    @pytest.mark.parametrize("afterwards", ["pass", on_thread("free(0)")], ids=["ended", "replaced"])
    def test_one_that_recovered_by_itself_is_not_blamed(self, simulate, afterwards):
        recovery = self.on_thread("allocate(1 << 40), allocate()")

        assert_silent(simulate.script(f"allocate(); {recovery}; {afterwards}; give_up()"))


class TestReset:
    FAULT = "use_gpu(0); launch('gather'); sync(); steer(ASSERTING_KERNEL='', FAULTING_KERNEL='scatter')"

    def test_a_new_fault_after_it_is_explained_afresh(self, simulate):
        program = f"{self.FAULT}; driver.cuDevicePrimaryCtxReset_v2(0); launch('scatter'); sync(); give_up()"
        outcome = simulate.script(program, **ASSERTS)

        assert outcome.printed == ["error[earlier-assert]", "error[earlier-fault]"]
        assert "gather" not in json.dumps(outcome.of_type("failure")[1]["facts"]["kernels"])
        assert "earlier-fault" in last_words(outcome)

    def test_so_is_one_of_the_same_cause(self, simulate):
        program = "use_gpu(0); launch('gather'); sync(); driver.cuDevicePrimaryCtxReset_v2(0); launch('gather'); sync()"

        assert simulate.script(program, **ASSERTS).printed == ["error[earlier-assert]"] * 2

    def test_a_later_refusal_is_not_put_down_to_the_fault(self, simulate):
        program = f"{self.FAULT}; driver.cuDevicePrimaryCtxReset_v2(0); allocate(); allocate(1 << 40); give_up()"

        assert simulate.script(program, **ASSERTS).printed == ["error[earlier-assert]", "warning[memory-request]"]

    def test_a_driver_that_goes_on_giving_the_old_fault_has_no_new_one(self, simulate):
        program = f"{self.FAULT}; driver.cuDevicePrimaryCtxReset_v2(0); steer(FAIL='cuCtxSynchronize=710'); sync()"

        assert simulate.script(program, **ASSERTS).printed == ["error[earlier-assert]"]

    def test_the_old_status_does_not_hide_a_new_fault(self, simulate):
        outcome = simulate.script(
            f"{self.FAULT}; driver.cuDevicePrimaryCtxReset_v2(0); steer(FAIL='cuCtxSynchronize=710'); sync()\n"
            "steer(FAIL=''); launch('scatter'); sync(); give_up()",
            **ASSERTS,
        )

        assert outcome.printed == ["error[earlier-assert]", "error[earlier-fault]"]
        assert "earlier-fault" in last_words(outcome)

    def test_a_blocking_launch_that_faults_at_once_is_a_new_fault(self, simulate):
        program = f"{self.FAULT}; driver.cuDevicePrimaryCtxReset_v2(0); launch('scatter'); give_up()"
        outcome = simulate.script(program, **ASSERTS, CUDA_LAUNCH_BLOCKING=1)

        assert outcome.printed == ["error[earlier-assert]", "error[earlier-fault]"]
        assert "scatter" in last_words(outcome)

    def test_another_gpus_clears_nothing(self, simulate):
        program = f"{self.FAULT}; driver.cuDevicePrimaryCtxReset_v2(1); sync(); give_up()"

        assert simulate.script(program, **ASSERTS, SIMULATED_SPARE_GPUS=1).printed == ["error[earlier-assert]"]


class TestForkedWorker:
    POOL = """
        import multiprocessing
        def load(_):
            return runtime.cudaGetDevice(byref(c_int()))
        allocate()
        with multiprocessing.get_context("fork").Pool(3) as pool:
            statuses = pool.map(load, range(9))
        allocate()
    """

    def test_its_failure_is_printed_once_by_the_parent_that_dies_of_it(self, simulate):
        outcome = simulate.script(f"{self.POOL}    sys.exit(max(statuses))")

        assert outcome.printed == ["warning[fork-after-init]"]
        assert re.search(r"worker process \d+ was forked", outcome.stderr)
        assert outcome.of_type("failure")[0]["facts"]["stack"]["python"][1]["function"] == "load"

    def test_nothing_is_said_if_the_parent_succeeds(self, simulate):
        assert_silent(simulate.script(self.POOL))

    def test_a_failure_of_the_parents_own_comes_first(self, simulate):
        assert simulate.script(f"{self.POOL}    allocate(1 << 40); give_up()").printed == ["warning[memory-request]"]

    def test_one_that_the_worker_printed_itself_is_not_repeated(self, simulate):
        assert simulate("allocate=1 fork count exit=1").printed == ["warning[fork-after-init]"]


@pytest.mark.parametrize("removal", ["shutil.rmtree('out')", "os.remove(*glob.glob('out/*'))"], ids=["folder", "file"])
def test_a_log_that_the_program_deleted_is_made_anew(simulate, removal):
    outcome = simulate.script(
        f"import glob, shutil; handle = blas(); {REJECTS}; gemm(handle, lda=1); launch('scale'); {removal}\n"
        "allocate(1 << 40); give_up()",
        CUDIAG_DIR="out",
    )
    (log,) = simulate.folder.glob("out/*.log")

    assert "memory-request" in log.read_text()
    assert log.name in last_words(outcome)


class TestNoRoom:
    def test_a_trace_that_has_filled_its_file_leaves_the_diagnostic_a_new_one(self, simulate):
        steps = f"limit-file-size=100000 {'sync ' * 400}{IMMEDIATE} exit=1"
        outcome = simulate(steps, CUDIAG_TRACE=1)
        (log,) = [log for log in outcome.logs if '"type":"failure"' in log.read_text()]

        assert len(outcome.logs) == 2
        assert outcome.printed == ["error[memory-own]"]
        assert log.name in last_words(outcome)

    def test_with_no_log_and_stderr_off_one_line_says_so(self, simulate):
        outcome = simulate(f"limit-file-size=1000 {IMMEDIATE}", CUDIAG_STDERR="off")

        assert re.fullmatch(r"cudiag: error\[memory-own\].*\n  log +can't write .*File too large\n", outcome.stderr)

    def test_a_pipe_that_nobody_reads_does_not_keep_the_process_from_ending(self, simulate):
        program = textwrap.dedent(
            """
            from calls import *
            import fcntl
            os.write(2, bytes(fcntl.fcntl(2, fcntl.F_GETPIPE_SZ)))
            allocate(1 << 40)
            os._exit(3)
            """
        )
        environment = {"LD_PRELOAD": SHIM, "LD_LIBRARY_PATH": SIMULATED, "PYTHONPATH": PROGRAMS}
        command = [sys.executable, "-BSc", program]
        with subprocess.Popen(command, env=environment, cwd=simulate.folder, stderr=subprocess.PIPE) as process:
            try:
                assert process.wait(timeout=60) == 3
            finally:
                process.kill()
        (log,) = simulate.folder.glob("cudiag-*.log")
        assert "memory-request" in log.read_text()


def test_a_deferred_failure_is_printed_once_though_threads_end_the_process_together(simulate):
    outcome = simulate(f"{DEFERRED} threads=8 _exit=3", **SLOW_REPORT)

    assert (outcome.status, outcome.printed) == (3, ["warning[memory-own]"])
