// The queries behind a chart, and their rows as marks. Each query's rows start with a place and a series.
import { quoteName } from "../lib/api.js";
import { isNumber, literalOf } from "./values.js";

/** @typedef {import("../../weir/json.js").Row} Row */
/** @typedef {import("./values.js").Value} Value */
/**
 * One row, or all those from `x` up to `x + width`. A line's bucket does not know its first and last value.
 *
 * @typedef {{x: number, width: number, low: number, high: number, open?: number, close?: number}} Mark
 */
/** @typedef {{series: Value, y: number, marks: Mark[]}} Trace Of the `y`th value column, from left to right. */
/**
 * @typedef {object} Source
 * @property {string} text The user's SELECT.
 * @property {import("./axis.js").Axis} axis
 * @property {string[]} y For candles: open, high, low and close.
 * @property {string} [series]
 * @property {boolean} candles
 */

const SHARED = quoteName("rows of the chart");

/** @param {Source} source @param {string} place @param {string[]} values @param {string[]} conditions */
function select({ text, series }, place, values, conditions) {
    return `SELECT ${[place, series ? quoteName(series) : "''", ...values].join(", ")} FROM (${text})` +
        (conditions.length > 0 ? ` WHERE ${conditions.join(" AND ")}` : "");
}

/** @param {Source} source @param {string[]} conditions */
export function rowsQuery(source, conditions) {
    return select(source, source.axis.column, source.y.map(quoteName), [...conditions, source.axis.valid]);
}

/** @param {Source} source @param {string[]} conditions The last row of each series, in the form of rowsQuery. */
export function latestQuery(source, conditions) {
    const { axis, y } = source;
    return `${select(source, `max(${axis.column})`, y.map(quoteName), conditions)} GROUP BY 2`;
}

/**
 * After the bucket and series comes the count of rows. A candle takes three rows, since SQL gives the other columns of
 * the row that has a minimum or maximum only for one of those at a time.
 *
 * @param {Source} source
 * @param {string[]} conditions
 * @param {number} width
 */
export function bucketsQuery(source, conditions, width) {
    const { axis, candles } = source;
    const y = source.y.map(quoteName);
    /** @param {Source} from @param {string[]} values */
    const grouped = (from, values) => `${select(from, axis.bucket(width), values, conditions)} GROUP BY 1, 2`;
    if (!candles) {
        return grouped(source, ["count(*)", ...y.flatMap((name) => [`min(${name})`, `max(${name})`])]);
    }
    const parts = [
        ["count(*)", `min(${y[2]})`, `max(${y[1]})`],
        ["'open'", y[0], `min(${axis.column})`],
        ["'close'", y[3], `max(${axis.column})`],
    ].map((values) => grouped({ ...source, text: `SELECT * FROM ${SHARED}` }, values));
    return `WITH ${SHARED} AS NOT MATERIALIZED (${source.text}) ${parts.join(" UNION ALL ")}`; // each ? stays one
}

/** @param {Value} value */
const numberOf = (value) => (isNumber(value) && Number.isFinite(Number(value)) ? Number(value) : NaN);

/**
 * @param {Row[]} rows
 * @param {(row: Row) => Mark[]} marksOf One for each trace of the row's series.
 * @returns {Map<string, Trace>}
 */
function gather(rows, marksOf) {
    /** @type {Map<string, Trace>} */
    const traces = new Map();
    for (let i = rows.length - 1; i >= 0; i--) {
        const series = rows[i][1];
        marksOf(rows[i]).forEach((mark, y) => {
            if (!Number.isNaN(mark.x + mark.low + mark.high)) {
                const key = `${literalOf(series)} ${y}`;
                const trace = traces.get(key) ?? { series, y, marks: [] };
                traces.set(key, trace);
                trace.marks.push(mark);
            }
        });
    }
    traces.forEach((trace) => (trace.marks = mergeTies(trace.marks.sort((a, b) => a.x - b.x))));
    return traces;
}

/** @param {Mark[]} marks Rows at one place become one mark. */
function mergeTies(marks) {
    /** @type {Mark[]} */
    const merged = [];
    for (const mark of marks) {
        const last = merged[merged.length - 1];
        if (last?.x === mark.x) {
            last.low = Math.min(last.low, mark.low);
            last.high = Math.max(last.high, mark.high);
            last.close = mark.close;
        } else {
            merged.push(mark);
        }
    }
    return merged;
}

/** @param {Source} source @param {Row[]} rows Of rowsQuery, last first. */
export function tracesOfRows({ axis, candles }, rows) {
    return gather(rows, ([place, , ...values]) => {
        const x = axis.place(place);
        const numbers = values.map(numberOf);
        const [open, high, low, close] = numbers;
        return candles ? [{ x, width: 0, open, high, low, close }] :
            numbers.map((value) => ({ x, width: 0, open: value, high: value, low: value, close: value }));
    });
}

/**
 * @param {Source} source
 * @param {Row[]} rows Of bucketsQuery.
 * @param {number} width
 * @param {Row[]} latest Of latestQuery.
 */
export function tracesOfBuckets(source, rows, width, latest) {
    const { y, candles } = source;
    const ends = new Map(candles ? rows.map((row) => [`${row[0]} ${row[2]}`, numberOf(row[3])]) : []);
    const traces = gather(rows.filter((row) => isNumber(row[2])), ([bucket, , , ...values]) => {
        const x = numberOf(bucket) * width;
        const [open, close] = candles ? [ends.get(`${bucket} open`), ends.get(`${bucket} close`)] : [];
        return (candles ? [y[0]] : y).map((_, i) =>
            ({ x, width, low: numberOf(values[2 * i]), high: numberOf(values[2 * i + 1]), open, close }));
    });
    tracesOfRows(source, latest).forEach(({ marks: [last] }, key) => {
        const marks = traces.get(key)?.marks ?? [];
        const bucket = marks[marks.length - 1];
        if (last.x > bucket?.x) {
            marks.push(last);
        } else if (last.x === bucket?.x) {
            bucket.close = last.close;
        }
    });
    return traces;
}
