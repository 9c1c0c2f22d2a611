"""The native hooks, called as PyTorch calls them, on the stand-in driver."""

import contextlib
import ctypes
import subprocess
from ctypes import byref, c_double, c_size_t, c_void_p
from pathlib import Path

import pytest

import weir
from support import MIB, TOO_MUCH, Graph, in_thread, run_python, wait_until, wait_until_no_graph_holds_memory
from weir import _native, _torch_hooks

pytestmark = pytest.mark.stand_in
SIZE = 8 * MIB
library = _torch_hooks.library


class Hooks:
    def __init__(self, catching):
        self.catching = catching
        self.live = {}
        self.dropped_by_receiver = []

    def call(self, name, *arguments):
        caller = self.catching[f"try_{name}"]
        caller.restype = ctypes.c_char_p
        if message := caller(*arguments):
            raise RuntimeError(message.decode())

    def attempt(self, name, *arguments):
        self.call(name, c_void_p(_torch_hooks.address(name)), *arguments)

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

    def send(self, ptr):
        offset, handle, size = ctypes.c_ssize_t(), ctypes.create_string_buffer(100), c_size_t(100)
        self.call("send", c_void_p(ptr), byref(offset), handle, byref(size))
        return handle.raw[: size.value], offset.value

    def collect(self):
        while self.dropped_by_receiver:
            self.free(self.dropped_by_receiver.pop())


@pytest.fixture(scope="module")
def catching(tmp_path_factory):
    path = tmp_path_factory.mktemp("catching") / "catching.so"
    source = Path(__file__).with_name("catching.cpp")
    subprocess.run(["c++", "-std=c++17", "-shared", "-fPIC", "-o", path, source], check=True)
    catching = ctypes.CDLL(path)
    library.weir_torch_prepare(catching._handle)
    catching.change_current_allocator()
    library.weir_torch_bind(catching._handle)
    return catching


@pytest.fixture
def hooks(catching, driver):
    hooks = Hooks(catching)
    collect = ctypes.CFUNCTYPE(None)(hooks.collect)
    for name, function in (("collect", collect), ("export_from_driver", driver.library.cuIpcGetMemHandle)):
        c_void_p.in_dll(catching, name).value = ctypes.cast(function, c_void_p).value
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


def test_a_pytorch_with_none_of_the_symbols_is_left_alone():
    code = """
        import ctypes
        from weir._torch_hooks import library
        other = ctypes.CDLL("libc.so.6")._handle
        library.weir_torch_prepare(other)
        print(library.weir_torch_bind(other))
    """
    assert run_python(code) == "False"


def test_cudnn_is_told_of_room(hooks):
    room = c_size_t()
    hooks.call("cache_info", byref(room))
    assert room.value > SIZE


def test_another_process_finds_a_sent_tensor_by_its_handle_and_offset(hooks, driver):
    first, second = sorted([hooks.malloc(1000), hooks.malloc(1000)])
    driver.call("cuMemsetD8Async", second, 7, 1000, None)
    (handle, offset), (same_handle, first_offset) = hooks.send(second), hooks.send(first)
    assert (handle[:2], len(handle), handle, offset - first_offset) == (b"\1c", 66, same_handle, second - first)
    code = f"""
        from ctypes import *
        class Handle(Structure):
            _fields_ = [("bytes", c_ubyte * 64)]
        driver, context, base, data = CDLL({driver.library._name!r}), c_void_p(), c_void_p(), (c_ubyte * 1001)()
        driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(byref(context), 0), driver.cuCtxSetCurrent(context)
        assert driver.cuIpcOpenMemHandle_v2(byref(base), Handle.from_buffer_copy({handle[2:]!r}), 1) == 0
        driver.cuMemcpy(data, c_void_p(base.value + {offset}), c_size_t(1001))
        print(data[0], data[999], data[1000])
    """
    assert run_python(code) == "7 7 0"


def test_an_address_that_comes_back_has_a_new_handle(hooks):
    ptr = hooks.malloc()
    before = hooks.send(ptr)
    hooks.free(ptr)
    weir.trim()
    assert hooks.malloc() == ptr
    assert hooks.send(ptr) != before


def test_pytorchs_own_allocator_opens_handles_and_is_started_once_for_that(hooks, catching):
    devices, number = ctypes.c_int.in_dll(catching, "devices_of_own_allocator"), ctypes.c_int()
    assert devices.value == 0
    for handle in (5, 6):
        hooks.call("receive", b"%d" % handle, byref(number))
        assert (number.value, devices.value) == (handle, 2)


@pytest.mark.parametrize(("kind", "cause"), [(_native.MANAGED, "managed memory"), (_native.DEVICE, "did not allocate")])
def test_another_librarys_memory_is_not_sent(hooks, kind, cause):
    block = _native.Block(kind, 0, 1000)
    with pytest.raises(RuntimeError, match=rf"{cause}.*clone\(\)"):
        hooks.send(block.ptr)


def test_mapped_pages_are_not_sent(hooks, driver):
    stream = driver.new_stream()
    weir.set_option(f"arena.torch-0-{stream}.growth", "vmm")
    with pytest.raises(RuntimeError, match="growth=vmm"):
        hooks.send(hooks.malloc(stream=stream))


def test_a_failed_export_is_named_and_leaves_no_error_for_the_next_kernel(hooks, driver, catching):
    ptr = hooks.malloc()
    driver.library.fake_fail(b"cuIpcGetMemHandle", 1, 1, 801)
    with pytest.raises(RuntimeError, match="cudaIpcGetMemHandle: the runtime's words"):
        hooks.send(ptr)
    assert catching.cudaGetLastError() == 0


def test_a_tensor_that_its_receiver_dropped_raises_no_peak(hooks):
    _torch_hooks.reset_peaks(0)
    for _ in range(3):
        hooks.send(ptr := hooks.malloc())
        hooks.dropped_by_receiver.append(ptr)
    assert _torch_hooks.memory_stats(0)["allocated_bytes"]["all"]["peak"] == weir.stats(device=0).held_bytes == SIZE


def test_a_tensor_that_its_receiver_dropped_goes_before_a_request_fails(hooks):
    hooks.free(hooks.malloc(4 * SIZE))
    weir.trim()
    hooks.send(ptr := hooks.malloc())
    hooks.dropped_by_receiver.append(ptr)
    hooks.free(hooks.malloc())
    assert hooks.dropped_by_receiver
    weir.set_option("device.limit", SIZE)
    try:
        hooks.malloc()
    finally:
        weir.set_option("device.limit", "unlimited")
    assert not hooks.dropped_by_receiver


def test_a_tensor_that_its_receiver_dropped_is_not_tied_to_a_graph(hooks, driver):
    stream = driver.new_stream()
    hooks.send(ptr := hooks.malloc())
    hooks.dropped_by_receiver.append(ptr)
    _torch_hooks.reset_peaks(0)
    with Graph(driver, stream) as graph:
        hooks.free(hooks.malloc(stream=stream))
    assert weir.stats().captured_bytes == SIZE
    graph.destroy()
    wait_until_no_graph_holds_memory()
