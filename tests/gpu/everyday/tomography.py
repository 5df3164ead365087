"""A ray that misses the image is marked with a huge index, which the library follows. Usage: tomography.py LIBRARY"""

import ctypes
import sys

VIEWS, RAYS, MISSED = 300, 256, 1 << 40
library = ctypes.CDLL(sys.argv[1])


def check(status):
    if status:
        raise RuntimeError(f"the projector failed with status {status}")


def reconstruct(hits):
    check(library.load_scan(hits, VIEWS))
    for view in range(VIEWS):
        library.back_project(view)
        library.damp()
    image = (ctypes.c_float * RAYS)()
    check(library.read_image(image))
    return image


scan = (ctypes.c_long * (VIEWS * RAYS))(*[ray * 7 % RAYS for ray in range(VIEWS * RAYS)])
scan[210 * RAYS + 17] = MISSED
print(sum(reconstruct(scan)))
