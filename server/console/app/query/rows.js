// Adds, edits and deletes the rows of a table. A row is named by its key, and every value is a bound parameter.
import { USERS_OWN, objectsOf, quoteName, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button, dialog, field as labelled, toast, tool } from "../lib/ui.js";
import { readPlainSelect } from "../views/statement.js";
import { NUMERAL, textOf } from "../views/values.js";
import { fieldsOf, holdsNumbers } from "./schema.js";

/** @typedef {import("./schema.js").Field} Field */
/** @typedef {import("../views/values.js").Value} Value */
/** @typedef {{name: string, fields: Field[], key: string[]}} Table Its name and key are SQL. */

const GONE = "This row is no longer there. Someone may have changed or deleted it.";
const HELP = new Map([["timestamp", "a time in UTC, such as 2024-01-02 09:30:00"], ["blob", "bytes, such as x'00ff'"]]);

/** @param {Field} field @param {string} text @param {Value | undefined} before @returns {Value} */
function parseValue(field, text, before) {
    const hex = /^x'((?:[\da-f]{2})*)'$/i.exec(text);
    const untyped = /^(ANY|BLOB|)$/i.test(field.type);
    if (hex && (untyped || before instanceof Uint8Array)) {
        return Uint8Array.from(hex[1].match(/../g) ?? [], (pair) => parseInt(pair, 16));
    }
    const figure = text.trim();
    if (NUMERAL.test(figure) && (holdsNumbers(field) || untyped && typeof before !== "string")) {
        const whole = /^[+-]?\d+$/.test(figure) ? BigInt(figure) : null;
        return whole !== null && BigInt.asIntN(64, whole) === whole ? whole : Number(figure);
    }
    if (holdsNumbers(field) && figure !== "") {
        throw new Error(`"${field.name}" takes a number, such as 12 or 3.5.`);
    }
    return figure === "" && !untyped && !/^(TEXT|STRING|CLOB|.*CHAR)/i.test(field.type) ? null : text;
}

/** @param {Field} field @param {Value | undefined} before Undefined in a new row. */
function control(field, before) {
    const text = before === undefined || before === null ? "" : textOf(before);
    const input = /[\r\n]/.test(text) ? h("textarea", { rows: 4 }) : h("input", { autocomplete: "off" });
    const none = h("input", { type: "checkbox", checked: before === null, "aria-label": `${field.name} is NULL` });
    input.value = text;
    input.placeholder = before === undefined ? field.dflt_value ?? "" : "";
    input.addEventListener("input", () => (none.checked = false));
    const shown = input.value; // in which line ends may differ from the text's
    const type = field.type.split(" ")[0].toLowerCase();
    return {
        name: quoteName(field.name),
        element: h("div", { class: "cell-form" }, labelled(field.name, input, HELP.get(type) ?? type),
            before !== undefined && !field.notnull && h("label", { class: "muted" }, none, "NULL")),
        changed: () => none.checked !== (before === null) || !none.checked && input.value !== shown,
        value: () => (none.checked ? null : parseValue(field, input.value, before)),
    };
}

/** @param {Table} table */
const whereKey = ({ key }) => `WHERE ${key.map((column) => `${column} IS ?`).join(" AND ")}`;

/** @param {Table} table */
async function addRow(table) {
    const controls = table.fields.map((field) => control(field, undefined));
    const submit = () => {
        const given = controls.filter((each) => each.changed());
        const values = given.length === 0 ? "DEFAULT VALUES" :
            `(${given.map(({ name }) => name).join(", ")}) VALUES (${given.map(() => "?").join(", ")})`;
        return weir().sql(`INSERT INTO ${table.name} ${values}`, given.map((each) => each.value()));
    };
    if (await dialog({ title: "Add a row", body: controls.map((each) => each.element), action: "Add", submit })) {
        toast("The row was added.");
    }
}

/** @param {Table} table @param {Value[]} key Writes only what the user changes, so others' changes to the row stay. */
async function editRow(table, key) {
    const names = table.fields.map(({ name }) => quoteName(name)).join(", ");
    const { rows: [row] } = await weir().sql(`SELECT ${names} FROM ${table.name} ${whereKey(table)}`, key);
    if (row === undefined) {
        throw new Error(GONE);
    }
    const controls = table.fields.map((field, i) => control(field, row[i]));
    const submit = () => {
        const changed = controls.filter((each) => each.changed());
        return changed.length > 0 && weir().sql(
            `UPDATE ${table.name} SET ${changed.map(({ name }) => `${name} = ?`).join(", ")} ${whereKey(table)};
             ASSERT changes() = 1, '${GONE}'`, [...changed.map((each) => each.value()), ...key]);
    };
    await dialog({ title: "Edit the row", body: controls.map((each) => each.element), action: "Save", submit });
}

/** @param {Table} table @param {Value[]} key @param {Value[]} values */
function deleteRow(table, key, values) {
    return dialog({
        title: "Delete this row?",
        body: h("p", { class: "mono doomed" }, values.slice(0, 8).map((value) => textOf(value, 60)).join(" · ")),
        action: "Delete",
        submit: () => weir().sql(`DELETE FROM ${table.name} ${whereKey(table)}; ASSERT changes() = 1, '${GONE}'`, key),
    });
}

/**
 * The rowid tells apart rows whose primary key is NULL, and the primary key a row that has taken a deleted one's rowid.
 *
 * @param {Field[]} fields
 * @param {boolean} withoutRowid
 */
function keyOf(fields, withoutRowid) {
    const rowid = ["rowid", "_rowid_", "oid"].find((alias) => !fields.some(({ name }) => name.toLowerCase() === alias));
    const primary = fields.filter(({ pk }) => pk > 0).map(({ name }) => quoteName(name));
    return withoutRowid || rowid === undefined ? primary : [rowid, ...primary];
}

/**
 * Resolves to null unless each row of the SELECT is a row of one table.
 *
 * @param {string} sql
 * @returns {Promise<{add: HTMLElement, editing: import("../views/view.js").Editing} | null>}
 */
export async function editingOf(sql) {
    const plain = readPlainSelect(sql);
    const [found] = plain === null ? [] : objectsOf(await weir().sql(
        `SELECT name, wr FROM pragma_table_list(?) WHERE type = 'table' AND ${USERS_OWN}`, [plain.table]));
    const fields = found ? await fieldsOf(found.name) : [];
    const key = keyOf(fields, Boolean(found?.wr));
    if (plain === null || !found || key.length === 0) {
        return null;
    }
    const table = { name: quoteName(found.name), fields: fields.filter(({ hidden }) => hidden === 0), key };
    return {
        add: button("Add a row", () => addRow(table), { icon: "plus" }),
        editing: {
            sql: `${plain.head}, ${key.map((column, i) => `${column} AS "weir key ${i}"`).join(", ")} ${plain.tail}`,
            keyColumns: key.length,
            actions: (row) => [
                tool("Edit the row", "edit", () => editRow(table, row().slice(-key.length))),
                tool("Delete the row", "trash",
                    () => deleteRow(table, row().slice(-key.length), row().slice(0, -key.length))),
            ],
        },
    };
}
