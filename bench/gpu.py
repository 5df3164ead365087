"""What cudiag and the vendor's switches cost on a GPU. Usage: gpu.py LIBRARY FOLDER [BASELINE]

With BASELINE, another build of the library, it only compares the two.
Each way of running is a process of its own, and they take turns on the same CPUs.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from figures import added, interval, ratio, show

LIBRARY, FOLDER, *BASELINE = (Path(argument).resolve() for argument in sys.argv[1:])
HERE = Path(__file__).resolve().parent
CPUS = sorted(os.sched_getaffinity(0))
CUDIAG = {"LD_PRELOAD": str(LIBRARY)}
WAYS = {
    "a second bare process": {},
    "cudiag": CUDIAG,
    "CUDIAG_CHECK=1": {**CUDIAG, "CUDIAG_CHECK": "1"},
    "CUDIAG_PINPOINT=1": {**CUDIAG, "CUDIAG_PINPOINT": "1"},
    "CUDIAG_TRACE=1": {**CUDIAG, "CUDIAG_TRACE": "1"},
    "cuBLAS's logger": {"CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "cublas.log"},
    "CUDA_LAUNCH_BLOCKING=1": {"CUDA_LAUNCH_BLOCKING": "1"},
}
LOADS = {
    "gemm": "small GEMMs from PyTorch",
    "c-gemm": "a C loop of cublasSgemm",
    "c-launch": "a C loop of empty launches",
    "deep-gemm": "small GEMMs from a stack 20 deep",
    "large-gemm": "large GEMMs",
    "graph": "a graph's replay",
    "training": "a training step",
    "jax": "a JAX step",
}


class Worker:
    def __init__(self, settings: dict[str, str], folder: str):
        self.process = subprocess.Popen(
            [sys.executable, HERE / "gpu_worker.py", LIBRARY, FOLDER],
            env={**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1", **settings},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def answer(self) -> list[float]:
        assert self.process.stdout
        return [float(word) for word in self.process.stdout.readline().split()]

    def times(self, load: str, *states: str) -> list[float]:
        os.sched_setaffinity(self.process.pid, CPUS if load.startswith("threads") else CPUS[-1:])
        print(load, *states, file=self.process.stdin, flush=True)
        return self.answer()

    def on_and_off(self, load: str, pairs: int) -> tuple[list[float], list[float]]:
        """The orders alternate, so that a drift favours neither."""
        states = ["on", "off", "off", "on"] * (pairs // 2)
        turns = list(zip(states, self.times(load, *states), strict=True))
        return [took for state, took in turns if state == "on"], [took for state, took in turns if state == "off"]


@contextmanager
def started(ways: dict[str, dict[str, str]], folder: str) -> Iterator[tuple[Worker, dict[str, Worker]]]:
    """A bare process, and one for each way."""
    bare = Worker({}, folder)
    workers = {way: Worker(settings, folder) for way, settings in ways.items()}
    for worker in (bare, *workers.values()):
        worker.answer()
    yield bare, workers
    for worker in (bare, *workers.values()):
        worker.process.communicate()


def within_one_process(workers: dict[str, Worker]) -> None:
    worker = workers["cudiag"]
    for load, title in LOADS.items():
        on, off = worker.on_and_off(load, 200 if load in ("training", "large-gemm") else 400)
        show(f"{title}, {statistics.median(off):.2f} us", ratio(on, off))
    for way in ("CUDIAG_CHECK=1", "CUDIAG_TRACE=1"):
        show(f"{LOADS['gemm']}, {way}", ratio(*workers[way].on_and_off("gemm", 200)))
    for threads in (1, 16):
        on, off = ([each * 1e3 for each in times] for times in worker.on_and_off(f"threads-{threads}", 12))
        show(f"a recorded call, on {threads} threads at once", added(on, off, "ns"))
    show("a refused allocation, 10,000 in a row", added(*worker.on_and_off("refused", 4), "us"))
    show("from a failure to its diagnostic", f"{worker.times('failure', 'on')[0] / 1e3:.0f} ms")


def between_processes(bare: Worker, workers: dict[str, Worker], load: str, turns: int) -> None:
    times: dict[Worker, list[float]] = {worker: [] for worker in (bare, *workers.values())}
    for number in range(turns):
        for worker in list(times)[:: 1 if number % 2 else -1]:
            # The first turn warms the caches that the other processes have used.
            times[worker].append(worker.times(load, "on", "on")[1])
    for way, worker in workers.items():
        show(f"{LOADS[load]}, {way}", ratio(times[worker], times[bare]))


def start_up(folder: str) -> float:
    """Milliseconds in cudiag up to the first GEMM's end. Two starts differ by a second, so this counts samples."""
    command: list[str | Path] = [sys.executable, HERE / "sample.py", LIBRARY, FOLDER, "start-up"]
    profile = subprocess.check_output(command, env={**os.environ, **CUDIAG}, cwd=folder, text=True)
    return float(re.findall(r"([\d.]+) ms of", profile)[0])


def compare(folder: str) -> None:
    """Processes differ by about as much as the builds do, so each build runs in two."""
    ways = {way: WAYS[way] for way in ("a second bare process", "CUDIAG_PINPOINT=1")}
    for number in (1, 2):
        ways |= {f"cudiag {number}": CUDIAG, f"the baseline {number}": {"LD_PRELOAD": str(BASELINE[0])}}
    with started(ways, folder) as (bare, workers):
        for load, turns in {"deep-gemm": 200, "training": 70, "large-gemm": 20, "graph": 20}.items():
            between_processes(bare, workers, load, turns)


def measure(folder: str) -> None:
    with started(WAYS, folder) as (bare, workers):
        print("Between processes, to a bare one:")
        between_processes(bare, workers, "gemm", 60)
        print("Within one process, cudiag on to off:")
        within_one_process(workers)
    show("import torch and the first GEMM", interval([start_up(folder) for _ in range(7)], 1) + " ms in cudiag")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (compare if BASELINE else measure)(folder)


if __name__ == "__main__":
    main()
