// The parts of a box's form. Each shows one member of a model, and writes to it as the user types or chooses.
import { quoteText } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { isSameName } from "../lib/names.js";
import { sqlName, unquote } from "../lib/tokens.js";
import { button, field, select } from "../lib/ui.js";
import { same } from "./sql.js";

/** @typedef {{name: string, type: string, from?: string | null}} Column */
/** @typedef {Record<string, any>} Model */
/** @typedef {import("../lib/dom.js").Child} Child */
/** @typedef {readonly (string | readonly [string, string])[]} Choices */

const UNITS = [
    ["ms", "milliseconds"],
    ["s", "seconds"],
    ["m", "minutes"],
    ["h", "hours"],
    ["d", "days"],
    ["w", "weeks"],
    ["mo", "months"],
    ["y", "years"],
];
let lastList = 0;

/** @param {Column | undefined} column */
export const isNumeric = (column) => /^(INT|LONG|FLOAT|DOUBLE)$/.test(column?.type ?? "");

/**
 * As a step must name it: with its stream, if another has the same name.
 *
 * @param {Column} column
 * @param {Column[]} all
 */
function reference(column, all) {
    const shared = all.filter(({ name }) => isSameName(name, column.name)).length > 1;
    return shared && column.from ? `${sqlName(column.from)}.${sqlName(column.name)}` : sqlName(column.name);
}

/**
 * "5 minutes" for '5m'.
 *
 * @param {string} duration
 */
export function spoken(duration) {
    const [, count, unit] = /^(\d+)([a-z]+)$/.exec(unquote(duration)) ?? [];
    const word = UNITS.find(([each]) => each === unit)?.[1];
    return word ? (count === "1" ? `1 ${word.slice(0, -1)}` : `${count} ${word}`) : unquote(duration);
}

export class Form {
    /** @type {Column[]} Of the rows that reach the box. */
    columns = [];

    /**
     * @param {() => void} changed
     * @param {() => void} redraw
     * @param {(column: string) => string[]} examples Values that the column has had.
     */
    constructor(changed, redraw, examples) {
        this.changed = changed;
        this.examples = examples;
        /** For a change that alters the form itself. */
        this.reshaped = () => {
            changed();
            redraw();
        };
    }

    /** @param {string} sql */
    find(sql) {
        return this.columns.find((column) => same(reference(column, this.columns), sql));
    }

    /**
     * @param {string} label
     * @param {Model} model
     * @param {string} key
     * @param {{help?: string, placeholder?: string, code?: boolean, type?: string, offer?: string[],
     *     show?: (stored: string) => string, store?: (typed: string) => string}} options
     */
    text(
        label,
        model,
        key,
        { help, placeholder, code, type, offer = [], show = String, store = (typed) => typed.trim() } = {},
    ) {
        const id = offer.length > 0 && `offers-${++lastList}`;
        const input = h("input", {
            class: code && "mono",
            type,
            placeholder,
            list: id,
            autocomplete: "off",
            spellcheck: "false",
        });
        input.value = show(model[key] ?? "");
        input.addEventListener("input", () => {
            model[key] = store(input.value);
            this.changed();
        });
        const whole = field(label, input, help);
        whole.append(
            id
                ? h(
                      "datalist",
                      { id },
                      offer.map((value) => h("option", { value })),
                  )
                : "",
        );
        return whole;
    }

    /**
     * An expression, with the columns a click away.
     *
     * @param {string} label
     * @param {Model} model
     * @param {string} key
     */
    formula(label, model, key, placeholder = "") {
        const whole = this.text(label, model, key, { code: true, placeholder });
        const input = /** @type {HTMLInputElement} */ (whole.querySelector("input"));
        const insert = (/** @type {Column} */ column) => {
            input.setRangeText(
                reference(column, this.columns),
                input.selectionStart ?? 0,
                input.selectionEnd ?? 0,
                "end",
            );
            input.focus();
            input.dispatchEvent(new Event("input"));
        };
        whole.append(
            h(
                "div",
                { class: "chips" },
                this.columns.map((column) =>
                    h(
                        "button",
                        { type: "button", title: `Insert ${column.name}`, onclick: () => insert(column) },
                        column.name,
                    ),
                ),
            ),
        );
        return whole;
    }

