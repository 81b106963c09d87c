// The controls that every page uses. styles/controls.css has their looks.
import { h, show } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./icons.js").IconName} IconName */

const TOAST_MS = 5000;
const toasts = h("div", { class: "toasts", role: "status" });
let lastId = 0;

/** @param {unknown} error */
export function problem(error) {
    const { message = String(error), hint } = /** @type {{message?: string, hint?: string}} */ (error);
    return h("div", { class: "problem", role: "alert" }, h("p", {}, message), hint && h("p", {}, hint));
}

/** @param {unknown} news A sentence, or an error. */
export function toast(news) {
    const element = typeof news === "string" ? h("div", {}, news) : problem(news);
    element.classList.add("toast");
    document.body.append(toasts);
    toasts.append(element);
    setTimeout(() => element.remove(), typeof news === "string" ? TOAST_MS : 2 * TOAST_MS);
}

/** For when they have ceased to apply. */
export const clearErrorToasts = () => toasts.querySelectorAll(".problem").forEach((each) => each.remove());

/**
 * It takes no second click while its action runs, and shows the action's error.
 *
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} action
 * @param {{kind?: "primary" | "danger" | "quiet", icon?: IconName, bare?: boolean}} options `bare` shows just the icon.
 */
export function button(label, action, { kind, icon: name, bare = false } = {}) {
    const element = h("button", {
        type: "button",
        class: ["button", kind, bare && "bare"].filter(Boolean).join(" "),
        title: bare && label,
        "aria-label": bare && label,
    }, name && icon(name), !bare && label);
    element.addEventListener("click", (event) => whileBusy(element, () => action(event), toast));
    return element;
}

/**
 * A quiet button that shows just its icon.
 *
 * @param {string} label
 * @param {IconName} name
 * @param {() => unknown} action
 */
export const tool = (label, name, action) => button(label, action, { kind: "quiet", icon: name, bare: true });

/**
 * @param {string} label
 * @param {string} href
 * @param {{kind?: "primary" | false, icon?: IconName}} options
 */
export function linkButton(label, href, { kind, icon: name } = {}) {
    return h("a", { class: kind ? `button ${kind}` : "button", href }, name && icon(name), label);
}

/**
 * @param {HTMLElement} element
 * @param {() => unknown} action
 * @param {(error: unknown) => void} report
 */
export async function whileBusy(element, action, report) {
    if (element.hasAttribute("aria-busy")) {
        return;
    }
    element.setAttribute("aria-busy", "true");
    try {
        await action();
    } catch (error) {
        report(error);
    } finally {
        element.removeAttribute("aria-busy");
    }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement} main Its button, which is busy while the action runs.
 * @param {HTMLElement} trouble Hidden, until it shows the action's error.
 * @param {() => unknown} action
 */
export function onSubmit(form, main, trouble, action) {
    form.addEventListener("submit", (event) => {
        event.preventDefault();
        whileBusy(main, action, (error) => {
            show(trouble, problem(error));
            trouble.hidden = false;
            trouble.scrollIntoView({ block: "center" });
        });
    });
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export function field(label, control, help) {
    control.id = control.id || `control-${++lastId}`;
    if (help) {
        control.setAttribute("aria-describedby", `${control.id}-help`);
    }
    return h("div", { class: "field" }, h("label", { for: control.id }, label), control,
        help && h("small", { id: `${control.id}-help` }, help));
}

/**
 * @param {readonly (string | readonly [string, string])[]} choices Each is a value, or a value and its label.
 * @param {string} [chosen]
 */
export function select(choices, chosen) {
    return h("select", {}, choices.map((choice) => {
        const [value, label] = typeof choice === "string" ? [choice, choice] : choice;
        return h("option", { value, selected: value === chosen }, label);
    }));
}

/**
 * One of a few choices, all in sight.
 *
 * @template {string} V
 * @param {string} label
 * @param {readonly (readonly [V, string])[]} choices Values and their labels.
 * @param {V} chosen
 * @param {(value: V) => void} choose
 */
export function tabs(label, choices, chosen, choose) {
    const buttons = choices.map(([value, text]) => h("button", {
        type: "button",
        "aria-pressed": String(value === chosen),
        onclick: () => {
            buttons.forEach((each, i) => each.setAttribute("aria-pressed", String(choices[i][0] === value)));
            choose(value);
        },
    }, text));
    return h("div", { class: "tabs", role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} text
 * @param {"good" | "warn" | "bad" | ""} tone
 */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {string} title
 * @param {Child[]} actions
 */
export function pageHead(title, ...actions) {
    return h("header", { class: "page-head" }, h("h1", {}, title), h("div", { class: "row" }, ...actions));
}

/**
 * What a place shows while it has nothing: what it is for, and what to do next.
 *
 * @param {IconName} name
 * @param {string} title
 * @param {string} advice
 * @param {Child[]} actions
 */
export function emptyState(name, title, advice, ...actions) {
    return h("div", { class: "empty" }, icon(name), h("h2", {}, title), h("p", {}, advice),
        h("div", { class: "row" }, ...actions));
}

/**
 * A form above the page. If `submit` fails, it shows the error and stays open. Resolves to whether it was submitted.
 *
 * @param {object} options
 * @param {string} options.title
 * @param {Child} options.body
 * @param {string} [options.action] The label of its main button. Without one it can only be closed.
 * @param {() => unknown} [options.submit]
 * @param {boolean} [options.wide]
 * @returns {Promise<boolean>}
 */
export function dialog({ title, body, action, submit, wide = false }) {
    const element = h("dialog", { class: wide && "wide", "aria-label": title });
    const trouble = h("div", { hidden: true });
    const main = h("button", { class: "button primary", hidden: !action }, action);
    const form = h("form", { class: "stack" }, h("h2", {}, title), body, trouble, h("div", { class: "row actions" },
        button(action ? "Cancel" : "Close", () => element.close()), main));
    element.append(form);
    onSubmit(form, main, trouble, async () => {
        await submit?.();
        element.close("done");
    });
    document.body.append(element);
    element.showModal();
    return new Promise((resolve) => element.addEventListener("close", () => {
        element.remove();
        resolve(element.returnValue === "done");
    }));
}
