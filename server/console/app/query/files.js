// A whole result as a CSV or JSON file.
import { NUMERAL, isNumber, textOf } from "../views/values.js";

/** @typedef {import("../views/values.js").Value} Value */
/** @typedef {{columns: string[], rows: Value[][]}} Result */

const FORMULA = /^[=+\-@\t\r]/;

/** @param {Uint8Array} bytes */
const base64Of = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** @param {Value} value NULL is an empty field, and empty text is quoted. */
function csvField(value) {
    if (value === null || isNumber(value)) {
        return String(value ?? "");
    }
    const plain = textOf(value);
    const text = FORMULA.test(plain) && !NUMERAL.test(plain) ? `'${plain}` : plain;
    return /^$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Value} value */
function jsonValue(value) {
    if (isNumber(value)) {
        return String(value).replace("Infinity", "9e999");
    }
    return JSON.stringify(value instanceof Uint8Array ? { base64: base64Of(value) } : value);
}

/** @param {Result} result */
export function csvFile({ columns, rows }) {
    return new Blob([columns, ...rows].map((row) => `${row.map(csvField).join(",")}\r\n`), { type: "text/csv" });
}

/** @param {Result} result */
export function jsonFile({ columns, rows }) {
    const names = columns.map((name) => JSON.stringify(name));
    const lines = rows.map((row, i) =>
        `${i > 0 ? "," : ""}\n{${row.map((value, column) => `${names[column]}: ${jsonValue(value)}`).join(", ")}}`);
    return new Blob(["[", ...lines, "\n]\n"], { type: "application/json" });
}
