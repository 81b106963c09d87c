// The stream or table that rows go into.

/** @type {[string, string][]} */
export const TYPES = [["TEXT", "Text"], ["DOUBLE", "Number"], ["LONG", "Whole number"], ["TIMESTAMP", "Time"],
    ["BOOL", "Yes or no"], ["JSON", "JSON"]];
