"""The allocators with CuPy's own memory classes, on the stand-in driver.

CuPy's CUDA runtime cannot start there, so the tests say which device and stream are current.
"""

import gc
import importlib.util
import os
import sys
import types
import weakref
from pathlib import Path

import pytest

import weir
from support import MIB, PER_THREAD_STREAM, TOO_MUCH, Graph, in_thread, run_python, wait_until_no_graph_holds_memory

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.stand_in
SIZE = 8 * MIB


class Stream:
    def __init__(self, ptr, capturing=False):
        self.ptr = ptr
        self.is_capturing = lambda: capturing


@pytest.fixture
def current(monkeypatch, driver):
    current = types.SimpleNamespace(stream=Stream(0))
    monkeypatch.setattr(cupy.cuda, "get_device_id", driver.current_device)
    monkeypatch.setattr(cupy.cuda, "get_current_stream", lambda device=None: current.stream)
    return current


@pytest.fixture
def adapter(current):
    """A copy of weir.cupy that asks `current`."""
    specification = importlib.util.find_spec("weir.cupy")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def test_install_serves_cupys_own_calls(adapter):
    before = cupy.cuda.get_allocator()
    try:
        adapter.install()
        memory = [cupy.cuda.alloc(1000), cupy.cuda.alloc_pinned_memory(2000)]
        adapter.install(managed=True)
        memory.append(cupy.cuda.alloc(3000))
    finally:
        cupy.cuda.set_allocator(before)
    assert [weir.stats(kind).live_bytes for kind in ("device", "pinned", "managed")] == [1000, 2000, 3000]
    assert (memory[0].mem.size, len(memoryview(memory[1])), memory[2].mem.size) == (1000, 2000, 3000)
    memory.clear()
    assert [weir.stats(kind).live_bytes for kind in ("device", "pinned", "managed")] == [0, 0, 0]


def test_sizes(adapter):
    assert adapter.malloc(0).ptr == adapter.malloc_pinned(0).ptr == 0
    for allocate in (adapter.malloc, adapter.malloc_pinned):
        with pytest.raises(OverflowError):
            allocate(-1)
        with pytest.raises(TypeError):
            allocate(1.5)


def test_the_device_is_the_current_one(adapter, driver):
    driver.use_device(1)
    memory = adapter.malloc(SIZE)
    assert (memory.device_id, weir.stats(device=1).live_bytes) == (1, SIZE)


@pytest.mark.parametrize("kind", ["default", "per thread", "own"])
def test_a_temporary_is_reused_at_once_on_its_stream(adapter, current, driver, kind):
    current.stream = Stream({"default": 0, "per thread": PER_THREAD_STREAM, "own": driver.new_stream()}[kind])
    with driver.stalled(current.stream.ptr):
        first = adapter.malloc(SIZE).ptr
        assert adapter.malloc(SIZE).ptr == first


@pytest.mark.parametrize("freed_under", ["the other stream", "its own stream"])
def test_an_array_that_crossed_streams_waits_for_both(adapter, current, driver, freed_under):
    own, other = current.stream, Stream(driver.new_stream())
    memory = adapter.malloc(SIZE)
    with driver.stalled(other.ptr):
        current.stream = other
        driver.write(memory, other.ptr)
        if freed_under == "its own stream":
            adapter.malloc(1000)
            current.stream = own
            adapter.malloc(1000)
        del memory
        current.stream = own
        driver.write(adapter.malloc(SIZE), own.ptr)


def test_a_stream_may_be_destroyed_before_the_free(adapter, current, driver):
    current.stream = Stream(driver.new_stream())
    handle, watch = current.stream.ptr, weakref.ref(current.stream)
    memory = adapter.malloc(SIZE)
    with driver.stalled(handle):
        driver.write(memory, handle)
        current.stream = None
        assert watch() is None
        driver.call("cuStreamDestroy_v2", handle)
        current.stream = Stream(driver.new_stream())
        assert current.stream.ptr == handle
        del memory
        driver.write(adapter.malloc(SIZE), handle)


def test_another_thread_does_not_free_on_its_own_per_thread_stream(adapter, current, driver):
    current.stream = Stream(PER_THREAD_STREAM)
    held = [adapter.malloc(SIZE)]

    def free_and_reuse():
        driver.use_device(0)
        adapter.malloc(1000)
        held.clear()
        driver.write(adapter.malloc(SIZE), PER_THREAD_STREAM)

    with driver.stalled(PER_THREAD_STREAM):
        driver.write(held[0], PER_THREAD_STREAM)
        in_thread(free_and_reuse)


def test_another_device_does_not_free_on_its_own_per_thread_stream(adapter, current, driver):
    current.stream = Stream(PER_THREAD_STREAM)
    memory, other = adapter.malloc(SIZE), driver.new_stream()
    with driver.stalled(PER_THREAD_STREAM):
        driver.write(memory, PER_THREAD_STREAM)
        driver.use_device(1)
        del memory
        driver.use_device(0)
        current.stream = Stream(other)
        driver.write(adapter.malloc(SIZE), other)


def test_a_free_in_another_thread_calls_no_driver_so_a_callback_may_do_it(adapter, current, driver):
    current.stream = Stream(driver.new_stream())
    held = [adapter.malloc(SIZE), adapter.malloc_pinned(SIZE)]
    before = driver.calls()
    in_thread(held.clear)
    assert (driver.calls(), weir.stats().live_bytes, weir.stats("pinned").live_bytes) == (before, 0, 0)


@pytest.mark.parametrize("name", ["malloc_pinned", "malloc_managed"])
def test_the_host_gets_no_memory_that_queued_work_uses(adapter, current, driver, name):
    allocate = getattr(adapter, name)
    current.stream = Stream(driver.new_stream())
    with driver.stalled(current.stream.ptr):
        driver.write(allocate(SIZE), current.stream.ptr)
        driver.write_from_host(allocate(SIZE))


