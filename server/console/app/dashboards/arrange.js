// The handles that move and resize a widget, by dragging or with the arrow keys.
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { placeOf } from "./form.js";
import { sizeOf } from "./widget.js";

/** @typedef {import("./widget.js").WidgetCard} WidgetCard */
/** @typedef {import("../lib/projects.js").Widget} Widget */
/** @typedef {(edit: (widgets: Widget[], place: number) => string) => void} Save The edit says what it did. */

const COLUMNS = 12;
const LEAST_SPAN = 2;
/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {number} value @param {number} least @param {number} most */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/**
 * @param {object} options
 * @param {"grip" | "corner"} options.name
 * @param {string} options.label
 * @param {(x: number, y: number) => void} options.step An arrow key was pressed.
 * @param {(x: number, y: number, event: PointerEvent) => void} options.drag How far it is from where it started.
 * @param {(kept: boolean) => void} options.drop
 */
function handle({ name, label, step, drag, drop }) {
    const title = `${label}: drag, or use the arrow keys`;
    const element = h("button", { type: "button", class: `handle ${name}`, "aria-label": label, title }, icon(name));
    /** @type {number[] | undefined} */
    let start;
    /** @param {boolean} kept */
    const end = (kept) => {
        if (start !== undefined) {
            start = undefined;
            drop(kept);
        }
    };
    element.addEventListener("keydown", (event) => {
        const arrow = ARROWS[event.key];
        if (arrow !== undefined) {
            event.preventDefault();
            step(...arrow);
        } else if (event.key === "Escape") {
            end(false);
        }
    });
    element.addEventListener("pointerdown", (event) => {
        start = event.button === 0 ? [event.pageX, event.pageY] : undefined;
        element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove",
        (event) => start && drag(event.pageX - start[0], event.pageY - start[1], event));
    element.addEventListener("pointerup", () => end(true));
    element.addEventListener("pointercancel", () => end(false));
    return element;
}

/** @param {Widget[]} widgets @param {number} from @param {number} to */
function move(widgets, from, to) {
    widgets.splice(to, 0, ...widgets.splice(from, 1));
    return `${widgets[to].title} is in place ${to + 1} of ${widgets.length}.`;
}

/**
 * A widget that is dropped on another takes its place.
 *
 * @param {WidgetCard} card
 * @param {Save} save
 */
export function moveHandle({ element }, save) {
    /** @type {Element | undefined} */
    let target;
    /** @param {Element | undefined} next */
    const aim = (next) => {
        target?.classList.remove("target");
        target = next;
        target?.classList.add("target");
    };
    return handle({
        name: "grip",
        label: "Move",
        step: (x, y) => save((widgets, place) => move(widgets, place, clamp(place + x + y, 0, widgets.length - 1))),
        drag: (x, y, { clientX, clientY }) => {
            element.classList.add("dragged");
            element.style.translate = `${x}px ${y}px`;
            const beneath = document.elementsFromPoint(clientX, clientY);
            aim(beneath.find((each) => each !== element && each.matches(".widget")));
        },
        drop: (kept) => {
            const title = target?.getAttribute("aria-label");
            element.classList.remove("dragged");
            element.style.translate = "";
            aim(undefined);
            if (kept && title) {
                save((widgets, place) => move(widgets, place, placeOf(widgets, title)));
            }
        },
    });
}

/** @param {Widget} widget @param {number} columns @param {number} rows */
function grown(widget, columns, rows) {
    const { width, height } = sizeOf(widget);
    return { width: clamp(width + columns, LEAST_SPAN, COLUMNS), height: clamp(height + rows, LEAST_SPAN, COLUMNS) };
}

/** @param {WidgetCard} card @param {Save} save */
export function sizeHandle(card, save) {
    let growth = [0, 0];
    /** @param {number} columns @param {number} rows */
    const step = (columns, rows) => save((widgets, place) => {
        const { title, width, height } = Object.assign(widgets[place], grown(widgets[place], columns, rows));
        return `${title} is ${width} wide and ${height} high.`;
    });
    return handle({
        name: "corner",
        label: "Resize",
        step,
        drag: (x, y) => {
            const grid = getComputedStyle(/** @type {Element} */ (card.element.parentElement));
            const gap = parseFloat(grid.rowGap);
            growth = [Math.round(x / (parseFloat(grid.gridTemplateColumns) + gap)),
                Math.round(y / (parseFloat(grid.gridAutoRows) + gap))];
            card.resize(grown(card.widget, growth[0], growth[1]));
        },
        drop: (kept) => {
            if (kept && growth.some(Boolean)) {
                step(growth[0], growth[1]);
            } else {
                card.restoreSize();
            }
            growth = [0, 0];
        },
    });
}
