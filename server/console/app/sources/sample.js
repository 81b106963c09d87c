// The server's previews, as docs/protocol.md has them, and how their rows and a receipt's bad rows are shown.
import { rest } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { isSameName } from "../lib/names.js";

/**
 * @typedef {object} Sample
 * @property {boolean} message
 * @property {boolean} partial
 * @property {string | null} format
 * @property {string | null} text
 * @property {string | null} topic
 * @property {string | null} key
 * @property {Record<string, string>} headers
 * @property {{base64: string}} [body]
 */
/** @typedef {{accepted: number, rejected: number, errors: {line: number, message: string}[]}} Tally */
/**
 * @typedef {object} Findings
 * @property {boolean} answered
 * @property {Sample | null} sample
 * @property {import("./target.js").Target | null} target
 * @property {import("./ways.js").Field[]} fields
 * @property {unknown[][]} rows
 * @property {{message: string, hint?: string} | null} refusal
 */
/** @typedef {Tally & Findings} Preview */
/** @typedef {Partial<Sample> & {bytes: Blob}} Specimen What can be previewed again and again. */

export const SAMPLE_BYTES = 2 ** 20; // the server reads no more of one
const SHOWN_ROWS = 8;

/**
 * @param {Specimen} specimen
 * @param {Record<string, string>} query
 * @returns {Promise<Preview>}
 */
export function previewSample({ bytes, message = false, partial = false, topic, key, headers = {} }, query) {
    const about = [["message", message], ["partial", partial], ["message.topic", topic], ["message.key", key],
        ...Object.entries(headers).map(([name, value]) => [`message.header.${name}`, value])];
    return rest("POST", "v1/preview/sample", {
        body: bytes,
        query: { ...query, ...Object.fromEntries(about.filter(([, value]) => value !== null && value !== undefined)) },
    });
}

/**
 * @param {Sample} sample Of a source.
 * @returns {Specimen}
 */
export const specimenOf = (sample) => ({
    ...sample,
    bytes: new Blob([Uint8Array.from(atob(sample.body?.base64 ?? ""), (character) => character.charCodeAt(0))]),
});

/**
 * @param {string} label
 * @param {string[]} titles
 * @param {unknown[][]} rows
 */
function smallTable(label, titles, rows) {
    const textOf = (/** @type {unknown} */ value) =>
        (typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? ""));
    return h("div", { class: "scroll few", tabindex: 0, role: "group", "aria-label": label }, h("table", {},
        h("thead", {}, h("tr", {}, titles.map((title) => h("th", {}, title)))),
        h("tbody", {}, rows.map((row) => h("tr", {}, row.map((value) => h("td", {}, textOf(value))))))));
}

/**
 * @param {Tally} tally
 * @param {string} fate
 */
export function badRows({ rejected, errors }, fate) {
    return rejected > 0 && h("div", { class: "stack bad-rows" },
        h("h3", {}, `${counted(rejected)} ${fate}`, errors.length < rejected && `; here are ${errors.length}`),
        smallTable("Bad rows", ["Line", "Reason"], errors.map(({ line, message }) => [line, message])));
}

/**
 * @param {Preview} preview
 * @param {{name: string}[]} [columns] Those that are stored, if not all are.
 */
export function firstRows(preview, columns) {
    const { fields, rows, accepted, sample } = preview;
    const places = (columns ?? fields).map(({ name }) => fields.findIndex((field) => isSameName(field.name, name)))
        .filter((place) => place >= 0);
    return [
        h("h3", {}, `${counted(accepted)} in ${sample?.partial ? "the first part" : "this sample"}`),
        rows.length > 0 && smallTable("First rows", places.map((i) => fields[i].name),
            rows.slice(0, SHOWN_ROWS).map((row) => places.map((i) => row[i]))),
        badRows(preview, "would be rejected"),
    ];
}
