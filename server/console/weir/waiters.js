// Those who wait until a collection shows a commit.
import { membersOf } from "./json.js";
/** @typedef {import("./error.js").WeirError} WeirError */
/** @typedef {import("./session.js").Session} Session */

/**
 * @typedef {object} Waiter
 * @property {number | undefined} asked The commit to ask the server about: 0 for the latest, undefined for none.
 * @property {number} seq The commit that the copy must reach. Infinity until the server has said.
 * @property {number} id Of its request.
 * @property {() => void} resolve
 * @property {(error: WeirError) => void} reject
 */

export class Waiters {
    /** @type {Set<Waiter>} */
    #all = new Set();
    /** @type {WeirError | null} */
    #ending = null;
    #collection = 0;
    #session;
    #shows;
    #onClosed;

    /**
     * @param {Session} session
     * @param {(seq: number) => boolean} shows Whether the copy is current, and has reached this commit.
     * @param {() => void} onClosed The session has ended.
     */
    constructor(session, shows, onClosed) {
        this.#session = session;
        this.#shows = shows;
        this.#onClosed = onClosed;
    }

    /**
     * @param {number | undefined} asked
     * @returns {Promise<void>}
     */
    add(asked) {
        return new Promise((resolve, reject) => {
            const waiter = { asked, seq: asked === 0 ? Infinity : asked ?? 0, id: 0, resolve, reject };
            if (!this.#check(waiter)) {
                this.#session.checkRoom();
                this.#all.add(waiter);
                this.#ask(waiter);
            }
        });
    }

    /** @param {number} collection The id under which it has just been opened. */
    askAll(collection) {
        this.#collection = collection;
        this.#all.forEach((waiter) => this.#ask(waiter));
    }

    checkAll() {
        this.#all.forEach((waiter) => this.#check(waiter));
    }

    /** @param {WeirError} reason For those who wait, and any who come later. */
    end(reason) {
        this.#ending = reason;
        this.checkAll();
    }

    /** @param {Waiter} waiter */
    #ask(waiter) {
        const members = membersOf({ op: "await", collection: this.#collection, seq: waiter.asked });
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
            closed: this.#onClosed,
        });
    }

    /**
     * @param {Waiter} waiter
     * @returns {boolean} Whether its wait is over.
     */
    #check(waiter) {
        if (this.#ending !== null) {
            waiter.reject(this.#ending);
        } else if (this.#shows(waiter.seq)) {
            waiter.resolve();
        } else {
            return false;
        }
        this.#all.delete(waiter);
        this.#session.remove(waiter.id);
        return true;
    }
}
