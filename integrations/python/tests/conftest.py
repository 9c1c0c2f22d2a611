"""A run uses one driver: the stand-in if WEIR_STAND_IN names it, or else the machine's own."""

import ctypes
import gc
import os

import pytest

import weir
from support import StandIn

STAND_IN = StandIn(os.environ["WEIR_STAND_IN"]) if "WEIR_STAND_IN" in os.environ else None


def has_gpu():
    try:
        return STAND_IN is None and ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def pytest_configure():
    # Tests ask for too much of these, which must never reach a real driver.
    weir.set_option("managed.limit", "256MiB")
    weir.set_option("pinned.limit", "256MiB")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("it needs an NVIDIA GPU")
    if item.get_closest_marker("stand_in") and not STAND_IN:
        pytest.skip("it needs the stand-in driver in WEIR_STAND_IN")


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("skipped", []):
        terminalreporter.write_line(f"SKIPPED: {report.nodeid}: {report.longrepr[2].removeprefix('Skipped: ')}")


@pytest.fixture(autouse=True)
def empty_pool():
    """With nothing else idle, the next request gets a block that was just freed, if weir lets it."""
    gc.collect()
    weir.trim()


@pytest.fixture
def driver():
    """The stand-in. The test fails if it saw a race or a stale handle."""
    yield STAND_IN
    for device in (1, 0):
        STAND_IN.use_device(device)
        STAND_IN.call("cuCtxSynchronize")
    assert STAND_IN.take_violation() is None
