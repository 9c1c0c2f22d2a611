// axes.js: round steps, and the vertical axis of a chart.

import { draw, write } from "./elements.js";

export function decimalStep(least) {
    const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
    return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

export const binaryStep = (least) => 2 ** Math.ceil(Math.log2(Math.max(least, 1)));

// Draws the grid and its figures, and returns the function from a value to its y.
export function verticalAxis(svg, frame, most, stepFor, format) {
    const step = stepFor(most / 6);
    const top = Math.max(most, 1) * 1.04;
    const y = (value) => frame.bottom - ((frame.bottom - frame.top) * value) / top;
    for (let value = 0; value <= top; value += step) {
        draw(svg, "line", { class: "grid", x1: frame.left, x2: frame.right, y1: y(value), y2: y(value) });
        write(svg, frame.left - 7, y(value) + 4, "end", value ? format(value) : "0");
    }
    return y;
}
