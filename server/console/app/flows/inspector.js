// The form of the selected box, or the flow's own settings while none is selected.
import { h, show } from "../lib/dom.js";
import { withoutComments } from "../lib/tokens.js";
import { button, problem, toast } from "../lib/ui.js";
import { kindOf } from "./boxes.js";
import { Form } from "./controls.js";
import { partsOf } from "./graph.js";
import { RESULTS, SOURCE } from "./results.js";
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
        form.choice("It starts with", options, "start", [
            ["", "the rows that are stored already"],
            ["now", "rows that come from now on"],
        ]),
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
        return (
            box.kind !== "join" &&
            button(
                "Edit as text",
                () => {
                    Object.assign(box, { kind: "text", model: { text } });
                    form.reshaped();
                },
                { kind: "quiet" },
            )
        );
    }
    return button(
        "Edit as a form",
        () => {
            const step = readStep(withoutComments(box.model.text));
            if (step.kind === "text" || step.kind === "join") {
                toast("No form here can say all of this step, so it stays text.");
                return;
            }
            Object.assign(box, step);
            form.reshaped();
        },
        { kind: "quiet" },
    );
}

/**
 * Replaces only the parts that look different, so that a control in use stays as it is.
 *
 * @param {Element} root
 * @param {Element} fresh
 */
function renew(root, fresh) {
    const looks = (/** @type {Element} */ part) => part.outerHTML.replace(/(control|offers)-\d+/g, "");
    const old = [...root.children];
    const parts = [...fresh.children].map((part) => {
        const twin = old.findIndex((each) => looks(each) === looks(part));
        return twin < 0 ? part : old.splice(twin, 1)[0];
    });
    old.forEach((part) => part.remove());
    parts.forEach((part, i) => root.children[i] !== part && root.insertBefore(part, root.children[i] ?? null));
}

export class Inspector {
    #trouble = h("div", { "aria-live": "polite" });
    #root = h("div", { class: "flow-form" });
    #form;
    #canvas;
    #draft;

    /** @param {import("./canvas.js").Canvas} canvas */
    constructor(canvas) {
        const { draft, editable } = canvas;
        this.#canvas = canvas;
        this.#draft = draft;
        this.element = h(
            "div",
            { class: "flow-inspector" },
            h("fieldset", { disabled: !editable, "aria-label": "Settings" }, this.#root, this.#trouble),
        );
        this.#form = new Form(
            () => draft.edited(draft.selected ?? "settings"),
            () => this.draw(),
            (column) => draft.catalog.examples(this.#sources(), column),
        );
        draft.addEventListener("select", () => {
            show(this.#root, this.#parts());
            this.#showTrouble();
            this.element.scrollTop = 0;
        });
        draft.addEventListener("change", () => this.#showTrouble());
        draft.addEventListener("check", () => this.#refresh());
        draft.catalog.addEventListener("peek", () => this.#refresh());
        this.draw();
    }

    /** @returns {string[]} */
    #sources() {
        return partsOf(this.#draft.graph)
            .filter(({ role }) => role === "source")
            .map(({ model }) => model.name);
    }

    #parts() {
        const [draft, form, { editable }] = [this.#draft, this.#form, this.#canvas];
        const box = draft.selected;
        if (box === undefined) {
            return settingsForm(form, draft);
        }
        const { title, about } = kindOf(box);
        const remove = button("Delete this box", () => this.#canvas.remove(box), {
            kind: "quiet",
            icon: "trash",
            bare: true,
        });
        form.columns = draft.columnsAt(box);
        return [
            h(
                "header",
                { class: "row" },
                h("h2", { class: "grow" }, title),
                editable && box.role === "step" && switchButton(form, box),
                editable && remove,
            ),
            h("p", { class: "muted" }, about),
            ...(box.role === "step"
                ? STEPS[box.kind].form(form, box.model, draft.catalog)
                : (RESULTS[box.kind] ?? SOURCE).form(form, box, draft)),
        ].flat();
    }

    #showTrouble() {
        const { selected, findings } = this.#draft;
        const issue = selected && findings.issues.get(selected.id);
        const fresh = issue && (issue.unfinished ? h("p", { class: "flow-advice" }, issue.message) : problem(issue));
        if ((fresh?.textContent ?? "") !== this.#trouble.textContent) {
            show(this.#trouble, fresh);
        }
    }

    /** @param {() => void} change */
    #keepingFocus(change) {
        const controls = () => /** @type {HTMLElement[]} */ ([...this.#root.querySelectorAll(CONTROLS)]);
        const focused = controls().findIndex((control) => control === document.activeElement);
        change();
        if (!this.#root.contains(document.activeElement)) {
            controls()[focused]?.focus();
        }
        this.#showTrouble();
    }

    /** After news from the server. The model is the same, so the controls that stay still work. */
    #refresh() {
        const typing = this.#root.querySelector("input:not([type=checkbox]):focus, textarea:focus");
        this.#sources().forEach((name) => this.#draft.catalog.peek(name));
        this.#keepingFocus(
            () => (typing && this.#form.columns.length > 0) || renew(this.#root, h("div", {}, this.#parts())),
        );
    }

    draw() {
        this.#keepingFocus(() => show(this.#root, this.#parts()));
    }
}
