// The picture: boxes to select, move and wire, by pointer or keyboard.
import { h, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { emptyState } from "../lib/ui.js";
import { kindOf, nameOf, summaryOf } from "./boxes.js";
import { drag } from "./drag.js";
import { detach, insertAfter, removeBox } from "./graph.js";
import { BOX, MARGIN, place, tidy } from "./layout.js";
import { Wires } from "./wires.js";
import { Wiring } from "./wiring.js";

/** @typedef {import("./graph.js").Box} Box */

const GRID_PX = 4;
const KEY_STEP_PX = 16;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, string>} */
const PORT_LABELS = { in: "Into", side: "Into the side of", out: "Out of" };

/** @param {number} position */
const snap = (position) => Math.max(2 * GRID_PX, Math.round(position / GRID_PX) * GRID_PX);

export class Canvas {
    #sheet = h("div", { class: "flow-sheet" });
    #empty = emptyState(
        "flow",
        "Start with a source",
        "Drag one here from the palette, or click it. Then add steps and a result.",
    );
    element = h(
        "div",
        { class: "flow-canvas", role: "group", "aria-label": "Canvas", tabindex: -1 },
        this.#sheet,
        this.#empty,
    );
    /** @type {Map<string, HTMLElement>} By id and kind. */
    #elements = new Map();
    #wiring = new Wiring(this);
    #width = 0;

    /**
     * @param {import("./draft.js").Draft} draft
     * @param {import("./activity.js").Activity} activity
     * @param {boolean} editable
     */
    constructor(draft, activity, editable) {
        this.draft = draft;
        this.activity = activity;
        this.editable = editable;
        this.wires = new Wires(draft, nameOf, editable);
        this.#sheet.append(...this.wires.elements);
        ["change", "check", "select"].forEach((name) => draft.addEventListener(name, () => this.draw()));
        draft.catalog.addEventListener("peek", () => this.draw());
        activity.addEventListener("change", () => this.draw());
        new ResizeObserver(() => this.#centre()).observe(this.element);
        this.element.addEventListener("keydown", (event) => event.key === "Escape" && this.#wiring.arm(null));
        this.element.addEventListener("click", ({ target }) => {
            if (target === this.element || target === this.#sheet) {
                this.#wiring.arm(null);
                draft.select(undefined);
            }
        });
    }

    /** @param {number} id */
    box(id) {
        return /** @type {Box} */ (this.draft.graph.boxes.find((box) => box.id === id));
    }

    draw() {
        const { boxes } = this.draft.graph;
        const old = this.#elements;
        this.#elements = new Map(
            boxes.map((box) => [
                `${box.id} ${box.kind}`,
                old.get(`${box.id} ${box.kind}`) ?? this.#sheet.appendChild(this.#newElement(box)),
            ]),
        );
        old.forEach((element, key) => this.#elements.has(key) || element.remove());
        [...this.#elements.values()].forEach((element, i) => this.#fill(element, boxes[i]));
        this.#sheet.style.width = `${Math.max(0, ...boxes.map(({ x }) => x)) + BOX.width + MARGIN}px`;
        this.#sheet.style.height = `${Math.max(0, ...boxes.map(({ y }) => y)) + BOX.height + MARGIN}px`;
        this.#empty.hidden = boxes.length > 0;
        this.element.classList.toggle("behind", this.draft.unreadable);
        this.element.inert = this.draft.unreadable;
        this.wires.draw();
    }

    /** @param {Box} box */
    #newElement(box) {
        const { id, role, kind } = box;
        const ports = [role !== "source" && "in", kind === "join" && "side", role !== "result" && "out"].flatMap(
            (port) => port || [],
        );
        return h(
            "div",
            { class: `flow-box ${role}`, "data-id": id },
            h(
                "button",
                {
                    type: "button",
                    class: "flow-body",
                    onclick: () => this.#wiring.takeClick(id) || this.draft.select(this.box(id)),
                    onpointerdown: this.editable && ((press) => this.#move(press, this.box(id))),
                    onkeydown: this.editable && ((event) => this.#key(event, this.box(id))),
                },
                icon(kindOf(box).icon),
                h("strong"),
                h("small", { class: "flow-rate" }),
                h("span", { id: `flow-box-${id}` }),
            ),
            ports.map((port) =>
                h("button", {
                    type: "button",
                    class: "flow-port",
                    "data-port": port,
                    disabled: !this.editable,
                    onclick: () => this.#wiring.takeClick(id, port) || this.#wiring.arm({ id, port }),
                    onpointerdown: this.editable && ((press) => this.#wiring.pull(press, { id, port })),
                }),
            ),
        );
    }

    /** @param {HTMLElement} element @param {Box} box */
    #fill(element, box) {
        const [body, ...ports] = /** @type {HTMLElement[]} */ ([...element.children]);
        const issue = this.draft.findings.issues.get(box.id);
        const texts = [nameOf(box), this.activity.rateOf(box), issue?.message ?? summaryOf(box, this.draft.catalog)];
        texts.forEach((text, i) => body.children[i + 1].textContent !== text && show(body.children[i + 1], text));
        element.style.translate = `${box.x}px ${box.y}px`;
        element.dataset.issue = issue ? (issue.unfinished ? "unfinished" : "mistake") : "";
        body.title = texts[2];
        body.setAttribute("aria-label", `${nameOf(box)} box`);
        body.setAttribute("aria-describedby", `flow-box-${box.id}`);
        body.setAttribute("aria-pressed", String(box === this.draft.selected));
        for (const port of ports) {
            port.setAttribute("aria-label", `${PORT_LABELS[String(port.dataset.port)]} ${nameOf(box)}`);
            port.setAttribute("aria-pressed", String(this.#wiring.isArmed(box.id, port.dataset.port)));
        }
    }

    /** On a canvas that is narrower than the picture, the line of steps is what to see first. */
    #centre() {
        const [{ x = 0 } = {}] = this.draft.line.steps;
        if (this.element.clientWidth !== this.#width) {
            this.#width = this.element.clientWidth;
            this.element.scrollLeft = x + (BOX.width - this.#width) / 2;
        }
    }

    /** @param {Box} box */
    reveal(box) {
        const { offsetLeft } = this.#sheet;
        const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
        const within = (/** @type {number[]} */ ...[now, start, size, room]) =>
            Math.min(start - MARGIN, Math.max(now, start + size + MARGIN - room));
        this.element.scrollTo(
            within(scrollLeft, offsetLeft + box.x, BOX.width, clientWidth),
            within(scrollTop, box.y, BOX.height, clientHeight),
        );
    }

    /** @param {PointerEvent} event */
    point({ clientX, clientY }) {
        const { left, top } = this.#sheet.getBoundingClientRect();
        return { x: clientX - left, y: clientY - top };
    }

    /**
     * Where a box that is dropped here would stand, or null if that is off the canvas.
     *
     * @param {PointerEvent} event
     */
    spotAt(event) {
        const { x, y } = this.point(event);
        return document.elementsFromPoint(event.clientX, event.clientY).includes(this.element)
            ? { x: snap(x - BOX.width / 2), y: snap(y - BOX.height / 2) }
            : null;
    }

    /** @param {PointerEvent} event */
    boxAt(event) {
        const element = document.elementFromPoint(event.clientX, event.clientY)?.closest(".flow-box");
        return element ? this.box(Number(element.getAttribute("data-id"))) : undefined;
    }

    /** @param {PointerEvent} press @param {Box} box */
    #move(press, box) {
        const { graph } = this.draft;
        const start = { x: box.x, y: box.y };
        const grip = this.point(press);
        const aim = (/** @type {PointerEvent | null} */ event) =>
            this.wires.under(box.role === "step" ? event : null, box);
        drag(
            press,
            (event) => {
                const { x, y } = this.point(event);
                // Held in place, or the sheet would centre itself again under the pointer.
                this.#sheet.style.marginLeft = `${this.#sheet.offsetLeft}px`;
                Object.assign(box, { x: snap(start.x + x - grip.x), y: snap(start.y + y - grip.y) });
                this.draw();
                aim(event);
            },
            (event) => {
                const wire = aim(event);
                this.#sheet.style.marginLeft = "";
                Object.assign(box, event ? {} : start);
                if (wire) {
                    detach(graph, box);
                    insertAfter(graph, this.box(wire.from), box);
                    (graph.arranged ? place : tidy)(graph, box, { x: box.x, y: box.y });
                }
                graph.arranged = graph.arranged || (event !== null && !wire);
                this.draft.select(box);
                this.draft.edited();
            },
        );
    }

    /** @param {KeyboardEvent} event @param {Box} box */
    #key(event, box) {
        const arrow = ARROWS[event.key];
        if (arrow) {
            event.preventDefault();
            Object.assign(box, { x: snap(box.x + arrow[0] * KEY_STEP_PX), y: snap(box.y + arrow[1] * KEY_STEP_PX) });
            this.draft.graph.arranged = true;
            this.draft.edited(box);
            this.reveal(box);
        } else if (event.key === "Delete" || event.key === "Backspace") {
            this.remove(box);
        }
    }

    /** @param {Box} box */
    remove(box) {
        removeBox(this.draft.graph, box);
        if (!this.draft.graph.arranged) {
            tidy(this.draft.graph);
        }
        this.draft.select(undefined);
        this.draft.edited();
        this.element.focus();
    }
}
