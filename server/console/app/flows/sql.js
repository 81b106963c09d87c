// Just enough of SQL's shape to take a step's text apart and put it together. The server judges what it means.
import { isName, scan, sqlName, tokensOf, unquote } from "../lib/tokens.js";

/**
 * Whether its quotes and parentheses close, and it cannot end its step.
 *
 * @param {string} text
 */
export function isOneStep(text) {
    const tokens = scan(`${text}\n.`);
    const last = tokens[tokens.length - 1];
    return (
        last.text === "." &&
        last.depth === 0 &&
        tokens.every((token) => token.depth >= 0 && token.text !== "|>" && token.text !== ";")
    );
}

/**
 * A column's name, perhaps after its stream's.
 *
 * @param {string} text
 */
export function isColumn(text) {
    const [first, dot, second, ...more] = tokensOf(text).map((token) => token.text);
    return (
        first !== undefined &&
        isName(first) &&
        more.length === 0 &&
        (dot === undefined || (dot === "." && isName(second ?? "")))
    );
}

/**
 * Whether two texts differ only in spacing, the case of words and the quotes of names.
 *
 * @param {string} a
 * @param {string} b
 */
export function same(a, b) {
    const plain = (/** @type {string} */ text) =>
        JSON.stringify(
            tokensOf(text)
                .map((token) => (isName(token.text) ? sqlName(unquote(token.text)) : token.text))
                .map((word) => (word.startsWith("'") ? word : word.toLowerCase())),
        );
    return plain(a) === plain(b);
}

/**
 * Where the parts between separators outside parentheses lie.
 *
 * @param {string} text
 * @param {string} separator
 */
export function ranges(text, separator) {
    const cuts = tokensOf(text).filter((token) => token.depth === 0 && token.text.toUpperCase() === separator);
    return [0, ...cuts.map((cut) => cut.end)].map((start, i) => ({ start, end: cuts[i]?.start ?? text.length }));
}

/** @param {string} text @param {string} separator */
export function split(text, separator = ",") {
    return text.trim() === "" ? [] : ranges(text, separator).map(({ start, end }) => text.slice(start, end).trim());
}

/**
 * Whether one of these words stands outside parentheses.
 *
 * @param {string} text
 * @param {string[]} words
 */
export const mentions = (text, ...words) => words.some((word) => ranges(text, word).length > 1);

/**
 * Matches a pattern of words and symbols between spaces, in which $ takes the shortest text, perhaps none, whose
 * parentheses close.
 *
 * @param {string} text
 * @param {string} pattern
 * @returns {string[] | null} What each $ took.
 */
export function match(text, pattern) {
    const tokens = tokensOf(text);
    const words = pattern.toUpperCase().split(" ");
    /** @type {(word: number, at: number) => string[] | null} */
    const from = (word, at) => {
        if (word === words.length) {
            return at === tokens.length ? [] : null;
        }
        if (words[word] !== "$") {
            return tokens[at]?.text.toUpperCase() === words[word] ? from(word + 1, at + 1) : null;
        }
        for (let end = at, open = 0; open >= 0 && end <= tokens.length; end++) {
            const rest = open === 0 ? from(word + 1, end) : null;
            if (rest) {
                return [end > at ? text.slice(tokens[at].start, tokens[end - 1].end) : "", ...rest];
            }
            open += Number(tokens[end]?.text === "(") - Number(tokens[end]?.text === ")");
        }
        return null;
    };
    return from(0, 0);
}

/** @typedef {{value: string, name: string}} Item An expression, and the plain name that it is given, or "". */

/** @param {string} text @returns {Item[]} */
export const readItems = (text) =>
    split(text).map((item) => {
        const [value, name] = match(item, "$ AS $") ?? [item, ""];
        return { value, name: unquote(name) };
    });

/** @param {Item[]} items */
export const writeItems = (items) =>
    items
        .filter(({ value }) => value)
        .map(({ value, name }) => (name ? `${value} AS ${sqlName(name)}` : value))
        .join(", ");

/**
 * The first of `name`, `name_2` and so on that is not taken, in any letter case.
 *
 * @param {string} name
 * @param {string[]} taken
 */
export function freeName(name, taken) {
    const used = new Set(taken.map((each) => each.toLowerCase()));
    let free = name;
    for (let number = 2; used.has(free.toLowerCase()); number++) {
        free = `${name}_${number}`;
    }
    return free;
}
