// Requests to JSON and replies from it, with 64-bit integers and blobs kept exact.
import { WeirError, invalid } from "./error.js";
/** @typedef {import("./error.js").Failure} Failure */

/**
 * @typedef {null | number | bigint | string | Uint8Array | number[]} Value
 * @typedef {Value[]} Row
 * @typedef {unknown[] | Record<string, unknown> | null} Params
 * @typedef {string | number} Duration Such as "5s", or milliseconds.
 * @typedef {{op: "insert" | "update", id: string, row: Row, after?: string | null} | {op: "delete", id: string}} Change
 */

/**
 * @typedef {{event: "result", columns?: string[], rows: Row[], changes: number, seq: number, more: boolean,
 *         stale?: true}
 *     | {event: "reset", columns: string[], ordered: boolean, stale?: true}
 *     | {event: "change", changes: Change[], seq: number, more: boolean, token?: string}
 *     | {event: "progress", seq: number, stale?: true}
 *     | {event: "done", seq?: number}
 *     | {event: "error", error: Failure}
 *     | {event: "heartbeat", stale?: true}} Reply
 */

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024 - 1024; // the server's limit, less room for an id and a token

/** @param {Uint8Array} bytes */
function encodeBlob(bytes) {
    const STEP = 8192; // a call takes only so many arguments
    let binary = "";
    for (let at = 0; at < bytes.length; at += STEP) {
        binary += String.fromCharCode(...bytes.subarray(at, at + STEP));
    }
    return `{"base64":"${btoa(binary)}"}`;
}

/** @param {unknown} value */
function encodeValue(value) {
    if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isSafeInteger(value)) {
        return JSON.stringify(value);
    }
    if (typeof value === "number" && Number.isFinite(value)) {
        return value.toExponential(); // the plain digits of a large one would be read as another, exact integer
    }
    if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) {
        return String(value);
    }
    if (ArrayBuffer.isView(value)) {
        return encodeBlob(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    }
    if (value instanceof ArrayBuffer) {
        return encodeBlob(new Uint8Array(value));
    }
    if (value instanceof Date && !Number.isNaN(value.getTime())) {
        return JSON.stringify(value);
    }
    if (Array.isArray(value) || isPlainObject(value)) {
        return JSON.stringify(JSON.stringify(value)); // as text, so that none is taken for a blob
    }
    throw invalid(`a parameter is ${String(value)}, which SQL cannot hold`);
}

/** @param {unknown} value */
export function isPlainObject(value) {
    return Object.prototype.toString.call(value) === "[object Object]";
}

/** @param {Params} params */
function encodeParams(params) {
    if (params === null || Array.isArray(params)) {
        return `[${Array.from(params ?? [], encodeValue).join()}]`;
    }
    if (!isPlainObject(params)) {
        throw invalid("params must be an array or an object");
    }
    return `{${Object.entries(params).map(([name, value]) => `${JSON.stringify(name)}:${encodeValue(value)}`).join()}}`;
}

/** @param {Duration | undefined} duration */
export const encodeDuration = (duration) => (typeof duration === "number" ? `${duration}ms` : duration);

/** @param {Record<string, unknown>} object */
export const membersOf = (object) => JSON.stringify(object).slice(1, -1);

/**
 * @param {Record<string, unknown>} members
 * @param {Params} params
 */
export function encodeQuery(members, params) {
    const text = `${membersOf(members)},"params":${encodeParams(params)}`;
    if (text.length * 3 > MAX_MESSAGE_BYTES && new TextEncoder().encode(text).length > MAX_MESSAGE_BYTES) {
        throw new WeirError({ code: "limit", message: "the request is over the limit of 64 MiB" });
    }
    return text;
}

/**
 * JSON.parse would round a long integer, so each one in a row first becomes {"int64": "DIGITS"}.
 *
 * @param {string} json
 */
function protectIntegers(json) {
    let inString = false;
    if (!/[[,]-?\d{16,}[,\]]/.test(json)) {
        return json;
    }
    return json.replace(/\\.|"|([[,])(-?\d{16,})(?=[,\]])/g, (token, before, digits) => {
        inString = inString !== (token === '"');
        const rounds = digits && !inString && !Number.isSafeInteger(Number(digits));
        return rounds ? `${before}{"int64":"${digits}"}` : token;
    });
}

/** @param {string} base64 */
function decodeBlob(base64) {
    const binary = atob(base64);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) {
        bytes[i] = binary.charCodeAt(i);
    }
    return bytes;
}

/** @param {any[]} row As parsed. It becomes a Row. */
function decodeRow(row) {
    for (let i = 0; i < row.length; i++) {
        const value = row[i];
        if (typeof value === "object" && value !== null && !Array.isArray(value)) {
            row[i] = "int64" in value ? BigInt(value.int64) : decodeBlob(value.base64);
        }
    }
}

/**
 * @param {string} json
 * @returns {Reply & {id?: number}}
 */
export function decodeReply(json) {
    const reply = JSON.parse(protectIntegers(json));
    if (reply.event === "result") {
        reply.rows.forEach(decodeRow);
    } else if (reply.event === "change") {
        for (const change of reply.changes) {
            decodeRow(change.row ?? []);
        }
    }
    return reply;
}
