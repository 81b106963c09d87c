// The streams, tables and views that can be queried, and the queries that a click on one writes.
import { USERS_OWN, objectsOf, quoteName, weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { button, problem } from "../lib/ui.js";

/**
 * @typedef {{name: string, type: string, pk: number, hidden: number, notnull: number, dflt_value: string | null}} Field
 */

const MAX_LISTED = 500;
const LIST = `
    SELECT t.name, iif(s.name NOT NULL, 'Streams', iif(t.type = 'view', 'Views', 'Tables')) AS kind, s.time_column
    FROM pragma_table_list AS t LEFT JOIN weir_streams AS s USING (name)
    WHERE t.type <> 'shadow' AND ${USERS_OWN} AND instr(lower(t.name), lower(?))
    ORDER BY kind, t.name COLLATE NOCASE LIMIT ${MAX_LISTED}`;

/** @param {string} table @returns {Promise<Field[]>} */
export async function fieldsOf(table) {
    const reply = await weir().sql("SELECT * FROM pragma_table_xinfo(?) WHERE hidden <> 1", [table]);
    return /** @type {Field[]} */ (objectsOf(reply));
}

/** @param {Field} field */
export const holdsNumbers = ({ type }) => /INT|LONG|REAL|FLOA|DOUB|NUM|DEC/i.test(type) && !type.includes("[");

/** @param {string} table @param {Field} field @param {Field[]} fields @param {string | null} timeColumn */
async function queryOfField(table, field, fields, timeColumn) {
    const [from, column] = [quoteName(table), quoteName(field.name)];
    const time = timeColumn ?? fields.find(({ type }) => /TIMESTAMP|DATE/i.test(type))?.name;
    const label = fields.find(({ type }) => /^(TEXT|STRING|.*CHAR)/i.test(type))?.name;
    if (field.name === time) {
        return `SELECT strftime('%Y-%m-%d %H:%M', ${column}) AS minute, count(*) AS "rows"\nFROM ${from}\nGROUP BY 1`;
    }
    if (!holdsNumbers(field) || time === undefined && label === undefined) {
        return `SELECT ${column}, count(*) AS "rows"\nFROM ${from}\nGROUP BY 1\nORDER BY 2 DESC\nLIMIT 20`;
    }
    if (time === undefined) {
        return `SELECT ${quoteName(label ?? "")}, ${column}\nFROM ${from}\nORDER BY 2 DESC\nLIMIT 20`;
    }
    const splits = label !== undefined && (await weir().sql(`SELECT count(DISTINCT v) <= max(count(v) / 2, 16)
        FROM (SELECT ${quoteName(label)} AS v FROM ${from} LIMIT 200)`)).rows[0][0];
    return `SELECT ${[time, ...splits ? [label] : []].map(quoteName).join(", ")}, ${column}\nFROM ${from}`;
}

/** @param {Record<string, any>} item @param {(sql: string, asTable: boolean) => void} run */
function entryOf({ name, time_column: time }, run) {
    const list = h("div", { class: "columns", hidden: true });
    const open = button(name, async () => {
        run(`SELECT * FROM ${quoteName(name)}`, true);
        const fields = await fieldsOf(name);
        show(list, fields.map((field) => {
            const element = button(field.name, async () => run(await queryOfField(name, field, fields, time), false),
                { kind: "quiet" });
            element.dataset.type = field.type.split(" ")[0].toLowerCase();
            return element;
        }));
        list.closest(".schema")?.querySelectorAll(".columns")
            .forEach((each) => each.toggleAttribute("hidden", each !== list));
    }, { kind: "quiet" });
    return h("div", {}, open, list);
}

/**
 * @param {import("../lib/page.js").Page} page
 * @param {(sql: string, asTable: boolean) => void} run
 * @param {(any: boolean) => void} told Whether the server has anything to query.
 */
export function schemaList(page, run, told) {
    const list = h("div", { class: "schema" });
    const search = h("input", { type: "search", placeholder: "Find data", "aria-label": "Find data" });
    /** @type {Map<string, HTMLElement>} */
    let entries = new Map();
    /** @type {import("../lib/api.js").Collection | undefined} */
    let tables;
    const open = () => {
        tables?.close();
        const found = tables = page.watch(LIST, [search.value], { every: "1s" });
        found.addEventListener("error", () => show(list, problem(found.error)));
        found.addEventListener("change", () => {
            const items = objectsOf(found);
            entries = new Map(items.map((item) => [item.name, entries.get(item.name) ?? entryOf(item, run)]));
            const none = h("p", { class: "muted" }, search.value ? "Nothing has that name." : "No data yet.");
            show(list, items.length === 0 && none, items.flatMap(({ name, kind }, i) =>
                [kind !== items[i - 1]?.kind && h("h2", {}, kind), entries.get(name)]));
            told(items.length > 0 || search.value !== "");
        });
    };
    search.addEventListener("input", open);
    open();
    return h("aside", { class: "card data-list", "aria-label": "Streams and tables" }, search, list);
}
