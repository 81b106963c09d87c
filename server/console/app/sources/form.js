// Adding or editing a source, a source type, a sink or a model.
import { rest, weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { rowsLink } from "../lib/page.js";
import { addToProject, backToProject } from "../lib/projects.js";
import { badge, button, field, linkButton, onSubmit, pageHead, problem } from "../lib/ui.js";
import { READING_OPTIONS, inWords } from "./options.js";
import { connectionPart, feedPart, fieldsPart, section } from "./parts.js";
import { sourcesLink } from "./places.js";
import { probe } from "./probe.js";
import { Reading } from "./reading.js";
import { withTarget } from "./target.js";
import { dropCard } from "./upload.js";
import { connectorPath, listWays, wayOf } from "./ways.js";

/** @typedef {import("../lib/page.js").Page} Page */
/** @typedef {import("./ways.js").Kind} Kind */
/** @typedef {import("./ways.js").Definition} Definition */

/**
 * @param {Page} page
 * @param {Kind} kind
 * @param {import("./ways.js").Way[]} ways
 */
function showWays(page, kind, ways) {
    /** @type {(title: string, about: string, href: string) => HTMLElement} */
    const choice = (title, about, href) => h("a", { class: "card way", href, "aria-label": title },
        h("h2", {}, title), h("p", { class: "muted" }, about));
    show(page.root, pageHead(`Add a ${kind}`, linkButton("Cancel", sourcesLink(page, kind))),
        h("p", { class: "muted" }, kind === "sink" ? "Where should the rows go?" :
            kind === "model" ? "Where does the model run?" : "Where do the rows come from?"),
        h("div", { class: "ways" }, ways.map(({ title, about, type }) =>
            choice(title, about, sourcesLink(page, kind, ["new"], type ? { type: title } : { way: title }))),
        kind === "source" && choice("Your own type…", "Define a kind of source once, and fill in its blanks each time.",
            sourcesLink(page, "source type", ["new"]))),
        kind === "source" && dropCard(page));
}

/**
 * @param {Page} page
 * @param {Kind} kind
 * @param {Definition & {answered?: boolean | null, message?: string, state?: string, port?: number}} saved
 */
function showOutcome(page, kind, { name, into, answered, message, state, port }) {
    const project = page.query.get("project");
    const edit = sourcesLink(page, kind, [name], { edit: "" });
    page.setAddress(sourcesLink(page, kind, [name], { saved: "" }));
    show(page.root, pageHead(`${name} is saved`), h("div", { class: "card stack form", role: "status" },
        state === "paused" && h("p", {}, badge("Paused"), " It is tried when you resume it."),
        answered && h("p", {}, badge(port ? "Listening" : "It answered", "good"),
            port ? ` It takes what is sent to port ${port}.` : into && ` Its rows go into ${into}.`),
        answered === false && [h("p", {}, badge("No answer", "warn"), " It is kept, and Weir goes on trying."),
            problem({ message })],
        kind === "sink" && h("p", {}, "It connects when it has rows to send. The list of sinks shows how that goes."),
        h("div", { class: "row" },
            backToProject(project, { kind: "primary" }),
            kind === "source type" && linkButton("Add a source of this type",
                sourcesLink(page, "source", ["new"], { type: name }), { kind: !project && "primary" }),
            into && linkButton("See its rows", rowsLink(into, project),
                { kind: !project && answered !== false && "primary" }),
            linkButton("Edit", edit), linkButton("Add another", sourcesLink(page, kind, ["new"])),
            linkButton(`All ${kind}s`, sourcesLink(page, kind)))));
    page.root.querySelector("a")?.focus();
}

/**
 * @param {Kind} kind
 * @param {string} name
 */
async function checkFree(kind, name) {
    const { rows } = await weir().sql("SELECT 1 FROM weir_connectors WHERE kind = ? AND name = ? COLLATE NOCASE",
        [kind, name]);
    if (rows.length > 0) {
        throw new Error(`There is a ${kind} named ${name} already. Choose another name.`);
    }
}

/**
 * @param {Page} page
 * @param {Kind} kind
 * @param {import("./ways.js").Way} way
 * @param {Definition} given It has no name if it is new.
 */
async function showForm(page, kind, way, given) {
    const isNew = given.name === "";
    const name = h("input", { value: given.name, required: true, readonly: !isNew, autocomplete: "off" });
    const into = h("input", { value: given.into, autocomplete: "off" });
    const target = () => into.value.trim() || (isNew ? name.value.trim() : "");
    const reading = kind.startsWith("source") ? new Reading(given.options, target, way.type?.options) : undefined;
    const connection = connectionPart(way, given, reading ? READING_OPTIONS : []);
    const parameters = kind === "source type" && fieldsPart("parameters", given);
    const [inputs, outputs] = kind === "model" ? [fieldsPart("inputs", given), fieldsPart("outputs", given)] : [];
    const feed = kind === "sink" && await feedPart(given);
    /** @type {(options?: Record<string, string>) => Definition} */
    const read = (options) => Object.assign({ name: name.value.trim() },
        kind === "source" && { into: target() || undefined },
        ...[connection, parameters, inputs, outputs, feed].map((part) => part && part.read()),
        { options: { ...connection.read().options, ...options } });
    const sampling = reading && kind === "source" &&
        probe(reading, way, () => (form.reportValidity() ? read(reading.typedOptions()) : undefined), page.signal);
    const trouble = h("div", { hidden: true });
    const submit = h("button", { class: "button primary" }, "Save");
    /** @type {HTMLFormElement} */
    const form = h("form", { class: "stack form" },
        section(way.title, h("p", { class: "muted" }, way.about),
            h("div", { class: "fields" }, field("Name", name), kind === "source" && field("Store the rows in", into,
                isNew ? "A stream or table, new or not. Empty uses the name." : "A stream or table, new or not.")),
            feed && feed.element, connection.element),
        parameters && section("Blanks to fill in", h("p", { class: "muted" }, "Each source of this type gives a " +
            "value for each. Write {city} in the address or an option where the parameter city belongs."),
        parameters.element),
        reading && section("Fields", sampling && [h("p", { class: "muted" },
            "Every field is stored, unless you look at a message and pick some."), sampling.element], reading.element),
        inputs && outputs && [section("What it takes", inputs.element), section("What it gives", outputs.element)],
        trouble,
        h("div", { class: "row" }, submit, button("Cancel", () => {
            page.hasUnsavedWork = () => false;
            location.hash = sourcesLink(page, kind);
        })));
    const save = async () => {
        if (sampling) {
            sampling.stop();
        }
        const outcome = await reading?.settle();
        const definition = read(outcome?.options);
        const project = page.query.get("project");
        if (isNew) {
            await checkFree(kind, definition.name);
        }
        const saved = await withTarget(target(), target() && outcome || {},
            () => rest("PUT", connectorPath(kind, definition.name), { body: definition }));
        page.hasUnsavedWork = () => false;
        if (project) {
            await addToProject(project, { kind, name: saved.name });
        }
        if (!page.signal.aborted) {
            showOutcome(page, kind, saved);
        }
    };
    form.addEventListener("input", () => {
        page.hasUnsavedWork = () => true;
        into.placeholder = isNew ? name.value : "";
    });
    [name, into].forEach((input) => input.addEventListener("change", () => reading?.refresh()));
    onSubmit(form, submit, trouble, save);
    show(page.root, pageHead(isNew ? `Add a ${kind}` : `${inWords(kind)} ${given.name}`), form);
    if (isNew) {
        name.focus();
    }
}

/**
 * @param {Page} page
 * @param {Kind} kind
 * @param {string} [name] Without one, it is new.
 */
export async function mountForm(page, kind, name) {
    const [ways, given] = await Promise.all([listWays(kind),
        name === undefined ? { name: "", options: {} } : rest("GET", connectorPath(kind, name))]);
    const way = name === undefined ? ways.find(({ title, type }) => title === page.query.get(type ? "type" : "way")) :
        wayOf(ways, given) ?? ways[0];
    return way ? showForm(page, kind, way, given) : showWays(page, kind, ways);
}
