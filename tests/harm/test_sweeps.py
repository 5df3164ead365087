"""For every N, the Nth call, allocation or system call fails. The program can't tell, and the log still parses."""

import re
import shutil
import signal
from collections import Counter

import pytest
from harm import STORIES, assert_printed_is_logged, assert_unharmed, spread, story
from simulation import CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_UNKNOWN, cause_ids
from support import BUILD, SHIM

SABOTAGE = BUILD / "tests/harm/sabotage.so"
SABOTAGED_SHIM = BUILD / "tests/harm/sabotaged/libcudiag.so"

# Linux never refuses these, or does their work even as it does.
NEVER_FAIL = {"close", "getpid", "gettid", "futex", "rt_sigprocmask", "rt_sigpending", "exit_group"}
ERRORS = {
    "openat": ["EMFILE", "EROFS", "ENOENT", "ENOSPC", "EACCES"],
    "mkdir": ["EROFS", "ENOSPC"],
    "write": ["ENOSPC", "EBADF", "EPIPE", "EINTR", "EAGAIN"],
    "mmap": ["ENOMEM"],
    "pipe2": ["EMFILE"],
    "fcntl": ["EMFILE"],
    "memfd_create": ["EMFILE"],
}

pytestmark = pytest.mark.parametrize("name", STORIES)


class Sweep:
    def __init__(self, simulate, name):
        self.simulate = simulate
        self.steps, self.variables = story(name, simulate.folder)
        self.bare = self.run(shim=None)
        self.causes = cause_ids(self.run())
        assert self.causes

    def run(self, *before, **variables):
        outcome = self.simulate.run(
            [*before, self.simulate.programs.scenario, *self.steps], **self.variables | variables
        )
        for log in outcome.logs:
            log.unlink()
        shutil.rmtree(self.simulate.folder / "logs", ignore_errors=True)
        return outcome

    def sabotage(self, kind, number, status=0, shim=SABOTAGED_SHIM):
        return self.run(shim=shim, SABOTAGE=kind, SABOTAGE_AT=number, SABOTAGE_STATUS=status)

    def numbers(self, kind):
        self.sabotage(kind, 0)
        return range(1, int((self.simulate.folder / "events").read_text()) + 1)

    def strace(self, *options):
        # A call's number must be the same in every run. The shim makes calls for each page of the stack that it checks,
        # so the stack must begin at the same place.
        strace = ["setarch", "--addr-no-randomize", "strace", "-o", "calls", "-E", f"LD_PRELOAD={SHIM}"]
        outcome = self.run(*strace, *options, shim=None)
        return outcome, (self.simulate.folder / "calls").read_text(errors="replace")

    def system_calls(self):
        """The shim's, each as its name and its number among the process's calls of that name."""
        counts = Counter()
        for name, stack in re.findall(r"^(\w+)\(.*\n((?: > .*\n)*)", self.strace("-k")[1], re.MULTILINE):
            counts[name] += 1
            callers = [line for line in stack.splitlines() if not re.search(r"/(libc|ld-linux-x86-64)\.so", line)]
            if callers and str(SHIM.resolve()) in callers[0] and name not in NEVER_FAIL:
                yield name, counts[name]

    def tamper(self, call, number, how):
        outcome, calls = self.strace("-e", f"trace={call}", "-e", f"inject={call}:{how}:when={number}")
        assert "(INJECTED)" in calls or "killed by SIGKILL" in calls
        return outcome


@pytest.fixture
def sweep(simulate, name):
    return Sweep(simulate, name)


def test_each_call_of_the_programs_may_fail(sweep):
    statuses = [CUDA_ERROR_UNKNOWN, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_ILLEGAL_ADDRESS]
    noticed = 0
    for number, status in spread([(number, status) for number in sweep.numbers("call") for status in statuses], 15):
        bare = sweep.sabotage("call", number, status, shim=SABOTAGE)
        outcome = sweep.sabotage("call", number, status)
        noticed += bare.stdout != sweep.bare.stdout
        assert_unharmed(outcome, bare, (number, status))
        assert_printed_is_logged(outcome)
    assert noticed


def test_each_question_of_the_shims_may_fail(sweep):
    for number in spread(sweep.numbers("question"), 15):
        outcome = sweep.sabotage("question", number, CUDA_ERROR_UNKNOWN)
        assert_unharmed(outcome, sweep.bare, number)
        assert outcome.printed, number
        assert_printed_is_logged(outcome)


@pytest.mark.parametrize("kind", ["allocation", "memory"])
def test_each_allocation_may_fail_and_no_other_cause_is_named_for_it(sweep, kind):
    for number in spread(sweep.numbers(kind), 15):
        outcome = sweep.sabotage(kind, number)
        assert_unharmed(outcome, sweep.bare, number)
        assert set(cause_ids(outcome)) <= set(sweep.causes), number


def test_each_system_call_may_fail(sweep):
    faults = [(*call, error) for call in sweep.system_calls() for error in ERRORS.get(call[0], ["EIO"])]
    for call, number, error in spread(faults, 25):
        assert_unharmed(sweep.tamper(call, number, f"error={error}"), sweep.bare, (call, number, error))


def test_sigkill_at_any_moment_leaves_in_the_log_all_that_was_printed(sweep):
    # Moments differ only in what has been written. Until the first write to the log has been made, that is empty.
    calls = sweep.strace("-y", "-e", "trace=write")[1].splitlines()[:-1]
    first = next(number for number, call in enumerate(calls, 1) if '.log>, "{' in call)
    for number in spread(range(len(calls), first, -1), 10):
        outcome = sweep.tamper("write", number, "signal=KILL")
        assert outcome.status == -signal.SIGKILL
        assert_printed_is_logged(outcome)
