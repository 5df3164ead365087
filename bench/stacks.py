"""What a launch costs with its stack noted, and whether memory stays flat. Run under the preload: stacks.py FOLDER"""

import _thread
import ctypes
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

launch_loop = ctypes.CDLL(f"{sys.argv[1]}/liblaunch_loop.so").launch_loop
LAUNCHES = 100_000
ROUNDS = 15
DISTINCT_STACKS = 100_000
LAUNCHES_PER_STACK = 1000


def least_nanoseconds(launch: Callable[[int], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        launch(LAUNCHES)
        times.append(time.process_time() - start)
    return min(times) / LAUNCHES * 1e9


def nested(depth: int, file: str) -> Any:
    """A function that launches from so many different functions."""
    scope = {"f0": launch_loop}
    source = "".join(f"def f{level + 1}(count):\n    f{level}(count)\n" for level in range(depth))
    exec(compile(source, file, "exec"), scope)
    return scope[f"f{depth}"]


def without_python_frames(count: int) -> None:
    """The new thread's function is C's own."""
    _thread.start_new_thread(launch_loop, (count,))
    while len(list(Path("/proc/self/task").iterdir())) > 1:
        time.sleep(0.01)


def branch(bits: int, depth: int) -> None:
    if not depth:
        launch_loop(LAUNCHES_PER_STACK)
    elif bits & 1:
        branch(bits >> 1, depth - 1)
    else:
        branch(bits >> 1, depth - 1)


def show_times() -> None:
    installed = partial(nested, file="/usr/lib/python3/site-packages/package/module.py")
    for name, launch in {
        "12 native frames or fewer": without_python_frames,
        "20 frames, 17 of them installed": installed(17),
        "20 frames of the user's": nested(17, "/home/user/project/train.py"),
        "100 frames, 97 of them installed": installed(97),
    }.items():
        print(f"{name:40}{least_nanoseconds(launch):6.0f} ns a launch")


def show_memory() -> None:
    for number in range(1, DISTINCT_STACKS + 1):
        branch(number, DISTINCT_STACKS.bit_length())
        if number % (DISTINCT_STACKS // 4) == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"{number:,} stacks, {number * LAUNCHES_PER_STACK:,} launches: {peak:,} KiB at most")


if __name__ == "__main__":
    show_times()
    show_memory()
