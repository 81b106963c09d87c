// Making a wire on the canvas: by a drag from a port, or by two clicks.
import { toast } from "../lib/ui.js";
import { drag } from "./drag.js";
import { connect, objection } from "./graph.js";
import { tidy } from "./layout.js";
import { inlet, outlet } from "./wires.js";

/** @typedef {{id: number, port: string}} Port "in", "side" or "out". */

export class Wiring {
    /** @type {Port | null} The first of two clicks. */
    #armed = null;

    /** @param {import("./canvas.js").Canvas} canvas */
    constructor(canvas) {
        this.canvas = canvas;
    }

    /** @param {number} id @param {string | undefined} port */
    isArmed(id, port) {
        return this.#armed?.id === id && this.#armed.port === port;
    }

    /**
     * Takes a click on a box, or on one of its ports, as the second of two if there was a first.
     *
     * @param {number} id
     * @param {string} [port]
     */
    takeClick(id, port) {
        const start = this.#armed;
        if (start) {
            this.#finish(start, id, port);
        }
        return start !== null;
    }

    /** @param {Port | null} port */
    arm(port) {
        this.#armed = port;
        this.canvas.element.classList.toggle("wiring", port !== null);
        this.canvas.wires.release();
        this.canvas.draw();
    }

    /** @param {PointerEvent} press @param {Port} start */
    pull(press, start) {
        const box = this.canvas.box(start.id);
        const fixed = start.port === "out" ? outlet(box) : inlet(box, start.port === "side");
        drag(
            press,
            (event) => {
                this.canvas.element.classList.add("wiring");
                const loose = this.canvas.point(event);
                this.canvas.wires.trail(...(start.port === "out" ? [fixed, loose] : [loose, fixed]));
            },
            (event) => {
                const other = event && this.canvas.boxAt(event);
                const port =
                    event && document.elementFromPoint(event.clientX, event.clientY)?.getAttribute("data-port");
                this.canvas.wires.trail();
                this.#finish(start, other?.id ?? start.id, port ?? undefined);
            },
        );
    }

    /**
     * A wire may end anywhere on a box.
     *
     * @param {Port} start
     * @param {number} id
     * @param {string} [port]
     */
    #finish(start, id, port) {
        const { graph } = this.canvas.draft;
        const [from, to] = (start.port === "out" ? [start.id, id] : [id, start.id]).map((end) => this.canvas.box(end));
        this.arm(null);
        if (!from || !to || from === to) {
            return;
        }
        const fedAlready = graph.wires.some((wire) => wire.to === to.id && !wire.side && wire.from !== from.id);
        const side =
            [start.port, port].includes("side") ||
            (start.port === "out" && !port && to.kind === "join" && from.role === "source" && fedAlready);
        const refusal = objection(graph, from, to, side);
        if (refusal) {
            toast(refusal);
            return;
        }
        connect(graph, from, to, side);
        if (!graph.arranged) {
            tidy(graph);
        }
        this.canvas.draft.edited();
    }
}
