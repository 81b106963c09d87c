// SQL's tokens: where each lies in a text, and how names and literals are spelled.
import { quoteName } from "./api.js";

/** @typedef {{text: string, start: number, end: number, depth: number}} Token A parenthesis has its outer depth. */

const TOKEN = new RegExp(
    [
        /--[^\n]*|\/\*[^]*?(?:\*\/|$)/,
        /x?'(?:[^']|'')*'?|"(?:[^"]|"")*"?|`(?:[^`]|``)*`?|\[[^\]]*\]?/,
        /0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/,
        /[\w$:@\u0080-\uffff][\w$\u0080-\uffff]*/,
        /\|>|\|\||->>|->|<<|>>|<=|>=|<>|!=|==|\S/,
    ]
        .map((part) => part.source)
        .join("|"),
    "gi",
);
const BARE = /^[a-z_\u0080-\uffff][\w$\u0080-\uffff]*$/i;
const QUOTED = /^(?:"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\])$/;
const STRING = /^'(?:[^']|'')*'$/;
export const NUMBER = /^-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
const RESERVED = new Set(
    `add all alter and as asc autoincrement between by case cast check collate commit constraint
    create cross current_date current_time current_timestamp default deferrable delete desc distinct drop else end
    escape except exists false filter foreign from full glob group having in index indexed inner insert intersect into
    is isnull join latest left like limit match natural not nothing notnull null nulls on or order outer over primary
    raise references regexp replace returning right select set stream table then to transaction true union unique update
    using values when where window with within`.split(/\s+/),
);

/** @param {Token} token */
const isComment = ({ text }) => text.startsWith("--") || text.startsWith("/*");

/** @param {string} text @returns {Token[]} Comments too. */
export function scan(text) {
    let depth = 0;
    return [...text.matchAll(TOKEN)].map(({ 0: found, index: start = 0 }) => {
        depth -= Number(found === ")");
        const token = { text: found, start, end: start + found.length, depth };
        depth += Number(found === "(");
        return token;
    });
}

/** @param {string} text */
export const tokensOf = (text) => scan(text).filter((token) => !isComment(token));

/** @param {string} text */
export const commentsOf = (text) =>
    scan(text)
        .filter(isComment)
        .map((token) => token.text);

/** @param {string} text */
export const withoutComments = (text) =>
    text.replace(TOKEN, (found) => (/^(--|\/\*)/.test(found) ? " " : found)).trim();

/**
 * A name as SQL, in quotes only if it needs them.
 *
 * @param {string} name
 */
export const sqlName = (name) =>
    name === "" || (BARE.test(name) && !RESERVED.has(name.toLowerCase())) ? name : quoteName(name);

/** @param {string} text */
export const isName = (text) => BARE.test(text) || (QUOTED.test(text) && unquote(text) !== "");

/** @param {string} text */
export const isLiteral = (text) => STRING.test(text) || NUMBER.test(text);

/**
 * A name or a string without its quotes. Anything else stays as it is.
 *
 * @param {string} text
 */
export function unquote(text) {
    if (!QUOTED.test(text) && !STRING.test(text)) {
        return text;
    }
    return text[0] === "[" ? text.slice(1, -1) : text.slice(1, -1).replaceAll(text[0] + text[0], text[0]);
}
