// What a result's columns hold, judged by its first rows, and the view that suits them.
import { findNamed } from "../lib/names.js";
import { isNumber, secondsOf } from "./values.js";

/** @typedef {import("../../weir/json.js").Row} Row */
/** @typedef {"table" | "line" | "bar" | "candles" | "number"} Kind */
/**
 * @typedef {object} Column
 * @property {string} name
 * @property {"time" | "number" | "text" | "unknown"} type
 * @property {import("./values.js").Value[]} values From the first rows, without NULLs.
 * @property {number} [perSecond] For a time that is a count since 1970.
 */
/** @typedef {{kind: Kind, x?: string, y: string[], series?: string}} Shape */

const CANDLE_PARTS = ["open", "high", "low", "close"];
const MAX_GUESSED_BARS = 50;
const FEW_ROWS = 32; // too few to tell whether a column's values will repeat

/** @param {readonly string[]} names @param {Row[]} rows @returns {Column[]} */
export function describeColumns(names, rows) {
    return names.map((name, i) => {
        const values = rows.map((row) => row[i]).filter((value) => value !== null);
        /** @param {(value: typeof values[0]) => boolean} test */
        const mostly = (test) => values.filter(test).length * 2 > values.length;
        if (mostly(isNumber)) {
            const perSecond = /(^|_)(ts|time|timestamp|at)(_[mun]?s)?$/i.test(name) && [1, 1e3, 1e6, 1e9].find(
                (unit) => mostly((value) => Number(value) >= 1e8 * unit && Number(value) < 1e11 * unit));
            return perSecond ? { name, values, type: "time", perSecond } : { name, values, type: "number" };
        }
        const other = values.length > 0 ? "text" : "unknown";
        return { name, values, type: mostly((value) => !Number.isNaN(secondsOf(value))) ? "time" : other };
    });
}

/** @param {Column[]} columns @param {Column["type"]} type */
const ofType = (columns, type) => columns.filter((column) => column.type === type);

/** @param {Column} column */
const repeats = ({ values }) => new Set(values).size * 2 <= values.length;

/** @param {Column[]} numbers */
function candleColumns(numbers) {
    const found = CANDLE_PARTS.flatMap((part) => numbers.find(({ name }) => name.toLowerCase() === part) ?? []);
    return found.length === CANDLE_PARTS.length ? found : null;
}

/** @param {Column[]} columns @param {number} rowCount @returns {Kind} */
export function guessKind(columns, rowCount) {
    const numbers = ofType(columns, "number");
    const texts = ofType(columns, "text");
    if (numbers.length === 0) {
        return "table";
    }
    if (ofType(columns, "time").length > 0) {
        if (candleColumns(numbers)) {
            return "candles";
        }
        return rowCount > 1 && texts.every(repeats) ? "line" : "table";
    }
    if (rowCount === 1 && columns.length === 1) {
        return "number";
    }
    return texts.length === 1 && columns.length === 2 && rowCount > 1 && rowCount <= MAX_GUESSED_BARS ? "bar" : "table";
}

/** @param {Column[]} numbers Leaves out ids, and those that would flatten the first one's line or vanish beside it. */
function comparable(numbers) {
    const measures = numbers.filter(({ name }) => !/(^|_)id$/i.test(name));
    const [first, ...others] = measures.length > 0 ? measures : numbers;
    /** @param {Column} column */
    const ends = ({ values }) => [Math.min, Math.max].map((pick) => pick(...values.filter(isNumber).map(Number)));
    if (first === undefined) {
        return [];
    }
    const [low, high] = ends(first);
    const reach = Math.max(high - low, Math.abs(high) / 4);
    return [first, ...others.filter((each) => ends(each).every((end) => end >= low - reach && end <= high + reach))];
}

/** @param {Kind} kind @param {Column[]} texts */
function guessSeries(kind, texts) {
    const keys = kind === "line" || kind === "candles" ? texts.filter(({ name }) => name !== "pane") : [];
    const key = keys.find(repeats) ?? keys.find(({ values }) => kind === "candles" || values.length <= FEW_ROWS);
    return key?.name ?? "";
}

/**
 * Fills in what is not given. Throws if a given column is not there.
 *
 * @param {Column[]} columns
 * @param {{kind: Kind, x?: string, y?: string[], series?: string}} given An empty `series` asks for none.
 * @returns {Shape}
 */
export function completeShape(columns, { kind, x, y, series }) {
    if (kind === "table") {
        return { kind, y: [] };
    }
    /** @param {string} wanted */
    const named = (wanted) => {
        const column = columns.find(({ name }) => name === wanted) ?? findNamed(columns, wanted);
        if (column === undefined) {
            const hint = `Choose one of ${columns.map(({ name }) => name).join(", ")}.`;
            throw Object.assign(new Error(`The result has no column "${wanted}".`), { hint });
        }
        return column;
    };
    const [times, texts, numbers] = [ofType(columns, "time"), ofType(columns, "text"), ofType(columns, "number")];
    const spare = numbers.length > 1 ? numbers.filter(({ name }) => !y?.includes(name)) : [];
    const usual = kind === "bar" ? [...texts, ...times, ...spare] : [...times, ...kind === "number" ? [] : spare];
    const across = x ? named(x) : usual[0];
    const left = numbers.filter((column) => column !== across && column.name !== series);
    const split = series ?? guessSeries(kind, texts);
    const most = kind === "line" && !split ? Infinity : 1;
    const guessed = kind === "candles" && candleColumns(left) || comparable(left).slice(0, most);
    const values = y?.length ? y.map(named) : guessed;
    return { kind, x: across?.name, y: values.map(({ name }) => name), series: split && named(split).name };
}
