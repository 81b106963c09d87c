// The stream or table that rows go into. One that is declared takes just its columns, which is how fields are left out.
import { objectsOf, quoteName, weir } from "../lib/api.js";
import { findNamed } from "../lib/names.js";

/** @typedef {import("./ways.js").Field} Field */
/** @typedef {{columns: Field[], time: string | null, key: string[], grows?: boolean}} Target */

/** @type {[string, string][]} */
export const TYPES = [["TEXT", "Text"], ["DOUBLE", "Number"], ["LONG", "Whole number"], ["TIMESTAMP", "Time"],
    ["BOOL", "Yes or no"], ["JSON", "JSON"]];

/** @param {Field} column */
const columnSql = ({ name, type }) => `${quoteName(name)} ${type}`;

/**
 * Makes the target, or adds to `existing` the columns that it lacks, and then has `use` fill it. If that fails, a
 * target that was made here and is still empty goes again.
 *
 * @template R
 * @param {string} name
 * @param {{plan?: Target, existing?: Target | null}} wanted Without a plan, the server makes or grows the target.
 * @param {() => Promise<R>} use
 */
export async function withTarget(name, { plan, existing }, use) {
    const quoted = quoteName(name);
    const kind = plan?.time ? "STREAM" : "TABLE";
    if (plan && existing) {
        await weir().sql(plan.columns.filter((column) => !findNamed(existing.columns, column.name))
            .map((column) => `ALTER TABLE ${quoted} ADD COLUMN ${columnSql(column)}`).join(";"));
    } else if (plan) {
        await weir().sql(`CREATE ${kind} ${quoted} (${plan.columns.map(columnSql).join(", ")}${plan.time ?
            `) WITH (time = ${quoteName(plan.time)})` : `, PRIMARY KEY (${plan.key.map(quoteName).join(", ")}))`}`);
    }
    try {
        return await use();
    } catch (error) {
        if (plan && !existing) {
            await weir().sql(`ASSERT NOT EXISTS (SELECT 1 FROM ${quoted}); DROP ${kind} ${quoted}`).catch(() => null);
        }
        throw error;
    }
}

/**
 * @param {string} target
 * @returns {Promise<string | undefined>} Undefined unless it is a stream.
 */
export async function findTimeColumn(target) {
    const [stream] = objectsOf(await weir().sql("SELECT time_column FROM weir_streams WHERE name = ? COLLATE NOCASE",
        [target]));
    return stream?.time_column;
}
