// moment.js: the section that shows an arena at one call.

import { chart, chooser, fill, html, labelText, swatch } from "./elements.js";
import { mapCaption, paintMap } from "./map.js";
import { ownerTable, table } from "./tables.js";
import { count, counted, percent, seconds, size, when } from "./text.js";

const TERMS = {
    live: "as requested",
    rounding: "added to live blocks",
    fragmented: "idle beside live blocks",
    cached: "in wholly idle segments",
};

// Marks an element as showing one figure of the JSON.
export const figure = (selector, key, text) => fill(html(selector, text), { "data-figure": key }, []);

function breakdown(moment) {
    const bar = html("div.share");
    const terms = html("dl.terms");
    const meanings = moment.growth === "vmm" ? { ...TERMS, cached: "in wholly idle pages" } : TERMS;
    for (const [term, meaning] of Object.entries(meanings)) {
        const bytes = moment[`${term}_bytes`];
        const part = bar.appendChild(html(`div.${term}`));
        part.style.width = `${(100 * bytes) / moment.held_bytes}%`;
        part.explain = () => [`${size(bytes)} ${term}`, meaning];
        terms.append(
            html(
                "div",
                html("dt", swatch(term), `${term} `, figure("b", `${term}_bytes`, size(bytes))),
                html("dd.soft", `${percent(bytes, moment.held_bytes)}, ${meaning}`),
            ),
        );
    }
    return html("div", bar, terms);
}

function largest(report, moment, map) {
    const labelled = moment.labels.some((row) => row.label);
    const share = ["Of live", (item) => percent(item.live_bytes, moment.live_bytes)];
    const bytes = ["Size", (item) => size(item.live_bytes)];
    const label = labelled && ["Label", (item) => labelText(item.label)];
    const born = ["From call", (block) => count(block.call)];
    const time = !labelled && report.has_times && ["From time", (block) => seconds(block.milliseconds)];
    const blocks = table("blocks", "Largest blocks", moment.largest_blocks, [label, bytes, share, born, time]);
    const members = ["Blocks", (row) => count(row.live_blocks)];
    if (!labelled) {
        const each = ["Block size", (row) => size(row.block_bytes)];
        const total = ["Together", bytes[1]];
        return html(
            "div.pair",
            blocks,
            table("sizes", "Sizes that take most", moment.sizes, [each, members, total, share]),
        );
    }
    const more = moment.label_count > moment.labels.length ? `, of ${count(moment.label_count)}` : "";
    const labels = table("labels", `Largest labels${more}`, moment.labels, [label, bytes, share, members]);
    const highlight = (row) => {
        for (const run of map.querySelectorAll(".live"))
            run.classList.toggle("dimmed", row >= 0 && run.labelRow !== row);
    };
    for (const [index, row] of labels.querySelectorAll("tbody tr").entries()) {
        row.addEventListener("pointerenter", () => highlight(index));
        row.addEventListener("pointerleave", () => highlight(-1));
    }
    return html("div.pair", blocks, labels);
}

function ownersThen(moment) {
    const live = ["Live", (row) => size(row.live_bytes)];
    const members = ["Blocks", (row) => count(row.live_blocks)];
    const idle = ["Idle beside it", (row) => size(row.idle_bytes)];
    const rule =
        "These are the blocks in segments that are mostly idle. Each counts for an equal share of the idle bytes.";
    const tables = [
        ownerTable("largest", "Largest owners", moment.owners, [live, members]),
        ownerTable("keepers", "Keep a segment from being released", moment.keepers, [idle, live, members], rule),
    ];
    return tables.some(Boolean) && html("div.pair", tables);
}

function momentView(report, arena, name) {
    const moment = arena.moments[name];
    const requestBytes = name === "failure" ? arena.failure.request_bytes : 0;
    const paged = moment.growth === "vmm";
    const segments = paged ? "mapped pages" : counted(moment.used_segments + moment.idle_segments, "segment");
    const hole = moment.largest_hole_bytes && !paged ? ` The largest hole is ${size(moment.largest_hole_bytes)}.` : "";
    const summary = html(
        "p",
        `After ${when(report, moment)}, weir holds `,
        figure("b", "held_bytes", size(moment.held_bytes)),
        ` in ${segments}, with ${counted(moment.live_blocks, "live block")}.${hole}`,
    );
    if (moment.live_blocks === 0) return [summary, moment.held_bytes > 0 && breakdown(moment)];
    const map = chart("map", `The ${paged ? "pages" : "segments"} and their blocks`, (svg, width) =>
        paintMap(svg, width, moment, requestBytes),
    );
    return [
        summary,
        breakdown(moment),
        html("div.part", html("h3", paged ? "Pages" : "Segments"), map, html("p.soft", mapCaption(moment))),
        ownersThen(moment),
        largest(report, moment, map),
    ];
}

export function momentsSection(report, arena) {
    const titles = {
        failure: "At the failure",
        peak_live: "At the live peak",
        peak_held: "At the held peak",
        end: "At the end",
    };
    const target = html("div");
    const choices = Object.entries(titles)
        .filter(([name]) => arena.moments[name])
        .map(([name, title]) => ({ title, view: () => momentView(report, arena, name) }));
    return html(
        "section.moments",
        html("div.heading", html("h2", "Where the memory is"), chooser(choices, target)),
        target,
    );
}
