// The form of the selected box, or the flow's own settings while none is selected.
import { h, show } from "../lib/dom.js";
import { button, problem, toast } from "../lib/ui.js";
import { kindOf } from "./boxes.js";
import { Form } from "./controls.js";
import { partsOf } from "./graph.js";
import { RESULTS, SOURCE } from "./results.js";
import { withoutComments } from "./sql.js";
import { STEPS, readStep } from "./steps/kinds.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./draft.js").Draft} Draft */

const CONTROLS = "input, select, textarea, button";

/** @param {Form} form @param {Draft} draft */
function settingsForm(form, { options }) {
    return [
        h("h2", {}, "This flow"),
        h("p", { class: "muted" }, "Select a box to set it up. A new box goes after the selected one."),
        form.text("Description", options, "description"),
        form.choice("It starts with", options, "start", [["", "the rows that are stored already"], ["now", "rows that come from now on"]]),
        form.text("Memory limit", options, "memory", { placeholder: "the server's", help: "Such as 1GB." }),
    ];
}

/**
 * Switches a step between its form and its text.
 *
 * @param {Form} form
 * @param {Box} box
 */
function switchButton(form, box) {
    const text = STEPS[box.kind].write(box.model);
    if (box.kind !== "text") {
        return box.kind !== "join" && button("Edit as text", () => {
            Object.assign(box, { kind: "text", model: { text } });
            form.reshaped();
        }, { kind: "quiet" });
    }
    return button("Edit as a form", () => {
        const step = readStep(withoutComments(box.model.text));
        if (step.kind === "text" || step.kind === "join") {
            toast("No form here can say all of this step, so it stays text.");
            return;
        }
        Object.assign(box, step);
        form.reshaped();
    }, { kind: "quiet" });
}

/** @param {import("./canvas.js").Canvas} canvas */
export function inspector(canvas) {
    const { draft, editable } = canvas;
    const trouble = h("div", { "aria-live": "polite" });
    const root = h("fieldset", { class: "flow-form", disabled: !editable, "aria-label": "Settings" });
    /** @type {Box | undefined} */
    let drawn;
    let drawnWith = "";

    const examples = (/** @type {string} */ column) =>
        draft.catalog.examples(partsOf(draft.graph).filter(({ role }) => role === "source").map(({ model }) => model.name), column);
    /** What the form shows besides its own box's model. */
    const surroundings = (box = draft.selected) => JSON.stringify(box && [draft.columnsAt(box), box.model.other, draft.catalog.models,
        box.role === "result" && [draft.targetOf(box)?.columns, draft.name],
        box.role !== "result" && draft.catalog.peek(box.model.other ?? box.model.name ?? "").columns]);
    const showTrouble = () => {
        const issue = draft.selected && draft.findings.issues.get(draft.selected.id);
        const fresh = issue && (issue.unfinished ? h("p", { class: "flow-advice" }, issue.message) : problem(issue));
        if ((fresh?.textContent ?? "") !== trouble.textContent) {
            show(trouble, fresh);
        }
    };
    const draw = () => {
        const box = draft.selected;
        const { activeElement } = document;
        const focused = box === drawn ? [...root.querySelectorAll(CONTROLS)].findIndex((control) => control === activeElement) : -1;
        const form = new Form(box ? draft.columnsAt(box) : [], () => draft.edited(box ?? "settings"), draw, examples);
        [drawn, drawnWith] = [box, surroundings()];
        show(root, box === undefined ? settingsForm(form, draft) : [
            h("header", { class: "row" }, h("h2", { class: "grow" }, kindOf(box).title),
                editable && box.role === "step" && switchButton(form, box),
                editable && button("Delete this box", () => canvas.remove(box), { kind: "quiet", icon: "trash", bare: true })),
            h("p", { class: "muted" }, kindOf(box).about),
            trouble,
            ...(box.role === "step" ? STEPS[box.kind].form(form, box.model, draft.catalog) :
                (RESULTS[box.kind] ?? SOURCE).form(form, box, draft)),
        ]);
        /** @type {HTMLElement | undefined} */ (root.querySelectorAll(CONTROLS)[focused])?.focus();
        showTrouble();
    };
    const refresh = () => {
        const typing = root.contains(document.activeElement) && document.activeElement?.matches("input:not([type=checkbox]), textarea");
        (surroundings() !== drawnWith && !typing ? draw : showTrouble)();
    };
    draft.addEventListener("select", draw);
    draft.addEventListener("change", showTrouble);
    draft.addEventListener("check", refresh);
    draft.catalog.addEventListener("peek", refresh);
    examples("");
    draft.addEventListener("check", () => examples(""));
    draw();
    return { element: h("div", { class: "flow-inspector" }, root), draw };
}
