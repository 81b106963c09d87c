// A chart along a time or a number: its legend, tooltip, zoom controls and text alternative.
import { quoteName } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { formatCount, formatSeconds } from "../lib/format.js";
import { button } from "../lib/ui.js";
import { axisOf } from "./axis.js";
import { Plot, colourName, spacingOf } from "./plot.js";
import { MAX_SERIES } from "./reduction.js";
import { figureOf, literalOf, textOf } from "./values.js";
import { Zoom } from "./zoom.js";

/** @typedef {import("./marks.js").Mark} Mark */
/** @typedef {import("./plot.js").Line} Line */

const MAX_CANDLE_SERIES = 500;
const KIND_NAMES = { line: "Line chart", bar: "Bar chart", candles: "Candlesticks" };
/** @type {Record<string, [number, number]>} What a key multiplies the span by, and how many spans it moves. */
const KEYS = { "+": [0.5, 0], "=": [0.5, 0], "-": [2, 0], ArrowLeft: [1, -0.25], ArrowRight: [1, 0.25] };

/** @param {number} colour */
function swatch(colour) {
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

export class Chart {
    #canvas = h("div", { class: "plot", tabindex: 0, role: "img", "aria-keyshortcuts": "+ - ArrowLeft ArrowRight Escape" });
    #tip = h("div", { class: "tip", hidden: true });
    #legend = h("div", { class: "legend" });
    #note = h("span", { class: "chart-note" });
    #back = button("Show all", () => this.#zoom?.show(null), { kind: "quiet" });
    /** @type {Map<string, {colour: number, key: HTMLElement, last: HTMLElement}>} */
    #keys = new Map();
    /** @type {Line[]} */
    #lines = [];
    /** @type {Zoom | null} */
    #zoom = null;
    #frame = 0;
    #source;
    #plot;
    #kind;

    /**
     * @param {import("./view.js").Context} context
     * @param {"line" | "bar" | "candles"} kind
     * @param {import("./shape.js").Column} across
     */
    constructor({ feed, statement, shape, body, signal }, kind, across) {
        const candles = kind === "candles";
        const y = candles && shape.y.length < 4 ? new Array(4).fill(shape.y[0]) : shape.y;
        this.#kind = kind;
        this.#source = { text: statement.text, axis: axisOf(across), y, series: shape.series, candles };
        this.#plot = new Plot(this.#canvas, {
            kind,
            time: this.#source.axis.time,
            select: (range) => this.#zoom?.show(range),
            point: (x, left) => this.#point(x, left),
        }, signal);
        this.#canvas.addEventListener("dblclick", () => this.#zoom?.show(null));
        this.#canvas.addEventListener("keydown", (event) => this.#press(event));
        this.#back.hidden = true;
        const zoomers = /** @type {const} */ ([["Zoom in", "plus", 0.5], ["Zoom out", "minus", 2]]).map(
            ([label, icon, factor]) => button(label, () => this.#move(factor, 0), { kind: "quiet", icon, bare: true }));
        show(body, h("div", { class: "chart" }, this.#canvas, this.#tip),
            h("div", { class: "view-foot" }, this.#legend, h("div", { class: "chart-tools" }, this.#note, this.#back, zoomers)));
        signal.addEventListener("abort", () => {
            this.#zoom?.close();
            cancelAnimationFrame(this.#frame);
        });
        if (candles && shape.series) {
            this.#offerSeries(feed, shape.series);
        } else {
            this.#open(feed, null);
        }
    }

    /** @param {import("./feed.js").Feed} feed @param {import("./values.js").Value[] | null} only */
    #open(feed, only) {
        this.#zoom?.close();
        this.#zoom = new Zoom(feed, this.#source, only, () => {
            this.#frame = this.#frame || requestAnimationFrame(() => this.#draw());
        });
    }

    /** @param {import("./feed.js").Feed} feed @param {string} series Candles show one of its values at a time. */
    #offerSeries(feed, series) {
        const choice = h("select", { "aria-label": series });
        /** @type {import("./values.js").Value[]} */
        let values = [];
        const choose = () => this.#open(feed, [values[choice.selectedIndex]]);
        choice.addEventListener("change", choose);
        this.#legend.before(choice);
        feed.watch(`SELECT DISTINCT ${quoteName(series)} FROM (${this.#source.text}) ORDER BY 1 LIMIT ${MAX_CANDLE_SERIES}`, ({ rows }) => {
            const chosen = choice.value;
            values = rows.map(([value]) => value);
            show(choice, values.map((value) =>
                h("option", { value: literalOf(value), selected: literalOf(value) === chosen }, textOf(value, 60))));
            if (choice.value !== chosen && values.length > 0) {
                choose();
            }
        });
    }

    /** @param {KeyboardEvent} event */
    #press(event) {
        if (event.ctrlKey || event.metaKey || event.altKey) {
            return;
        }
        if (event.key in KEYS) {
            this.#move(...KEYS[event.key]);
            event.preventDefault();
        } else if (event.key === "Escape" || event.key === "0") {
            this.#zoom?.show(null);
        }
    }

    /** @param {number} factor @param {number} spans Zooming keeps the newest row in sight, if it is. */
    #move(factor, spans) {
        if (this.#zoom !== null) {
            const { from, to } = this.#zoom.range;
            const span = (to - from) * factor;
            const end = (to >= this.#zoom.extent.to ? to : (from + to + span) / 2) + spans * span;
            this.#zoom.show({ from: end - span, to: end });
        }
    }

    /** @param {Map<string, import("./marks.js").Trace>} traces Gives each a key, whose colour it keeps while it lasts. */
    #updateKeys(traces) {
        const ids = [...traces.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
        this.#keys.forEach(({ key }, id) => traces.has(id) || this.#keys.delete(id) && key.remove());
        return ids.flatMap((id) => {
            const { series, y, marks } = /** @type {import("./marks.js").Trace} */ (traces.get(id));
            const source = this.#source;
            const name = source.candles ? source.y[3] : source.y[y];
            const label = !source.series || source.candles ? name : textOf(series, 60) + (source.y.length > 1 ? ` ${name}` : "");
            const { colour, key, last } = this.#keys.get(id) ?? this.#addKey(id, label);
            last.textContent = figureOf(marks[marks.length - 1].close ?? null).replace("–", "");
            return key.getAttribute("aria-pressed") === "true" ? [{ label, colour, marks }] : [];
        });
    }

    /** @param {string} id @param {string} label */
    #addKey(id, label) {
        const taken = new Set([...this.#keys.values()].map((each) => each.colour));
        const colour = [...Array(taken.size + 1).keys()].find((each) => !taken.has(each)) ?? 0;
        const last = h("b");
        const key = h("button", { type: "button", class: "key", "aria-pressed": "true", title: "Show or hide" },
            !this.#source.candles && swatch(colour), label, " ", last);
        key.addEventListener("click", () => {
            key.setAttribute("aria-pressed", String(key.getAttribute("aria-pressed") !== "true"));
            this.#draw();
        });
        this.#legend.append(key);
        this.#keys.set(id, { colour, key, last });
        return { colour, key, last };
    }

    #draw() {
        const zoom = this.#zoom;
        this.#frame = 0;
        if (!zoom?.overview.ready) {
            return;
        }
        const { axis } = this.#source;
        const { from, to } = zoom.range;
        const { width } = zoom.finest;
        this.#lines = this.#updateKeys(zoom.traces);
        const room = this.#kind === "line" ? 0 : width || Math.min(...this.#lines.map(({ marks }) => spacingOf(marks)));
        const margin = from === to ? width || 1 : Math.min(room, to - from);
        this.#plot.draw(this.#lines, { from: from - margin / 2, to: to + margin });
        this.#back.hidden = !zoom.zoomed;
        this.#note.textContent = [
            zoom.overview.cut && `the first ${MAX_SERIES} series`,
            `${formatCount(zoom.overview.rowCount)} ${zoom.overview.rowCount === 1 ? "row" : "rows"}`,
            width > 0 && `in steps of ${axis.time ? formatSeconds(width) : figureOf(width)}`,
            axis.time && "UTC",
        ].filter(Boolean).join(" · ");
        this.#canvas.setAttribute("aria-label", this.#describe(from, to));
    }

    /** @param {number} from @param {number} to */
    #describe(from, to) {
        const { describe, time } = this.#source.axis;
        const lines = this.#lines.map(({ label, marks }) => {
            const shown = marks.filter(({ x, width }) => x + width >= from && x <= to);
            const last = shown[shown.length - 1];
            return last === undefined ? `${label}: nothing.` :
                `${label}: lowest ${figureOf(Math.min(...shown.map(({ low }) => low)))}, ` +
                `highest ${figureOf(Math.max(...shown.map(({ high }) => high)))}, ` +
                `last ${last.close === undefined ? valueOf(last) : figureOf(last.close)}.`;
        });
        const range = lines.length > 0 ? `from ${describe(from)} to ${describe(to)}${time ? " UTC" : ""}` : "of nothing";
        return [`${KIND_NAMES[this.#kind]} ${range}.`, ...lines].join(" ");
    }

    /** @param {number | null} x @param {number} left */
    #point(x, left) {
        this.#tip.hidden = x === null || this.#lines.length === 0;
        if (x === null || this.#tip.hidden) {
            return;
        }
        const { axis, candles } = this.#source;
        const marks = this.#lines.map((line) => nearest(line.marks, x));
        const mark = nearest(marks, x);
        const entries = candles ? /** @type {const} */ (["open", "high", "low", "close"]).map((part) =>
            h("p", { class: "key" }, part, h("b", {}, figureOf(mark[part] ?? null)))) :
            this.#lines.map(({ label, colour }, i) => h("p", { class: "key" }, swatch(colour), label, h("b", {}, valueOf(marks[i]))));
        show(this.#tip, h("p", { class: "muted" }, axis.describe(mark.x), axis.time && " UTC"), entries);
        const onRight = left < this.#canvas.clientWidth / 2;
        this.#tip.style.left = `${Math.max(0, onRight ? left + 12 : left - 12 - this.#tip.offsetWidth)}px`;
    }
}
