"""Hangs of real PyTorch jobs and of a graph, judged again by today's rules."""

import importlib.util
import re
import subprocess

import pytest
from recorded.record import LOGS, replay
from support import COMMAND, ROOT, read_log

# The causes of each log's failures, and the first line of each one's origin.
HANGS = {
    "hang_spin": (["hang"], ["spin.py:20"]),
    "hang_in_graph": (["hang"], []),
    "hang_stalled_rank.r0": (["hang", "peer-failed"], []),
    "hang_stalled_rank.r1": (["hang"], ["ranks.py:32"]),
    "hang_extra_collective.r1": (["hang", "collective-mismatch"], ["ranks.py:37"]),
}


@pytest.mark.parametrize("name", HANGS)
def test_the_whole_message(name):
    log = LOGS / f"{name}.log"
    read_log(log)
    message = replay(log)

    assert message == (LOGS / f"{name}.txt").read_text()
    assert re.findall(r"^cudiag: \w+\[([a-z-]+)\]", message, re.MULTILINE) == HANGS[name][0]
    assert re.findall(r"^  origin +(?:rank \d, )?(\S+)", message, re.MULTILINE) == HANGS[name][1]


@pytest.mark.parametrize("has_log", [True, False])
def test_the_report_on_many_ranks_with_sub_groups(tmp_path, has_log):
    """This is the benchmark's job, at a small size."""
    specification = importlib.util.spec_from_file_location("benchmark", ROOT / "bench/report.py")
    benchmark = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(benchmark)
    benchmark.write_hang(tmp_path, ranks=64, culprit=41)
    if not has_log:
        next(tmp_path.glob("*-r41-*")).unlink()
    text = subprocess.check_output([COMMAND, "report", tmp_path], text=True)

    assert f"rank 41 {'' if has_log else 'probably '}never reached AllReduce 11; ranks 0-40,42-63 have waited" in text
    assert ("ranks.py:32 in load" in text) == has_log
