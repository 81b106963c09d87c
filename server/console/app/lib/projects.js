// Projects on the server, as every page uses them. A project names its parts, and holds its dashboard's widgets.
import { rest } from "./api.js";
import { h } from "./dom.js";
import { isSameName } from "./names.js";
import { link } from "./page.js";
import { dialog, field, linkButton, select } from "./ui.js";

/** @typedef {{kind: "flow" | "source" | "source type" | "sink" | "model" | "stream" | "table", name: string}} Part */
/**
 * @typedef {object} Widget
 * @property {string} title No two in a project have the same.
 * @property {string} sql
 * @property {"table" | "line" | "bar" | "candles" | "number"} kind
 * @property {string} [x]
 * @property {string[]} [y]
 * @property {string} [series]
 * @property {string} [flow] The flow whose result it shows.
 * @property {number} [width] In twelfths of the dashboard.
 * @property {number} [height] In rows of the dashboard.
 */
/**
 * @typedef {object} Project
 * @property {string} name
 * @property {string | null} owner
 * @property {string | null} description
 * @property {"running" | "paused" | "stopped"} state
 * @property {number} version
 * @property {Part[]} parts
 * @property {Widget[]} widgets
 */

const MAX_ATTEMPTS = 5;

/** @param {string} name */
export const projectPath = (name) => `v1/projects/${encodeURIComponent(name)}`;

/**
 * @param {string | null} project The one that a page was opened for, if any.
 * @param {Parameters<typeof linkButton>[2]} [looks]
 */
export const backToProject = (project, looks) =>
    project && linkButton(`Back to ${project}`, link(["dashboards", project]), looks);

/** @returns {Promise<Project[]>} */
export const listProjects = () => rest("GET", "v1/projects");

/**
 * Fails if there is one of that name.
 *
 * @param {string} name
 * @param {string} [description]
 * @returns {Promise<Project>}
 */
export const createProject = (name, description) => rest("PUT", projectPath(name), { body: { description } });

/**
 * Has `change` edit the newest version, and starts again if someone else saves first, so both edits are kept.
 *
 * @param {string} name
 * @param {(project: Project) => unknown} change
 * @returns {Promise<Project>}
 */
export async function changeProject(name, change) {
    for (let attempt = 1; ; attempt++) {
        const project = await rest("GET", projectPath(name));
        change(project);
        try {
            return await rest("PUT", projectPath(name), { body: project });
        } catch (error) {
            if (/** @type {{code?: string}} */ (error).code !== "conflict" || attempt === MAX_ATTEMPTS) {
                throw error;
            }
        }
    }
}

/** @param {Part} a @param {Part} b */
export const isSamePart = (a, b) => a.kind === b.kind && isSameName(a.name, b.name);

/**
 * What a flow or source reads, writes and calls belongs to the project with it, and need not be added.
 *
 * @param {string} project
 * @param {Part} part
 */
export function addToProject(project, { kind, name }) {
    return changeProject(project, ({ parts }) => {
        if (!parts.some((each) => isSamePart(each, { kind, name }))) {
            parts.push({ kind, name });
        }
    });
}

/**
 * Takes the place of the widget that has the same title and `flow`, if `flow` is given. Otherwise a title that is taken
 * gets a number.
 *
 * @param {string} project
 * @param {Widget} widget
 */
export function addWidget(project, widget) {
    return changeProject(project, ({ widgets }) => {
        const place = widgets.findIndex(({ flow, title }) => flow && flow === widget.flow && title === widget.title);
        if (place >= 0) {
            widgets[place] = { width: widgets[place].width, height: widgets[place].height, ...widget };
            return;
        }
        const titles = new Set(widgets.map((each) => each.title));
        let title = widget.title;
        for (let number = 2; titles.has(title); number++) {
            title = `${widget.title} ${number}`;
        }
        widgets.push({ ...widget, title });
    });
}

/**
 * Asks for a project, which may be a new one.
 *
 * @returns {Promise<string | null>} Its name, or null if the user cancels.
 */
export async function chooseProject() {
    const names = (await listProjects()).map((each) => each.name);
    const choice = select([...names, ["", "A new project…"]]);
    const name = h("input", { required: true, maxlength: 200, autocomplete: "off" });
    const naming = field("Name of the new project", name);
    const update = () => {
        naming.hidden = name.disabled = choice.value !== "";
    };
    choice.addEventListener("change", update);
    update();
    const chosen = await dialog({
        title: "Choose a project",
        body: [names.length > 0 && field("Project", choice), naming],
        action: "Choose",
        submit: () => choice.value === "" && createProject(name.value.trim()),
    });
    return chosen ? choice.value || name.value.trim() : null;
}
