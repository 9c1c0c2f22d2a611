#!/usr/bin/env python3
"""Measures `weir replay`, `weir report` and `weir tune` against their targets. It exits 1 if one is missed.

`long` times generated traces of 1 and 10 million calls, which take 500 MB under TMPDIR. `streams` replays the longer
one spread over four streams. `tune` tunes bench/traces and, on a machine with a GPU, replays each result there.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TRACES = sorted((Path(__file__).parent / "traces").glob("*.csv"))
LIVE_BLOCKS = 10_000


def random_calls(streams: int) -> Iterator[tuple[int, str]]:
    """Live blocks of 256 B to 4 MiB, which four threads replace at random. Each call is its thread and its cells."""
    chance = random.Random(1)
    blocks: dict[int, str] = {}
    while True:
        slot = len(blocks) if len(blocks) < LIVE_BLOCKS else chance.randrange(LIVE_BLOCKS)
        if slot in blocks:
            yield slot % 4, f"free,{blocks[slot]}"
        blocks[slot] = f"0x{slot + 1:x}00,{int(2 ** chance.uniform(8, 22))},0x{slot % streams + 1}00"
        yield slot % 4, f"allocate,{blocks[slot]}"


@dataclass(frozen=True)
class Run:
    output: bytes
    seconds: float
    cpu_seconds: float
    peak_mib: int

    @property
    def figures(self) -> Any:
        return json.loads(self.output)


@dataclass
class Bench:
    weir: str
    scratch: Path
    missed: bool = False

    def target(self, text: str, met: bool) -> None:
        print("met:   " if met else "MISSED:", text)
        self.missed |= not met

    def run(self, *arguments: str | Path, **variables: str) -> Run:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_CONF")}
        began = time.monotonic()
        with subprocess.Popen([self.weir, *arguments], stdout=subprocess.PIPE, env=environment | variables) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"weir {arguments[0]} ended with status {os.waitstatus_to_exitcode(status)}")
        return Run(output, time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10)

    def generate(self, millions: int, streams: int) -> Path:
        path = self.scratch / "long.csv"
        with path.open("w") as file:
            file.write("Thread,Time,Action,Pointer,Size,Stream\n")
            for made, (thread, cells) in enumerate(itertools.islice(random_calls(streams), millions * 10**6)):
                file.write(f"{thread},00:00:{made / 1e6:09.6f},{cells}\n")
        return path

    def judge_replay(self, calls: str, run: Run) -> None:
        self.target(f"{calls} replay in under 10 s: {run.seconds:.2f} s", run.seconds < 10)
        self.target(f"and in under 1 GiB: {run.peak_mib} MiB", run.peak_mib < 1024)

    def long(self) -> None:
        page = self.scratch / "report.html"
        # Only the shorter trace would get a search for the fit, which would flatter the ratio.
        commands: dict[str, list[str | Path]] = {
            "replay": ["--fit", "off"],
            "replay --threads": ["--fit", "off"],
            "report": ["--fit", "off", "-o", page],
            "tune": ["-o", self.scratch / "long.ini"],
        }
        runs = {}
        print(f"{'command':16} millions   seconds  CPU seconds  peak MiB")
        for millions in (1, 10):
            trace = self.generate(millions, streams=1)
            for name, flags in commands.items():
                run = runs[name, millions] = self.run(*name.split(), *flags, trace, WEIR_CONF="backend=host")
                print(f"{name:16} {millions:8} {run.seconds:9.2f} {run.cpu_seconds:12.2f} {run.peak_mib:9}")
        self.judge_replay("10 million calls", runs["replay", 10])
        self.target(f"their report is under 5 MB: {page.stat().st_size} bytes", page.stat().st_size < 5e6)
        for name in ("replay", "report", "tune"):
            ratio = runs[name, 10].seconds / runs[name, 1].seconds
            self.target(f"{name} takes at most 13 times as long for 10 times the calls: {ratio:.1f}", ratio <= 13)

    def streams(self) -> None:
        trace = self.generate(10, streams=4)
        self.judge_replay("10 million calls on four streams", self.run("replay", trace, WEIR_CONF="backend=host"))

    def tune_for(self, goal: str, key: str, has_gpu: bool) -> None:
        tuned = self.scratch / "tuned.ini"
        seconds, held, calls, errors, worse = [], [], [], [], 0
        heading = f"goal: {goal:12} seconds held before held after calls before calls after device MiB"
        print(heading + ("  GPU held  GPU drop GPU calls" if has_gpu else ""))
        for trace in TRACES:
            run = self.run("tune", trace, "--goal", goal, "--json", "-o", tuned)
            live, before, after = (run.figures["results"][0][name] for name in ("peak_live_bytes", "before", "after"))
            seconds.append(run.seconds)
            held.append(after["peak_held_bytes"] / live)
            calls.append(after["driver_allocations"])
            worse += after[key] > before[key]
            row = f"{trace.stem:18} {run.seconds:7.1f} {before['peak_held_bytes'] / live:11.3f} {held[-1]:10.3f} "
            row += f"{before['driver_allocations']:12} {calls[-1]:11} {run.figures['smallest_device_bytes'] >> 20:10}"
            if has_gpu:
                real = self.run("replay", trace, "--json", "--fit", "off", WEIR_CONF_FILE=str(tuned)).figures
                for name in ("peak_held_bytes", "free_memory_drop_bytes"):
                    errors.append(abs(real[name] / after["peak_held_bytes"] - 1))
                    row += f" {real[name] / after['peak_held_bytes']:9.4f}"
                row += f" {real['driver_allocations'][0]:9}"
            print(row)
        self.target(f"each takes under a minute: at most {max(seconds):.1f} s", max(seconds) < 60)
        self.target(f"none is worse than the defaults: {worse} are", worse == 0)
        if goal == "speed":
            self.target(f"at most 3 driver allocations: {max(calls)}", max(calls) <= 3)
        else:
            mean = statistics.geometric_mean(held)
            self.target(f"at most 1.08 times the live peak, as a geometric mean: {mean:.3f}", mean <= 1.08)
        if has_gpu:
            self.target(f"the GPU is within 1% of the prediction: {max(errors):.3%}", max(errors) <= 0.01)
        else:
            print("SKIPPED: the check of the prediction, since there is no GPU")

    def tune(self) -> None:
        has_gpu = self.run("info", "--json").figures["backend"] != "host"
        print("Held memory is in multiples of the live peak or, on the GPU, of the prediction.")
        print("Calls are driver allocations.")
        self.tune_for("memory", "peak_held_bytes", has_gpu)
        print()
        self.tune_for("speed", "driver_allocations", has_gpu)


def main() -> int:
    parts = {"long": Bench.long, "streams": Bench.streams, "tune": Bench.tune}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir command")
    parser.add_argument("parts", nargs="*", help="long, streams or tune; the default is all three")
    arguments = parser.parse_args()
    if not os.access(arguments.weir, os.X_OK) or not set(arguments.parts) <= set(parts):
        parser.error("give the path of the weir command, and then any of long, streams and tune")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.weir, Path(scratch))
        for name in arguments.parts or parts:
            parts[name](bench)
            print(flush=True)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
