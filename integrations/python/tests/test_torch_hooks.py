"""The native hooks, called as PyTorch calls them, on the stand-in driver."""

import contextlib
import ctypes
import subprocess
from ctypes import byref, c_double, c_size_t, c_void_p
from pathlib import Path

import pytest

import weir
from support import MIB, TOO_MUCH, Graph, in_thread, wait_until, wait_until_no_graph_holds_memory
from weir import _torch_hooks

pytestmark = pytest.mark.stand_in
SIZE = 8 * MIB
library = _torch_hooks.library


class Hooks:
    def __init__(self, catching):
        self.catching = catching
        self.live = {}

    def attempt(self, name, *arguments):
        caller = self.catching[f"try_{name}"]
        caller.restype = ctypes.c_char_p
        if message := caller(c_void_p(_torch_hooks.address(name)), *arguments):
            raise RuntimeError(message.decode())

    def malloc(self, size=SIZE, device=0, stream=None, external=False):
        ptr = c_void_p()
        c_void_p.in_dll(self.catching, "own_stream").value = None if external else stream
        self.attempt("malloc", c_size_t(size), device, c_void_p(stream), byref(ptr))
        self.live[ptr.value] = (c_size_t(size), device, c_void_p(stream))
        return ptr.value

    def free(self, ptr):
        library.weir_torch_free(c_void_p(ptr), *self.live.pop(ptr))

    def record_stream(self, ptr, stream):
        library.weir_torch_record_stream(c_void_p(ptr), c_void_p(stream))


@pytest.fixture(scope="module")
def catching(tmp_path_factory):
    path = tmp_path_factory.mktemp("catching") / "catching.so"
    subprocess.run(["c++", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("catching.cpp")], check=True)
    catching = ctypes.CDLL(path)
    library.weir_torch_bind(c_void_p(catching._handle))
    return catching


@pytest.fixture
def hooks(catching, driver):
    hooks = Hooks(catching)
    yield hooks
    for ptr in list(hooks.live):
        hooks.free(ptr)


def test_the_default_stream_reuses_at_once(hooks):
    first = hooks.malloc()
    hooks.free(first)
    assert hooks.malloc() == first


def test_a_side_stream_reuses_at_once(hooks, driver):
    side = driver.new_stream()
    with driver.stalled(side):
        first = hooks.malloc(stream=side)
        hooks.free(first)
        assert hooks.malloc(stream=side) == first


@pytest.mark.parametrize("made_on_default", [True, False])
def test_a_freed_block_goes_to_no_other_stream(hooks, driver, made_on_default):
    """As with FSDP's gradients, which one stream makes and another reads with no record_stream."""
    side, third = driver.new_stream(), driver.new_stream()
    maker, reader = (None, side) if made_on_default else (side, None)
    ptr = hooks.malloc(stream=maker)
    with driver.stalled(reader):
        driver.write(ptr, reader)
        hooks.free(ptr)
        driver.write(hooks.malloc(stream=third), third)


def test_zero_bytes_is_null_and_counts_for_nothing(hooks):
    assert hooks.malloc(0) is None
    assert _torch_hooks.memory_stats(0)["allocation"]["all"]["current"] == 0


@pytest.mark.parametrize("recorded", [True, False])
def test_record_stream_covers_work_queued_after_it(hooks, driver, recorded):
    side = driver.new_stream()
    ptr = hooks.malloc()
    if recorded:
        hooks.record_stream(ptr, side)
    with driver.stalled(side):
        driver.write(ptr, side)
        in_thread(lambda: hooks.free(ptr))
        driver.write(hooks.malloc(), None)
    assert (driver.take_violation() is None) == recorded


@pytest.mark.parametrize("recorded", [True, False])
def test_record_stream_covers_the_default_stream_of_another_device(hooks, driver, recorded):
    hooks.free(hooks.malloc(device=1))
    ptr = hooks.malloc()
    if recorded:
        hooks.record_stream(ptr, None)
    driver.use_device(1)
    with driver.stalled(None):
        driver.write(ptr, None)
        driver.use_device(0)
        hooks.free(ptr)
        assert driver.current_device() == 0
        driver.write(hooks.malloc(), None)
    assert (driver.take_violation() is None) == recorded


def test_a_recorded_block_is_reused_once_the_work_is_done(hooks, driver):
    side = driver.new_stream()
    ptr = hooks.malloc()
    hooks.record_stream(ptr, side)
    driver.write(ptr, side)
    hooks.free(ptr)
    driver.call("cuCtxSynchronize")
    assert hooks.malloc() == ptr


def test_record_stream_ignores_foreign_memory(hooks, driver):
    side = driver.new_stream()
    ptr = hooks.malloc()
    hooks.free(ptr)
    hooks.record_stream(ptr, side)
    hooks.record_stream(None, side)
    driver.call("cuStreamDestroy_v2", side)
    assert hooks.malloc() == ptr
    hooks.free(ptr)


def test_an_external_stream_may_be_destroyed_before_the_free(hooks, driver):
    external = driver.new_stream()
    ptr = hooks.malloc(stream=external, external=True)
    with driver.stalled(external):
        driver.write(ptr, external)
        driver.call("cuStreamDestroy_v2", external)
        successor = driver.new_stream()
        assert successor == external
        hooks.free(ptr)
        driver.write(hooks.malloc(stream=successor, external=True), successor)


