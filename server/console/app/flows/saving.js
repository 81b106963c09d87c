// Stores a draft, after asking the user what only they can decide; and deletes its flow.
import { rest, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog, field, select } from "../lib/ui.js";
import { dryRun } from "./check.js";
import { withdraw } from "./publishing.js";
import { stepsOf } from "./reading.js";
import { removalOf, statementsOf } from "./statements.js";
import { flowPath, markSaved } from "./stored.js";
import { writeSteps } from "./text.js";

/** @typedef {import("./draft.js").Draft} Draft */

/**
 * Whether the targets that the editor made suit the new steps.
 *
 * @param {Draft} draft
 */
async function targetsFit(draft) {
    const { error, targets } = await dryRun(draft.name, draft.text);
    const shape = (/** @type {any} */ { kind, key, columns }) => JSON.stringify([kind, key, columns]);
    return (
        error === null &&
        targets.every(
            (/** @type {any} */ target) =>
                !draft.saved?.made.includes(target.name) ||
                shape(target) === shape(draft.findings.targets.get(target.name.toLowerCase())),
        )
    );
}

/** @param {Draft} draft @param {(afresh: boolean) => Promise<void>} store */
async function askHow(draft, store) {
    const fits = await targetsFit(draft);
    const stores = draft.line.results.some(({ kind }) => kind === "store");
    const how = select(
        [
            ["keep", "Keep them, and go on with the new steps"],
            ["afresh", "Work them out again from the stored rows"],
        ],
        stores ? "keep" : "afresh",
    );
    const warning = "Working them out again replaces them, and cannot use rows that the sources no longer hold.";
    return dialog({
        title: "The steps have changed",
        body: fits
            ? field("The results so far", how, warning)
            : h("p", {}, `The results so far have other columns, so they are worked out again. ${warning}`),
        action: "Save changes",
        submit: () => store(!fits || how.value === "afresh"),
    });
}

/** @param {Draft} draft */
async function mayOverwrite({ name, saved }) {
    const now = await rest("GET", flowPath(name)).catch((error) =>
        error.code === "not_found" ? null : Promise.reject(error),
    );
    return (
        now === null ||
        now.sql === saved?.sql ||
        dialog({
            title: "Someone else has changed this flow",
            body: [
                h("p", {}, "It now reads as below. Saving replaces that with your version."),
                h("pre", { class: "scroll" }, stepsOf(now.sql)),
            ],
            action: "Replace it",
        })
    );
}

/**
 * Stores a draft that has no issues, in one transaction. Resolves to false if the user thinks better of it.
 *
 * @param {Draft} draft
 */
export async function save(draft) {
    const store = async (/** @type {boolean} */ afresh) => {
        await weir().sql(statementsOf(draft, afresh));
        markSaved(draft, (await rest("GET", flowPath(draft.name))).sql);
        await draft.catalog.refresh();
        await draft.settled();
    };
    if (draft.saved && !(await mayOverwrite(draft))) {
        return false;
    }
    if (draft.saved && String(draft.saved.steps) !== String(writeSteps(draft.line))) {
        return askHow(draft, store);
    }
    await store(false);
    return true;
}

/**
 * Deletes the flow, with what exists only for its tables, charts and alerts.
 *
 * @param {Draft} draft
 * @param {string[]} projects
 */
export async function remove(draft, projects) {
    await weir().sql(removalOf(draft));
    for (const project of projects) {
        await withdraw(draft, project);
    }
}
