// Loading a file: it is dropped or chosen, previewed by its first part, and posted whole.
import { WeirError } from "../../weir.js";
import { h, show } from "../lib/dom.js";
import { counted, formatBytes } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { rowsLink } from "../lib/page.js";
import { addToProject, backToProject } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { badge, button, field, linkButton, pageHead, problem, toast, whileBusy } from "../lib/ui.js";
import { section } from "./parts.js";
import { sourcesLink } from "./places.js";
import { Reading } from "./reading.js";
import { SAMPLE_BYTES, badRows } from "./sample.js";
import { findTimeColumn, withTarget } from "./target.js";

/** @typedef {import("../lib/page.js").Page} Page */
/** @typedef {import("./sample.js").Tally & {ignored: string[], late: number, expired: number}} Receipt */

const MAX_BODY_BYTES = 64 * 2 ** 20;

/**
 * Unlike fetch, XMLHttpRequest tells how much is sent.
 *
 * @param {File} file
 * @param {string} into
 * @param {Record<string, string>} options
 * @param {HTMLProgressElement} progress
 * @returns {Promise<Receipt>}
 */
function send(file, into, options, progress) {
    const request = new XMLHttpRequest();
    request.open("POST", `v1/ingest/${encodeURIComponent(into)}?${new URLSearchParams(options)}`);
    request.responseType = "json";
    request.upload.addEventListener("progress", ({ loaded, total }) =>
        (loaded < total ? progress.setAttribute("value", String(loaded / total)) : progress.removeAttribute("value")));
    request.send(file);
    return new Promise((resolve, reject) => request.addEventListener("loadend", () => (request.status === 200 ?
        resolve(request.response) : reject(new WeirError(request.response?.error ?? {
            code: "unavailable",
            message: "the server did not answer, or the file could not be read",
            hint: "see whether its rows are there before you load it again",
        })))));
}

/**
 * @param {File} file
 * @param {string} into
 * @param {Record<string, string>} options
 */
function loadCommand(file, into, options) {
    const flags = Object.entries(options).map(([name, value]) => (name.includes(".") ?
        [`--${name.split(".")[0]}`, `${name.slice(name.indexOf(".") + 1)}=${value}`] :
        [`--${name.replaceAll("_", "-")}=${value}`]));
    return ["weir", "load", file.name.replace(/^-/, "./-"), "--into", into, ...flags.flat()]
        .map((word) => (/^[\w.=/,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/**
 * @param {Page} page
 * @param {File} file
 * @param {string} into
 * @param {Receipt} receipt
 */
async function showReceipt(page, file, into, receipt) {
    const { accepted, rejected, late, expired } = receipt;
    const project = page.query.get("project");
    if (project && accepted > 0 && may("design")) {
        await addToProject(project, { kind: await findTimeColumn(into) ? "stream" : "table", name: into }).catch(toast);
    }
    show(page.root, pageHead(file.name), h("div", { class: "card stack form", role: "status" },
        h("p", {},
            rejected > 0 ? badge(accepted > 0 ? "Loaded in part" : "Not loaded", "warn") : badge("Loaded", "good"),
            ` ${counted(accepted)} went into ${into}.`),
        late > 0 && h("p", {}, `${counted(late)} came too late for a flow. Rebuild the flow to take them in.`),
        expired > 0 && h("p", {}, `${counted(expired)} will be deleted, as older than the stream keeps.`),
        receipt.ignored.length > 0 && h("p", { class: "muted" }, `Left out: ${receipt.ignored.join(", ")}`),
        badRows(receipt, "rejected and kept among the dead letters"),
        h("div", { class: "row" },
            accepted > 0 && linkButton("See the rows", rowsLink(into, project), { kind: "primary" }),
            backToProject(project),
            linkButton("Done", sourcesLink(page, "source")))));
    page.root.querySelector("a")?.focus();
}

/**
 * @param {Page} page
 * @param {File} file
 */
function showFile(page, file) {
    const stem = file.name.replace(/\.gz$/i, "").replace(/\.\w+$/, "")
        .replace(/[^\p{L}\p{M}\p{N}]+/gu, "_").toLowerCase();
    const name = h("input", { value: stem.replace(/^(?=\d|weir_|sqlite_|$)/, "file_"), required: true });
    const reading = new Reading({}, () => name.value.trim());
    const progress = h("progress", { hidden: true, "aria-label": "Loading" });
    const tooLarge = file.size > MAX_BODY_BYTES;
    const advice = h("div", { class: "stack", hidden: true });
    const submit = h("button", { class: "button primary" }, tooLarge ? "Get the command" : "Load");
    const load = async () => {
        const into = name.value.trim();
        const outcome = await reading.settle();
        if (tooLarge) {
            await withTarget(into, outcome, async () => null);
            show(advice, h("p", {}, outcome.plan && `${into} is ready for the fields that you picked. `,
                "Run this in the file's folder:"), h("pre", {}, loadCommand(file, into, outcome.options)));
            advice.hidden = false;
            return;
        }
        progress.hidden = false;
        const receipt = await withTarget(into, outcome, () => send(file, into, outcome.options, progress));
        page.hasUnsavedWork = () => false;
        await showReceipt(page, file, into, receipt);
    };
    const form = h("form", { class: "stack form" },
        tooLarge && problem({
            message: `This file is over the ${formatBytes(MAX_BODY_BYTES)} that the console can load.`,
            hint: "The command weir load takes files of any size. Pick the fields here, and get the command below.",
        }),
        section(`${file.name}, ${formatBytes(file.size)}`,
            h("div", { class: "fields" }, field("Store the rows in", name, "A stream or table, new or not.")),
            reading.element),
        advice,
        h("div", { class: "row" }, submit, button("Cancel", () => location.assign(sourcesLink(page, "source"))),
            progress));
    name.addEventListener("change", () => reading.refresh());
    form.addEventListener("submit", (event) => {
        event.preventDefault();
        whileBusy(submit, load, (error) => {
            progress.hidden = true;
            reading.explain(/** @type {Error} */ (error));
            reading.element.querySelector(".problem")?.scrollIntoView({ block: "center" });
        });
    });
    page.setAddress(sourcesLink(page, "source", [], { file: "" }));
    show(page.root, pageHead("Load a file"), form);
    name.focus();
    return reading.show({ bytes: file.slice(0, SAMPLE_BYTES), partial: file.size > SAMPLE_BYTES });
}

/**
 * A file may be dropped anywhere on the page.
 *
 * @param {Page} page
 */
export function dropCard(page) {
    const input = h("input", { type: "file", hidden: true });
    const card = h("section", { class: "empty drop" }, icon("upload"), h("h2", {}, "Drop a file to load it"),
        h("p", {}, "CSV, JSON, XML or line protocol, plain or packed with gzip."), input,
        button("Choose a file", () => input.click()));
    /** @param {DragEvent} event */
    const follow = (event) => {
        if (!card.isConnected || !event.dataTransfer?.types.includes("Files")) {
            return;
        }
        const { files } = event.dataTransfer;
        event.preventDefault();
        card.classList.toggle("over", event.type === "dragover");
        if (event.type === "drop") {
            void (files.length === 1 ? showFile(page, files[0]) : toast("Drop one file at a time."));
        }
    };
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
        document.addEventListener(type, follow, { signal: page.signal });
    }
    input.addEventListener("change", () => input.files?.length && showFile(page, input.files[0]));
    return card;
}
