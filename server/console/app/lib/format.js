// Figures and words as people read them. A missing figure is a dash.

/** @typedef {number | bigint | null | undefined} Figure */

/** @param {Figure} count */
export const formatCount = (count) => count?.toLocaleString("en", { maximumFractionDigits: 1 }) ?? "–";

/** @param {Figure} count @param {string} noun */
export const counted = (count, noun = "row") => `${formatCount(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

/**
 * @param {Figure} figure
 * @param {[number, string][]} units From the smallest up, each with its size.
 */
function inUnits(figure, units) {
    if (figure === null || figure === undefined) {
        return "–";
    }
    const [size, name] = units.filter(([least]) => figure >= least).pop() ?? units[0];
    return `${formatCount(Number(figure) / size)} ${name}`;
}

/** @param {Figure} bytes */
export const formatBytes = (bytes) => inUnits(bytes, [[1, "B"], [2 ** 10, "KB"], [2 ** 20, "MB"], [2 ** 30, "GB"]]);

/** @param {Figure} seconds */
export function formatSeconds(seconds) {
    return inUnits(seconds, [[0.001, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);
}

/** @param {string} text */
export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);
