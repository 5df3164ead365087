"""What peek and a post-mortem read of rings that are being written."""

import ctypes
import os
import re
import signal
import subprocess
from itertools import pairwise

import pytest
from harness import PROGRAMS
from support import COMMAND, SHIM, compile_c

KINDS = ["mark", "cuStreamIsCapturing", "cuStreamWaitEvent", *["cuMemPrefetchAsync"] * 3]
NUMBERS = 1200
KERNELS = ["first", "second", "third", "fourth", "fifth", "sixth"]
PTRACE_SINGLESTEP, PTRACE_ATTACH = 9, 16
# About what it takes to write an entry of each kind.
INSTRUCTIONS = 800


def build_writer(folder, *options):
    flags = ["-shared", "-fPIC", "-Wno-unused-parameter", "-Wl,-soname,libcuda.so.1"]
    driver = compile_c(folder / "libcuda.so.1", *flags, PROGRAMS / "instant_driver.c")
    search = f"-Wl,-z,now,--disable-new-dtags,-rpath,{folder}"
    return compile_c(folder / "ring_writer", *options, PROGRAMS / "ring_writer.c", driver, search, "-pthread", "-ldl")


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    return build_writer(tmp_path_factory.mktemp("writer"), "-O2")


def assert_whole(kind, values):
    (number,) = {int(str(value), 0) for value in values}
    assert kind == KINDS[number % len(KINDS)], values


def check_peek(pid):
    """Each call or mark is whole, and a thread's are in order. Returns how many calls and marks it showed."""
    seen = subprocess.run([COMMAND, "peek", str(pid)], capture_output=True, text=True, check=False)
    assert (seen.returncode, seen.stderr) == (0, "")
    calls = re.findall(r"(cu(?:Stream|Mem)\w+)\((.*)\)", seen.stdout)
    marks = re.findall(r"(?:mark:|after) +(.*)", seen.stdout)
    for function, arguments in calls:
        assert_whole(function, re.findall(r"=(\w+)", arguments))
    for text in marks:
        assert len(text.split()) == 3
        assert_whole("mark", text.split())
    for thread in seen.stdout.split("\nthread ")[1:]:
        last = re.findall(r"(?:mark: |\(\w+=)(\w+)", thread.partition("  last ")[2])
        for earlier, later in pairwise(int(number, 0) for number in last):
            assert 0 < (later - earlier) % NUMBERS < NUMBERS / 2, seen.stdout
    return len(calls) + len(marks)


def test_peek_shows_whole_entries_of_threads_that_are_writing(cudiag, writer):
    pid = cudiag.spawn([writer, "flood"], LD_PRELOAD=SHIM).ready()
    assert sum(check_peek(pid) for _ in range(200)) > 0


def trace(request, pid):
    libc = ctypes.CDLL(None, use_errno=True)
    assert libc.ptrace(request, pid, None, None) == 0, os.strerror(ctypes.get_errno())
    assert os.WIFSTOPPED(os.waitpid(pid, 0)[1])


def test_peek_shows_whole_entries_after_every_instruction_of_a_writer(cudiag, writer):
    """This is also what a SIGKILL at that instruction would leave."""
    pid = cudiag.spawn([writer, "flood-alone"], LD_PRELOAD=SHIM).ready()
    trace(PTRACE_ATTACH, pid)
    for _ in range(INSTRUCTIONS):
        assert check_peek(pid) >= 8
        trace(PTRACE_SINGLESTEP, pid)


def test_entry_that_a_death_cuts_short_is_left_out(cudiag, tmp_path):
    writer = build_writer(tmp_path, "-DMORTAL_CLOCK", "-rdynamic")
    (failure,) = cudiag.run(writer, "die-in-mark").of_type("failure")
    history = failure["facts"]["history"]
    for entry in history:
        if "mark" in entry:
            assert_whole("mark", entry["mark"].split())
        else:
            assert_whole(entry["function"], list(entry["args"].values()))
    assert history[-1]["mark"].split() == [str(NUMBERS)] * 3


def test_launches_of_several_threads_are_in_the_order_of_launch(cudiag, writer):
    job = cudiag.start(writer, "launch", *KERNELS)
    pid = job.ready()
    assert re.findall("|".join(KERNELS), cudiag("peek", pid).stdout.split("latest first")[1]) == KERNELS[::-1]

    os.kill(pid, signal.SIGKILL)
    (failure,) = job.outcome().of_type("failure")
    assert [kernel["name"] for kernel in failure["facts"]["kernels"]["launched"]] == KERNELS[::-1]
