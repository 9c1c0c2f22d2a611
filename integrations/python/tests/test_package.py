"""The package itself, with no other library."""

import io
import json
import pickle
import re
import shutil
from pathlib import Path

import pytest

import weir
from support import MIB, run_python
from weir import _native

PACKAGE = Path(weir.__file__).parent


def test_is_typed_and_has_the_version_of_the_source():
    assert (PACKAGE / "py.typed").exists()
    assert (PACKAGE / "_native.pyi").exists()
    assert weir.__version__ == (Path(__file__).parents[3] / "VERSION").read_text().strip()
    assert ".".join(map(str, weir.library_version())) == weir.__version__


def test_import_and_statistics_load_no_driver_and_no_library():
    printed = run_python("""
        import sys, weir
        print(weir.stats().held_bytes, "libcuda" in open("/proc/self/maps").read(), {"cupy", "torch"} & {*sys.modules})
    """)
    assert printed == "0 False set()"


def test_options_take_text_numbers_and_booleans_and_the_environment_wins():
    code = """
        import weir
        weir.set_option("device.limit", 3 << 30)
        weir.set_option("nonblocking", True)
        weir.set_option("pinned.limit", "1GiB")
        print(*(weir.options()[name] for name in ("device.limit", "nonblocking", "pinned.limit")))
    """
    assert run_python(code, WEIR_CONF="pinned.limit=2GiB") == "3GiB true 2GiB"


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        (lambda: weir.set_option("device.limt", 1), "WEIR_ERR_CONFIG", "limt"),
        (lambda: weir.set_option("device.limit", "lots"), "WEIR_ERR_CONFIG", "lots"),
        (lambda: weir.stat("device.heat"), "WEIR_ERR_INVALID", "device.heat"),
        (lambda: weir.stat("x" + "\N{SNOWMAN}" * 99), "WEIR_ERR_INVALID", "unknown statistic"),
        (lambda: weir.stats("device", 999), "WEIR_ERR_INVALID", "no such device"),
    ],
)
def test_bad_input_is_named(call, status, words):
    with pytest.raises(weir.Error, match=re.escape(words)) as raised:
        call()
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.status, str(copy)) == (status, str(raised.value))


def test_the_host_backend_is_never_passed_off_as_a_gpu():
    code = """
        import weir
        try:
            weir._native.Block(weir._native.DEVICE, 0, 1)
        except weir.Error as error:
            print(error)
    """
    assert "host backend" in run_python(code, WEIR_CONF="backend=host")


@pytest.mark.parametrize("how", ["preloaded", "opened before", "opened after"])
def test_a_process_has_one_set_of_arenas(how, tmp_path):
    other = shutil.copy(PACKAGE / "libweir.so.0", tmp_path)
    # A library that links libweir.so asks for it by that name.
    opening = f"library = ctypes.CDLL({other if how != 'opened after' else 'libweir.so.0'!r})"
    importing = "import weir, weir._torch_hooks"
    code = f"""
        import ctypes
        {opening if how == "opened before" else importing}
        {importing if how == "opened before" else opening}
        assert library.weir_malloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1000), 0) == 0
        copies = {{line.split()[-1] for line in open("/proc/self/maps") if "/libweir.so" in line}}
        print(weir.stats("host").live_bytes, len(copies))
    """
    assert run_python(code, LD_PRELOAD=other if how == "preloaded" else "") == "1000 1"


@pytest.mark.stand_in
def test_statistics_follow_a_block_and_trim_returns_it(driver):
    block = _native.Block(_native.DEVICE, 1, 5 * MIB + 1)
    used = weir.stats(device=1)
    assert (used.live_bytes, used.live_blocks, weir.stats(device=0).live_bytes) == (block.size, 1, 0)
    assert used.held_bytes == used.live_bytes + used.rounding_bytes + used.reusable_bytes + used.pending_bytes
    assert used.reusable_bytes == used.cached_bytes + used.fragmented_bytes
    with pytest.raises(weir.Error, match="in use"):
        weir.set_option("device.initial", "1GiB")
    del block
    weir.trim()
    assert weir.stats(device=1).held_bytes == 0 < used.held_bytes <= weir.stats(device=1).peak_held_bytes


@pytest.mark.stand_in
@pytest.mark.usefixtures("driver")
def test_labels_nest_end_with_their_block_and_are_printed(capsys):
    with weir.label("solve"):
        with pytest.raises(ZeroDivisionError), weir.label("failed"):
            raise ZeroDivisionError
        with weir.label("\N{SNOWMAN}"):
            blocks = [_native.Block(_native.DEVICE, 0, 3000)]
    blocks.append(_native.Block(_native.DEVICE, 0, 1000))
    text = io.StringIO()
    weir.print_stats(json=True, file=text)
    rows = [(row["label"], row["live_bytes"]) for row in json.loads(text.getvalue())["labels"]]
    assert rows == [("solve/\N{SNOWMAN}", 3000), (None, 1000)]
    weir.print_stats()
    assert "3,000       1  device   solve/\N{SNOWMAN}\n" in capsys.readouterr().out


ON_THE_STAND_IN = """
        import ctypes, os
        ctypes.CDLL(os.environ["WEIR_STAND_IN"])
        import weir
        from weir._native import DEVICE, Block
"""


@pytest.mark.stand_in
def test_another_user_cannot_shut_weir_down():
    code = """
        library = ctypes.CDLL("libweir.so.0")
        library.weir_init(None)
        block = Block(DEVICE, 0, 1000)
        library.weir_shutdown()
        print(weir.stats().live_bytes)
    """
    assert run_python(ON_THE_STAND_IN + code) == "1000"


@pytest.mark.stand_in
def test_a_forked_child_drops_blocks_quietly_and_gets_no_more():
    code = """
        block = Block(DEVICE, 0, 1000)
        if os.fork() == 0:
            del block
            try:
                Block(DEVICE, 0, 1000)
            except weir.Error as error:
                print(error.status)
        else:
            assert os.wait()[1] == 0
    """
    assert run_python(ON_THE_STAND_IN + code) == "WEIR_ERR_STATE"
