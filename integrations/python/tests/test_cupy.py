"""CuPy on a GPU."""

import ctypes

import pytest

import weir
from support import EXAMPLES, MIB, TOO_MUCH, in_thread, run_python, wait_until_no_graph_holds_memory

cupy = pytest.importorskip("cupy")
cupyx = pytest.importorskip("cupyx")
numpy = pytest.importorskip("numpy")
adapter = pytest.importorskip("weir.cupy")
pytestmark = pytest.mark.gpu
COUNT = 2 * MIB


@pytest.fixture(autouse=True)
def _installed():
    adapter.install()
    # Compiling and loading a kernel takes longer than a stall, and waits for one.
    int((cupy.full(COUNT, 1, "i4") + 1).sum())
    stall()
    cupy.cuda.Device().synchronize()
    weir.trim()


def stall():
    """Holds up the current stream for about 0.1 s."""
    source = 'extern "C" __global__ void stall() { for (long long at = clock64(); clock64() - at < 200000000;); }'
    cupy.RawKernel(source, "stall")((1,), (1,), ())


def test_the_example():
    assert "CuPy's own pool holds 0 bytes" in run_python(EXAMPLES / "with_cupy.py")


def test_libraries_get_their_workspace_from_weir():
    values = numpy.random.default_rng(1).random((200, 200))
    before = weir.stats().allocations
    array = cupy.asarray(values)
    numpy.testing.assert_allclose((array @ array).get(), values @ values)
    numpy.testing.assert_allclose(cupy.fft.fft2(array).get(), numpy.fft.fft2(values), atol=1e-9)
    numpy.testing.assert_array_equal(cupy.sort(array, axis=None).get(), numpy.sort(values, axis=None))
    assert weir.stats().allocations > before + 4
    assert cupy.get_default_memory_pool().total_bytes() == cupy.get_default_pinned_memory_pool().n_free_blocks() == 0
    assert cupy.empty(0).size == 0


@pytest.mark.parametrize("kind", ["null", "ptds", "non_blocking"])
def test_a_temporary_is_reused_at_once_on_its_stream(kind):
    with cupy.cuda.Stream(**{kind: True}) as stream:
        stall()
        first = cupy.empty(COUNT).data.ptr
        assert cupy.empty(COUNT).data.ptr == first
        assert not stream.done


@pytest.mark.parametrize("freed_in_thread", [False, True])
def test_an_array_that_crossed_streams_is_not_overwritten(freed_in_thread):
    held = [cupy.full(COUNT, 1, "i4")]
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        stall()
        result = held[0] + 1
    in_thread(held.clear) if freed_in_thread else held.clear()
    cupy.full(COUNT, 7, "i4")
    assert not side.done
    side.synchronize()
    assert int(result.sum()) == 2 * COUNT


def test_a_stream_may_be_destroyed_before_the_free():
    with cupy.cuda.Stream(non_blocking=True):
        source = cupy.full(COUNT, 1, "i4")
        stall()
        result = source + 1
    with cupy.cuda.Stream(non_blocking=True):
        del source
        cupy.full(COUNT, 7, "i4")
    cupy.cuda.Device().synchronize()
    assert int(result.sum()) == 2 * COUNT


def test_a_callback_may_drop_the_last_reference():
    before = weir.stats().live_blocks
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stall()
        stream.launch_host_func(list.clear, [cupy.empty(COUNT)])
        cupy.empty(COUNT)
        weir.trim()  # Waits for the callback, which needs the GIL.
    stream.synchronize()
    assert weir.stats().live_blocks == before


def test_pinned_memory_with_a_copy_in_flight_is_not_reused():
    array = cupy.empty(COUNT, "i4")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        pinned = cupyx.empty_pinned(COUNT, "i4")
        pinned[:] = 1
        stall()
        array.data.copy_from_host_async(pinned.ctypes.data, pinned.nbytes, stream)
        del pinned
        cupyx.empty_pinned(COUNT, "i4")[:] = 7
        assert int(array.sum()) == COUNT


def test_managed_memory():
    with cupy.cuda.using_allocator(adapter.malloc_managed):
        array = cupy.full(COUNT, 3, "i4")
    preferred_location = 3
    array.data.mem.advise(preferred_location, array.device)
    array.data.mem.prefetch(cupy.cuda.get_current_stream())
    cupy.cuda.Device().synchronize()
    assert ctypes.c_int32.from_address(array.data.ptr).value == 3
    assert weir.stats("managed").live_bytes == array.nbytes


def test_out_of_memory_can_be_caught_and_survived():
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.empty(TOO_MUCH, "u1")
    assert int(cupy.full(COUNT, 1, "i4").sum()) == COUNT


@pytest.mark.parametrize("kind", ["ptds", "non_blocking"])
def test_a_graph_allocates_and_keeps_what_died_in_its_capture(kind):
    older = [cupy.full(COUNT, 1, "i4")]
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(**{kind: True}) as stream:
        stream.begin_capture()
        result = older[0] + 1
        in_thread(older.clear)
        for _ in range(20):
            result = result + 1
        graph = stream.end_capture()
    assert result.nbytes < weir.stats().captured_bytes <= 3 * result.nbytes
    others = [cupy.full(COUNT, 7, "i4") for _ in range(8)]
    graph.launch()
    assert [int(each.sum()) for each in (result, *others)] == [22 * COUNT] + [7 * COUNT] * 8
    del graph, result
    wait_until_no_graph_holds_memory()


def test_a_graph_keeps_the_pinned_buffer_that_it_copies_from():
    cupyx.empty_pinned(COUNT, "i4")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        pinned, array = cupyx.empty_pinned(COUNT, "i4"), cupy.empty(COUNT, "i4")
        pinned[:] = 1
        # CuPy's own copies from the host refuse a capturing stream.
        runtime = cupy.cuda.runtime
        runtime.memcpyAsync(array.data.ptr, pinned.ctypes.data, pinned.nbytes, runtime.memcpyHostToDevice, stream.ptr)
        graph = stream.end_capture()
        del pinned
        weir.trim()
        cupyx.empty_pinned(COUNT, "i4")[:] = 7
        graph.launch()
        assert int(array.sum()) == COUNT
    del graph, array
    wait_until_no_graph_holds_memory()


def test_per_thread_streams_and_exit():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import cupy, weir.cupy
        weir.cupy.install()

        def count_up(start):
            array = cupy.full(1 << 20, start, "i4")
            for _ in range(300):
                array = array + 1
            return array

        with ThreadPoolExecutor(4) as pool:
            kept = list(pool.map(count_up, range(8)))
        cupy.cuda.Device().synchronize()
        print(all((array.get() == start + 300).all() for start, array in enumerate(kept)))
    """
    assert run_python(code, CUPY_CUDA_PER_THREAD_DEFAULT_STREAM="1") == "True"
