// Fields for a connector's or a file's options, in plain words.
import { h } from "../lib/dom.js";
import { capitalize } from "../lib/format.js";
import { button, field, select, tool } from "../lib/ui.js";

/** @typedef {{element: HTMLElement, read: () => [string, string][]}} Control */

const MASK = "***"; // what the server shows for a secret, and takes back to keep it
const YES_OR_NO = [["true", "Yes"], ["false", "No"]];

/** @type {Record<string, [string, string?, (string | string[])[]?]>} A label, help, and the choices if it has few. */
const WORDS = {
    args: ["Arguments"],
    batch: ["Most rows at once"],
    batch_rows: ["Most rows in a call"],
    body: ["Request body"],
    ca: ["Certificates to trust", "The path of a PEM file on the server."],
    client_id: ["Client id"],
    complete: ["Nothing older is to come", "Yes closes every open window.", YES_OR_NO],
    date_format: ["Date format", "Such as %d/%m/%Y for 31/12/2024, or %m/%d/%Y for 12/31/2024."],
    decimal: ["Decimal mark", "", [[".", "Point, as in 1.5"], [",", "Comma, as in 1,5"]]],
    delimiter: ["Separator", "", [[",", "Comma"], [";", "Semicolon"], ["tab", "Tab"], ["|", "Bar"]]],
    description: ["Description"],
    encoding: ["Encoding", "Such as UTF-8 or Windows-1250."],
    every: ["Check every", "Such as 30s, 5m or 1h."],
    fail_back: ["Try the first address again after"],
    format: ["Format", "", [["csv", "CSV"], ["json", "JSON"], ["xml", "XML"], ["line", "Line protocol"]]],
    group: ["Consumer group"],
    gzip: ["Compress", "", YES_OR_NO],
    header: ["The first line has the names", "", YES_OR_NO],
    "header.": ["Header"],
    interval: ["Interval", "The time between rows, such as 100ms or 2s."],
    jetstream: ["JetStream", "", YES_OR_NO],
    keepalive: ["Probe a silent peer after"],
    meta: ["Metadata", "JSON-LD for the catalog."],
    method: ["Method", "", ["GET", "POST", "PUT", "PATCH", "DELETE"]],
    null: ["Text that means no value"],
    password: ["Password"],
    pattern: ["File names", "Such as *.csv. Empty takes all."],
    precision: ["Unit of numeric times", "",
        [["s", "Seconds"], ["ms", "Milliseconds"], ["us", "Microseconds"], ["ns", "Nanoseconds"]]],
    qos: ["Quality of service", "", ["0", "1"]],
    query: ["Query", "A SELECT, in place of a stream's name."],
    queue: ["Queue group"],
    rate: ["Rows a second", "In place of an interval."],
    records: ["Path of the records", "A JSONPath or an XPath."],
    repeat: ["Store unchanged answers too", "", YES_OR_NO],
    retain: ["Retain", "", YES_OR_NO],
    retry_delay: ["First pause after a failure"],
    rows: ["Stop after this many rows"],
    sasl: ["Login method", "", ["plain", "scram-sha-256", "scram-sha-512"]],
    send: ["Send on connecting", "A message that subscribes, if the feed needs one."],
    "send.": ["Further message"],
    session: ["Broker keeps messages for"],
    "set.": ["Constant column"],
    "field.": ["Column from a path"],
    settle: ["Wait until a file is unchanged for"],
    start: ["Start from", "Either beginning or now."],
    time_zone: ["Time zone", "Of times that name none, such as Europe/Paris."],
    timeout: ["Give up a try after"],
    tls: ["Use TLS", "", YES_OR_NO],
    tls_cert: ["TLS certificate", "The path of a PEM file on the server."],
    tls_key: ["TLS key", "The path of a PEM file on the server."],
    user: ["User"],
    version: ["MQTT version", "", ["5", "3.1.1"]],
};

