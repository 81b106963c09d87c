// How a source's or a file's text becomes rows: the options, and once there is a sample, its fields and first rows.
import { h, show } from "../lib/dom.js";
import { may } from "../lib/session.js";
import { button, problem } from "../lib/ui.js";
import { READING_OPTIONS, optionControl, optionGrid, readOptions } from "./options.js";
import { Picker } from "./picker.js";
import { Picks } from "./picks.js";
import { firstRows, previewSample } from "./sample.js";

/** @typedef {Record<string, string>} Options */
/** @typedef {import("./target.js").Target} Target */
/** @typedef {{options: Options, plan?: Target, existing?: Target | null}} Outcome */

const PICKED_OPTIONS = ["records", "key", "field."];
const MAX_SHOWN_CHARACTERS = 4000;
/** @type {Record<string, string>} */
const DATE_PARTS = { "%d": "day", "%m": "month", "%b": "month", "%Y": "year", "%y": "year" };

/**
 * @param {Options} options
 * @param {string[]} names
 */
const only = (options, names, wanted = true) => Object.fromEntries(Object.entries(options)
    .filter(([name]) => names.includes(name.replace(/\..*/s, ".")) === wanted));

export class Reading {
    #picking = h("div", { class: "stack" });
    #result = h("div", { class: "stack", "aria-live": "polite" });
    #remedies = h("div", { class: "fields" });
    /** @type {import("./sample.js").Specimen | undefined} */
    #specimen;
    /** @type {Picker | undefined} */
    #picker;
    #shape = ""; // what the picker was made for
    #asked = ""; // and the options that were last tried for it
    /** @type {Promise<unknown>} */
    #working = Promise.resolve();
    #controls;
    #inherited;
    #into;

