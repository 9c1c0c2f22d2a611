"""PyTorch's tensors between processes, on a GPU or on the stand-in runtime of tools/test_torch.sh.

That runtime has no kernels, so all but the tests marked gpu only copy. The functions that are not tests run in a peer.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.reduction import ForkingPickler
from types import SimpleNamespace

import pytest

import weir
from support import EXAMPLES, MIB, run_python
from weir import _native

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("weir.torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs an NVIDIA GPU, or tools/test_torch.sh")
SPAWN = torch.multiprocessing.get_context("spawn")
SMALL, LARGE = 1000, 6 * MIB  # Elements, of four bytes.
PATIENCE_SECONDS = 120
here = SimpleNamespace(queue=None, tensors=[])


def start(allocator, queue):
    here.queue = queue
    if allocator == "weir":
        warnings.filterwarnings("error", ".*lacks a symbol")
        adapter.install()


class Peer(ProcessPoolExecutor):
    def __init__(self, allocator, queue=None):
        super().__init__(1, SPAWN, start, (allocator, queue))

    def __call__(self, function, *arguments):
        return self.submit(function, *arguments).result(PATIENCE_SECONDS)


# The last pair shows that the tests expect what PyTorch's own allocator does.
@pytest.fixture(scope="module", params=["weir-weir", "weir-own", "own-weir", "own-own"])
def peers(request):
    queue = SPAWN.Queue()
    sending, receiving = request.param.split("-")
    with Peer(sending, queue) as sender, Peer(receiving, queue) as receiver:
        yield sender, receiver


@pytest.fixture
def pair(peers):
    yield peers
    for peer in reversed(peers):
        peer(drop)
        peer(release)


def counting(first, count):
    return torch.arange(first, first + count, dtype=torch.int32)


def make(first, count=SMALL):
    here.tensors.append(counting(first, count).cuda())
    return here.tensors[-1].data_ptr()


def make_on_side_stream(first):
    with torch.cuda.stream(torch.cuda.Stream()):
        make(first)


def views_of(tensor):
    return [tensor, tensor[7:], tensor.view(10, -1).t()[3], tensor.view(torch.uint8)[5:9], tensor.new_empty(0)]


def make_views():
    here.tensors = views_of(here.tensors[-1])


def send():
    here.queue.put(list(here.tensors))


def receive():
    tensors = here.queue.get(timeout=PATIENCE_SECONDS)
    here.tensors += tensors
    return [tensor.data_ptr() for tensor in tensors]


def on_host(tensor):
    storage = tensor.untyped_storage().cpu()
    return torch.empty(0, dtype=tensor.dtype).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def read():
    return [on_host(tensor).tolist() for tensor in here.tensors]


def read_ends():
    return [(tensor[0].item(), tensor[-1].item()) for tensor in here.tensors]


def overwrite(first):
    here.tensors[0].copy_(counting(first, len(here.tensors[0])))


def drop(count=None):
    del here.tensors[:count]


def release():
    torch.cuda.init()
    torch.cuda.ipc_collect()
    torch.cuda.empty_cache()
    return torch.cuda.memory_reserved()


def hand_over(pair):
    sender, receiver = pair
    sender(send)
    return receiver(receive)


def test_views_arrive_and_share_the_senders_memory(pair):
    sender, receiver = pair
    sender(make, -1)
    sender(make, 5000)
    sender(make_views)
    hand_over(pair)
    assert receiver(read) == [view.tolist() for view in views_of(counting(5000, SMALL))]
    receiver(overwrite, 9000)
    assert sender(read) == receiver(read) == [view.tolist() for view in views_of(counting(9000, SMALL))]


def test_two_tensors_of_one_segment_share_a_mapping_that_outlasts_either(pair):
    sender, receiver = pair
    distance = sender(make, 0) - sender(make, 5000)
    first, second = hand_over(pair)
    assert first - second == distance
    assert 0 < abs(distance) < 2 * MIB
    receiver(drop, 1)
    assert receiver(read_ends) == [(5000, 5999)]


def test_a_tensor_of_a_side_stream_may_be_sent_twice(pair):
    sender, receiver = pair
    sender(make_on_side_stream, 0)
    assert hand_over(pair) == hand_over(pair)
    assert receiver(read_ends) == [(0, 999)] * 2


def test_the_sender_keeps_a_block_until_the_receiver_drops_it(pair):
    sender, receiver = pair
    sent = sender(make, 0, LARGE)
    hand_over(pair)
    sender(drop)
    assert sender(release) >= 4 * LARGE
    assert sender(make, 7, LARGE) != sent
    assert receiver(read_ends) == [(0, LARGE - 1)]
    receiver(drop)
    sender(drop)
    assert sender(release) == 0


def test_a_block_that_the_receiver_dropped_is_reused_before_the_sender_grows(pair):
    sender, receiver = pair
    sender(torch.cuda.reset_peak_memory_stats)
    sent = sender(make, 0, LARGE)
    hand_over(pair)
    sender(drop)
    receiver(drop)
    assert sender(make, 7, LARGE) == sent


def test_an_address_that_comes_back_is_mapped_afresh(pair):
    sender, receiver = pair
    addresses = []
    for first in range(4):
        addresses.append(sender(make, first, LARGE))
        hand_over(pair)
        assert receiver(read_ends) == [(first, first + LARGE - 1)]
        receiver(drop)
        sender(drop)
        assert sender(release) == 0
    if len(set(addresses)) == len(addresses):
        pytest.skip("the driver gave no address twice")


def stall_and_add_one(tensor):
    torch.cuda._sleep(2_000_000_000)
    tensor += 1


def load_kernels():
    """Loading one waits for a stall."""
    stall_and_add_one(counting(0, LARGE).cuda())
    torch.cuda.synchronize()


def send_before_it_is_written():
    with torch.cuda.stream(side := torch.cuda.Stream()):
        make(0, LARGE)
        stall_and_add_one(here.tensors[0])
        message = bytes(ForkingPickler.dumps(here.tensors))
    here.queue.put(message)
    return side.query()


def receive_and_read_ends():
    here.tensors = ForkingPickler.loads(here.queue.get(timeout=PATIENCE_SECONDS))
    return read_ends()


def drop_before_it_is_written():
    stall_and_add_one(here.tensors.pop())


@pytest.mark.gpu
def test_each_side_comes_after_the_others_queued_work(pair):
    sender, receiver = pair
    for peer in pair:
        peer(load_kernels)
    if sender(send_before_it_is_written):
        pytest.skip("sending waited for the stream, so nothing was left to order")
    assert receiver(receive_and_read_ends) == [(1, LARGE)]
    receiver(drop_before_it_is_written)
    assert sender(read_ends) == [(2, LARGE + 1)]


@pytest.mark.gpu
@pytest.mark.parametrize("receiving", ["weir", "own"])
def test_a_tensor_may_come_from_an_expandable_segment(receiving, monkeypatch):
    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    queue = SPAWN.Queue()
    with Peer("own", queue) as sender, Peer(receiving, queue) as receiver:
        sender(make, 0, LARGE)
        hand_over((sender, receiver))
        assert receiver(read_ends) == [(0, LARGE - 1)]
        receiver(drop)


def run_script(tmp_path, body):
    """From a file, since a spawned child imports the main module."""
    script = tmp_path / "script.py"
    script.write_text(f"import torch, weir.torch\nweir.torch.install()\n{body}")
    return run_python(script)


def test_a_tensor_may_be_an_argument_of_spawn_and_the_child_goes_on_with_weir(tmp_path):
    body = """