/** The options that say how text is read. */
export const READING_OPTIONS = ["format", "delimiter", "header", "decimal", "encoding", "null", "date_format",
    "time_zone", "precision", "records", "key", "complete", "set.", "field."];

/** @param {string} name */
export const inWords = (name) => capitalize(name).replaceAll("_", " ");

/**
 * A secret is hidden. Its stored value comes as a mask, which keeps it unless it is typed over.
 *
 * @param {string} name Of an option or a parameter.
 * @param {string} value
 */
export function textInput(name, value = "") {
    const secret = value === MASK || /^header\.|^send\.auth|pass|token|secret|api_?key/i.test(name);
    const input = h("input", {
        value, type: secret ? "password" : "text", autocomplete: secret ? "new-password" : "off", spellcheck: "false",
    });
    input.addEventListener("focus", () => input.value === MASK && input.select());
    return input;
}

/**
 * Rows that can be added and removed.
 *
 * @param {string} noun
 * @param {[string, string][]} pairs
 * @param {(name: string, value: string) => HTMLInputElement | HTMLSelectElement} makeValue
 * @param {string} valueLabel
 * @returns {Control}
 */
export function pairsControl(noun, pairs, makeValue, valueLabel = "value") {
    const rows = h("div", { class: "stack pairs" });
    const add = (name = "", value = "") => {
        const first = h("input", { value: name, placeholder: "Name", "aria-label": `${noun} name`, required: true });
        const second = makeValue(name, value);
        second.setAttribute("aria-label", `${noun} ${valueLabel}`);
        const row = h("div", { class: "row" }, first, second, tool(`Remove this ${noun.toLowerCase()}`, "close", () => {
            row.remove();
            rows.dispatchEvent(new Event("change", { bubbles: true }));
        }));
        rows.append(row);
        return first;
    };
    pairs.forEach((pair) => add(...pair));
    const article = /^[aeiou]/i.test(noun) ? "an" : "a";
    return {
        element: h("div", { class: "whole" }, rows,
            button(`Add ${article} ${noun.toLowerCase()}`, () => add().focus(), { icon: "plus" })),
        read: () => [...rows.children].map((row) => {
            const [name, value] = /** @type {HTMLInputElement[]} */ ([...row.children]);
            return /** @type {[string, string]} */ ([name.value.trim(), value.value]);
        }).filter(([name]) => name !== ""),
    };
}

/**
 * @param {string} name One that ends in a dot stands for all that start so.
 * @param {Record<string, string>} given
 * @returns {Control}
 */
export function optionControl(name, given) {
    const [label, help, choices] = WORDS[name] ?? [inWords(name)];
    if (name.endsWith(".")) {
        const pairs = pairsControl(label, Object.entries(given).filter(([each]) => each.startsWith(name))
            .map(([each, value]) => [each.slice(name.length), value]), (each, value) => textInput(name + each, value));
        return { element: pairs.element, read: () => pairs.read().map(([each, value]) => [name + each, value]) };
    }
    const value = given[name] ?? "";
    const listed = choices?.map((choice) => /** @type {[string, string]} */ ([choice, choice].flat().slice(0, 2)));
    const control = listed && (value === "" || listed.some(([each]) => each === value)) ?
        select([["", "Automatic"], ...listed], value) :
        value.includes("\n") ? h("textarea", {}, value) : textInput(name, value);
    return {
        element: field(label, control, help),
        read: () => (control.value === "" && given[name] !== "" ? [] : [[name, control.value]]),
    };
}

/** @param {Control[]} controls */
export const readOptions = (controls) => Object.fromEntries(controls.flatMap((control) => control.read()));

/** @param {Control[]} controls Those that take a whole line go last. */
export function optionGrid(controls) {
    const elements = controls.map(({ element }) => element);
    const whole = elements.filter((element) => element.classList.contains("whole"));
    return h("div", { class: "fields" }, elements.filter((element) => !whole.includes(element)), whole);
}
