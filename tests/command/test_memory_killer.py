"""A death is put down to the host's memory only where the kernel's count of kills has risen."""

import os
import signal

import pytest
from harness import PROGRAMS, death_in
from support import compile_c

# What /proc/self/cgroup says, the files under /sys/fs/cgroup with the one that counts first, and whose count that is.
LAYOUTS = {
    "v2": ("0::/job/task", ["job/task/memory.events"], "cgroup"),
    "v2 in a namespace": ("0::/", ["memory.events"], "cgroup"),
    "v2 with no controller": ("0::/job/task", ["job/memory.events", "job/task/cgroup.procs"], "machine"),
    "v1": ("4:memory:/job\n0::/", ["memory/job/memory.oom_control", "memory/release_agent"], "cgroup"),
    "v1 in a container": ("4:memory:/docker/1f\n0::/", ["memory/memory.oom_control"], "cgroup"),
    "v1 at the top": ("4:memory:/\n0::/", ["memory/memory.oom_control", "memory/release_agent"], "machine"),
    "not mounted": ("0::/job", [], "machine"),
}


@pytest.fixture(scope="module")
def other_root(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("root") / "other_root.so", "-shared", "-fPIC", PROGRAMS / "other_root.c")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def kill_worker(cudiag, worker, other_root):
    """Kills a worker as the kernel would, after adding to the counts of kills that are named in `rising`."""

    def kill(layout, rising):
        groups, files, _ = LAYOUTS[layout]
        root = cudiag.folder / "root"
        write(root / "proc/self/cgroup", f"{groups}\n")
        paths = [root / "sys/fs/cgroup" / name for name in files]
        for path in paths:
            write(path, "")
        counters = {"machine": root / "proc/vmstat"} | ({"cgroup": paths[0]} if paths else {})
        for counter in counters.values():
            write(counter, "oom 3\noom_kill 3\n")

        job = cudiag.start(worker, "ready", "pause", LD_PRELOAD=other_root, OTHER_ROOT=root)
        pid = job.ready()
        for scope in counters.keys() & rising:
            write(counters[scope], "oom 4\noom_kill 4\n")
        os.kill(pid, signal.SIGKILL)
        return job.outcome()

    return kill


@pytest.mark.parametrize(
    ("rising", "is_blamed"),
    [({"machine", "cgroup"}, True), ({"machine"}, False), (set(), False)],
    ids=["job", "other", "none"],
)
def test_out_of_memory_killer_is_named_only_if_it_struck_the_job(kill_worker, rising, is_blamed):
    outcome = kill_worker("v2", rising)
    assert (outcome.status, outcome.printed) == (-signal.SIGKILL, ["error[killed]"])
    assert ("SIGKILL, probably for want of the host's memory" in outcome.stderr) == is_blamed


@pytest.mark.parametrize("layout", LAYOUTS)
def test_count_is_the_jobs_only_where_its_own_group_keeps_it(kill_worker, layout):
    assert death_in(kill_worker(layout, {"machine", "cgroup"}))["memory_killer"] == LAYOUTS[layout][-1]
