"""Have allocations refused beside a thread that runs the same code, and print what changed. It runs on Python 3.6."""

import ctypes
import sys
import threading

modules = set(sys.modules)
runtime = ctypes.CDLL("libcudart.so.12")
done = threading.Event()


def layer(depth, refusals):
    if depth:
        return layer(depth - 1, refusals)
    for _ in range(refusals):
        runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1 << 44))


def busy():
    while not done.is_set():
        layer(40, 0)


# A free-threaded 3.13 makes all code immortal when its first thread starts.
first = threading.Thread()
first.start()
first.join()
# A count that drifts down must not free the code.
spares = [layer.__code__] * 10000
before = sys.getrefcount(layer.__code__)
thread = threading.Thread(target=busy)
thread.start()
layer(40, 60)
done.set()
thread.join()
print(sys.getrefcount(layer.__code__) - before, sorted(set(sys.modules) - modules))
sys.exit(1)