    /**
     * A value that is not among the choices is offered too, so that it is kept.
     *
     * @param {string} label
     * @param {Model} model
     * @param {string} key
     * @param {Choices} choices
     * @param {{help?: string, then?: (before: string) => void}} options
     */
    choice(label, model, key, choices, { help, then } = {}) {
        const before = String(model[key] ?? "");
        const chosen = choices
            .map((each) => (typeof each === "string" ? each : each[0]))
            .find((value) => value === before || same(value, before));
        const control = select(
            chosen === undefined ? [[before, before || "Choose…"], ...choices] : choices,
            chosen ?? before,
        );
        control.addEventListener("change", () => {
            model[key] = control.value;
            then?.(before);
            this.reshaped();
        });
        return field(label, control, help);
    }

    /** @returns {[string, string][]} */
    columnChoices(columns = this.columns) {
        return columns.map((column) => reference(column, this.columns)).map((sql) => [sql, unquote(sql)]);
    }

    /**
     * @param {string} label
     * @param {Model} model
     * @param {string} key
     * @param {Parameters<Form["choice"]>[4]} [options]
     */
    column(label, model, key, options) {
        return this.choice(label, model, key, this.columnChoices(), options);
    }

    /** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} set */
    check(label, checked, set) {
        const input = h("input", { type: "checkbox", checked });
        input.addEventListener("change", () => {
            set(input.checked);
            this.reshaped();
        });
        return h("label", { class: "check" }, input, label);
    }

    /**
     * Any number of columns. The member is an array of SQL, and what it holds besides columns is offered too.
     *
     * @param {string} label
     * @param {Model} model
     * @param {string} key
     */
    several(label, model, key, choices = this.columnChoices()) {
        /** @type {string[]} */
        const chosen = model[key];
        const others = chosen
            .filter((sql) => !choices.some(([value]) => same(value, sql)))
            .map((sql) => [sql, unquote(sql)]);
        return h(
            "fieldset",
            {},
            h("legend", {}, label),
            h(
                "div",
                { class: "checks" },
                [...choices, ...others].map(([value, text]) =>
                    this.check(
                        text,
                        chosen.some((sql) => same(sql, value)),
                        (on) => {
                            model[key] = on ? [...chosen, value] : chosen.filter((sql) => !same(sql, value));
                        },
                    ),
                ),
            ),
        );
    }

    /**
     * The member is SQL such as '5m'.
     *
     * @param {string} label
     * @param {Model} model
     * @param {string} key
     */
    duration(label, model, key) {
        const [, count, unit] = /^'(\d*)([a-z]+)'$/.exec(model[key]) ?? [];
        if (!UNITS.some(([each]) => each === unit)) {
            return this.text(label, model, key, { show: unquote, store: quoteText, placeholder: "5m" });
        }
        const amount = h("input", { type: "number", min: 1, value: count });
        const units = select(/** @type {[string, string][]} */ (UNITS), unit);
        const update = () => {
            model[key] = quoteText(amount.value + units.value);
            this.changed();
        };
        units.setAttribute("aria-label", `${label}: unit`);
        amount.addEventListener("input", update);
        units.addEventListener("change", update);
        return h("div", { class: "pair" }, field(label, amount), units);
    }

    /**
     * A list that can grow and shrink.
     *
     * @template T
     * @param {string} noun
     * @param {T[]} items
     * @param {() => T} blank
     * @param {(item: T) => Child[]} draw
     */
    list(noun, items, blank, draw) {
        const edit = (/** @type {() => unknown} */ action) => () => {
            action();
            this.reshaped();
        };
        return h(
            "div",
            { class: "entries" },
            items.map((item, i) =>
                h(
                    "div",
                    { class: "entry", role: "group", "aria-label": `${noun} ${i + 1}` },
                    ...draw(item),
                    button(
                        `Remove this ${noun}`,
                        edit(() => items.splice(i, 1)),
                        { kind: "quiet", icon: "close", bare: true },
                    ),
                ),
            ),
            button(
                `Add a ${noun}`,
                edit(() => items.push(blank())),
                { icon: "plus" },
            ),
        );
    }
}
