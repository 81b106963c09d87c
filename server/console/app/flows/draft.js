// The flow that is being edited. Its picture is the definition, and its text follows from that; typed text is read
// into a new picture. Events: "change" after an edit, "select", and "check" once the server's findings are in.
import { capitalize } from "../lib/format.js";
import { dryRun, findIssues, issueOf, noFindings, ownIssues } from "./check.js";
import { before, emptyGraph, lineOf, partsOf, stagesOf } from "./graph.js";
import { tidy } from "./layout.js";
import { inherit, readFlow } from "./reading.js";
import { isView } from "./results.js";
import { freeName } from "./sql.js";
import { branchOf, writeFlow, writeSteps } from "./text.js";

/** @typedef {import("./graph.js").Box} Box */
/**
 * @typedef {object} Saved The flow as the server has it.
 * @property {string} sql
 * @property {string[]} steps As the editor writes them.
 * @property {string[]} made The targets that exist only for its tables, charts and alerts.
 * @property {string[]} sinks
 * @property {string[]} titles Of its widgets.
 * @property {string} snapshot
 */

const CHECK_DELAY_MS = 120;
const MAX_UNDO_STEPS = 100;
const TYPING_MS = 800; // edits of one box that come this close are undone together

export class Draft extends EventTarget {
    graph = emptyGraph();
    line = lineOf(this.graph);
    findings = noFindings();
    name = "";
    /** Until the user types a name, it follows the first source. */
    named = false;
    /** @type {Record<string, string>} Without `meta`. */
    options = {};
    /** @type {Record<string, unknown>} What others keep in the flow's `meta`. */
    meta = {};
    /** @type {Saved | null} */
    saved = null;
    /** @type {Box | undefined} */
    selected;
    /** Text as it was typed. It stands while the picture is written as `of`, which is null if it gave no picture. */
    #typed = { text: "", of: /** @type {string | null} */ ("") };
    /** @type {{kind: string, model: any}[]} Outlasts text that lacks its INTO for a moment. */
    #knownResults = [];
    /** @type {string[]} */
    #history = [];
    #lastEdit = { at: 0, of: /** @type {unknown} */ (null) };
    #checks = 0;
    #checking = Promise.resolve();

