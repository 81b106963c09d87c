/**
 * Weir's client for browsers: SQL and any number of live collections on one WebSocket. docs/browser.md is its manual.
 *
 *     import { connect } from "/weir.js";
 *
 *     const prices = connect().watch("SELECT symbol, price FROM quotes ORDER BY symbol");
 *     prices.addEventListener("change", () => draw(prices.rows));
 *
 * @license MIT
 */
import { Collection } from "./weir/collection.js";
import { WeirError, invalid, unavailable } from "./weir/error.js";
import { encodeDuration, encodeQuery, isPlainObject } from "./weir/json.js";
import { Session } from "./weir/session.js";
import { runSql } from "./weir/sql.js";
/** @typedef {import("./weir/json.js").Duration} Duration */
/** @typedef {import("./weir/json.js").Params} Params */

export { WeirError };

const MAX_TIMER_MS = 2 ** 31 - 1;
const MIN_HEARTBEAT_MS = 100;

/**
 * A connection that comes back by itself. Its event "status" says that `connected` or `stale` has changed, and "error"
 * that the server has refused or revoked its token, which closes it.
 */
class Client extends EventTarget {
    #session;
    #waitMs;

    /**
     * @param {string[]} urls
     * @param {number} heartbeatMs
     * @param {number} waitMs
     * @param {string | undefined} token
     */
    constructor(urls, heartbeatMs, waitMs, token) {
        super();
        this.#session = new Session(urls, heartbeatMs, token, () => this.dispatchEvent(new Event("status")),
            () => this.dispatchEvent(new Event("error")));
        this.#waitMs = waitMs;
    }

    get error() {
        return this.#session.refusal;
    }

    get connected() {
        return this.#session.connected;
    }

    /** Whether it is connected to a node that has lost touch with its cluster. */
    get stale() {
        return this.#session.stale;
    }

    /**
     * Runs SQL as one transaction, after all that this client was given before. It takes effect once at most.
     *
     * @param {string} sql
     * @param {Params} params
     * @param {{timeout?: Duration, signal?: AbortSignal}} options
     */
    async sql(sql, params = null, { timeout, signal, ...unknown } = {}) {
        refuseOptions(unknown);
        this.#session.checkRoom();
        if (signal?.aborted) {
            throw unavailable("the request was cancelled: the SQL was not sent");
        }
        const members = encodeQuery({ op: "sql", sql, timeout: encodeDuration(timeout) }, params);
        return runSql(this.#session, members, this.#waitMs, signal);
    }

    /**
     * @param {string} sql A SELECT.
     * @param {Params} params
     * @param {{timeout?: Duration, every?: Duration, durable?: boolean}} options
     */
    watch(sql, params = null, { timeout, every, durable, ...unknown } = {}) {
        refuseOptions(unknown);
        this.#session.checkRoom();
        const members = { op: "watch", sql, timeout: encodeDuration(timeout), every: encodeDuration(every), durable };
        return new Collection(this.#session, encodeQuery(members, params));
    }

    /** Closes every collection, and rejects the SQL that has no reply yet. */
    close() {
        this.#session.close();
    }
}

/** @param {object} unknown */
function refuseOptions(unknown) {
    const [name] = Object.keys(unknown);
    if (name !== undefined) {
        throw invalid(`there is no option "${name}"`);
    }
}

/** @param {string} server */
function socketUrl(server) {
    if (!/^(http|ws)s?:\/\//.test(server)) {
        throw invalid(`the server "${server}" is not a URL such as "http://127.0.0.1:7413"`);
    }
    return new URL("v1/ws", server).href.replace(/^http/, "ws");
}

/**
 * Returns at once, and connects in the background.
 *
 * @param {object} [options]
 * @param {string | URL | (string | URL)[]} [options.server] Such as "http://127.0.0.1:7413", or a list of a cluster's
 *     nodes. By default, where this module came from.
 * @param {string} [options.token] For a server that has users. Its own pages may use the cookie of a sign-in instead.
 * @param {number} [options.heartbeatMs] A connection that is silent for three of these is taken for dead.
 * @param {number} [options.waitMs] How long SQL waits for a connection, and for a node that takes it.
 */
export function connect(options = {}) {
    if (!isPlainObject(options)) {
        throw invalid('connect takes an object, such as {server: "http://127.0.0.1:7413"}');
    }
    const { server = import.meta.url, token, heartbeatMs = 5000, waitMs = 30_000, ...unknown } = options;
    refuseOptions(unknown);
    const urls = [...new Set(String(server).split(/,\s*/).map(socketUrl))];
    if (!(heartbeatMs >= MIN_HEARTBEAT_MS && heartbeatMs <= MAX_TIMER_MS && waitMs >= 0)) {
        throw invalid(`heartbeatMs must be a number from ${MIN_HEARTBEAT_MS}, and waitMs one from 0`);
    }
    if (token !== undefined && typeof token !== "string") {
        throw invalid("the token must be a string");
    }
    return new Client(urls, heartbeatMs, Math.min(waitMs, MAX_TIMER_MS), token);
}
