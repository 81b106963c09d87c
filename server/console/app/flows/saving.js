// Loads a draft from the server, and stores it: the flow, its alerts' sinks, and its widgets. What the flow's text
// cannot say is kept in its `meta`, under "editor".
import { quoteName, quoteText, rest, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { addToProject, addWidget, changeProject } from "../lib/projects.js";
import { dialog, field, select } from "../lib/ui.js";
import { dryRun } from "./check.js";
import { partsOf } from "./graph.js";
import { RESULTS, blankResult, isView } from "./results.js";
import { sqlName } from "./sql.js";
import { stepRanges, writeSteps } from "./text.js";
import { widgetOf } from "./widget.js";

/** @typedef {import("./draft.js").Draft} Draft */

/** @param {string} name */
export const flowPath = (name) => `v1/flows/${encodeURIComponent(name)}`;

/** @param {string} text A CREATE FLOW, or its steps. */
export function stepsOf(text) {
    const ranges = stepRanges(text);
    return text.slice(ranges[0].start, ranges[ranges.length - 1].end).trim();
}

/** @param {Draft} draft */
const alertsOf = ({ line }) => line.results.filter(({ kind }) => kind === "alert").map(({ model }) => model);

/** @param {Draft} draft */
function madeTargets({ line: { results } }) {
    const names = (/** @type {boolean} */ stored) =>
        results.filter(({ kind }) => (kind === "store") === stored).map(({ model }) => model.name);
    return [...new Set(names(false))].filter((name) => !names(true).includes(name));
}

/** @param {Draft} draft @param {string} sql */
function markSaved(draft, sql) {
    draft.named = true;
    draft.saved = {
        sql,
        steps: writeSteps(draft.line),
        made: madeTargets(draft),
        sinks: alertsOf(draft).map(({ name }) => name),
        titles: draft.line.results.filter(isView).map((box) => draft.titleOf(box)),
        snapshot: draft.snapshot,
    };
}

/**
 * Anyone may have written the `meta`, so only what has the right shape is used.
 *
 * @param {Draft} draft
 * @param {any} kept
 */
function keptResults({ catalog }, kept) {
    const isSound = (/** @type {any} */ each) =>
        Object.keys(RESULTS).includes(each?.kind) &&
        typeof each.name === "string" &&
        [each.y ?? [], each.shown ?? []].every(Array.isArray) &&
        (each.when === undefined || Array.isArray(each.when?.parts));
    return (Array.isArray(kept) ? kept : []).filter(isSound).map(({ kind, ...model }) => ({
        kind,
        model: {
            ...blankResult(),
            ...model,
            address: kind === "alert" ? catalog.sink(model.name)?.addresses[0] : undefined,
        },
    }));
}

/** @param {Draft} draft @param {string} name */
export async function load(draft, name) {
    const flow = await rest("GET", flowPath(name));
    const { editor, ...meta } = flow.meta ?? {};
    const results = keptResults(draft, editor?.results);
    Object.assign(draft, { name: flow.name, named: true, meta, options: { ...flow.options, meta: undefined } });
    draft.saved = {
        sql: "",
        steps: [],
        sinks: [],
        titles: [],
        snapshot: "",
        made: results.filter(({ kind }) => kind !== "store").map(({ model }) => model.name),
    };
    draft.read(stepsOf(flow.sql), results);
    const parts = partsOf(draft.graph);
    if (
        editor?.places?.length === parts.length &&
        parts.every((_, i) => [0, 1].every((axis) => editor.places[i]?.[axis] >= 0))
    ) {
        parts.forEach((box, i) =>
            Object.assign(box, { x: Number(editor.places[i][0]), y: Number(editor.places[i][1]) }),
        );
        draft.graph.arranged = true;
    }
    markSaved(draft, flow.sql);
}

/**
 * An alert's address may hold a secret, so it is the sink's alone.
 *
 * @param {Draft} draft
 */
function optionsOf(draft) {
    const {
        graph,
        line: { results },
    } = draft;
    const editor = {
        results: results.every(({ kind }) => kind === "store")
            ? undefined
            : results.map(({ kind, model }) => ({
                  kind,
                  ...model,
                  address: undefined,
                  stream: undefined,
                  when: model.gets === "some" ? model.when : undefined,
              })),
        places: graph.arranged ? partsOf(graph).map(({ x, y }) => [x, y]) : undefined,
    };
    const meta = JSON.stringify({ ...draft.meta, editor: editor.results || editor.places ? editor : undefined });
    return { ...draft.options, meta: meta === "{}" ? "" : meta };
}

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
function statementsOf(draft, afresh) {
    const { saved, line, catalog } = draft;
    const name = quoteName(draft.name);
    const options = writeOptions(optionsOf(draft));
    const alerts = alertsOf(draft);
    const unwanted = (saved?.sinks ?? []).filter((sink) => !alerts.some((alert) => alert.name === sink));
    const changed = alerts.filter((alert) => afresh || catalog.sink(alert.name)?.addresses[0] !== alert.address);
    // A new flow alone would add its history to a stored stream again, or with start = 'now' have none.
    const rebuilds = afresh && (line.results.some(({ kind }) => kind === "store") || draft.options.start === "now");
    return [
        ...unwanted.map((sink) => `DROP SINK IF EXISTS ${quoteName(sink)}`),
        ...(afresh ? clearingStatements(draft) : []),
        `CREATE ${saved ? "OR REPLACE " : ""}FLOW ${name}${options} AS\n${stepsOf(draft.text)}\n`,
        ...(rebuilds ? [`REBUILD FLOW ${name}`] : []),
        ...changed.map((alert) => sinkStatement(draft, alert)),
    ].join(";\n");
}

/**
 * Whether the targets that the editor made suit the new steps.
 *
 * @param {Draft} draft
 */
async function targetsFit(draft) {
    const { error, targets } = await dryRun(draft.name, draft.text);
    const shape = (/** @type {any} */ { kind, key, columns }) => JSON.stringify([kind, key, columns]);
    return (
        error === null &&
        targets.every(
            (/** @type {any} */ target) =>
                !draft.saved?.made.includes(target.name) ||
                shape(target) === shape(draft.findings.targets.get(target.name.toLowerCase())),
        )
    );
}

/** @param {Draft} draft @param {(afresh: boolean) => Promise<void>} store */
async function askHow(draft, store) {
    const fits = await targetsFit(draft);
    const stores = draft.line.results.some(({ kind }) => kind === "store");
    const how = select(
        [
            ["keep", "Keep them, and go on with the new steps"],
            ["afresh", "Work them out again from the stored rows"],
        ],
        stores ? "keep" : "afresh",
    );
    const warning = "Working them out again replaces them, and cannot use rows that the sources no longer hold.";
    return dialog({
        title: "The steps have changed",
        body: fits
            ? field("The results so far", how, warning)
            : h("p", {}, `The results so far have other columns, so they are worked out again. ${warning}`),
        action: "Save changes",
        submit: () => store(!fits || how.value === "afresh"),
    });
}

/** @param {Draft} draft */
async function mayOverwrite({ name, saved }) {
    const now = await rest("GET", flowPath(name)).catch((error) =>
        error.code === "not_found" ? null : Promise.reject(error),
    );
    return (
        now === null ||
        now.sql === saved?.sql ||
        dialog({
            title: "Someone else has changed this flow",
            body: [
                h("p", {}, "It now reads as below. Saving replaces that with your version."),
                h("pre", { class: "scroll" }, stepsOf(now.sql)),
            ],
            action: "Replace it",
        })
    );
}

/** @param {Draft} draft @param {string} project @param {string[]} oldTitles */
export async function publish(draft, project, oldTitles = []) {
    const { name: flow, line } = draft;
    const views = line.results.filter(isView);
    const gone = oldTitles.filter((title) => !views.some((box) => draft.titleOf(box) === title));
    await addToProject(project, { kind: "flow", name: flow });
    for (const { name } of alertsOf(draft)) {
        await addToProject(project, { kind: "sink", name });
    }
    if (gone.length > 0) {
        await changeProject(project, (each) => {
            each.widgets = each.widgets.filter((widget) => widget.flow !== flow || !gone.includes(widget.title));
        });
    }
    for (const box of views) {
        const target = draft.targetOf(box);
        await (target && addWidget(project, { title: draft.titleOf(box), flow, ...widgetOf(box, line.steps, target) }));
    }
}

/**
 * Stores a draft that has no issues, in one transaction. Resolves to false if the user thinks better of it.
 *
 * @param {Draft} draft
 */
export async function save(draft) {
    const store = async (/** @type {boolean} */ afresh) => {
        await weir().sql(statementsOf(draft, afresh));
        markSaved(draft, (await rest("GET", flowPath(draft.name))).sql);
        await draft.catalog.refresh();
        await draft.settled();
    };
    if (draft.saved && !(await mayOverwrite(draft))) {
        return false;
    }
    if (draft.saved && String(draft.saved.steps) !== String(writeSteps(draft.line))) {
        return askHow(draft, store);
    }
    await store(false);
    return true;
}

/**
 * Deletes the flow, with what exists only for its tables, charts and alerts.
 *
 * @param {Draft} draft
 * @param {string[]} projects
 */
export async function remove(draft, projects) {
    const { name, saved } = draft;
    await weir().sql(
        [
            `DROP FLOW IF EXISTS ${quoteName(name)}`,
            ...(saved?.sinks ?? []).map((sink) => `DROP SINK IF EXISTS ${quoteName(sink)}`),
            ...(saved?.made ?? []).map((target) => dropTarget(draft, target)),
        ].join(";\n"),
    );
    for (const project of projects) {
        await changeProject(project, (each) => {
            each.parts = each.parts.filter(
                (part) =>
                    !(part.kind === "flow" ? [name] : part.kind === "sink" ? (saved?.sinks ?? []) : []).includes(
                        part.name,
                    ),
            );
            each.widgets = each.widgets.filter((widget) => widget.flow !== name);
        });
    }
}
