// Finding a fresh node of a cluster.

/**
 * @param {string} url Of a node's WebSocket.
 * @param {number} timeoutMs
 */
async function isFresh(url, timeoutMs) {
    const health = new URL("../healthz", url.replace(/^ws/, "http"));
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), timeoutMs);
    try {
        return (await fetch(health, { signal: attempt.signal })).ok;
    } catch {
        return false;
    } finally {
        clearTimeout(timer);
    }
}

/**
 * @param {string} own Which is preferred.
 * @param {string[]} urls
 * @param {number} timeoutMs
 * @returns {Promise<string | null>}
 */
export async function findFresh(own, urls, timeoutMs) {
    if (await isFresh(own, timeoutMs)) {
        return own;
    }
    const others = urls.filter((url) => url !== own);
    return Promise.any(others.map(async (url) => ((await isFresh(url, timeoutMs)) ? url : Promise.reject(url))))
        .catch(() => null);
}
