"""Writes the race's tables into docs/race.md, and its chart beside it, from the output of `weir bench --json`.

Each table replaces the lines between `<!-- race:NAME -->` and `<!-- race:end -->`. With --print they go to
stdout, and no file changes.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import race_chart

Json = dict[str, Any]


def table(heads: list[str], rows: Iterable[list[str]], words: int = 1) -> str:
    """The first `words` columns are text, and the rest numbers."""
    rule = "|" + "".join("---|" if index < words else "--:|" for index in range(len(heads)))
    lines = ["| " + " | ".join(cells) + " |" for cells in [heads, *rows]]
    return "\n".join([lines[0], rule, *lines[1:]])


def title(name: str) -> str:
    return "Traces, geometric mean" if name == "traces" else f"`{name.removesuffix('.csv')}`"


def grid(race: Json, workloads: list[Json], show: Callable[[Json], str]) -> str:
    """A row for each peer that ran any of the workloads, and a column for each workload."""

    def cell(peer: Json, workload: Json) -> str:
        result = workload["peers"].get(peer["name"])
        return "" if not result else show(result) if result["status"] == "ok" else result["status"].replace("_", " ")

    rows = [[f"`{peer['name']}`", *(cell(peer, each) for each in workloads)] for peer in race["peers"]]
    return table(["Allocator", *(title(each["name"]) for each in workloads)], (row for row in rows if any(row[1:])))


def times(race: Json, show: Callable[[Json], str]) -> str:
    """Several tables, since one would be too wide."""
    names = [each["name"] for each in race["workloads"]]
    traces = names[: names.index("traces") + 1] if "traces" in names else []
    queued = [name for name in names if name in ("launch", "pipeline", "pinned", "staging", "managed")]
    apart = [each["name"] for each in race["workloads"] if each.get("apart")]
    groups = [traces, apart, [name for name in names if name not in traces + apart + queued], queued]
    chosen = ([each for each in race["workloads"] if each["name"] in group] for group in groups if group)
    return "\n\n".join(grid(race, workloads, show) for workloads in chosen)


def median_and_spread(result: Json) -> str:
    if result["warm_passes"] == 1:
        return f"{result['ns_per_call']:,.0f}"
    spread = (result["most_ns_per_call"] - result["least_ns_per_call"]) / result["ns_per_call"]
    return f"{result['ns_per_call']:,.0f} ({spread:.0%})"


def held(result: Json) -> str:
    ratios = (result["first_pass_held_over_live"], result["held_over_live"])
    if None in ratios:
        return ""
    return " / ".join(dict.fromkeys(f"{ratio:.3f}" if ratio < 10 else f"{ratio:,.0f}" for ratio in ratios))


def fits(race: Json) -> str:
    """A row for each trace, and a column for each peer."""
    rows = race.get("fits", [])
    names = list(dict.fromkeys(name for each in rows for name in each["peers"]))

    def cell(result: Json | None) -> str:
        if not result or result["status"] != "ok":
            return result["status"].replace("_", " ") if result else ""
        return f"{result['ratio']:.2f}" if result["ratio"] else "none"

    return table(
        ["Trace", "Need", *(f"`{name}`" for name in names)],
        (
            [title(each["name"]), f"{each['need_bytes'] >> 20:,} MiB", *(cell(each["peers"].get(n)) for n in names)]
            for each in rows
        ),
    )


def pipeline(race: Json) -> str:
    results: Json = next((each["peers"] for each in race["workloads"] if each["name"] == "pipeline"), {})
    rows = (
        [f"`{name}`", f"{each['ns_per_call'] / 500:.1f}", f"{each['overlap']:.2f}", f"{each['held_over_live']:,.0f}"]
        for name, each in results.items()
        if each["status"] == "ok"
    )
    return table(["Allocator", "Microseconds a block", "Overlap", "Blocks held"], rows)


def targets(race: Json) -> str:
    """One row for each aim, with all its workloads."""
    aims: dict[tuple[str, str, str], list[Json]] = {}
    for each in race["targets"]:
        words = each["measure"].replace("speed_up", "speed-up").replace("p999", "99.9%").replace("_ns", ", ns added")
        measure = words.replace("_", " ").capitalize()
        wanted = f"{each['relation'].replace('>=', '≥').replace('<=', '≤')} {each['wanted']:g}"
        aims.setdefault((each["peer"], measure, "" if each["measure"] == "completes" else wanted), []).append(each)

    def describe(each: Json) -> str:
        value = each["value"]
        figure = "" if each["measure"] == "completes" or not value else f" {value:.{2 if value < 20 else 0}f}"
        rival = f" (`{each['rival']}`)" if each["rival"] else ""
        return ("traces" if each["workload"] == "traces" else title(each["workload"])) + figure + rival

    def listed(results: list[Json], met: bool) -> str:
        return ", ".join(describe(each) for each in results if each["binding"] and each["met"] == met)

    def singles(results: list[Json]) -> str:
        return ", ".join(describe(each) for each in results if not each["binding"])

    rows = (
        [f"`{peer}`", *aim, listed(results, True), listed(results, False), singles(results)]
        for (peer, *aim), results in aims.items()
    )
    return table(["Of", "Measure", "Target", "Met", "Missed", "Single traces"], rows, words=6)


def losses(race: Json) -> str:
    """Where some pool beats weir on a registered stream or on a plain one, and by what factor."""
    pools = {each["name"] for each in race["peers"] if each["role"] == "pool"}

    def loss(results: Json, weir: str, key: str) -> str:
        rivals = [(each[key], name) for name, each in results.items() if name in pools and each.get(key)]
        ours = results.get(weir, {}).get(key)
        if not ours or not rivals or min(rivals)[0] >= ours:
            return ""
        best, name = min(rivals)
        return f"{ours / best:.{2 if ours / best < 10 else 0}f} (`{name}`)"

    keys = {"Warm": "ns_per_call", "99.9%": "p999_ns", "First pass": "cold_ns_per_call", "Held": "held_over_live"}
    rows = (
        [title(each["name"]), f"`{weir}`", *(loss(each["peers"], weir, key) for key in keys.values())]
        for each in race["workloads"]
        for weir in ("weir", "weir_unregistered")
    )
    return table(["Workload", "Of", *keys], (row for row in rows if any(row[2:])), words=6)


def peers(race: Json) -> str:
    answers = {True: "Yes", False: "No", None: ""}
    rows = ([f"`{each['name']}`", each["settings"], answers[each["legacy_ipc"]]] for each in race["peers"])
    return table(["Allocator", "Settings", "Legacy IPC"], rows, words=3)


def queries(race: Json) -> str:
    rows = (
        [
            str(each["threads"]),
            *(f"{each[key]:,.1f}" if each[key] else "" for key in ("kind_ns", "info_ns", "vendor_ns")),
        ]
        for each in race["queries"]
    )
    return table(["Threads", "`weir_pointer_kind`", "`weir_pointer_info`", "`cudaPointerGetAttributes`"], rows)


def pinning(race: Json) -> str:
    def row(name: str, figures: Json) -> list[str]:
        durations = [f"{figures[key] / 1e6:,.0f} ms" for key in ("allocate_ns", "release_ns")]
        return [name, *durations, *(f"{figures[f'to_{side}_gb_per_second']:.1f} GB/s" for side in ("host", "device"))]

    names = {"weir": "`weir_malloc`", "vendor": "`cudaMallocHost`"}
    rows = (row(name, race["pinning"][key]) for key, name in names.items() if "pinning" in race)
    return table(["Call", "Allocating", "Giving back", "Copy to the host", "Copy to the device"], rows)


def sections(race: Json) -> dict[str, str]:
    weighed = [each for each in race["workloads"] if each["peak_live_bytes"] or each["name"] == "traces"]
    return {
        "peers": peers(race),
        "targets": targets(race),
        "losses": losses(race),
        "warm": times(race, median_and_spread),
        "tail": times(race, lambda result: f"{result['p999_ns']:,.0f}"),
        "cold": times(race, lambda result: f"{result['cold_ns_per_call']:,.0f}"),
        "held": grid(race, [each for each in weighed if each["name"] != "pipeline"], held),
        "pipeline": pipeline(race),
        "queries": queries(race),
        "pinning": pinning(race),
    } | ({"fit": fits(race)} if race.get("fits") else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the output of weir bench --json")
    parser.add_argument("--fits", type=Path, help="that of a separate run with --only fit")
    parser.add_argument("--print", action="store_true", help="prints the tables")
    parser.add_argument("--page", type=Path, default=Path(__file__).resolve().parents[2] / "docs/race.md")
    arguments = parser.parse_args()
    try:
        race = json.loads(arguments.results.read_text())
        if arguments.fits:
            race["fits"] = json.loads(arguments.fits.read_text())["fits"]
        tables = sections(race)
        if arguments.print:
            # The targets come last, where they stay on the screen.
            print("\n\n".join(f"{name}\n{tables[name]}" for name in sorted(tables, key=lambda name: name == "targets")))
            return
        page = arguments.page.read_text()
        chart = race_chart.draw(race)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    except (KeyError, TypeError) as error:
        parser.error(f"{arguments.results} is not the output of weir bench --json: {error!r}")
    for name, text in tables.items():
        place = re.search(rf"<!-- race:{name} -->\n(.*?)<!-- race:end -->", page, re.DOTALL)
        if not place:
            parser.error(f"{arguments.page} has no place for race:{name}")
        page = f"{page[: place.start(1)]}\n{text}\n\n{page[place.end(1) :]}"
    arguments.page.write_text(page)
    arguments.page.with_name("race.svg").write_text(chart)


if __name__ == "__main__":
    main()
