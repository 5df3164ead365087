"""A Pallas kernel reads a page that was evicted."""

import jax
import numpy
from jax import numpy as jnp
from jax.experimental import pallas
from jax.experimental.pallas import triton

# Pallas computes offsets in 64 bits only for an array above 4 GiB, and a shorter offset might land in JAX's pool.
PAGES, WIDTH, ROWS, EVICTED = 8_400_000, 128, 16, 2_000_000_000


def read_page(table, cache, out):
    row = pallas.program_id(0)
    out[row, :] = cache[table[row], :]


@jax.jit
def decode_step(state, table, cache):
    shape = jax.ShapeDtypeStruct(state.shape, state.dtype)
    read = pallas.pallas_call(read_page, out_shape=shape, grid=(ROWS,), compiler_params=triton.CompilerParams())
    return jnp.tanh(state + read(table, cache))


tables = numpy.random.default_rng(0).integers(PAGES, size=(100, ROWS), dtype=numpy.int32)
tables[70, 5] = EVICTED
cache, state = jnp.ones((PAGES, WIDTH)), jnp.zeros((ROWS, WIDTH))
for table in [jax.device_put(table) for table in tables]:
    state = decode_step(state, table, cache)
    state = state * 0.9
print(numpy.asarray(state).sum())
