// sizes.js: the histograms of the requests' sizes.

import { binaryStep, decimalStep, verticalAxis } from "./axes.js";
import { chart, draw, html, write } from "./elements.js";
import { brief, counted, roundSize, size } from "./text.js";

function paintHistogram(svg, width, bins, key, stepFor, format) {
    const frame = { left: 62, right: width - 8, top: 8, bottom: 140 };
    const y = verticalAxis(svg, frame, Math.max(...bins.map((bin) => bin[key])), stepFor, format);
    const pitch = (frame.right - frame.left) / bins.length;
    const thickness = Math.min(pitch * 0.82, 56);
    const labelEvery = Math.ceil(60 / pitch);
    for (const [index, bin] of bins.entries()) {
        const middle = frame.left + (index + 0.5) * pitch;
        const height = bin[key] ? Math.max(frame.bottom - y(bin[key]), 1) : 0;
        draw(svg, "rect", {
            class: "live",
            x: middle - thickness / 2,
            y: frame.bottom - height,
            width: thickness,
            height,
        });
        if (index % labelEvery === 0) {
            draw(svg, "path", { class: "edge", d: `M${middle} ${frame.bottom}v4` });
            write(svg, Math.min(middle, width - 26), frame.bottom + 17, "middle", roundSize(bin.up_to_bytes));
        }
        const place = { x: middle - pitch / 2, y: frame.top, width: pitch, height: frame.bottom - frame.top };
        draw(svg, "rect", { class: "target", ...place }).explain = () => [
            `${bin.up_to_bytes > 256 ? `Over ${roundSize(bin.up_to_bytes / 2)}, up` : "Up"} to ${roundSize(bin.up_to_bytes)}`,
            counted(bin.allocations, "allocation"),
            `${size(bin.peak_live_bytes)} live at the live peak`,
        ];
    }
    write(svg, (frame.left + frame.right) / 2, frame.bottom + 35, "middle", "Size of the request, up to");
    return frame.bottom + 40;
}

export function sizesSection(arena) {
    const histogram = (title, ...how) =>
        html(
            "div",
            html("h3", title),
            chart("histogram", title, (svg, width) => paintHistogram(svg, width, arena.histogram, ...how)),
        );
    return html(
        "section",
        html("h2", "Sizes"),
        html(
            "div.pair",
            histogram("Allocations in the whole run", "allocations", decimalStep, brief),
            histogram("Live memory at the live peak", "peak_live_bytes", binaryStep, roundSize),
        ),
    );
}
