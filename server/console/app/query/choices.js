// The controls that choose a chart's columns.
import { h } from "../lib/dom.js";
import { field, select } from "../lib/ui.js";

/** @typedef {import("../views/shape.js").Shape} Shape */

const CANDLE_PARTS = ["Open", "High", "Low", "Close"];

/**
 * @param {Shape} shape
 * @param {import("../views/shape.js").Column[]} columns
 * @param {(shape: Shape) => void} choose
 */
export function columnChoices(shape, columns, choose) {
    const { kind, x, y, series } = shape;
    /** @param {(type: string) => boolean} test */
    const names = (test) => columns.filter(({ type }) => test(type)).map(({ name }) => name);
    const numbers = names((type) => type === "number" || type === "unknown");
    /**
     * @param {string} label
     * @param {Parameters<typeof select>[0]} choices
     * @param {string | undefined} chosen
     * @param {(value: string) => Partial<Shape>} change
     */
    const one = (label, choices, chosen, change) => {
        const control = select(choices, chosen);
        control.value = chosen ?? "";
        control.dataset.choice = label;
        control.addEventListener("change", () => choose({ ...shape, ...change(control.value) }));
        return field(label, control);
    };
    const several = () => h("fieldset", {}, h("legend", {}, "Values"), numbers.map((name) => {
        const box = h("input", { type: "checkbox", checked: y.includes(name), "data-choice": `value ${name}` });
        box.addEventListener("click", (event) => {
            const chosen = numbers.filter((each) => (each === name ? box.checked : y.includes(each)));
            return chosen.length > 0 ? choose({ ...shape, y: chosen }) : event.preventDefault();
        });
        return h("label", {}, box, name);
    }));

    if (kind === "table" || numbers.length === 0) {
        return [];
    }
    if (kind === "number") {
        return [several()];
    }
    const parts = CANDLE_PARTS.map((_, i) => y[y.length < CANDLE_PARTS.length ? 0 : i]);
    return [
        one(kind === "bar" ? "Labels" : "Along", names((type) => kind === "bar" || type !== "text"), x,
            (name) => ({ x: name })),
        ...kind !== "candles" ? [several()] : CANDLE_PARTS.map((label, i) =>
            one(label, numbers, parts[i], (name) => ({ y: parts.map((each, k) => (k === i ? name : each)) }))),
        kind !== "bar" && one("Split by", [["", "Nothing"], ...names((type) => type !== "time")], series,
            (name) => ({ series: name })),
    ];
}
