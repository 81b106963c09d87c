// The parts of a connector's form. Each has an element, and reads its members of the definition.
import { objectsOf, weir } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, select } from "../lib/ui.js";
import { inWords, optionControl, optionGrid, pairsControl, readOptions, textInput } from "./options.js";
import { GENERATORS } from "./simulator.js";
import { TYPES } from "./target.js";
import { fullAddress } from "./ways.js";

/** @typedef {import("./ways.js").Definition} Definition */
/** @typedef {import("./ways.js").Way} Way */
/** @typedef {{element: HTMLElement, read: () => Partial<Definition>}} Part */

/**
 * @param {string} title
 * @param {import("../lib/dom.js").Child[]} contents
 */
export const section = (title, ...contents) => h("section", { class: "card stack" }, h("h2", {}, title), ...contents);

/**
 * @param {Definition} type
 * @param {Definition} given
 * @returns {Part}
 */
function argumentsPart({ name, parameters = [] }, given) {
    const inputs = parameters.map((parameter, i) => (parameter.type === "BOOL" ?
        select([["true", "Yes"], ["false", "No"]], given.arguments?.[i]) :
        textInput(parameter.name, given.arguments?.[i])));
    return {
        element: h("div", { class: "fields" }, inputs.map((input, i) => field(inWords(parameters[i].name), input))),
        read: () => ({ type: name, arguments: inputs.map((input) => input.value) }),
    };
}

/**
 * @param {Way} way
 * @param {Definition} given
 * @param {HTMLTextAreaElement} spares
 * @returns {Part}
 */
function addressPart(way, given, spares) {
    const [address = ""] = given.addresses ?? [];
    const simulated = way.schemes[0] === "sim" && (address === "" || GENERATORS.some(({ url }) => url === address));
    const input = simulated ? select(GENERATORS.map(({ url, title }) => [url, title]), address) :
        h("input", { value: address, required: true, spellcheck: "false", autocomplete: "off" });
    const help = way.listens ? `Where Weir listens: a port, or such as ${way.example}` : `Such as ${way.example}`;
    return {
        element: field(way.label ?? "Address", input, simulated ? "" : help),
        read: () => ({
            addresses: [input.value, ...spares.value.split("\n")].map((each) => each.trim()).filter(Boolean)
                .map((each) => fullAddress(way, each)),
        }),
    };
}

/**
 * Where the other side is, and the options of the transport.
 *
 * @param {Way} way
 * @param {Definition} given
 * @param {string[]} elsewhere The options that another part of the form has.
 * @returns {Part}
 */
export function connectionPart(way, given, elsewhere) {
    const spares = h("textarea", { rows: 2, spellcheck: "false" }, given.addresses?.slice(1).join("\n"));
    const place = way.type ? argumentsPart(way.type, given) : addressPart(way, given, spares);
    const stored = Object.keys(given.options).map((name) => name.replace(/\..*/s, "."));
    const names = [...new Set([...way.options, ...stored])]
        .filter((name) => !elsewhere.includes(name) && (name !== "listen" || way.type));
    const isCommon = (/** @type {string} */ name) => way.common.includes(name) ||
        name === "format" && way.options.includes("batch");
    const [common, rest] = [true, false].map((wanted) => names.filter((name) => isCommon(name) === wanted)
        .map((name) => optionControl(name, given.options)));
    return {
        element: h("div", { class: "stack" }, place.element, common.length > 0 && optionGrid(common),
            h("details", {}, h("summary", {}, "More"), h("div", { class: "stack" }, optionGrid(rest),
                !way.type && field("Spare addresses", spares, "One on each line, for when the first fails.")))),
        read: () => ({
            ...place.read(),
            options: { ...readOptions([...common, ...rest]), ...(way.listens && !way.type && { listen: "true" }) },
        }),
    };
}

/**
 * @param {"parameters" | "inputs" | "outputs"} member
 * @param {Definition} given
 * @returns {Part}
 */
export function fieldsPart(member, given) {
    const pairs = pairsControl(inWords(member.slice(0, -1)),
        (given[member] ?? []).map(({ name, type }) => [name, type]),
        (_, type) => select(type === "" || TYPES.some(([each]) => each === type) ? TYPES : [type, ...TYPES], type),
        "type");
    return { element: pairs.element, read: () => ({ [member]: pairs.read().map(([name, type]) => ({ name, type })) }) };
}

/**
 * What a sink sends.
 *
 * @param {Definition} given
 * @returns {Promise<Part>}
 */
export async function feedPart(given) {
    const names = objectsOf(await weir().sql("SELECT name FROM weir_streams ORDER BY name LIKE 'weir!_%' ESCAPE '!'," +
        " name")).map(({ name }) => name);
    const stream = select([...new Set([...names, given.stream ?? names[0]]), ["", "The changes of a query…"]],
        given.query === undefined ? given.stream : "");
    const query = h("textarea", { class: "mono", rows: 3, required: true, spellcheck: "false" }, given.query);
    const querying = field("Query", query, "A SELECT. Each row that enters, changes in or leaves its result is sent.");
    const update = () => {
        querying.hidden = query.disabled = stream.value !== "";
    };
    stream.addEventListener("change", update);
    update();
    return {
        element: h("div", { class: "stack" }, field("Rows of", stream), querying),
        read: () => (stream.value === "" ? { query: query.value } : { stream: stream.value }),
    };
}
