// elements.js: makes elements, charts, choices and tooltips. Users' text enters the document only as text nodes.

export function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    for (const child of children.flat()) if (child) node.append(child);
    return node;
}

// html("p.soft", children...). A child may be a string, a list, or false for none.
export function html(selector, ...children) {
    const [tag, ...classes] = selector.split(".");
    return fill(document.createElement(tag), classes.length ? { class: classes.join(" ") } : {}, children);
}

export function draw(parent, tag, attributes, text) {
    return parent.appendChild(fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, [text]));
}

export const write = (svg, x, y, anchor, text, kind = "") =>
    draw(svg, "text", { x, y, "text-anchor": anchor, class: kind }, text);
export const swatch = (kind) => html(`span.swatch.${kind}`);
export const labelText = (label) => (label ? html("bdi", label) : html("span.soft", "no label"));

// Charts are drawn at their true width, so that text keeps its size on a narrow screen.
export function chart(name, description, paint) {
    const box = html(`div.chart.${name}`);
    box.paint = () => {
        box.replaceChildren();
        const width = box.clientWidth;
        const svg = draw(box, "svg", { width, role: "img", "aria-label": description });
        const height = paint(svg, width);
        fill(svg, { height, viewBox: `0 0 ${width} ${height}` }, []);
    };
    return box;
}

export function paintCharts(root) {
    for (const box of root.querySelectorAll(".chart")) box.paint();
}

// Buttons that each put their own view in `target`. A choice is {title, view}.
export function chooser(choices, target, first = 0) {
    const buttons = choices.map((choice) => html("button", choice.title));
    const choose = (chosen) => {
        for (const [index, button] of buttons.entries()) button.setAttribute("aria-pressed", index === chosen);
        target.replaceChildren();
        fill(target, {}, [choices[chosen].view()]);
        if (target.isConnected) paintCharts(target);
    };
    for (const [index, button] of buttons.entries()) button.addEventListener("click", () => choose(index));
    choose(first);
    return html("div.choice", buttons);
}

// An element's `explain(event)` gives the lines of its tooltip.
export function showTip(event) {
    const tip = document.getElementById("tip");
    let source = event.target;
    while (source && !source.explain) source = source.parentElement;
    const lines = source?.explain(event);
    tip.hidden = !lines;
    if (!lines) return;
    const [title, ...rest] = lines.filter(Boolean);
    tip.replaceChildren(html("b", title), ...rest.map((line) => html("div", line)));
    tip.style.left = "0";
    const place = (at, extent, room) => `${Math.max(4, at + extent + 18 > room ? at - extent - 14 : at + 14)}px`;
    tip.style.top = place(event.clientY, tip.offsetHeight, window.innerHeight);
    tip.style.left = place(event.clientX, tip.offsetWidth, document.documentElement.clientWidth);
}