def test_the_device_is_the_one_asked_for(hooks):
    hooks.malloc(device=1)
    assert [weir.stats(device=device).live_bytes for device in (0, 1)] == [0, SIZE]


def test_out_of_memory_throws_and_is_counted(hooks):
    _torch_hooks.reset_totals(0)
    with pytest.raises(RuntimeError, match=r"^CUDA out of memory\. weir: "):
        hooks.malloc(TOO_MUCH)
    assert _torch_hooks.memory_stats(0)["num_ooms"] == 1


def test_a_capture_reuses_its_temporaries_and_returns_them_with_its_graph(hooks, driver):
    stream = driver.new_stream()
    with Graph(driver, stream) as graph:
        first = hooks.malloc(stream=stream)
        driver.write(first, stream)
        in_thread(lambda: hooks.free(first))
        assert hooks.malloc(stream=stream) == first
        hooks.free(first)
    assert hooks.malloc(stream=stream) != first
    assert weir.stats().captured_bytes == SIZE
    graph.destroy()
    wait_until_no_graph_holds_memory()


@pytest.mark.parametrize("external", [False, True])
def test_an_older_tensor_that_dies_in_a_capture_stays_with_the_graph(hooks, driver, external):
    stream, own = driver.new_stream(), driver.new_stream() if external else None
    older = hooks.malloc(stream=own, external=external)
    with Graph(driver, stream) as graph:
        driver.write(older, stream)
        in_thread(lambda: hooks.free(older))
    graph.launch(stream)
    driver.write(hooks.malloc(stream=own, external=external), own)
    assert weir.stats().captured_bytes == SIZE
    graph.destroy()
    wait_until_no_graph_holds_memory()


def test_a_graphs_result_may_be_read_on_any_stream(hooks, driver):
    stream = driver.new_stream()
    with Graph(driver, stream) as graph:
        result = hooks.malloc(stream=stream)
    graph.destroy()
    with driver.stalled(None):
        driver.write(result, None)
        hooks.free(result)
        wait_until_no_graph_holds_memory()
        driver.write(hooks.malloc(stream=stream), stream)


def test_a_later_graph_keeps_the_result_of_an_earlier_one(hooks, driver):
    stream = driver.new_stream()
    with Graph(driver, stream) as first:
        result = hooks.malloc(stream=stream)
    with Graph(driver, stream) as second:
        driver.write(result, stream)
    first.destroy()
    hooks.free(result)
    wait_until(lambda: driver.library.fake_graph_count() == 1)
    weir.trim()
    assert weir.stats().captured_bytes == SIZE
    second.destroy()
    wait_until_no_graph_holds_memory()


def test_nothing_trims_during_a_capture(hooks, driver):
    stream = driver.new_stream()
    hooks.free(hooks.malloc(stream=driver.new_stream(), external=True))
    with Graph(driver, stream) as graph:
        library.weir_torch_empty_cache()
        with pytest.raises(RuntimeError, match="out of memory"):
            hooks.malloc(TOO_MUCH, stream=stream)
    graph.destroy()


@pytest.mark.parametrize("ending", ["ruined", "abandoned", "never begun"])
def test_a_capture_that_fails_holds_nothing_back(hooks, driver, ending):
    stream, older = driver.new_stream(), hooks.malloc()
    graph = Graph(driver, None if ending == "never begun" else stream)
    with contextlib.suppress(AssertionError):
        graph.begin()
    hooks.free(older)
    if ending == "ruined":
        assert driver.library.cuStreamSynchronize(c_void_p(stream)) != 0
        with pytest.raises(AssertionError, match="cuStreamEndCapture"):
            graph.end()
    elif ending == "abandoned":
        del graph
        driver.call("cuStreamEndCapture", stream, byref(c_void_p()))
    assert weir.stats().live_bytes == weir.stats().captured_bytes == 0


def test_a_memory_fraction_is_refused(hooks):
    hooks.attempt("set_fraction", c_double(1))
    with pytest.raises(RuntimeError, match=r"device\.limit"):
        hooks.attempt("set_fraction", c_double(0.5))


def test_the_base_is_the_drivers_allocation(hooks):
    first, second = sorted([hooks.malloc(1000), hooks.malloc(1000)])
    size = c_size_t()
    library.weir_torch_base.restype = c_void_p
    assert library.weir_torch_base(c_void_p(second), byref(size)) <= first
    assert size.value == weir.stats(device=0).held_bytes


def test_peaks_outlast_empty_cache_and_can_be_reset(hooks):
    def read(name):
        gauge = _torch_hooks.memory_stats(0)[name]["all"]
        return gauge["current"], gauge["peak"]

    for size in (64 * MIB, 16 * MIB):
        _torch_hooks.reset_peaks(0)
        hooks.free(hooks.malloc(size))
        library.weir_torch_empty_cache()
        assert read("allocated_bytes") == read("reserved_bytes") == (0, size)
    hooks.malloc(1000)
    assert read("allocated_bytes") == (1000, 16 * MIB)
    assert read("reserved_bytes")[0] == weir.stats(device=0).held_bytes
