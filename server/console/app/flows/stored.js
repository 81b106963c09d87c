// A draft as the server has it. What the flow's text cannot say is kept in its `meta`, under "editor".
import { rest } from "../lib/api.js";
import { partsOf } from "./graph.js";
import { stepsOf } from "./reading.js";
import { RESULTS, blankResult, isView } from "./results.js";
import { writeSteps } from "./text.js";

/** @typedef {import("./draft.js").Draft} Draft */

/** @param {string} name */
export const flowPath = (name) => `v1/flows/${encodeURIComponent(name)}`;

/** @param {Draft} draft */
export const alertsOf = ({ line }) => line.results.filter(({ kind }) => kind === "alert").map(({ model }) => model);

/** @param {Draft} draft */
function madeTargets({ line: { results } }) {
    const names = (/** @type {boolean} */ stored) =>
        results.filter(({ kind }) => (kind === "store") === stored).map(({ model }) => model.name);
    return [...new Set(names(false))].filter((name) => !names(true).includes(name));
}

/** @param {Draft} draft @param {string} sql */
export function markSaved(draft, sql) {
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
export function optionsOf(draft) {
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
