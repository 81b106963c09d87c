// The buttons that get a sample for a source's form: from the source itself, or pasted.
import { rest } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { button, dialog, field, problem } from "../lib/ui.js";
import { specimenOf } from "./sample.js";

const WAIT_S = 30;

/**
 * @param {import("./reading.js").Reading} reading
 * @param {import("./ways.js").Way} way
 * @param {() => import("./ways.js").Definition | undefined} read Undefined while the form lacks something.
 * @param {AbortSignal} signal
 */
export function probe(reading, way, read, signal) {
    const status = h("div", { class: "stack", role: "status" });
    const paste = h("textarea", { class: "mono", rows: 10, required: true, spellcheck: "false" });
    let waiting = new AbortController();
    const stop = () => waiting.abort();
    const preview = async () => {
        const definition = read();
        if (definition === undefined) {
            return;
        }
        waiting = new AbortController();
        show(status, h("div", { class: "row" }, h("span", { class: "muted" }, way.listens ?
            `Listening for ${WAIT_S} s. Send a message to ${definition.addresses?.[0] ?? "it"} now. It is not stored.` :
            `Waiting up to ${WAIT_S} s for a message.`), button("Stop waiting", stop, { kind: "quiet" })));
        try {
            /** @type {import("./sample.js").Preview} */
            const found = await rest("POST", `v1/preview/sources/${encodeURIComponent(definition.name)}`,
                { body: definition, query: { wait: `${WAIT_S}s` }, signal: waiting.signal });
            show(status, !found.sample && found.accepted === 0 && problem({
                message: found.answered ? `No message came in ${WAIT_S} s.` : `Nothing answered in ${WAIT_S} s.`,
                hint: "Try again, paste a sample, or save it without a preview.",
            }));
            await (found.sample ? reading.show(specimenOf(found.sample)) : found.accepted && reading.showRows(found));
        } catch (error) {
            const inUse = way.listens && /in use/i.test(String(error));
            show(status, !waiting.signal.aborted && problem(error),
                inUse && h("p", {}, "If this source is running, pause it first, or paste a sample."));
        }
    };
    const pasting = async () => {
        const isFile = way.schemes[0] === "file" || way.schemes[0] === "https";
        if (await dialog({ title: "Paste a sample", body: field("Sample", paste), action: "Use it", wide: true })) {
            stop();
            show(status);
            await reading.show({ bytes: new Blob([paste.value]), message: !isFile });
        }
    };
    signal.addEventListener("abort", stop);
    return {
        stop,
        element: h("div", { class: "stack" }, h("div", { class: "row" },
            button("Preview a message", preview, { icon: "search" }),
            !["sim", "weir"].includes(way.schemes[0]) && button("Paste a sample", pasting)), status),
    };
}
