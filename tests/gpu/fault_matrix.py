#!/usr/bin/env python3
"""Cross kinds of fault with ways of noticing one on a GPU. Each must end with the core dump as in a bare run."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from attempts import attempt_all
from verdicts import HEADLINE, MESSAGE

SOURCE = Path(__file__).resolve().parent / "native/fault_matrix.cu"
# These two are in the order of the program's enums.
KINDS = [
    "load",
    "store",
    "atomic",
    "misaligned",
    "assert",
    "trap",
    "shared_range",
    "stack_overflow",
    "wild_call",
]
WAYS = [
    "stream_sync",
    "device_sync",
    "event_sync",
    "polled_event",
    "blocking_copy",
    "launch_loop",
    "free",
    "graph_replay",
]
RUNTIMES = ["shared", "static"]
SAMPLE_SIZE = 24
# Permissions don't stop root, but nobody can make a file in /proc.
UNUSABLE_TMPDIRS = {"read_only_tmpdir": "/proc", "missing_tmpdir": "missing/tmp"}


def sample():
    """Has every kind and every way with each runtime, and no pair twice."""
    for number in range(SAMPLE_SIZE):
        lap, kind = divmod(number, len(KINDS))
        yield KINDS[kind], WAYS[(number + lap) % len(WAYS)], RUNTIMES[lap % len(RUNTIMES)]


def observe(command, folder, tmpdir, preload):
    """Returns what a user could tell two runs apart by, and the causes that cudiag printed."""
    with tempfile.TemporaryDirectory() as empty:
        variables = {
            "LD_PRELOAD": preload,
            "TMPDIR": str(Path(empty, tmpdir)),
            "CUDIAG_DIR": str(folder),
            "CUDIAG_PINPOINT": "1",
        }
        done = subprocess.run(
            command, cwd=empty, env={**os.environ, **variables}, capture_output=True, text=True, timeout=45, check=False
        )
        files_left = sorted(os.listdir(empty))
    (folder / ("output.txt" if preload else "bare.txt")).write_text(done.stdout + done.stderr)
    seen = {name: value for name, _, value in (line.partition(" ") for line in done.stdout.splitlines())}
    stderr = [line for line in MESSAGE.sub("", done.stderr).splitlines() if line]
    return {**seen, "exit": done.returncode, "stderr": stderr, "files_left": files_left}, HEADLINE.findall(done.stderr)


def compare(library, program, kind, way, folder, tmpdir="."):
    command = [program, str(KINDS.index(kind)), str(WAYS.index(way))]
    bare, _ = observe(command, folder, tmpdir, "")
    assert bare["exit"] == 1, f"the bare run noticed no fault: {bare}"
    seen, causes = observe(command, folder, tmpdir, str(library))
    problems = [
        f"{name} is {seen.get(name)}, and {bare.get(name)} bare"
        for name in bare | seen
        if seen.get(name) != bare.get(name)
    ]
    expected = "earlier-assert" if kind == "assert" else "earlier-fault"
    if set(causes) != {expected}:
        problems.append(f"expected {expected}, got {', '.join(causes) or 'nothing'}")
    assert not problems, "; ".join(problems)
    return f"status {bare['first_status']}"


def build(folder):
    nvcc = ["nvcc", "-std=c++17", "-arch=native", "-g", "-lineinfo"]
    rpath = f"-Xlinker=-rpath={os.getenv('CUDA_HOME', '/usr/local/cuda')}/lib64"
    subprocess.run([*nvcc, "-c", SOURCE, "-o", "program.o"], cwd=folder, check=True)
    for runtime in RUNTIMES:
        link = [*nvcc, "--no-device-link", f"--cudart={runtime}", rpath, "program.o", "-o", runtime]
        subprocess.run(link, cwd=folder, check=True)


def plan(library, programs, triples):
    cases = {
        f"{kind}-{way}-{runtime}": partial(compare, library, programs / runtime, kind, way)
        for kind, way, runtime in triples
    }
    for name, tmpdir in UNUSABLE_TMPDIRS.items():
        cases[name] = partial(compare, library, programs / "shared", "store", "stream_sync", tmpdir=tmpdir)
    return cases


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudiag", type=Path, help="the command, with the library beside it")
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help="run each KIND-WAY-RUNTIME that contains one of these")
    parser.add_argument("--all", action="store_true", help=f"run every pair with each runtime, not {SAMPLE_SIZE}")
    args = parser.parse_intermixed_args()
    triples = itertools.product(KINDS, WAYS, RUNTIMES) if args.all or args.names else sample()
    with tempfile.TemporaryDirectory() as programs:
        cases = plan(args.cudiag.resolve().with_name("libcudiag.so"), Path(programs), triples)
        if args.names:
            cases = {name: case for name, case in cases.items() if any(part in name for part in args.names)}
        if not cases:
            parser.error(f"no such case: {', '.join(args.names)}")
        build(programs)
        # Processes that fault on one GPU at the same time can stall each other for 10 s, even without cudiag.
        return attempt_all(cases, args.out.resolve() / "fault_matrix", at_once=1)


if __name__ == "__main__":
    sys.exit(main())
