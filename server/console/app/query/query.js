// The Query page. Its address holds the last SELECT and its view; any other statement runs only when the user says so.
import { weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { counted, formatCount } from "../lib/format.js";
import { link } from "../lib/page.js";
import { backToProject } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { button, emptyState, linkButton, pageHead } from "../lib/ui.js";
import { readStatement } from "../views/statement.js";
import { rowTable } from "../views/table.js";
import { VIEW_KINDS } from "../views/view.js";
import { Editor } from "./editor.js";
import { liveResult } from "./result.js";
import { editingOf } from "./rows.js";
import { schemaList } from "./schema.js";

/** @typedef {Partial<import("../views/shape.js").Shape>} Chosen */

const CHECK = "EXPLAIN WATCH "; // fails as the collection would, but at a place in the user's own text
const MAX_ROWS_SHOWN_ONCE = 50000;

/** @param {URLSearchParams} query @returns {Chosen} */
function chosenIn(query) {
    const [kind] = VIEW_KINDS.find(([each]) => each === query.get("kind")) ?? [];
    return { kind, x: query.get("x") ?? undefined, y: query.getAll("y"), series: query.get("series") ?? undefined };
}

/** @param {string | null} project @param {string} sql @param {Chosen} chosen */
function addressOf(project, sql, { y = [], ...others }) {
    const query = new URLSearchParams();
    for (const [name, value] of [...Object.entries({ project, sql, ...others }), ...y.map((each) => ["y", each])]) {
        if (typeof value === "string") {
            query.append(name, value);
        }
    }
    return `${link(["query"])}?${query}`;
}

/** @param {{columns: string[], rows: import("../../weir/json.js").Row[], changes: number}} result */
function outcome({ columns, rows, changes }) {
    return h("section", { class: "card stack" },
        h("p", { class: "news", role: "status" }, "Done.", changes > 0 && ` ${counted(changes)} changed.`,
            columns.length > 0 && ` It gave ${counted(rows.length)}, which will not update.`,
            rows.length > MAX_ROWS_SHOWN_ONCE && ` These are the first ${formatCount(MAX_ROWS_SHOWN_ONCE)}.`),
        columns.length > 0 && rowTable(columns, rows.slice(0, MAX_ROWS_SHOWN_ONCE)));
}

/** @param {boolean} anyData @param {string | null} project */
function invitation(anyData, project) {
    if (anyData) {
        return emptyState("query", "Ask a question of your data",
            "Choose a stream or table to see its rows, then one of its columns for a chart. Or type a SELECT.");
    }
    return emptyState("source", "There is no data yet",
        "Once a source or a file has brought some in, it is listed here.",
        may("design") &&
            linkButton("Add a source", link(["sources", "new"], project ? { project } : {}), { kind: "primary" }));
}

/** @param {import("../lib/page.js").Page} page */
export function mountQuery(page) {
    const project = page.query.get("project");
    const output = h("div", { class: "output" });
    const start = button("Run", () => run(editor.text), { kind: "primary", icon: "play" });
    const cancel = button("Cancel", () => running.abort());
    const editor = new Editor(() => start.click());
    let running = new AbortController();
    let untouched = true;

    /** @param {string} sql @param {Chosen} chosen @param {AbortSignal} signal */
    async function watch(sql, chosen, signal) {
        /** @param {Chosen} now */
        const remember = (now) => page.setAddress(addressOf(project, sql, now));
        remember(chosen);
        const [, rows] = await Promise.all([weir().sql(CHECK + sql), may("write") ? editingOf(sql) : null]);
        return signal.aborted ? null : liveResult({ sql, chosen, rows, project, remember }, signal);
    }

    /** @param {string} sql @param {Chosen} [chosen] @param {boolean} [live] */
    async function run(sql, chosen = {}, live = readStatement(sql).selects) {
        if (readStatement(sql).text === "") {
            editor.element.focus();
            return;
        }
        running.abort();
        const mine = running = new AbortController();
        const { signal } = mine;
        let shown;
        untouched = false;
        cancel.hidden = live;
        show(output);
        try {
            shown = live ? await watch(sql, chosen, signal) : outcome(await weir().sql(sql, null, { signal }));
        } catch (error) {
            shown = editor.explain(error, sql, live ? CHECK.length : 0);
            if (live && /** @type {Error} */ (error).message.startsWith("a collection cannot")) {
                shown.append(h("p", {}, button("Run it once", () => run(sql, chosen, false))));
            }
        }
        if (running === mine) {
            cancel.hidden = true;
            show(output, shown);
            if (output.getBoundingClientRect().top > innerHeight / 2) { // as on a phone
                output.scrollIntoView({ block: "nearest" });
            }
        }
    }

    const data = schemaList(page, (sql, asTable) => {
        editor.text = sql;
        run(sql, asTable ? { kind: "table" } : {});
    }, (anyData) => untouched && show(output, invitation(anyData, project)));
    cancel.hidden = true;
    page.onLeave(() => running.abort());
    show(page.root,
        pageHead("Query", backToProject(project)),
        h("div", { class: "query" }, data, h("div", { class: "stack" }, editor.element,
            h("div", { class: "row" }, start, cancel, h("span", { class: "muted shortcut" }, "Ctrl+Enter")), output)));
    editor.text = page.query.get("sql") ?? "";
    return readStatement(editor.text).selects && run(editor.text, chosenIn(page.query));
}
