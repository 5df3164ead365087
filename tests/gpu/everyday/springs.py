"""A broken spring's partner is a marker, which a Numba kernel takes for an index."""

import numpy

# numba-cuda refers to this as it starts, and NumPy 2.5 no longer has it.
vars(numpy).setdefault("row_stack", numpy.vstack)

from numba import cuda  # noqa: E402

MASSES, BROKEN = 1024, 1 << 40


@cuda.jit(lineinfo=True)
def pull(velocity, position, partner):
    mass = cuda.grid(1)
    other = position[partner[mass]]
    velocity[mass] += 0.01 * (other - position[mass])


@cuda.jit(lineinfo=True)
def advance(position, velocity):
    mass = cuda.grid(1)
    position[mass] += 0.01 * velocity[mass]


def simulate(phases):
    position = cuda.to_device(numpy.linspace(0, 1, MASSES))
    velocity = cuda.to_device(numpy.zeros(MASSES))
    for partner in [cuda.to_device(phase) for phase in phases]:
        for _ in range(100):
            pull[MASSES // 128, 128](velocity, position, partner)
            advance[MASSES // 128, 128](position, velocity)
    return position.copy_to_host()


intact = numpy.roll(numpy.arange(MASSES), 1)
torn = intact.copy()
torn[600] = BROKEN
print(simulate([intact, torn]).mean())
