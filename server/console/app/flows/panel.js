// Under the canvas: the rows of the selected box, or the flow's text.
import { h } from "../lib/dom.js";
import { tabs } from "../lib/ui.js";
import { rowsView } from "./panel-rows.js";
import { textView } from "./panel-text.js";

/** @typedef {import("./draft.js").Draft} Draft */

/**
 * @param {Draft} draft
 * @param {HTMLElement | false} tools False for a user who may not edit.
 * @param {AbortSignal} signal
 */
export function panel(draft, tools, signal) {
    const caption = h("span", { class: "muted" });
    const rows = rowsView(draft, caption, signal);
    const text = textView(draft, tools !== false);
    const choose = (/** @type {string} */ tab) => {
        rows.element.hidden = tab !== "rows";
        text.hidden = tab !== "text";
        rows.draw();
    };
    return h(
        "div",
        { class: "flow-panel" },
        h(
            "div",
            { class: "row" },
            tabs(
                "Below the canvas",
                [
                    ["rows", "Rows"],
                    ["text", "Text"],
                ],
                "rows",
                choose,
            ),
            caption,
            tools,
        ),
        rows.element,
        text,
    );
}
