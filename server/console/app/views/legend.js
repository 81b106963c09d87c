// What a chart says in words: its legend, its tooltip and its text alternative.
import { h } from "../lib/dom.js";
import { colourName } from "./plot.js";
import { byName, figureOf, textOf } from "./values.js";

/** @typedef {import("./marks.js").Mark} Mark */
/** @typedef {import("./marks.js").Source} Source */
/** @typedef {import("./plot.js").Line} Line */

const KIND_NAMES = { line: "Line chart", bar: "Bar chart", candles: "Candlesticks" };

/** @param {number} colour */
export function swatch(colour) {
    const element = h("i");
    element.style.background = `var(${colourName(colour)})`;
    return element;
}

/** @param {Mark} mark */
const valueOf = ({ low, high }) => (low === high ? figureOf(low) : `${figureOf(low)} to ${figureOf(high)}`);

/** @param {Mark[]} marks @param {number} x */
function nearest(marks, x) {
    return marks.reduce((a, b) => (Math.abs(b.x + b.width / 2 - x) < Math.abs(a.x + a.width / 2 - x) ? b : a));
}

/** @param {Source} source @param {Line[]} lines At least one. @param {number} x */
export function tooltipOf({ axis, candles }, lines, x) {
    const marks = lines.map((line) => nearest(line.marks, x));
    const mark = nearest(marks, x);
    const entries = candles ? /** @type {const} */ (["open", "high", "low", "close"]).map((part) =>
        h("p", { class: "key" }, part, h("b", {}, figureOf(mark[part] ?? null)))) :
        lines.map(({ label, colour }, i) =>
            h("p", { class: "key" }, swatch(colour), label, h("b", {}, valueOf(marks[i]))));
    return [h("p", { class: "muted" }, axis.describe(mark.x), axis.time && " UTC"), ...entries];
}

/**
 * @param {keyof typeof KIND_NAMES} kind
 * @param {Source} source
 * @param {Line[]} lines
 * @param {import("./reduction.js").Range} range
 */
export function describeChart(kind, { axis }, lines, { from, to }) {
    const sentences = lines.map(({ label, marks }) => {
        const shown = marks.filter(({ x, width }) => x + width >= from && x <= to);
        const last = shown[shown.length - 1];
        return last === undefined ? `${label}: nothing.` :
            `${label}: lowest ${figureOf(Math.min(...shown.map(({ low }) => low)))}, ` +
            `highest ${figureOf(Math.max(...shown.map(({ high }) => high)))}, ` +
            `last ${last.close === undefined ? valueOf(last) : figureOf(last.close)}.`;
    });
    const range = `from ${axis.describe(from)} to ${axis.describe(to)}${axis.time ? " UTC" : ""}`;
    return [`${KIND_NAMES[kind]} ${lines.length > 0 ? range : "of nothing"}.`, ...sentences].join(" ");
}

/** A key for each trace, which shows its last value, hides it on a click, and keeps its colour while it lasts. */
export class Legend {
    element = h("div", { class: "legend" });
    /** @type {Map<string, {colour: number, key: HTMLElement, last: HTMLElement}>} */
    #keys = new Map();
    #source;
    #toggled;

    /** @param {Source} source @param {() => void} toggled */
    constructor(source, toggled) {
        this.#source = source;
        this.#toggled = toggled;
    }

    /** @param {Map<string, import("./marks.js").Trace>} traces @returns {Line[]} Those that are not hidden. */
    update(traces) {
        const { candles, series: split, y: names } = this.#source;
        this.#keys.forEach(({ key }, id) => traces.has(id) || this.#keys.delete(id) && key.remove());
        return [...traces].sort(([a], [b]) => byName(a, b)).flatMap(([id, { series, y, marks }]) => {
            const name = names[candles ? 3 : y];
            const label = !split || candles ? name : textOf(series, 60) + (names.length > 1 ? ` ${name}` : "");
            const { colour, key, last } = this.#keys.get(id) ?? this.#add(id, label);
            const { close } = marks[marks.length - 1];
            last.textContent = close === undefined ? "" : figureOf(close);
            return key.getAttribute("aria-pressed") === "true" ? [{ label, colour, marks }] : [];
        });
    }

    /** @param {string} id @param {string} label */
    #add(id, label) {
        const taken = new Set([...this.#keys.values()].map((each) => each.colour));
        const colour = [...Array(taken.size + 1).keys()].find((each) => !taken.has(each)) ?? 0;
        const last = h("b");
        const key = h("button", { type: "button", class: "key", "aria-pressed": "true", title: "Show or hide" },
            !this.#source.candles && swatch(colour), label, " ", last);
        key.addEventListener("click", () => {
            key.setAttribute("aria-pressed", String(key.getAttribute("aria-pressed") !== "true"));
            this.#toggled();
        });
        this.element.append(key);
        this.#keys.set(id, { colour, key, last });
        return { colour, key, last };
    }
}
