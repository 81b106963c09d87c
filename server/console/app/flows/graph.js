// The picture of a flow: boxes and wires, as plain data. A flow is one line of steps from its sources to its results,
// and a join has one more source at its side.

/**
 * @typedef {object} Box
 * @property {number} id
 * @property {"source" | "step" | "result"} role
 * @property {string} kind Among STEPS or RESULTS, or "source".
 * @property {any} model
 * @property {number} x
 * @property {number} y
 * @property {string[]} [comments] From the flow's text.
 */
/** @typedef {{from: number, to: number, side: boolean}} Wire */
/** @typedef {{boxes: Box[], wires: Wire[], arranged: boolean}} Graph `arranged` says that the user has placed boxes. */
/** @typedef {{sources: Box[], steps: Box[], results: Box[]}} Line */

/** @returns {Graph} */
export const emptyGraph = () => ({ boxes: [], wires: [], arranged: false });

/** @param {Graph} graph @param {Pick<Box, "role" | "kind" | "model"> & Partial<Box>} parts */
export function addBox(graph, parts) {
    const box = { id: Math.max(0, ...graph.boxes.map(({ id }) => id)) + 1, x: 0, y: 0, ...parts };
    graph.boxes.push(box);
    return box;
}

/** @param {Graph} graph @param {Box} box */
export const before = (graph, box, side = false) =>
    graph.boxes.filter(({ id }) =>
        graph.wires.some((wire) => wire.from === id && wire.to === box.id && wire.side === side),
    );

/** @param {Graph} graph @param {Box} box */
export const after = (graph, box) =>
    graph.boxes.filter(({ id }) => graph.wires.some((wire) => wire.from === box.id && wire.to === id && !wire.side));

/**
 * The box, and the steps that follow it.
 *
 * @param {Graph} graph
 * @param {Box} box
 * @returns {Box[]}
 */
function onwards(graph, box) {
    const next = after(graph, box).find(({ role }) => role === "step");
    return next ? [box, ...onwards(graph, next)] : [box];
}

/**
 * The most complete of the picture's lines, which is the flow.
 *
 * @param {Graph} graph
 * @returns {Line}
 */
export function lineOf(graph) {
    const lines = graph.boxes
        .filter((box) => box.role !== "result" && before(graph, box).length === 0)
        .map((start) => {
            const path = onwards(graph, start);
            const steps = path.filter(({ role }) => role === "step");
            const results = after(graph, path[path.length - 1]);
            const head = steps[0] ?? results[0];
            return { sources: head ? before(graph, head) : [start], steps, results };
        });
    const worth = (/** @type {Line} */ { sources, steps, results }) =>
        steps.length +
        1000 * (Number(results.length > 0) + Number(sources.length > 0 && steps.length + results.length > 0));
    return lines.sort((a, b) => worth(b) - worth(a))[0] ?? { sources: [], steps: [], results: [] };
}

/**
 * The boxes of each step of the flow's text.
 *
 * @param {Line} line
 */
export const stagesOf = ({ sources, steps, results }) => [sources, ...steps.map((step) => [step]), results];

/**
 * All boxes of the flow, in the order of its text.
 *
 * @param {Graph} graph
 */
export function partsOf(graph, { sources, steps, results } = lineOf(graph)) {
    return [...sources, ...steps.flatMap((step) => [...before(graph, step, true), step]), ...results];
}

/** @param {Graph} graph @param {(wire: Wire) => boolean} unwanted */
export function cut(graph, unwanted) {
    graph.wires = graph.wires.filter((wire) => !unwanted(wire));
}

/**
 * Why the wire cannot be, or "".
 *
 * @param {Graph} graph
 * @param {Box} from
 * @param {Box} to
 * @param {boolean} side
 */
export function objection(graph, from, to, side) {
    if (from.role === "result" || to.role === "source") {
        return "A wire goes from the dot under a box to the dot on top of a later one.";
    }
    if (side && from.role !== "source") {
        return "The side of a Join takes a stream or a table.";
    }
    return onwards(graph, to).includes(from) ? "That would make a loop." : "";
}

/**
 * Adds a wire, and cuts those that cannot stay beside it: sources share a step, results share what feeds them, and
 * otherwise a port has one wire.
 *
 * @param {Graph} graph
 * @param {Box} from
 * @param {Box} to
 */
