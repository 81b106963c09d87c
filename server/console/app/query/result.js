// A SELECT's live result, with the choice of view and what can be done with it.
import { weir } from "../lib/api.js";
import { download, h, show } from "../lib/dom.js";
import { link } from "../lib/page.js";
import { addWidget, chooseProject } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { button, dialog, field, tabs } from "../lib/ui.js";
import { readStatement } from "../views/statement.js";
import { VIEW_KINDS, mountView } from "../views/view.js";
import { columnChoices } from "./choices.js";
import { csvFile, jsonFile } from "./files.js";

/** @typedef {import("../views/shape.js").Shape} Shape */

/** @param {string} sql @param {AbortSignal} signal */
function downloadButtons(sql, signal) {
    return /** @type {const} */ ([["CSV", csvFile], ["JSON", jsonFile]]).map(([format, fileOf]) => {
        const element = button(format, async () => {
            const result = await weir().sql(`SELECT * FROM (${readStatement(sql).text})`, null, { signal });
            download(`result.${format.toLowerCase()}`, fileOf(result));
        }, { icon: "download" });
        element.title = `Download the whole result as ${format}`;
        return element;
    });
}

/** @param {string} sql @param {Shape} shape @param {string | null} given @param {HTMLElement} news */
async function addToDashboard(sql, shape, given, news) {
    const project = given ?? await chooseProject();
    const title = h("input", { required: true, maxlength: 200, autocomplete: "off" });
    title.value = [...new Set(shape.y)].join(", ") || "Rows";
    const added = project !== null && await dialog({
        title: `Add to the dashboard of ${project}`,
        body: field("Title", title),
        action: "Add",
        submit: () => addWidget(project, { title: title.value.trim(), sql: readStatement(sql).text, ...shape }),
    });
    if (added) {
        show(news, `“${title.value.trim()}” was added. `,
            h("a", { href: link(["dashboards", project]) }, "Open the dashboard"));
        news.hidden = false;
    }
}

/**
 * @param {object} options
 * @param {string} options.sql
 * @param {Partial<Shape>} options.chosen
 * @param {Awaited<ReturnType<typeof import("./rows.js").editingOf>>} options.rows
 * @param {string | null} options.project
 * @param {(chosen: Partial<Shape>) => void} options.remember
 * @param {AbortSignal} signal
 */
export function liveResult({ sql, chosen, rows, project, remember }, signal) {
    const [kinds, choices] = [h("div", { class: "kinds" }), h("div", { class: "choices" })];
    const stage = h("div", { class: "stage" });
    const news = h("p", { class: "news", role: "status", hidden: true });
    let mounted = new AbortController();
    /** @type {Shape} */
    let shape = { kind: "table", y: [] };

    /** @param {Partial<Shape>} wanted */
    const mount = (wanted) => {
        mounted.abort();
        mounted = new AbortController();
        remember(wanted);
        mountView(stage, {
            ...wanted,
            sql,
            editing: rows?.editing,
            onShape(found, columns) {
                const focused = document.activeElement?.getAttribute("data-choice");
                shape = found;
                if (wanted.kind === undefined) {
                    offerKinds(found.kind);
                }
                rows?.add.toggleAttribute("hidden", found.kind !== "table");
                show(choices, columnChoices(found, columns, mount));
                /** @type {HTMLElement[]} */ ([...choices.querySelectorAll("[data-choice]")])
                    .find((each) => each.dataset.choice === focused)?.focus();
            },
        }, mounted.signal);
    };
    /** @param {Shape["kind"]} kind */
    const offerKinds = (kind) => show(kinds, tabs("View", VIEW_KINDS, kind, (other) => mount({ kind: other })));

    signal.addEventListener("abort", () => mounted.abort());
    offerKinds(chosen.kind ?? "table");
    mount(chosen);
    return h("section", { class: "card stack result", "aria-label": "Result" },
        h("div", { class: "page-head" }, kinds, h("div", { class: "row" }, rows?.add, downloadButtons(sql, signal),
            may("design") &&
                button("Add to dashboard", () => addToDashboard(sql, shape, project, news), { icon: "dashboard" }))),
        news, choices, stage);
}
