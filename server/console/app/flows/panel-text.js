// The flow's text, to read and to type.
import { h, show } from "../lib/dom.js";
import { isName, tokensOf, unquote } from "../lib/tokens.js";
import { button, problem, toast } from "../lib/ui.js";
import { dryRun } from "./check.js";
import { bodyStart, stepRanges, stepsOf } from "./reading.js";

/** @typedef {import("./draft.js").Draft} Draft */

/**
 * A whole CREATE FLOW that is pasted in gives the name and the options too.
 *
 * @param {Draft} draft
 * @param {string} text
 */
async function adoptStatement(draft, text) {
    const head = tokensOf(text.slice(0, bodyStart(text)))
        .filter(({ depth }) => depth === 0)
        .map((token) => token.text);
    const name = unquote(head.filter((word) => isName(word) && !/^(with|as)$/i.test(word)).pop() ?? "");
    const { options } = await dryRun(name, text);
    if (options !== null && draft.text === text) {
        Object.assign(
            draft,
            { options: { ...options, meta: undefined }, meta: JSON.parse(options.meta ?? "{}") },
            !draft.saved && { name, named: true },
        );
        draft.read(stepsOf(text));
        draft.edited();
    }
}

/** @param {Draft} draft @param {boolean} editable */
export function textView(draft, editable) {
    const area = h("textarea", {
        class: "mono",
        "aria-label": "Flow text",
        spellcheck: "false",
        readonly: !editable,
        placeholder: "FROM ticks\n|> WHERE price > 100\n|> INTO dear_ticks",
    });
    const trouble = h("div");
    const point = (/** @type {number} */ step) => {
        const { start, end } = stepRanges(area.value)[step];
        area.focus();
        area.setSelectionRange(start, end);
    };
    const draw = () => {
        const issue =
            draft.findings.general ?? [...draft.findings.issues.values()].find(({ step }) => step !== undefined);
        const { step } = issue ?? {};
        if (area.value !== draft.text) {
            area.value = draft.text;
        }
        show(trouble, issue && problem(issue));
        trouble.firstElementChild?.append(step === undefined ? "" : button(`Show step ${step + 1}`, () => point(step)));
    };
    const adopt = () => bodyStart(area.value) > 0 && adoptStatement(draft, area.value).catch(toast);
    area.addEventListener("input", (event) => {
        draft.read(area.value);
        draft.edited("text");
        if (/** @type {InputEvent} */ (event).inputType === "insertFromPaste") {
            adopt();
        }
    });
    area.addEventListener("change", adopt);
    ["change", "check"].forEach((name) => draft.addEventListener(name, draw));
    return h("div", { class: "flow-text", hidden: true }, area, trouble);
}
