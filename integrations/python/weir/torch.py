"""PyTorch's CUDA memory from weir."""

import ctypes
import os
import warnings
from typing import NoReturn

import torch

from weir import _captures, _torch_hooks

__all__ = ["install"]

_installed = False


def install() -> None:
    """Makes PyTorch take device memory from weir, for good. Call it before PyTorch first uses a GPU."""
    global _installed
    if _installed:
        return
    if torch.version.cuda is None:
        raise RuntimeError(f"weir.torch needs a CUDA build of PyTorch, which {torch.__version__} is not")
    if torch.cuda.is_initialized():
        raise RuntimeError(
            "PyTorch has started CUDA already, and keeps its allocator; call weir.torch.install() earlier"
        )
    allocator = torch.cuda.memory.CUDAPluggableAllocator(_torch_hooks.PATH, "weir_torch_malloc", "weir_torch_free")
    hooks = allocator.allocator()
    hooks.set_record_stream_fn(_torch_hooks.address("record_stream"))
    hooks.set_reset_fn(_torch_hooks.address("empty_cache"))
    hooks.set_base_alloc_fn(_torch_hooks.address("base"))
    hooks.set_memory_fraction_fn(_torch_hooks.address("set_fraction"))
    # At exit PyTorch would destroy the allocator first, and then use it to free the tensors that it had sent.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(hooks))
    _switch_to(allocator)
    _answer_statistics()
    _follow_graphs()
    _installed = True


def _switch_to(allocator: torch.cuda.memory.CUDAPluggableAllocator) -> None:
    torch_cuda = ctypes.CDLL("libtorch_cuda.so", os.RTLD_NOLOAD)
    _torch_hooks.library.weir_torch_prepare(torch_cuda._handle)
    torch.cuda.memory.change_current_allocator(allocator)
    if not _torch_hooks.library.weir_torch_bind(torch_cuda._handle):
        warnings.warn(
            f"PyTorch {torch.__version__} lacks a symbol that weir uses: running out of memory may raise a plain "
            "RuntimeError, cudnn.benchmark may raise, and memory on side streams may be reused late",
            stacklevel=3,
        )


def _follow_graphs() -> None:
    """The allocator's pool hooks will not do: PyTorch never says that a capture has ended if it failed."""
    _captures.watch(
        torch.cuda.CUDAGraph, "capture_begin", "capture_end", lambda _: torch.cuda.current_stream().cuda_stream
    )
    for name in (
        "_cuda_beginAllocateCurrentThreadToPool",
        "_cuda_checkPoolLiveAllocations",
        "_cuda_getCheckpointState",
        "_cuda_setCheckpointPoolState",
    ):
        if hasattr(torch._C, name):
            setattr(torch._C, name, _refuse_graph_trees)


def _refuse_graph_trees(*_: object) -> NoReturn:
    """They make tensors over freed blocks, which only PyTorch's own allocator can bring back to life."""
    raise RuntimeError(
        "torch.compile's CUDA graphs need checkpoints of PyTorch's own allocator, which weir has replaced; compile "
        'with mode="default" or "max-autotune-no-cudagraphs", and capture the result with torch.cuda.graph'
    )


def _answer_statistics() -> None:
    """PyTorch has no hook for its statistics, and would raise. All its functions that read them call these."""
    replacements = {
        "_cuda_memoryStats": _torch_hooks.memory_stats,
        "_cuda_resetPeakMemoryStats": _torch_hooks.reset_peaks,
        "_cuda_resetAccumulatedMemoryStats": _torch_hooks.reset_totals,
        # torch.accelerator would go on asking the caching allocator.
        "_accelerator_getDeviceStats": _torch_hooks.memory_stats,
        "_accelerator_resetPeakStats": _torch_hooks.reset_peaks,
        "_accelerator_resetAccumulatedStats": _torch_hooks.reset_totals,
        "_accelerator_emptyCache": torch.cuda.empty_cache,
        "_accelerator_isAllocatorInitialized": torch.cuda.is_initialized,
    }
    for name, function in replacements.items():
        if hasattr(torch._C, name):
            setattr(torch._C, name, function)
