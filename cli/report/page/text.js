// text.js: figures as people read them.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

// As precise_size in values.c. toFixed rounds a tie up, where printf rounds it to even.
export function size(bytes) {
    let amount = bytes;
    let unit = 0;
    for (; amount >= 1023.95; unit++) amount /= 1024;
    if (unit === 3) return `${amount.toFixed(2)} GiB`;
    const tie = (amount * 4) % 4 === 1;
    return `${(tie ? amount - 0.01 : amount).toFixed(unit ? 1 : 0)} ${UNITS[unit]}`;
}

export const roundSize = (bytes) => size(bytes).replace(/[\d.]+/, Number);
export const count = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(3)} s`;
export const brief = (number) => number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 4 });

export function percent(part, whole) {
    const share = whole ? (100 * part) / whole : 0;
    return share > 0 && share < 0.1 ? "<0.1%" : `${share.toFixed(1)}%`;
}

export function when(report, event) {
    return `call ${count(event.call)}${report.has_times ? ` (${seconds(event.milliseconds)})` : ""}`;
}

export function arenaTitle(arena) {
    const device = arena.device === null ? "" : ` ${arena.device}`;
    return arena.name ? `${arena.name} (${arena.kind}${device})` : `${arena.kind}${device}`;
}
