"""The caps on tests trip, and end nothing else. Each case is a run of pytest with small caps."""

import os
import subprocess
import sys

import process_tree
import pytest
from support import ROOT, run

SUITE = """
import os, subprocess, sys, time

def python(code):
    subprocess.run([sys.executable, "-c", f"import mmap, os, threading, time\\n{{code}}"], check=True)

def test_case(tmp_path):
    {case}

def test_next():
    subprocess.run(["sleep", "0.5"], check=True)
"""
SMALL_CAPS = ["--test-memory=150", "--test-tasks=30", "--test-files=20"]
HOLD_200_MIB = "data = b'x' * (200 << 20); time.sleep(60)"


@pytest.fixture
def run_case(tmp_path):
    def run_case(case, *options):
        (tmp_path / "test_cases.py").write_text(SUITE.format(case=case))
        command = [sys.executable, "-m", "pytest", "-q", "-p", "watchdog", *SMALL_CAPS, *options]
        return run(command, tmp_path, shim=None, PYTHONPATH=ROOT / "tests")

    return run_case


@pytest.fixture
def bystander():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as process:
        yield process
        assert process.poll() is None


EXCESSES = {
    "memory": (f'python("{HOLD_200_MIB}")', "MiB of memory, and its cap is 150"),
    "processes": ('os.system("for n in $(seq 40); do sleep 60 & done; wait")', "threads, and its cap is 30"),
    "orphans": (
        'subprocess.run("for n in $(seq 40); do setsid sleep 60 & done", shell=True, capture_output=True)',
        "threads, and its cap is 30",
    ),
    "threads": (
        'python("for _ in range(40): threading.Thread(target=time.sleep, args=[60]).start()")',
        "threads, and its cap is 30",
    ),
    "closed files": (
        'os.system(f"cd {tmp_path}; for n in 1 2 3; do head -c 9M /dev/urandom >$n; done; sleep 60")',
        "MiB of files, and its cap is 20",
    ),
    "file in memory": (
        "python(\"os.write(os.memfd_create('file'), bytes(30 << 20)); time.sleep(60)\")",
        "MiB of files, and its cap is 20",
    ),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_excess_fails_its_test_and_no_other(run_case, bystander, excess):
    case, message = EXCESSES[excess]
    outcome = run_case(case)
    assert f"{message}, so its processes were ended" in outcome.stdout
    assert "FAILED test_cases.py::test_case" in outcome.stdout
    assert "1 failed, 1 passed in" in outcome.stdout


def test_workers_share_the_cap_of_the_run(run_case):
    outcome = run_case('os.system("for n in $(seq 25); do sleep 60 & done; wait")', "-n2", "--run-tasks=40")
    assert "threads, and its cap is 20" in outcome.stdout
    assert "1 failed, 1 passed in" in outcome.stdout


def test_memory_of_pytest_itself_is_capped(run_case):
    outcome = run_case(HOLD_200_MIB)
    assert outcome.status == 1
    assert "test_case: the test used" in outcome.stderr


def test_holes_and_reserved_addresses_are_free(run_case):
    code = "file = os.memfd_create('file'); os.truncate(file, 1 << 37); pages = mmap.mmap(file, 0); time.sleep(0.6)"
    assert "2 passed in" in run_case(f'python("{code}")').stdout


def test_pages_that_forks_share_count_once(run_case):
    code = "data = b'x' * (40 << 20); os.fork(); os.fork(); os.fork(); time.sleep(1)"
    assert "2 passed in" in run_case(f'python("{code}")').stdout


def test_nothing_outlives_the_run(run_case, tmp_path):
    assert run_case('os.system("setsid sleep 60 & echo $! >pid")').status == 0
    assert process_tree.status_of((tmp_path / "pid").read_text().strip()).get("State", "Z") == "Z"


@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_signal_to_a_process_that_the_test_did_not_start_is_refused(run_case, bystander, send):
    outcome = run_case(f"os.{send}({bystander.pid}, 15)")
    assert f"{send}({bystander.pid}) names no process that the test started" in outcome.stdout


def test_only_descendants_and_their_groups_may_be_signalled(bystander):
    assert process_tree.may_signal(bystander.pid) and process_tree.may_signal(-bystander.pid)
    assert not any(process_tree.may_signal(target) for target in (-1, 0, os.getppid(), -os.getpgrp()))
