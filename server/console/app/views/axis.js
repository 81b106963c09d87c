// A chart's horizontal column: its values as numbers, here and in SQL. Times are seconds since 1970.
import { quoteName, quoteText } from "../lib/api.js";
import { figureOf, isNumber, secondsOf, timeOf } from "./values.js";

/**
 * @typedef {object} Axis
 * @property {boolean} time
 * @property {string} column As SQL.
 * @property {string} valid SQL that holds for a value that has a place on the axis.
 * @property {(value: import("./values.js").Value) => number} place NaN for any other.
 * @property {(width: number) => string} bucket SQL for floor(place / width), or NULL.
 * @property {(operator: string, place: number) => string} compare
 * @property {(least: number) => number} roundWidth The next width that people would count in.
 * @property {(place: number) => string} describe
 */

const STORED_TIME = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d*[1-9])?$/;
const JULIAN_MS_OF_1970 = 210866760000000;
const [FIRST_SECOND, LAST_SECOND] = [-62167219200, 253402300799]; // of the years 0 and 9999
const CLOCK_WIDTHS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

/** @param {number} least */
function roundDecimal(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return ([1, 2, 5].find((step) => step * power >= least) ?? 10) * power;
}

/** @param {number} least */
function roundSeconds(least) {
    if (least < 1) {
        return roundDecimal(Math.max(least, 0.001));
    }
    return CLOCK_WIDTHS.find((width) => width >= least) ?? 86400 * Math.ceil(roundDecimal(least / 86400));
}

/** @param {number} place */
const timeAt = (place) => timeOf(Math.min(Math.max(place, FIRST_SECOND), LAST_SECOND));

/** @param {import("./shape.js").Column} column @returns {Axis} */
export function axisOf({ name, type, values, perSecond }) {
    const column = quoteName(name);
    const time = type === "time";
    const common = {
        time,
        column,
        roundWidth: time ? roundSeconds : (/** @type {number} */ least) => roundDecimal(least || 1),
        describe: time ? timeAt : figureOf,
    };
    if (time && !perSecond) {
        const ms = `(round(julianday(${column}) * 86400000) - ${JULIAN_MS_OF_1970})`;
        const sorts = values.every((value) => STORED_TIME.test(String(value))); // so an index can find a range
        return {
            ...common,
            valid: `${column} LIKE '____-__-__%' AND julianday(${column}) NOT NULL`,
            place: secondsOf,
            bucket: (width) => `floor(${ms} / ${Math.round(width * 1000)})`,
            compare: (operator, place) =>
                (sorts ? `${column} ${operator} ${quoteText(timeAt(place))}` : `${ms} ${operator} ${place * 1000}`),
        };
    }
    const scale = perSecond ?? 1;
    const valid = `typeof(${column}) IN ('integer', 'real') AND abs(${column} + 0.0) < 1e300`;
    return {
        ...common,
        valid,
        place: (value) => (isNumber(value) ? Number(value) / scale : NaN),
        bucket: (width) => `iif(${valid}, floor(${column} / ${(width * scale).toExponential()}), NULL)`,
        compare: (operator, place) => `${column} ${operator} ${place * scale}`,
    };
}
