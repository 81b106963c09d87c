// The connection, which comes back by itself.
import { WeirError, unavailable } from "./error.js";
import { decodeReply, encodeDuration, membersOf } from "./json.js";
/** @typedef {import("./json.js").Reply} Reply */

/**
 * What a session holds from the first try at sending it until it is removed.
 *
 * @typedef {object} Request
 * @property {() => string} members Gives its JSON members but for the id, each time that it is sent.
 * @property {(reply: Reply) => void} receive
 * @property {() => void} lost It was sent, and the connection is gone. It goes out again unless it removes itself.
 * @property {() => void} closed The session has ended.
 */

const MAX_REQUESTS = 100_000;
const MAX_SILENT_BEATS = 3;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 5000;

/** @param {number} failures In a row. The spread keeps many pages from coming back at once. */
export function backoffMs(failures) {
    return Math.min(FIRST_RETRY_MS * 2 ** failures, LAST_RETRY_MS) * (1 - Math.random() / 2);
}

/** Requests on one WebSocket after another. Each new one is sent those that are left, in the order they were added. */
export class Session {
    /** @type {Map<number, {request: Request, sent: boolean}>} */
    #entries = new Map();
    /** @type {WebSocket | null} */
    #socket = null;
    #timer = 0; // watches the socket, or without one waits to dial
    #lastId = 0;
    #failures = 0;
    #silentBeats = 0;
    #heartbeatMs;
    #token;
    #onStatus;
    #onRefusal;
    #heard = false; // on this socket
    /** @type {WeirError | null} Why the server has ended the session. */
    refusal = null;
    connected = false;
    closed = false;

    /**
     * @param {string} url
     * @param {number} heartbeatMs
     * @param {string | undefined} token
     * @param {() => void} onStatus Called when `connected` has changed.
     * @param {() => void} onRefusal
     */
    constructor(url, heartbeatMs, token, onStatus, onRefusal) {
        this.url = url;
        this.#heartbeatMs = heartbeatMs;
        this.#token = token;
        this.#onStatus = onStatus;
        this.#onRefusal = onRefusal;
        this.#dial();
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
        this.#entries.set(id, { request, sent: this.#send(id, request.members) });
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
        this.#entries.forEach((entry, id) => (entry.sent = this.#send(id, entry.request.members)));
        this.#onStatus();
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
        this.#entries.get(reply.id ?? 0)?.request.receive(reply);
    }

    /** @param {import("./error.js").Failure} failure Of the token or the cookie, so trying again would be of no use. */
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
        if (this.#socket !== null) {
            this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
            this.#socket.close();
        }
        this.#socket = null;
        this.connected = false;
        return wasConnected;
    }

    #lose() {
        const wasConnected = this.#hangUp();
        this.#timer = setTimeout(() => this.#dial(), backoffMs(this.#failures++));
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
