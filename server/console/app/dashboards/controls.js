// What can be done to a whole project: run, pause, stop, describe and delete it.
import { quoteName, rest, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/page.js";
import { changeProject, isSamePart, listProjects, projectPath } from "../lib/projects.js";
import { badge, button, dialog, field } from "../lib/ui.js";

/** @typedef {import("../lib/icons.js").IconName} IconName */
/** @typedef {import("../lib/projects.js").Project} Project */

/** @type {Record<Project["state"], {label: string, tone: "good" | "warn" | "", meaning: string}>} */
export const STATES = {
    running: {
        label: "Running",
        tone: "good",
        meaning: "Sources collect rows and flows work on them, whether or not this page is open.",
    },
    paused: {
        label: "Paused",
        tone: "warn",
        meaning: "Sources go on collecting rows. Flows, alerts and widgets wait, and catch up when it runs again.",
    },
    stopped: {
        label: "Stopped",
        tone: "",
        meaning: "Sources are switched off too, so what they would have received may be missed. Stored rows stay.",
    },
};

/** @param {Project["state"]} state */
export const projectBadge = (state) => badge(STATES[state].label, STATES[state].tone);

/** @param {string} name Run stays enabled, since a single part may have been paused, or have failed. */
export function runControls(name) {
    /** @type {(label: string, action: string, icon: IconName, to: Project["state"]) => HTMLButtonElement} */
    const control = (label, action, icon, to) => Object.assign(
        button(label, () => rest("POST", `${projectPath(name)}/${action}`), { icon }), { title: STATES[to].meaning });
    const run = control("Run", "resume", "play", "running");
    const pause = control("Pause", "pause", "pause", "paused");
    const stop = control("Stop", "stop", "stop", "stopped");
    return {
        element: h("div", { class: "joined", role: "group", "aria-label": "Project" }, run, pause, stop),
        /** @param {Project["state"]} state */
        update(state) {
            Object.entries({ running: run, paused: pause, stopped: stop })
                .forEach(([each, element]) => element.setAttribute("aria-pressed", String(each === state)));
            pause.disabled = state === "stopped";
        },
    };
}

/** @param {Project} project */
export function describeProject({ name, description }) {
    const text = h("textarea", { rows: 3 }, description);
    return dialog({
        title: `Describe ${name}`,
        body: field("Description", text),
        action: "Save",
        submit: () => changeProject(name, (project) => {
            if (project.description !== description) {
                throw new Error(`Someone else changed the description meanwhile, to: ${project.description}`);
            }
            project.description = text.value.trim() || null;
        }),
    });
}

/** @param {Project} project */
export async function deleteProject({ name, parts }) {
    const others = (await listProjects()).filter((each) => each.name !== name).flatMap((each) => each.parts);
    const own = ["source", "sink", "flow"].flatMap((kind) => parts.filter((part) => part.kind === kind))
        .filter((part) => !others.some((other) => isSamePart(part, other)));
    const withParts = h("input", { type: "checkbox" });
    const drops = () => [...withParts.checked ? own : [], { kind: "project", name }]
        .map((part) => `DROP ${part.kind} IF EXISTS ${quoteName(part.name)}`).join(";");
    const deleted = await dialog({
        title: `Delete ${name}?`,
        body: [h("p", {}, "Its dashboard is deleted for everyone. Stored rows stay."),
            own.length > 0 && h("label", { class: "choice" }, withParts,
                `Also delete the parts that no other project has: ${own.map((part) => part.name).join(", ")}`)],
        action: "Delete",
        submit: () => weir().sql(drops()),
    });
    if (deleted) {
        location.assign(link(["dashboards"]));
    }
}
