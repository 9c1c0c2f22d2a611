// map.js: the segments and their blocks, drawn to one scale.

import { binaryStep } from "./axes.js";
import { draw, labelText, write } from "./elements.js";
import { count, counted, percent, roundSize, size } from "./text.js";

const ROW = { height: 17, pitch: 22 };

// With growth=vmm, each run of pages that hold live blocks is drawn as a segment is.
const isPaged = (moment) => moment.growth === "vmm";
const noun = (moment) => (isPaged(moment) ? "run" : "segment");

// Draws a stretch of one long line that wraps as text does. `level` is the share of the row's height to fill.
function wrapped(svg, width, from, to, kind, explain, level = 1) {
    let path = "";
    for (let row = Math.floor(from / width); row * width < to; row++) {
        const left = Math.max(from - row * width, 0).toFixed(2);
        const right = Math.min(to - row * width, width).toFixed(2);
        path += `M${left} ${row * ROW.pitch + ROW.height}v${(-ROW.height * level).toFixed(1)}H${right}V${row * ROW.pitch + ROW.height}Z`;
    }
    return Object.assign(draw(svg, "path", { class: kind, d: path }), { explain });
}

// A run is one block, or neighbours that are too small to show apart.
function paintSegment(svg, width, start, scale, segment, number, moment) {
    const about = `in ${noun(moment)} ${number}, of ${size(segment.bytes)}, ${percent(segment.live_bytes, segment.bytes)} live`;
    const stretch = (from, to, ...rest) => wrapped(svg, width, start + from * scale, start + to * scale, ...rest);
    const hole = (from, to) => {
        if ((to - from) * scale > 0.05) stretch(from, to, "fragmented", () => [`${size(to - from)} free`, about]);
    };
    let reached = 0;
    for (const [offset, span, liveBytes, roundingBytes, blocks, labelRow] of segment.runs) {
        const label = moment.labels[labelRow]?.label;
        const explain = () => [
            blocks > 1
                ? `${count(blocks)} blocks, ${size(liveBytes)} live in ${size(span)}`
                : `Block of ${size(liveBytes)}`,
            label && labelText(label),
            `at offset ${size(offset)} ${about}`,
        ];
        const end = offset + span - (span * scale > 4 ? 1 / scale : 0);
        hole(reached, offset);
        if (liveBytes + roundingBytes < span) stretch(offset, end, "fragmented", explain);
        if (roundingBytes > span / 30) stretch(offset, end, "rounding", explain, (liveBytes + roundingBytes) / span);
        stretch(offset, end, "live", explain, Math.max(liveBytes / span, 0.06)).labelRow = labelRow;
        reached = offset + span;
    }
    hole(reached, segment.bytes);
}

export function paintMap(svg, width, moment, requestBytes) {
    const { segments, rest } = moment.map;
    const unshown = moment.used_segments - segments.length;
    const pieces = segments.length + (unshown > 0) + (moment.cached_bytes > 0);
    const rows = Math.round(
        Math.min(Math.max(Math.sqrt(moment.live_blocks + 4 * pieces) / 2, 2), 14) * (width < 600 ? 1.5 : 1),
    );
    const gap = Math.min(9, (0.15 * rows * width) / pieces);
    const scale = (rows * width - gap * (pieces - 1) - 0.01) / moment.held_bytes;
    let start = 0;
    for (const [index, segment] of segments.entries()) {
        paintSegment(svg, width, start, scale, segment, index + 1, moment);
        start += segment.bytes * scale + gap;
    }
    if (unshown > 0) {
        const end = start + rest.bytes * scale;
        const explain = () => [
            counted(unshown, `smaller ${noun(moment)}`),
            `${size(rest.live_bytes)} live in ${size(rest.bytes)}`,
        ];
        wrapped(svg, width, start, end, "fragmented", explain);
        wrapped(svg, width, start, end, "live", explain, rest.live_bytes / rest.bytes);
        start = end + gap;
    }
    if (moment.cached_bytes > 0) {
        const explain = () => [
            `${size(moment.cached_bytes)} cached`,
            isPaged(moment) ? "in wholly idle pages" : `in ${counted(moment.idle_segments, "wholly idle segment")}`,
        ];
        wrapped(svg, width, start, start + moment.cached_bytes * scale, "cached", explain);
    }
    // At a failure the request itself is the ruler, to hold against the holes.
    const y = rows * ROW.pitch + 4;
    const showsRequest = requestBytes > 0 && requestBytes * scale < width - 150;
    const ruler = showsRequest ? requestBytes : binaryStep(50 / scale);
    const words = showsRequest ? `the request, ${size(ruler)}` : roundSize(ruler);
    draw(svg, "path", { class: showsRequest ? "failed" : "edge", d: `M1 ${y}v6h${ruler * scale}v-6` });
    write(svg, ruler * scale + 8, y + 8, "start", words, showsRequest ? "alarm" : "");
    return y + 14;
}

export function mapCaption(moment) {
    const { segments } = moment.map;
    const unshown = moment.used_segments - segments.length;
    const merges = segments.some((segment) => segment.runs.some((run) => run[4] > 1));
    return [
        isPaged(moment)
            ? "Runs of pages with live blocks go on like text, largest first, and idle pages come last. " +
              "Wide gaps part runs, and thin ones part blocks. Addresses with no page are left out."
            : "Segments run on like text, largest first. Wide gaps part segments, and thin ones part blocks.",
        merges && " Small neighbours are drawn as one, filled as high as they are live.",
        unshown > 0 && ` The last ${count(unshown)} in use are drawn as one.`,
    ];
}
