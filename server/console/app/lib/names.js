// Names, in which letter case means nothing.

/** @type {(a: string | null | undefined, b: string | null | undefined) => boolean} */
export const isSameName = (a, b) => a?.toLowerCase() === b?.toLowerCase();

/**
 * @template {{name: string}} T
 * @param {T[] | undefined} list
 * @param {string} name
 */
export const findNamed = (list, name) => list?.find((each) => isSameName(each.name, name));
