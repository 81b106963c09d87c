// Builds elements. A string becomes a text node and never markup, so users' text stays text.

/** @typedef {Node | string | number | bigint | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/**
 * "onclick" and its like add listeners. Any other name is an attribute, which false, null and undefined leave out.
 *
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes
 */

/** @param {Child[]} children */
const nodesOf = (children) => children.flat()
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : String(child)));

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") {
            element.addEventListener(name.slice(2), value);
        } else if (value !== false && value !== null && value !== undefined) {
            element.setAttribute(name, value === true ? "" : String(value));
        }
    }
    element.append(...nodesOf(children));
    return element;
}

/**
 * The page's policy forbids the attribute "style": set `element.style` instead.
 *
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
    return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function show(element, ...children) {
    element.replaceChildren(...nodesOf(children));
}

/**
 * Offers a file to save.
 *
 * @param {string} name
 * @param {Blob} contents
 */
export function download(name, contents) {
    const url = URL.createObjectURL(contents);
    h("a", { href: url, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60000);
}
