"""Loads libweir_torch.so, and gives its counts the shape of PyTorch's statistics. This does not import PyTorch."""

import ctypes
from pathlib import Path
from typing import Any

from weir import _captures

PATH = str(Path(__file__).with_name("libweir_torch.so"))
library = ctypes.CDLL(PATH)

_GAUGE_FIELDS = ("current", "peak", "allocated", "freed")
_Gauge = ctypes.c_uint64 * len(_GAUGE_FIELDS)


class _Counts(ctypes.Structure):
    _fields_ = (
        ("bytes", _Gauge),
        ("blocks", _Gauge),
        ("held_bytes", _Gauge),
        ("segments", _Gauge),
        ("failures", ctypes.c_uint64),
        ("peak_held_seen", ctypes.c_uint64),
        ("used", ctypes.c_bool),
    )


library.weir_torch_prepare.argtypes = [ctypes.c_void_p]
library.weir_torch_bind.argtypes = [ctypes.c_void_p]
library.weir_torch_bind.restype = ctypes.c_bool
library.weir_torch_counts.argtypes = [ctypes.c_int, ctypes.POINTER(_Counts)]
library.weir_torch_reset_counts.argtypes = [ctypes.c_int, ctypes.c_bool]
library.weir_torch_capture_tie.argtypes = [ctypes.c_void_p]
library.weir_torch_capture_tie.restype = ctypes.c_char_p


def address(hook: str) -> int | None:
    return ctypes.cast(library[f"weir_torch_{hook}"], ctypes.c_void_p).value


def _tie(stream: int) -> None:
    if cause := library.weir_torch_capture_tie(stream):
        raise RuntimeError(
            f"weir cannot keep this graph's memory, so do not replay it: {cause.decode(errors='replace')}"
        )


_captures.listeners.append(_captures.Listener(library.weir_torch_capture_begin, _tie, library.weir_torch_capture_end))


def memory_stats(device: int) -> dict[str, Any]:
    """Has every key that PyTorch's own has. Those that describe only its caching allocator are 0."""
    counts = _Counts()
    library.weir_torch_counts(device, counts)
    unused = _Gauge()

    def named(gauge: "ctypes.Array[ctypes.c_uint64]") -> dict[str, int]:
        return dict(zip(_GAUGE_FIELDS, gauge[:], strict=True))

    gauges = {
        "allocated_bytes": counts.bytes,
        "active_bytes": counts.bytes,
        "requested_bytes": counts.bytes,
        "reserved_bytes": counts.held_bytes,
        "inactive_split_bytes": unused,
        "allocation": counts.blocks,
        "active": counts.blocks,
        "segment": counts.segments,
        "inactive_split": unused,
    }
    return {
        **{
            name: {"all": named(gauge), "small_pool": named(unused), "large_pool": named(unused)}
            for name, gauge in gauges.items()
        },
        "oversize_allocations": named(unused),
        "oversize_segments": named(unused),
        "num_ooms": counts.failures,
        "num_device_alloc": named(counts.segments)["allocated"],
        "num_device_free": named(counts.segments)["freed"],
        "num_alloc_retries": 0,
        "num_sync_all_streams": 0,
        "max_split_size": -1,
    }


def reset_peaks(device: int) -> None:
    library.weir_torch_reset_counts(device, True)


def reset_totals(device: int) -> None:
    library.weir_torch_reset_counts(device, False)