def work(rank, tensor):
    tensor[rank : rank + 1].copy_(torch.tensor([rank + 7]))
    assert weir.stats().held_bytes == 0
    copy = tensor.clone()
    assert weir.stats().live_bytes == torch.cuda.memory_allocated() == copy.nbytes

if __name__ == "__main__":
    tensor = torch.arange(4).cuda()
    torch.multiprocessing.spawn(work, (tensor[1:],), nprocs=2)
    print(tensor.tolist())
"""
    assert run_script(tmp_path, body) == "[0, 7, 8, 3]"


@pytest.mark.parametrize("dropped", [True, False])
def test_a_sender_may_exit_while_pytorch_still_holds_its_tensor_back(tmp_path, dropped):
    body = f"""
sent = torch.arange(4).cuda().untyped_storage()._share_cuda_()
if {dropped}:
    torch.UntypedStorage._release_ipc_counter_cuda(*sent[4:6])
print(weir.stats().live_bytes)
"""
    assert run_script(tmp_path, body) == "32"


def test_the_loader_example():
    assert run_python(EXAMPLES / "with_torch_loader.py") == "total 190, with 0 bytes allocated here"


def send_memory_of(kind):
    if kind is None:
        return ForkingPickler.dumps(counting(0, SMALL).cuda())
    block = _native.Block(kind, 0, 4)
    torch.cuda.init()
    storage = torch._C._construct_storage_from_data_pointer(block.ptr, torch.device("cuda:0"), 4)
    return storage._share_cuda_()


def test_memory_that_cannot_be_shared_is_refused_and_the_process_goes_on():
    with Peer("weir") as peer:
        peer(weir.set_option, "device.growth", "vmm")
        for kind, cause in ((None, "growth=vmm"), (_native.MANAGED, "managed"), (_native.DEVICE, "did not allocate")):
            with pytest.raises(RuntimeError, match=f"cannot send this tensor to another process: .*{cause}"):
                peer(send_memory_of, kind)
        peer(make, 0)
        assert peer(read_ends) == [(0, 999)]
