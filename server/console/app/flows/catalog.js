// What the server has that a flow can use. Its event "change" says that there is more or less of that, and "peek" that
// some rows have been fetched.
import { USERS_OWN, objectsOf, quoteName, weir } from "../lib/api.js";
import { isSameName } from "../lib/names.js";

/** @typedef {{columns: readonly string[], rows: readonly import("../../weir/json.js").Row[]}} Rows */

const PEEKED_ROWS = 100;
const MAX_EXAMPLES = 20;
const PARTS = `SELECT 'stream' AS kind, name, time_column AS detail FROM weir_streams
    UNION ALL SELECT 'flow', name, NULL FROM weir_flows
    UNION ALL SELECT kind, name, iif(kind = 'source', target, definition) FROM weir_connectors ORDER BY 2`;
const TABLES = `SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND ${USERS_OWN} ORDER BY name`;

export class Catalog extends EventTarget {
    /** @type {Record<string, any>[]} */
    #parts = [];
    /** @type {Map<string, Rows>} */
    #peeks = new Map();
    /** Those of the peeks that are current, or on their way. */
    #fetched = new Set();
    /** @type {string[]} */
    tables = [];

    /**
     * Resolves once it is filled.
     *
     * @param {import("../lib/page.js").Page} page
     */
    follow(page) {
        const parts = page.watch(PARTS, null, { every: "1s" });
        return new Promise((resolve, reject) => {
            parts.addEventListener("error", () => reject(parts.error));
            parts.addEventListener("change", () => this.refresh().then(resolve, reject));
        });
    }

    async refresh() {
        const [parts, tables] = await Promise.all([weir().sql(PARTS), weir().sql(TABLES)]);
        this.#parts = objectsOf(parts);
        this.tables = objectsOf(tables)
            .map(({ name }) => name)
            .filter((name) => this.timeOf(name) === undefined);
        this.#fetched.clear();
        this.dispatchEvent(new Event("change"));
    }

    /** @param {string} kind */
    #of(kind) {
        return this.#parts.filter((part) => part.kind === kind);
    }

    /** @param {string} kind @param {string} name */
    #find(kind, name) {
        return this.#of(kind).find((part) => isSameName(part.name, name));
    }

    /** With those that a source will make when its first row comes. */
    get streams() {
        const awaited = this.#of("source")
            .map(({ detail }) => detail)
            .filter((name) => name && !name.includes(":") && !this.isTable(name) && this.timeOf(name) === undefined);
        return [...new Set([...this.#of("stream").map(({ name }) => name), ...awaited])].filter(
            (name) => !name.startsWith("weir_"),
        );
    }

    get models() {
        const names = (/** @type {{name: string}[]} */ fields) => fields.map(({ name }) => name);
        return this.#of("model").map(({ name, detail }) => ({
            name,
            inputs: names(JSON.parse(detail).inputs),
            outputs: names(JSON.parse(detail).outputs),
        }));
    }

    /** @param {string} kind @returns {string[]} */
    names(kind) {
        return this.#of(kind).map(({ name }) => name);
    }

    /**
     * The sources that fill it.
     *
     * @param {string} stream
     */
    fillers(stream) {
        return this.#of("source")
            .filter(({ detail }) => detail === stream)
            .map(({ name }) => name);
    }

    /**
     * Its JSON form, in which secrets are hidden.
     *
     * @param {string} name
     */
    sink(name) {
        return JSON.parse(this.#find("sink", name)?.detail ?? "null");
    }

    /** @param {string} name */
    isTable(name) {
        return this.tables.some((each) => isSameName(each, name));
    }

    /**
     * Undefined unless it is a stream.
     *
     * @param {string} name
     */
    timeOf(name) {
        return this.#find("stream", name)?.detail;
    }

    /**
     * Some recent rows of a stream or table. It has none until they are fetched.
     *
     * @param {string} name
     * @returns {Rows}
     */
    peek(name) {
        const known = this.#peeks.get(name) ?? { columns: [], rows: [] };
        if (!this.#fetched.has(name) && (this.isTable(name) || this.timeOf(name))) {
            this.#fetched.add(name);
            weir()
                .sql(this.recentRows(name, PEEKED_ROWS))
                .then(
                    (rows) => {
                        this.#peeks.set(name, rows);
                        this.dispatchEvent(new Event("peek"));
                    },
                    () => this.#fetched.delete(name),
                );
        }
        return known;
    }

    /** @param {string} name @param {number} count @param {string | null} [time] For a table, which has none. */
    recentRows(name, count, time = this.timeOf(name)) {
        return `SELECT * FROM ${quoteName(name)}${time ? ` ORDER BY ${quoteName(time)} DESC` : ""} LIMIT ${count}`;
    }

    /**
     * Texts that a column of this name has had.
     *
     * @param {string[]} streams
     * @param {string} column
     */
    examples(streams, column) {
        const values = streams
            .map((name) => this.peek(name))
            .flatMap(({ columns, rows }) => rows.map((row) => row[columns.indexOf(column)]));
        return [...new Set(values.flatMap((value) => (typeof value === "string" ? value : [])))]
            .slice(0, MAX_EXAMPLES)
            .sort();
    }
}
