"""PyTorch on a GPU."""

import copy
import ctypes
import io
import json

import pytest

import weir
from support import EXAMPLES, MIB, TOO_MUCH, in_thread, run_python, wait_until_no_graph_holds_memory

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("weir.torch")
pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error:.*lacks a symbol")]
COUNT = 2 * MIB


@pytest.fixture(autouse=True)
def _installed():
    adapter.install()
    # Loading a kernel waits for a stall.
    (full(1) + 1).sum().item()
    torch.cuda.empty_cache()


def full(value):
    return torch.full((COUNT,), value, dtype=torch.int32, device="cuda")


def stall():
    """Holds up the current stream for about 0.1 s."""
    torch.cuda._sleep(200_000_000)


def test_the_example():
    assert "bytes held at most" in run_python(EXAMPLES / "with_torch.py")


def test_tensors_come_from_weir_and_go_back():
    before = weir.stats().live_bytes
    tensor = full(1)
    assert weir.stats().live_bytes == before + tensor.nbytes
    file = io.BytesIO()
    torch.save(tensor, file)
    file.seek(0)
    assert torch.equal(torch.load(file), copy.deepcopy(tensor))
    assert torch.empty(0, device="cuda").resize_(10).fill_(1).sum().item() == 10
    del tensor
    assert weir.stats().live_bytes == before


@pytest.mark.parametrize(("benchmark_algorithms", "side"), [(False, 32), (True, 48)])
def test_a_convolution_and_its_gradient(benchmark_algorithms, side):
    layer, images = torch.nn.Conv2d(3, 8, 3).double(), torch.rand(4, 3, side, side).double()
    on_gpu = copy.deepcopy(layer).cuda()
    layer(images).square().mean().backward()
    with torch.backends.cudnn.flags(enabled=True, benchmark=benchmark_algorithms):
        on_gpu(images.cuda()).square().mean().backward()
    torch.testing.assert_close(on_gpu.weight.grad.cpu(), layer.weight.grad)


def test_snapshots_are_refused():
    with pytest.raises(RuntimeError, match="does not yet support"):
        torch.cuda.memory_snapshot()


@pytest.mark.parametrize("recorded", [True, False])
def test_record_stream_covers_work_queued_after_it(recorded):
    side, source, result = torch.cuda.Stream(), full(1), full(0)
    side.wait_stream(torch.cuda.current_stream())
    if recorded:
        source[5:].record_stream(side)
    with torch.cuda.stream(side):
        stall()
        torch.add(source, 1, out=result)
    del source
    full(7)
    torch.cuda.synchronize()
    assert result.sum().item() == (2 if recorded else 8) * COUNT


def test_a_side_stream_reuses_its_own_memory_at_once():
    with torch.cuda.stream(side := torch.cuda.Stream()):
        stall()
        first = full(1).data_ptr()
        assert full(2).data_ptr() == first
        assert not side.query()


def test_a_freed_tensor_goes_to_no_other_stream():
    maker, third, result = torch.cuda.Stream(), torch.cuda.Stream(), full(0)
    with torch.cuda.stream(maker):
        gradient = full(1)
    torch.cuda.synchronize()
    stall()
    torch.add(gradient, 1, out=result)
    del gradient
    with torch.cuda.stream(third):
        full(7)
    torch.cuda.synchronize()
    assert result.sum().item() == 2 * COUNT


def test_a_distributed_job_keeps_the_default_options():
    program = """
import torch, weir, weir.torch
weir.set_option("device.limit", "64MiB")
weir.torch.install()
for mebibytes in (40, 50, 60):
    torch.empty(mebibytes << 20, dtype=torch.uint8, device="cuda")
print(weir.options()["nonblocking"])
"""
    assert run_python(program, WORLD_SIZE="2") == "false"


def test_an_external_stream_may_be_destroyed_before_the_free():
    driver, handle, non_blocking = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), 1
    assert driver.cuStreamCreate(ctypes.byref(handle), non_blocking) == 0
    with torch.cuda.stream(torch.cuda.ExternalStream(handle.value)):
        source, result = full(1), full(0)
        stall()
        torch.add(source, 1, out=result)
    assert driver.cuStreamDestroy_v2(handle) == 0
    assert driver.cuStreamCreate(ctypes.byref(handle), non_blocking) == 0
    del source
    with torch.cuda.stream(torch.cuda.ExternalStream(handle.value)):
        full(7)
    assert driver.cuStreamDestroy_v2(handle) == 0
    torch.cuda.synchronize()
    assert result.sum().item() == 2 * COUNT


def test_out_of_memory_can_be_caught_and_survived():
    class Greedy(torch.autograd.Function):
        forward = staticmethod(lambda context, tensor: tensor.sum())
        backward = staticmethod(lambda context, gradient: gradient.new_empty(TOO_MUCH))

    with pytest.raises(torch.OutOfMemoryError, match="CUDA out of memory"):
        torch.empty(TOO_MUCH, device="cuda")
    with pytest.raises(torch.OutOfMemoryError):
        Greedy.apply(torch.ones(3, device="cuda", requires_grad=True)).backward()
    assert full(1).sum().item() == COUNT


