// Errors.

/** @typedef {{code: string, message: string, hint?: string, position?: number, outcomeUnknown?: boolean,
 * not_applied?: boolean}} Failure */

export class WeirError extends Error {
    /** @param {Failure} failure */
    constructor({ code, message, hint = "", position, outcomeUnknown = false, not_applied = false }) {
        super(message);
        this.name = "WeirError";
        this.code = code;
        this.hint = hint;
        /** The byte of the SQL that is at fault, from 1. */
        this.position = position;
        /** No reply came, or a cluster lost its writer meanwhile, so a write may or may not have been done. */
        this.outcomeUnknown = outcomeUnknown || (code === "unavailable" && message.includes("may have been applied"));
        /** A node of a cluster refused the SQL, which changed nothing. */
        this.notApplied = not_applied;
    }
}

/** @param {string} message */
export const invalid = (message) => new WeirError({ code: "invalid", message });

/** @param {string} message */
export const unavailable = (message, hint = "") => new WeirError({ code: "unavailable", message, hint });