    /**
     * @param {Options} given
     * @param {() => string} into The target's name.
     * @param {Options} inherited From a source type.
     */
    constructor(given, into, inherited = {}) {
        this.#into = into;
        this.#inherited = only(inherited, READING_OPTIONS);
        this.#controls = new Map(READING_OPTIONS.map((name) => [name, optionControl(name, given)]));
        const details = h("details", {}, h("summary", {}, "How the text is read"),
            optionGrid([...this.#controls.values()]));
        [details, this.#remedies].forEach((each) => each.addEventListener("change", () => this.refresh()));
        this.element = h("div", { class: "stack reading" }, this.#picking, this.#result, this.#remedies, details);
    }

    /** @param {import("./sample.js").Specimen} specimen */
    show(specimen) {
        this.#specimen = specimen;
        this.#asked = "";
        return this.refresh();
    }

    /** @param {import("./sample.js").Preview} preview Of rows that were never text. */
    showRows(preview) {
        show(this.#result, ...firstRows(preview));
    }

    /** Those in the fields, without what is picked. */
    typedOptions() {
        return readOptions([...this.#controls.values()]);
    }

    options() {
        const typed = this.typedOptions();
        return this.#picker ? { ...only(typed, PICKED_OPTIONS, false), ...this.#picker.picks.options() } : typed;
    }

    /**
     * What to save. Fails if the picks cannot be stored.
     *
     * @returns {Promise<Outcome>}
     */
    settle() {
        const outcome = this.#working.then(() => (this.#specimen ? this.#try(this.#specimen) : undefined));
        this.#working = outcome.catch((error) => this.explain(error));
        return outcome.then((found) => found ?? { options: this.options() });
    }

    refresh() {
        return this.settle().catch(() => null);
    }

    /**
     * Shows an error, and under it the options that it names.
     *
     * @param {{message: string, hint?: string}} error
     */
    explain(error) {
        const words = `${error.message} ${error.hint ?? ""}`;
        const named = [...this.#controls].filter(([name, { element }]) => !element.hidden && !name.endsWith(".") &&
            new RegExp(`\\b${name}=|(set|or|option) "?${name}\\b`).test(words));
        this.#remedies.append(...named.map(([, { element }]) => element)
            .filter((element) => !this.#remedies.contains(element)));
        const dates = this.#remedies.contains(this.#controls.get("date_format")?.element ?? null) &&
            words.match(/%[dm]\W%[dmb]\W%[yY]/g) || [];
        show(this.#result, problem(error),
            /would be ignored/.test(words) && h("p", {}, "Tick that field, and choose it as the time or keep it."),
            dates.length > 0 && h("div", { class: "row" }, dates.map((format) => button(
                `Read as ${format.replace(/%./g, (part) => DATE_PARTS[part])}`, () => this.#setDateFormat(format)))));
    }

    /** @param {string} format */
    #setDateFormat(format) {
        const { element } = /** @type {import("./options.js").Control} */ (this.#controls.get("date_format"));
        const input = /** @type {HTMLInputElement} */ (element.querySelector("input"));
        input.value = format;
        input.focus();
        return this.refresh();
    }

    /**
     * Makes the picker anew if the sample has another shape now, or the target is another.
     *
     * @param {import("./sample.js").Specimen} specimen
     * @param {Options} given
     * @param {Options} into
     */
    async #outline(specimen, given, into) {
        const options = only(given, ["key", "field."], false);
        const asked = JSON.stringify([options, into]);
        if (asked === this.#asked) {
            return;
        }
        const preview = await previewSample(specimen, options);
        const { target } = await previewSample({ bytes: new Blob() }, into);
        const { format = null, text = null } = preview.sample ?? {};
        const isTree = format === "json" || format === "xml";
        const shape = JSON.stringify([target, format, isTree ? text : preview.fields.map(({ name }) => name)]);
        this.#asked = asked;
        if (shape === this.#shape) {
            return;
        }
        const before = this.#picker?.picks;
        const picks = new Picks({ ...preview, target },
            { ...given, ...before?.outline.format === format && before.recordsOption() });
        picks.carryOver(before);
        this.#shape = shape;
        // Picks declare the target or add columns to it, which the role write may not do.
        const picking = may("design") && (picks.outline.size > 0 || isTree);
        this.#picker = picking ? new Picker(picks, () => this.refresh()) : undefined;
        PICKED_OPTIONS.forEach((name) =>
            Object.assign(this.#controls.get(name)?.element ?? {}, { hidden: this.#picker !== undefined }));
        show(this.#picking, this.#picker && [h("p", { class: "muted" }, isTree && "Choose what makes a row. ",
            target ? `${into.into} exists, and keeps its columns, time and key. It gains the fields that you tick.` :
                "Tick the fields to store. With a key, a row replaces the one before that has the same key."),
        this.#picker.element],
        h("details", {}, h("summary", {}, "The text as it came"), h("pre", {}, text?.slice(0, MAX_SHOWN_CHARACTERS))));
    }

    /**
     * @param {import("./sample.js").Specimen} specimen
     * @returns {Promise<Outcome>}
     */
    async #try(specimen) {
        /** @type {Options} */
        const into = this.#into() ? { into: this.#into() } : {};
        await this.#outline(specimen, { ...this.#inherited, ...this.typedOptions() }, into);
        const options = this.options();
        const query = { ...this.#inherited, ...options };
        const picks = this.#picker?.picks;
        const guess = await previewSample(specimen, query);
        picks?.guessTime(guess);
        this.#picker?.update(guess);
        const plan = guess.refusal ? undefined :
            picks?.plan(guess, Object.keys(only(query, ["set."])).map((name) => name.slice("set.".length)));
        const declared = plan && !plan.grows && {
            ...(plan.time && { time: plan.time }),
            ...Object.fromEntries(plan.columns.map(({ name, type }) => [`column.${name}`, type])),
        };
        const preview = declared || picks?.target || !may("design") ?
            await previewSample(specimen, { ...query, ...declared || into }) : guess;
        if (preview.refusal) {
            throw preview.refusal;
        }
        const stored = preview.target?.grows ? undefined : plan ?? preview.target;
        show(this.#result, ...firstRows(preview, stored?.columns));
        return { options, plan, existing: picks?.target };
    }
}
