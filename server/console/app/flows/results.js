// The four kinds of result, and the source: the boxes at the two ends of a flow.
import { h } from "../lib/dom.js";
import { VIEW_KINDS } from "../views/view.js";
import { blankCondition, conditionForm, isComplete, sayCondition } from "./conditions.js";
import { SPANS, settingsOf } from "./widget.js";

/** @typedef {import("./controls.js").Form} Form */
/** @typedef {import("./graph.js").Box} Box */
/** @typedef {import("./draft.js").Draft} Draft */
/**
 * @typedef {object} EndKind
 * @property {string} title
 * @property {string} about
 * @property {import("../lib/icons.js").IconName} icon
 * @property {(model: any) => string} say
 * @property {(model: any) => string | false} lacks
 * @property {(form: Form, box: Box, draft: Draft) => import("./controls.js").Child[]} form
 */

export const blankResult = () => ({ name: "", stream: false, gets: "all", when: blankCondition() });

/** @param {Box} box */
export const isView = ({ kind }) => kind === "table" || kind === "chart";

/** @param {any} model */
const lacksCondition = ({ gets, when }) => gets === "some" && !isComplete(when) && "Say which rows it gets.";

/** @param {string} text @param {any} model */
const withRows = (text, { gets, when }) =>
    [text, { some: `when ${sayCondition(when)}`, rest: "the other rows" }[/** @type {"some"} */ (gets)]]
        .filter(Boolean)
        .join(", ");

/** @param {Form} form @param {any} model */
function rowsForm(form, model) {
    return [
        form.choice(
            "It gets",
            model,
            "gets",
            [
                ["all", "all rows"],
                ["some", "rows that meet a condition"],
                ["rest", "rows that meet no condition"],
            ],
            {
                help:
                    model.gets === "some"
                        ? "A row that meets the conditions of several results goes to the first of them."
                        : undefined,
            },
        ),
        ...(model.gets === "some" ? conditionForm(form, model.when) : []),
    ];
}

/**
 * Each control shows its guess until the user chooses.
 *
 * @type {EndKind["form"]}
 */
function viewForm(form, box, draft) {
    const { model } = box;
    const target = draft.targetOf(box);
    const title = form.text("Title", model, "title", { placeholder: draft.titleOf(box) });
    if (target === undefined) {
        return [title, ...rowsForm(form, model)];
    }
    const settings = settingsOf(box, draft.line.steps, target);
    const { view, numbers, own, running } = settings;
    const guessing = new Proxy(model, { get: (_, key) => Reflect.get(settings, key) });
    const single = {
        get y() {
            return settings.y[0] ?? "";
        },
        set y(name) {
            model.y = name ? [name] : [];
        },
    };
    const names = own.map(({ name }) => name);
    const forget = () => Object.assign(model, { x: undefined, y: undefined, series: undefined, span: undefined });
    return [
        title,
        box.kind === "chart" &&
            form.choice(
                "Shown as",
                guessing,
                "view",
                VIEW_KINDS.filter(([kind]) => kind !== "table"),
                { then: forget },
            ),
        view === "table" &&
            form.several(
                "Columns",
                guessing,
                "shown",
                names.map((name) => [name, name]),
            ),
        !running && form.choice("Shows", guessing, "span", SPANS),
        view === "table" && form.choice("Sorted by", guessing, "sort", [["", running ? "name" : "time"], ...names]),
        view === "table" &&
            settings.sort !== "" &&
            form.choice("Order", guessing, "way", [
                ["DESC", "highest first"],
                ["", "lowest first"],
            ]),
        view === "number" && form.choice("The number", single, "y", [["", "how many rows there are"], ...numbers]),
        view === "bar" &&
            form.choice("A bar for each", guessing, "x", [...(target.time && !running ? [target.time] : []), ...names]),
        view !== "table" &&
            view !== "number" &&
            form.several(
                "Values",
                guessing,
                "y",
                numbers.map((name) => [name, name]),
            ),
        (view === "line" || view === "candles") &&
            form.choice("Split by", guessing, "series", [["", "nothing: just one"], ...names]),
        ...rowsForm(form, model),
    ];
}

/** @type {Record<string, EndKind>} */
export const RESULTS = {
    table: {
        title: "Table",
        about: "Shows the rows live, here and on the project's dashboard.",
        icon: "table",
        say: (model) => withRows(model.title, model) || "live rows",
        lacks: lacksCondition,
        form: viewForm,
    },
    chart: {
        title: "Chart",
        about: "Draws the rows live, here and on the project's dashboard.",
        icon: "chart",
        say: (model) => withRows(model.title, model) || "live chart",
        lacks: lacksCondition,
        form: viewForm,
    },
    store: {
        title: "Stored stream",
        about: "Keeps the rows for queries and other flows: as a table, if later ones replace earlier ones.",
        icon: "store",
        say: (model) => withRows(model.name, model),
        lacks: (model) => (!model.name && "Give it a name.") || lacksCondition(model),
        form: (form, { model }) => [
            form.text("Stored as", model, "name", { help: "It is made if it does not exist." }),
            form.check("Also keep results that later ones replace", model.stream, (on) => {
                model.stream = on;
            }),
            ...rowsForm(form, model),
        ],
    },
    alert: {
        title: "Alert",
        about: "Sends each new row to an address, such as a webhook, and tries again until it arrives.",
        icon: "bell",
        say: (model) => withRows(`to ${/\/\/(?:[^/]*@)?([^/?]*)/.exec(model.address)?.[1] ?? "its address"}`, model),
        lacks: (model) =>
            (!/^[a-z][\w+]*:./i.test(model.address ?? "") && "Give the address to send to.") || lacksCondition(model),
        form: (form, { model }) => [
            form.text("Send to", model, "address", {
                placeholder: "https://example.org/hook",
                help: "Or a tcp, mqtt, nats or kafka address.",
            }),
            ...rowsForm(form, model),
        ],
    },
};

/** @type {EndKind} */
export const SOURCE = {
    title: "Source",
    about: "Rows that come in. Wire several to one step to put their rows together.",
    icon: "source",
    say: ({ name }) => name,
    lacks: () => false,
    form: (form, box, { catalog, line }) => [
        form.choice("Reads", box.model, "name", [...catalog.streams, ...catalog.tables]),
        line.sources.includes(box) &&
            form.text("Short name", box.model, "alias", { help: "Optional, for use in formulas." }),
        h(
            "div",
            { class: "chips" },
            catalog.peek(box.model.name).columns.map((name) => h("span", {}, name)),
        ),
    ],
};
