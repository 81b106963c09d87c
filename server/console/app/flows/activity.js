// How the saved flow is doing: its state, and the rate at each step. Its event "change" comes about once a second.
import { objectsOf } from "../lib/api.js";
import { counted, formatCount } from "../lib/format.js";

const TICK_MS = 1000;
const READINGS = 4; // a rate is over this many, so that a window that fires now and then does not flicker

export class Activity extends EventTarget {
    /** @type {Record<string, any> | undefined} Its row of weir_flows. */
    flow;
    /** @type {{at: number, counts: number[]}[]} */
    #readings = [];
    #following = false;

    /** @param {import("./draft.js").Draft} draft */
    constructor(draft) {
        super();
        this.draft = draft;
    }

    /**
     * Call whenever the flow has been saved.
     *
     * @param {import("../lib/page.js").Page} page
     */
    follow(page) {
        this.#readings = [];
        if (this.#following) {
            return;
        }
        this.#following = true;
        const rows = page.watch("SELECT state, last_error, steps FROM weir_flows WHERE name = ?", [this.draft.name], {
            every: "250ms",
        });
        const timer = setInterval(() => this.#read(rows.stale), TICK_MS);
        page.onLeave(() => clearInterval(timer));
        rows.addEventListener("change", () => {
            const before = this.flow;
            [this.flow] = objectsOf(rows);
            if (before?.state !== this.flow?.state) {
                this.#read(false);
            }
        });
    }

    /** @param {boolean} stale */
    #read(stale) {
        /** @type {{rows_in: number, rows_out: number}[]} */
        const steps = JSON.parse(this.flow?.steps ?? "[]");
        const counts = steps.map((step, i) => (i + 1 === steps.length ? step.rows_in : step.rows_out));
        const kept = this.#readings.filter(
            (reading) =>
                reading.counts.length === counts.length && reading.counts.every((count, i) => count <= counts[i]),
        );
        this.#readings = stale ? [] : [...kept, { at: performance.now(), counts }].slice(-READINGS);
        this.dispatchEvent(new Event("change"));
    }

    /**
     * Empty for a box that does not run, and for one whose step's count is not its own.
     *
     * @param {import("./graph.js").Box} box
     */
    rateOf(box) {
        const step = this.draft.runningStep(box);
        const [first, last] = [this.#readings[0], this.#readings[this.#readings.length - 1]];
        const shared = box.role === "result" && box.model.gets !== "all";
        if (last?.counts[step] === undefined || shared) {
            return "";
        }
        const rate = ((last.counts[step] - first.counts[step]) * 1000) / (last.at - first.at);
        const together = box.role === "source" && this.draft.line.sources.length > 1 ? " in all" : "";
        return (
            (rate > 0
                ? `${formatCount(rate < 10 ? rate : Math.round(rate))}/s`
                : counted(last.counts[step])) + together
        );
    }
}
