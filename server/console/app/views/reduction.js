// Keeps a bounded picture of a range of a result, however many rows it has.
//
// A few rows are fetched as they are. More are grouped into buckets on the server, by a collection that each commit
// updates with just its own rows, so history and live rows are one query with no join between them. The buckets are
// planned again when the rows span twice or a quarter as many of them.
import { quoteName } from "../lib/api.js";
import { bucketsQuery, latestQuery, rowsQuery, tracesOfBuckets, tracesOfRows } from "./marks.js";
import { byName, isNumber, literalOf } from "./values.js";

/** @typedef {import("../../weir/json.js").Row} Row */
/** @typedef {import("./marks.js").Trace} Trace */
/** @typedef {{from: number, to: number}} Range Either end may be infinite. */

export const MAX_SERIES = 16;
const LINE = { rows: 4000, buckets: 1200 };
const CANDLES = { rows: 300, buckets: 200 };
const CANDLES_OF_ONE_COLUMN = { rows: 0, buckets: 100 };

export class Reduction {
    /** @type {Row[]} */
    #rows = [];
    /** @type {Row[]} */
    #latest = [];
    /** @type {Map<string, Trace> | null} */
    #traces = null;
    /** False until the first result. */
    ready = false;
    /** How many rows the traces stand for. */
    rowCount = 0;
    /** Of the buckets, or 0 while rows are shown as they are. */
    width = 0;
    /** @type {(() => void)[]} */
    #ends = [];
    /** Whether there are more series than are shown. */
    cut = false;
    #feed;
    #source;
    #changed;
    #bounds;

    /**
     * @param {import("./feed.js").Feed} feed
     * @param {import("./marks.js").Source} source
     * @param {Range} range
     * @param {import("./values.js").Value[] | null} only The series to show, or null for all.
     * @param {() => void} changed
     */
    constructor(feed, source, range, only, changed) {
        this.#feed = feed;
        this.#source = source;
        this.#changed = changed;
        this.#bounds = !source.candles ? LINE : new Set(source.y).size > 1 ? CANDLES : CANDLES_OF_ONE_COLUMN;
        this.range = range;
        this.only = only;
        this.#watchRows();
    }

    /** They are made when they are first read after a push, so a page that is not drawn does not pay for them. */
    get traces() {
        if (this.#traces === null) {
            this.#traces = this.width === 0 ? tracesOfRows(this.#source, this.#rows) :
                tracesOfBuckets(this.#source, this.#rows, this.width, this.#latest);
        }
        return this.#traces;
    }

    close() {
        this.#latest = [];
        this.#ends.splice(0).forEach((end) => end());
    }

    get #conditions() {
        const { axis, series = "" } = this.#source;
        const { from, to } = this.range;
        const among = this.only?.map((value) =>
            `${quoteName(series)} ${value === null ? "IS" : "="} ${literalOf(value)}`);
        return [
            ...Number.isFinite(from) ? [axis.compare(">=", from)] : [],
            ...Number.isFinite(to) ? [axis.compare("<", to)] : [],
            ...among ? [`(${among.join(" OR ")})`] : [],
        ];
    }

    /** @param {Row[]} rows Starts again with fewer series, if these have too many. */
    #narrows(rows) {
        const found = new Map([...new Set(rows.map((row) => row[1]))].map((value) => [literalOf(value), value]));
        if (this.only !== null || found.size <= MAX_SERIES) {
            return false;
        }
        this.only = [...found.keys()].sort(byName).slice(0, MAX_SERIES).map((key) => found.get(key) ?? null);
        this.cut = true;
        this.#watchRows();
        return true;
    }

    #watchRows() {
        const query = rowsQuery(this.#source, this.#conditions);
        const { axis } = this.#source;
        this.close();
        this.#ends.push(this.#feed.watch(`${query} ORDER BY 1 DESC LIMIT ${this.#bounds.rows + 1}`, ({ rows }) => {
            if (this.#narrows(rows)) {
                return;
            }
            if (rows.length <= this.#bounds.rows) {
                this.#publish(rows, rows.length, 0);
                return;
            }
            this.close();
            this.#ends.push(this.#feed.once(`${query} ORDER BY 1 LIMIT 1`, ({ rows: [first] }) => {
                this.#watchBuckets(axis.place(rows[0][0]) - axis.place(first?.[0] ?? null) || 0);
            }));
        }));
    }

    /** @param {number} span Of the rows. */
    #watchBuckets(span) {
        const { axis, candles } = this.#source;
        const width = axis.roundWidth(span / this.#bounds.buckets);
        const mostBuckets = 2 * this.#bounds.buckets;
        const limit = (mostBuckets + 2) * (candles ? 3 : MAX_SERIES) + 1; // reached only when it is time to plan again
        const query = `${bucketsQuery(this.#source, this.#conditions, width)} ORDER BY 1 DESC LIMIT ${limit}`;
        let first = true;
        this.close();
        this.#ends.push(this.#feed.watch(query, ({ rows }) => {
            const buckets = rows.filter((row) => row[0] !== null);
            const rowCount = buckets.reduce((sum, row) => sum + (isNumber(row[2]) ? Number(row[2]) : 0), 0);
            const spanned = Number(buckets[0]?.[0]) - Number(buckets[buckets.length - 1]?.[0]);
            if (this.#narrows(buckets)) {
                return;
            }
            if (spanned > mostBuckets) {
                this.#watchBuckets((spanned + 1) * width);
            } else if (rowCount <= this.#bounds.rows / 2 || spanned + 2 < span / width / 4) {
                this.#watchRows();
            } else {
                this.#publish(buckets, rowCount, width);
                if (first && !candles) {
                    this.#watchLatest(buckets, width);
                }
                first = false;
            }
        }));
    }

    /** @param {Row[]} buckets @param {number} width A line ends at its last row, which no bucket knows. */
    #watchLatest(buckets, width) {
        const { axis } = this.#source;
        const lastBuckets = new Map([...buckets].reverse().map((row) => [literalOf(row[1]), Number(row[0])]));
        const since = axis.compare(">=", Math.min(...lastBuckets.values()) * width);
        const query = latestQuery(this.#source, [...this.#conditions, since, axis.valid]);
        this.#ends.push(this.#feed.watch(`${query} ORDER BY 2 LIMIT ${MAX_SERIES}`, ({ rows }) => {
            this.#latest = rows;
            this.#publish(this.#rows, this.rowCount, this.width);
        }));
    }

    /** @param {Row[]} rows @param {number} rowCount @param {number} width */
    #publish(rows, rowCount, width) {
        this.#rows = rows;
        this.#traces = null;
        Object.assign(this, { rowCount, width, ready: true });
        this.#changed();
    }
}
