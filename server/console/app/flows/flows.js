// The list of flows at #/flows, and the way to the editor at #/flows/new and #/flows/NAME.
import { weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { listing, stateBadge } from "../lib/listing.js";
import { link } from "../lib/page.js";
import { may } from "../lib/session.js";
import { emptyState, linkButton, pageHead } from "../lib/ui.js";
import { mountEditor } from "./editor.js";

const FLOWS =
    "SELECT name AS key, steps ->> '$[0].rows_out' AS counter, name, state, inputs, targets," +
    " coalesce(last_error, description) AS note FROM weir_flows ORDER BY name";

/** @param {string} json */
const names = (json) => h("span", { class: "flow-names" }, JSON.parse(json).join(", "));

/** @param {import("../lib/page.js").Page} page */
export function mountFlows(page) {
    const [, name] = page.path;
    if (name) {
        // "saved" tells a flow that is called "new" from a new flow
        return mountEditor(page, name === "new" && !page.query.has("saved") ? null : name);
    }
    const start = (/** @type {string} */ label) =>
        may("design") && linkButton(label, link(["flows", "new"]), { kind: "primary", icon: "plus" });
    return show(
        page.root,
        pageHead("Flows", start("New flow")),
        listing(
            weir().watch(FLOWS, null, { every: "1s" }),
            [
                {
                    title: "Flow",
                    cell: (flow) =>
                        h(
                            "a",
                            {
                                class: "name",
                                href: link(["flows", flow.name], flow.name === "new" ? { saved: "" } : {}),
                            },
                            flow.name,
                        ),
                },
                { title: "State", cell: ({ state }) => stateBadge(state) },
                { title: "Reads", cell: ({ inputs }) => names(inputs) },
                { title: "Writes", cell: ({ targets }) => names(targets) },
                { title: "Rows a second", number: true, cell: (_, rate) => formatCount(rate) },
                { title: "Notes", cell: ({ note }) => note && h("span", { class: "long muted" }, note) },
            ],
            emptyState(
                "flow",
                "No flows yet",
                "A flow filters, joins and sums up rows as they arrive, and shows them as a table or a chart, " +
                    "stores them or sends an alert.",
                start("Draw a flow"),
            ),
            page.signal,
        ),
    );
}