def test_a_free_spares_an_exception_on_its_way_up(adapter):
    with pytest.raises(ZeroDivisionError):
        print(adapter.malloc(SIZE), 1 / 0)
    assert weir.stats().live_bytes == 0


def test_a_stream_that_holds_its_array_is_collected(adapter, current):
    current.stream.scratch = adapter.malloc(SIZE)
    current.stream = Stream(0)
    gc.collect()
    assert weir.stats().live_bytes == 0


def test_out_of_memory_raises_what_cupy_catches(adapter):
    for allocate in (adapter.malloc, adapter.malloc_managed):
        with pytest.raises(cupy.cuda.memory.OutOfMemoryError) as raised:
            allocate(TOO_MUCH)
        assert raised.value.__cause__.status == "WEIR_ERR_NO_MEMORY"
    with pytest.raises(cupy.cuda.runtime.CUDARuntimeError, match="cudaErrorMemoryAllocation"):
        adapter.malloc_pinned(TOO_MUCH)


def test_a_capture_reuses_its_temporaries_and_returns_them_with_its_graph(adapter, current, driver):
    current.stream = Stream(driver.new_stream())
    with Graph(driver, current.stream.ptr) as graph:
        first = adapter.malloc(SIZE).ptr
        assert adapter.malloc(SIZE).ptr == first
    assert adapter.malloc(SIZE).ptr != first
    graph.destroy()
    wait_until_no_graph_holds_memory()


@pytest.mark.parametrize("name", ["malloc", "malloc_managed", "malloc_pinned"])
def test_an_older_array_that_dies_in_a_capture_stays_with_the_graph(adapter, driver, name):
    """Its own stream is still current, as when another thread captures."""
    allocate, stream = getattr(adapter, name), driver.new_stream()
    older = allocate(SIZE)
    address = older.ptr
    with Graph(driver, stream) as graph:
        driver.write(older, stream)
        del older
    weir.trim()
    assert allocate(SIZE).ptr != address
    assert sum(weir.stats(kind).captured_bytes for kind in ("device", "managed", "pinned")) == SIZE
    graph.destroy()
    wait_until_no_graph_holds_memory()


def test_a_graphs_result_may_be_read_on_any_stream(adapter, current, driver):
    current.stream = Stream(driver.new_stream())
    with Graph(driver, current.stream.ptr) as graph:
        result = adapter.malloc(SIZE)
    graph.destroy()
    with driver.stalled(None):
        driver.write(result, None)
        del result
        wait_until_no_graph_holds_memory()
        driver.write(adapter.malloc(SIZE), current.stream.ptr)


def test_a_pinned_buffer_spares_a_capture_and_stays_with_its_graph(adapter, current, driver):
    adapter.malloc_pinned(SIZE)
    current.stream = Stream(driver.new_stream(), capturing=True)
    with Graph(driver, current.stream.ptr) as graph:
        staging = adapter.malloc_pinned(SIZE)
    del staging
    assert weir.stats("pinned").captured_bytes == SIZE
    graph.destroy()
    wait_until_no_graph_holds_memory()


def test_memory_may_outlive_the_interpreter():
    code = """
        import ctypes, os, threading
        ctypes.CDLL(os.environ["WEIR_STAND_IN"])
        import cupy
        cupy.cuda.get_current_stream = lambda device=None: cupy.cuda.Stream.null
        import weir.cupy
        kept = [weir.cupy.malloc(1000), weir.cupy.malloc_pinned(1000)]
        kept.append(kept)

        def churn():
            while True:
                weir.cupy.malloc(1000)

        threading.Thread(target=churn, daemon=True).start()
        print(weir.stats("pinned").live_bytes)
    """
    assert run_python(code) == "1000"


def test_other_threads_run_while_a_free_waits_for_the_device():
    """The wait is held up in getchar until another thread ends the input, for which that thread needs the GIL."""
    code = """
        import ctypes, os, signal, sys, threading
        driver = ctypes.CDLL(os.environ["WEIR_STAND_IN"])
        from weir import _native
        for _ in range(4):
            block = _native.Block(_native.DEVICE, 0, 64 << 20)
            block.free()
        blocks = [_native.Block(_native.DEVICE, 0, 64 << 20)]
        reader, writer = os.pipe()
        os.dup2(reader, 0)
        signal.alarm(20)
        sys.setswitchinterval(1000)
        freeing = threading.Event()
        threading.Thread(target=lambda: freeing.wait() and os.close(writer)).start()
        waits = driver.fake_call_count(b"cuMemFree_v2")
        driver.fake_set_hook(b"cuMemFree_v2", ctypes.CDLL(None).getchar)
        freeing.set()
        blocks.clear()
        print(driver.fake_call_count(b"cuMemFree_v2") > waits)
    """
    assert run_python(code) == "True"


def test_a_graphs_memory_can_be_released_where_the_driver_cannot_tell_of_its_end():
    code = """
        import os, weir
        from support import Graph, StandIn
        from weir import _native
        driver = StandIn(os.environ["WEIR_STAND_IN"])
        older = _native.Block(_native.DEVICE, 0, 4096)
        with Graph(driver, driver.new_stream()) as graph:
            del older
        graph.destroy()
        for release in (weir.trim, weir.graph_group_release):
            release()
            weir.trim()
            print(weir.stats().captured_bytes)
    """
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    assert run_python(code, FAKE_CUDA_VERSION="11020", PYTHONPATH=path).split() == ["4096", "0"]
    with pytest.raises(OverflowError):
        weir.graph_group_release(-1)
