// page.js: lays the report out from the page's JSON.

import { chooser, fill, html, labelText, paintCharts, showTip } from "./elements.js";
import { flameSection } from "./flame.js";
import { figure, momentsSection } from "./moment.js";
import { changeSection, habitsSection, ranksSection } from "./owners.js";
import { sizesSection } from "./sizes.js";
import { arenaTitle, count, counted, roundSize, seconds, size, when } from "./text.js";
import { timelineSection } from "./timeline.js";

function tiles(report, arena) {
    const tile = (title, key, format, note) =>
        html("div.tile", html("dt.soft", title), figure("dd.figure", key, format(arena[key])), html("dd.soft", note));
    const { peak_live: peak, end } = arena.moments;
    const ratio = peak && `${(arena.peak_held_bytes / arena.peak_live_bytes).toFixed(2)} × peak live`;
    return html(
        "dl.tiles",
        tile("Peak live", "peak_live_bytes", size, peak && `at call ${count(peak.call)}`),
        tile("Peak held", "peak_held_bytes", size, ratio),
        tile(
            "Allocations",
            "allocations",
            count,
            arena.failures ? `${count(arena.failures)} more failed` : counted(arena.frees, "free"),
        ),
        tile("Driver allocations", "driver_allocations", count, counted(arena.driver_frees, "driver free")),
        tile(
            report.replayed_calls < report.trace_calls ? "Live at the stop" : "Live at the end",
            "end_live_bytes",
            size,
            counted(end.live_blocks, "block"),
        ),
    );
}

// Advice holds none of the user's text, and puts what is to be typed between backquotes.
const prose = (text) => text.split("`").map((piece, index) => (index % 2 ? html("code", piece) : piece));

function arenaView(report, arena) {
    const { failure, advice } = arena;
    const flame = arena.flame && flameSection(report, arena);
    return [
        failure &&
            html(
                "section.failure",
                html(
                    "h2",
                    `A request for ${size(failure.request_bytes)} failed at ${when(report, arena.moments.failure)}`,
                ),
                html("p", failure.text),
                failure.label && html("p", "Its label: ", labelText(failure.label)),
                failure.owner && html("p", "It came from ", html("bdi", failure.owner)),
                report.capacity_assumed &&
                    html("p.soft", prose("The trace does not give the device's size. `--capacity` sets it.")),
                !failure.recorded && html("p.soft", "The replay goes on without the blocks that did not fit."),
            ),
        tiles(report, arena),
        advice.length > 0 &&
            html(
                "section",
                html("h2", "Advice"),
                html(
                    "ul.advice",
                    advice.map((item) => html("li", prose(item.text))),
                ),
            ),
        timelineSection(arena, flame),
        flame,
        momentsSection(report, arena),
        arena.busiest.length > 0 && habitsSection(arena),
        arena.histogram.length > 0 && sizesSection(arena),
    ];
}

const FORMATS = { csv: "CSV", pytorch: "PyTorch", umpire: "Umpire" };

function header(report) {
    const facts = [
        `${FORMATS[report.format] ?? report.format} trace of ${counted(report.trace_calls, "call")}`,
        report.thread_count > 1 && counted(report.thread_count, "thread"),
        report.milliseconds > 0 && seconds(report.milliseconds),
        report.arenas.length === 1 && `arena ${arenaTitle(report.arenas[0])}`,
        `${report.capacity_assumed ? "assumed " : ""}device of ${roundSize(report.capacity_bytes)}`,
    ];
    const warnings = [
        report.cut_off && "The trace was cut off, so its end is not the program's.",
        report.replayed_calls < report.trace_calls &&
            `The replay stopped after call ${count(report.replayed_calls)}, as so many requests had failed.`,
        report.arenas_left_out > 0 && `The page leaves out ${counted(report.arenas_left_out, "smaller arena")}.`,
    ];
    return [
        html("h1", html("bdi", report.trace_name)),
        html("p.soft", ["weir report", ...facts.filter(Boolean)].join(" · ")),
        report.conf && html("p.soft", "Options: ", html("code", report.conf)),
        ...warnings.map((warning) => warning && html("p.alarm", warning)),
        report.gpu_peak_live_bytes > report.max_peak_bytes &&
            html("p.alarm", `The live peak passes --max-peak ${roundSize(report.max_peak_bytes)}.`),
        report.notes.length > 0 &&
            html(
                "details.soft",
                html("summary", `${counted(report.notes.length, "note")} on the stacks' names`),
                report.notes.map((note) => html("p", html("bdi", note))),
            ),
    ];
}

function fitSection(report) {
    const line = (title, text) => html("p", html("b", title), text);
    return html(
        "section.fit",
        html("h2", "Will it fit?"),
        line("Need: ", report.need_text),
        line("Fit: ", report.fit_text),
    );
}

function start() {
    const report = JSON.parse(document.getElementById("data").textContent);
    const main = document.querySelector("main");
    const nav = document.querySelector("nav");
    document.title = `${report.trace_name}: weir report`;
    fill(document.querySelector("header"), {}, header(report));
    if (report.ranks) nav.before(ranksSection(report));
    if (report.against) nav.before(changeSection(report));
    if (report.need_bytes > 0) nav.before(fitSection(report));
    nav.hidden = report.arenas.length < 2;
    if (report.arenas.length === 0) {
        main.replaceChildren(
            html("section", html("h2", "Nothing to show"), html("p", "The trace holds no allocation.")),
        );
        return;
    }
    const choices = report.arenas.map((arena) => ({
        title: [
            html("b", arenaTitle(arena)),
            html("small", `${size(arena.peak_held_bytes)} held`, arena.failure && html("span.alarm", ", failed")),
        ],
        view: () => arenaView(report, arena),
    }));
    nav.append(chooser(choices, main));

    let paintedWidth = main.clientWidth;
    window.addEventListener("resize", () => {
        if (main.clientWidth !== paintedWidth) paintCharts(main);
        paintedWidth = main.clientWidth;
    });
    for (const name of ["pointermove", "pointerdown", "scroll"]) document.addEventListener(name, showTip);
}

start();
