// SQL's values as text, as numbers and as literals.
import { quoteText } from "../lib/api.js";

/** @typedef {import("../../weir/json.js").Value} Value */

export const NUMERAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(\.\d+)? ?(Z|[+-]\d\d:\d\d)?)?$/;
const figures = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const smallFigures = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });

export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {unknown} value @returns {value is number | bigint} */
export const isNumber = (value) => typeof value === "number" || typeof value === "bigint";

/** @param {Uint8Array} bytes */
const hexOf = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/**
 * @param {Value} value
 * @param {number} most Characters, after which it is cut.
 */
export function textOf(value, most = Infinity) {
    let text;
    if (value instanceof Uint8Array) {
        text = `x'${hexOf(value.subarray(0, most))}'`;
    } else if (Array.isArray(value)) {
        text = JSON.stringify(value.slice(0, most));
    } else {
        text = String(value ?? "NULL");
    }
    return text.length > most ? `${text.slice(0, most)}…` : text;
}

/** @param {Value} value Rounded, if it is a number. */
export function figureOf(value) {
    if (!isNumber(value)) {
        return value === null ? "–" : textOf(value, 100);
    }
    return (Math.abs(Number(value)) < 100 ? smallFigures : figures).format(value);
}

/** @param {Value} value */
export function literalOf(value) {
    return typeof value === "string" || Array.isArray(value) ? quoteText(textOf(value)) : textOf(value);
}

/** @param {Value} value Gives its seconds since 1970, or NaN if it is no time. One without a zone is in UTC. */
export function secondsOf(value) {
    const parts = typeof value === "string" && TIME.exec(value);
    if (!parts) {
        return NaN;
    }
    const [, day, clock = "00:00", fraction = "0", zone = "Z"] = parts;
    return Date.parse(`${day}T${clock}${zone}`) / 1000 + Number(fraction);
}

/** @param {number} seconds Gives the form that Weir stores, to the millisecond. */
export function timeOf(seconds) {
    return new Date(Math.round(seconds * 1000)).toISOString().replace("T", " ").replace(/\.?0*Z$/, "");
}
