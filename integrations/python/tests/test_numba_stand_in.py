"""The plugin with Numba's own base classes and pointers, on the stand-in driver, where Numba can make no context."""

import types

import pytest

import weir
from support import MIB, TOO_MUCH, run_python

numba_driver = pytest.importorskip("numba.cuda.cudadrv.driver")
adapter = pytest.importorskip("weir.numba")
pytestmark = pytest.mark.stand_in
SIZE = 8 * MIB


class Context:
    def __init__(self, device):
        self.device = types.SimpleNamespace(id=device)
        self.memory_manager = adapter.MemoryManager(context=self)
        self.memory_manager.initialize()


@pytest.fixture
def manager(driver):
    return Context(0).memory_manager


def test_numba_accepts_the_plugin_from_the_environment_and_from_install():
    code = """
        from numba.cuda.cudadrv import driver
        for select in (driver._ensure_memory_manager, lambda: __import__("weir.numba").numba.install()):
            driver._memory_manager = None
            select()
            print(driver._memory_manager.__module__)
    """
    assert run_python(code, NUMBA_CUDA_MEMORY_MANAGER="weir.numba").split() == ["weir.numba"] * 2


def test_a_view_keeps_its_block_on_the_contexts_device(driver):
    memory = Context(1).memory_manager.memalloc(SIZE)
    view = memory.view(256)
    assert view.device_pointer_value == memory.device_pointer_value + 256
    del memory
    assert weir.stats(device=1).live_bytes == SIZE
    del view
    assert weir.stats(device=1).live_bytes == 0


def test_a_block_waits_for_every_stream(manager, driver):
    stream = driver.new_stream()
    with driver.stalled(stream):
        driver.write(manager.memalloc(SIZE), stream)
        driver.write(manager.memalloc(SIZE), None)


def test_out_of_memory_raises_numbas_error(manager):
    with pytest.raises(numba_driver.CudaAPIError, match="CUDA_ERROR_OUT_OF_MEMORY") as raised:
        manager.memalloc(TOO_MUCH)
    assert raised.value.code == numba_driver.binding.CUresult.CUDA_ERROR_OUT_OF_MEMORY


def test_idle_memory_counts_as_free(manager):
    before = manager.get_memory_info()
    memory = manager.memalloc(SIZE)
    assert manager.get_memory_info() == (before.free - SIZE, before.total)
    del memory
    assert manager.get_memory_info() == before
    assert weir.stats().held_bytes == SIZE


def test_an_array_from_before_a_reset_frees_nothing_after_it(driver):
    manager = Context(1).memory_manager
    stale = manager.memalloc(SIZE)
    manager.reset()
    driver.call("cuDevicePrimaryCtxReset_v2", 1)
    driver.use_device(1)
    fresh = Context(1).memory_manager.memalloc(SIZE)
    driver.write(fresh, None)
    del stale
    assert weir.stats(device=1).live_bytes == SIZE
