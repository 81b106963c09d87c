// The views that show a result's first rows as they are: a table, a ranking, and one number.
import { quoteName } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { counted, formatCount } from "../lib/format.js";
import { button } from "../lib/ui.js";
import { swatch } from "./legend.js";
import { firstRows, readStatement } from "./statement.js";
import { RowTable } from "./table.js";
import { figureOf, isNumber, textOf } from "./values.js";

/** @typedef {import("./view.js").Context} Context */

const TABLE_ROWS = [1000, 10000, 50000]; // at first, and after each "Show more"
const MAX_BARS = 100;

/** @param {Context} context Without an order of the user's, events come newest first. */
function usualOrder({ columns, large }) {
    const time = columns.findIndex(({ type }) => type === "time");
    return time === 0 || time > 0 && large ? `${time + 1} DESC` : "1";
}

/** @param {Context} context @param {string | undefined} name */
const placeOf = ({ columns }, name) => columns.findIndex((column) => column.name === name);

/** @param {Context} context */
export function showTable(context) {
    const { feed, body, editing } = context;
    const statement = editing ? readStatement(editing.sql) : context.statement;
    const count = h("span", { class: "grow" });
    const more = button("Show more", () => open(order, step + 1), { kind: "quiet" });
    const table = new RowTable({
        actions: editing?.actions,
        sort: (column, descending) => open(`${column + 1}${descending ? " DESC" : ""}`, step),
    });
    /** @type {string | undefined} */
    let order;
    /** @type {(() => void) | undefined} */
    let end;
    let step = 0;

    /** @param {string | undefined} newOrder @param {number} newStep */
    function open(newOrder, newStep) {
        [order, step] = [newOrder, Math.min(newStep, TABLE_ROWS.length - 1)];
        const most = TABLE_ROWS[step];
        end?.();
        end = feed.watch(firstRows(statement, most + 1, usualOrder(context), order), ({ columns, rows }) => {
            const cut = rows.length > most;
            table.show(columns.slice(0, columns.length - (editing?.keyColumns ?? 0)), rows.slice(0, most));
            more.hidden = !cut || step === TABLE_ROWS.length - 1;
            count.textContent = cut ? `The first ${formatCount(most)} rows` :
                counted(rows.length);
        });
    }
    more.hidden = true;
    show(body, table.element, h("div", { class: "view-foot" }, count, more));
    open(undefined, 0);
}

/** @param {Context} context */
export function showRanking(context) {
    const { feed, statement, body, shape } = context;
    const label = placeOf(context, shape.x);
    const places = shape.y.map((name) => placeOf(context, name));
    const list = h("div", { class: "bars", role: "list", tabindex: 0, "aria-label": shape.y.join(", ") });
    const note = h("span", { class: "grow" });
    const newItem = () => h("div", { role: "listitem" }, h("span", { class: "bar-label" }), places.flatMap((_, i) =>
        [h("span", { class: "bar-track" }, swatch(i)), h("span", { class: "bar-value" })]));

    show(body, list, h("div", { class: "view-foot" },
        shape.y.map((name, i) => h("span", { class: "key" }, swatch(i), name)), note));
    feed.watch(firstRows(statement, MAX_BARS + 1, `${quoteName(shape.y[0])} DESC`), (result) => {
        const rows = result.rows.slice(0, MAX_BARS);
        const numbers = rows.flatMap((row) => places.map((place) => row[place])).filter(isNumber).map(Number);
        const low = Math.min(0, ...numbers);
        const span = Math.max(0, ...numbers) - low || 1;
        [...list.children].slice(rows.length).forEach((item) => item.remove());
        rows.forEach((row, i) => {
            const item = list.children[i] ?? list.appendChild(newItem());
            const [name, ...parts] = /** @type {HTMLElement[]} */ ([...item.children]);
            name.textContent = name.title = label < 0 ? String(i + 1) : textOf(row[label], 200);
            places.forEach((place, k) => {
                const value = isNumber(row[place]) ? Number(row[place]) : 0;
                const { style } = /** @type {HTMLElement} */ (parts[2 * k].firstChild);
                style.marginLeft = `${100 * (Math.min(value, 0) - low) / span}%`;
                style.width = `${100 * Math.abs(value) / span}%`;
                parts[2 * k + 1].textContent = figureOf(row[place]);
            });
        });
        note.textContent = result.size > MAX_BARS ? `The first ${MAX_BARS}` : result.size === 0 ? "No rows now" : "";
    });
}

/** @param {Context} context Shows the first row's value, or the newest one's if the query has no order. */
export function showNumber(context) {
    const { feed, statement, body, shape, columns } = context;
    const names = shape.y.length > 0 ? shape.y : [columns[0].name];
    const figures = names.map(() => h("strong"));
    show(body, h("div", { class: "figures" }, names.map((name, i) => h("p", {}, figures[i], h("span", {}, name)))));
    feed.watch(firstRows(statement, 1, shape.x ? `${quoteName(shape.x)} DESC` : "1"), ({ rows }) => {
        names.forEach((name, i) => {
            const value = rows[0]?.[placeOf(context, name)] ?? null;
            figures[i].textContent = figureOf(value);
            figures[i].title = textOf(value, 300);
        });
    });
}