@pytest.mark.parametrize("module", ["cuda", "accelerator"])
def test_statistics_and_empty_cache(module):
    api = getattr(torch, module)
    api.reset_peak_memory_stats()
    api.reset_accumulated_memory_stats()
    allocated, reserved = api.memory_allocated(), api.memory_reserved()
    tensor = torch.empty(512 * MIB, dtype=torch.uint8, device="cuda")
    assert api.memory_allocated() == allocated + tensor.nbytes
    assert api.memory_reserved() == weir.stats().held_bytes > reserved
    del tensor
    api.empty_cache()
    assert (api.memory_allocated(), api.memory_reserved()) == (allocated, reserved)
    assert api.max_memory_reserved() >= api.max_memory_allocated() == allocated + 512 * MIB
    assert "Allocated memory" in torch.cuda.memory_summary()


def test_a_late_install_is_refused_and_statistics_have_pytorchs_keys():
    code = """
        import json, pytest, torch, weir.torch
        torch.ones(1, device="cuda")
        with pytest.raises(RuntimeError, match="earlier"):
            weir.torch.install()
        print(json.dumps(list(torch.cuda.memory_stats())))
    """
    assert set(json.loads(run_python(code))) <= set(torch.cuda.memory_stats())


def test_a_memory_fraction_is_refused():
    with pytest.raises(RuntimeError, match=r"device\.limit"):
        torch.cuda.set_per_process_memory_fraction(0.5)


def test_a_graph_allocates_and_keeps_what_died_in_its_capture():
    older, graph = [full(1)], torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = older[0] + 1
        in_thread(older.clear)
        torch.cuda.empty_cache()
        for _ in range(20):
            result = result + 1
    assert result.nbytes < weir.stats().captured_bytes <= 3 * result.nbytes
    others = [full(7) for _ in range(8)]
    graph.replay()
    assert [each.sum().item() for each in (result, *others)] == [22 * COUNT] + [7 * COUNT] * 8
    del graph, result
    wait_until_no_graph_holds_memory()


def test_a_capture_may_fork_to_a_stream_that_is_recorded():
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stall()
    with torch.cuda.graph(graph):
        source = full(1)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            stall()
            result = source + 1
        source.record_stream(side)
        del source
        full(7)
        torch.cuda.current_stream().wait_stream(side)
    graph.replay()
    assert result.sum().item() == 2 * COUNT


def test_graphs_that_share_a_pool_keep_each_others_tensors():
    first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(first):
        between = full(1)
    with torch.cuda.graph(second, pool=first.pool()):
        result = between + 1
    first.replay()
    del first, between
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.graph.default_capture_stream):
        _others = [full(7) for _ in range(8)]
    torch.cuda.synchronize()
    second.replay()
    assert result.sum().item() == 2 * COUNT


@pytest.mark.parametrize("how", ["whole step", "make_graphed_callables"])
def test_graphed_training_gives_the_same_weights(how):
    torch.manual_seed(1)
    layers = [torch.nn.Linear(512, 2048), torch.nn.GELU(), torch.nn.LayerNorm(2048), torch.nn.Linear(2048, 512)]
    eager = torch.nn.Sequential(*layers).cuda()
    graphed, batches = copy.deepcopy(eager), torch.rand(8, 256, 512, device="cuda")
    batch, graph = batches[0].clone(), torch.cuda.CUDAGraph()

    def step(model):
        model.zero_grad()
        model(batch).square().mean().backward()
        torch.optim.SGD(model.parameters(), lr=0.1).step()

    if how == "whole step":
        step(copy.deepcopy(eager))
        with torch.cuda.graph(graph):
            step(graphed)
    else:
        torch.cuda.make_graphed_callables(graphed, (batch.clone(),))
    for each in batches:
        batch.copy_(each)
        step(eager)
        torch.cuda.empty_cache()
        graph.replay() if how == "whole step" else step(graphed)
    assert all(map(torch.equal, eager.parameters(), graphed.parameters()))


def test_a_capture_that_fails_holds_nothing_back():
    code = """
        import pytest, torch, weir, weir.torch
        weir.torch.install()
        older = [torch.ones(1 << 22, device="cuda")]
        with pytest.raises(RuntimeError, match="captur"), torch.cuda.graph(torch.cuda.CUDAGraph()):
            older.pop().sum().item()
        print(weir.stats().live_bytes < 1 << 20)
    """
    assert run_python(code) == "True"


def test_compiled_code_is_captured_by_hand_and_not_by_graph_trees():
    source, graph = full(1), torch.cuda.CUDAGraph()
    with pytest.raises(RuntimeError, match=r"capture the result with torch\.cuda\.graph"):
        torch.compile(lambda tensor: tensor * 2 + 1, mode="reduce-overhead")(source)
    compiled = torch.compile(lambda tensor: tensor * 2 + 1)
    compiled(source)
    with torch.cuda.graph(graph):
        result = compiled(source)
    source.fill_(3)
    graph.replay()
    assert result.sum().item() == 7 * COUNT


def test_forked_workers_feed_the_gpu():
    tensor = full(1)
    loader = torch.utils.data.DataLoader(
        range(100), batch_size=10, num_workers=2, pin_memory=True, multiprocessing_context="fork"
    )
    assert sum((batch.cuda(non_blocking=True) * tensor[0]).sum() for batch in loader).item() == 4950
