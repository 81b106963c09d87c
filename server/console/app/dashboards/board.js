// One project's page. It follows the stored project, so each change shows for everyone who has it open.
import { objectsOf } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { link } from "../lib/page.js";
import { may } from "../lib/session.js";
import { button, emptyState, linkButton, problem } from "../lib/ui.js";
import { STATES, deleteProject, describeProject, projectBadge, runControls } from "./controls.js";
import { editWidget } from "./form.js";
import { Grid } from "./grid.js";
import { firstSteps, partsSection } from "./parts.js";
import { exportProject } from "./transfer.js";
import { formatReceived } from "./widget.js";

/** @typedef {import("../lib/projects.js").Project} Project */

const PROJECT_SQL = "SELECT name, owner, description, state, version, parts || '' AS parts, widgets || '' AS widgets" +
    " FROM weir_projects WHERE name = ?";
const COUNT_MS = 500;

class Board {
    #state = h("span");
    #description = h("p", { class: "muted" });
    #notice = h("p", { class: "notice", role: "status" });
    #received = h("span", { class: "received", title: "What this page has received since it was opened" });
    #steps = h("div");
    #controls;
    #grid;
    #project;

    /** @param {import("../lib/page.js").Page} page @param {Project} project */
    constructor(page, project) {
        const { name } = this.#project = project;
        const { warnings, section } = partsSection(page, name);
        const timer = setInterval(() => this.#count(), COUNT_MS);
        page.onLeave(() => clearInterval(timer));
        this.#controls = runControls(name);
        this.#grid = new Grid(name, page.signal);
        show(page.root, this.#head(), this.#notice, warnings, this.#steps, this.#grid.element, section, this.#foot());
        document.title = `${name} · Weir`;
        this.#count();
    }

    #head() {
        const { name } = this.#project;
        return h("header", { class: "board-head" },
            h("div", { class: "row grow" }, h("a", { class: "crumb", href: link(["dashboards"]) }, "Dashboards"),
                h("h1", {}, name), this.#state),
            h("div", { class: "row" }, may("design") && [this.#controls.element,
                button("Add a widget", () => editWidget(name), { kind: "primary", icon: "plus" })]),
            h("div", { class: "board-about" }, this.#description, this.#received));
    }

    #foot() {
        const { name, owner } = this.#project;
        return h("footer", { class: "row" }, h("span", { class: "muted grow" }, owner && `Made by ${owner}`),
            button("Export", () => exportProject(name), { kind: "quiet", icon: "download" }),
            may("design") && [
                button("Describe", () => describeProject(this.#project), { kind: "quiet", icon: "edit" }),
                button("Delete the project", () => deleteProject(this.#project), { kind: "quiet", icon: "trash" })]);
    }

    #count() {
        this.#received.textContent = `${formatReceived(this.#grid.count())} received`;
    }

    /** @param {Project} project */
    update(project) {
        const { state, description, widgets } = this.#project = project;
        show(this.#state, projectBadge(state));
        this.#description.textContent = description;
        this.#notice.textContent = `${STATES[state].label}. ${STATES[state].meaning}`;
        this.#notice.hidden = state === "running";
        this.#controls.update(state);
        this.#steps.hidden = widgets.length > 0;
        show(this.#steps, widgets.length === 0 && firstSteps(project));
        this.#grid.update(widgets, state !== "running");
    }
}

/**
 * @param {import("../lib/page.js").Page} page
 * @param {string} name
 */
export function mountBoard(page, name) {
    const stored = page.watch(PROJECT_SQL, [name]);
    /** @type {Board | undefined} */
    let board;
    stored.addEventListener("error", () => show(page.root, problem(stored.error)));
    stored.addEventListener("change", () => {
        const [row] = objectsOf(stored);
        if (row === undefined) {
            page.leave();
            show(page.root, emptyState("search", `There is no project called ${name}`, "It may have been deleted.",
                linkButton("See all dashboards", link(["dashboards"]), { kind: "primary" })));
            return;
        }
        const [parts, widgets] = [JSON.parse(row.parts), JSON.parse(row.widgets)];
        const project = /** @type {Project} */ ({ ...row, parts, widgets });
        board = board ?? new Board(page, project);
        board.update(project);
    });
}
