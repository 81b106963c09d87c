// Addresses within the page Sources, and what a target is.
import { objectsOf, weir } from "../lib/api.js";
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
 * @returns {Promise<string | undefined>} Undefined unless it is a stream.
 */
export async function findTimeColumn(target) {
    const [stream] = objectsOf(await weir().sql("SELECT time_column FROM weir_streams WHERE name = ? COLLATE NOCASE",
        [target]));
    return stream?.time_column;
}
