// The editor's page: its parts, and the buttons that act on the whole flow.
import { rest } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { stateBadge } from "../lib/listing.js";
import { isSameName } from "../lib/names.js";
import { link } from "../lib/page.js";
import { chooseProject, isSamePart, listProjects } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { badge, button, clearErrorToasts, dialog, emptyState, linkButton, problem, toast, tool } from "../lib/ui.js";
import { Activity } from "./activity.js";
import { nameOf } from "./boxes.js";
import { Canvas } from "./canvas.js";
import { Catalog } from "./catalog.js";
import { Draft } from "./draft.js";
import { Inspector } from "./inspector.js";
import { tidy } from "./layout.js";
import { palette } from "./palette.js";
import { panel } from "./panel.js";
import { publish } from "./publishing.js";
import { remove, save } from "./saving.js";
import { flowPath, load } from "./stored.js";

class Editor {
    #editable = may("design");
    #title = h("div", { class: "row" });
    #state = h("div", { class: "row" });
    #actions = h("div", { class: "row" });
    #trouble = h("div", { hidden: true });
    #name = h("input", { class: "flow-name", "aria-label": "Name of the flow", maxlength: 200, autocomplete: "off" });
    #shown = "";
    #saving = Promise.resolve(true);
    /** @type {string[]} Those that have the flow, or will. */
    projects = [];

