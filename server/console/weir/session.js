// The connection, which comes back by itself.
import { WeirError, unavailable } from "./error.js";
import { decodeReply, encodeDuration, membersOf } from "./json.js";
import { findFresh } from "./nodes.js";
/** @typedef {import("./error.js").Failure} Failure */
/** @typedef {import("./json.js").Reply} Reply */

/**
 * What a session holds from the first try at sending it until it is removed.
 *
 * @typedef {object} Request
 * @property {() => string} members Gives its JSON members but for the id, each time that it is sent.
 * @property {(reply: Reply) => void} receive
 * @property {() => void} lost It was sent, and the connection is gone. It goes out again unless it removes itself.
 * @property {() => void} closed The session has ended.
 * @property {(failure: Failure) => boolean} [refused] SQL has this. It was not applied: is it to be sent again?
 */

const MAX_REQUESTS = 100_000;
const MAX_SILENT_BEATS = 3;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 5000;
const MAX_SEARCH_DOUBLINGS = 3;

/** @param {number} failures In a row. The spread keeps many pages from coming back at once. */
export function backoffMs(failures) {
    return Math.min(FIRST_RETRY_MS * 2 ** failures, LAST_RETRY_MS) * (1 - Math.random() / 2);
}

/** Requests on one WebSocket after another. Each new one is sent those that are left, in the order they were added. */
export class Session {
    /** @type {Map<number, {request: Request, sent: boolean, refusal?: Failure}>} */
    #entries = new Map();
    /** @type {WebSocket | null} */
    #socket = null;
    #timer = 0; // watches the socket, or without one waits to dial
    #lastId = 0;
    #failures = 0;
    #silentBeats = 0;
    #urls;
    #searchTimer = 0; // not 0 while it looks for a fresh node
    #searches = 0; // in a row
    /** @type {string | null} Where a search has ended. What is held goes there once all SQL is answered. */
    #goal = null;
    #holding = false; // new requests wait behind a refused one, or for a move
    #answeredId = 0; // the latest SQL that may have taken effect
    #heartbeatMs;
    #token;
    #onStatus;
    #onRefusal;
    #heard = false; // on this socket
    /** @type {WeirError | null} Why the server has ended the session. */
    refusal = null;
    connected = false;
    stale = false;
    closed = false;

    /**
     * @param {string[]} urls
     * @param {number} heartbeatMs
     * @param {string | undefined} token
     * @param {() => void} onStatus Called when `connected` or `stale` has changed.
     * @param {() => void} onRefusal
     */
    constructor(urls, heartbeatMs, token, onStatus, onRefusal) {
        this.#urls = urls;
        this.url = urls[0];
        this.#heartbeatMs = heartbeatMs;
        this.#token = token;
        this.#onStatus = onStatus;
        this.#onRefusal = onRefusal;
        this.#dial();
    }

    get hasOtherNodes() {
        return this.#urls.length > 1;
    }

    /** Throws unless a user's request may be added. */
    checkRoom() {
        if (this.closed) {
            throw this.refusal ?? unavailable("the client is closed");
        }
        if (this.#entries.size >= MAX_REQUESTS) {
            throw new WeirError({ code: "limit", message: `at most ${MAX_REQUESTS} requests may be unfinished` });
        }
    }

    /** @param {Request} request */
    add(request) {
        const id = ++this.#lastId;
        this.#entries.set(id, { request, sent: !this.#holding && this.#send(id, request.members) });
        return id;
    }

    /** @param {number} id Its later replies are ignored. */
    remove(id) {
        this.#entries.delete(id);
    }

    /** @param {number} id */
    wasSent(id) {
        return this.#entries.get(id)?.sent ?? false;
    }

    /** @param {Record<string, unknown>} members Of a message that matters to this socket alone, and needs no reply. */
    tell(members) {
        this.#send(++this.#lastId, () => membersOf(members));
    }

    close() {
        this.closed = true;
        const wasConnected = this.#hangUp();
        this.#entries.forEach(({ request }) => request.closed());
        if (wasConnected) {
            this.#onStatus();
        }
    }

