"""A region is nearly all holes, and looking at it must not fill them."""

import os
import signal
from pathlib import Path

import pytest
from harness import PROGRAMS, death_in
from support import compile_c

STEPS = ["scale", "launch=kernel", "mark=step 7", "reduce", "ready", "join"]


@pytest.fixture(scope="module")
def costly_holes(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("holes") / "holes.so", "-shared", "-fPIC", PROGRAMS / "costly_holes.c")


def pages_filled(counts):
    reads = counts.read_text().split()
    assert reads
    return sum(map(int, reads))


@pytest.mark.parametrize("first_steps", [[], ["close"]], ids=["by its descriptor", "through its memory"])
def test_peek_leaves_the_black_box_as_large_as_it_was(cudiag, worker, first_steps):
    job = cudiag.start(worker, *first_steps, *STEPS)
    pid = job.ready()
    (black_box,) = [link for link in Path(f"/proc/{job.pid}/fd").iterdir() if "cudiag-run" in str(link.readlink())]
    before = black_box.stat().st_blocks
    assert "has been in ncclAllReduce" in cudiag("peek", pid).stdout
    assert black_box.stat().st_blocks == before


def test_peek_reads_no_hole(cudiag, worker, costly_holes, tmp_path):
    seen = cudiag("peek", cudiag.start(worker, *STEPS).ready(), LD_PRELOAD=costly_holes, HOLES=tmp_path / "counts")
    assert "has been in ncclAllReduce" in seen.stdout
    assert pages_filled(tmp_path / "counts") == 0


def test_post_mortem_reads_no_hole(cudiag, worker, costly_holes, tmp_path):
    job = cudiag.start(worker, *STEPS, LD_PRELOAD=costly_holes, HOLES=tmp_path / "counts")
    os.kill(job.ready(), signal.SIGKILL)
    assert death_in(job.outcome())["threads"][0]["calls"][0]["function"] == "ncclAllReduce"
    assert pages_filled(tmp_path / "counts") == 0
