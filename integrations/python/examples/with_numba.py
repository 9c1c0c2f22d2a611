"""Numba on weir."""

import numpy
from numba import cuda

import weir.numba

weir.numba.install()


@cuda.jit
def double(values):
    index = cuda.grid(1)
    if index < values.size:
        values[index] *= 2


values = cuda.to_device(numpy.ones(1_000_000))
double.forall(values.size)(values)
print(f"sum {values.copy_to_host().sum():.0f}, with {weir.stats().live_bytes} bytes from weir")
