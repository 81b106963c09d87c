// The SQL that stores or deletes a flow, with its alerts' sinks and the targets that the editor made.
import { quoteName, quoteText } from "../lib/api.js";
import { sqlName } from "../lib/tokens.js";
import { stepsOf } from "./reading.js";
import { alertsOf, optionsOf } from "./stored.js";

/** @typedef {import("./draft.js").Draft} Draft */

/** @param {Record<string, unknown>} options */
function writeOptions(options) {
    const list = Object.entries(options)
        .filter(([, value]) => value !== undefined && value !== "")
        .map(([name, value]) => `${sqlName(name)} = ${quoteText(String(value))}`);
    return list.length > 0 ? ` WITH (${list.join(", ")})` : "";
}

/** @param {Draft} draft @param {string} name */
const dropTarget = ({ catalog }, name) =>
    `DROP ${catalog.isTable(name) ? "TABLE" : "STREAM"} IF EXISTS ${quoteName(name)}`;

/** @param {string} name */
const dropSink = (name) => `DROP SINK IF EXISTS ${quoteName(name)}`;

/**
 * A sink keeps its other addresses, its options and its secrets.
 *
 * @param {Draft} draft
 * @param {{name: string, address: string}} alert
 */
function sinkStatement({ catalog }, { name, address }, from = quoteName(name)) {
    const { addresses, options } = catalog.sink(name) ?? { addresses: [], options: {} };
    const to = [address, ...addresses.slice(1)].map(quoteText).join(", ");
    return `CREATE OR REPLACE SINK ${quoteName(name)} FROM ${from} TO ${to}${writeOptions(options)}`;
}

/**
 * Drops the flow and the targets that the editor made. A sink would lose its secrets if it were dropped too, so it
 * reads an empty query meanwhile.
 *
 * @param {Draft} draft
 */
function clearingStatements(draft) {
    const park = (/** @type {any} */ alert) => {
        const columns = draft.findings.targets.get(alert.name.toLowerCase())?.columns ?? [];
        const nothing = columns.filter(({ name }) => name !== "op").map(({ name }) => `NULL AS ${quoteName(name)}`);
        return sinkStatement(draft, alert, `(SELECT ${nothing.join(", ")} WHERE 0)`);
    };
    return [
        `DROP FLOW IF EXISTS ${quoteName(draft.name)}`,
        ...alertsOf(draft)
            .filter(({ name }) => draft.catalog.sink(name))
            .map(park),
        ...(draft.saved?.made ?? []).map((target) => dropTarget(draft, target)),
    ];
}

/** @param {Draft} draft @param {boolean} afresh Whether the results so far are thrown away and made again. */
export function statementsOf(draft, afresh) {
    const { saved, line, catalog } = draft;
    const name = quoteName(draft.name);
    const options = writeOptions(optionsOf(draft));
    const alerts = alertsOf(draft);
    const unwanted = (saved?.sinks ?? []).filter((sink) => !alerts.some((alert) => alert.name === sink));
    const changed = alerts.filter((alert) => afresh || catalog.sink(alert.name)?.addresses[0] !== alert.address);
    // A new flow alone would add its history to a stored stream again, or with start = 'now' have none.
    const rebuilds = afresh && (line.results.some(({ kind }) => kind === "store") || draft.options.start === "now");
    return [
        ...unwanted.map(dropSink),
        ...(afresh ? clearingStatements(draft) : []),
        `CREATE ${saved ? "OR REPLACE " : ""}FLOW ${name}${options} AS\n${stepsOf(draft.text)}\n`,
        ...(rebuilds ? [`REBUILD FLOW ${name}`] : []),
        ...changed.map((alert) => sinkStatement(draft, alert)),
    ].join(";\n");
}

/** @param {Draft} draft */
export function removalOf(draft) {
    return [
        `DROP FLOW IF EXISTS ${quoteName(draft.name)}`,
        ...(draft.saved?.sinks ?? []).map(dropSink),
        ...(draft.saved?.made ?? []).map((target) => dropTarget(draft, target)),
    ].join(";\n");
}
