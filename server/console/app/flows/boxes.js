// What any box is called, and what it says about itself.
import { RESULTS, SOURCE } from "./results.js";
import { STEPS } from "./steps/kinds.js";

/** @param {{role: string, kind: string}} box */
export const kindOf = ({ role, kind }) => (role === "source" ? SOURCE : role === "step" ? STEPS[kind] : RESULTS[kind]);

/** @param {import("./graph.js").Box} box @returns {string} */
export const nameOf = (box) => (box.role === "source" ? box.model.name : kindOf(box).title);

/** @param {import("./graph.js").Box} box @param {import("./catalog.js").Catalog} catalog */
export function summaryOf(box, catalog) {
    if (box.role !== "source") {
        return kindOf(box).say(box.model);
    }
    const fillers = catalog.fillers(box.model.name);
    const columns = catalog.peek(box.model.name).columns.join(", ");
    return fillers.length > 0 ? `from ${fillers.join(", ")}: ${columns}` : columns;
}