    /** @param {import("./catalog.js").Catalog} catalog */
    constructor(catalog) {
        super();
        this.catalog = catalog;
        catalog.addEventListener("change", () => this.#check());
    }

    get text() {
        const written = this.graph.boxes.length > 0 ? writeFlow(this.line) : "";
        return this.unreadable || this.#typed.of === written ? this.#typed.text : written;
    }

    /** Whether the typed text is no flow, so that the picture is behind it. */
    get unreadable() {
        return this.#typed.of === null;
    }

    get snapshot() {
        return JSON.stringify({ graph: this.graph, typed: this.#typed, options: this.options });
    }

    get dirty() {
        return this.saved ? this.saved.snapshot !== this.snapshot : this.text !== "";
    }

    get canUndo() {
        return this.#history.length > 1;
    }

    /**
     * Call after any change to the picture.
     *
     * @param {unknown} [of] What is being typed into.
     */
    edited(of) {
        this.#typed = this.unreadable && of !== "text" ? { text: "", of: "" } : this.#typed;
        this.#derive();
        const now = performance.now();
        if (of !== undefined && of === this.#lastEdit.of && now - this.#lastEdit.at < TYPING_MS && this.canUndo) {
            this.#history.pop();
        }
        this.#lastEdit = { at: now, of };
        this.#history = [
            ...this.#history.filter((each, i, all) => i + 1 < all.length || each !== this.snapshot),
            this.snapshot,
        ].slice(-MAX_UNDO_STEPS);
        this.#announce();
    }

    undo() {
        if (this.canUndo) {
            this.#history.pop();
            const { graph, typed, options } = JSON.parse(this.#history[this.#history.length - 1]);
            [this.graph, this.#typed, this.options] = [graph, typed, options];
            this.#derive();
            this.select(this.graph.boxes.find(({ id }) => id === this.selected?.id));
            this.#announce();
        }
    }

    /** @param {string} text @param {{kind: string, model: any}[]} [results] As `readFlow` takes them. */
    read(text, results = this.#knownResults) {
        const fresh = readFlow(text, results);
        const place = partsOf(this.graph).findIndex((box) => box === this.selected);
        if (fresh !== null) {
            this.graph = inherit(this.graph, fresh);
            this.findings = { ...noFindings(), targets: this.findings.targets };
            this.#derive();
            if (!this.graph.arranged) {
                tidy(this.graph);
            }
            this.select(partsOf(this.graph)[place]);
        }
        this.#typed = { text, of: fresh && (fresh.boxes.length > 0 ? writeFlow(this.line) : "") };
    }

    /** @param {Box | undefined} box */
    select(box) {
        if (box !== this.selected) {
            this.selected = box;
            this.dispatchEvent(new Event("select"));
        }
    }

    /** Resolves when the findings are those of the picture as it is. */
    async settled() {
        for (let awaited; awaited !== this.#checking;) {
            await (awaited = this.#checking);
        }
    }

    /**
     * Of the rows that reach it.
     *
     * @param {Box} box
     */
    columnsAt(box) {
        return this.findings.columns.get(before(this.graph, box)[0]?.id) ?? [];
    }

    /** @param {Box} result */
    targetOf(result) {
        return this.findings.targets.get(result.model.name.toLowerCase());
    }

    /**
     * Of its widget.
     *
     * @param {Box} result
     */
    titleOf(result) {
        const titleOf = (/** @type {Box} */ { model }) => model.title || capitalize(this.name.replaceAll("_", " "));
        const twins = this.line.results.filter((each) => isView(each) && titleOf(each) === titleOf(result));
        return twins.indexOf(result) > 0 ? `${titleOf(result)} ${twins.indexOf(result) + 1}` : titleOf(result);
    }

    /**
     * The place of the box's step in the running flow, or -1 if it or one before it has changed.
     *
     * @param {Box} box
     */
    runningStep(box) {
        const place = stagesOf(this.line).findIndex((boxes) => boxes.includes(box));
        return place >= 0 &&
            writeSteps(this.line)
                .slice(0, place + 1)
                .every((text, i) => text === this.saved?.steps[i])
            ? place
            : -1;
    }

    /**
     * A name for a new stream.
     *
     * @param {string} suffix
     * @param {string[]} [others]
     */
    freeTarget(suffix, others = this.line.results.map(({ model }) => model.name)) {
        const stem =
            this.name
                .toLowerCase()
                .replace(/[^\p{L}\p{M}\p{N}]+/gu, "_")
                .replace(/^(_|weir_|sqlite_)+|_$/g, "") || "flow";
        return freeName(`${stem}_${suffix}`, [
            ...others,
            ...["stream", "sink"].flatMap((kind) => this.catalog.names(kind)),
            ...this.catalog.tables,
        ]);
    }

    /** Tables and charts read a stored result that gets the same rows, or else share a target of their own. */
    #nameTargets() {
        const { results } = this.line;
        const stores = results.filter(({ kind }) => kind === "store").map(({ model }) => model);
        const shared = new Map(stores.filter(({ stream }) => !stream).map((model) => [branchOf(model), model.name]));
        const taken = stores.map(({ name }) => name);
        for (const box of results.filter(({ kind }) => kind !== "store")) {
            const { model } = box;
            const kept = this.saved?.made.includes(model.name) && !taken.includes(model.name) && model.name;
            model.name =
                kept ||
                (isView(box) && shared.get(branchOf(model))) ||
                this.freeTarget(isView(box) ? "results" : "alerts", taken);
            taken.push(model.name);
            if (isView(box)) {
                shared.set(branchOf(model), model.name);
            }
        }
    }

    #derive() {
        this.line = lineOf(this.graph);
        if (!this.named) {
            this.name = freeName(
                this.line.sources.length > 0 ? `${this.line.sources[0].model.name}_flow` : "flow",
                this.catalog.names("flow"),
            );
        }
        for (const join of this.graph.boxes.filter(({ kind }) => kind === "join")) {
            const other = before(this.graph, join, true)[0]?.model.name ?? "";
            if (other !== join.model.other) {
                join.model.how = this.catalog.isTable(other)
                    ? "table"
                    : join.model.how === "latest"
                      ? "latest"
                      : "within";
                join.model.other = other;
            }
        }
        this.#nameTargets();
        this.#knownResults = this.line.results.length > 0 ? this.line.results : this.#knownResults;
    }

    #announce() {
        // The server's findings stay until it answers again.
        const kept = [...this.findings.issues].filter(([, issue]) => issue.step !== undefined);
        this.findings.issues = new Map([...kept, ...ownIssues(this)]);
        this.#check();
        this.dispatchEvent(new Event("change"));
    }

    async #find() {
        try {
            if (!this.unreadable) {
                return await findIssues(this);
            }
            const { error, failed_step: step } = await dryRun(this.name, this.text);
            const issue = issueOf(error ?? { message: "write each name plainly or in double quotes" });
            return { ...noFindings(), general: { ...issue, step: step ? step - 1 : undefined } };
        } catch (error) {
            return { ...this.findings, general: issueOf(/** @type {Error} */ (error)) };
        }
    }

    #check() {
        const number = ++this.#checks;
        this.#checking = new Promise((resolve) =>
            setTimeout(resolve, this.#lastEdit.of === undefined ? 0 : CHECK_DELAY_MS),
        ).then(async () => {
            const findings = number === this.#checks && (await this.#find());
            if (findings && number === this.#checks) {
                this.findings = findings;
                this.dispatchEvent(new Event("check"));
            }
        });
    }
}
