// Errors.

/** @typedef {{code: string, message: string, hint?: string, position?: number, outcomeUnknown?: boolean}} Failure */

export class WeirError extends Error {
    /** @param {Failure} failure */
    constructor({ code, message, hint = "", position, outcomeUnknown = false }) {
        super(message);
        this.name = "WeirError";
        this.code = code;
        this.hint = hint;
        /** The byte of the SQL that is at fault, from 1. */
        this.position = position;
        /** The SQL was sent and no reply came, so a write may or may not have been done. */
        this.outcomeUnknown = outcomeUnknown;
    }
}

/** @param {string} message */
export const invalid = (message) => new WeirError({ code: "invalid", message });

/** @param {string} message */
export const unavailable = (message, hint = "") => new WeirError({ code: "unavailable", message, hint });
