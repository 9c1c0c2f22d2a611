"""Pooled, stream-ordered GPU memory: options, statistics, labels and trimming.

The allocators are in weir.cupy, weir.torch and weir.numba, each of which imports its library.
"""

import contextlib
import dataclasses
import importlib.metadata
from collections.abc import Iterator
from typing import Literal, TextIO

from weir import _native
from weir._error import Error

__all__ = [
    "Error",
    "Stats",
    "graph_group_release",
    "label",
    "library_version",
    "options",
    "print_stats",
    "set_option",
    "stat",
    "stats",
    "trim",
]
__version__ = importlib.metadata.version("weir")


@dataclasses.dataclass(frozen=True)
class Stats:
    """The figures of one kind of memory. The first five add up to `held_bytes` while no other thread is at work."""

    live_bytes: int
    rounding_bytes: int
    cached_bytes: int
    pending_bytes: int
    fragmented_bytes: int
    reusable_bytes: int
    captured_bytes: int
    largest_free_bytes: int
    held_bytes: int
    peak_held_bytes: int
    driver_allocations: int
    driver_frees: int
    allocations: int
    frees: int
    live_blocks: int


def stats(kind: Literal["device", "managed", "pinned", "host"] = "device", device: int | None = None) -> Stats:
    """Reads every figure of a kind of memory, on one device or on all. This does not start the driver."""
    prefix = kind if device is None else f"{kind}.{device}"
    return Stats(*(stat(f"{prefix}.{field.name}") for field in dataclasses.fields(Stats)))


def stat(name: str) -> int:
    """Reads one statistic, such as "device.0.held_bytes" or "streams.events"."""
    return _native.stat(name)


def print_stats(*, json: bool = False, file: TextIO | None = None) -> None:
    """Prints where the memory is and the live blocks by label, to `file` or else to sys.stdout."""
    print(_native.stats_text(json), end="", file=file)


@contextlib.contextmanager
def label(name: str) -> Iterator[None]:
    """Labels what this thread allocates in a `with` block or a decorated function. Labels nest."""
    _native.label_push(name)
    try:
        yield
    finally:
        _native.label_pop()


def set_option(name: str, value: str | int | bool) -> None:
    """Sets an option. Most are fixed from the first allocation, but limits can change. WEIR_CONF has the last word."""
    _native.set_option(name, str(value))


def options() -> dict[str, str]:
    """Every option and the value in force."""
    return _native.options()


def library_version() -> tuple[int, int, int]:
    """The major, minor and patch version of the libweir in use, which is not the package's if another came first."""
    number = _native.version()
    return number // 1_000_000, number // 1000 % 1000, number % 1000


def trim() -> None:
    """Waits for pending frees, and returns all idle memory to the driver."""
    _native.trim()


def graph_group_release(group: int = 0) -> None:
    """Says that a group's graphs will not be launched again. 0 stands for all that joined none, as the adapters' do.

    Only where the driver cannot tell that a graph is gone, as with CUDA 11.2, does their memory wait for this.
    """
    _native.graph_group_release(group)