    /** @param {import("../lib/page.js").Page} page @param {Draft} draft */
    constructor(page, draft) {
        const project = page.query.get("project");
        this.page = page;
        this.draft = draft;
        /** @type {Record<string, string>} */
        this.query = project ? { project } : {};
        this.activity = new Activity(draft);
        this.canvas = new Canvas(draft, this.activity, this.#editable);
        this.inspector = new Inspector(this.canvas);
    }

    mount() {
        const { page, draft, canvas } = this;
        const undo = tool("Undo", "undo", () => this.#undo());
        const tools = h(
            "div",
            { class: "flow-tools" },
            undo,
            button(
                "Tidy up",
                () => {
                    tidy(draft.graph);
                    draft.edited();
                },
                { kind: "quiet" },
            ),
        );
        page.root.classList.add("flow-page");
        show(
            page.root,
            h("header", { class: "page-head" }, h("div", { class: "row" }, this.#title, this.#state), this.#actions),
            this.#trouble,
            h(
                "div",
                { class: `flow-editor ${this.#editable ? "" : "readonly"}` },
                this.#editable && palette(canvas, this.query),
                canvas.element,
                this.inspector.element,
                panel(draft, this.#editable && tools, page.signal),
            ),
        );
        page.hasUnsavedWork = () => this.#editable && draft.dirty;
        this.#name.addEventListener("input", () => {
            Object.assign(draft, { name: this.#name.value.trim(), named: true });
            draft.edited("name");
        });
        addEventListener("keydown", (event) => this.#shortcut(event), { signal: page.signal });
        this.activity.addEventListener("change", () => this.#drawHead());
        draft.addEventListener("change", () => {
            undo.disabled = !draft.canUndo;
            this.#drawHead();
        });
        if (draft.saved) {
            this.activity.follow(page);
        }
        draft.edited();
    }

    #undo() {
        this.draft.undo();
        this.inspector.draw();
    }

    /** @param {KeyboardEvent} event */
    #shortcut(event) {
        const typing = /** @type {Element} */ (event.target).matches("input:not([type=checkbox]), textarea, dialog *");
        if ((event.ctrlKey || event.metaKey) && event.key === "z" && !typing && this.#editable) {
            event.preventDefault();
            this.#undo();
        }
    }

    #drawHead() {
        const {
            draft,
            activity: { flow },
        } = this;
        const stopped = flow?.state === "paused" || flow?.state === "failed";
        const key = JSON.stringify([Boolean(draft.saved), stopped, this.projects]);
        if (this.#name.value.trim() !== draft.name) {
            this.#name.value = draft.name;
        }
        show(this.#state, flow && stateBadge(flow.state), draft.dirty && badge("Not saved", "warn"));
        this.#trouble.hidden = !flow?.last_error;
        if (flow?.last_error && flow.last_error !== this.#trouble.textContent) {
            show(this.#trouble, problem({ message: flow.last_error }));
        }
        if (key === this.#shown) {
            return;
        }
        this.#shown = key;
        show(
            this.#title,
            h("a", { href: link(["flows"]) }, "Flows"),
            h("span", { class: "muted" }, "/"),
            h("h1", { class: !draft.saved && "unseen" }, draft.saved ? draft.name : "New flow"),
            !draft.saved && this.#name,
        );
        const running = this.#editable && draft.saved !== null;
        show(
            this.#actions,
            this.projects.length > 0 && button("Go to the dashboard", () => this.#goToDashboard()),
            running &&
                this.projects.length === 0 &&
                button("Add to a dashboard", () => this.#addToDashboard(), { icon: "dashboard" }),
            running &&
                button(
                    stopped ? "Resume" : "Pause",
                    () => rest("POST", `${flowPath(draft.name)}/${stopped ? "resume" : "pause"}`),
                    { icon: stopped ? "play" : "pause" },
                ),
            running && button("Rebuild", () => this.#rebuild(), { icon: "retry" }),
            running && button("Delete the flow", () => this.#delete(), { kind: "danger", icon: "trash", bare: true }),
            this.#editable && button("Save", () => (this.#saving = this.#save()), { kind: "primary" }),
        );
    }

    /** Throws the first reason why the flow cannot be saved, and selects its box. */
    async #requireSound() {
        const { draft } = this;
        await draft.settled();
        const box = draft.graph.boxes.find(({ id }) => draft.findings.issues.has(id));
        const reason =
            draft.findings.general?.message ??
            (box && `${nameOf(box)}: ${draft.findings.issues.get(box.id)?.message}`) ??
            (draft.line.sources.length === 0
                ? "Add a source first."
                : draft.line.results.length === 0
                  ? "Add a result, such as a table or a chart."
                  : draft.name === ""
                    ? "Give the flow a name."
                    : "");
        if (box) {
            draft.select(box);
            this.canvas.reveal(box);
        }
        if (reason) {
            throw Object.assign(new Error("The flow is not saved."), { hint: reason });
        }
    }

    async #save() {
        const { draft, page } = this;
        const oldTitles = draft.saved?.titles;
        clearErrorToasts();
        await this.#requireSound();
        if (!(await save(draft))) {
            return false;
        }
        page.setAddress(link(["flows", draft.name], draft.name === "new" ? { ...this.query, saved: "" } : this.query));
        this.activity.follow(page);
        try {
            for (const project of this.projects) {
                await publish(draft, project, oldTitles);
            }
        } finally {
            draft.edited();
        }
        toast(this.projects.length > 0 ? `Saved in the project ${this.projects.join(", ")}.` : "Saved.");
        return true;
    }

    /** A save that is on its way ends first, so the user is not asked about changes that it is saving. */
    async #goToDashboard() {
        await Promise.allSettled([this.#saving]);
        if (!this.page.signal.aborted) {
            location.hash = link(["dashboards", this.projects[0]]);
        }
    }

    async #addToDashboard() {
        const project = (!this.draft.dirty || (await this.#save())) && (await chooseProject());
        if (project) {
            await this.draft.settled();
            await publish(this.draft, project);
            this.projects.push(project);
            this.#drawHead();
        }
    }

    #rebuild() {
        return dialog({
            title: `Rebuild ${this.draft.name}?`,
            body: h("p", {}, "Its results are deleted, and worked out again from the rows that its sources hold."),
            action: "Rebuild",
            submit: () => rest("POST", `${flowPath(this.draft.name)}/rebuild`),
        });
    }

    async #delete() {
        const deleted = await dialog({
            title: `Delete ${this.draft.name}?`,
            body: h(
                "p",
                {},
                "Its tables, charts and alerts go with it. Its sources and stored streams keep their rows.",
            ),
            action: "Delete",
            submit: () => remove(this.draft, this.projects),
        });
        if (deleted) {
            this.page.hasUnsavedWork = () => false;
            location.hash = link(this.query.project ? ["dashboards", this.query.project] : ["flows"]);
        }
    }
}

/** @param {import("../lib/page.js").Page} page @param {string | null} name Null for a new flow. */
export async function mountEditor(page, name) {
    const catalog = new Catalog();
    const draft = new Draft(catalog);
    await catalog.follow(page);
    if (name === null ? !may("design") : !catalog.names("flow").some((each) => isSameName(each, name))) {
        show(
            page.root,
            emptyState(
                "flow",
                name === null ? "You cannot make flows" : `There is no flow called ${name}`,
                name === null ? "Ask an admin for the role design." : "It may have been deleted.",
                linkButton("See all flows", link(["flows"])),
            ),
        );
        return;
    }
    await (name !== null && load(draft, name));
    const editor = new Editor(page, draft);
    const owners =
        name === null
            ? []
            : (await listProjects()).filter(({ parts }) =>
                  parts.some((part) => isSamePart(part, { kind: "flow", name })),
              );
    editor.projects = [...new Set([...Object.values(editor.query), ...owners.map((owner) => owner.name)])];
    editor.mount();
}
