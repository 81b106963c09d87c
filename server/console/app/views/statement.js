// As much of SQL's syntax as it takes to put a user's SELECT inside another query.

const TOKEN = /--.*|\/\*[^]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|[\w$:@\u0080-\uffff]+|\S/g;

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
    let depth = 0;
    let end = 0;
    let count = 0;
    for (const { 0: token, index = 0 } of sql.matchAll(TOKEN)) {
        if (token.startsWith("--") || token.startsWith("/*")) {
            continue;
        }
        depth -= Number(token === ")");
        if (depth <= 0) {
            words.push(token.toUpperCase());
        }
        depth += Number(token === "(");
        if (token !== ";") {
            end = index + token.length;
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
