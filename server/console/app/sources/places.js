// Addresses within the page Sources.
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
