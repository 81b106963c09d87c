// Rows in a table that scrolls. Only those in sight are elements, so its cost does not grow with their number.
import { h, show } from "../lib/dom.js";
import { isNumber, textOf } from "./values.js";

/** @typedef {import("../../weir/json.js").Row} Row */

const ROW_HEIGHT = 34; // as in views.css
const SPARE_ROWS = 6;
const MAX_CELL_CHARACTERS = 300;
const MAX_WIDTH_CHARACTERS = 48;

/** @param {HTMLTableCellElement} cell @param {import("./values.js").Value} value */
function fillCell(cell, value) {
    const text = textOf(value, MAX_CELL_CHARACTERS);
    cell.className = isNumber(value) ? "number" : value === null || value instanceof Uint8Array ? "special" : "";
    if (cell.textContent !== text) {
        cell.textContent = text;
        cell.title = text.length > MAX_WIDTH_CHARACTERS ? text : "";
    }
}

export class RowTable {
    #head = h("tr");
    #body = h("tbody");
    #table = h("table", {}, h("thead", {}, this.#head), this.#body);
    #extent = h("div", {}, this.#table);
    element = h("div", { class: "rows", tabindex: 0, role: "group", "aria-label": "Rows" }, this.#extent);
    /** @type {readonly string[]} */
    #columns = [];
    /** @type {readonly Row[]} */
    #rows = [];
    /** @type {number[]} In characters. They only grow, so that columns do not jump about. */
    #widths = [];
    /** @type {WeakMap<Element, Row>} */
    #shown = new WeakMap();
    #options;

    /**
     * @param {object} options
     * @param {(column: number, descending: boolean) => void} [options.sort] Makes the headings buttons.
     * @param {(row: () => Row) => HTMLElement[]} [options.actions] Buttons for a row, which it gives when asked.
     */
    constructor(options = {}) {
        this.#options = options;
        this.element.addEventListener("scroll", () => this.#draw());
    }

    /** @param {readonly string[]} columns @param {readonly Row[]} rows */
    show(columns, rows) {
        if (JSON.stringify(columns) !== JSON.stringify(this.#columns)) {
            this.#columns = columns;
            this.#widths = columns.map(() => 0);
            show(this.#head, this.#options.actions && h("th", { class: "actions", "aria-label": "Actions" }),
                columns.map((name, i) => this.#heading(name, i)));
            show(this.#body);
        }
        this.#rows = rows;
        this.#table.setAttribute("aria-rowcount", String(rows.length + 1));
        this.#extent.style.height = `${(rows.length + 1) * ROW_HEIGHT}px`;
        this.#draw();
    }

    /** @param {string} name @param {number} column */
    #heading(name, column) {
        const { sort } = this.#options;
        const cell = h("th", { scope: "col" });
        show(cell, sort ? h("button", {
            type: "button",
            onclick: () => {
                const descending = cell.getAttribute("aria-sort") === "ascending";
                [...this.#head.cells].forEach((each) => each.removeAttribute("aria-sort"));
                cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
                this.element.scrollTop = 0;
                sort(column, descending);
            },
        }, name) : name);
        return cell;
    }

    #newLine() {
        const { actions } = this.#options;
        const line = h("tr", {}, this.#columns.map(() => h("td")));
        if (actions) {
            line.prepend(h("td", { class: "actions" }, actions(() => this.#shown.get(line) ?? [])));
        }
        return line;
    }

    #draw() {
        const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
        const inSight = Math.ceil(Math.max(screen.height, innerHeight) / ROW_HEIGHT); // however it is resized
        const rows = this.#rows.slice(first, first + inSight + 2 * SPARE_ROWS);
        const skipped = this.#options.actions ? 1 : 0;
        while (this.#body.rows.length > rows.length) {
            this.#body.deleteRow(-1);
        }
        this.#extent.style.paddingTop = `${first * ROW_HEIGHT}px`;
        rows.forEach((row, i) => {
            const line = this.#body.rows[i] ?? this.#body.appendChild(this.#newLine());
            line.setAttribute("aria-rowindex", String(first + i + 2));
            if (this.#shown.get(line) !== row) {
                this.#shown.set(line, row);
                this.#columns.forEach((_, column) => {
                    const cell = line.cells[column + skipped];
                    fillCell(cell, row[column]);
                    this.#widths[column] = Math.max(this.#widths[column], cell.textContent?.length ?? 0);
                });
            }
        });
        this.#widths.forEach((width, column) => {
            const heading = this.#head.cells[column + skipped];
            heading.style.minWidth = `calc(${Math.min(width, MAX_WIDTH_CHARACTERS)} * 8.6px + 24px)`;
            heading.classList.toggle("number", rows.some((row) => isNumber(row[column])));
        });
    }
}

/**
 * A table of rows that do not change.
 *
 * @param {readonly string[]} columns
 * @param {readonly Row[]} rows
 */
export function rowTable(columns, rows) {
    const table = new RowTable();
    table.show(columns, rows);
    return table.element;
}
