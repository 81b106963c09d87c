// A collection: whole pushes, resuming, and waiting for a commit.
import { Copy } from "./copy.js";
import { WeirError, invalid, unavailable } from "./error.js";
import { membersOf } from "./json.js";
import { backoffMs } from "./session.js";
/** @typedef {import("./json.js").Change} Change */
/** @typedef {import("./json.js").Reply} Reply */
/** @typedef {import("./json.js").Row} Row */
/** @typedef {import("./session.js").Session} Session */

/** @typedef {{reset: boolean, changes: Change[]}} Push */

/**
 * @typedef {object} Waiter
 * @property {number | undefined} asked The commit to ask the server about: 0 for the latest, undefined for none.
 * @property {number} seq The commit that the copy must reach. Infinity until the server has said.
 * @property {number} id Of its request.
 * @property {() => void} resolve
 * @property {(error: WeirError) => void} reject
 */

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
    /** @type {Set<Waiter>} */
    #waiters = new Set();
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
        return this.#wait(undefined);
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
        return this.#wait(seq);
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
        this.#waiters.forEach((waiter) => this.#ask(waiter));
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
        this.#waiters.forEach((waiter) => this.#check(waiter));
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
        this.#waiters.forEach((waiter) => this.#check(waiter));
    }

    /**
     * @param {number | undefined} asked
     * @returns {Promise<void>}
     */
    #wait(asked) {
        return new Promise((resolve, reject) => {
            const waiter = { asked, seq: asked === 0 ? Infinity : asked ?? 0, id: 0, resolve, reject };
            if (!this.#check(waiter)) {
                this.#session.checkRoom();
                this.#waiters.add(waiter);
                this.#ask(waiter);
            }
        });
    }

    /** @param {Waiter} waiter */
    #ask(waiter) {
        const members = membersOf({ op: "await", collection: this.#id, seq: waiter.asked });
        this.#session.remove(waiter.id);
        if (waiter.asked === undefined) {
            return;
        }
        waiter.id = this.#session.add({
            members: () => members,
            receive: (reply) => {
                // An error here follows one of the collection's own, after which it asks again or ends.
                if (reply.event === "done") {
                    waiter.seq = reply.seq ?? 0;
                    this.#check(waiter);
                }
            },
            lost: () => (waiter.seq = waiter.asked || Infinity), // a crash can take the latest commit back
            closed: () => this.#end(),
        });
    }

    /**
     * @param {Waiter} waiter
     * @returns {boolean} Whether its wait is over.
     */
    #check(waiter) {
        if (this.#ended) {
            waiter.reject(this.#error ?? unavailable("the collection is closed"));
        } else if (!this.#stale && this.#seq >= waiter.seq) {
            waiter.resolve();
        } else {
            return false;
        }
        this.#waiters.delete(waiter);
        this.#session.remove(waiter.id);
        return true;
    }
}
