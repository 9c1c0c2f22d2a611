"""Keeps one process alive for each mode of a benchmark, and lets them take turns, so that noise meets all alike."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

Report = dict[str, Any]


def parse_arguments(parser: argparse.ArgumentParser, rounds: int, rounds_help: str) -> argparse.Namespace:
    """Adds --rounds, and the --worker MODE with which a benchmark starts itself."""
    parser.add_argument("--rounds", type=int, default=rounds, help=rounds_help)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def serve(take_turn: Callable[[], Report]) -> None:
    """A worker's main loop: it says that it is ready, and then reports one turn for each line of input."""
    # Cores differ in speed from moment to moment, so every worker's main thread takes the same one.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("{}", flush=True)
    for _ in sys.stdin:
        print(json.dumps(take_turn()), flush=True)


def _read_report(mode: str, worker: subprocess.Popen[str]) -> Report:
    assert worker.stdout
    line = worker.stdout.readline()
    if not line:
        sys.exit(f"the process for '{mode}' ended with status {worker.wait()}")
    report: Report = json.loads(line)
    return report


def take_turns(commands: Mapping[str, Sequence[str]], rounds: int, slow: str | None = None) -> dict[str, list[Report]]:
    """Returns each mode's reports. The order changes with every round. The `slow` mode runs in one round of four."""
    reports: dict[str, list[Report]] = {mode: [] for mode in commands}
    with ExitStack() as stack:
        workers = [
            (
                mode,
                stack.enter_context(
                    subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
                ),
            )
            for mode, command in commands.items()
        ]
        for mode, worker in workers:
            _read_report(mode, worker)
        for number in range(rounds):
            for mode, worker in workers:
                if mode != slow or number % 4 == 0:
                    print(file=worker.stdin, flush=True)
                    reports[mode].append(_read_report(mode, worker) | {"round": number})
            workers.append(workers.pop(0))
    return reports


def time_ratio(reports: Sequence[Report], baseline: Sequence[Report]) -> float:
    """The median, over the rounds in which both ran, of one mode's time over another's."""
    ratios = [a["seconds"] / b["seconds"] for a in reports for b in baseline if a["round"] == b["round"]]
    return float(statistics.median(ratios))


def judge(targets: Mapping[str, bool]) -> None:
    """Prints each target, and exits with 1 if any was missed."""
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED':6}  {target}")
    sys.exit(not all(targets.values()))
