// As much of SQL's syntax as it takes to put a user's SELECT inside another query.
import { tokensOf, unquote } from "../lib/tokens.js";

/**
 * @typedef {object} Statement
 * @property {string} text Without the comments and semicolons at its end.
 * @property {boolean} selects It is one statement, and a SELECT.
 * @property {boolean} ordered
 * @property {number | null} limit Null without a LIMIT, and Infinity for one that is no plain number.
 */

/** @param {string} sql @returns {Statement} */
export function readStatement(sql) {
    /** @type {string[]} Those outside parentheses. */
    const words = [];
    let end = 0;
    let count = 0;
    for (const token of tokensOf(sql)) {
        if (token.depth <= 0) {
            words.push(token.text.toUpperCase());
        }
        if (token.text !== ";") {
            end = token.end;
            count = words.length;
        }
    }
    words.length = count;
    const verb = words[0] === "WITH" ?
        words.find((word) => ["SELECT", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE"].includes(word)) : words[0];
    const limit = words.includes("LIMIT") ? words.slice(words.indexOf("LIMIT") + 1).join(" ") : null;
    return {
        text: sql.slice(0, end),
        selects: (verb === "SELECT" || verb === "VALUES") && !words.includes(";"),
        ordered: words.includes("ORDER"),
        limit: limit === null ? null : Number(/^(\d+)(?: OFFSET |$)/.exec(limit)?.[1] ?? Infinity),
    };
}

/**
 * Null unless each row of the SELECT is a row of one table or view. `head` ends with its columns, and `tail` starts
 * with FROM.
 *
 * @param {string} sql
 */
export function readPlainSelect(sql) {
    const tokens = tokensOf(readStatement(sql).text);
    const words = tokens.map(({ text }) => text.toUpperCase());
    const from = words.indexOf("FROM");
    const merges = words.slice(0, from).includes("(") ||
        words.some((word) => ["DISTINCT", "GROUP", "HAVING", "UNION", "INTERSECT", "EXCEPT"].includes(word));
    const alone = from + 2 === words.length || ["WHERE", "ORDER", "LIMIT"].includes(words[from + 2]);
    if (words[0] !== "SELECT" || from < 0 || merges || !alone) {
        return null;
    }
    return {
        table: unquote(tokens[from + 1].text),
        head: sql.slice(0, tokens[from].start),
        tail: sql.slice(tokens[from].start),
    };
}

/**
 * At most so many rows of a statement, in a form that the server can keep current without running it again.
 *
 * @param {Statement} statement
 * @param {number} rows
 * @param {string} usual The order, if the statement has none.
 * @param {string} [chosen] An order in place of the statement's own.
 */
export function firstRows({ text, ordered, limit }, rows, usual, chosen) {
    if (chosen === undefined && limit !== null) {
        return limit <= rows ? text : `SELECT * FROM (${text}) LIMIT ${rows}`;
    }
    if (chosen === undefined && ordered) {
        return `${text} LIMIT ${rows}`;
    }
    return `SELECT * FROM (${text}) ORDER BY ${chosen ?? usual} LIMIT ${rows}`;
}
