// owners.js: the sections on owners over the whole run, on several ranks, and on the change from an older trace.

import { html } from "./elements.js";
import { ownerTable, table } from "./tables.js";
import { count, counted, percent, size } from "./text.js";

const sizeOf = (title, key) => [title, (row) => size(row[key])];
const step = (from, to) => (to < from ? `−${size(from - to)}` : `+${size(to - from)}`);

export function habitsSection(arena) {
    const often = [["Allocations", (row) => count(row.allocations)], sizeOf("Together", "allocated_bytes")];
    const growth = [
        sizeOf("At first", "first_peak_bytes"),
        sizeOf("At most", "peak_live_bytes"),
        sizeOf("At the end", "end_live_bytes"),
    ];
    const rule = "Each reaches a new high in at least four of the run's eight parts.";
    return html(
        "section",
        html("h2", "Owners over the whole run"),
        html(
            "div.pair",
            ownerTable("busiest", "Allocate most often", arena.busiest, often),
            ownerTable("growing", "Keep growing", arena.growing, growth, rule) ||
                html("div", html("h3", "Keep growing"), html("p.soft", "No owner keeps growing.")),
        ),
    );
}

const rankName = (rank) => (rank.rank === null ? rank.trace_name : `rank ${rank.rank}`);

function rankBars(ranks) {
    const most = Math.max(...ranks.map((rank) => rank.peak_live_bytes), 1);
    return ranks.map((rank) => {
        const bar = html(rank.fullest ? "div.fragmented" : "div.live");
        bar.style.width = `${(100 * rank.peak_live_bytes) / most}%`;
        const trouble = [rank.failures > 0 && "failed", rank.cut_off && "cut off"].filter(Boolean).join(", ");
        const row = html(
            "div.rank",
            html("bdi", rankName(rank)),
            html("div.share", bar),
            html("span", size(rank.peak_live_bytes), trouble && html("span.alarm", ` ${trouble}`)),
        );
        row.explain = () => [html("bdi", rank.trace_name), rank.host && html("bdi", rank.host)];
        return row;
    });
}

function devicesTable({ devices, ranks }) {
    if (devices.length === 0) return html("p.soft", "The traces do not say which ranks share a device.");
    const fullness = (device) => device.peak_live_bytes / device.total_bytes;
    const shown = [...devices].sort((a, b) => fullness(b) - fullness(a)).slice(0, 10);
    const members = (device) => device.ranks.map((index) => ranks[index].rank ?? ranks[index].trace_name).join(", ");
    const name = (device) => [
        html("bdi", `${device.host ?? ""} ${device.bus}`),
        html("bdi.callers", `${counted(device.ranks.length, "rank")}: ${members(device)}`),
    ];
    const made = table(
        "devices",
        devices.length > 10 ? `Fullest devices, of ${count(devices.length)}` : "Devices",
        shown,
        [
            ["Device", name],
            sizeOf("Sum of peaks", "peak_live_bytes"),
            sizeOf("Size", "total_bytes"),
            [
                "Full",
                (row) => html(fullness(row) > 1 ? "b.alarm" : "span", percent(row.peak_live_bytes, row.total_bytes)),
            ],
        ],
    );
    made.append(html("p.soft", "Peaks need not come at once. Each rank's context and idle memory come on top."));
    return made;
}

export function ranksSection(report) {
    const fullest = rankName(report.ranks.find((rank) => rank.fullest));
    const columns = [sizeOf("It holds", "live_bytes"), sizeOf("Others hold", "others_live_bytes")];
    const caption =
        "Each rank is taken at its own peak, and the others by their median. " +
        "What another rank allocated through other callers counts as another owner's.";
    return html(
        "section",
        html("h2", `Peak live memory of ${count(report.ranks.length)} ranks`),
        html("p", "The fullest is ", html("b", html("bdi", fullest)), ", which the rest of the page is about."),
        html("div.ranks", rankBars(report.ranks)),
        html(
            "div.part",
            ownerTable("only", "What it holds that the others do not", report.fullest_only, columns, caption),
        ),
        html("div.part", devicesTable(report)),
    );
}

export function changeSection({ against, gpu_peak_live_bytes: peak }) {
    const columns = [
        ["Change", (row) => step(row.old_live_bytes, row.live_bytes)],
        sizeOf("Old", "old_live_bytes"),
        sizeOf("New", "live_bytes"),
    ];
    const old = against.peak_live_bytes;
    return html(
        "section.change",
        html("h2", "Against ", html("bdi", against.trace_name)),
        html("p", `The live peak went from ${size(old)} to ${size(peak)}: `, html("b", step(old, peak)), "."),
        html(
            "div.pair",
            ownerTable("grew", "Owners that grew", against.grew, columns),
            ownerTable("shrank", "Owners that shrank", against.shrank, columns),
        ),
    );
}
