// The wires of the canvas. One that is clicked or has the focus shows a button that cuts it.
import { h, show, svg } from "../lib/dom.js";
import { button } from "../lib/ui.js";
import { cut } from "./graph.js";
import { BOX } from "./layout.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./graph.js").Wire} Wire */
/** @typedef {{x: number, y: number}} Point */

/** @param {Box} box */
export const outlet = ({ x, y }) => ({ x: x + BOX.width / 2, y: y + BOX.height });

/** @param {Box} box @param {boolean} side */
export const inlet = ({ x, y }, side) =>
    side ? { x: x + BOX.width, y: y + BOX.height / 2 } : { x: x + BOX.width / 2, y };

/** @param {Point} from @param {Point} to */
function curve(from, to, side = false) {
    const bend = Math.max(20, Math.min(80, Math.abs(to.y - from.y) / 2));
    const approach = side ? `${to.x + 70} ${to.y}` : `${to.x} ${to.y - bend}`;
    return `M${from.x} ${from.y}C${from.x} ${from.y + bend} ${approach} ${to.x} ${to.y}`;
}

export class Wires {
    #drawn = svg("g");
    #loose = svg("path", { class: "flow-loose" });
    #cutter = h("div", { class: "flow-cutter" });
    elements = [svg("svg", { class: "flow-wires" }, this.#drawn, this.#loose), this.#cutter];
    /** @type {Map<Element, Wire>} */
    #wires = new Map();
    #shape = "";

    /** @param {import("./draft.js").Draft} draft @param {(box: Box) => string} nameOf @param {boolean} editable */
    constructor(draft, nameOf, editable) {
        this.draft = draft;
        this.nameOf = nameOf;
        this.editable = editable;
    }

    /** Leaves the elements alone if nothing has moved, so that one keeps the focus. */
    draw() {
        const { boxes, wires } = this.draft.graph;
        const shape = JSON.stringify([wires, boxes.map((box) => [box.x, box.y, this.nameOf(box)])]);
        if (shape !== this.#shape) {
            this.#shape = shape;
            this.#wires = new Map(wires.map((wire) => [this.#element(wire), wire]));
            show(this.#drawn, [...this.#wires.keys()]);
            this.release();
        }
    }

    /** @param {Wire} wire */
    #element(wire) {
        const [from, to] = [wire.from, wire.to].map(
            (id) => /** @type {Box} */ (this.draft.graph.boxes.find((box) => box.id === id)),
        );
        const d = curve(outlet(from), inlet(to, wire.side), wire.side);
        const line = svg("path", { d });
        const remove = () => {
            cut(this.draft.graph, (each) => each.from === wire.from && each.to === wire.to && each.side === wire.side);
            this.draft.edited();
        };
        const choose = () => {
            const { x, y } = line.getPointAtLength(line.getTotalLength() / 2);
            this.#cutter.style.translate = `${x}px ${y}px`;
            show(this.#cutter, button("Cut this wire", remove, { icon: "close", bare: true }));
        };
        return svg(
            "g",
            {
                class: "flow-wire",
                role: "button",
                tabindex: this.editable && 0,
                "aria-label": `Wire from ${this.nameOf(from)} to ${this.nameOf(to)}`,
                onclick: this.editable && choose,
                onfocus: this.editable && choose,
                onkeydown: (event) => (event.key === "Delete" || event.key === "Backspace") && remove(),
            },
            svg("path", { d, class: "flow-grip" }),
            line,
        );
    }

    release() {
        show(this.#cutter);
    }

    /**
     * Lights up the wire under the pointer, and returns it.
     *
     * @param {PointerEvent | null} event
     * @param {Box} [except]
     */
    under(event, except) {
        const found = (event ? document.elementsFromPoint(event.clientX, event.clientY) : [])
            .map((element) => this.#wires.get(/** @type {Element} */ (element.parentNode)))
            .find((wire) => wire && !wire.side && wire.from !== except?.id && wire.to !== except?.id);
        this.#wires.forEach((wire, element) => element.classList.toggle("aimed", wire === found));
        return found;
    }

    /**
     * The wire that is being drawn.
     *
     * @param {Point} [from]
     * @param {Point} [to]
     */
    trail(from, to) {
        this.#loose.setAttribute("d", from && to ? curve(from, to) : "");
    }
}
