"""CuPy's device, managed and pinned memory from weir."""

from collections.abc import Callable

import cupy

from weir import _captures, _native
from weir._error import is_out_of_memory

__all__ = ["install", "malloc", "malloc_managed", "malloc_pinned"]

_CUDA_ERROR_MEMORY_ALLOCATION = 2


class _ManagedMemory(cupy.cuda.UnownedMemory):  # type: ignore[misc]
    """Does what cupy.cuda.ManagedMemory does, which cannot be the base because it would call cudaFree."""

    identity = "ManagedMemory"

    def prefetch(self, stream: cupy.cuda.Stream, *, device_id: int | None = None) -> None:
        target = self.device_id if device_id is None else device_id
        cupy.cuda.runtime.memPrefetchAsync(self.ptr, self.size, target, stream.ptr)

    def advise(self, advise: int, dev: cupy.cuda.Device) -> None:
        cupy.cuda.runtime.memAdvise(self.ptr, self.size, advise, dev.id)


def _allocator(kind: int, name: str, memory_type: type) -> Callable[[int], cupy.cuda.MemoryPointer]:
    def translate(error: BaseException, size: int) -> BaseException:
        if not is_out_of_memory(error):
            return error
        held = _native.stat(f"{name}.{cupy.cuda.get_device_id()}.held_bytes")
        translated: BaseException = cupy.cuda.memory.OutOfMemoryError(size, held)
        translated.__cause__ = error
        return translated

    return _native.StreamAllocator(
        kind, cupy.cuda.get_current_stream, memory_type, cupy.cuda.MemoryPointer, translate
    ).malloc


malloc = _allocator(_native.DEVICE, "device", cupy.cuda.UnownedMemory)
"""Device memory on the current stream, for cupy.cuda.set_allocator and cupy.cuda.using_allocator."""

malloc_managed = _allocator(_native.MANAGED, "managed", _ManagedMemory)
"""The same for managed memory."""


def malloc_pinned(size: int) -> cupy.cuda.PinnedMemoryPointer:
    """For cupy.cuda.set_pinned_memory_allocator. The memory is reused only once all copies in flight are done."""
    stream = cupy.cuda.get_current_stream()
    # On a capturing stream, weir ties the block to the graph.
    capturing = stream.ptr if stream.ptr and stream.is_capturing() else 0
    try:
        block = _native.Block(_native.PINNED, _native.CURRENT_DEVICE, size, capturing)
    except RuntimeError as error:
        if is_out_of_memory(error):
            # CuPy catches just this one, to fall back on a copy from pageable memory.
            raise cupy.cuda.runtime.CUDARuntimeError(_CUDA_ERROR_MEMORY_ALLOCATION) from error
        raise
    return cupy.cuda.PinnedMemoryPointer(block, 0)


# The allocators can be used without install.
for _stream_type in (cupy.cuda.Stream, cupy.cuda.ExternalStream):
    _captures.watch(_stream_type, "begin_capture", "end_capture", lambda stream: stream.ptr)


def install(*, managed: bool = False) -> None:
    """Makes CuPy take arrays, in device or else managed memory, and pinned buffers from weir from now on."""
    cupy.cuda.set_allocator(malloc_managed if managed else malloc)
    cupy.cuda.set_pinned_memory_allocator(malloc_pinned)
