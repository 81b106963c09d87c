// The page Sources: #/sources, #/sources/new and #/sources/NAME. `?kind=` turns it to source types, sinks or models.
import { h, show } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/page.js";
import { may } from "../lib/session.js";
import { pageHead, tabs } from "../lib/ui.js";
import { mountForm } from "./form.js";
import { connectorList } from "./list.js";
import { sourcesLink } from "./places.js";
import { simulatorCard } from "./simulator.js";
import { dropCard } from "./upload.js";

/** @type {[import("./ways.js").Kind, string][]} */
const KINDS = [["source", "Sources"], ["source type", "Source types"], ["sink", "Sinks"], ["model", "Models"]];

/** @param {import("../lib/page.js").Page} page */
export function mountSources(page) {
    const [kind] = KINDS.find(([each]) => each === page.query.get("kind")) ?? KINDS[0];
    const [, name] = page.path;
    const project = page.query.get("project");
    if (name && may("design")) {
        return mountForm(page, kind, name === "new" && !page.query.has("edit") ? undefined : name);
    }
    return show(page.root,
        pageHead("Sources",
            project && h("a", { class: "button", href: link(["dashboards", project]) }, `Back to ${project}`),
            may("design") && h("a", { class: "button primary", href: sourcesLink(page, kind, ["new"]) }, icon("plus"),
                `Add a ${kind}`)),
        tabs("Kind", KINDS, kind, (chosen) => location.assign(sourcesLink(page, chosen))),
        connectorList(page, kind),
        kind === "source" && h("div", { class: "extras" }, may("write") && dropCard(page),
            may("design") && simulatorCard(page)));
}
