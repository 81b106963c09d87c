// The query and view behind a table or a chart. What the user leaves open follows from the steps before it.
import { quoteText } from "../lib/api.js";
import { sqlName, unquote } from "../lib/tokens.js";
import { isNumeric } from "./controls.js";
import { isColumn } from "./sql.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./controls.js").Column} Column */
/** @typedef {{name: string, kind: string, time: string | null, key: string[], columns: Column[]}} Target */

const NEWEST_ROWS = 100;
const CANDLE = ["open", "high", "low", "close"];

/** @type {[string, string][]} */
export const SPANS = [
    ["all", "all rows"],
    ["latest", "only the latest period"],
    ["-5 minutes", "the last 5 minutes"],
    ["-1 hour", "the last hour"],
    ["-1 day", "the last day"],
];

/**
 * What the steps make of the rows.
 *
 * @param {Box[]} steps
 * @param {Target} target
 */
function traitsOf(steps, target) {
    const { model } = steps.filter(({ kind }) => kind === "summarize" || kind === "latest").pop() ?? {};
    const window = model?.window?.kind ?? (model ? "LANDMARK" : target.time === "window_start" ? "TUMBLE" : "");
    const has = (/** @type {string} */ name) => target.columns.some((column) => column.name === name);
    const keys = [...target.key, ...(model?.keys ?? []).map(unquote)].filter(
        (name) => has(name) && name !== target.time,
    );
    const [rank] = steps.filter(({ kind }) => kind === "top").pop()?.model.order ?? [];
    const own = target.columns.filter(
        ({ name }) => name !== target.time && !(window && /^(window_end|pane)$/.test(name)),
    );
    return {
        keys,
        own,
        numbers: own
            .filter((column) => (isNumeric(column) || column.type === "ANY") && !keys.includes(column.name))
            .map(({ name }) => name),
        rank: rank && isColumn(rank.by) && has(unquote(rank.by)) ? { by: unquote(rank.by), way: rank.way } : null,
        running: window === "LANDMARK",
        periodic: window === "TUMBLE" || window === "HOP",
        overlapsEarly: window === "HOP" && has("pane"),
        states: model !== undefined && model.window === undefined,
    };
}

/**
 * What a table shows until the user chooses: times last, and no column that the last step holds to one value.
 *
 * @param {Column[]} own
 * @param {Box | undefined} last
 */
function usualColumns(own, last) {
    /** @type {import("./conditions.js").Comparison[]} */
    const tests = last?.kind === "filter" && last.model.joiner === "AND" ? last.model.parts : [];
    const fixed = tests.filter(({ test }) => test === "$ = $").map(({ column }) => unquote(column));
    const varying = own.filter(({ name }) => !fixed.includes(name));
    const isTime = (/** @type {Column} */ { type }) => Number(type === "TIMESTAMP");
    return (varying.length > 0 ? varying : [...own]).sort((a, b) => isTime(a) - isTime(b)).map(({ name }) => name);
}

/**
 * The result's settings, with a guess for each that is left open or names a column that is gone.
 *
 * @param {Box} result
 * @param {Box[]} steps
 * @param {Target} target
 */
export function settingsOf({ kind, model }, steps, target) {
    const traits = traitsOf(steps, target);
    const { keys, own, numbers, rank, running, periodic, states } = traits;
    const known = (/** @type {string | undefined} */ name) =>
        name === "" || target.columns.some((each) => each.name === name) ? name : undefined;
    const ranked = rank !== null || (running && keys.length > 0);
    const candles = CANDLE.every((name) => numbers.includes(name));
    /** @type {import("../lib/projects.js").Widget["kind"]} */
    const view =
        kind === "table"
            ? "table"
            : (model.view ??
              (running && (states || keys.length === 0) ? "number" : ranked ? "bar" : candles ? "candles" : "line"));
    const named = view === "bar" && keys.length > 0;
    const counts = view === "number" && keys.length > 0;
    const y =
        model.y?.filter(known) ??
        (counts ? [] : view === "candles" && candles ? CANDLE : rank ? [rank.by] : numbers.slice(0, 1));
    const sort =
        known(model.sort) ??
        rank?.by ??
        (keys.length > 0 && !states && (running || periodic) ? numbers[0] : undefined) ??
        "";
    return {
        ...traits,
        view,
        span: model.span ?? (periodic && keys.length > 0 && (named || counts || view === "table") ? "latest" : "all"),
        x: known(model.x) ?? (named ? keys[0] : (target.time ?? own[0]?.name)),
        y: /** @type {string[]} */ (y),
        series: view === "line" || view === "candles" ? (known(model.series) ?? keys[0]) : undefined,
        shown: /** @type {string[]} */ (model.shown?.filter(known) ?? usualColumns(own, steps[steps.length - 1])),
        sort,
        way: model.way ?? rank?.way ?? "DESC",
    };
}

/** @param {ReturnType<typeof settingsOf>} settings @param {Target} target */
function rowsOf({ span, running, overlapsEarly }, { name, time }) {
    const from = `FROM ${sqlName(name)}`;
    if (span === "all" || running || time === null) {
        return from;
    }
    const newest = `(SELECT max(${sqlName(time)}) ${from})`;
    if (span === "latest") {
        // of overlapping windows that are still open, the oldest is the fullest
        return `${from} WHERE ${sqlName(time)} = ${
            overlapsEarly ? `coalesce((SELECT min(${sqlName(time)}) ${from} WHERE pane = 'early'), ${newest})` : newest
        }`;
    }
    return `${from} WHERE ${sqlName(time)} > datetime('now', ${quoteText(span)})`;
}

/**
 * @param {Box} result
 * @param {Box[]} steps
 * @param {Target} target
 * @returns {Omit<import("../lib/projects.js").Widget, "title">}
 */
export function widgetOf(result, steps, target) {
    const settings = settingsOf(result, steps, target);
    const { view: kind, x, y, series, sort, way, keys, shown, running, span } = settings;
    const rows = rowsOf(settings, target);
    const list = (/** @type {(string | null | undefined | false)[]} */ names) =>
        [...new Set(names.flatMap((name) => (name ? sqlName(name) : [])))].join(", ");
    const newest = running || target.time === null ? "" : `${sqlName(target.time)} DESC`;
    const order = (/** @type {string[]} */ ...terms) =>
        terms.some(Boolean) ? ` ORDER BY ${terms.filter(Boolean).join(", ")}` : "";
    if (kind === "table") {
        const timed = newest !== "" && span !== "latest";
        const sorted = sort ? `${sqlName(sort)} ${way === "DESC" ? "DESC" : "ASC"}` : "";
        const terms = result.model.sort ? [sorted, timed ? newest : ""] : [timed ? newest : "", sorted];
        return {
            kind,
            sql:
                `SELECT ${list([timed && target.time, ...shown]) || "*"} ${rows}` +
                `${order(...terms, list(keys))}${timed ? ` LIMIT ${NEWEST_ROWS}` : ""}`,
        };
    }
    if (kind === "number") {
        return {
            kind,
            sql:
                y.length > 0
                    ? `SELECT ${sqlName(y[0])} ${rows}${order(newest)} LIMIT 1`
                    : `SELECT count(*) AS count ${rows}`,
        };
    }
    const ranking =
        kind === "bar" && x !== target.time && y.length > 0
            ? `${sqlName(y[0])} ${way === "DESC" ? "DESC" : "ASC"}`
            : "";
    return { kind, x, y, series, sql: `SELECT ${list([x, series, ...y])} ${rows}${order(ranking)}` };
}
