"""A plugin for pytest that caps what each test uses, and lets it signal only the processes that it started.

Resource limits would not do: sanitisers reserve terabytes of addresses, the black box is a huge sparse file, and
RLIMIT_NPROC counts all of a user's processes and none of root's. Cgroups need privileges. So a thread in each of
pytest's workers measures the worker's process tree, and ends the tree if it passes a cap.
"""

import errno
import functools
import os
import sys
import threading
import time

import process_tree
import pytest

MIB = 1 << 20
SECONDS_BETWEEN_LOOKS = 0.2
MACHINE_MIB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MIB

# What each cap counts, and its default for one test and for all that run at once.
CAPS = {
    "memory": ("MiB of memory", 2048, min(8192, MACHINE_MIB * 3 // 4)),
    "tasks": ("processes and threads", 2048, 8192),
    "files": ("MiB of files", 1024, 4096),
}


def pytest_addoption(parser):
    for name, (unit, for_test, for_run) in CAPS.items():
        parser.addoption(f"--test-{name}", type=int, default=for_test, help=f"the most {unit} for one test")
        parser.addoption(f"--run-{name}", type=int, default=for_run, help=f"the most {unit} for all tests at once")


def guarded(send, sign):
    @functools.wraps(send)
    def send_if_ours(target, number):
        if not process_tree.may_signal(sign * target):
            raise ProcessLookupError(errno.ESRCH, f"{send.__name__}({target}) names no process that the test started")
        send(target, number)

    return send_if_ours


class Watchdog:
    def __init__(self, caps):
        self.caps = caps
        self.test = None
        self.excess = None
        self.lock = threading.Lock()
        self.stderr = os.dup(sys.__stderr__.fileno())

    def measure(self):
        pids = [os.getpid(), *process_tree.descendants()]
        statuses = [process_tree.status_of(pid) for pid in pids]
        files = list(process_tree.files_being_written(pids))
        if folder := (getattr(self.test, "funcargs", None) or {}).get("tmp_path"):
            files += process_tree.files_under(folder)
        memory = sum(map(process_tree.memory_of, statuses))
        if memory > self.caps["memory"] * MIB:
            memory = sum(map(process_tree.share_of_memory, pids))
        return {
            "memory": memory // MIB,
            "tasks": sum(int(status.get("Threads", 0)) for status in statuses),
            "files": process_tree.space_of(files) // MIB,
        }

    def look(self):
        for name, used in self.measure().items():
            if used > self.caps[name]:
                self.excess = self.excess or f"the test used {used} {CAPS[name][0]}, and its cap is {self.caps[name]}"
                process_tree.end_descendants()
                # Code that runs in pytest's own process can be stopped only by ending that.
                if name == "memory" and self.measure()[name] > self.caps[name]:
                    os.write(self.stderr, f"\n{self.test and self.test.nodeid}: {self.excess}\n".encode())
                    os._exit(pytest.ExitCode.TESTS_FAILED)

    def watch(self):
        while True:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            with self.lock:
                self.look()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item, nextitem):
        self.test = item
        result = yield
        # Until its file is done, a fixture may still want the status of a child that has ended.
        if not nextitem or nextitem.path != item.path:
            process_tree.reap_orphans()
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        report = yield
        if self.excess:
            with self.lock:
                report.outcome, report.longrepr = "failed", f"{self.excess}, so its processes were ended"
                self.test = self.excess = None
            process_tree.reap_orphans()
        return report

    def pytest_unconfigure(self):
        process_tree.end_descendants()


def pytest_configure(config):
    workers = getattr(config, "workerinput", {}).get("workercount")
    if config.getoption("dist", "no") != "no" and not workers:
        return
    # Each worker has an equal share of the run's caps, so together they can't pass them.
    caps = {
        name: min(config.getoption(f"test_{name}"), config.getoption(f"run_{name}") // (workers or 1)) for name in CAPS
    }
    watchdog = Watchdog(caps)
    config.pluginmanager.register(watchdog)
    process_tree.adopt_orphans()
    os.kill, os.killpg = guarded(os.kill, 1), guarded(os.killpg, -1)
    threading.Thread(target=watchdog.watch, daemon=True).start()
