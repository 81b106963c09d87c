// Join. What it joins with is the source that is wired to its side, whose name the model gets as `other`.
import { h } from "../../lib/dom.js";
import { isName, sqlName, tokensOf, unquote } from "../../lib/tokens.js";
import { spoken } from "../controls.js";
import { match, split } from "../sql.js";

/** @param {string} text @returns {Record<string, any> | null} */
function read(text) {
    const [kept, all] = match(text, "$ JOIN $") ?? ["", ""];
    const [timed, within] = match(all, "$ WITHIN $") ?? [all, ""];
    const [byNames, using] = match(timed, "$ USING ( $ )") ?? [timed, ""];
    const [source, on] = match(byNames, "$ ON $") ?? [byNames, ""];
    const words = tokensOf(source).map((token) => token.text);
    const latest = words.length > 1 && /^latest$/i.test(words[0]) && !/^as$/i.test(words[1]);
    const [other = "", , alias = ""] = words.slice(Number(latest));
    return !isName(other)
        ? null
        : {
              other: unquote(other),
              alias: unquote(alias),
              how: latest ? "latest" : within ? "within" : "table",
              within: within || "'1m'",
              keeps: kept !== "",
              by: on ? "formula" : using ? "names" : "nothing",
              using: split(using),
              on,
              left: "",
              right: "",
          };
}

/** @param {Record<string, any>} model */
function write({ other, alias, how, within, keeps, by, using, on, left, right }) {
    const condition = {
        names: `USING (${using.join(", ")})`,
        pair: `ON ${left} = ${sqlName(alias || other)}.${right}`,
        formula: `ON ${on}`,
    }[/** @type {"names"} */ (by)];
    return [
        keeps && how !== "latest" && "LEFT",
        "JOIN",
        how === "latest" && "LATEST",
        sqlName(other),
        alias && `AS ${sqlName(alias)}`,
        condition,
        how === "within" && `WITHIN ${within}`,
    ]
        .filter(Boolean)
        .join(" ");
}

/** @type {import("./kinds.js").StepKind} */
export const join = {
    title: "Join",
    about: "Adds the columns of matching rows from a table or a second stream, which is wired to its side.",
    icon: "join",
    pattern: "$",
    blank: () => ({ ...read("JOIN other"), other: "", by: "names" }),
    read: ([text]) => read(text),
    write,
    say: ({ other, how, within, by, using }) =>
        `with ${how === "latest" ? "the latest of " : ""}${other}` +
        `${by === "names" ? ` by ${using.map(unquote).join(", ")}` : ""}` +
        (how === "within" ? `, within ${spoken(within)}` : ""),
    lacks: ({ other, by, using, on, left, right }) =>
        (!other && "Wire a second source to its side.") ||
        (((by === "names" && using.length === 0) || (by === "formula" && !on) || (by === "pair" && !(left && right))) &&
            "Say which rows match."),
    form: (form, model, catalog) => {
        if (!model.other) {
            return [h("p", {}, "Choose a stream or a table from the palette while this box is selected.")];
        }
        const theirs = catalog.peek(model.other).columns;
        const shared = form.columns.filter(({ name }) => theirs.includes(name) && name !== catalog.timeOf(model.other));
        return [
            form.choice(
                "Pair each row with",
                model,
                "how",
                catalog.isTable(model.other)
                    ? [["table", "its rows in the table"]]
                    : [
                          ["within", "rows that are close in time"],
                          ["latest", "the latest row"],
                      ],
            ),
            model.how === "within" && form.duration("At most this far apart", model, "within"),
            form.choice("Rows match by", model, "by", [
                ["names", "columns that both have"],
                ["pair", "two columns of different names"],
                ["formula", "a formula"],
                ["nothing", "nothing: all rows match"],
            ]),
            model.by === "names" && form.several("The same", model, "using", form.columnChoices(shared)),
            model.by === "pair" &&
                form.choice(
                    "Column of this row",
                    model,
                    "left",
                    form.columns.map(({ name, from }) => [
                        from ? `${sqlName(from)}.${sqlName(name)}` : sqlName(name),
                        name,
                    ]),
                ),
            model.by === "pair" &&
                form.choice(
                    `Column of ${model.other}`,
                    model,
                    "right",
                    theirs.map((name) => [sqlName(name), name]),
                ),
            model.by === "formula" &&
                form.formula("Formula", model, "on", `id = ${model.alias || model.other}.order_id`),
            model.how !== "latest" &&
                form.check("Keep rows that have no match", model.keeps, (on) => {
                    model.keeps = on;
                }),
            form.text(`Short name for ${model.other}`, model, "alias", { help: "Optional, for use in formulas." }),
        ];
    },
};
