// flame.js: the flame graph of an arena's live memory, at the moment that the reader picks. flame.h describes its data.

import { fill, html } from "./elements.js";
import { percent, size, when } from "./text.js";

const OTHER_SITES = 1;
const THINNEST = 0.002; // Of the graph's width.

function liveAt(flame, last) {
    const live = new Map();
    for (const moment of flame.moments.slice(0, last + 1))
        for (let at = 2; at < moment.length; at += 2) live.set(moment[at], moment[at + 1]);
    return live;
}

// Outermost first. With no stack, the labels that nest stand for one.
function framesOf({ texts, nodes, sites }, site) {
    if (site <= OTHER_SITES) return [{ text: site ? "smaller owners" : "no label or stack", kind: "rest" }];
    const frames = [];
    for (let node = sites[2 * site]; node; node = nodes[2 * node + 1])
        frames.unshift({ text: texts[nodes[2 * node]], kind: "code" });
    const label = texts[sites[2 * site + 1]];
    const labels = frames.length > 0 ? [label] : label.split("/");
    return [...frames, ...labels.filter(Boolean).map((text) => ({ text, kind: "named" }))];
}

function treeAt(flame, moment) {
    const branch = (frame, parent) => ({ ...frame, parent, bytes: 0, children: new Map() });
    const root = branch({ text: "all live memory", kind: "rest" });
    for (const [site, bytes] of liveAt(flame, moment)) {
        let node = root;
        root.bytes += bytes;
        for (const frame of bytes > 0 ? framesOf(flame, site) : []) {
            if (!node.children.has(frame.text)) node.children.set(frame.text, branch(frame, node));
            node = node.children.get(frame.text);
            node.bytes += bytes;
        }
    }
    return root;
}

const pathTo = (node) => (node.parent ? [...pathTo(node.parent), node] : []);

// A function keeps its shade from one moment to the next.
function shadeOf(text) {
    let sum = 0;
    for (const letter of text.split(" (")[0]) sum = (sum * 31 + letter.codePointAt(0)) % 9973;
    return `shade${sum % 3}`;
}

// The branch at the end of `state.zoom` gets the whole width.
function drawTree(box, root, state, redraw) {
    let focus = root;
    for (const text of state.zoom) focus = focus.children.get(text) ?? focus;
    const rows = [];
    const place = (node, depth, left, width) => {
        const matches = state.search && node.text.toLowerCase().includes(state.search);
        const kind = matches ? "found" : node.kind === "code" ? shadeOf(node.text) : node.kind;
        const bar = html(
            `button.frame.${kind}`,
            width > 0.02 && html("bdi", node.text),
            width > 0.1 && ` ${size(node.bytes)}`,
        );
        fill(bar, { "aria-label": `${node.text}, ${size(node.bytes)}` }, []);
        Object.assign(bar.style, { left: `${100 * left}%`, width: `${100 * width}%` });
        bar.explain = () => [html("bdi", node.text), `${size(node.bytes)}, ${percent(node.bytes, root.bytes)} of live`];
        bar.addEventListener("click", () => redraw({ zoom: pathTo(node).map((step) => step.text) }));
        rows[depth] ??= html("div.row");
        rows[depth].append(bar);
    };
    const descend = (node, depth, start) => {
        place(node, depth, start / focus.bytes, node.bytes / focus.bytes);
        let next = start;
        for (const child of [...node.children.values()].sort((a, b) => b.bytes - a.bytes)) {
            if (child.bytes >= THINNEST * focus.bytes) descend(child, depth + 1, next);
            next += child.bytes;
        }
    };
    const above = [root, ...pathTo(focus)].slice(0, -1);
    for (const [depth, node] of above.entries()) place(node, depth, 0, 1);
    if (root.bytes > 0) descend(focus, above.length, 0);
    box.replaceChildren(...rows);
}

function landmarks(report, arena, moments) {
    const after = (call) => moments.findIndex((moment) => moment.call === call);
    const most = Math.max(...moments.map((moment) => moment.bytes));
    return Object.entries({
        "As asked": after(report.at),
        "At the failure": after(arena.moments.failure?.call - 1),
        "At the peak": moments.findIndex((moment) => moment.bytes === most),
        "At the end": moments.length - 1,
    }).filter(([, index]) => index >= 0);
}

function listMoments(flame) {
    const live = new Map();
    let bytes = 0;
    return flame.moments.map(([call, milliseconds, ...changes]) => {
        for (let at = 0; at < changes.length; at += 2) {
            bytes += changes[at + 1] - (live.get(changes[at]) ?? 0);
            live.set(changes[at], changes[at + 1]);
        }
        return { call, milliseconds, bytes };
    });
}

// The section's `pick` shows the moment for which `distance` is least, and its `onPick` hears of each moment shown.
export function flameSection(report, arena) {
    const moments = listMoments(arena.flame);
    const marks = landmarks(report, arena, moments);
    const state = { moment: marks[0][1], zoom: [], search: "" };
    const [box, summary] = [html("div.flame"), html("p")];
    const buttons = marks.map(([title]) => html("button", title));
    const slider = fill(html("input"), { type: "range", max: moments.length - 1, "aria-label": "Moment" }, []);
    const search = fill(html("input"), { type: "search", placeholder: "Find", "aria-label": "Find a function" }, []);
    const section = html(
        "section.owners",
        html("div.heading", html("h2", "Who owns the memory"), html("div.choice", search, buttons)),
        summary,
        slider,
        box,
        html("p.soft", "Callers are above. Click a bar to widen it, or the chart over time to pick a moment."),
    );
    const redraw = (change) => {
        const moment = moments[Object.assign(state, change).moment];
        slider.value = state.moment;
        for (const [index, button] of buttons.entries())
            button.setAttribute("aria-pressed", marks[index][1] === state.moment);
        summary.replaceChildren(`After ${when(report, moment)}, `, html("b", size(moment.bytes)), " is live.");
        drawTree(box, treeAt(arena.flame, state.moment), state, redraw);
        section.picked = moment;
        section.onPick?.();
    };
    for (const [index, button] of buttons.entries())
        button.addEventListener("click", () => redraw({ moment: marks[index][1] }));
    slider.addEventListener("input", () => redraw({ moment: Number(slider.value) }));
    search.addEventListener("input", () => redraw({ search: search.value.toLowerCase() }));
    section.pick = (distance) => {
        const distances = moments.map(distance);
        redraw({ moment: distances.indexOf(Math.min(...distances)) });
    };
    redraw({});
    return section;
}
