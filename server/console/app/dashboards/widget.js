// One widget's card. Its own run, pause and stop are about this page alone, and change nothing on the server.
import { h, show } from "../lib/dom.js";
import { counted, formatBytes } from "../lib/format.js";
import { tool } from "../lib/ui.js";
import { mountView } from "../views/view.js";

/** @typedef {import("../lib/projects.js").Widget} Widget */
/** @typedef {{rows: number, bytes: number}} Received */

const PUSH_EVERY = "250ms"; // a page of many widgets has to keep up on a slow machine too

/** @param {Received} received */
export const formatReceived = ({ rows, bytes }) =>
    `${counted(rows)} · ${formatBytes(bytes)}`;

/** @param {Received} a @param {Received} b */
export const addReceived = (a, b) => ({ rows: a.rows + b.rows, bytes: a.bytes + b.bytes });

/** @param {Widget} widget */
export function sizeOf({ kind, width, height }) {
    return { width: width ?? (kind === "number" ? 3 : 6), height: height ?? (kind === "number" ? 2 : 4) };
}

/**
 * Equal for two widgets that show the same.
 *
 * @param {Widget} widget
 */
export const contentsOf = ({ sql, kind, x, y, series }) => JSON.stringify([sql, kind, x, y, series]);

export class WidgetCard {
    #body = h("div", { class: "widget-body" });
    #received = h("span", { class: "received" });
    #run = tool("Run this widget", "play", () => this.#choose("running", this.#pause));
    #pause = tool("Pause this widget: keep its picture", "pause", () => this.#choose("paused", this.#run));
    #stop = tool("Stop this widget: clear it", "stop", () => this.#choose("stopped", this.#run));
    #ending = new AbortController();
    /** @type {ReturnType<typeof mountView> | undefined} */
    #view;
    #earlier = { rows: 0, bytes: 0 }; // by views that have ended
    #mode = "running";
    #held = false;
    #frozen = false;

    /** @param {Widget} widget */
    constructor(widget) {
        this.widget = widget;
        this.tools = h("div", { class: "widget-tools" }, this.#run, this.#pause, this.#stop);
        this.head = h("header", {}, h("h2", { title: widget.title }, widget.title), this.#received, this.tools);
        this.element = h("section", { class: "card widget", "aria-label": widget.title }, this.head, this.#body);
    }

    /** @param {Widget} widget With the same title. @param {boolean} held The project is not running. */
    update(widget, held) {
        if (contentsOf(widget) !== contentsOf(this.widget)) {
            this.close();
        }
        this.widget = widget;
        this.#held = held;
        this.element.dataset.kind = widget.kind;
        this.restoreSize();
        this.#follow();
    }

    /** @param {{width: number, height: number}} size */
    resize({ width, height }) {
        this.element.style.setProperty("--width", String(width));
        this.element.style.setProperty("--height", String(height));
    }

    restoreSize() {
        this.resize(sizeOf(this.widget));
    }

    /** @returns {Received} Call it every so often. */
    count() {
        const received = this.#total();
        this.#received.textContent = formatReceived(received);
        this.#follow();
        return received;
    }

    close() {
        this.#earlier = this.#total();
        this.#ending.abort();
        this.#view = undefined;
    }

    #total() {
        return this.#view ? addReceived(this.#earlier, this.#view) : this.#earlier;
    }

    /** @param {string} mode @param {HTMLElement} next Takes the focus from the button that goes. */
    #choose(mode, next) {
        this.#mode = mode;
        if (mode === "stopped") {
            this.close();
            show(this.#body, h("p", { class: "view-message" }, "Stopped on this page. Run it to see it again."));
        }
        this.#follow();
        next.focus();
    }

    /** A view freezes only once it has loaded, so a paused dashboard that is opened has something to show. */
    #follow() {
        this.#run.hidden = this.#mode === "running";
        this.#pause.hidden = this.#mode !== "running";
        this.#stop.hidden = this.#mode === "stopped";
        this.element.dataset.mode = this.#mode;
        if (this.#mode === "stopped") {
            return;
        }
        if (this.#view === undefined) {
            const { sql, kind, x, y, series } = this.widget;
            this.#ending = new AbortController();
            this.#view = mountView(this.#body, { sql, kind, x, y, series, every: PUSH_EVERY }, this.#ending.signal);
            this.#frozen = false;
        }
        const freezes = this.#held || this.#mode === "paused";
        if (freezes && !this.#frozen && !this.#view.loading) {
            this.#frozen = true;
            this.#view.pause();
        } else if (!freezes && this.#frozen) {
            this.#frozen = false;
            this.#view.resume();
        }
    }
}
