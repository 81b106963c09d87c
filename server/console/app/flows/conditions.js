// A condition as a list of comparisons in plain words. What is no such comparison stays a formula.
import { quoteText } from "../lib/api.js";
import { NUMBER, isLiteral, unquote } from "../lib/tokens.js";
import { isNumeric } from "./controls.js";
import { isColumn, match, mentions, split } from "./sql.js";

/** @typedef {{column: string, test: string, value: string}} Comparison `test` is "" for a formula, which is `value`. */
/** @typedef {{joiner: string, parts: Comparison[]}} Condition */

/** @type {[string, string][]} Each pattern takes the column, and then the value if it has one. */
const TESTS = [
    ["$ = $", "is"],
    ["$ <> $", "is not"],
    ["$ > $", "is more than"],
    ["$ >= $", "is at least"],
    ["$ < $", "is less than"],
    ["$ <= $", "is at most"],
    ["instr ( $ , $ ) > 0", "contains"],
    ["instr ( $ , $ ) = 0", "does not contain"],
    ["instr ( $ , $ ) = 1", "starts with"],
    ["$ IS NULL", "is missing"],
    ["$ IS NOT NULL", "is not missing"],
];

/** @param {string} test */
const takesValue = (test) => test.split("$").length !== 2;

/** @returns {Comparison} */
const blankComparison = () => ({ column: "", test: TESTS[0][0], value: "" });

/** @returns {Condition} */
export const blankCondition = () => ({ joiner: "AND", parts: [blankComparison()] });

/** @param {Comparison} part */
const isFilled = ({ column, test, value }) => (test === "" || column !== "") && (value !== "" || !takesValue(test));

/** @param {Condition} condition */
export const isComplete = ({ parts }) => parts.length > 0 && parts.every(isFilled);

/** @param {string} text @returns {Comparison} */
function readComparison(text) {
    for (const [test] of TESTS) {
        const [column, value = ""] = match(text, test) ?? [""];
        if (isColumn(column) && (isLiteral(value) || !takesValue(test))) {
            return { column, test, value };
        }
    }
    return { column: "", test: "", value: text };
}

/** @param {string} text @returns {Condition} */
export function readCondition(text) {
    const joiner = mentions(text, "OR") ? "OR" : "AND";
    const parts = mentions(text, "BETWEEN", "CASE") ? [text] : split(text, joiner);
    return parts.length > 0 ? { joiner, parts: parts.map(readComparison) } : blankCondition();
}

/** @param {Condition} condition */
export function writeCondition({ joiner, parts }) {
    return parts
        .filter(isFilled)
        .map(({ column, test, value }) => {
            if (test === "") {
                return parts.length > 1 && joiner === "AND" && mentions(value, "OR") ? `(${value})` : value;
            }
            const operands = [column, value];
            return test
                .replace(/ ?\( | ,| \)/g, (symbol) => symbol.trim())
                .replace(/\$/g, () => String(operands.shift()));
        })
        .join(` ${joiner} `);
}

/** @param {Comparison} part */
function sayComparison({ column, test, value }) {
    const words = TESTS.find(([each]) => each === test)?.[1];
    return words ? `${unquote(column)} ${words} ${takesValue(test) ? unquote(value) : ""}`.trim() : value;
}

/** @param {Condition} condition */
export function sayCondition({ joiner, parts }) {
    return parts.filter(isFilled).map(sayComparison).join(` ${joiner.toLowerCase()} `);
}

/** @param {import("./controls.js").Form} form @param {Comparison} part */
function comparisonForm(form, part) {
    const store = (/** @type {string} */ typed) => {
        const column = form.find(part.column);
        if (column?.type === "BOOL" && /^(true|false)$/i.test(typed)) {
            return String(Number(typed.toLowerCase() === "true"));
        }
        const numeric = isNumeric(column) || /^(ANY|BOOL)$/.test(column?.type ?? "ANY");
        return numeric && NUMBER.test(typed.trim()) ? typed.trim() : typed && quoteText(typed);
    };
    const retest = (/** @type {string} */ before) => {
        if (part.test === "" || before === "") {
            part.value = before && writeCondition({ joiner: "AND", parts: [{ ...part, test: before }] });
        }
    };
    const test = form.choice("Test", part, "test", [...TESTS, ["", "a formula holds"]], { then: retest });
    if (part.test === "") {
        return [test, form.formula("Formula", part, "value", "price > 2 * cost")];
    }
    const requote = () => {
        part.value = store(unquote(part.value));
    };
    return [
        form.column("Column", part, "column", { then: requote }),
        test,
        takesValue(part.test) &&
            form.text("Value", part, "value", { show: unquote, store, offer: form.examples(unquote(part.column)) }),
    ];
}

/** @param {import("./controls.js").Form} form @param {Condition} condition */
export function conditionForm(form, condition) {
    return [
        condition.parts.length > 1 &&
            form.choice("A row must meet", condition, "joiner", [
                ["AND", "all of these conditions"],
                ["OR", "any of these conditions"],
            ]),
        form.list("condition", condition.parts, blankComparison, (part) => comparisonForm(form, part)),
    ];
}
