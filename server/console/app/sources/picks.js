// What the user has picked in a sample, and the input options and the target that come of it.
import { findNamed, isSameName } from "../lib/names.js";
import { Outline, allOf, exemplify, lineOf, outlineJson, outlineXml } from "./outline.js";

/** @typedef {import("./outline.js").Branch} Branch */
/** @typedef {import("./sample.js").Preview} Preview */
/**
 * @typedef {object} Choice A field that can be stored.
 * @property {string} path
 * @property {string} name
 * @property {string | null} own The name under which it is read without any option.
 * @property {boolean} picked
 * @property {boolean} key
 * @property {string} [type] If the user has chosen one.
 */

const SURE_ROWS = 100; // fewer whole numbers do not show that no fraction will come
const TIME_NAME = /(^|_)(ts|time|timestamp|date|datetime|at)$/i;

/** @param {string} path So that two spellings of one path are mostly equal. */
const plain = (path) => path.replace(/^\$\.?|^\/+|\[\*\]$/g, "").toLowerCase();

/** @type {(preview: Preview, name: string) => number} */
const firstNumber = ({ fields, rows }, name) => Number(rows[0]?.[fields.findIndex((field) => field.name === name)]);

/**
 * @param {Preview} preview
 * @param {Record<string, string>} given
 */
function outlineFields({ fields, rows }, given) {
    const outline = new Outline(null);
    fields.forEach(({ name }, i) => `set.${name}` in given ||
        exemplify(outline.branch(outline.root, name), String(rows.find((row) => row[i] !== null)?.[i] ?? "")));
    return outline;
}

/** @param {import("./sample.js").Sample} sample */
function partsOfMessage({ topic, key, headers }) {
    const levels = topic?.split(topic.includes("/") ? "/" : ".") ?? [];
    return /** @type {string[][]} */ ([topic && ["topic", "topic", topic], key !== null && ["key", "message_key", key],
        ...levels.length > 1 ? levels.map((level, i) => [`topic[${i}]`, `topic_${i + 1}`, level]) : [],
        ...Object.entries(headers).map(([name, value]) => [`header.${name}`, name, value])].filter(Boolean));
}

export class Picks {
    /** @type {Map<Branch, Choice>} */
    choices = new Map();
    /** @type {Choice | null | undefined} Null for the time of arrival, and undefined until it is guessed. */
    time;
    /** What lies outside the body: parts of the message, and paths that were typed. */
    extras = new Outline(null);
    /** @type {string | undefined} The option `records`, if it is one that the tree does not show. */
    #typedRecords;

    /**
     * @param {Preview} preview Of the sample without `field.NAME`.
     * @param {Record<string, string>} given Options to start from.
     */
    constructor(preview, given) {
        const sample = /** @type {import("./sample.js").Sample} */ (preview.sample);
        const outliner = sample.format === "json" ? outlineJson : sample.format === "xml" ? outlineXml : undefined;
        const outline = outliner?.(sample.text ?? "");
        const records = outline && (given.records === undefined ? likelyRecords(outline, sample) : allOf(outline.root)
            .find((each) => `/${plain(outline.recordsPath(each))}`.endsWith(`/${plain(given.records)}`)));
        this.target = preview.target;
        this.outline = outline && records ? outline : outlineFields(preview, given);
        this.records = records ?? this.outline.root;
        this.#typedRecords = records ? undefined : given.records;
        partsOfMessage(sample).forEach(([path, name, value]) =>
            exemplify(this.extras.branch(this.extras.root, name, path), value));
        this.chooseRecords(this.records, given);
    }

    get picked() {
        return [...this.choices.values()].filter(({ picked }) => picked);
    }

