// One request of SQL, which takes effect once at most.
import { WeirError } from "./error.js";
/** @typedef {import("./json.js").Row} Row */
/** @typedef {import("./session.js").Session} Session */

const LONE_NODE_WAIT_MS = 5000; // for the only node to take a write

/** @typedef {{columns: string[], rows: Row[], changes: number, seq: number, stale?: true}} Result */

/**
 * @param {Session} session
 * @param {string} members
 * @param {number} waitMs For a connection, and for a node that takes it.
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<Result>}
 */
export function runSql(session, members, waitMs, signal) {
    return new Promise((resolve, reject) => {
        /** @type {Row[]} */
        const rows = [];
        /** @type {string[]} */
        let columns = [];
        let timer = 0;
        const deadline = performance.now() + (session.hasOtherNodes ? waitMs : Math.min(waitMs, LONE_NODE_WAIT_MS));

        const end = () => {
            clearTimeout(timer);
            signal?.removeEventListener("abort", cancel);
            session.remove(id);
        };
        /** @param {string} why */
        const giveUp = (why, hint = "") => {
            const outcomeUnknown = session.wasSent(id);
            const message = `${why}: ${outcomeUnknown ? "outcome unknown" : "the SQL was not sent"}`;
            end();
            reject(new WeirError({ code: "unavailable", message, hint, outcomeUnknown }));
        };
        const cancel = () =>
            session.wasSent(id) ? session.tell({ op: "cancel", request: id }) : giveUp("the request was cancelled");

        const id = session.add({
            refused(failure) {
                const leftMs = deadline - performance.now();
                if (leftMs <= 0 || signal?.aborted) {
                    return false;
                }
                timer = setTimeout(() => {
                    end();
                    reject(new WeirError(failure));
                }, leftMs);
                return true;
            },
            members() {
                clearTimeout(timer);
                return members;
            },
            receive(reply) {
                if (reply.event === "error") {
                    end();
                    reject(new WeirError(reply.error));
                } else if (reply.event === "result") {
                    columns = reply.columns ?? columns;
                    reply.rows.forEach((row) => rows.push(row));
                    if (!reply.more) {
                        end();
                        const { changes, seq, stale } = reply;
                        resolve({ columns, rows, changes, seq, ...(stale && { stale }) });
                    }
                }
            },
            lost: () => giveUp("the connection was lost", "see whether a write was done before you send it again"),
            closed: () => giveUp("the client was closed"),
        });
        signal?.addEventListener("abort", cancel);
        if (!session.wasSent(id)) {
            const hint = "see that the server runs, and that --allow-origin names this page's origin";
            timer = setTimeout(() => giveUp(`there is no connection to ${session.url}`, hint), waitMs);
        }
    });
}
