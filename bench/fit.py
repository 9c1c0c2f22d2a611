#!/usr/bin/env python3
"""Prints how tightly weir fits traces, and what that costs in driver calls, as a Markdown table. It needs no GPU."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOMY_BYTES = 80 << 30
PASSES = 4
# Stands for a run that failed, so that it spoils the mean and is the worst.
FAILED = math.inf


@dataclass(frozen=True)
class Column:
    title: str
    show: Callable[[float], str]
    worst_target: float
    mean_target: float | None = None  # A column with zeros has no geometric mean.

    def cell(self, value: float) -> str:
        return "fails" if value == FAILED else self.show(value)

    def judged(self, value: float, target: float) -> str:
        return f"{self.cell(value)} ({'meets' if value <= target else 'misses'} {self.show(target)})"


COLUMNS = [
    Column("Fit", "{:.3f}".format, worst_target=1.10, mean_target=1.04),
    Column("Warm calls that reach the driver, 1.5 times the need", "{:.2%}".format, worst_target=0.03),
    Column("Warm driver calls, 80 GiB", "{:.0f}".format, worst_target=0),
    Column("Held over live, 80 GiB", "{:.3f}".format, worst_target=1.25, mean_target=1.15),
]


@dataclass(frozen=True)
class Replayer:
    weir: str
    conf: str

    def run(self, trace: Path, capacity: int, fit: str) -> Any:
        """The figures, or None if a call failed."""
        conf = ",".join(filter(None, [self.conf, "backend=host", f"emulate.capacity={capacity}"]))
        command = [self.weir, "replay", str(trace), "--json", "--conf", conf, "--passes", str(PASSES), "--fit", fit]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_CONF")}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"{trace}: weir replay ended with status {done.returncode}\n{done.stderr}".rstrip())
        if done.returncode == 1:
            print(f"{trace}, on {capacity >> 20} MiB:\n{done.stderr}", end="", file=sys.stderr)
            return None
        return json.loads(done.stdout)


def warm_driver_calls(figures: Any) -> float:
    return float(figures["driver_allocations"][-1] + figures["driver_frees"][-1])


def measure(replayer: Replayer, trace: Path) -> tuple[str, list[float]]:
    """The need as text, and a value for each of COLUMNS."""
    roomy = replayer.run(trace, ROOMY_BYTES, fit="all")
    if roomy is None:
        return "", [FAILED] * len(COLUMNS)
    need = roomy["need_bytes"]
    if need == 0:
        sys.exit(f"{trace} has no device blocks")
    tight = replayer.run(trace, need * 3 // 2, fit="off")
    return f"{need >> 20:,} MiB", [
        roomy["fit"]["ratio"] or FAILED,
        warm_driver_calls(tight) / tight["calls"] if tight else FAILED,
        warm_driver_calls(roomy),
        roomy["peak_held_bytes"] / roomy["peak_live_bytes"],
    ]


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir command")
    parser.add_argument("traces", nargs="*", type=Path, help="the default is every trace under bench/traces")
    parser.add_argument("--conf", default="", help="options for weir; WEIR_CONF and WEIR_CONF_FILE are ignored")
    arguments = parser.parse_intermixed_args()
    traces = arguments.traces or sorted((Path(__file__).parent / "traces").rglob("*.csv"))
    replayer = Replayer(arguments.weir, arguments.conf)

    print_row("Trace", "Need", *(column.title for column in COLUMNS))
    print("|---|" + "--:|" * (1 + len(COLUMNS)))
    rows = []
    for trace in traces:
        need, row = measure(replayer, trace)
        rows.append(row)
        print_row(f"`{trace.stem}`", need, *map(Column.cell, COLUMNS, row))
    means, worsts = [], []
    for column, values in zip(COLUMNS, zip(*rows, strict=True), strict=True):
        means.append(column.judged(statistics.geometric_mean(values), column.mean_target) if column.mean_target else "")
        worsts.append(column.judged(max(values), column.worst_target))
    print_row("Geometric mean", "", *means)
    print_row("Worst", "", *worsts)


if __name__ == "__main__":
    main()
