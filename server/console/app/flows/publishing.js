// A saved flow in a project: its parts, and a widget for each of its tables and charts.
import { addToProject, addWidget, changeProject } from "../lib/projects.js";
import { isView } from "./results.js";
import { alertsOf } from "./stored.js";
import { widgetOf } from "./widget.js";

/** @typedef {import("./draft.js").Draft} Draft */

/** @param {Draft} draft @param {string} project @param {string[]} oldTitles */
export async function publish(draft, project, oldTitles = []) {
    const { name: flow, line } = draft;
    const views = line.results.filter(isView);
    const gone = oldTitles.filter((title) => !views.some((box) => draft.titleOf(box) === title));
    await addToProject(project, { kind: "flow", name: flow });
    for (const { name } of alertsOf(draft)) {
        await addToProject(project, { kind: "sink", name });
    }
    if (gone.length > 0) {
        await changeProject(project, (each) => {
            each.widgets = each.widgets.filter((widget) => widget.flow !== flow || !gone.includes(widget.title));
        });
    }
    for (const box of views) {
        const target = draft.targetOf(box);
        await (target && addWidget(project, { title: draft.titleOf(box), flow, ...widgetOf(box, line.steps, target) }));
    }
}

/** @param {Draft} draft @param {string} project */
export function withdraw({ name: flow, saved }, project) {
    /** @param {import("../lib/projects.js").Part} part */
    const isOurs = ({ kind, name }) =>
        (kind === "flow" ? name === flow : kind === "sink" && saved?.sinks.includes(name));
    return changeProject(project, (each) => {
        each.parts = each.parts.filter((part) => !isOurs(part));
        each.widgets = each.widgets.filter((widget) => widget.flow !== flow);
    });
}
