// What can be put on the canvas, by a drag or a click.
import { h, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/page.js";
import { kindOf } from "./boxes.js";
import { drag } from "./drag.js";
import { addWired, anchorOf } from "./graph.js";
import { place, tidy } from "./layout.js";
import { RESULTS, blankResult } from "./results.js";
import { STEPS } from "./steps/kinds.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {{role: Box["role"], kind: string, name?: string}} Entry */

/** @param {import("./draft.js").Draft} draft @param {Entry} entry @param {Box | undefined} near */
function blankModel(draft, { role, kind, name }, near) {
    if (role === "step") {
        const columns = draft.findings.columns.get(anchorOf(draft.graph, near)?.id ?? 0) ?? [];
        return { ...STEPS[kind].blank(columns), ...(name ? { name } : {}) };
    }
    return role === "source"
        ? { name, alias: "" }
        : { ...blankResult(), name: kind === "store" ? draft.freeTarget("rows") : "" };
}

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {Entry} entry
 * @param {Box} [onto] The box that it was dropped on, or the start of the wire.
 * @param {{x: number, y: number}} [spot]
 */
async function add(canvas, entry, onto, spot) {
    const { draft } = canvas;
    await (entry.role === "step" && draft.settled()); // its first settings follow from the columns before it
    const { graph } = draft;
    const near = onto ?? draft.selected;
    const box = addWired(graph, { role: entry.role, kind: entry.kind, model: blankModel(draft, entry, near) }, near);
    if (graph.arranged) {
        place(graph, box, spot);
    } else {
        tidy(graph);
    }
    draft.edited();
    draft.select(box);
    canvas.reveal(box);
}

/** @param {import("./canvas.js").Canvas} canvas @param {Entry} entry */
function item(canvas, entry) {
    const { title, about, icon: name } = kindOf(entry);
    const contents = () => [
        icon(entry.name && canvas.draft.catalog.isTable(entry.name) ? "table" : name),
        h("span", {}, entry.name ?? title),
    ];
    const ghost = h("div", { class: `flow-item flow-ghost ${entry.role}` }, contents());
    const aim = (/** @type {PointerEvent | null} */ event) => canvas.wires.under(entry.role === "step" ? event : null);
    const move = (/** @type {PointerEvent} */ event) => {
        document.body.append(ghost);
        ghost.style.translate = `${event.clientX}px ${event.clientY}px`;
        aim(event);
    };
    const drop = (/** @type {PointerEvent | null} */ event) => {
        const wire = aim(event);
        const spot = event && canvas.spotAt(event);
        ghost.remove();
        aim(null);
        if (event && spot) {
            const covered = canvas.boxAt(event);
            add(
                canvas,
                entry,
                covered ?? canvas.draft.graph.boxes.find(({ id }) => id === wire?.from),
                covered ? undefined : spot,
            );
        }
    };
    return h(
        "button",
        {
            type: "button",
            class: `flow-item ${entry.role}`,
            title: entry.role === "source" ? entry.name : about,
            onclick: () => add(canvas, entry),
            onpointerdown: (press) => drag(press, move, drop),
        },
        contents(),
    );
}

/** @param {import("./canvas.js").Canvas} canvas @param {Record<string, string>} query For the link to a new source. */
export function palette(canvas, query) {
    const { catalog } = canvas.draft;
    const search = h("input", { type: "search", "aria-label": "Find a box", placeholder: "Find a box" });
    const groups = h("div", { class: "flow-groups" });
    /** @type {(role: Box["role"], kind: string, names: string[]) => Entry[]} */
    const named = (role, kind, names) => names.map((name) => ({ role, kind, name }));
    let shown = "";
    const draw = () => {
        const wanted = (/** @type {Entry} */ entry) =>
            (entry.name ?? `${kindOf(entry).title} ${kindOf(entry).about}`)
                .toLowerCase()
                .includes(search.value.trim().toLowerCase());
        const own = canvas.draft.saved?.made ?? [];
        /** @type {[string, Entry[]][]} */
        const all = [
            [
                "Sources",
                named(
                    "source",
                    "source",
                    catalog.streams.filter((name) => !own.includes(name)),
                ),
            ],
            ["Results", Object.keys(RESULTS).map((kind) => ({ role: "result", kind }))],
            [
                "Steps",
                Object.keys(STEPS)
                    .filter((kind) => kind !== "call")
                    .map((kind) => ({ role: "step", kind })),
            ],
            ["Models", named("step", "call", catalog.names("model"))],
            [
                "Tables to join",
                named(
                    "source",
                    "source",
                    catalog.tables.filter((name) => !own.includes(name)),
                ),
            ],
        ];
        if (JSON.stringify([all, search.value]) === shown) {
            return;
        }
        shown = JSON.stringify([all, search.value]);
        show(
            groups,
            all.map(
                ([title, entries], i) =>
                    (entries.some(wanted) || i === 0) &&
                    h(
                        "section",
                        { "aria-label": title },
                        h("h3", {}, title),
                        entries.filter(wanted).map((entry) => item(canvas, entry)),
                        i === 0 && h("a", { href: link(["sources", "new"], query) }, "Add a source"),
                    ),
            ),
        );
    };
    search.addEventListener("input", draw);
    catalog.addEventListener("change", draw);
    draw();
    return h("div", { class: "flow-palette", role: "group", "aria-label": "Palette" }, search, groups);
}
