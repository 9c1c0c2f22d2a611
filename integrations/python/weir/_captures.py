"""Tells the adapters when a graph capture begins and ends. Neither CuPy nor PyTorch says which arrays a graph reads,
so one that dies during a capture is held back, and tied to the graph just before the capture ends."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from weir import _native

_PER_THREAD_STREAM = 2


class Listener(NamedTuple):
    begin: Callable[[], None]
    tie: Callable[[int], None]  # To the graph that this stream is capturing.
    end: Callable[[], None]


# Each hears of every library's captures, since one graph can hold the work of several.
listeners = [Listener(_native.capture_begin, _native.capture_tie, _native.capture_end)]
_open: dict[tuple[int, int], tuple[list[Listener], Callable[[], object]]] = {}


def _key(stream: int) -> tuple[int, int]:
    return stream, threading.get_ident() if stream == _PER_THREAD_STREAM else 0


def _end(told: list[Listener]) -> None:
    for listener in told:
        listener.end()


def watch(owner: type, begin_name: str, end_name: str, stream_of: Callable[[Any], int]) -> None:
    """Wraps the two methods of `owner` that begin and end a capture, once."""
    begin, end = getattr(owner, begin_name), getattr(owner, end_name)
    if hasattr(begin, "watched_by_weir"):
        return

    @functools.wraps(begin)
    def begin_capture(self: Any, *arguments: Any, **keywords: Any) -> Any:
        key, told = _key(stream_of(self)), list(listeners)
        for listener in told:
            listener.begin()
        # A capture that is abandoned must not hold memory back for ever.
        close = weakref.finalize(self, _end, told)
        try:
            result = begin(self, *arguments, **keywords)
        except BaseException:
            close()
            raise
        _open[key] = told, close
        return result

    @functools.wraps(end)
    def end_capture(self: Any) -> Any:
        stream = stream_of(self)
        told, close = _open.pop(_key(stream), ([], lambda: None))
        try:
            for listener in told:
                listener.tie(stream)
        finally:
            try:
                result = end(self)
            finally:
                close()
        return result

    begin_capture.watched_by_weir = True  # type: ignore[attr-defined]
    setattr(owner, begin_name, begin_capture)
    setattr(owner, end_name, end_capture)
