"""CuPy on weir."""

import cupy

import weir.cupy

weir.set_option("device.limit", "8GiB")
weir.cupy.install()

field = cupy.zeros((1000, 1000))
field[0] = 1
for _ in range(100):
    field[1:-1, 1:-1] = (field[:-2, 1:-1] + field[2:, 1:-1] + field[1:-1, :-2] + field[1:-1, 2:]) / 4

print(f"mean {float(field.mean()):.6f}, with {weir.stats().held_bytes} bytes held by weir")
print(f"CuPy's own pool holds {cupy.get_default_memory_pool().total_bytes()} bytes")
