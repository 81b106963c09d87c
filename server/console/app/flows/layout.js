// Where boxes stand. A flow runs down the page, as its text does.
import { before, lineOf, partsOf, stagesOf } from "./graph.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./graph.js").Graph} Graph */

export const BOX = { width: 216, height: 62 }; // flows.css has the same
export const MARGIN = 20;
const COLUMN = BOX.width + 28;
const ROW = BOX.height + 32;

/** @param {Box} a @param {Box} b */
const overlap = (a, b) => a !== b && Math.abs(a.x - b.x) < BOX.width + 8 && Math.abs(a.y - b.y) < BOX.height + 8;

/**
 * Moves the box sideways until it covers no other.
 *
 * @param {Box[]} others
 * @param {Box} box
 */
function stepAside(others, box) {
    while (others.some((other) => overlap(other, box))) {
        box.x += COLUMN;
    }
}

/**
 * Places every box. Those that are no part of the flow stand beside it.
 *
 * @param {Graph} graph
 */
export function tidy(graph) {
    const line = lineOf(graph);
    const rows = stagesOf(line);
    const widest = Math.max(...rows.map((row) => row.length));
    rows.forEach((row, i) =>
        row.forEach((box, column) => {
            box.x = MARGIN + COLUMN * (column + (widest - row.length) / 2);
            box.y = MARGIN + ROW * i;
        }),
    );
    const placed = rows.flat();
    for (const box of graph.boxes.filter((each) => !placed.includes(each))) {
        const join = line.steps.find((step) => before(graph, step, true).includes(box));
        box.x = join ? join.x + COLUMN : MARGIN;
        box.y = join ? join.y - ROW : box.role === "source" ? MARGIN : Math.max(box.y, MARGIN);
        stepAside(placed, box);
        placed.push(box);
    }
    graph.arranged = false;
}

/**
 * Finds room for a box that is new or newly wired, and moves as little else as it can.
 *
 * @param {Graph} graph
 * @param {Box} box
 * @param {{x: number, y: number}} [spot] Where the user put it.
 */
export function place(graph, box, spot) {
    const [feeder] = before(graph, box);
    const join = graph.boxes.find((each) => before(graph, each, true).includes(box));
    Object.assign(
        box,
        spot ??
            (feeder
                ? { x: feeder.x, y: feeder.y + ROW }
                : join
                  ? { x: join.x + COLUMN, y: Math.max(MARGIN, join.y - ROW) }
                  : { x: MARGIN, y: MARGIN }),
    );
    const parts = partsOf(graph);
    const later = box.role === "step" && parts.includes(box) ? parts.slice(parts.indexOf(box) + 1) : [];
    if (later.some((each) => overlap(each, box))) {
        const push = box.y + ROW - Math.min(...later.map(({ y }) => y));
        later.forEach((each) => Object.assign(each, { y: each.y + push }));
    }
    stepAside(graph.boxes, box);
}
