// What a page is given, and the links between pages. An address looks like #/flows/candles?project=stocks.
import { quoteName, weir } from "./api.js";

/**
 * @param {string[]} path
 * @param {Record<string, string>} query
 */
export function link(path, query = {}) {
    const search = new URLSearchParams(query).toString();
    return `#/${path.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

/**
 * @param {string} name Of a stream or table.
 * @param {string | null} [project] Which a widget that is made from there joins.
 */
export const rowsLink = (name, project) =>
    link(["query"], { ...project && { project }, sql: `SELECT * FROM ${quoteName(name)}`, kind: "table" });

/** @param {string} part */
function decode(part) {
    try {
        return decodeURIComponent(part);
    } catch {
        return part;
    }
}

/** One visit to a page. What it opens through this ends when the user leaves. */
export class Page {
    #ending = new AbortController();
    signal = this.#ending.signal;
    /** @type {() => boolean} While this holds, the user is asked before leaving. */
    hasUnsavedWork = () => false;

    /** @param {HTMLElement} root Empty, for the page to fill. */
    constructor(root) {
        const [path, ...search] = location.hash.replace(/^#\/?/, "").split("?");
        this.root = root;
        this.address = location.hash;
        /** The page's own name comes first. */
        this.path = path.split("/").map(decode);
        this.query = new URLSearchParams(search.join("?"));
    }

    /** @param {Parameters<ReturnType<typeof weir>["watch"]>} query */
    watch(...query) {
        const collection = weir().watch(...query);
        this.onLeave(() => collection.close());
        return collection;
    }

    /** @param {() => void} action */
    onLeave(action) {
        if (this.signal.aborted) {
            action();
        }
        this.signal.addEventListener("abort", action);
    }

    /** @param {string} address Shown from now on, without a new visit. */
    setAddress(address) {
        history.replaceState(null, "", address);
        this.address = location.hash;
    }

    leave() {
        this.#ending.abort();
    }
}
