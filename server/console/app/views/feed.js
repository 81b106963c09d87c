// The collections of one view, which pause, fail and end together.
import { weir } from "../lib/api.js";

/** @typedef {import("../lib/api.js").Collection} Collection */
/** @typedef {import("../../weir/json.js").Params} Params */
/** @typedef {{sql: string, receive: (result: Collection) => void, collection: Collection | null}} Query */

const PUSH_EVERY = "100ms";

/** @param {string} _ @param {unknown} value As long as on the wire, where JSON.stringify would fail or swell. */
function asSent(_, value) {
    if (value instanceof Uint8Array) {
        return { base64: " ".repeat(Math.ceil(value.length / 3) * 4) };
    }
    return typeof value === "bigint" ? Number(value) : value;
}

export class Feed {
    /** @type {Set<Query>} */
    #queries = new Set();
    #params;
    #listener;
    #every;
    paused = false;
    /** Changed rows received. */
    rows = 0;
    /** Their size as JSON. */
    bytes = 0;

    /**
     * @param {Params} params Of every query.
     * @param {{status: () => void, fail: (error: unknown) => void}} listener
     * @param {string} every The least time between two pushes.
     */
    constructor(params, listener, every = PUSH_EVERY) {
        this.#every = every;
        this.#params = params;
        this.#listener = listener;
    }

    /** True while some query has yet to get its result, or to catch up. */
    get waiting() {
        return [...this.#queries].some(({ collection }) => collection?.stale);
    }

    /**
     * @param {string} sql
     * @param {(result: Collection) => void} receive Called after each push.
     * @returns {() => void} Ends it.
     */
    watch(sql, receive) {
        /** @type {Query} */
        const query = { sql, receive, collection: null };
        this.#queries.add(query);
        if (!this.paused) {
            this.#open(query);
        }
        this.#listener.status();
        return () => {
            query.collection?.close();
            this.#queries.delete(query);
            this.#listener.status();
        };
    }

    /**
     * Unlike plain SQL, this cannot write, and outlasts a lost connection.
     *
     * @param {string} sql
     * @param {(result: Collection) => void} receive Called with the first result only.
     */
    once(sql, receive) {
        const end = this.watch(sql, (result) => {
            end();
            receive(result);
        });
        return end;
    }

    pause() {
        this.paused = true;
        for (const query of this.#queries) {
            query.collection?.close();
            query.collection = null;
        }
        this.#listener.status();
    }

    resume() {
        this.paused = false;
        this.#queries.forEach((query) => query.collection ?? this.#open(query));
        this.#listener.status();
    }

    clear() {
        this.#queries.forEach(({ collection }) => collection?.close());
        this.#queries.clear();
    }

    /** @param {Query} query */
    #open(query) {
        const collection = query.collection = weir().watch(query.sql, this.#params, { every: this.#every });
        collection.addEventListener("status", this.#listener.status);
        collection.addEventListener("error", () => this.#listener.fail(collection.error));
        collection.addEventListener("change", (event) => {
            const { changes } = /** @type {CustomEvent<{changes: unknown[]}>} */ (event).detail;
            this.rows += changes.length;
            this.bytes += new TextEncoder().encode(JSON.stringify(changes, asSent)).length;
            try {
                query.receive(collection);
            } catch (error) {
                this.#listener.fail(error);
            }
        });
    }
}
