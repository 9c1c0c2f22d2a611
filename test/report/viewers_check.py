"""Gives what `weir convert` writes to pprof and to Perfetto's trace processor.

usage: viewers_check.py WEIR TRACE PPROF PERFETTO FOLDER. TRACE is that of test/stacks/solver.c, and PERFETTO the
folder with the processor's WebAssembly build, which the Perfetto UI runs.
"""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

from browser import Browser

WEIR, TRACE, PPROF, PERFETTO, FOLDER = sys.argv[1:]
MIB = 1 << 20
HOSTILE = '"quoted" \\ </b> \u202e é (a.c:1) < main'
START = """
    const channel = new MessageChannel();
    new Worker("engine_bundle.js").postMessage(channel.port2, [channel.port2]);
    window.ask = (hex) => new Promise((done) => {
        channel.port1.onmessage = (reply) => done(new TextDecoder("latin1").decode(reply.data));
        channel.port1.postMessage(Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16)));
    });
"""


def convert(trace, name, *flags):
    subprocess.run([WEIR, "convert", trace, "-o", Path(FOLDER, name), *flags], check=True)
    return Path(FOLDER, name)


def pprof(profile, *flags):
    """The flat and the cumulative figure of each row."""
    command = [PPROF, "-top", "-unit=B", "-nodefraction=0", *flags, profile]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert done.stderr == "", done.stderr
    rows = re.findall(r"^ *(\d+)B? +\S+% +\S+% +(\d+)B? +\S+% +(.*)$", done.stdout, re.MULTILINE)
    return {name: (int(flat), int(total)) for flat, total, name in rows}


def check_pprof(hostile):
    profile = convert(TRACE, "peak.pb.gz")
    peak = 40 * MIB + 2 * MIB + 8 * MIB + 39 * MIB // 4
    rows = pprof(profile)
    assert [rows["main"], rows["device_malloc"]] == [(0, peak), (peak, peak)], rows
    assert [rows["add_rows"], rows["exchange"]] == [(0, 40 * MIB), (0, 2 * MIB)], rows
    assert pprof(profile, "-sample_index=alloc_objects")["step"][1] == 160
    assert any(re.search(r"^exchange .*solver\.c:\d+$", name) for name in pprof(profile, "-lines"))
    assert pprof(convert(TRACE, "early.pb.gz", "--at", "1"))["main"][1] == 40 * MIB
    assert pprof(convert(hostile, "hostile.pb.gz"), "-tagfocus=label=mesh")["mesh"] == (7, 7)
    print("pprof reads the profiles")


def field(number, value):
    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


class Processor:
    """Speaks the TraceProcessorRpc of trace_processor.proto."""

    def __init__(self, browser, timeline):
        self._browser = browser
        page = Path(PERFETTO, "empty.html")
        page.write_text("")
        browser.open(page)
        browser.evaluate(START)
        self._call(1, field(101, timeline.read_bytes()))
        self._call(2, b"")

    def _call(self, method, arguments):
        return self._browser.evaluate(f"ask('{field(1, field(2, method) + arguments).hex()}')")

    def row(self, columns, rest):
        query = f"select '<' || hex(json_array({columns})) || '>' from {rest}"
        reply = self._call(3, field(103, field(1, query.encode())))
        found = re.search("<([0-9A-F]+)>", reply)
        assert found, reply
        return json.loads(bytes.fromhex(found[1]))


def check_perfetto(browser, hostile):
    troubles = ("group_concat(name)", "stats where severity != 'info' and value > 0")
    run = Processor(browser, convert(TRACE, "run.json"))
    assert run.row(*troubles) == [None]
    assert run.row("count(*), sum(dur < 0), sum(dur = 0)", "slice") == [162, 42, 0]
    assert run.row("sum(extract_arg(arg_set_id, 'args.bytes'))", "slice where name like 'add_rows (solver.c:%'") == [
        40 * MIB
    ]
    counters = "counter join counter_track on track_id = counter_track.id"
    assert run.row("min(name), count(*), max(value)", counters) == ["device.0 live bytes", 282, 59.75 * MIB]
    run = Processor(browser, convert(hostile, "hostile.json"))
    assert run.row(*troubles) == [None]
    assert run.row("name, extract_arg(arg_set_id, 'args.owner')", "slice order by ts limit 1") == ["mesh", HOSTILE]
    assert run.row("count(*)", "slice where name = 'out of memory'") == [1]
    print("Perfetto's trace processor reads the timelines")


def main():
    hostile = Path(FOLDER, "owners.csv")
    with hostile.open("w", newline="", encoding="utf-8") as file:
        rows = [["allocate", "0x1", 7, "mesh", HOSTILE], ["allocate failure", "0x0", 9, "", "f"]]
        csv.writer(file).writerows([["Action", "Pointer", "Size", "Label", "Owner"], *rows])
    check_pprof(hostile)
    with Browser("--allow-file-access-from-files") as browser:
        check_perfetto(browser, hostile)


main()
