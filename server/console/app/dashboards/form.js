// The dialog that adds or edits a widget, with a live preview.
import { USERS_OWN, quoteName, weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { addWidget, changeProject } from "../lib/projects.js";
import { dialog, field, select, tabs } from "../lib/ui.js";
import { columnChoices } from "../query/choices.js";
import { readStatement } from "../views/statement.js";
import { VIEW_KINDS, mountView } from "../views/view.js";
import { contentsOf } from "./widget.js";

/** @typedef {import("../lib/projects.js").Widget} Widget */

const TABLES_SQL = `SELECT name FROM pragma_table_list WHERE type IN ('table', 'view') AND ${USERS_OWN} ORDER BY name`;
const TYPING_MS = 400;

/** @param {string} table */
const allOf = (table) => `SELECT * FROM ${quoteName(table)}`;

/** @param {Widget[]} widgets @param {string} title */
export function placeOf(widgets, title) {
    const place = widgets.findIndex((each) => each.title === title);
    if (place < 0) {
        throw new Error(`Someone else has renamed or removed ${title} meanwhile.`);
    }
    return place;
}

/** @param {string} project @param {Widget} old @param {Widget} edited */
function replaceWidget(project, old, edited) {
    return changeProject(project, ({ widgets }) => {
        const place = placeOf(widgets, old.title);
        if (contentsOf(widgets[place]) !== contentsOf(old)) {
            throw new Error("Someone else has changed this widget meanwhile. Cancel, and edit their version.");
        }
        widgets[place] = { ...edited, width: widgets[place].width, height: widgets[place].height };
    });
}

/** @param {string} sql Is given back without its final semicolon, unless the widget would fail. */
async function checked(sql) {
    await weir().sql(`EXPLAIN WATCH ${sql}`).catch((error) => {
        throw error.code === "unavailable" ? error : new Error("Mend the query first. Its mistake is shown above.");
    });
    return readStatement(sql).text;
}

class WidgetForm {
    #preview = h("div", { class: "widget-preview" });
    #columns = h("div", { class: "widget-columns" });
    #ending = new AbortController();
    #timer = 0;

    /** @param {Widget} draft @param {string[]} tables */
    constructor(draft, tables) {
        const known = tables.find((name) => allOf(name) === draft.sql);
        this.draft = draft;
        this.title = h("input", { required: true, maxlength: 200, autocomplete: "off", value: draft.title });
        this.table = select([...tables, ["", "A query of my own"]], known ?? "");
        this.sql = h("textarea", { class: "mono", rows: 3, required: true, spellcheck: "false" }, draft.sql);
        this.table.addEventListener("change", () => this.#chooseTable(tables));
        this.sql.addEventListener("input", () => {
            this.table.value = "";
            draft.sql = this.sql.value;
            clearTimeout(this.#timer);
            this.#timer = setTimeout(() => this.#show(), TYPING_MS);
        });
        this.body = [
            h("div", { class: "widget-columns" }, field("Title", this.title), field("Data", this.table)),
            field("Query", this.sql),
            tabs("Show it as", VIEW_KINDS, draft.kind, (kind) => this.#reshape({ kind })),
            this.#columns, this.#preview];
        this.#show();
    }

    close() {
        clearTimeout(this.#timer);
        this.#ending.abort();
    }

    /** @param {string[]} tables */
    #chooseTable(tables) {
        if (this.table.value === "") {
            this.sql.focus();
            return;
        }
        if (this.title.value === "" || tables.includes(this.title.value)) {
            this.title.value = this.table.value;
        }
        this.sql.value = allOf(this.table.value);
        this.#reshape({ sql: this.sql.value, flow: undefined });
    }

    /** @param {Partial<Widget>} change Columns that it does not name are guessed anew. */
    #reshape(change) {
        Object.assign(this.draft, { x: undefined, y: undefined, series: undefined }, change);
        this.#show();
    }

    #show() {
        this.close();
        this.#ending = new AbortController();
        if (this.draft.sql.trim() === "") {
            show(this.#preview, h("p", { class: "view-message" }, "Choose the data or write a query to see it here."));
            return;
        }
        mountView(this.#preview, { ...this.draft, onShape: this.#offer.bind(this) }, this.#ending.signal);
    }

    /** @param {import("../views/shape.js").Shape} shape @param {import("../views/shape.js").Column[]} columns */
    #offer(shape, columns) {
        const controls = () => [...this.#columns.querySelectorAll("input, select")];
        const focused = controls().findIndex((each) => each === document.activeElement);
        show(this.#columns, columnChoices(shape, columns, (chosen) => this.#reshape(chosen)));
        /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus();
    }
}

/**
 * @param {string} project
 * @param {Widget} [old] None for a new one.
 */
export async function editWidget(project, old) {
    const tables = (await weir().sql(TABLES_SQL)).rows.map(([name]) => String(name));
    const form = new WidgetForm({ title: "", sql: "", kind: "table", ...old }, tables);
    await dialog({
        title: old ? "Edit the widget" : "Add a widget",
        body: form.body,
        action: "Save",
        submit: async () => {
            const edited = { ...form.draft, title: form.title.value.trim() };
            if (edited.sql !== old?.sql) {
                edited.sql = await checked(edited.sql);
            }
            return old ? replaceWidget(project, old, edited) : addWidget(project, edited);
        },
        wide: true,
    });
    form.close();
}
