// AGGREGATE: Summarize, and its special case that keeps the latest values of each key.
import { sqlName, unquote } from "../../lib/tokens.js";
import { isNumeric } from "../controls.js";
import { freeName, isColumn, match, readItems, same, split, writeItems } from "../sql.js";
import { blankWindow, readWindow, sayWindow, windowForm, writeWindow } from "./window.js";

/** @typedef {import("./kinds.js").StepKind} StepKind */
/** @typedef {{pattern: string, of: string, name: string}} Figure The pattern "$" is a formula, which is `of`. */

/** @type {[string, string, string][]} Each has its pattern, its words, and how its name starts. */
const FUNCTIONS = [
    ["count ( * )", "number of rows", "count"],
    ["sum ( $ )", "total", "total"],
    ["avg ( $ )", "average", "average"],
    ["min ( $ )", "lowest", "lowest"],
    ["max ( $ )", "highest", "highest"],
    ["first ( $ )", "first", "first"],
    ["last ( $ )", "latest", "latest"],
    ["count ( DISTINCT $ )", "number of different values", "different"],
    ["count ( $ )", "number of values", "count"],
    ["median ( $ )", "median", "median"],
    ["percentile ( $ , 95 )", "95th percentile", "p95"],
    ["stddev ( $ )", "standard deviation", "deviation"],
    ["$", "a formula", "figure"],
];

/** @returns {Figure} */
const blankFigure = () => ({ pattern: FUNCTIONS[0][0], of: "", name: "count" });

/** @param {Figure} figure */
const isFilled = ({ pattern, of }) => of !== "" || !pattern.includes("$");

/** @param {import("../sql.js").Item} item @returns {Figure} */
function readFigure({ value, name }) {
    for (const [pattern] of FUNCTIONS) {
        const found = match(value, pattern);
        if (found?.every(isColumn)) {
            return { pattern, of: found[0] ?? "", name };
        }
    }
    return { pattern: "$", of: value, name };
}

/** @param {Figure} figure */
const writeFigure = ({ pattern, of, name }) => ({
    name,
    value: pattern.replace(/ \( | ,| \)/g, (symbol) => symbol.trim()).replace("$", () => of),
});

/** @param {Figure} figure */
function sayFigure({ pattern, of, name }) {
    const words = FUNCTIONS.find(([each]) => each === pattern)?.[1];
    return pattern === "$" ? name || of : pattern.includes("$") ? `${words} ${unquote(of)}` : words;
}

/** @param {Figure} figure */
function usualName({ pattern, of }) {
    const start = FUNCTIONS.find(([each]) => each === pattern)?.[2];
    return pattern !== "$" && pattern.includes("$") && of
        ? `${start}_${unquote(of).replace(/[^\p{L}\p{M}\p{N}]+/gu, "_").replace(/^_|_$/g, "")}`
        : String(start);
}

/** @param {import("../controls.js").Form} form @param {Figure} figure */
function figureForm(form, figure) {
    const before = usualName(figure);
    const then = (/** @type {string} */ replaced) => {
        if (figure.pattern === "$" || replaced === "$") {
            figure.of = replaced === "$" ? "" : writeFigure({ ...figure, pattern: replaced }).value;
        }
        if (figure.of === "" && figure.pattern !== "$") {
            figure.of = form.columnChoices(form.columns.filter(isNumeric))[0]?.[0] ?? "";
        }
        figure.name = figure.name.replace(/_\d+$/, "") === before ? usualName(figure) : figure.name;
    };
    return [
        form.choice(
            "Work out",
            figure,
            "pattern",
            FUNCTIONS.map(([pattern, words]) => [pattern, words]),
            { then },
        ),
        figure.pattern === "$"
            ? form.formula("Formula", figure, "of", "sum(price * size) / sum(size)")
            : figure.pattern.includes("$") && form.column("Of", figure, "of", { then }),
        form.text("Call it", figure, "name"),
    ];
}

/** @type {StepKind} */
export const summarize = {
    title: "Summarize",
    about: "Counts, adds up or averages rows: for each period, or for all so far. A period shows once a later " +
        "row has come, so for the last one of a file, show results before the period ends.",
    icon: "sum",
    pattern: "AGGREGATE $ WINDOW $",
    blank: () => ({ figures: [blankFigure()], keys: [], window: blankWindow("TUMBLE") }),
    read: ([body, text]) => {
        const [figures, keys] = match(body, "$ GROUP BY $") ?? [body, ""];
        const window = readWindow(text);
        return window && { figures: readItems(figures).map(readFigure), keys: split(keys), window };
    },
    write: ({ figures, keys, window }) =>
        `AGGREGATE ${writeItems(figures.filter(isFilled).map(writeFigure))}\n   ` +
        `${keys.length > 0 ? `GROUP BY ${keys.join(", ")} ` : ""}${writeWindow(window)}`,
    say: ({ figures, keys, window }) =>
        `${figures.map(sayFigure).join(", ")}` +
        `${keys.length > 0 ? ` for each ${keys.map(unquote).join(", ")}` : ""}, ${sayWindow(window)}`,
    lacks: ({ figures, keys }) =>
        (figures.length + keys.length === 0 || !figures.every(isFilled)) && "Say what to work out.",
    form: (form, model) => {
        const another = () => ({
            ...blankFigure(),
            name: freeName(
                "count",
                model.figures.map((/** @type {Figure} */ { name }) => name),
            ),
        });
        return [
            form.list("figure", model.figures, another, (figure) => figureForm(form, figure)),
            form.several("For each", model, "keys"),
            ...windowForm(form, model.window),
        ];
    },
};

/** @param {{keys: string[], columns: string[]}} model */
const valuesOf = ({ keys, columns }) => columns.filter((column) => !keys.some((key) => same(key, column)));

/** @type {StepKind} */
export const latest = {
    title: "Latest of each",
    about: "Keeps the latest values of each user, device or the like. Filter them to see who is online, say.",
    icon: "clock",
    pattern: "AGGREGATE $ GROUP BY $ WINDOW LANDMARK",
    blank: (columns) => ({ keys: [], columns: columns.map(({ name }) => sqlName(name)) }),
    read: ([figures, keys]) => ({ keys: split(keys), columns: readItems(figures).map(({ name }) => sqlName(name)) }),
    write: (model) =>
        `AGGREGATE ${valuesOf(model)
            .map((column) => `last(${column}) AS ${column}`)
            .join(", ")}\n   ` + `GROUP BY ${model.keys.join(", ")} WINDOW LANDMARK`,
    say: ({ keys }) => keys.map(unquote).join(", "),
    lacks: ({ keys }) => keys.length === 0 && "Choose what to keep one row for.",
    form: (form, model) => [
        form.several("One row for each", model, "keys"),
        form.several(
            "With its latest",
            model,
            "columns",
            form
                .columnChoices()
                .filter(([column]) => !model.keys.some((/** @type {string} */ key) => same(key, column))),
        ),
    ],
};
