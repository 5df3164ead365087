"""What cudiag and the other ways to the same answers cost on a GPU. Usage: gpu.py LIBRARY FOLDER [BASELINE]

BASELINE is another build of the library. Each way of running has processes of its own, which take turns on one CPU.
"""

import operator
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from figures import added, interval, ratio, show

LIBRARY, FOLDER, *BASELINE = (Path(argument).resolve() for argument in sys.argv[1:])
HERE = Path(__file__).resolve().parent
CPUS = sorted(os.sched_getaffinity(0))
CUDIAG = {"LD_PRELOAD": str(LIBRARY)}
BUILDS = {"bare": {}, "cudiag": CUDIAG} | ({"the baseline": {"LD_PRELOAD": str(BASELINE[0])}} if BASELINE else {})
# Two processes differ by about as much as cudiag costs.
PROCESSES_PER_BUILD = 10
PROCESSES_FOR_LARGE_LOADS = 3
OTHER_WAYS = {
    "CUDIAG_CHECK=1": {**CUDIAG, "CUDIAG_CHECK": "1"},
    "CUDIAG_PINPOINT=1": {**CUDIAG, "CUDIAG_PINPOINT": "1"},
    "CUDIAG_TRACE=1": {**CUDIAG, "CUDIAG_TRACE": "1", "CPU_COUNT": "4"},
    "CUDIAG_TRACE=1 with no CPU to spare": {**CUDIAG, "CUDIAG_TRACE": "1"},
    "cuBLAS's logger": {"CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "cublas.log"},
    "CUDA_LAUNCH_BLOCKING=1": {"CUDA_LAUNCH_BLOCKING": "1"},
    "PyTorch's memory history": {"RECORD_MEMORY_HISTORY": "1"},
    "compute-sanitizer": {"RUN_UNDER": "compute-sanitizer --log-file sanitizer.log"},
}
# What it would save to see less.
LESSER_STATES = {"without-getters": "with no hook on getters", "one-layer": "with launches seen only in the driver"}
TURNS = {"gemm": 40, "deep-gemm": 40, "c-launch": 40, "training": 30, "graph": 12, "large-gemm": 12}
TURNS_OF_LARGE_LOADS = {"generate": 6}
ROUNDS_WITHIN_ONE_PROCESS = {"gemm": 500, "deep-gemm": 250, "c-launch": 500, "graph": 100, "training": 250}
OTHER_WAYS_TURNS = {"gemm": 20, "training": 4}
LOADS = {
    "gemm": "small GEMMs from PyTorch",
    "c-launch": "a C loop of empty launches",
    "deep-gemm": "small GEMMs from a stack 20 deep",
    "large-gemm": "large GEMMs",
    "graph": "a graph's replay",
    "training": "a training step",
    "generate": "a transformers model that generates",
}


class Worker:
    def __init__(self, settings: dict[str, str], folder: str):
        self.process = subprocess.Popen(
            [*settings.get("RUN_UNDER", "").split(), sys.executable, HERE / "gpu_worker.py", LIBRARY, FOLDER],
            env={**os.environ, "OMP_NUM_THREADS": "1", **settings},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.cpus = CPUS[-int(settings.get("CPU_COUNT", 1)) :]
        self.pid = int(self.answer()[0])

    def answer(self) -> list[float]:
        assert self.process.stdout
        return [float(word) for word in self.process.stdout.readline().split()]

    def times(self, load: str, *states: str) -> list[float]:
        """With no states, it only prepares the load."""
        os.sched_setaffinity(self.pid, CPUS if load.startswith("threads") or not states else self.cpus)
        print(load, *states, file=self.process.stdin, flush=True)
        return self.answer()

    def in_states(self, load: str, states: list[str], rounds: int) -> list[list[float]]:
        """The times of each state. Their order in a round is drawn anew, so that a drift favours none."""
        draw = random.Random(0)
        order = [state for _ in range(rounds) for state in draw.sample(states, len(states))]
        turns = list(zip(order, self.times(load, *order), strict=True))
        return [[took for state, took in turns if state == wanted] for wanted in states]

    def on_and_off(self, load: str, rounds: int) -> tuple[list[float], list[float]]:
        on, off = self.in_states(load, ["on", "off"], rounds)
        return on, off


def take_turns(workers: list[Worker], load: str, turns: int) -> dict[Worker, list[float]]:
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(lambda worker: worker.times(load), workers))
    times: dict[Worker, list[float]] = {worker: [] for worker in workers}
    for number in range(turns):
        for worker in workers[:: 1 if number % 2 else -1]:
            # The first turn warms the caches that the other processes have used.
            times[worker].append(worker.times(load, "on", "on")[1])
    return times


def compare_builds(builds: dict[str, list[Worker]], load: str, turns: int) -> None:
    """Gives the mean of each build's processes, and the least and the greatest of them, to the mean of the bare."""
    times = take_turns([worker for row in zip(*builds.values(), strict=True) for worker in row], load, turns)
    bare = [statistics.mean(turn) for turn in zip(*(times[worker] for worker in builds["bare"]), strict=True)]
    print(f"{LOADS[load]}, {statistics.median(bare):.1f} us:")
    medians = {worker: statistics.median(map(operator.truediv, its, bare)) for worker, its in times.items()}
    usual = statistics.mean(medians[worker] for worker in builds["bare"])
    for build, workers in builds.items():
        ratios = [medians[worker] / usual for worker in workers]
        show(f"    {build}", f"{statistics.mean(ratios):.3f} times, from {min(ratios):.3f} to {max(ratios):.3f}")


def compare_ways(bare: Worker, ways: dict[str, Worker], load: str) -> None:
    times = take_turns([bare, *ways.values()], load, OTHER_WAYS_TURNS[load])
    for way, worker in ways.items():
        show(f"{LOADS[load]}, {way}", ratio(times[worker], times[bare]))


def within_one_process(worker: Worker, ways: dict[str, Worker]) -> None:
    for load, rounds in ROUNDS_WITHIN_ONE_PROCESS.items():
        on, off, *lesser = worker.in_states(load, ["on", "off", *LESSER_STATES], rounds)
        show(f"{LOADS[load]}, {statistics.median(off):.2f} us", ratio(on, off))
        for meaning, times in zip(LESSER_STATES.values(), lesser, strict=True):
            show(f"    {meaning}", ratio(times, off))
    for way in ("CUDIAG_CHECK=1", "CUDIAG_TRACE=1"):
        show(f"{LOADS['gemm']}, {way}", ratio(*ways[way].on_and_off("gemm", 250)))
    for threads in (1, 16):
        on, off = ([each * 1e3 for each in times] for times in worker.on_and_off(f"threads-{threads}", 6))
        show(f"a recorded call, on {threads} threads at once", added(on, off, "ns"))
    show("a refused allocation, 10,000 in a row", added(*worker.on_and_off("refused", 4), "us"))
    show("from a failure to its diagnostic", f"{worker.times('failure', 'on')[0] / 1e3:.0f} ms")


def start_up(folder: str) -> float:
    """Milliseconds in cudiag up to the first GEMM's end. Two starts differ by a second, so this counts samples."""
    command: list[str | Path] = [sys.executable, HERE / "sample.py", LIBRARY, FOLDER, "start-up"]
    profile = subprocess.check_output(command, env={**os.environ, **CUDIAG}, cwd=folder, text=True)
    return float(re.findall(r"([\d.]+) ms of", profile)[0])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(CPUS)) as pool:
        # The builds start in turn, so that none has all of the first contexts.
        rows = [
            {build: pool.submit(Worker, settings, folder) for build, settings in BUILDS.items()}
            for _ in range(PROCESSES_PER_BUILD)
        ]
        ways = dict(zip(OTHER_WAYS, pool.map(lambda way: Worker(way, folder), OTHER_WAYS.values()), strict=True))
        builds = {build: [row[build].result() for row in rows] for build in BUILDS}
        print("Between processes, to bare ones:")
        for load, turns in TURNS.items():
            compare_builds(builds, load, turns)
        fewer = {build: workers[:PROCESSES_FOR_LARGE_LOADS] for build, workers in builds.items()}
        for load, turns in TURNS_OF_LARGE_LOADS.items():
            compare_builds(fewer, load, turns)
        for load in OTHER_WAYS_TURNS:
            compare_ways(builds["bare"][0], {"cudiag": builds["cudiag"][0], **ways}, load)
        print("Within one process, cudiag on to off:")
        within_one_process(builds["cudiag"][0], ways)
        everyone = [*ways.values(), *(worker for workers in builds.values() for worker in workers)]
        list(pool.map(lambda worker: worker.process.communicate(), everyone))
        show("import torch and the first GEMM", interval(list(pool.map(start_up, [folder] * 5)), 1) + " ms in cudiag")


if __name__ == "__main__":
    main()
