"""Sets off the kernel's real out-of-memory killer in a small cgroup. Only `make test-memory-killer` runs this."""

import os
import signal
from pathlib import Path

import pytest
from harness import wait_until
from support import COMMAND


@pytest.fixture
def small_cgroup():
    """One inside the tests' own, so that the limits on that still hold."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    above, limit = (
        (f"memory{groups['memory']}", "memory.limit_in_bytes") if "memory" in groups else (groups[""], "memory.max")
    )
    group = Path(f"/sys/fs/cgroup/{above}/cudiag-test-{os.getpid()}")
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"no memory cgroup can be made: {error}")
    try:
        if not (group / limit).exists():
            pytest.skip("the memory controller is not delegated to this cgroup")
        (group / limit).write_text("64M")
        for name, value in [("memory.swappiness", "0"), ("memory.swap.max", "0")]:
            if (group / name).exists():
                (group / name).write_text(value)
        yield group
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


@pytest.mark.parametrize(("step", "is_blamed"), [("use-memory=256", True), ("raise=9", False)])
def test_out_of_memory_killer_is_named_only_if_it_struck(small_cgroup, cudiag, worker, step, is_blamed):
    script = f"echo $$ >{small_cgroup}/cgroup.procs && exec {COMMAND} run {worker} {step}"
    outcome = cudiag.spawn(["sh", "-c", script]).outcome()
    assert (outcome.status, outcome.printed) == (-signal.SIGKILL, ["error[killed]"])
    assert ("SIGKILL, probably for want of the host's memory" in outcome.stderr) == is_blamed
