"""A job uses the GPU, forks a child that exits and one that runs a tool, and then replaces itself and goes on."""

import os
import sys

import cupy


def work(name):
    values = cupy.arange(1000, dtype=cupy.float64)
    for _ in range(100):
        values = cupy.sqrt(values + 1)
    print(f"result {name} 1e-9 {values.get().sum()}", flush=True)


def in_child(action):
    child = os.fork()
    if not child:
        action()
    assert os.waitpid(child, 0)[1] == 0


if "resumed" in sys.argv:
    work("after_exec")
else:
    work("before_fork")
    in_child(lambda: os._exit(0))
    in_child(lambda: os.execvp("true", ["true"]))
    work("after_fork")
    os.execv(sys.executable, [sys.executable, __file__, "resumed"])
