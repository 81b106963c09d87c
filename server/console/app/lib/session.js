// Who is using the console. The server enforces roles; the console only leaves out what would be refused.
import { rest } from "./api.js";

const ROLES = /** @type {const} */ (["read", "write", "design", "admin"]);

/** @typedef {typeof ROLES[number]} Role */

/** @type {{open: boolean, user: string | null, role: Role, has_password: boolean}} `open`: the server has no users. */
export const session = { open: false, user: null, role: "read", has_password: false };

/** @param {Role} role */
export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);

export async function loadSession() {
    Object.assign(session, await rest("GET", "v1/session"));
}
