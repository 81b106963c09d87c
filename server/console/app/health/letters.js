// Dead letters: how many each origin has, the latest with their reasons, and another try.
import { objectsOf, quoteName, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { may } from "../lib/session.js";
import { button, dialog, emptyState, toast, tool } from "../lib/ui.js";

const LATEST = 100;

/** @param {string} origin */
async function retry(origin) {
    const [{ retried, kept, reason }] = objectsOf(await weir().sql(`RETRY DEAD LETTERS FROM ${quoteName(origin)}`));
    toast(`Tried again: ${formatCount(retried)}.${kept > 0 ? ` Kept: ${formatCount(kept)}, because ${reason}` : ""}`);
}

/** @param {string} origin */
const discard = (origin) => dialog({
    title: `Delete the dead letters of ${origin}?`,
    body: h("p", {}, "These rows are kept nowhere else."),
    action: "Delete",
    submit: () => weir().sql("DELETE FROM weir_dead_letters WHERE origin = ?", [origin]),
});

/** @param {AbortSignal} signal */
export function showLetters(signal) {
    /** @param {string} sql */
    const watch = (sql) => weir().watch(sql, null, { every: "500ms" });
    /** @type {import("../lib/listing.js").Column} */
    const from = { title: "From", cell: ({ origin }) => h("span", { class: "name" }, origin) };

    const origins = listing(watch("SELECT origin AS key, origin, count(*) AS letters FROM weir_dead_letters" +
        " GROUP BY origin ORDER BY origin"), [
        from,
        { title: "Rows", number: true, cell: ({ letters }) => formatCount(letters) },
        {
            title: "",
            cell: ({ origin }) => h("div", { class: "row" },
                may("design") && button("Retry", () => retry(origin), { icon: "retry" }),
                may("write") && tool(`Delete the dead letters of ${origin}`, "trash", () => discard(origin))),
        },
    ], emptyState("check", "No dead letters", "A row that cannot be stored or delivered is kept here with its " +
        "reason, so that you can mend the cause and try it again."), signal);
    const latest = listing(watch("SELECT rowid AS key, ts, origin, reason, substr(payload, 1, 500) AS payload" +
        ` FROM weir_dead_letters ORDER BY ts DESC, rowid DESC LIMIT ${LATEST}`), [
        { title: "Latest (UTC)", cell: ({ ts }) => h("span", { class: "name" }, ts.slice(0, 19)) }, from,
        { title: "Reason", cell: ({ reason }) => h("span", { class: "long", title: reason }, reason) },
        { title: "Row", cell: ({ payload }) => h("code", { class: "long" }, payload) },
    ], h("div"), signal);
    return h("div", { class: "stack" }, origins, latest);
}
