"""CuPy kernels take cells from a schedule in which one was never filled in. Usage: heat.py source|probe"""

import sys

import cupy
import numpy

CELLS, STEPS, UNSET = 4096, 120, 1 << 40
INJECT = """
extern "C" __global__ void inject_heat(float *field, const long long *cells)
{
    atomicAdd(field + cells[threadIdx.x], 1.0f);
}
"""


class Rod:
    def __init__(self):
        self.field = cupy.zeros(CELLS, cupy.float32)
        self.inject = cupy.RawKernel(INJECT, "inject_heat")
        self.probe = cupy.ElementwiseKernel("int64 cell, raw float32 u", "float32 t", "t = u[cell]", "read_probes")

    def step(self, sources, probes):
        self.inject((1,), (len(sources),), (self.field, sources))
        self.field[1:-1] += 0.2 * (self.field[2:] + self.field[:-2] - 2 * self.field[1:-1])
        return self.probe(probes, self.field)


random = numpy.random.default_rng(0)
schedule = {name: random.integers(CELLS, size=(STEPS, 32)) for name in ("source", "probe")}
schedule[sys.argv[1]][85, 3] = UNSET
sources, probes = cupy.asarray(schedule["source"]), cupy.asarray(schedule["probe"])
rod = Rod()
readings = [rod.step(sources[step], probes[step]) for step in range(STEPS)]
print(readings[-1].get())
