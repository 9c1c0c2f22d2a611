"""Draws the time and the memory of each allocator on the traces, side by side, as an SVG."""

import math
from collections.abc import Callable
from html import escape
from typing import Any

WIDTH, TOP, ROW = 900, 78, 26
NAMES_END = 160
TIME_LEFT, TIME_WIDTH = 176, 305
HELD_LEFT, HELD_WIDTH = 570, 200
MOST_HELD = 2.0

# The chart brings its own background, so it stays legible where a page's theme is not the system's.
STYLE = """
text { font: 13px sans-serif; fill: #1f2328 } .note { font-size: 12px; fill: #59636e } .head { font-weight: bold }
.paper { fill: #ffffff } .weir { fill: #0969da } .peer { fill: #8c959f } line { stroke: #d8dee4 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9198a1 }
  .paper { fill: #0d1117 } .weir { fill: #4493f8 } .peer { fill: #6e7681 } line { stroke: #30363d }
}
"""


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'


def axis(ticks: list[float], place: Callable[[float], float], bottom: float) -> list[str]:
    lines = [f'<line x1="{place(tick):.0f}" x2="{place(tick):.0f}" y1="{TOP - 4}" y2="{bottom}"/>' for tick in ticks]
    return lines + [text(place(tick), bottom + 16, f"{tick:,g}", "note", "middle") for tick in ticks]


def draw(race: dict[str, Any]) -> str:
    results: dict[str, Any] = next((each["peers"] for each in race["workloads"] if each["name"] == "traces"), {})
    shown = [each for each in race["peers"] if results.get(each["name"], {}).get("held_over_live")]
    shown = [each for each in shown if each["name"] != "weir_vmm_limited"]
    if not shown:
        raise ValueError("the chart needs a race on at least two traces")
    shown.sort(key=lambda each: results[each["name"]]["ns_per_call"])
    least = math.floor(math.log10(results[shown[0]["name"]]["ns_per_call"]))
    most = max(math.log10(results[shown[-1]["name"]]["ns_per_call"]), least + 1)
    bottom = TOP + ROW * len(shown)

    def time_at(ns: float) -> float:
        return TIME_LEFT + TIME_WIDTH * (math.log10(ns) - least) / (most - least)

    def held_at(ratio: float) -> float:
        return HELD_LEFT + HELD_WIDTH * (min(ratio, MOST_HELD) - 1) / (MOST_HELD - 1)

    parts = [
        text(16, 24, f"Recorded programs on {race['device']}: geometric means. Less is better.", "head"),
        text(TIME_LEFT, TOP - 16, "Nanoseconds a call (logarithmic)"),
        text(HELD_LEFT, TOP - 16, "Peak held over peak live"),
        text(WIDTH - 16, TOP - 16, "Legacy IPC", anchor="end"),
        *axis([10**power for power in range(least, math.floor(most) + 1)], time_at, bottom),
        *axis([1, 1.25, 1.5, 1.75, 2], held_at, bottom),
    ]
    for index, peer in enumerate(shown):
        ns, ratio = results[peer["name"]]["ns_per_call"], results[peer["name"]]["held_over_live"]
        y = TOP + ROW * index + ROW / 2
        colour = "weir" if peer["role"] == "weir" else "peer"
        parts += [
            text(NAMES_END, y + 4, peer["name"], "head" if colour == "weir" else "", "end"),
            f'<circle cx="{time_at(ns):.1f}" cy="{y:.0f}" r="6" class="{colour}"/>',
            text(time_at(ns) + 10, y + 4, f"{ns:,.0f}"),
            text(WIDTH - 16, y + 4, {True: "yes", False: "no", None: ""}[peer["legacy_ipc"]], anchor="end"),
        ]
        if ratio > MOST_HELD:
            parts.append(text(HELD_LEFT + 6, y + 4, f"{ratio:,.1f}, off the scale", "note"))
        else:
            width = max(held_at(ratio) - HELD_LEFT, 1)
            parts.append(f'<rect x="{HELD_LEFT}" y="{y - 7:.0f}" width="{width:.1f}" height="14" class="{colour}"/>')
            parts.append(text(HELD_LEFT + width + 6, y + 4, f"{ratio:.2f}"))
    size = f'width="{WIDTH}" height="{bottom + 30}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {bottom + 30}" role="img">',
            "<title>The time and the memory of each allocator on recorded programs</title>",
            f"<style>{STYLE}</style>",
            f'<rect {size} rx="6" class="paper"/>',
            *parts,
            "</svg>\n",
        ]
    )
