// timeline.js: the chart of live and held memory over time.

import { binaryStep, decimalStep, verticalAxis } from "./axes.js";
import { chart, chooser, draw, fill, html, swatch, write } from "./elements.js";
import { brief, count, counted, roundSize, seconds, size } from "./text.js";

function stairs(values, x, y) {
    return values.map((value, index) => `V${y(value).toFixed(1)}H${x(index + 1).toFixed(1)}`).join("");
}

function explainStep(series, axis, index) {
    const { step, live_low: low, live_high: high, held, driver_allocations: taken } = series;
    const last = Math.min((index + 1) * step, series.extent) - 1;
    return [
        axis.span(index * step, last),
        [swatch("held"), `held ${step > 1 ? "up to " : ""}${size(held[index])}`],
        [swatch("live"), `live ${low[index] < high[index] ? `${size(low[index])} to ` : ""}${size(high[index])}`],
        taken[index] > 0 && [swatch("driver"), counted(taken[index], "driver allocation")],
    ];
}

function followPointer(svg, frame, steps, explain) {
    const { left, right, top, bottom } = frame;
    const cursor = draw(svg, "line", { class: "cursor", y1: top, y2: bottom, visibility: "hidden" });
    const area = draw(svg, "rect", { x: left, y: top, width: right - left, height: bottom - top + 16, opacity: 0 });
    area.explain = (event) => {
        const x = event.clientX - svg.getBoundingClientRect().left;
        fill(cursor, { x1: x, x2: x, visibility: "visible" }, []);
        return explain(Math.max(0, Math.floor(steps * Math.min((x - left) / (right - left), 0.999999))));
    };
    area.addEventListener("pointerleave", () => cursor.setAttribute("visibility", "hidden"));
    return area;
}

// A click picks the flame graph's moment, which a line then marks.
function linkFlame(svg, area, frame, series, axis, flame) {
    const scale = (frame.right - frame.left) / series.extent;
    const line = draw(svg, "line", { class: "picked", y1: frame.top, y2: frame.bottom });
    flame.onPick = () => {
        const x = frame.left + scale * Math.min(axis.position(flame.picked) + 0.5, series.extent);
        fill(line, { x1: x, x2: x }, []);
    };
    flame.onPick();
    area.addEventListener("click", (event) => {
        const position = (event.clientX - svg.getBoundingClientRect().left - frame.left) / scale;
        flame.pick((moment) => Math.abs(axis.position(moment) + 0.5 - position));
    });
}

function paintTimeline(svg, width, arena, series, axis, flame) {
    const frame = { left: 62, right: width - 8, top: 20, bottom: 230 };
    const at = (position) => frame.left + (frame.right - frame.left) * Math.min(position / series.extent, 1);
    const x = (index) => at(index * series.step);
    const areas = draw(svg, "g", {});
    const y = verticalAxis(svg, frame, arena.peak_held_bytes, binaryStep, roundSize);
    const outline = (values) => `M${frame.left} ${frame.bottom}${stairs(values, x, y)}`;
    for (const [kind, values] of Object.entries({ held: series.held, range: series.live_high, live: series.live_low }))
        draw(areas, "path", { class: kind, d: `${outline(values)}V${frame.bottom}Z` });
    draw(svg, "path", { class: "edge", d: outline(series.held) });
    const ticks = series.driver_allocations.map((taken, index) => (taken ? `M${x(index)} 234h1.5v8h-1.5Z` : ""));
    draw(svg, "path", { class: "driver", d: ticks.join("") });

    const tickStep = decimalStep(series.extent / Math.max(2, (frame.right - frame.left) / 90));
    for (let tick = 0; tick < series.extent; tick += tickStep)
        write(svg, at(tick), 258, at(tick) > width - 30 ? "end" : "middle", axis.tick(tick));
    write(svg, (frame.left + frame.right) / 2, 276, "middle", axis.title);

    const { peak_live: peak, failure } = arena.moments;
    const anchor = (position) => (position > width - 70 ? "end" : position < frame.left + 30 ? "start" : "middle");
    const failedAt = failure ? at(axis.position(failure) + 0.5) : -Infinity;
    if (failure) {
        draw(svg, "line", { class: "failed", x1: failedAt, x2: failedAt, y1: 16, y2: frame.bottom });
        write(svg, failedAt, 11, anchor(failedAt), "first failure", "alarm");
    }
    if (peak) {
        const peakAt = at(axis.position(peak) + 0.5);
        draw(svg, "line", { class: "cursor", x1: peakAt, x2: peakAt, y1: 16, y2: y(peak.live_bytes) });
        draw(svg, "circle", { class: "mark", cx: peakAt, cy: y(peak.live_bytes), r: 3.5 });
        if (Math.abs(peakAt - failedAt) > 110) write(svg, peakAt, 11, anchor(peakAt), "live peak", "note");
    }
    const area = followPointer(svg, frame, series.extent / series.step, (index) => explainStep(series, axis, index));
    if (flame) linkFlame(svg, area, frame, series, axis, flame);
    return 280;
}

const AXES = {
    by_call: {
        choice: "By call",
        title: "Calls",
        tick: brief,
        position: (moment) => moment.call - 1,
        span: (first, last) => (first < last ? `Calls ${count(first + 1)} to ` : "Call ") + count(last + 1),
    },
    by_time: {
        choice: "By time",
        title: "Time in the recorded run",
        tick: (milliseconds) => `${count(milliseconds / 1000)} s`,
        position: (moment) => moment.milliseconds,
        span: (first, last) => (first < last ? `${seconds(first)} to ` : "At ") + seconds(last),
    },
};

export function timelineSection(arena, flame) {
    const target = html("div");
    const choices = Object.entries(arena.timelines).map(([name, series]) => ({
        title: AXES[name].choice,
        view: () =>
            chart("timeline", "Live and held memory over time", (svg, width) =>
                paintTimeline(svg, width, arena, series, AXES[name], flame),
            ),
    }));
    const buttons = chooser(choices, target);
    const keys = { held: "held", live: "live", range: "live on and off", driver: "driver allocation" };
    const legend = Object.entries(keys).map(([kind, text]) => html("span", swatch(kind), text));
    return html(
        "section",
        html("div.heading", html("h2", "Memory over time"), html("div.legend", legend), choices.length > 1 && buttons),
        target,
    );
}
