// The page Sources: #/sources, #/sources/new and #/sources/NAME. `?kind=` turns it to source types, sinks or models.
import { h, show } from "../lib/dom.js";
import { backToProject } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { linkButton, pageHead, tabs } from "../lib/ui.js";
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
            backToProject(project),
            may("design") &&
                linkButton(`Add a ${kind}`, sourcesLink(page, kind, ["new"]), { kind: "primary", icon: "plus" })),
        tabs("Kind", KINDS, kind, (chosen) => location.assign(sourcesLink(page, chosen))),
        connectorList(page, kind),
        kind === "source" && h("div", { class: "extras" }, may("write") && dropCard(page),
            may("design") && simulatorCard(page)));
}
