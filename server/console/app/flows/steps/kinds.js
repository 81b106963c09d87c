// Every kind of step, and the way from a step's text to the form that can edit it.
import { h } from "../../lib/dom.js";
import { field } from "../../lib/ui.js";
import { match, same } from "../sql.js";
import { call, change, drop, extend, keep, rename } from "./columns.js";
import { join } from "./join.js";
import { deduplicate, filter, reorder, sample, splitList, top } from "./rows.js";
import { latest, summarize } from "./summarize.js";

/**
 * @typedef {object} StepKind Its model is plain data, which its form changes in place.
 * @property {string} title
 * @property {string} about
 * @property {import("../../lib/icons.js").IconName} icon
 * @property {string} pattern Of its text, as `match` takes it.
 * @property {(columns: import("../controls.js").Column[]) => any} blank
 * @property {(parts: string[]) => any} read From what the pattern took. It may guess: `readStep` checks the outcome.
 * @property {(model: any) => string} write
 * @property {(model: any) => string} say What its box shows.
 * @property {(model: any) => string | false} [lacks] What the user has yet to fill in.
 * @property {(form: import("../controls.js").Form, model: any, catalog: import("../catalog.js").Catalog) =>
 *     import("../controls.js").Child[]} form
 */

/** @type {StepKind} */
const text = {
    title: "Step as text",
    about: "Any step of the flow language, such as DEMUX or SYNC.",
    icon: "query",
    pattern: "$",
    blank: () => ({ text: "" }),
    read: ([all]) => ({ text: all }),
    write: (model) => model.text.trim(),
    say: (model) => model.text,
    lacks: (model) => !model.text.trim() && "Type the step.",
    form: (form, model) => {
        const area = h(
            "textarea",
            { class: "mono", rows: 7, spellcheck: "false", placeholder: "WHERE price > 100" },
            model.text,
        );
        area.addEventListener("input", () => {
            model.text = area.value;
            form.changed();
        });
        return [
            field(
                "The step",
                area,
                `Columns here: ${form.columns.map(({ name }) => name).join(", ") || "not known yet"}.`,
            ),
        ];
    },
};

/** @type {Record<string, StepKind>} In the palette's order, which is also the order in which they try a text. */
export const STEPS = {
    filter,
    latest,
    summarize,
    top,
    join,
    extend,
    change,
    keep,
    drop,
    rename,
    deduplicate,
    reorder,
    sample,
    splitList,
    call,
    text,
};

/**
 * A form takes the step only if it would write the same text again, so nothing is lost by editing it there.
 *
 * @param {string} step Without comments.
 */
export function readStep(step) {
    for (const [kind, { pattern, read, write }] of Object.entries(STEPS)) {
        const parts = match(step, pattern);
        const model = parts && read(parts);
        if (model && same(write(model), step)) {
            return { kind, model };
        }
    }
    return { kind: "text", model: { text: step } };
}