    /**
     * Starts the choices afresh.
     *
     * @param {Branch} records
     * @param {Record<string, string>} given
     */
    chooseRecords(records, given = {}) {
        const { outline, target } = this;
        this.records = records;
        this.time = undefined;
        this.choices = new Map();
        const inside = new Set(allOf(records));
        const depth = (/** @type {Branch} */ branch) => (inside.has(branch) ? lineOf(branch, records).length : 1000);
        for (const branch of allOf(outline.root).sort((a, b) => depth(a) - depth(b))) {
            const path = outline.fieldPath(branch, records);
            if (path !== undefined) {
                const own = branch.parent === records && !/^\[\d+\]$/.test(branch.step) &&
                    !(outline.format === "xml" && branch.name.includes(":")) ? branch.name : null;
                const name = own && !findNamed([...this.choices.values()], own) ? own : this.#freeName(branch);
                const isLeaf = inside.has(branch) && (branch.example !== undefined || branch.count > 0);
                const picked = target ? findNamed(target.columns, name) !== undefined : isLeaf;
                this.choices.set(branch, { path, name, own: name === own ? own : null, picked, key: false });
            }
        }
        this.extras.root.children.forEach((branch) => this.choices.set(branch,
            { path: branch.step, name: this.#freeName(branch), own: null, picked: false, key: false }));
        this.#adopt(given);
        const order = [...allOf(outline.root), ...allOf(this.extras.root)];
        this.choices = new Map([...this.choices].sort(([a], [b]) => order.indexOf(a) - order.indexOf(b)));
    }

    /** @param {Record<string, string>} given */
    #adopt(given) {
        const all = [...this.choices.values()];
        for (const [option, path] of Object.entries(given).filter(([each]) => each.startsWith("field."))) {
            const name = option.slice("field.".length);
            const place = all.findIndex((each) => plain(each.path) === plain(path) || isSameName(each.own, path));
            const [choice = { path, name, own: null, picked: true, key: false }] =
                place < 0 ? [] : all.splice(place, 1);
            all.filter((each) => isSameName(each.name, name)).forEach((each) => Object.assign(each, { picked: false }));
            Object.assign(choice, { name, picked: true });
            if (place < 0) {
                this.choices.set(this.extras.branch(this.extras.root, path, option), choice);
            }
        }
        const key = this.target?.key ?? given.key?.split(",") ?? [];
        this.picked.forEach((choice) => {
            choice.key = key.some((name) => isSameName(name.trim(), choice.name));
        });
        this.enforce();
    }

    /** @param {Picks} [before] Made for another sample or target. What the user chose there is kept where it fits. */
    carryOver(before) {
        for (const old of before?.choices.values() ?? []) {
            const choice = [...this.choices.values()].find(({ path }) => path === old.path);
            if (choice !== undefined && (!this.target && !before?.target || old.picked && old.name !== old.own)) {
                Object.assign(choice, { ...old, own: choice.own });
                this.time = old === before?.time ? choice : this.time;
            }
        }
        this.enforce();
    }

    /** @param {Branch} branch */
    #freeName(branch) {
        const taken = [...this.choices.values()];
        const line = lineOf(branch, this.outline.root).map(({ name }) => name.replace(/[:-]/g, "_")).filter(Boolean);
        const names = line.map((_, i) => line.slice(-1 - i).join("_")).map((name) => name.replace(/^\d+$/, ""));
        const last = line.length > 0 ? `column${line.join("_")}` : "value";
        return [...names, last].find((name) => name && !findNamed(taken, name)) ?? `${last}_${taken.length + 1}`;
    }

    /** @param {Choice} choice Whether a target that exists takes it, picked or not. */
    isTaken(choice) {
        const { own } = choice;
        return own !== null && this.target !== null && (this.target.grows || findNamed(this.target.columns, own)) &&
            !this.picked.some((other) => other !== choice && isSameName(other.name, own));
    }

    /** Makes the picks agree with each other, and with a target that exists. */
    enforce() {
        this.choices.forEach((choice) => {
            choice.picked = choice.picked || Boolean(this.isTaken(choice));
            choice.key = choice.picked &&
                (this.target?.key.some((name) => isSameName(name, choice.name)) ?? choice.key);
        });
        if (this.target) {
            this.time = findNamed(this.picked, this.target.time ?? "") ?? null;
        } else if (this.time && !this.time.picked) {
            this.time = null;
        }
    }

    /** @returns {Record<string, string>} Empty if the server finds the records by itself. */
    recordsOption() {
        const { outline, records } = this;
        const isEvident = records === outline.root && (outline.format !== "json" || (records.count > 0 ?
            !records.children.has("[0]") : [...records.children.values()].every(({ count }) => count === 0)));
        const path = isEvident ? this.#typedRecords : outline.recordsPath(records);
        return path === undefined ? {} : { records: path };
    }

    /** Fails for picks that cannot be stored. */
    options() {
        const { picked } = this;
        const twice = picked.find((choice) => findNamed(picked, choice.name) !== choice);
        if (twice || picked.some(({ name }) => name === "") || picked.length === 0 && this.choices.size > 0) {
            throw new Error(twice ? `Two fields are named ${twice.name}. Rename one.` :
                "Tick at least one field, and give each a name.");
        }
        const key = picked.filter((choice) => choice.key).map(({ name }) => name).join(",");
        return {
            ...this.recordsOption(),
            ...Object.fromEntries(picked.filter(({ name, own }) => name !== own)
                .map((choice) => [`field.${choice.name}`, choice.path])),
            ...(key && !this.target && { key }),
        };
    }

    /**
     * @param {Choice} choice
     * @param {Preview} guess Of the sample with these options, and the types that the server finds.
     */
    typeOf(choice, guess) {
        const found = findNamed(guess.fields, choice.name)?.type ?? "ANY";
        const sure = guess.accepted >= SURE_ROWS || choice.key || /(^|_)id$|[a-z]Id$|^ID$/.test(choice.name) ||
            Math.abs(firstNumber(guess, choice.name)) > Number.MAX_SAFE_INTEGER;
        return findNamed(this.target?.columns, choice.name)?.type ?? (choice === this.time ? "TIMESTAMP" :
            choice.type ?? (found === "ANY" ? "TEXT" : found === "LONG" && !sure ? "DOUBLE" : found));
    }

    /** @param {Preview} guess */
    guessTime(guess) {
        const { fields } = guess;
        const isTime = (/** @type {Choice} */ { name }) => findNamed(fields, name)?.type === "TIMESTAMP";
        const isCount = (/** @type {Choice} */ { name }) => TIME_NAME.test(name) && firstNumber(guess, name) > 1e9;
        if (this.time === undefined && fields.length > 0) {
            this.time = this.picked.find(isTime) ?? this.picked.find(isCount) ?? null;
        }
    }

    /**
     * The target to declare. Undefined if the server makes just that by itself, and then also takes later fields.
     *
     * @param {Preview} guess
     * @param {string[]} constants The columns of `set.NAME`.
     * @returns {import("./target.js").Target | undefined}
     */
    plan(guess, constants) {
        const { target, picked } = this;
        const columns = [...picked.map((choice) => ({ name: choice.name, type: this.typeOf(choice, guess) })),
            ...constants.filter((name) => !findNamed(picked, name))
                .map((name) => ({ name, type: findNamed(guess.fields, name)?.type ?? "TEXT" }))];
        if (target) {
            const added = columns.filter(({ name }) => !findNamed(target.columns, name) &&
                (!target.grows || findNamed(picked, name)?.type));
            return added.length > 0 ? { ...target, columns: [...target.columns, ...added] } : undefined;
        }
        if (guess.fields.every(({ name }) => findNamed(columns, name)) && picked.every(({ type }) => !type) &&
            isSameName(this.time?.name, guess.fields.find(({ type }) => type === "TIMESTAMP")?.name)) {
            return undefined;
        }
        const key = picked.filter((choice) => choice.key).map(({ name }) => name);
        const arrival = { name: findNamed(guess.fields, "ts") ? "arrived_at" : "ts", type: "TIMESTAMP" };
        return key.length > 0 || this.time ? { columns, key, time: key.length > 0 ? null : this.time?.name ?? null } :
            { columns: [arrival, ...columns], key, time: arrival.name };
    }
}

/**
 * The longest list; but a message of JSON that has other members beside it is one row.
 *
 * @param {Outline} outline
 * @param {import("./sample.js").Sample} sample
 */
function likelyRecords({ root, format }, { message, text }) {
    const [first = root] = root.children.values();
    const isOneRow = format === "json" &&
        (message && root.children.size > 1 || /^\s*\{.*\}\s*\n\s*\{/.test(text ?? ""));
    const lists = allOf(root).filter((each) => each.count > 0 && each.children.size + +(each.example !== undefined) &&
        !lineOf(each.parent, undefined).some(({ count }) => count > 0));
    const [longest] = lists.sort((a, b) => b.count - a.count);
    return (isOneRow ? undefined : longest) ?? (format === "xml" ? first : root);
}
