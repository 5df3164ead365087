"""Build programs/worker.c, and run things under the cudiag command."""

import contextlib
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from support import COMMAND, SIMULATED, Outcome, compile_c, read_log

PROGRAMS = Path(__file__).resolve().parent / "programs"
PATIENCE = 60


def build_worker(folder):
    """It finds its libraries with no variable set, since some jobs get none."""
    runtime = SIMULATED / "libcudart.so.12"
    libraries = [
        compile_c(folder / name, "-shared", "-fPIC", "-Wno-unused-parameter", f"-Wl,-soname,{name}", source, runtime)
        for name, source in [("libcublas.so.12", PROGRAMS / "cublas.c"), ("libnccl.so.2", PROGRAMS / "nccl.c")]
    ]
    # A lazily bound function would go unseen on other threads while its first call lasts.
    search = f"-Wl,-z,now,--disable-new-dtags,-rpath,{folder}:{SIMULATED}"
    return compile_c(folder / "worker", PROGRAMS / "worker.c", *libraries, runtime, search, "-pthread", "-ldl")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def state_of(pid):
    """As ps shows it; a process that has gone counts as a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "Z"


def logs_in(folder):
    return sorted(folder.rglob("cudiag-*.log"))


def wait_for_failures(folder, count=1, occasion=""):
    """Until so many logs have a whole record of one. A log being written may be empty, or end mid-line."""
    record = re.compile(f'"occasion":"{occasion}.*\n'.encode())
    wait_until(lambda: sum(bool(record.search(log.read_bytes())) for log in logs_in(folder)) >= count)


class Job(subprocess.Popen):
    """A process in a session of its own, whose stderr is a file, so that nothing waits for the test to read it."""

    def __init__(self, command, folder, jobs, variables, **options):
        """`jobs` are all that share the folder."""
        self.folder, self.jobs, self.stderr_file = folder, jobs, folder / f"stderr-{len(jobs)}.txt"
        environment = {"PATH": os.environ["PATH"], "TMPDIR": folder, "LD_LIBRARY_PATH": SIMULATED, **variables}
        with self.stderr_file.open("w") as stderr:
            defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr, "text": True}
            super().__init__(
                [str(word) for word in command],
                cwd=folder,
                env={name: str(value) for name, value in environment.items()},
                **defaults | {"start_new_session": True} | options,
            )

    def line(self):
        return self.stdout.readline().strip()

    def ready(self):
        """The pid of the next worker to reach its step `ready`."""
        word, _, pid = self.line().partition(" ")
        assert word == "ready", self.stderr_file.read_text()
        assert int(pid) > 1
        return int(pid)

    def outcome(self):
        """Waits for its end. Its input stays open until then. `records` is None while another job may be writing."""
        self.wait(PATIENCE)
        stdout = self.communicate(timeout=PATIENCE)[0]
        logs = logs_in(self.folder)
        all_ended = all(job.returncode is not None for job in self.jobs)
        records = [record for log in logs for record in read_log(log)] if all_ended else None
        return Outcome(self.returncode, stdout, self.stderr_file.read_text(errors="replace"), logs, records)


@dataclass
class Command:
    folder: Path
    jobs: list = field(default_factory=list)

    def spawn(self, command, options=None, **variables):
        self.jobs.append(Job(command, self.folder, self.jobs, variables, **options or {}))
        return self.jobs[-1]

    def __call__(self, *words, **variables):
        return self.spawn([COMMAND, *words], **variables).outcome()

    def start(self, *command, **variables):
        return self.spawn([COMMAND, "run", "--", *command], **variables)

    def run(self, *command, **variables):
        return self.start(*command, **variables).outcome()

    def end_all(self):
        for job in self.jobs:
            with job, contextlib.suppress(ProcessLookupError):
                if job.returncode is None:
                    os.killpg(job.pid, signal.SIGKILL)


def death_in(outcome):
    (death,) = [record["facts"]["death"] for record in outcome.of_type("failure") if "death" in record["facts"]]
    return death


def assert_no_failure(outcome):
    assert "cudiag:" not in outcome.stderr
    assert outcome.logs == []