    /**
     * @param {number} id
     * @param {() => string} members
     */
    #send(id, members) {
        if (!this.connected || this.#socket?.readyState !== WebSocket.OPEN) {
            return false;
        }
        this.#socket.send(`{"id":${id},${members()}}`);
        return true;
    }

    #dial() {
        this.#socket = new WebSocket(this.url);
        this.#socket.onopen = () => this.#opened();
        this.#socket.onmessage = (event) => this.#receive(decodeReply(event.data));
        this.#socket.onclose = () => this.#lose();
        // Beats are counted and not timed, so that a page that was busy or asleep first reads what has come.
        this.#silentBeats = 0;
        this.#timer = setInterval(() => ++this.#silentBeats > MAX_SILENT_BEATS && this.#lose(), this.#heartbeatMs);
    }

    #opened() {
        this.connected = true;
        this.#silentBeats = 0;
        this.#heard = false;
        if (this.#token !== undefined) {
            this.#socket?.send(JSON.stringify({ token: this.#token }));
        }
        this.tell({ op: "heartbeat", every: encodeDuration(this.#heartbeatMs) });
        this.#sendWaiting();
        this.#onStatus();
    }

    #sendWaiting() {
        for (const [id, entry] of this.#entries) {
            entry.sent ||= this.#send(id, entry.request.members);
            entry.refusal = entry.sent ? undefined : entry.refusal;
        }
    }

    /** @param {Reply & {id?: number}} reply */
    #receive(reply) {
        this.#silentBeats = 0;
        if (reply.event === "heartbeat") {
            this.#failures = 0; // the connection has lasted
        }
        if (reply.event === "error" && reply.id === undefined && reply.error.code === "denied") {
            this.#refuse(reply.error);
            return;
        }
        this.#heard = true;
        if (!this.#keepsBack(reply)) {
            this.#entries.get(reply.id ?? 0)?.request.receive(reply);
        }
        this.#noteStaleness(reply);
        this.#reachGoal();
    }

    /**
     * @param {Reply & {id?: number}} reply
     * @returns {boolean} Whether it refuses SQL that is to be sent again.
     */
    #keepsBack(reply) {
        const id = reply.id ?? 0;
        const entry = this.#entries.get(id);
        if (entry?.request.refused === undefined) {
            return false;
        }
        if (reply.event !== "error" || !reply.error.not_applied) {
            this.#overtake(id);
            return false;
        }
        if (id < this.#answeredId || !entry.request.refused(reply.error)) {
            return false;
        }
        entry.sent = false;
        entry.refusal = reply.error;
        this.#holding = true;
        this.#search();
        return true;
    }

    /** @param {number} id Of SQL that may have taken effect, so that none before it may be sent again. */
    #overtake(id) {
        this.#answeredId = Math.max(this.#answeredId, id);
        for (const [earlier, { request, refusal }] of this.#holding ? this.#entries : []) {
            if (refusal !== undefined && earlier < id) {
                request.receive({ event: "error", error: refusal });
            }
        }
    }

    /** @param {Reply} reply */
    #noteStaleness(reply) {
        if (!this.connected || reply.event === "change" || reply.event === "done" || reply.event === "error") {
            return;
        }
        const wasStale = this.stale;
        this.stale = reply.stale ?? false;
        if (this.stale && this.hasOtherNodes) {
            this.#search();
        } else if (!this.#holding) {
            this.#searches = 0;
        }
        if (this.stale !== wasStale) {
            this.#onStatus();
        }
    }

    #search() {
        if (this.#searchTimer !== 0 || this.#goal !== null) {
            return;
        }
        const timer = setTimeout(async () => {
            const fresh = this.hasOtherNodes ? await findFresh(this.url, this.#urls, this.#heartbeatMs) : null;
            if (this.#searchTimer === timer) {
                this.#searchTimer = 0;
                this.#goal = fresh ?? this.url;
                this.#holding ||= this.#goal !== this.url;
                this.#reachGoal();
            }
        }, backoffMs(Math.min(this.#searches++, MAX_SEARCH_DOUBLINGS)));
        this.#searchTimer = timer;
    }

    /** @returns {number} Its id, or 0. */
    #lastSqlUnderWay() {
        return [...this.#entries].reduce((last, [id, { request, sent }]) => (sent && request.refused ? id : last), 0);
    }

    // To move with SQL under way would leave that in doubt, and to send more would let it pass.
    #reachGoal() {
        const goal = this.#goal;
        if (goal === null || (this.#holding && this.#lastSqlUnderWay() !== 0)) {
            return;
        }
        if (goal !== this.url) {
            this.#failures = 0;
            this.#lose(goal);
            return;
        }
        this.#goal = null;
        this.#holding = false;
        this.#sendWaiting();
        if (this.stale && this.hasOtherNodes) {
            this.#search();
        }
    }

    /** @param {Failure} failure Of the token or the cookie, so trying again would be of no use. */
    #refuse(failure) {
        this.refusal = new WeirError(failure);
        this.closed = true;
        for (const { request, sent } of this.#entries.values()) {
            request.receive({ event: "error", error: { ...failure, outcomeUnknown: sent && this.#heard } });
        }
        this.close();
        this.#onRefusal();
    }

    /** @returns {boolean} Whether it was connected. */
    #hangUp() {
        const wasConnected = this.connected;
        clearTimeout(this.#timer);
        clearTimeout(this.#searchTimer);
        this.#searchTimer = 0;
        this.#goal = null;
        if (this.#socket !== null) {
            this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
            this.#socket.close();
        }
        this.#socket = null;
        this.connected = this.stale = this.#holding = false;
        return wasConnected;
    }

    /** @param {string} next The address to try. */
    #lose(next = this.#urls[(this.#urls.indexOf(this.url) + 1) % this.#urls.length]) {
        this.#overtake(this.#lastSqlUnderWay());
        const wasConnected = this.#hangUp();
        this.url = next;
        this.#timer = setTimeout(() => this.#dial(), backoffMs(Math.floor(this.#failures++ / this.#urls.length)));
        for (const entry of this.#entries.values()) {
            if (entry.sent) {
                entry.request.lost();
            }
            entry.sent = false;
        }
        if (wasConnected) {
            this.#onStatus();
        }
    }
}
