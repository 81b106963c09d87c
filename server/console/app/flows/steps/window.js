// The window of a Summarize: over which rows it sums up, and when it gives its result.
import { spoken } from "../controls.js";
import { match, split } from "../sql.js";

/**
 * @typedef {object} Window
 * @property {string} kind The keyword.
 * @property {string} size
 * @property {string} every
 * @property {Record<string, string>} options SQL by name. Those that the form lacks are kept too.
 */

/** @typedef {{label: string, size: string, every: string, early?: string, say: (window: Window) => string}} Kind */

/** @type {Record<string, Kind>} */
const KINDS = {
    TUMBLE: { label: "each period", size: "'1s'", every: "", say: ({ size }) => `every ${spoken(size)}` },
    HOP: {
        label: "the last while, sliding",
        size: "'1m'",
        every: "'1s'",
        say: ({ size }) => `over the last ${spoken(size)}`,
    },
    LANDMARK: { label: "all rows so far", size: "", every: "", early: "'1s'", say: () => "so far" },
    SESSION: { label: "each burst of activity", size: "'30m'", every: "", say: () => "per burst" },
    ROWS: { label: "the last few rows", size: "10", every: "1", say: ({ size }) => `over ${size} rows` },
};

/** @param {string} kind @returns {Window} */
export function blankWindow(kind) {
    const { size, every, early } = KINDS[kind];
    return { kind, size, every, options: early ? { early } : {} };
}

/** @param {string} text @returns {Window | null} */
export function readWindow(text) {
    const [shape, list] = match(text, "$ WITH ( $ )") ?? [text, ""];
    const kind = Object.keys(KINDS).find((each) => match(shape, `${each} $`));
    if (kind === undefined) {
        return null;
    }
    const [size, every = ""] = match(shape, `${kind} $ EVERY $`) ?? match(shape, `${kind} $`) ?? [];
    const options = split(list).map((option) => match(option, "$ = $") ?? ["", ""]);
    return {
        kind,
        size,
        every,
        options: Object.fromEntries(options.map(([name, value]) => [name.toLowerCase(), value])),
    };
}

/** @param {Window} window */
export function writeWindow({ kind, size, every, options }) {
    const list = Object.entries(options)
        .filter(([, value]) => value)
        .map(([name, value]) => `${name} = ${value}`)
        .join(", ");
    return ["WINDOW", kind, size, every && `EVERY ${every}`, list && `WITH (${list})`].filter(Boolean).join(" ");
}

/** @param {Window} window */
export const sayWindow = (window) => KINDS[window.kind].say(window);

/** @param {import("../controls.js").Form} form @param {Window} window */
export function windowForm(form, window) {
    const { kind, options } = window;
    /** @type {(name: string, question: string, label: string, initial: string) => import("../controls.js").Child[]} */
    const option = (name, question, label, initial) => [
        form.check(question, Boolean(options[name]), (on) => {
            options[name] = on ? initial : "";
        }),
        options[name] && form.duration(label, options, name),
    ];
    const others = Object.keys(options).filter((name) => name !== "early" && name !== "late");
    return [
        form.choice(
            "Over",
            window,
            "kind",
            Object.entries(KINDS).map(([value, { label }]) => [value, label]),
            { then: () => Object.assign(window, blankWindow(window.kind)) },
        ),
        (kind === "TUMBLE" || kind === "HOP") && form.duration("Length", window, "size"),
        kind === "HOP" && form.duration("Moves on every", window, "every"),
        kind === "SESSION" && form.duration("A burst ends after a pause of", window, "size"),
        kind === "ROWS" && form.text("Number of rows", window, "size", { type: "number" }),
        kind === "ROWS" &&
            form.text("Rows between results", window, "every", { type: "number", placeholder: window.size }),
        ...(kind === "ROWS"
            ? []
            : option(
                  "early",
                  kind === "LANDMARK" ? "Limit how often it updates" : "Show results before the period ends",
                  "Update every",
                  "'1s'",
              )),
        ...(kind === "ROWS" || kind === "LANDMARK"
            ? []
            : option("late", "Correct results when rows come late", "Up to", "'1m'")),
        ...others.map((name) => form.text(`Option ${name}`, options, name, { code: true })),
    ];
}
