// A sample as a tree, in which one clicks the records and the fields, names them, and chooses the time and a key.
import { h, show } from "../lib/dom.js";
import { findNamed } from "../lib/names.js";
import { select } from "../lib/ui.js";
import { allOf, lineOf } from "./outline.js";
import { TYPES } from "./target.js";

/** @typedef {import("./outline.js").Branch} Branch */
/** @typedef {import("./picks.js").Choice} Choice */
/** @typedef {import("./sample.js").Preview} Preview */

const INDENT_PX = 16;

export class Picker {
    #body = h("tbody");
    element = h("div", { class: "scroll picker", tabindex: 0, role: "group", "aria-label": "Fields of the sample" },
        h("table", {}, h("thead", {}, h("tr", {}, ["Field", "Example", "Store as", "Type", "Time", "Key"]
            .map((title) => h("th", {}, title)))), this.#body));
    /** @type {((guess?: Preview) => void)[]} */
    #updates = [];
    #changed;

    /**
     * @param {import("./picks.js").Picks} picks
     * @param {() => void} changed
     */
    constructor(picks, changed) {
        this.picks = picks;
        this.#changed = changed;
        this.#draw();
    }

    /** @param {Preview} [guess] Gives the types. */
    update(guess) {
        this.#updates.forEach((update) => update(guess));
    }

    /**
     * @param {string} type
     * @param {string} label
     * @param {(input: HTMLInputElement) => void} change
     */
    #input(type, label, change) {
        const input = h("input", { type, "aria-label": label, autocomplete: "off" });
        input.addEventListener("change", () => {
            change(input);
            this.picks.enforce();
            this.update();
            this.#changed();
        });
        return input;
    }

    #draw() {
        const { outline, extras, target } = this.picks;
        const isTree = outline.format !== null;
        const branches = allOf(outline.root).slice(outline.format === "json" ? 0 : 1);
        const arrival = this.#input("radio", "Time of arrival", () => Object.assign(this.picks, { time: null }));
        arrival.name = "time";
        this.#updates = [() => Object.assign(arrival, { checked: !this.picks.time, disabled: target !== null })];
        show(this.#body, branches.map((branch) => this.#row(branch, isTree)),
            extras.size > 0 && h("tr", {}, h("td", { colspan: 6, class: "muted" }, "Beside the body")),
            allOf(extras.root).slice(1).map((branch) => this.#row(branch, false)),
            h("tr", {}, h("td", { colspan: 4, class: "muted" }, "Or take the time when a row arrives"),
                h("td", {}, arrival), h("td")));
        this.update();
    }

    /**
     * @param {Branch} branch
     * @param {boolean} isTree
     */
    #row(branch, isTree) {
        const { picks } = this;
        const line = lineOf(branch, undefined).slice(1);
        const title = line.map(({ name }) => name).join(".") || "the whole";
        const choice = picks.choices.get(branch);
        const label = h("label", { class: choice || branch === picks.records ? "row" : "row muted" },
            choice && this.#tick(choice, title), h("span", {}, branch.parent ? branch.name : "The whole"));
        const isListed = lineOf(branch.parent, undefined).some(({ count }) => count > 0);
        const holds = isTree && (branch.count > 0 || branch === picks.records || branch.children.size > 0 && !isListed);
        label.style.paddingLeft = `${isTree ? (line.length - +(picks.outline.format === "xml")) * INDENT_PX : 0}px`;
        return h("tr", { class: holds && branch === picks.records && "records" }, h("td", {}, label),
            h("td", {}, holds && this.#recordsButton(branch, title),
                h("div", { class: "example muted", title: branch.example }, branch.example)),
            choice ? this.#cells(choice, title).map((control) => h("td", { class: "pick" }, control)) :
                h("td", { colspan: 4 }));
    }

    /**
     * @param {Branch} branch
     * @param {string} title
     */
    #recordsButton(branch, title) {
        return h("button", {
            type: "button",
            class: "button chip",
            "aria-label": `Rows from ${title}`,
            "aria-pressed": String(branch === this.picks.records),
            onclick: () => {
                this.picks.chooseRecords(branch);
                this.#draw();
                /** @type {HTMLElement} */ (this.#body.querySelector('[aria-pressed="true"]')).focus();
                this.element.dispatchEvent(new Event("input", { bubbles: true }));
                this.#changed();
            },
        }, branch.count > 0 ? `A row for each of ${branch.count}` : "One row");
    }

    /**
     * @param {Choice} choice
     * @param {string} title
     */
    #tick(choice, title) {
        const tick = this.#input("checkbox", `Store ${title}`,
            ({ checked }) => Object.assign(choice, { picked: checked }));
        this.#updates.push(() => Object.assign(tick, { checked: choice.picked, disabled: this.picks.isTaken(choice) }));
        return tick;
    }

    /**
     * @param {Choice} choice
     * @param {string} title
     */
    #cells(choice, title) {
        const { picks } = this;
        const { target } = picks;
        const name = this.#input("text", `Name of ${title}`,
            ({ value }) => Object.assign(choice, { name: value.trim() }));
        const time = this.#input("radio", `Time from ${title}`, () => {
            if (target?.time) {
                Object.assign(picks.time ?? {}, { picked: false, name: picks.time?.own ?? `other_${target.time}` });
                name.value = choice.name = target.time;
            }
            picks.time = choice;
        });
        const key = this.#input("checkbox", `Key of ${title}`,
            ({ checked }) => Object.assign(choice, { key: checked }));
        const type = select(TYPES);
        time.name = "time";
        name.value = choice.name;
        type.setAttribute("aria-label", `Type of ${title}`);
        type.addEventListener("change", () => {
            choice.type = type.value;
            this.#changed();
        });
        this.#updates.push((guess) => {
            [name, type, time, key].forEach((control) => Object.assign(control, { hidden: !choice.picked }));
            name.value = document.activeElement === name ? name.value : choice.name;
            Object.assign(time, { checked: picks.time === choice, disabled: target !== null && !target.time });
            Object.assign(key, { checked: choice.key, disabled: target !== null });
            type.disabled = picks.time === choice || findNamed(target?.columns, choice.name) !== undefined;
            const now = guess ? picks.typeOf(choice, guess) : type.value;
            if (![...type.options].some(({ value }) => value === now)) {
                type.append(h("option", { value: now }, now));
            }
            type.value = now;
        });
        return [name, type, time, key];
    }
}
