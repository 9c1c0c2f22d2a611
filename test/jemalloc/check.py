"""Opens libweir.so with dlopen, and checks where pageable memory comes from.

Usage: check.py LIBWEIR LATE_LIBRARY jemalloc|system
"""

import ctypes
import os
import sys
from pathlib import Path

WEIR_HOST = 0
BLOCK_BYTES = 64 << 20


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {failure}")


def address_of_malloc() -> int | None:
    return ctypes.cast(ctypes.CDLL(None).malloc, ctypes.c_void_p).value


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def ask_jemalloc(name: bytes, argument: ctypes.c_void_p | None = None) -> int:
    answer = ctypes.c_uint()
    size = ctypes.c_size_t(ctypes.sizeof(answer))
    given = (ctypes.byref(argument), ctypes.sizeof(argument)) if argument else (None, 0)
    mallctl = ctypes.CDLL("libjemalloc.so.2", os.RTLD_NOLOAD).mallctl
    failed = mallctl(name, ctypes.byref(answer), ctypes.byref(size), given[0], ctypes.c_size_t(given[1]))
    require(not failed, f"jemalloc gave no answer to {name.decode()}")
    return answer.value


def check_block(weir: ctypes.CDLL, expected: str) -> int:
    """Returns the block's jemalloc arena, or 0."""
    block = ctypes.c_void_p()
    arena = 0
    require(weir.weir_malloc(ctypes.byref(block), ctypes.c_size_t(BLOCK_BYTES), WEIR_HOST) == 0, "no memory")
    ctypes.memset(block, 1, BLOCK_BYTES)
    if expected == "jemalloc":
        arena = ask_jemalloc(b"arenas.lookup", block)
        # One more than the automatic arenas is jemalloc's own, for very large blocks.
        require(arena > ask_jemalloc(b"opt.narenas"), f"arena {arena} is not a dedicated one")
    before = resident_bytes()
    require(weir.weir_free(block) == 0 and weir.weir_trim() == 0, "the free or the trim failed")
    require(before - resident_bytes() > BLOCK_BYTES * 0.9, "a trim did not give the pages back to the system")
    return arena


def main(weir_path: str, late_path: str, expected: str) -> None:
    malloc = address_of_malloc()
    was_global = hasattr(ctypes.CDLL(None), "mallocx")
    weir = ctypes.CDLL(weir_path)
    arena = check_block(weir, expected)
    name = ctypes.c_char_p()
    require(weir.weir_host_allocator_name(ctypes.byref(name)) == 0, "the allocator has no name")
    require(name.value == expected.encode(), f"the allocator is {name.value!r}, not {expected}")

    require(weir.weir_shutdown() == 0, "the shutdown failed")
    require(check_block(weir, expected) == arena, "a restart took another arena")
    require(weir.weir_shutdown() == 0 and weir.weir_init(b"host_allocator=system") == 0, "the option did not change")
    check_block(weir, "system")

    require(address_of_malloc() == malloc, "the process's malloc was replaced")
    require(hasattr(ctypes.CDLL(None), "mallocx") == was_global, "jemalloc's symbols became global")
    require(ctypes.CDLL(late_path).length_of_text(1000) == 5000, "C++ code that was loaded later went wrong")


if __name__ == "__main__":
    main(*sys.argv[1:])
