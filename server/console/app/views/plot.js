// Draws lines, columns or candles with uPlot, in the theme's colours and at its element's size.
import UPlot from "../vendor/uplot/uplot.js";

/** @typedef {import("./marks.js").Mark} Mark */
/** @typedef {import("./reduction.js").Range} Range */
/** @typedef {{label: string, colour: number, marks: Mark[]}} Line */

const COLOURS = 8; // in theme.css. Further lines are dashed
const MAX_DOTS = 60;
const CURSOR = {
    y: false,
    points: { show: false },
    drag: { setScale: false, dist: 4 },
    bind: { dblclick: () => null },
};
const TICK_FORMATS = [ // from which spacing on; the usual label; and that at a new year, month, day, hour and minute
    [365 * 86400, "{YYYY}", null, null, null, null, null, null, 1],
    [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
    [86400, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
    [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
    [1, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
    [0.001, ":{ss}.{fff}", "\n{D} {MMM} {HH}:{mm}", null, "\n{D} {MMM} {HH}:{mm}", null, "\n{HH}:{mm}", null, 1],
];

/** @param {number} colour */
export const colourName = (colour) => `--series-${colour % COLOURS + 1}`;

/** @param {string} name */
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

/** @param {Mark[]} marks Gives the room that each has, or Infinity for a lone one. */
export function spacingOf(marks) {
    return marks.reduce((least, { x, width }, i) => Math.min(least, width || x - (marks[i - 1]?.x ?? -Infinity)),
        Infinity);
}

/** @param {Line[]} lines uPlot wants one list of places. Each is there twice, for a mark's two extremes. */
function alignedData(lines) {
    const places = [...new Set(lines.flatMap(({ marks }) => marks.map(({ x }) => x)))].sort((a, b) => a - b);
    const slots = new Map(places.map((x, i) => [x, 2 * i]));
    return /** @type {UPlot.AlignedData} */ ([places.flatMap((x) => [x, x]), ...lines.map(({ marks }) => {
        const values = new Array(2 * places.length).fill(null);
        let before = NaN;
        for (const { x, low, high, open = before } of marks) {
            const slot = slots.get(x) ?? 0;
            [values[slot], values[slot + 1]] = open > (low + high) / 2 ? [high, low] : [low, high];
            before = values[slot + 1];
        }
        return values;
    })]);
}

/** @param {UPlot} _ @param {number[]} ticks In as few characters as tell them apart. */
function tickLabels(_, ticks) {
    const notation = ticks.some((tick) => Math.abs(tick) >= 1e5) ? "compact" : "standard";
    const format = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 12 });
    return ticks.map((tick) => format.format(tick));
}

/** @param {boolean} time @returns {UPlot.Axis[]} */
function axesOf(time) {
    const axis = { stroke: themed("--muted"), font: `12px ${themed("--sans")}`, ticks: { show: false }, gap: 6 };
    return [
        { ...axis, grid: { show: false }, space: 84, size: time ? 40 : 26, values: time ? TICK_FORMATS : tickLabels },
        {
            ...axis,
            grid: { stroke: themed("--line"), width: 1 },
            values: tickLabels,
            size: (_, labels) => 14 + 7 * Math.max(2, ...(labels ?? []).map((label) => label.length)),
        },
    ];
}

export class Plot {
    /** @type {UPlot | null} */
    #plot = null;
    /** @type {Line[]} */
    #lines = [];
    #range = { from: 0, to: 1 };
    #element;
    #options;

    /**
     * @param {HTMLElement} element Its size must not depend on its contents.
     * @param {object} options
     * @param {"line" | "bar" | "candles"} options.kind
     * @param {boolean} options.time
     * @param {(range: Range) => void} options.select After a drag.
     * @param {(x: number | null, left: number) => void} options.point Where the pointer is, on the axis and in pixels.
     * @param {AbortSignal} signal
     */
    constructor(element, options, signal) {
        this.#element = element;
        this.#options = options;
        const observer = new ResizeObserver(() => this.#plot?.setSize(this.#size));
        observer.observe(element);
        window.addEventListener("theme", () => {
            this.#discard();
            this.draw(this.#lines, this.#range);
        }, { signal });
        signal.addEventListener("abort", () => {
            observer.disconnect();
            this.#discard();
        });
    }

    /** @param {Line[]} lines @param {Range} range */
    draw(lines, range) {
        if (lines.map(({ colour }) => colour).join() !== this.#lines.map(({ colour }) => colour).join()) {
            this.#discard();
        }
        [this.#lines, this.#range] = [lines, range];
        if (this.#plot === null) {
            this.#plot = new UPlot(this.#settings(), alignedData(lines), this.#element);
        } else {
            this.#plot.setData(alignedData(lines));
        }
    }

    get #size() {
        return { width: Math.max(this.#element.clientWidth, 120), height: Math.max(this.#element.clientHeight, 80) };
    }

    #discard() {
        this.#plot?.destroy();
        this.#plot = null;
    }

    /** @returns {UPlot.Range.MinMax} */
    #heights() {
        const { from, to } = this.#range;
        const all = this.#lines.flatMap(({ marks }) => marks);
        const inside = all.filter(({ x, width }) => x + width >= from && x <= to);
        const marks = inside.length > 0 ? inside : all;
        const base = this.#options.kind === "bar" || marks.length === 0 ? 0 : marks[0].low;
        return UPlot.rangeNum(marks.reduce((least, { low }) => Math.min(least, low), base),
            marks.reduce((most, { high }) => Math.max(most, high), base), 0.1, true);
    }

    /** @returns {UPlot.Options} */
    #settings() {
        const { kind, time, select, point } = this.#options;
        return {
            ...this.#size,
            padding: [8, 28, 0, 0],
            legend: { show: false },
            tzDate: (seconds) => UPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
            cursor: { ...CURSOR },
            scales: {
                x: { time, range: () => [this.#range.from, this.#range.to] },
                y: { range: () => this.#heights() },
            },
            axes: axesOf(time),
            series: [{}, ...this.#lines.map(({ colour }, i) => ({
                stroke: themed(colourName(colour)),
                width: 1.5,
                dash: Math.floor(colour / COLOURS) % 2 === 1 ? [6, 4] : [],
                spanGaps: true,
                points: {
                    size: 4,
                    fill: themed(colourName(colour)),
                    show: () => kind === "line" && this.#lines[i].marks.length <= MAX_DOTS,
                },
                ...kind !== "line" && { paths: () => null },
            }))],
            hooks: {
                draw: [(plot) => {
                    this.#drawBoxes(plot);
                    performance.clearMarks("weir:chart");
                    performance.mark("weir:chart");
                }],
                setCursor: [(plot) => {
                    const { left = -1 } = plot.cursor;
                    point(left < 0 ? null : plot.posToVal(left, "x"), left + plot.over.offsetLeft);
                }],
                setSelect: [(plot) => {
                    const { left, width } = plot.select;
                    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
                    if (width > 0) {
                        select({ from: plot.posToVal(left, "x"), to: plot.posToVal(left + width, "x") });
                    }
                }],
            },
        };
    }

    /** @param {UPlot} plot Draws the columns or candles. */
    #drawBoxes(plot) {
        const { kind } = this.#options;
        const { ctx, bbox } = plot;
        const { from, to } = this.#range;
        /** @param {number} value */
        const height = (value) => Math.round(plot.valToPos(value, "y", true));
        const [rising, falling] = [themed("--good"), themed("--bad")];
        ctx.save();
        ctx.beginPath();
        ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
        ctx.clip();
        (kind === "line" ? [] : this.#lines).forEach(({ marks, colour }, i, lines) => {
            const shown = marks.filter(({ x, width }) => x + width >= from && x <= to);
            const room = Math.min(0.75 * spacingOf(shown) * bbox.width / (to - from), 32 * devicePixelRatio);
            const thick = Math.max(1, Math.floor(room / lines.length - 1) | 1); // odd, so a wick has a middle
            ctx.fillStyle = themed(colourName(colour));
            for (const { x, width, low, high, open = low, close = high } of shown) {
                const left = Math.round(plot.valToPos(x + width / 2, "x", true) + thick * (i - lines.length / 2));
                const [a, b] = (kind === "bar" ? [Math.min(low, 0), Math.max(high, 0)] : [open, close]).map(height);
                if (kind === "candles") {
                    ctx.fillStyle = close >= open ? rising : falling;
                    ctx.fillRect(left + (thick - 1) / 2, height(high), 1, height(low) - height(high));
                }
                ctx.fillRect(left, Math.min(a, b), thick, Math.max(1, Math.abs(a - b)));
            }
        });
        ctx.restore();
    }
}
