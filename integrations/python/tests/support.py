"""What several test files share."""

import contextlib
import ctypes
import os
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import weir
from weir import _captures

MIB = 1 << 20
TOO_MUCH = 1 << 42
PER_THREAD_STREAM = 2
EXAMPLES = Path(__file__).parent.parent / "examples"


def run_python(code, **environment):
    """Runs source text, or a file, in a new interpreter, which must exit quietly. Returns what it printed."""
    arguments = [code] if isinstance(code, Path) else ["-c", textwrap.dedent(code)]
    result = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    assert "Exception ignored" not in result.stderr
    return result.stdout.strip()


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def wait_until_no_graph_holds_memory():
    """The driver tells weir of a graph's end from a thread of its own."""
    wait_until(lambda: not any(weir.stats(kind).captured_bytes for kind in ("device", "managed", "pinned")))


class Graph:
    """A graph on the stand-in, whose capture is watched as the libraries' are. The capture fails if it was ruined."""

    def __init__(self, driver, stream):
        self.driver, self.stream = driver, stream

    def begin(self):
        self.driver.call("cuStreamBeginCapture_v2", self.stream, 0)

    def end(self):
        graph = ctypes.c_void_p()
        self.driver.call("cuStreamEndCapture", self.stream, ctypes.byref(graph))
        self.executable = self.driver.instantiate(graph.value)

    def __enter__(self):
        self.begin()
        return self

    def __exit__(self, *_):
        self.end()

    def launch(self, stream):
        self.driver.call("cuGraphLaunch", self.executable, stream)

    def destroy(self):
        self.driver.call("cuGraphExecDestroy", self.executable)


_captures.watch(Graph, "begin", "end", lambda graph: graph.stream)


class StandIn:
    """The stand-in driver, with two devices. It reports accesses that conflict without being ordered."""

    def __init__(self, path):
        # weir finds it by its soname, since it is loaded already.
        self.library = ctypes.CDLL(path)
        self.library.fake_first_violation.restype = ctypes.c_char_p
        self.library.fake_call_count.restype = ctypes.c_uint64
        ctypes.c_int.in_dll(self.library, "fake_gpu").value = 2
        self.call("cuInit", 0)
        self.use_device(0)

    def call(self, name, *arguments):
        words = [ctypes.c_void_p(each) if isinstance(each, int) else each for each in arguments]
        assert self.library[name](*words) == 0, name

    def make(self, name, *arguments):
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle.value

    def use_device(self, device):
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", device))

    def current_device(self):
        return self.make("cuCtxGetDevice") or 0

    def new_stream(self):
        non_blocking = 1
        return self.make("cuStreamCreate", non_blocking)

    def write(self, memory, stream):
        """`memory` is an address, or CuPy's or Numba's pointer, which then lives until the work is queued."""
        ptr = getattr(memory, "device_pointer_value", None) or int(memory)
        self.call("cuMemsetD8Async", ptr, 1, 256, stream)

    def write_from_host(self, memory):
        self.library.fake_host_access(ctypes.c_void_p(int(memory)), ctypes.c_size_t(256), ctypes.c_bool(True))

    @contextlib.contextmanager
    def stalled(self, stream):
        """Holds up the work that is queued on the stream inside the block."""
        flags = self.make("cuMemHostAlloc", 256, 0)
        ctypes.memset(flags, 0, 256)
        gate = self.make("cuModuleGetFunction", self.make("cuModuleLoadData", b""), b"gate")
        values = [ctypes.c_uint64(each) for each in (0, 0, 10_000_000, flags)]
        parameters = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
        self.call("cuLaunchKernel", gate, 1, 1, 1, 1, 1, 1, 0, stream, parameters, None)
        try:
            yield
        finally:
            ctypes.memset(flags, 1, 4)

    def instantiate(self, graph):
        """As PyTorch does, this keeps only the executable."""
        executable = self.make("cuGraphInstantiate_v2", graph, None, None, 0)
        self.call("cuGraphDestroy", graph)
        return executable

    def calls(self):
        return self.library.fake_call_count(None)

    def take_violation(self):
        violation = self.library.fake_first_violation()
        self.library.fake_clear_violations()
        return violation and violation.decode()
