// Addresses within the page Sources, and of a target's rows.
import { objectsOf, quoteName, weir } from "../lib/api.js";
import { link } from "../lib/page.js";

/**
 * It stays in the project that the page was opened for.
 *
 * @param {import("../lib/page.js").Page} page
 * @param {import("./ways.js").Kind} kind
 * @param {string[]} path
 * @param {Record<string, string>} query
 */
export function sourcesLink(page, kind, path = [], query = {}) {
    const project = page.query.get("project");
    return link(["sources", ...path], { ...(kind !== "source" && { kind }), ...query, ...(project && { project }) });
}

/**
 * @param {string} target
 * @param {string | null} [time] Its time column, if it is a stream.
 */
export function rowsLink(target, time) {
    const order = time ? ` ORDER BY ${quoteName(time)} DESC` : "";
    return link(["query"], { sql: `SELECT * FROM ${quoteName(target)}${order} LIMIT 100` });
}

/**
 * @param {string} target
 * @returns {Promise<string | undefined>} Undefined unless it is a stream.
 */
export async function findTimeColumn(target) {
    const [stream] = objectsOf(await weir().sql("SELECT time_column FROM weir_streams WHERE name = ? COLLATE NOCASE",
        [target]));
    return stream?.time_column;
}

/** @param {string} target */
export const findRowsLink = async (target) => rowsLink(target, await findTimeColumn(target));
