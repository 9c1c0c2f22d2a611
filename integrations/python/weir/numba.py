"""Numba's device memory from weir. Call install(), or set NUMBA_CUDA_MEMORY_MANAGER=weir.numba."""

import ctypes
import weakref
from typing import Any

from numba import cuda
from numba.cuda.cudadrv import driver

from weir import _native
from weir._error import is_out_of_memory

__all__ = ["MemoryManager", "install"]

_CUDA_ERROR_OUT_OF_MEMORY = 2


class MemoryManager(cuda.GetIpcHandleMixin, cuda.HostOnlyCUDAMemoryManager):  # type: ignore[misc]
    """The plugin for one context. Numba names no stream, so a block is reused only after all work queued before.

    The mixin exports the driver's allocation around a block, with the block's offset in it.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._blocks: set[_native.Block] = set()
        self._initialized = False

    @property
    def interface_version(self) -> int:
        return 1

    @property
    def _device(self) -> int:
        return int(self.context.device.id)

    def initialize(self) -> None:
        # Numba calls this again and again.
        if not self._initialized:
            self.deallocations.memory_capacity = self.get_memory_info().total
            self._initialized = True

    def memalloc(self, size: int) -> cuda.MemoryPointer:
        try:
            block = self._allocate(size)
        except driver.CudaAPIError:
            self.deallocations.clear()
            block = self._allocate(size)
        blocks = self._blocks
        blocks.add(block)

        def free() -> None:
            blocks.discard(block)
            block.free()

        return cuda.MemoryPointer(weakref.proxy(self.context), ctypes.c_void_p(block.ptr), size, finalizer=free)

    def _allocate(self, size: int) -> _native.Block:
        try:
            return _native.Block(_native.DEVICE, self._device, size or 1)  # Numba cannot hold a NULL.
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise driver.CudaAPIError(_CUDA_ERROR_OUT_OF_MEMORY, f"CUDA_ERROR_OUT_OF_MEMORY: {error}") from error
            raise

    def get_memory_info(self) -> cuda.MemoryInfo:
        """Memory that lies idle in weir counts as free."""
        free, total = _native.device_memory(self._device)
        captured, pending, reusable = (
            _native.stat(f"device.{self._device}.{figure}_bytes") for figure in ("captured", "pending", "reusable")
        )
        idle = max(reusable + pending - captured, 0)  # A graph may go between the readings.
        return cuda.MemoryInfo(free=free + idle, total=total)

    def reset(self) -> None:
        """Frees the context's blocks now. Their arrays may die after a reset, when the addresses have new owners."""
        super().reset()
        while self._blocks:
            self._blocks.pop().free()


_numba_memory_manager = MemoryManager


def install() -> None:
    """Makes Numba take device memory from weir. Call it before Numba first uses a GPU."""
    devices = driver.driver.devices.values()
    contexts = [device.primary_context for device in devices if device.primary_context is not None]
    if any(not isinstance(context.memory_manager, MemoryManager) for context in contexts):
        raise RuntimeError("Numba has a context already, which keeps its allocator; call weir.numba.install() earlier")
    cuda.set_memory_manager(MemoryManager)
