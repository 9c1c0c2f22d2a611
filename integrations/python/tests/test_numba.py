"""Numba on a GPU."""

import pickle

import pytest

import weir
from support import EXAMPLES, MIB, TOO_MUCH, run_python

cuda = pytest.importorskip("numba.cuda")
numpy = pytest.importorskip("numpy")
adapter = pytest.importorskip("weir.numba")
pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def _installed():
    adapter.install()


def test_the_example():
    # numba-cuda 0.30 compiles no kernel without this name, which NumPy 2.5 dropped.
    code = f"""
        import numpy, runpy
        numpy.row_stack = numpy.vstack
        runpy.run_path({str(EXAMPLES / "with_numba.py")!r})
    """
    assert run_python(code) == "sum 2000000, with 8000000 bytes from weir"


def test_arrays_come_from_weir_and_go_back():
    before = weir.stats().live_bytes
    values = numpy.arange(MIB)
    tail = cuda.to_device(values)[5:]
    assert weir.stats().live_bytes == before + values.nbytes
    numpy.testing.assert_array_equal(tail.copy_to_host(), values[5:])
    del tail
    assert weir.stats().live_bytes == before
    assert cuda.device_array(0).size == 0
    assert cuda.pinned_array(10).size == cuda.managed_array(10).size == cuda.mapped_array(10).size == 10


def test_out_of_memory_can_be_caught_and_survived():
    with pytest.raises(cuda.cudadrv.driver.CudaAPIError, match="OUT_OF_MEMORY"):
        cuda.device_array(TOO_MUCH, "u1")
    assert cuda.to_device(numpy.ones(10)).copy_to_host().sum() == 10


def test_a_peer_sees_each_block_of_a_segment():
    arrays = [cuda.to_device(numpy.arange(1000) + 1000 * index) for index in range(4)]
    arrays.append(arrays[2][500:])
    handles = [array.get_ipc_handle() for array in arrays]
    assert weir.stat("device.held_bytes") == 2 * MIB, "the blocks do not share a segment"
    code = f"""
        import contextlib, pickle
        with contextlib.ExitStack() as stack:
            print([int(stack.enter_context(handle)[0]) for handle in pickle.loads({pickle.dumps(handles)!r})])
    """
    assert run_python(code) == "[0, 1000, 2000, 3000, 2500]"


def test_close_and_carry_on():
    code = """
        import numpy, weir
        from numba import cuda
        stale = cuda.to_device(numpy.zeros(1000))
        cuda.close()
        fresh = cuda.to_device(numpy.ones(1000))
        del stale
        print(fresh.copy_to_host().sum(), weir.stats().live_bytes)
    """
    assert run_python(code, NUMBA_CUDA_MEMORY_MANAGER="weir.numba") == "1000.0 8000"


def test_a_late_install_is_refused():
    code = """
        import weir.numba
        from numba import cuda
        cuda.current_context()
        try:
            weir.numba.install()
        except RuntimeError as error:
            print(error)
    """
    assert "earlier" in run_python(code)
