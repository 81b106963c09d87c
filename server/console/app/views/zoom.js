// Which part of a chart is in sight. The overview of all rows stays open, and a part that it has in buckets gets a
// second, finer Reduction. A part that reaches the newest row follows it.
import { Reduction } from "./reduction.js";

/** @typedef {import("./reduction.js").Range} Range */
/** @typedef {import("./marks.js").Trace} Trace */

const DETAIL_DELAY_MS = 120; // so that a held key asks once
const MARGIN = 0.05;

export class Zoom {
    /** @type {{span: number, to: number} | null} `to` is infinite while it follows. */
    #window = null;
    /** @type {Reduction | null} */
    #detail = null;
    /** @type {Reduction | null} Takes the place of #detail when it is ready. */
    #next = null;
    #timer = 0;
    #open;
    #changed;

    /**
     * @param {import("./feed.js").Feed} feed
     * @param {import("./marks.js").Source} source
     * @param {import("./values.js").Value[] | null} only
     * @param {() => void} changed
     */
    constructor(feed, source, only, changed) {
        const received = () => {
            this.#keepUp();
            changed();
        };
        this.#changed = changed;
        this.overview = new Reduction(feed, source, { from: -Infinity, to: Infinity }, only, received);
        this.#open = (/** @type {Range} */ range) => new Reduction(feed, source, range, this.overview.only, received);
    }

    get zoomed() {
        return this.#window !== null;
    }

    /** The Reduction that fills the range in sight. */
    get finest() {
        const { from, to } = this.range;
        const detail = this.#detail;
        return detail && detail.range.from <= from && detail.range.to >= to ? detail : this.overview;
    }

    /** @returns {Range} Of all rows. */
    get extent() {
        let [from, to] = [Infinity, -Infinity];
        for (const { marks } of this.traces.values()) {
            from = Math.min(from, marks[0].x);
            to = Math.max(to, marks[marks.length - 1].x);
        }
        return from <= to ? { from, to } : { from: 0, to: 0 };
    }

    /** @returns {Range} */
    get range() {
        if (this.#window === null) {
            return this.extent;
        }
        const to = Number.isFinite(this.#window.to) ? this.#window.to : this.extent.to;
        return { from: to - this.#window.span, to };
    }

    /** @returns {Map<string, Trace>} The detail, and the overview on either side of it. */
    get traces() {
        const detail = this.#detail;
        if (detail === null) {
            return this.overview.traces;
        }
        return new Map([...this.overview.traces].map(([key, trace]) => {
            const fine = detail.traces.get(key)?.marks ?? [];
            const from = Math.min(detail.range.from, fine[0]?.x ?? Infinity);
            const marks = [...trace.marks.filter(({ x }) => x < from), ...fine,
                ...trace.marks.filter(({ x }) => x >= detail.range.to)];
            return [key, marks.length > 0 ? { ...trace, marks } : trace];
        }));
    }

    /** @param {Range | null} range Null for all rows. */
    show(range) {
        const all = this.extent;
        const span = range ? Math.max(range.to - range.from, Math.abs(range.to) * 5e-12) : Infinity;
        const to = Math.max(range?.to ?? 0, all.from + span);
        const follows = to >= all.to - span / 100;
        this.#window = span > 0 && span < all.to - all.from ? { span, to: follows ? Infinity : to } : null;
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#fetch(), this.zoomed ? DETAIL_DELAY_MS : 0);
        this.#changed();
    }

    close() {
        clearTimeout(this.#timer);
        [this.overview, this.#detail, this.#next].forEach((each) => each?.close());
    }

    #fetch() {
        const { from, to } = this.range;
        const margin = Math.max((to - from) * MARGIN, 0.001);
        this.#next?.close();
        this.#next = null;
        if (this.#window !== null && this.overview.width > 0) {
            this.#next = this.#open({ from: from - margin, to: this.#window.to + margin });
        } else if (this.#detail !== null) {
            this.#detail.close();
            this.#detail = null;
            this.#changed();
        }
    }

    #keepUp() {
        if (this.#next?.ready) {
            this.#detail?.close();
            [this.#detail, this.#next] = [this.#next, null];
        }
        if (this.#window === null || this.#next !== null || this.overview.width === 0) {
            return;
        }
        const behind = this.range.from - (this.#detail?.range.from ?? -Infinity);
        const outrun = this.#window.to === Infinity && (behind < 0 || behind > Math.max(this.#window.span, 1));
        if (this.#detail === null || outrun) {
            this.#fetch();
        }
    }
}
