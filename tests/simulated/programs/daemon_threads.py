"""End while daemon threads have allocations refused, so that Python frees their state under them."""

import ctypes
import threading

runtime = ctypes.CDLL("libcudart.so.12")
started = threading.Barrier(5)


def refuse(depth):
    if depth:
        return refuse(depth - 1)
    started.wait()
    while True:
        runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1 << 44))


for _ in range(4):
    threading.Thread(target=refuse, args=[90], daemon=True).start()
started.wait()
