// The steps that choose rows, or change their order or number.
import { NUMBER, sqlName, unquote } from "../../lib/tokens.js";
import {
    blankCondition,
    conditionForm,
    isComplete,
    readCondition,
    sayCondition,
    writeCondition,
} from "../conditions.js";
import { isNumeric, spoken } from "../controls.js";
import { match, split } from "../sql.js";

/** @typedef {import("./kinds.js").StepKind} StepKind */

const PERCENT_DIGITS = 12; // fewer than a double has, so that 0.07 shows as 7

/** @param {string} text @param {number} factor */
const scaled = (text, factor) =>
    NUMBER.test(text) ? String(Number((Number(text) * factor).toPrecision(PERCENT_DIGITS))) : "";

/** @type {StepKind} */
export const filter = {
    title: "Filter",
    about: "Keeps the rows that meet a condition.",
    icon: "filter",
    pattern: "WHERE $",
    blank: blankCondition,
    read: ([text]) => readCondition(text),
    write: (model) => `WHERE ${writeCondition(model)}`,
    say: sayCondition,
    lacks: (model) => !isComplete(model) && "Say which rows to keep.",
    form: conditionForm,
};

/** @type {StepKind} */
export const top = {
    title: "Top",
    about: "Keeps the best few results of the Summarize before it, as a ranking.",
    icon: "rank",
    pattern: "TOP $ BY $",
    blank: (columns) => ({
        count: "10",
        order: [{ by: sqlName(columns.filter(isNumeric).pop()?.name ?? ""), way: "DESC" }],
    }),
    read: ([count, order]) => ({
        count,
        order: split(order).map((item) => {
            const [by] = match(item, "$ DESC") ?? [];
            return { by: by ?? item, way: by ? "DESC" : "" };
        }),
    }),
    write: (model) => `TOP ${model.count} BY ${writeOrder(model)}`,
    say: ({ count, order: [first] }) =>
        `the ${count} ${first?.way ? "highest" : "lowest"} by ${unquote(first?.by ?? "")}`,
    lacks: (model) => (!model.count || !writeOrder(model)) && "Say how many, and by what.",
    form: (form, model) => [
        form.text("How many", model, "count", { type: "number" }),
        form.list(
            "criterion",
            model.order,
            () => ({ by: "", way: "DESC" }),
            (item) => [
                form.column("Ranked by", item, "by"),
                form.choice("Order", item, "way", [
                    ["DESC", "highest first"],
                    ["", "lowest first"],
                ]),
            ],
        ),
    ],
};

/** @param {{order: {by: string, way: string}[]}} model Of a Top. */
function writeOrder({ order }) {
    return order
        .filter(({ by }) => by)
        .map(({ by, way }) => `${by} ${way}`.trim())
        .join(", ");
}

/** @type {StepKind} */
export const reorder = {
    title: "Put in order",
    about: "Holds each row for a moment, so that rows leave in the order of their times.",
    icon: "order",
    pattern: "REORDER",
    blank: () => ({}),
    read: () => ({}),
    write: () => "REORDER",
    say: () => "by time",
    form: () => [],
};

/** @type {StepKind} */
export const deduplicate = {
    title: "Remove repeats",
    about: "Drops a row if one with the same values came shortly before.",
    icon: "repeat",
    pattern: "DEDUPLICATE BY $ WITHIN $",
    blank: () => ({ keys: [], within: "'1m'" }),
    read: ([keys, within]) => ({ keys: split(keys), within }),
    write: ({ keys, within }) => `DEDUPLICATE BY ${keys.join(", ")} WITHIN ${within}`,
    say: ({ keys, within }) => `same ${keys.map(unquote).join(", ")} within ${spoken(within)}`,
    lacks: ({ keys }) => keys.length === 0 && "Choose what makes a repeat.",
    form: (form, model) => [
        form.several("A repeat has the same", model, "keys"),
        form.duration("Within", model, "within"),
    ],
};

/** @type {StepKind} */
export const sample = {
    title: "Sample",
    about: "Keeps a share of the rows, chosen by chance.",
    icon: "sample",
    pattern: "SAMPLE $",
    blank: () => ({ share: "0.1" }),
    read: ([share]) => ({ share }),
    write: ({ share }) => `SAMPLE ${share}`,
    say: ({ share }) => `${scaled(share, 100)}% of the rows`,
    lacks: ({ share }) => !share && "Say how many rows to keep.",
    form: (form, model) => [
        form.text("Percent to keep", model, "share", {
            type: "number",
            show: (share) => scaled(share, 100),
            store: (typed) => scaled(typed, 0.01),
        }),
    ],
};

/** @type {StepKind} */
export const splitList = {
    title: "Split a list",
    about: "Makes a row of each element of a list.",
    icon: "split",
    pattern: "SPLIT $ AS $",
    blank: (columns) => ({
        list: sqlName(columns.find(({ type }) => /^(JSON|INT\[\])$/.test(type))?.name ?? ""),
        name: "item",
    }),
    read: ([list, name]) => ({ list, name: unquote(name) }),
    write: ({ list, name }) => `SPLIT ${list} AS ${sqlName(name)}`,
    say: ({ list, name }) => `each of ${unquote(list)} as ${name}`,
    lacks: ({ list, name }) => (!list || !name) && "Choose the list, and name its elements.",
    form: (form, model) => [form.column("The list", model, "list"), form.text("Call each element", model, "name")],
};
