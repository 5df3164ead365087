"""One process of gpu.py. For each line "LOAD STATE...", where the states are switch.c's, it takes a turn of that load
with cudiag in each state, and prints the microseconds that a step took in each.

First it prints its pid, once it is ready.
"""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from loads import prepared

LIBRARY, FOLDER = map(Path, sys.argv[1:])


@cache
def switch() -> Callable[[str], object]:
    if os.getenv("LD_PRELOAD") != str(LIBRARY):
        return lambda state: None
    symbols = subprocess.check_output(["nm", LIBRARY], text=True).split()
    offsets = {name: int(symbols[symbols.index(name) - 2], 16) for name in ("bindings", "cudiag_api")}
    base = ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(None), "cudiag_api")) - offsets["cudiag_api"]
    function = ctypes.CDLL(str(FOLDER / "libswitch.so")).switch_cudiag
    return lambda state: function(ctypes.c_void_p(base + offsets["bindings"]), state.encode())


def microseconds(name: str, state: str) -> float:
    run, count = prepared(name, FOLDER)
    switch()(state)
    torch.cuda.synchronize()
    start = time.perf_counter()
    run(count)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    switch()("on")
    return elapsed / count * 1e6


def main() -> None:
    # cuBLAS complains on standard output.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if os.getenv("RECORD_MEMORY_HISTORY"):
        torch.cuda.memory._record_memory_history(max_entries=100_000)
    print(os.getpid(), file=answers, flush=True)
    for line in sys.stdin:
        name, *states = line.split()
        prepared(name, FOLDER)
        print(*[microseconds(name, state) for state in states], file=answers, flush=True)


if __name__ == "__main__":
    main()
