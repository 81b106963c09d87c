// The server: one WebSocket for SQL and collections, the REST routes, and quoting for SQL that the console writes.
import { WeirError, connect } from "../../weir.js";

/** @type {ReturnType<typeof connect> | undefined} */
let client;

/** Its event "ended" says that the server no longer knows who this is. */
export const rights = new EventTarget();

/** Connects when it is first called, so that nothing is asked of the server before the user has signed in. */
export function weir() {
    if (client === undefined) {
        client = connect();
        client.addEventListener("error", () => rights.dispatchEvent(new Event("ended")));
    }
    return client;
}

/** @typedef {ReturnType<ReturnType<typeof connect>["watch"]>} Collection */

/**
 * Resolves to the reply's JSON, or its text if it is plain, or null if it has no body, and rejects with a WeirError.
 *
 * @param {string} method
 * @param {string} path Such as "v1/flows". Put names into it with `encodeURIComponent`.
 * @param {object} options
 * @param {unknown} [options.body] A string or Blob as it is, and anything else as JSON.
 * @param {Record<string, string>} [options.query]
 * @param {AbortSignal} [options.signal]
 * @returns {Promise<any>}
 */
export async function rest(method, path, { body, query = {}, signal } = {}) {
    const url = new URL(path, document.baseURI);
    const plain = body === undefined || typeof body === "string" || body instanceof Blob;
    url.search = new URLSearchParams(query).toString();
    let response, text;
    try {
        response = await fetch(url, {
            method,
            signal,
            body: plain ? body : JSON.stringify(body),
            headers: plain ? {} : { "Content-Type": "application/json" },
        });
        text = await response.text();
    } catch (error) {
        throw signal?.aborted ? error : new WeirError({ code: "unavailable", message: "the server does not answer" });
    }
    if (response.ok && response.headers.get("Content-Type")?.startsWith("text/plain")) {
        return text;
    }
    const reply = text === "" ? null : JSON.parse(text);
    if (response.status === 401) {
        rights.dispatchEvent(new Event("ended"));
    }
    if (!response.ok) {
        throw new WeirError(reply.error);
    }
    return reply;
}

/**
 * Rows as objects, by their columns' names.
 *
 * @param {{columns: readonly string[], rows: readonly (readonly unknown[])[]}} result A reply, or a collection.
 * @returns {Record<string, any>[]}
 */
export function objectsOf({ columns, rows }) {
    return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column, row[i]])));
}

/** @param {string} name */
export const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;

/** @param {string} text */
export const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;

/** A condition on `name` that leaves out the tables of SQLite and of Weir. */
export const USERS_OWN = "name NOT GLOB 'sqlite_*' AND name NOT GLOB 'weir_*'";
