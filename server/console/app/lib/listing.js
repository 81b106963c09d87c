// A short live table of named things, such as flows. Cells change in place, so a button keeps the keyboard's focus.
import { objectsOf } from "./api.js";
import { h, show } from "./dom.js";
import { capitalize } from "./format.js";
import { badge, problem } from "./ui.js";

/** @typedef {Record<string, any>} Item */
/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item, rate: number | null) => import("./dom.js").Child} cell
 * @property {boolean} [number]
 */

const RATE_MS = 2000;

/** @type {Record<string, "good" | "warn" | "bad">} */
const TONES = {
    live: "good", running: "good", retrying: "warn", waiting: "warn", behind: "warn", stale: "warn", joining: "warn",
    failed: "bad", lost: "bad",
};

/** @param {string} state Of a flow, a connector or a node. */
export const stateBadge = (state) => badge(capitalize(state), TONES[state]);

/**
 * @param {HTMLTableCellElement} cell
 * @param {import("./dom.js").Child} contents
 */
function update(cell, contents) {
    const fresh = h("td", { class: cell.getAttribute("class") }, contents);
    if (fresh.innerHTML !== cell.innerHTML.replaceAll(' aria-busy="true"', "")) {
        show(cell, [...fresh.childNodes]);
    }
}

/**
 * @param {import("./api.js").Collection} collection Its column `key` names each row. If it has a column `counter`, the
 *     cells also get how much that grows in a second.
 * @param {Column[]} columns
 * @param {HTMLElement} empty
 * @param {AbortSignal} signal Closes the collection.
 */
export function listing(collection, columns, empty, signal) {
    const body = h("tbody");
    const table = h("div", { class: "card scroll listing", tabindex: 0 }, h("table", {},
        h("thead", {}, h("tr", {}, columns.map((each) => h("th", { class: each.number && "number" }, each.title)))),
        body));
    const root = h("div", { class: "stack" });
    /** @type {Map<unknown, {row: HTMLTableRowElement, item: Item, counted: number, rate: number | null}>} */
    let shown = new Map();
    let countedAt = performance.now();

    const draw = () => {
        const before = shown;
        shown = new Map(objectsOf(collection).map((item) => [item.key, {
            counted: Number(item.counter),
            rate: null,
            ...before.get(item.key),
            item,
            row: before.get(item.key)?.row ??
                h("tr", {}, columns.map((each) =>
                    h("td", { class: each.number && "number", "data-title": each.title }))),
        }]));
        before.forEach(({ row }, key) => shown.has(key) || row.remove());
        [...shown.values()].forEach(({ row, item, rate }, place) => {
            columns.forEach((column, i) => update(row.cells[i], column.cell(item, rate)));
            if (body.rows[place] !== row) {
                body.insertBefore(row, body.rows[place] ?? null);
            }
        });
        const wanted = shown.size > 0 ? table : empty;
        if (root.firstChild !== wanted) {
            show(root, wanted);
        }
    };
    const timer = setInterval(() => {
        const seconds = (performance.now() - countedAt) / 1000;
        countedAt = performance.now();
        for (const entry of shown.values()) {
            const count = Number(entry.item.counter);
            entry.rate = collection.stale || !(count >= entry.counted) ? null : (count - entry.counted) / seconds;
            entry.counted = count;
        }
        if (!collection.stale) {
            draw();
        }
    }, RATE_MS);
    collection.addEventListener("change", draw);
    collection.addEventListener("error", () => show(root, problem(collection.error)));
    signal.addEventListener("abort", () => {
        clearInterval(timer);
        collection.close();
    });
    return root;
}
