// Finds a picture's mistakes, and the columns at each box, by the server's dry run of as much as is filled in.
import { rest } from "../lib/api.js";
import { capitalize } from "../lib/format.js";
import { findNamed } from "../lib/names.js";
import { before, partsOf, stagesOf } from "./graph.js";
import { RESULTS } from "./results.js";
import { freeName, isOneStep } from "./sql.js";
import { STEPS } from "./steps/kinds.js";
import { writeSteps, writeTargets } from "./text.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./draft.js").Draft} Draft */
/** @typedef {{message: string, hint?: string, unfinished?: boolean, step?: number}} Issue `step` counts from 0. */
/**
 * @typedef {object} Findings
 * @property {Map<number, import("./controls.js").Column[]>} columns That each box gives, by its id.
 * @property {Map<number, Issue>} issues By the box's id.
 * @property {Map<string, import("./widget.js").Target>} targets By their names in lower case.
 * @property {Issue} [general] One that belongs to no box.
 */

/** @returns {Findings} */
export const noFindings = () => ({ columns: new Map(), issues: new Map(), targets: new Map() });

/** @param {string} name @param {string} text */
export const dryRun = (name, text) =>
    rest("POST", `v1/flow-checks/${encodeURIComponent(name || "flow")}`, { body: text });

/** @param {{message: string, hint?: string}} error @returns {Issue} */
export function issueOf({ message, hint }) {
    return { message: capitalize(message.replace(/^step \d+( \([^)]*\))?: /, "")), hint };
}

/** @param {Draft} draft @param {Box} box */
function unwired({ graph, line, catalog }, box) {
    if (box.role === "source") {
        return catalog.isTable(box.model.name)
            ? "Wire it to the side of a Join."
            : "Wire it to the first step, or to the side of a Join.";
    }
    if (box.role === "result" && before(graph, box).length > 0 && line.steps.length > 0) {
        return "Results follow the last step. For a branch, make a second flow.";
    }
    return "Wire it into the flow, or delete it.";
}

/**
 * What shows without asking the server.
 *
 * @param {Draft} draft
 */
export function ownIssues(draft) {
    const { graph, line, catalog } = draft;
    const parts = partsOf(graph, line);
    /** @type {Map<number, Issue>} */
    const issues = new Map();
    for (const box of graph.boxes) {
        const { role, kind, model } = box;
        const awaited =
            role === "source" &&
            !catalog.timeOf(model.name) &&
            catalog.fillers(model.name).length > 0 &&
            !catalog.isTable(model.name);
        const lacking =
            (!parts.includes(box) && unwired(draft, box)) ||
            (awaited && "Waiting for its first row, which will tell its columns.") ||
            (line.sources.length === 0 && box === line.steps[0] && "Wire a source to it.") ||
            (role === "step" ? STEPS[kind].lacks?.(model) : role === "result" && RESULTS[kind].lacks(model));
        if (lacking) {
            issues.set(box.id, { message: lacking, unfinished: true });
        } else if (
            role !== "source" &&
            !isOneStep(role === "step" ? STEPS[kind].write(model) : writeTargets([model]))
        ) {
            issues.set(box.id, { message: "A quote or parenthesis is not closed, or there is a ; or |>." });
        }
    }
    return issues;
}

/**
 * The one of a step's boxes that the error points at.
 *
 * @param {Box[]} boxes
 * @param {any} error
 * @param {string} text
 */
function culprit(boxes, error, text) {
    const blamed = new TextDecoder().decode(new TextEncoder().encode(text).slice((error.position ?? 1) - 1));
    const named = boxes.find(({ model }) => blamed.replace(/^"/, "").match(/^[^\s,"]*/)?.[0] === model.name);
    return named ?? boxes.find(({ model }) => model.gets === "some") ?? boxes[0];
}

/**
 * Targets that the editor has made are checked under free names, since it can make them again with other columns.
 *
 * @param {Draft} draft
 * @returns {Promise<Findings>}
 */
export async function findIssues(draft) {
    const { line, catalog, name } = draft;
    const findings = { ...noFindings(), issues: ownIssues(draft) };
    const owners = stagesOf(line);
    const ready = owners.findIndex((boxes) => boxes.length === 0 || boxes.some(({ id }) => findings.issues.has(id)));
    if (ready === 0) {
        return findings;
    }
    const free = (/** @type {string} */ wanted) => freeName(wanted, [...catalog.names("stream"), ...catalog.tables]);
    const standIns = line.results.map(({ model }) => ({
        ...model,
        name: draft.saved?.made.includes(model.name) ? free(`${model.name}_check`) : model.name,
    }));
    const names = line.results.map(({ model }) => model.name);
    const text = [
        ...writeSteps({ ...line, results: [] }).slice(0, ready < 0 ? undefined : ready),
        ready < 0 ? writeTargets(standIns) : `INTO ${free("results")}`,
    ].join("\n|> ");
    const report = await dryRun(name, text);
    owners
        .slice(0, ready < 0 ? -1 : ready)
        .forEach(
            (boxes, i) =>
                report.steps[i]?.columns &&
                boxes.forEach(({ id }) => findings.columns.set(id, report.steps[i].columns)),
        );
    standIns.forEach((standIn, i) => {
        const target = findNamed(/** @type {import("./widget.js").Target[]} */ (report.targets), standIn.name);
        if (ready < 0 && target) {
            findings.targets.set(names[i].toLowerCase(), { ...target, name: names[i] });
        }
    });
    const step = report.failed_step - 1;
    if (report.error && report.failed_step === null) {
        findings.general = issueOf(report.error);
    } else if (report.error && step !== ready) {
        findings.issues.set(culprit(owners[step], report.error, text).id, { ...issueOf(report.error), step });
    }
    return findings;
}
