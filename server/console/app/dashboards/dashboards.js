// The home page: #/dashboards lists the projects, and #/dashboards/NAME is one project's dashboard.
import { objectsOf } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { link } from "../lib/page.js";
import { createProject, listProjects } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { button, dialog, emptyState, field, linkButton, pageHead, problem } from "../lib/ui.js";
import { mountBoard } from "./board.js";
import { projectBadge } from "./controls.js";
import { importExample, importProject } from "./transfer.js";

const PROJECTS_SQL = "SELECT name, owner, description, state, json_array_length(parts) AS parts," +
    " json_array_length(widgets) AS widgets FROM weir_projects ORDER BY name";

async function newProject() {
    const name = h("input", { required: true, maxlength: 200, autocomplete: "off" });
    const description = h("input", { autocomplete: "off" });
    const made = await dialog({
        title: "New project",
        body: [field("Name", name), field("Description", description, "Optional: what its dashboard shows.")],
        action: "Create",
        submit: () => createProject(name.value.trim(), description.value.trim() || undefined),
    });
    if (made) {
        location.assign(link(["dashboards", name.value.trim()]));
    }
}

const newButton = () => button("New project", newProject, { kind: "primary", icon: "plus" });

/** @param {Record<string, any>} project */
function projectCard({ name, owner, description, state, parts, widgets }) {
    return h("a", { class: "card project-card", href: link(["dashboards", name]), "aria-label": name },
        h("div", { class: "row" }, h("h2", { class: "grow" }, name), projectBadge(state)),
        h("p", { class: "muted grow" }, description),
        h("small", { class: "muted" }, `${counted(widgets, "widget")} · ${counted(parts, "part")}`,
            owner && ` · by ${owner}`));
}

function welcome() {
    if (!may("design")) {
        return emptyState("dashboard", "No dashboards yet", "They will show here once someone with the role design " +
            "makes one. Meanwhile you can look at the data yourself.",
        linkButton("Write a query", link(["query"]), { kind: "primary" }));
    }
    return emptyState("dashboard", "From a data source to a live dashboard", "A project holds the sources that bring " +
        "your data in, the flows that work on it, and a dashboard that shows the results as they change.",
    newButton(), button("Try the video example", importExample, { icon: "play" }));
}

/** @param {import("../lib/page.js").Page} page */
function mountList(page) {
    const projects = page.watch(PROJECTS_SQL);
    const body = h("div");
    const more = h("div", { class: "row", hidden: true },
        button("Video example", importExample, { kind: "quiet" }), newButton());
    projects.addEventListener("change", () => {
        const cards = objectsOf(projects).map(projectCard);
        more.hidden = cards.length === 0;
        show(body, cards.length > 0 ? h("div", { class: "cards" }, cards) : welcome());
    });
    projects.addEventListener("error", () => show(body, problem(projects.error)));
    show(page.root,
        pageHead("Dashboards", may("design") && [button("Import", () => importProject(), { icon: "upload" }), more]),
        body);
}

/**
 * The bare address shows the only project, if there is just one.
 *
 * @param {import("../lib/page.js").Page} page
 */
export async function mountDashboards(page) {
    const [section, name] = page.path;
    const projects = section === "" ? await listProjects() : [];
    if (page.signal.aborted) {
        return;
    }
    if (projects.length === 1) {
        page.setAddress(link(["dashboards", projects[0].name]));
    }
    if (name || projects.length === 1) {
        mountBoard(page, name || projects[0].name);
    } else {
        mountList(page);
    }
}