export function connect(graph, from, to, side = false) {
    const roleOf = (/** @type {number} */ id) => graph.boxes.find((box) => box.id === id)?.role;
    cut(
        graph,
        (wire) =>
            wire.to === to.id &&
            wire.side === side &&
            (side || wire.from === from.id || from.role !== "source" || roleOf(wire.from) !== "source"),
    );
    cut(graph, (wire) => wire.from === from.id && (to.role !== "result" || roleOf(wire.to) !== "result"));
    graph.wires.push({ from: from.id, to: to.id, side });
    if (from.role === "source" && to.role === "result") {
        // without steps, each result still gets each source
        const sources = graph.boxes.filter((box) => box.role === "source" && after(graph, box)[0]?.role === "result");
        const results = new Set(sources.flatMap((source) => after(graph, source)));
        cut(graph, (wire) => sources.some(({ id }) => id === wire.from));
        graph.wires.push(
            ...sources.flatMap(({ id }) => [...results].map((result) => ({ from: id, to: result.id, side }))),
        );
    }
}

/**
 * Puts a step between a box, or all sources that are united with it, and what follows.
 *
 * @param {Graph} graph
 * @param {Box} box
 * @param {Box} step
 */
export function insertAfter(graph, box, step) {
    const followers = after(graph, box);
    const feeders = followers.length > 0 ? before(graph, followers[0]) : [box];
    feeders.forEach((feeder) => connect(graph, feeder, step));
    followers.forEach((follower) => connect(graph, step, follower));
}

/**
 * Takes a box out of its line, which closes behind it.
 *
 * @param {Graph} graph
 * @param {Box} box
 */
export function detach(graph, box) {
    const [feeders, followers] = [before(graph, box), after(graph, box)];
    cut(graph, (wire) => wire.from === box.id || (wire.to === box.id && !wire.side));
    feeders.forEach((feeder) => followers.forEach((follower) => connect(graph, feeder, follower)));
}

/** @param {Graph} graph @param {Box} box */
export function removeBox(graph, box) {
    detach(graph, box);
    cut(graph, (wire) => wire.to === box.id);
    graph.boxes = graph.boxes.filter((each) => each !== box);
}

/**
 * The box that a new step would follow: `near`, or the end of the line if that is no part of it.
 *
 * @param {Graph} graph
 * @param {Box | undefined} near
 * @returns {Box | undefined}
 */
export function anchorOf(graph, near) {
    const { sources, steps } = lineOf(graph);
    const feeders = [...sources, ...steps];
    return near && feeders.includes(near) ? near : feeders.pop();
}

/**
 * Wires a box that has no wires where the user most likely wants it.
 *
 * @param {Graph} graph Without the box, which this adds.
 * @param {Parameters<typeof addBox>[1]} parts
 * @param {Box | undefined} near The selected box, or the start of the wire that it was dropped on.
 */
export function addWired(graph, parts, near) {
    const { sources, steps, results } = lineOf(graph);
    const anchor = anchorOf(graph, parts.role === "step" ? near : undefined);
    const joins = steps.filter((step) => step.kind === "join" && before(graph, step, true).length === 0);
    const strays = graph.boxes.filter((each) => each.role === "result" && before(graph, each).length === 0);
    const box = addBox(graph, parts);
    if (box.role === "source" && joins.length > 0 && sources.length > 0) {
        connect(graph, box, joins.find((join) => join === near) ?? joins[0], true);
    } else if (box.role === "source" && sources.length === 0) {
        (steps.length > 0 ? [steps[0]] : strays).forEach((head) => connect(graph, box, head));
    } else if (box.role === "step" && anchor) {
        insertAfter(graph, anchor, box);
    } else if (box.role === "result" && anchor) {
        (results.length > 0 ? before(graph, results[0]) : [anchor]).forEach((feeder) => connect(graph, feeder, box));
    }
    const spare =
        box.kind === "join" &&
        graph.boxes.find(({ id, role }) => role === "source" && !graph.wires.some(({ from }) => from === id));
    if (spare) {
        connect(graph, spare, box, true);
    }
    return box;
}
