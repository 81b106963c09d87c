// A collection: whole pushes, and resuming.
import { Copy } from "./copy.js";
import { WeirError, invalid, unavailable } from "./error.js";
import { backoffMs } from "./session.js";
import { Waiters } from "./waiters.js";
/** @typedef {import("./json.js").Change} Change */
/** @typedef {import("./json.js").Reply} Reply */
/** @typedef {import("./json.js").Row} Row */
/** @typedef {import("./session.js").Session} Session */

/** @typedef {{reset: boolean, changes: Change[]}} Push */

/**
 * The result of a SELECT, kept current. Its events are "change", whose `detail` is a Push; "status", when `stale` has
 * changed; and "error", whose `detail` is the WeirError that has ended it.
 */
export class Collection extends EventTarget {
    #copy = new Copy([], false);
    /** @type {Row[] | null} */
    #rows = null;
    /** @type {{fresh: Copy | null, parts: Change[][]}} The push that is arriving. */
    #arriving = { fresh: null, parts: [] };
    #waiters;
    /** @type {WeirError | null} */
    #error = null;
    #ended = false;
    #stale = true;
    #nodeIsStale = false; // as its last reset or progress said
    #seq = 0;
    #token = "";
    #id = 0;
    #timer = 0;
    #failures = 0;
    #session;
    #members;

    /**
     * @param {Session} session
     * @param {string} members
     */
    constructor(session, members) {
        super();
        this.#session = session;
        this.#members = members;
        this.#waiters = new Waiters(session, (seq) => !this.#stale && this.#seq >= seq, () => this.#end());
        this.#open();
    }

    get columns() {
        return this.#copy.columns;
    }

    get ordered() {
        return this.#copy.ordered;
    }

    get size() {
        return this.#copy.places.size;
    }

    /** All rows, in order. The array is made when it is first read after a push, and a later push leaves it alone. */
    get rows() {
        this.#rows ??= [...this];
        return this.#rows;
    }

    /** The commit at which the copy is the query's result. */
    get seq() {
        return this.#seq;
    }

    /** True until the first result is whole, from a loss until it has caught up, on a stale node, and once ended. */
    get stale() {
        return this.#stale;
    }

    /** What ended the collection, or null. */
    get error() {
        return this.#error;
    }

    /** @param {string} id */
    get(id) {
        return this.#copy.places.get(id)?.row;
    }

    /** @returns {Generator<[string, Row]>} Each id and row, in order. */
    *entries() {
        const { head } = this.#copy;
        for (let place = head.next; place !== head; place = place.next) {
            yield [place.id, place.row];
        }
    }

    *[Symbol.iterator]() {
        for (const [, row] of this.entries()) {
            yield row;
        }
    }

    /** Resolves once the copy is not stale. */
    ready() {
        return this.#waiters.add(undefined);
    }

    /**
     * Resolves once the copy shows a commit.
     *
     * @param {number} seq By default the latest, which includes every write that this client was given before.
     */
    async sync(seq = 0) {
        if (!Number.isSafeInteger(seq) || seq < 0) {
            throw invalid(`${seq} is not the seq of a commit`);
        }
        return this.#waiters.add(seq);
    }

    /** The rows stay as they are, and no more events come. */
    close() {
        if (this.#session.wasSent(this.#id)) {
            this.#session.tell({ op: "close", collection: this.#id });
        }
        this.#end();
    }

    #open() {
        this.#id = this.#session.add({
            members: () => `${this.#members},"resume":${JSON.stringify(this.#token)}`,
            receive: (reply) => this.#receive(reply),
            lost: () => this.#lose(),
            closed: () => this.#end(),
        });
        this.#waiters.askAll(this.#id);
    }

    /** @param {Reply} reply */
    #receive(reply) {
        if (reply.event === "reset" || reply.event === "progress") {
            this.#nodeIsStale = reply.stale ?? false;
        }
        if (reply.event === "reset") {
            // It may come in the middle of a push, which is then dropped.
            this.#arriving = { fresh: new Copy(reply.columns, reply.ordered), parts: [] };
        } else if (reply.event === "change") {
            this.#arriving.parts.push(reply.changes);
            if (this.#arriving.fresh !== null && this.#nodeIsStale && reply.seq < this.#seq) {
                this.#session.tell({ op: "close", collection: this.#id });
                this.#fail(unavailable("the node is behind the copy, which it would take back in time"));
            } else if (!reply.more) {
                this.#advance(reply.seq, reply.token, this.#applyPush());
            }
        } else if (reply.event === "progress") {
            this.#advance(reply.seq, undefined, null);
        } else if (reply.event === "error") {
            this.#fail(new WeirError(reply.error));
        }
    }

    /** @returns {Push} */
    #applyPush() {
        const { fresh, parts } = this.#arriving;
        const changes = parts.flat();
        this.#arriving = { fresh: null, parts: [] };
        this.#copy = fresh ?? this.#copy;
        this.#rows = null;
        changes.forEach((change) => this.#copy.apply(change));
        return { reset: fresh !== null, changes };
    }

    /**
     * @param {number} seq
     * @param {string | undefined} token
     * @param {Push | null} push Null for a progress.
     */
    #advance(seq, token, push) {
        const wasStale = this.#stale;
        this.#seq = seq;
        this.#token = token ?? this.#token;
        if (push === null || push.reset) { // after a resume, a progress ends the backlog
            this.#stale = this.#nodeIsStale;
            this.#failures = 0;
        }
        this.#waiters.checkAll();
        if (push !== null) {
            this.dispatchEvent(new CustomEvent("change", { detail: push }));
        }
        if (this.#stale !== wasStale && !this.#ended) {
            this.dispatchEvent(new Event("status"));
        }
    }

    #lose() {
        this.#arriving = { fresh: null, parts: [] };
        if (!this.#stale) {
            this.#stale = true;
            this.dispatchEvent(new Event("status"));
        }
    }

    /** @param {WeirError} error */
    #fail(error) {
        if (error.code === "unavailable") {
            // The server is stopping or short of something, and the query is not at fault.
            this.#session.remove(this.#id);
            this.#timer = setTimeout(() => this.#reopen(), backoffMs(this.#failures++));
            this.#lose();
            return;
        }
        const wasStale = this.#stale;
        this.#error = error;
        this.#end();
        if (!wasStale) {
            this.dispatchEvent(new Event("status"));
        }
        this.dispatchEvent(new CustomEvent("error", { detail: error }));
    }

    #reopen() {
        if (this.#session.closed) {
            this.#end();
        } else {
            this.#open();
        }
    }

    #end() {
        this.#ended = this.#stale = true;
        clearTimeout(this.#timer);
        this.#session.remove(this.#id);
        this.#waiters.end(this.#error ?? unavailable("the collection is closed"));
    }
}
