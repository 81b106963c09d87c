// A project's parts with their states, and the steps that lead from an empty project to a dashboard.
import { USERS_OWN, objectsOf, weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { listing, stateBadge } from "../lib/listing.js";
import { link, rowsLink } from "../lib/page.js";
import { addToProject, changeProject, isSamePart } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { button, dialog, emptyState, field, linkButton, select, tool } from "../lib/ui.js";
import { editWidget } from "./form.js";

/** @typedef {import("../lib/projects.js").Part} Part */

const KNOWN_SQL = "SELECT kind, name, state, rows, last_error FROM weir_connectors" +
    " UNION ALL SELECT 'flow', name, state, steps ->> '$[0].rows_out', last_error FROM weir_flows" +
    " UNION ALL SELECT 'stream', name, 'stored', rows, NULL FROM weir_streams WHERE name NOT GLOB 'weir_*'" +
    " UNION ALL SELECT 'table', name, 'stored', NULL, NULL FROM sqlite_schema WHERE type IN ('table', 'view')" +
    ` AND ${USERS_OWN} AND name NOT IN (SELECT name FROM weir_streams)`;
const PARTS_SQL = `WITH known AS MATERIALIZED (${KNOWN_SQL}),` +
    " listed AS (SELECT part.id, value ->> 'kind' AS kind, value ->> 'name' AS name" +
    " FROM weir_projects AS p, json_each(p.parts) AS part WHERE p.name = ?)" +
    " SELECT listed.kind || ' ' || listed.name AS key, listed.kind, listed.name, known.name IS NULL AS gone," +
    " state, rows AS counter, last_error FROM listed LEFT JOIN known ON known.kind = listed.kind" +
    " AND known.name = listed.name COLLATE NOCASE ORDER BY listed.id";
const MAX_WARNINGS = 3;

/** @param {string} project @param {Record<string, any>} part */
function partLink(project, { kind, name, gone }) {
    if (gone) {
        return h("span", { class: "name" }, name);
    }
    if (kind === "stream" || kind === "table") {
        return h("a", { class: "name", href: rowsLink(name, project) }, name);
    }
    const href = kind === "flow" ? link(["flows", name], { project }) :
        link(["sources", name], { project, ...kind !== "source" && { kind }, edit: "" });
    return h("a", { class: "name", href }, name);
}

/** @param {string} project */
async function addExisting(project) {
    const known = /** @type {Part[]} */ (objectsOf(await weir().sql(`${KNOWN_SQL} ORDER BY 1, 2`)));
    const choice = select(known.map(({ kind, name }, i) => [String(i), `${name} (${kind})`]));
    await dialog({
        title: "Add a part that exists",
        body: known.length > 0 ? field("Part", choice) : h("p", {}, "The server has no sources, flows or streams yet."),
        action: known.length > 0 ? "Add" : undefined,
        submit: () => addToProject(project, known[choice.selectedIndex]),
    });
}

/** @param {string} project @returns {import("../lib/listing.js").Column[]} */
function partColumns(project) {
    /** @param {Record<string, any>} part */
    const leave = (part) => changeProject(project, (stored) => {
        stored.parts = stored.parts.filter((each) => !isSamePart(each, /** @type {Part} */ (part)));
    });
    return [
        { title: "Name", cell: (part) => partLink(project, part) },
        { title: "Kind", cell: ({ kind }) => kind },
        { title: "State", cell: ({ state, gone }) => (gone || state) && stateBadge(gone ? "deleted" : state) || null },
        { title: "Rows a second", number: true, cell: (part, rate) => part.counter !== null && formatCount(rate) },
        { title: "Rows", number: true, cell: ({ counter }) => formatCount(counter) },
        {
            title: "",
            cell: (part) => may("design") && h("div", { class: "row" },
                tool(`Take ${part.name} out of the project, without deleting it`, "close", () => leave(part))),
        },
    ];
}

/**
 * @param {string} label
 * @param {string[]} path
 * @param {string} project
 */
const nextStep = (label, path, project, primary = false) =>
    linkButton(label, link(path, { project }), { kind: primary && "primary" });

/**
 * `warnings` names the parts that are in trouble.
 *
 * @param {import("../lib/page.js").Page} page
 * @param {string} project
 */
export function partsSection(page, project) {
    const parts = weir().watch(PARTS_SQL, [project], { every: "1s" });
    const warnings = h("div", { class: "notice warn", hidden: true });
    parts.addEventListener("change", () => {
        const lines = objectsOf(parts).filter(({ state }) => state === "failed" || state === "retrying")
            .slice(0, MAX_WARNINGS).map(({ kind, name, state, last_error: why }) =>
                `The ${kind} ${name} ${state === "failed" ? "has failed" : "is trying again"}: ${why}`);
        warnings.hidden = lines.length === 0;
        if (lines.join("") !== warnings.textContent) {
            show(warnings, lines.map((line) => h("p", {}, line)));
        }
    });
    const section = h("section", { class: "stack parts", "aria-label": "Parts" },
        h("div", { class: "page-head" }, h("h2", {}, "Parts"), may("design") && h("div", { class: "row" },
            nextStep("New source", ["sources", "new"], project), nextStep("New flow", ["flows", "new"], project),
            nextStep("New query", ["query"], project), button("Add an existing one", () => addExisting(project)))),
        listing(parts, partColumns(project), h("p", { class: "muted" }, "Its sources and flows will be listed here."),
            page.signal));
    return { warnings, section };
}

/** @param {import("../lib/projects.js").Project} project */
export function firstSteps({ name, parts }) {
    if (!may("design")) {
        return emptyState("dashboard", "This dashboard has no widgets yet", "They will show here as they are added.");
    }
    const [hasSource, hasFlow] = [["source", "stream", "table"], ["flow"]]
        .map((kinds) => parts.some((part) => kinds.includes(part.kind)));
    /** @type {(done: boolean, number: number, title: string, advice: string, action: Node) => HTMLElement} */
    const step = (done, number, title, advice, action) => h("li", { class: "card" },
        h("span", { class: done ? "step-mark done" : "step-mark" }, done ? icon("check") : number),
        h("h2", {}, title), h("p", { class: "muted grow" }, advice), action);
    const choose = button("Choose what to show", () => editWidget(name), { kind: hasFlow ? "primary" : undefined });
    return h("ol", { class: "first-steps" },
        step(hasSource, 1, "Bring data in", "Load a file, or have a source read a web address, a port, a broker " +
            "or a simulator.", nextStep("Add a source", ["sources", "new"], name, !hasSource)),
        step(hasFlow, 2, "Work on it", "A flow filters, joins and sums up rows as they come. Skip this to " +
            "see them as they are.", nextStep("Draw a flow", ["flows", "new"], name, hasSource && !hasFlow)),
        step(false, 3, "Show it", "A widget is a live table, chart or number. A flow's table or chart becomes one " +
            "by itself.", choose));
}
