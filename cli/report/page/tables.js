// tables.js: tables, and the cell that names an owner.

import { html } from "./elements.js";

const WORDS = ["Label", "Owner", "Device"];

// A column is [title, function from an item to its cell]. Those titled as in WORDS hold words, and the others figures.
export function table(name, title, items, columns) {
    const shown = columns.filter(Boolean);
    const cell = (tag, heading, content) => html(WORDS.includes(heading) ? `${tag}.words` : tag, content);
    const line = (cells) => html("tr", cells);
    const head = html("thead", line(shown.map(([heading]) => cell("th", heading, heading))));
    const rows = items.map((item) => line(shown.map(([heading, get]) => cell("td", heading, get(item)))));
    return html(`div.${name}`, html("h3", title), html("table", head, html("tbody", rows)));
}

function ownerCell({ label, owner }) {
    if (!label && !owner) return html("span.soft", "no label or stack");
    const [place, ...callers] = owner ? owner.split(" < ") : [];
    return [
        label && html("bdi.tag", label),
        place && html("bdi", place),
        callers.length > 0 && html("bdi.callers", `< ${callers.join(" < ")}`),
    ];
}

export function ownerTable(name, title, rows, columns, caption) {
    const made = rows.length > 0 && table(name, title, rows, [["Owner", ownerCell], ...columns]);
    if (made && caption) made.append(html("p.soft", caption));
    return made;
}
