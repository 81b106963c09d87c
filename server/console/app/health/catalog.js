// The catalog: what each stream, source, sink and model holds, with a search.
import { rest } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { badge, emptyState, field, problem, select } from "../lib/ui.js";

/** @typedef {Record<string, any>} Entry */

/** @param {unknown} value Of a JSON-LD property, which may be text, an object or a list of them. */
const wordsOf = (value) => [value ?? []].flat().map((/** @type {any} */ each) => each?.["@value"] ?? each).join(" ");

/**
 * @param {string} title
 * @param {Entry[]} fields
 */
function fieldTable(title, fields = []) {
    return fields.length > 0 && h("div", { class: "scroll" }, h("table", {},
        h("thead", {}, h("tr", {}, [title, "Type", "Unit", "Meaning"].map((each) => h("th", {}, each)))),
        h("tbody", {}, fields.map((each) => h("tr", {}, h("td", {}, each.name), h("td", { class: "muted" }, each.type),
            h("td", {}, each.hasUnit ?? each.unitText), h("td", {}, wordsOf(each.description) || each.meaning))))));
}

/** @param {Entry} entry */
function card(entry) {
    return h("article", { class: "card stack" },
        h("div", { class: "row" }, h("h2", { class: "grow" }, entry.name), badge(entry.kind),
            entry["@type"].slice(1).map((/** @type {string} */ type) => badge(type))),
        entry.description && h("p", { class: "muted" }, wordsOf(entry.description)),
        entry.feeds?.map((/** @type {Entry} */ pair) => h("p", {}, `${pair.field} can be the input ${pair.input}.`)),
        fieldTable("Field", entry.fields), fieldTable("Input", entry.inputs), fieldTable("Output", entry.outputs));
}

/** @param {AbortSignal} signal */
export function showCatalog(signal) {
    const words = h("input", { type: "search", placeholder: "A name, a unit or any word" });
    const model = select([["", "Anything"]]);
    const results = h("div");
    let latest = 0;

    const search = async () => {
        const number = ++latest;
        const query = { q: words.value, ...(model.value ? { feeds: model.value } : {}) };
        try {
            /** @type {Entry[]} */
            const entries = (await rest("GET", "v1/catalog", { query, signal }))["@graph"];
            if (number === 1) {
                model.append(...entries.filter(({ kind }) => kind === "model")
                    .map(({ name }) => h("option", { value: name }, `Streams that can feed ${name}`)));
            }
            if (number === latest) {
                show(results, entries.length > 0 ? h("div", { class: "cards catalog" }, entries.map(card)) :
                    emptyState("search", "Nothing found", number === 1 ? "Streams, sources and models show here once " +
                        "you have added some." : "Try fewer words."));
            }
        } catch (error) {
            show(results, problem(error));
        }
    };
    words.addEventListener("input", search);
    model.addEventListener("change", search);
    search();
    const filters = h("div", { class: "row" }, field("Search", words), field("Show", model));
    return h("div", { class: "stack" }, filters, results);
}
