// The rows of the selected box: a view of a source or a result, or the samples of a running step.
import { rest } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { RowTable } from "../views/table.js";
import { mountView } from "../views/view.js";
import { nameOf } from "./boxes.js";
import { isView } from "./results.js";
import { widgetOf } from "./widget.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./draft.js").Draft} Draft */

const SAMPLE_MS = 1000;
const SHOWN_ROWS = 20;
const WINDOW_COLUMNS = ["window_start", "window_end", "pane"];

/** @param {string} text */
const note = (text) => h("p", { class: "flow-note" }, text);

/**
 * A window over all rows has bounds that say nothing, so they are left out.
 *
 * @param {RowTable} table
 * @param {string[]} columns
 * @param {any[][]} rows
 */
function showSamples(table, columns, rows) {
    const endless = rows[0][columns.indexOf("window_end")] === null;
    const wanted = (/** @type {unknown} */ _, /** @type {number} */ i) =>
        !endless || !WINDOW_COLUMNS.includes(columns[i]);
    const flat = (/** @type {any} */ value) => (value instanceof Object ? JSON.stringify(value) : value);
    table.show(
        columns.filter(wanted),
        rows.map((row) => row.filter(wanted).map(flat)),
    );
}

/** @param {HTMLElement} element @param {string} flow @param {number} step @param {AbortSignal} signal */
async function followSamples(element, flow, step, signal) {
    const table = new RowTable();
    while (!signal.aborted) {
        let reason = "No row has left this step since the flow last started.";
        const samples = await rest("GET", `v1/flow-samples/${encodeURIComponent(flow)}`, { signal }).catch((error) => {
            reason = error.code === "conflict" ? "Samples are on the cluster's writer, which runs the flow." : reason;
            return [];
        });
        const { columns, rows } = samples[step] ?? { columns: [], rows: [] };
        if (rows.length > 0 && !signal.aborted) {
            if (element.firstChild !== table.element) {
                show(element, table.element);
            }
            showSamples(table, columns, rows.reverse());
        } else if (element.firstChild !== table.element && !signal.aborted) {
            show(element, note(reason));
        }
        await new Promise((resolve) => setTimeout(resolve, SAMPLE_MS));
    }
}

/**
 * What there is to show of a box: a view, the samples of a step, or just words.
 *
 * @param {Draft} draft
 * @param {Box | undefined} box
 */
function sightOf(draft, box) {
    const { catalog } = draft;
    const step = box ? draft.runningStep(box) : -1;
    const target = box?.role === "result" && draft.targetOf(box);
    if (box === undefined) {
        return { words: "Select a box to see its rows." };
    }
    if (target && step >= 0 && isView(box)) {
        return { view: widgetOf(box, draft.line.steps, target) };
    }
    if (box.role === "source" || (target && step >= 0)) {
        const sql = catalog.recentRows(box.model.name, SHOWN_ROWS, (target && target.time) || undefined);
        return catalog.timeOf(box.model.name) || catalog.isTable(box.model.name)
            ? { view: { sql, kind: /** @type {const} */ ("table") } }
            : { words: "It has no rows yet." };
    }
    const columns = (draft.findings.columns.get(box.id) ?? (target || {}).columns)?.map(({ name }) => name).join(", ");
    return box.role === "step" && step >= 0
        ? { step }
        : { words: `Save the flow to see rows here.${columns ? ` They will have: ${columns}.` : ""}` };
}

/** @param {Draft} draft @param {HTMLElement} caption @param {AbortSignal} signal */
export function rowsView(draft, caption, signal) {
    const element = h("div", { class: "flow-rows" });
    let showing = new AbortController();
    let shown = "";
    const draw = () => {
        const box = draft.selected ?? draft.line.results[0];
        const sight = sightOf(draft, box);
        const key = JSON.stringify([sight, draft.saved?.sql, element.hidden]);
        show(
            caption,
            box &&
                !element.hidden &&
                (box.role === "step"
                    ? `The latest rows out of ${nameOf(box)}`
                    : isView(box)
                      ? draft.titleOf(box)
                      : box.model.name),
        );
        if (key === shown || signal.aborted) {
            return;
        }
        shown = key;
        showing.abort();
        showing = new AbortController();
        show(element, sight.words && note(sight.words));
        if (sight.view && !element.hidden) {
            mountView(element, sight.view, showing.signal);
        } else if (sight.step !== undefined && !element.hidden) {
            followSamples(element, draft.name, sight.step, showing.signal);
        }
    };
    signal.addEventListener("abort", () => showing.abort());
    ["check", "select"].forEach((name) => draft.addEventListener(name, draw));
    return { element, draw };
}
