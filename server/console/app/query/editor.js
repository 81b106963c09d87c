// The box for SQL, and errors that point into it.
import { h } from "../lib/dom.js";
import { problem } from "../lib/ui.js";

const EXCERPT_CHARACTERS = 40; // on each side of the place

export class Editor {
    element = h("textarea", {
        class: "mono sql",
        rows: 3,
        spellcheck: "false",
        autocapitalize: "off",
        "aria-label": "SQL",
        placeholder: "SELECT ts, price FROM ticks",
    });

    /** @param {() => void} run */
    constructor(run) {
        this.element.addEventListener("keydown", (event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
                event.preventDefault();
                run();
            }
        });
        this.element.addEventListener("input", () => this.#fit());
    }

    get text() {
        return this.element.value;
    }

    set text(sql) {
        this.element.value = sql;
        this.#fit();
    }

    #fit() {
        this.element.rows = Math.min(Math.max(this.text.split("\n").length, 3), 14);
    }

    /**
     * Selects the word at fault, and gives the error with the line that has it.
     *
     * @param {unknown} error
     * @param {string} sql
     * @param {number} skipped How many bytes were sent before `sql`.
     */
    explain(error, sql, skipped) {
        const element = problem(error);
        const { position = 0 } = /** @type {{position?: number}} */ (error);
        if (position <= skipped) {
            return element;
        }
        const bytes = new TextEncoder().encode(sql).subarray(0, position - skipped - 1);
        const start = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes).length;
        const [word] = /^(?:"[^"\n]*"|'[^'\n]*'|[\p{L}\p{N}_.$]+|\S?)/u.exec(sql.slice(start)) ?? [""];
        const lines = sql.slice(0, start).split("\n");
        const before = [...lines[lines.length - 1]];
        const after = [...sql.slice(start + word.length).split("\n")[0]];
        element.firstChild?.after(h("pre", { class: "excerpt" },
            h("span", { class: "muted" }, `Line ${lines.length}, column ${before.length + 1}\n`),
            before.length > EXCERPT_CHARACTERS && "…", before.slice(-EXCERPT_CHARACTERS).join(""),
            h("mark", {}, word || " "),
            after.slice(0, EXCERPT_CHARACTERS).join(""), after.length > EXCERPT_CHARACTERS && "…"));
        if (this.text === sql) {
            this.element.focus();
            this.element.setSelectionRange(start, start + word.length);
        }
        return element;
    }
}
