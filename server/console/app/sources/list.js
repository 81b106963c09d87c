// The live list of sources, source types, sinks or models.
import { quoteName, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { listing, stateBadge } from "../lib/listing.js";
import { link, rowsLink } from "../lib/page.js";
import { may } from "../lib/session.js";
import { dialog, emptyState, linkButton, tool } from "../lib/ui.js";
import { sourcesLink } from "./places.js";

/** @typedef {import("./ways.js").Kind} Kind */
/** @typedef {import("../lib/listing.js").Column} Column */

const SQL = "SELECT c.name AS key, c.rows AS counter, c.name, state, address, port, target, c.rows, rejected," +
    " last_error, last_error_at, c.description, time_column, definition ->> '$.addresses[0]' AS written" +
    " FROM weir_connectors c LEFT JOIN weir_streams s ON s.name = target COLLATE NOCASE WHERE kind = ? ORDER BY c.name";

const ADVICE = {
    source: "A source brings rows in: from a web feed, a port, a broker or a folder.",
    "source type": "A source type is a source with blanks, such as a weather feed for any city.",
    sink: "A sink sends the rows of a stream to another program.",
    model: "A model is another program that a flow calls for each row.",
};

/**
 * @param {Kind} kind
 * @param {string} name
 */
const remove = (kind, name) => dialog({
    title: `Delete the ${kind} ${name}?`,
    body: h("p", {}, kind === "source" ? "The rows that it has stored stay." : "This cannot be undone."),
    action: "Delete",
    submit: () => weir().sql(`DROP ${kind} ${quoteName(name)}`),
});

/**
 * @param {Kind} kind
 * @param {string | null} project
 * @returns {Column[]}
 */
const workColumns = (kind, project) => [
    { title: "State", cell: ({ state }) => stateBadge(state) },
    ...kind === "model" ? [] : [/** @type {Column} */ ({
        title: kind === "source" ? "Into" : "From",
        cell: ({ name, target, time_column: time }) => (target && (kind === "source" || time) ?
            h("a", { href: rowsLink(target, project), "aria-label": `Rows of ${name}` }, target) :
            target && "a query"),
    })],
    { title: "Rows a second", number: true, cell: (_, rate) => formatCount(rate) },
    { title: "Rows", number: true, cell: ({ rows }) => formatCount(rows) },
    {
        title: "Rejected",
        number: true,
        cell: ({ rejected }) => (rejected > 0 ?
            h("a", { href: link(["health", "letters"]) }, formatCount(rejected)) : 0),
    },
    {
        title: "Last error",
        cell: ({ last_error: text, state }) => text &&
            h("span", { class: state === "retrying" ? "long" : "long muted", title: text }, text),
    },
];

/**
 * @param {import("../lib/page.js").Page} page
 * @param {Kind} kind
 */
export function connectorList(page, kind) {
    /** @type {Column} */
    const naming = {
        title: "Name",
        cell: ({ name, address, written, port }) => [h("div", { class: "name" }, name),
            h("div", { class: "muted address" }, port ? address.replace(/:0\b/, `:${port}`) : address ?? written)],
    };
    /** @type {Column} */
    const actions = {
        title: "",
        cell: ({ name, state }) => {
            const [verb, icon] = /** @type {const} */ ([["Pause", "pause"], ["Resume", "play"]])[+(state === "paused")];
            const go = (/** @type {string} */ address) => () => location.assign(address);
            return may("design") && h("div", { class: "row" },
                kind === "source type" ?
                    tool(`Add a source of ${name}`, "plus", go(sourcesLink(page, "source", ["new"], { type: name }))) :
                    tool(`${verb} ${name}`, icon, () => weir().sql(`${verb} ${kind} ${quoteName(name)}`)),
                tool(`Edit ${name}`, "edit", go(sourcesLink(page, kind, [name], name === "new" ? { edit: "" } : {}))),
                tool(`Delete ${name}`, "trash", () => remove(kind, name)));
        },
    };
    const middle = kind === "source type" ?
        [/** @type {Column} */ ({ title: "Description", cell: ({ description }) => description })] :
        workColumns(kind, page.query.get("project"));
    return listing(weir().watch(SQL, [kind], { every: "250ms" }), [naming, ...middle, actions],
        emptyState("source", `No ${kind}s yet`, ADVICE[kind], may("design") &&
            linkButton(`Add a ${kind}`, sourcesLink(page, kind, ["new"]), { kind: "primary" })),
        page.signal);
}
