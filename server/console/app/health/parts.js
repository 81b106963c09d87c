// Streams, flows, connectors, collections and nodes, from the tables in which the server describes itself.
import { quoteName, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatBytes, formatCount, formatSeconds } from "../lib/format.js";
import { listing, stateBadge } from "../lib/listing.js";
import { link, rowsLink } from "../lib/page.js";
import { may } from "../lib/session.js";
import { badge, emptyState, linkButton, tool } from "../lib/ui.js";

/** @typedef {import("../lib/listing.js").Column} Column */

const MAX_COLLECTIONS = 200;

/** @param {string} sql */
const watch = (sql) => weir().watch(sql, null, { every: "1s" });

/**
 * @param {string} label
 * @param {string[]} path
 */
const nextStep = (label, path) => may("design") && linkButton(label, link(path), { kind: "primary" });

/**
 * @param {string} title
 * @param {string} name
 * @returns {Column}
 */
const figure = (title, name, format = formatCount) => ({ title, number: true, cell: (item) => format(item[name]) });

/** @type {(title: string) => Column} */
const rate = (title) => ({ title, number: true, cell: (_, perSecond) => formatCount(perSecond) });
/** @type {Column} */
const STATE = { title: "State", cell: ({ state }) => stateBadge(state) };
/** @type {Column} */
const LAST_ERROR = { title: "Last error", cell: ({ last_error: text }) => text && h("span", { class: "long" }, text) };
/** @type {Column} */
const SWITCH = {
    title: "",
    cell: ({ kind, name, state }) => {
        const stopped = state === "paused" || state === "failed";
        const sql = `${stopped ? "RESUME" : "PAUSE"} ${kind} ${quoteName(name)}`;
        return may("design") && h("div", { class: "row" }, tool(`${stopped ? "Resume" : "Pause"} ${name}`,
            stopped ? "play" : "pause", () => weir().sql(sql)));
    },
};

/** @param {AbortSignal} signal */
export function showStreams(signal) {
    const sql = "SELECT name AS key, *, max(0, (julianday(newest) - julianday(watermark)) * 86400) AS lag" +
        " FROM weir_streams WHERE name <> 'weir_dead_letters' ORDER BY name";
    return listing(watch(sql), [{
        title: "Stream",
        cell: ({ name }) => h("a", { class: "name", href: rowsLink(name) }, name),
    }, figure("Rows a second", "rows_per_second"), figure("Rows", "rows"), figure("On disk", "disk_bytes", formatBytes),
    figure("In memory", "memory_bytes", formatBytes), figure("Not yet saved", "unsaved_rows"),
    { title: "Newest row (UTC)", number: true, cell: ({ newest }) => newest?.slice(0, 19) ?? "–" },
    figure("Watermark lag", "lag", formatSeconds)],
    emptyState("source", "No streams yet", "A stream appears when a source or a file brings its first rows.",
        nextStep("Add a source", ["sources"])), signal);
}

/** @param {AbortSignal} signal */
export function showFlows(signal) {
    const sql = "SELECT name AS key, 'flow' AS kind, steps ->> '$[0].rows_out' AS counter, name, state, lag," +
        " lag_rows, late_rows, state_bytes, last_error FROM weir_flows ORDER BY name";
    return listing(watch(sql), [
        { title: "Flow", cell: ({ name }) => h("a", { class: "name", href: link(["flows", name]) }, name) }, STATE,
        rate("Rows a second"), figure("Lag", "lag", formatSeconds), figure("Waiting", "lag_rows"),
        figure("Late", "late_rows"), figure("Memory", "state_bytes", formatBytes), LAST_ERROR, SWITCH,
    ], emptyState("flow", "No flows yet", "A flow filters, joins and sums up rows as they arrive.",
        nextStep("Draw a flow", ["flows", "new"])), signal);
}

/** @param {AbortSignal} signal */
export function showConnectors(signal) {
    const sql = "SELECT kind || ' ' || name AS key, rows AS counter, kind, name, state, rows, bytes, rejected, lag," +
        " lag_rows, last_error FROM weir_connectors WHERE kind <> 'source type' ORDER BY kind DESC, name";
    return listing(watch(sql), [
        { title: "Name", cell: ({ name }) => h("span", { class: "name" }, name) },
        { title: "Kind", cell: ({ kind }) => kind }, STATE, rate("Rows a second"), figure("Rows", "rows"),
        figure("Data", "bytes", formatBytes), figure("Rejected", "rejected"), figure("Lag", "lag", formatSeconds),
        figure("Waiting", "lag_rows"), LAST_ERROR, SWITCH,
    ], emptyState("source", "Nothing is connected", "Sources bring rows in, sinks send them out, and models are " +
        "programs that a flow calls.", nextStep("Add a source", ["sources"])), signal);
}

/** @param {AbortSignal} signal */
export function showCollections(signal) {
    const sql = "SELECT id AS key, pushes AS counter, sql, subscribers, rows, memory_bytes, fallback, cost_ms / 1000" +
        " AS cost FROM weir_collections WHERE sql NOT LIKE '%FROM weir_collections%'" +
        ` ORDER BY id DESC LIMIT ${MAX_COLLECTIONS}`;
    return listing(watch(sql), [
        { title: "Query", cell: (item) => h("code", { class: "long", title: item.sql }, item.sql) },
        {
            title: "Kept current by",
            cell: ({ fallback }) => h("span", { title: fallback },
                badge(fallback ? "running it again" : "its changes")),
        },
        figure("Clients", "subscribers"), rate("Pushes a second"), figure("Rows held", "rows"),
        figure("Memory", "memory_bytes", formatBytes), figure("Time spent", "cost", formatSeconds),
    ], emptyState("query", "Nobody is watching a query", "Each open dashboard, query page and program shows here.",
        linkButton("Write a query", link(["query"]), { kind: "primary" })), signal);
}

/** @param {AbortSignal} signal */
export function showNodes(signal) {
    const sql = "SELECT name || ' ' || address AS key, * FROM weir_nodes ORDER BY name, address";
    return listing(watch(sql), [{
        title: "Node",
        cell: ({ name, self, warning }) => h("div", { class: "node" }, h("span", { class: "name" }, name),
            Boolean(self) && badge("This one"),
            warning && h("span", { title: warning }, badge("Shares its name", "warn"))),
    }, { title: "Address", cell: ({ address }) => h("code", { class: "long", title: address }, address) },
    { title: "Role", cell: ({ role }) => role }, STATE,
    figure("Data port", "data_port", String), figure("HTTP port", "http_port", String), figure("Commit", "seq"),
    figure("Lag", "lag", formatSeconds), figure("Commits behind", "lag_commits"),
    { title: "Last heartbeat (UTC)", number: true, cell: (item) => item.last_heartbeat.slice(11) }],
    emptyState("search", "No nodes", "This server has yet to describe itself."), signal);
}
