// The steps that choose, add, change and rename columns.
import { sqlName, unquote } from "../../lib/tokens.js";
import { match, readItems, split, writeItems } from "../sql.js";

/** @typedef {import("./kinds.js").StepKind} StepKind */
/** @typedef {import("../sql.js").Item} Item */

/** @returns {Item} */
const blankItem = () => ({ value: "", name: "" });

/** @param {Item[]} items */
const isUnfinished = (items) => items.length === 0 || items.some(({ value, name }) => !value || !name);

/**
 * @param {string} keyword
 * @param {string} label
 * @returns {Omit<StepKind, "title" | "about" | "icon">}
 */
const listOfColumns = (keyword, label) => ({
    pattern: `${keyword} $`,
    blank: () => ({ columns: [] }),
    read: ([text]) => ({ columns: split(text) }),
    write: ({ columns }) => `${keyword} ${columns.join(", ")}`,
    say: ({ columns }) => columns.map(unquote).join(", "),
    lacks: ({ columns }) => columns.length === 0 && "Choose the columns.",
    form: (form, model) => [form.several(label, model, "columns")],
});

/** @type {StepKind} */
export const keep = {
    title: "Keep columns",
    about: "Keeps only the columns that you choose, in the order that you tick them.",
    icon: "columns",
    ...listOfColumns("SELECT", "Keep"),
};

/** @type {StepKind} */
export const drop = {
    title: "Drop columns",
    about: "Removes the columns that you choose.",
    icon: "close",
    ...listOfColumns("DROP", "Drop"),
};

/** @type {StepKind} */
export const extend = {
    title: "Add a column",
    about: "Works out new columns from those that a row has.",
    icon: "plus",
    pattern: "EXTEND $",
    blank: () => ({ items: [blankItem()] }),
    read: ([text]) => ({ items: readItems(text) }),
    write: ({ items }) => `EXTEND ${writeItems(items)}`,
    say: ({ items }) => items.map((/** @type {Item} */ { name, value }) => `${name} = ${value}`).join(", "),
    lacks: ({ items }) => isUnfinished(items) && "Give the column a name and a formula.",
    form: (form, { items }) => [
        form.list("column", items, blankItem, (item) => [
            form.text("Call it", item, "name"),
            form.formula("Formula", item, "value", "price * size"),
        ]),
    ],
};

/** @type {StepKind} */
export const change = {
    title: "Change a column",
    about: "Gives columns new values, such as in another unit.",
    icon: "edit",
    pattern: "SET $",
    blank: () => ({ items: [blankItem()] }),
    read: ([text]) => ({
        items: split(text)
            .map((item) => match(item, "$ = $") ?? ["", ""])
            .map(([name, value]) => ({ name, value })),
    }),
    write: ({ items }) => `SET ${writeChanges(items)}`,
    say: ({ items }) => writeChanges(items),
    lacks: ({ items }) => isUnfinished(items) && "Choose a column, and give it a formula.",
    form: (form, { items }) => [
        form.list("change", items, blankItem, (item) => [
            form.column("Column", item, "name"),
            form.formula("Formula", item, "value", "depth * 0.3048"),
        ]),
    ],
};

/** @param {Item[]} items Their names are SQL. */
function writeChanges(items) {
    return items
        .filter(({ name }) => name)
        .map(({ name, value }) => `${name} = ${value}`)
        .join(", ");
}

/** @type {StepKind} */
export const rename = {
    title: "Rename",
    about: "Gives columns other names.",
    icon: "tag",
    pattern: "RENAME $",
    blank: () => ({ items: [blankItem()] }),
    read: ([text]) => ({ items: readItems(text) }),
    write: ({ items }) => `RENAME ${writeItems(items)}`,
    say: ({ items }) => items.map((/** @type {Item} */ { name, value }) => `${unquote(value)} to ${name}`).join(", "),
    lacks: ({ items }) => isUnfinished(items) && "Choose a column and its new name.",
    form: (form, { items }) => [
        form.list("column", items, blankItem, (item) => [
            form.column("Column", item, "value"),
            form.text("New name", item, "name"),
        ]),
    ],
};

/** @type {StepKind} */
export const call = {
    title: "Model",
    about: "Sends each row to a model, and adds its answers as columns. The rows need a column for each of its inputs.",
    icon: "model",
    pattern: "CALL $",
    blank: () => ({ name: "", prefix: "" }),
    read: ([text]) => {
        const [{ value, name } = blankItem()] = readItems(text);
        return { name: unquote(value), prefix: name };
    },
    write: ({ name, prefix }) => `CALL ${writeItems([{ value: sqlName(name), name: prefix }])}`,
    say: ({ name }) => name,
    lacks: ({ name }) => !name && "Choose a model.",
    form: (form, model, { models }) => {
        const chosen = models.find(({ name }) => name === model.name);
        return [
            form.choice(
                "Model",
                model,
                "name",
                models.map(({ name }) => name),
                { help: chosen && `It takes ${chosen.inputs.join(", ")}, and gives ${chosen.outputs.join(", ")}.` },
            ),
            form.text("Start its columns' names with", model, "prefix", {
                help: "Only needed if those names are in use.",
            }),
        ];
    },
};
