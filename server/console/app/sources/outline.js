// The shape of a message as a tree, with the records of a list merged into one. The text may be cut anywhere, and the
// page's policy forbids the browser's XML parser, so it is only cut into tokens here. The server judges and reads it.

/**
 * @typedef {object} Branch
 * @property {string} name
 * @property {string} step Its part of a path.
 * @property {Branch | null} parent
 * @property {Map<string, Branch>} children By their steps. In a list, those of its records.
 * @property {number} count Of a list: the most records that it had. Otherwise 0.
 * @property {string} [example] If it holds a value of its own.
 */

const MAX_BRANCHES = 2000;
const MAX_DEPTH = 200;
const MAX_POSITIONS = 20; // that are offered of an array of plain values
const MAX_EXAMPLE_CHARACTERS = 80;
const JSON_TOKEN = /"(?:[^"\\\n]|\\.)*"|[{}[\]:]|[^\s{}[\]:,"]+/g;
const XML_TOKEN = /<!--[^]*?-->|<!\[CDATA\[([^]*?)\]\]>|<[?!][^>]*>|<(\/?)([^\s/<>]+)((?:"[^"<]*"|'[^'<]*'|[^<>"'])*)>|([^<]+)/g; // eslint-disable-line max-len

export class Outline {
    /** @type {Branch} */
    root = { name: "", step: "", parent: null, children: new Map(), count: 0 };
    size = 0;

    /** @param {string | null} format */
    constructor(format) {
        this.format = format;
    }

    /**
     * Past the most branches, what it gives is not in the tree.
     *
     * @param {Branch} parent
     * @param {string} name
     * @param {string} step
     */
    branch(parent, name, step = name) {
        const branch = parent.children.get(step) ?? { name, step, parent, children: new Map(), count: 0 };
        if (!parent.children.has(step) && this.size++ < MAX_BRANCHES) {
            parent.children.set(step, branch);
        }
        return /** @type {Branch} */ (branch);
    }

    /**
     * The option `records` that selects it.
     *
     * @param {Branch} records
     */
    recordsPath(records) {
        const line = lineOf(records, this.root);
        return this.format === "xml" ? line.map(({ step }) => `/${step}`).join("") :
            `$${[this.root, ...line].map(({ step, count }) => step + (count > 0 ? "[*]" : "")).join("")}`;
    }

    /**
     * The value of `field.NAME` for it, or undefined if it has not one value for each record.
     *
     * @param {Branch} branch
     * @param {Branch} records
     */
    fieldPath(branch, records) {
        const above = [this.root, ...lineOf(records, this.root)];
        const fork = [this.root, ...lineOf(branch, this.root)].filter((each) => above.includes(each)).pop();
        const line = lineOf(branch, fork);
        const isValue = branch.example !== undefined || this.format === "json" && line.length > 0;
        if (!isValue || line.slice(0, -1).some(({ count }) => count > 0) || fork !== records && this.format !== "xml") {
            return undefined;
        }
        const steps = line.map(({ step }) => step);
        if (this.format === "xml") {
            return [...lineOf(records, fork).map(() => ".."), ...steps].join("/") || ".";
        }
        return (this.format === "json" ? "$" : "") + steps.join("");
    }
}

/**
 * From below `top` down to `branch`.
 *
 * @param {Branch | null} branch
 * @param {Branch | undefined} top
 * @returns {Branch[]}
 */
export const lineOf = (branch, top) =>
    (branch === null || branch === top ? [] : [...lineOf(branch.parent, top), branch]);

/**
 * @param {Branch} branch
 * @returns {Branch[]} It and all below it, in order.
 */
export const allOf = (branch) => [branch, ...[...branch.children.values()].flatMap(allOf)];

/**
 * @param {Branch} branch
 * @param {string} text
 */
export function exemplify(branch, text) {
    branch.example = branch.example || text.slice(0, MAX_EXAMPLE_CHARACTERS);
}

/** @param {string} token */
function unquote(token) {
    try {
        return token.startsWith('"') ? String(JSON.parse(token)) : token;
    } catch {
        return token;
    }
}

/** @param {string} key */
const stepOf = (key) => (/^[a-z_]\w*$/i.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);

/** @param {string} text */
export function outlineJson(text) {
    const outline = new Outline("json");
    /** @type {{branch: Branch, isArray: boolean, isRecord: boolean, seen: number}[]} */
    const open = [];
    const tokens = text.replace(/^\s*(\/\/|#|```).*/gm, "").match(JSON_TOKEN) ?? [];
    let key = "";
    for (let i = 0; i < tokens.length && open.length < MAX_DEPTH; i++) {
        const token = tokens[i];
        const top = open[open.length - 1];
        const opens = token === "{" || token === "[";
        if (token === "}" || token === "]") {
            open.pop();
        } else if (tokens[i + 1] === ":") {
            key = unquote(tokens[i++]);
        } else if (top?.isArray && opens && !top.isRecord) {
            top.branch.count = Math.max(top.branch.count, ++top.seen);
            open.push({ branch: top.branch, isArray: token === "[", isRecord: true, seen: 0 });
        } else if (opens || top === undefined || !top.isArray || top.isRecord || top.seen < MAX_POSITIONS) {
            const branch = top === undefined ? outline.root : top.isArray ?
                outline.branch(top.branch, String(top.seen + 1), `[${top.seen++}]`) :
                outline.branch(top.branch, key, stepOf(key));
            if (opens) {
                open.push({ branch, isArray: token === "[", isRecord: false, seen: 0 });
            } else {
                exemplify(branch, token === "null" ? "" : unquote(token));
            }
        }
    }
    return outline;
}

/** @param {string} text */
export function outlineXml(text) {
    const outline = new Outline("xml");
    const open = [{ branch: outline.root, seen: new Map() }];
    for (const [, data, closes, name, attributes, characters] of text.matchAll(XML_TOKEN)) {
        const { branch: parent, seen } = open[open.length - 1];
        if ((data ?? characters)?.trim() && open.length > 1) {
            exemplify(parent, (data ?? characters).trim());
        } else if (closes && open.length > 1) {
            open.pop();
        } else if (name && !closes && open.length < MAX_DEPTH) {
            const branch = outline.branch(parent, name);
            seen.set(name, (seen.get(name) ?? 0) + 1);
            branch.count = Math.max(branch.count, seen.get(name) > 1 ? seen.get(name) : 0);
            for (const [, attribute, , value] of attributes.matchAll(/\s([^\s=]+)\s*=\s*(["'])([^]*?)\2/g)) {
                if (!/^(xmlns(:|$)|xsi:)/.test(attribute)) {
                    exemplify(outline.branch(branch, attribute, `@${attribute}`), value);
                }
            }
            if (!attributes.endsWith("/")) {
                open.push({ branch, seen: new Map() });
            }
        }
    }
    allOf(outline.root).filter(({ children }) => children.size === 0).forEach((empty) => exemplify(empty, ""));
    return outline;
}
