// From the flow's text to the picture.
import { commentsOf, isName, sqlName, tokensOf, unquote, withoutComments } from "../lib/tokens.js";
import { blankCondition, readCondition, writeCondition } from "./conditions.js";
import { addBox, connect, emptyGraph, lineOf, partsOf } from "./graph.js";
import { isOneStep, match, ranges, readItems, same, split } from "./sql.js";
import { readStep } from "./steps/kinds.js";
import { branchOf } from "./text.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./graph.js").Graph} Graph */
/** @typedef {import("./text.js").Target} Target */

/** @param {string} list @returns {{name: string, stream: boolean}[] | null} */
function readInto(list) {
    let stream = false;
    const targets = split(list).map((item) => {
        const [name] = (tokensOf(item).length > 1 && match(item, "STREAM $")) || [item];
        stream = stream || name !== item;
        return { name, stream };
    });
    return targets.length > 0 && targets.every(({ name }) => isName(name))
        ? targets.map((each) => ({ ...each, name: unquote(each.name) }))
        : null;
}

/**
 * A CASE in a condition has its own WHEN and ELSE, so branches are found by their INTO.
 *
 * @param {string} text
 */
function readBranches(text) {
    /** @type {{when: string, targets: {name: string, stream: boolean}[]}[]} */
    const branches = [];
    for (let rest = text; rest !== "";) {
        const [last] = branches.length > 0 ? (match(rest, "ELSE INTO $") ?? []) : [];
        const [when, following] = last === undefined ? (match(rest, "WHEN $ INTO $") ?? ["", ""]) : ["", last];
        const end =
            last === undefined
                ? tokensOf(following).find((token) => /^(WHEN|ELSE)$/i.test(token.text))?.start
                : undefined;
        const targets = readInto(following.slice(0, end));
        if (targets === null || (last === undefined && when === "")) {
            return null;
        }
        branches.push({ when, targets });
        rest = end === undefined ? "" : following.slice(end);
    }
    return branches.length > 0 ? branches : null;
}

/** @param {string} step INTO or ROUTE. @returns {Target[] | null} */
function readTargets(step) {
    const all = (/** @type {{name: string, stream: boolean}} */ target) => ({
        ...target,
        gets: "all",
        when: blankCondition(),
    });
    const [route] = match(step, "ROUTE $") ?? [];
    if (route === undefined) {
        return readInto(match(step, "INTO $")?.[0] ?? "")?.map(all) ?? null;
    }
    const branches = readBranches(route);
    if (branches === null) {
        return null;
    }
    let common = (branches.find(({ when }) => !when)?.targets ?? []).filter(({ name }) =>
        branches.every(({ targets }) => targets.some((each) => each.name === name)),
    );
    common = branches.every(({ when, targets }) => !when || targets.length > common.length) ? common : [];
    const seen = new Set();
    return [
        ...common.map(all),
        ...branches.flatMap(({ when, targets }) => {
            let text = when;
            while (seen.has(writeCondition(readCondition(text)))) {
                // two branches with one condition must stay two
                text = `(${text || "1"})`;
            }
            seen.add(writeCondition(readCondition(text)));
            return targets
                .filter(({ name }) => !common.some((each) => each.name === name))
                .map((target) => ({ ...target, gets: when ? "some" : "rest", when: readCondition(text) }));
        }),
    ];
}

/** @param {string} step */
function readSources(step) {
    const [list] = match(step, "FROM $") ?? [];
    const words = tokensOf(list ?? "").map(({ text }) => text);
    const items =
        words.length === 2 && words.every(isName)
            ? [{ value: words[0], name: unquote(words[1]) }]
            : readItems(list ?? "");
    return list !== undefined && items.every(({ value }) => isName(value))
        ? items.map(({ value, name }) => ({ name: unquote(value), alias: name }))
        : null;
}

/**
 * Where the steps start, in a text that may be a whole CREATE FLOW.
 *
 * @param {string} text
 */
export function bodyStart(text) {
    const tokens = tokensOf(text);
    return /^create$/i.test(tokens[0]?.text)
        ? (tokens.find((token) => token.depth === 0 && /^as$/i.test(token.text))?.end ?? 0)
        : 0;
}

/**
 * Where each step lies.
 *
 * @param {string} text
 */
export function stepRanges(text) {
    const start = bodyStart(text);
    const last = tokensOf(text).pop();
    const body = text.slice(start, last?.text === ";" ? last.start : undefined);
    return ranges(body, "|>").map((range) => ({ start: start + range.start, end: start + range.end }));
}

/** @param {string} text A CREATE FLOW, or its steps. */
export function stepsOf(text) {
    const steps = stepRanges(text);
    return text.slice(steps[0].start, steps[steps.length - 1].end).trim();
}

/**
 * @param {string} text
 * @param {{kind: string, model: any}[]} known Results that the text cannot tell from stored streams, by their targets.
 * @returns {Graph | null} Null for text that no picture could show, which the server refuses too.
 */
export function readFlow(text, known) {
    const graph = emptyGraph();
    const raw = stepRanges(text).map(({ start, end }) => text.slice(start, end));
    const steps = raw.map(withoutComments);
    const ends = steps.length > 1 && /^(INTO|ROUTE)\b/i.test(steps[steps.length - 1]);
    const sources = text.trim() === "" ? [] : readSources(steps[0]);
    const targets = ends ? readTargets(steps[steps.length - 1]) : [];
    if (sources === null || targets === null || !raw.every(isOneStep)) {
        return null;
    }
    /** @type {(boxes: Box[], step: number, feeders: Box[]) => Box[]} */
    const attach = (boxes, step, feeders) => {
        boxes.slice(0, 1).forEach((box) => Object.assign(box, { comments: commentsOf(raw[step]) }));
        boxes.forEach((box) => feeders.forEach((feeder) => connect(graph, feeder, box)));
        return boxes;
    };
    const source = (/** @type {object} */ model) => addBox(graph, { role: "source", kind: "source", model });
    let feeders = attach(sources.map(source), 0, []);
    steps.slice(1, ends ? -1 : undefined).forEach((step, i) => {
        const box = addBox(graph, { role: "step", ...readStep(step) });
        if (box.kind === "join") {
            connect(graph, source({ name: box.model.other, alias: "" }), box, true);
        }
        feeders = attach([box], i + 1, feeders);
    });
    const results = targets.flatMap((target) => {
        const once = targets.filter(({ name }) => name === target.name).length === 1;
        const shown = known.filter(
            ({ model }) =>
                same(sqlName(model.name), sqlName(target.name)) && (once || branchOf(model) === branchOf(target)),
        );
        return (shown.length > 0 ? shown : [{ kind: "store", model: {} }]).map(({ kind, model }) =>
            addBox(graph, { role: "result", kind, model: { ...model, ...structuredClone(target) } }),
        );
    });
    attach(results, steps.length - 1, feeders);
    return graph;
}

/**
 * The new picture, with the old one's places if it has the same shape, and with its unwired boxes.
 *
 * @param {Graph} old
 * @param {Graph} fresh
 */
export function inherit(old, fresh) {
    const [olds, news] = [partsOf(old, lineOf(old)), partsOf(fresh)];
    const alike = olds.length === news.length && olds.every(({ role }, i) => role === news[i].role);
    fresh.arranged = old.arranged && alike;
    news.forEach((box, i) => alike && Object.assign(box, { x: olds[i].x, y: olds[i].y }));
    old.boxes
        .filter((box) => !olds.includes(box))
        .forEach(({ role, kind, model, x, y }) => addBox(fresh, { role, kind, model, x, y }));
    return fresh;
}
