// A SELECT, shown live. It is first sampled, to learn what its columns hold; each kind of view then asks the server
// for only as much of the result as it can show.
import { weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { badge, problem } from "../lib/ui.js";
import { Chart } from "./chart.js";
import { Feed } from "./feed.js";
import { showNumber, showRanking, showTable } from "./plain.js";
import { completeShape, describeColumns, guessKind } from "./shape.js";
import { readStatement } from "./statement.js";

/** @typedef {import("./shape.js").Kind} Kind */
/** @typedef {import("./shape.js").Column} Column */
/** @typedef {import("./shape.js").Shape} Shape */
/**
 * @typedef {object} Editing Gives each row of a table buttons.
 * @property {string} sql The same rows, with more columns at the end that are not shown.
 * @property {number} keyColumns How many.
 * @property {(row: () => import("../../weir/json.js").Row) => HTMLElement[]} actions
 */
/**
 * @typedef {object} View What is left out is guessed.
 * @property {string} sql
 * @property {import("../../weir/json.js").Params} [params]
 * @property {Kind} [kind]
 * @property {string} [x]
 * @property {string[]} [y] For candles: open, high, low and close, or one column to make them from.
 * @property {string} [every] The least time between two updates.
 * @property {string} [series] Empty for none.
 * @property {Editing} [editing]
 * @property {(shape: Shape, columns: Column[]) => void} [onShape] Told what was guessed.
 */
/**
 * @typedef {object} Context What a kind of view is given.
 * @property {Feed} feed
 * @property {import("./statement.js").Statement} statement
 * @property {Column[]} columns
 * @property {boolean} large It has more rows than were sampled.
 * @property {Shape} shape
 * @property {HTMLElement} body
 * @property {Editing} [editing]
 * @property {AbortSignal} signal
 */

/** @type {readonly (readonly [Kind, string])[]} Each with its label. */
export const VIEW_KINDS = [
    ["table", "Table"], ["line", "Line"], ["bar", "Bars"], ["candles", "Candles"], ["number", "Number"],
];

const SAMPLE_ROWS = 200;
const RETRY_MS = 5000; // a table that is missing now may be made later

/** @param {Context} context */
function showShape(context) {
    const { kind, x, y } = context.shape;
    const across = context.columns.find(({ name }) => name === x);
    /** @param {string} advice */
    const advise = (advice) => show(context.body, h("p", { class: "view-message" }, advice));
    if (kind === "table") {
        showTable(context);
    } else if (kind === "number") {
        showNumber(context);
    } else if (y.length === 0) {
        advise("A chart needs a column of numbers. Add one to the query, or show it as a table.");
    } else if (kind === "bar" && across?.type !== "time") {
        showRanking(context);
    } else if (across === undefined || across.type === "text") {
        advise("This chart needs a time or a number to run along. For names, choose bars.");
    } else {
        return new Chart(context, kind, across);
    }
    return null;
}

class LiveView {
    #body = h("div", { class: "view-body" });
    #state = h("div", { class: "view-state" });
    #root = h("div", { class: "view" }, this.#body, this.#state);
    #attempt = new AbortController();
    #timer = 0;
    #feed;
    #view;

    /** @param {HTMLElement} element @param {View} view @param {AbortSignal} signal */
    constructor(element, view, signal) {
        this.#view = view;
        this.#feed = new Feed(view.params ?? null, {
            status: () => this.#showState(),
            fail: (error) => this.#fail(error),
        }, view.every);
        show(element, this.#root);
        if (!signal.aborted) {
            weir().addEventListener("status", () => this.#showState(), { signal });
            signal.addEventListener("abort", () => this.#stop());
            this.#start();
        }
    }

    /** Changed rows received. */
    get rows() {
        return this.#feed.rows;
    }

    get bytes() {
        return this.#feed.bytes;
    }

    get loading() {
        return this.#feed.waiting;
    }

    /** Keeps what is shown, and closes the collections. */
    pause() {
        this.#feed.pause();
    }

    resume() {
        this.#feed.resume();
    }

    #stop() {
        clearTimeout(this.#timer);
        this.#attempt.abort();
        this.#feed.clear();
    }

    #start() {
        const { kind, onShape, editing } = this.#view;
        const statement = readStatement(this.#view.sql);
        const { signal } = this.#attempt = new AbortController();
        const body = this.#body;
        const feed = this.#feed;
        const sample = statement.selects ? `SELECT * FROM (${statement.text}) LIMIT ${SAMPLE_ROWS + 1}` :
            this.#view.sql; // for the server to say what is wrong with it
        let shown = false;
        // While it has too little to go by, the sample stays open.
        feed.watch(sample, ({ columns: names, rows }) => {
            const columns = describeColumns(names, rows);
            const shape = completeShape(columns, { ...this.#view, kind: kind ?? guessKind(columns, rows.length) });
            const blank = columns.filter(({ type }) => type === "unknown");
            const charted = shape.kind !== "table" && shape.kind !== "number";
            const waits = rows.length === 0 || charted && rows.length <= SAMPLE_ROWS && blank.length > 0 &&
                (shape.y.length === 0 || blank.some(({ name }) => name === shape.x));
            if (!waits) {
                feed.clear();
            } else if (shown) {
                return;
            }
            shown = true;
            onShape?.(shape, columns);
            if (waits && charted) {
                show(body, h("p", { class: "view-message" }, "No rows yet. They will show here as they arrive."));
            } else {
                showShape({ feed, statement, columns, large: rows.length > SAMPLE_ROWS, shape, body, editing, signal });
            }
            this.#showState();
        });
    }

    /** @param {unknown} error */
    #fail(error) {
        const { code } = /** @type {{code?: string}} */ (error);
        const shown = problem(error);
        this.#stop();
        if (shown.textContent !== this.#body.textContent) {
            show(this.#body, shown);
        }
        if (code !== "limit" && code !== "syntax") {
            this.#timer = setTimeout(() => this.#start(), RETRY_MS);
        }
        this.#showState();
    }

    #showState() {
        const { paused, waiting } = this.#feed;
        const lost = waiting && !weir().connected;
        const state = paused ? "Paused" : lost ? "Out of date" : waiting ? "Loading" : "";
        this.#root.dataset.state = state;
        if (this.#state.textContent !== state) {
            show(this.#state, state && badge(state, lost ? "warn" : ""));
        }
    }
}

/**
 * Fills an element, whose height should not depend on its contents, and keeps it live until the signal.
 *
 * @param {HTMLElement} element
 * @param {View} view
 * @param {AbortSignal} signal
 */
export const mountView = (element, view, signal) => new LiveView(element, view, signal);
