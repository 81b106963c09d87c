// A chart along a time or a number, with the controls that zoom it.
import { quoteName } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { counted, formatSeconds } from "../lib/format.js";
import { button, tool } from "../lib/ui.js";
import { axisOf } from "./axis.js";
import { Legend, describeChart, tooltipOf } from "./legend.js";
import { Plot, spacingOf } from "./plot.js";
import { MAX_SERIES } from "./reduction.js";
import { figureOf, literalOf, textOf } from "./values.js";
import { Zoom } from "./zoom.js";

/** @typedef {import("./plot.js").Line} Line */

const MAX_CANDLE_SERIES = 500;
const MAX_REST_MS = 1000;
const REST_FACTOR = 5; // after drawing new rows, a chart rests this many times as long
/** @type {Record<string, [number, number]>} What a key multiplies the span by, and how many spans it moves. */
const KEYS = { "+": [0.5, 0], "=": [0.5, 0], "-": [2, 0], ArrowLeft: [1, -0.25], ArrowRight: [1, 0.25] };

export class Chart {
    #canvas = h("div", { class: "plot", tabindex: 0, role: "img" });
    #tip = h("div", { class: "tip", hidden: true });
    #note = h("span", { class: "chart-note" });
    #whileZoomed = h("span", { class: "chart-tools", hidden: true },
        button("Show all", () => this.#show(null), { kind: "quiet" }),
        this.#mover("Move left", "left", "ArrowLeft"), this.#mover("Move right", "right", "ArrowRight"));
    /** @type {Line[]} */
    #lines = [];
    /** @type {Zoom | null} */
    #zoom = null;
    #frame = 0;
    #restsUntil = 0;
    #legend;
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
        this.#legend = new Legend(this.#source, () => this.#draw());
        this.#plot = new Plot(this.#canvas, {
            kind,
            time: this.#source.axis.time,
            select: (range) => this.#show(range),
            point: (x, left) => this.#point(x, left),
        }, signal);
        this.#canvas.addEventListener("dblclick", () => this.#show(null));
        this.#canvas.addEventListener("keydown", (event) => this.#press(event));
        show(body, h("div", { class: "chart" }, this.#canvas, this.#tip),
            h("div", { class: "view-foot" }, this.#legend.element, h("div", { class: "chart-tools" }, this.#note,
                this.#whileZoomed, this.#mover("Zoom in", "plus", "+"), this.#mover("Zoom out", "minus", "-"))));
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
        this.#zoom = new Zoom(feed, this.#source, only, () => this.#drawSoon());
    }

    /** @param {string} label @param {import("../lib/icons.js").IconName} icon @param {string} key Does the same. */
    #mover(label, icon, key) {
        return tool(label, icon, () => this.#move(...KEYS[key]));
    }

    /** @param {import("./reduction.js").Range | null} range */
    #show(range) {
        this.#restsUntil = 0;
        this.#zoom?.show(range);
    }

    /** @param {import("./feed.js").Feed} feed @param {string} series Candles show one of its values at a time. */
    #offerSeries(feed, series) {
        const choice = h("select", { "aria-label": series });
        /** @type {import("./values.js").Value[]} */
        let values = [];
        const choose = () => this.#open(feed, [values[choice.selectedIndex]]);
        choice.addEventListener("change", choose);
        this.#legend.element.before(choice);
        const query = `SELECT DISTINCT ${quoteName(series)} FROM (${this.#source.text})`;
        feed.watch(`${query} ORDER BY 1 LIMIT ${MAX_CANDLE_SERIES}`, ({ rows }) => {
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
            this.#show(null);
        }
    }

    /** @param {number} factor @param {number} spans Zooming keeps the newest row in sight, if it is. */
    #move(factor, spans) {
        if (this.#zoom !== null) {
            const { from, to } = this.#zoom.range;
            const span = (to - from) * factor;
            const end = (to >= this.#zoom.extent.to ? to : (from + to + span) / 2) + spans * span;
            this.#show({ from: end - span, to: end });
        }
    }

    #drawSoon() {
        this.#frame = this.#frame || requestAnimationFrame(() => {
            const start = performance.now();
            this.#frame = 0;
            if (start < this.#restsUntil) {
                this.#drawSoon();
                return;
            }
            this.#draw();
            queueMicrotask(() => { // after uPlot's own, which does the drawing
                this.#restsUntil = start + Math.min((1 + REST_FACTOR) * (performance.now() - start), MAX_REST_MS);
            });
        });
    }

    #draw() {
        const zoom = this.#zoom;
        if (!zoom?.overview.ready) {
            return;
        }
        const { axis } = this.#source;
        const { from, to } = zoom.range;
        const { width } = zoom.finest;
        this.#lines = this.#legend.update(zoom.traces);
        const spacings = this.#kind === "line" ? [0] : this.#lines.map(({ marks }) => width || spacingOf(marks));
        const margin = from === to ? width || 1 : Math.min(...spacings, to - from);
        this.#plot.draw(this.#lines, { from: from - margin / 2, to: to + margin });
        this.#whileZoomed.hidden = !zoom.zoomed;
        this.#note.textContent = [
            zoom.overview.cut && `the first ${MAX_SERIES} series`,
            counted(zoom.overview.rowCount),
            width > 0 && `in steps of ${axis.time ? formatSeconds(width) : figureOf(width)}`,
            axis.time && "UTC",
        ].filter(Boolean).join(" · ");
        this.#canvas.setAttribute("aria-label", describeChart(this.#kind, this.#source, this.#lines, { from, to }));
    }

    /** @param {number | null} x @param {number} left */
    #point(x, left) {
        this.#tip.hidden = x === null || this.#lines.length === 0;
        if (x === null || this.#tip.hidden) {
            return;
        }
        show(this.#tip, tooltipOf(this.#source, this.#lines, x));
        const onRight = left < this.#canvas.clientWidth / 2;
        this.#tip.style.left = `${Math.max(0, onRight ? left + 12 : left - 12 - this.#tip.offsetWidth)}px`;
    }
}
