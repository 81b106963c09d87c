// From the picture to the flow's text.
import { sqlName } from "../lib/tokens.js";
import { writeCondition } from "./conditions.js";
import { stagesOf } from "./graph.js";
import { writeItems } from "./sql.js";
import { STEPS } from "./steps/kinds.js";

/** @typedef {import("./graph.js").Box} Box */
/** @typedef {{name: string, stream: boolean, gets: string, when: import("./conditions.js").Condition}} Target */

/**
 * Results with the same one get the same rows.
 *
 * @param {Target} target
 */
export const branchOf = ({ gets, when }) => (gets === "some" ? `WHEN ${writeCondition(when)}` : gets);

/** @param {Target[]} targets */
function writeInto(targets) {
    const names = (/** @type {boolean} */ stream) => [
        ...new Set(targets.filter((each) => each.stream === stream).map(({ name }) => sqlName(name))),
    ];
    const streams = names(true); // STREAM holds for the rest of the list
    return `INTO ${[...names(false), ...streams.map((name, i) => (i === 0 ? `STREAM ${name}` : name))].join(", ")}`;
}

/**
 * A result that gets all rows is in every branch.
 *
 * @param {Target[]} targets
 */
export function writeTargets(targets) {
    const branches = [...new Set(targets.filter(({ gets }) => gets === "some").map(branchOf))];
    const of = (/** @type {string} */ branch) =>
        targets.filter((each) => each.gets === "all" || branchOf(each) === branch);
    return branches.length === 0
        ? writeInto(targets)
        : `ROUTE ${[
              ...branches.map((branch) => `${branch} ${writeInto(of(branch))}`),
              ...(of("rest").length > 0 ? [`ELSE ${writeInto(of("rest"))}`] : []),
          ].join("\n   ")}`;
}

/** @param {Box[]} sources */
const writeSources = (sources) =>
    `FROM ${writeItems(sources.map(({ model }) => ({ value: sqlName(model.name), name: model.alias })))}`;

/**
 * The text of each step.
 *
 * @param {import("./graph.js").Line} line
 */
export function writeSteps({ sources, steps, results }) {
    return [
        writeSources(sources),
        ...steps.map(({ kind, model }) => STEPS[kind].write(model)),
        ...(results.length > 0 ? [writeTargets(results.map(({ model }) => model))] : []),
    ];
}

/** @param {import("./graph.js").Line} line */
export function writeFlow(line) {
    const owners = stagesOf(line);
    return writeSteps(line)
        .map((text, i) => {
            const comments = owners[i].flatMap((box) => box.comments ?? []);
            return comments.length > 0 ? `${text} ${comments.join("\n   ")}` : text;
        })
        .join("\n|> ");
}
