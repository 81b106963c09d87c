// The page Users: who may use the server, their tokens, and open invitations.
import { rest } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { session } from "../lib/session.js";
import { badge, button, emptyState, pageHead } from "../lib/ui.js";
import * as actions from "./actions.js";

/** @typedef {import("../lib/listing.js").Item} Item */
/** @typedef {[string, (item: Item) => import("../lib/dom.js").Child]} Column */

/** @param {string | null} time In UTC, as the server gives it. */
const day = (time) => (time === null ? "Never" : new Date(`${time.replace(" ", "T")}Z`)
    .toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }));

/** @param {string} text */
const named = (text) => h("span", { class: "name" }, text);

/** @param {Item[]} items @param {Column[]} columns @param {string} none */
function table(items, columns, none) {
    if (items.length === 0) {
        return h("p", { class: "card aside" }, none);
    }
    return h("div", { class: "card scroll listing users" }, h("table", {},
        h("thead", {}, h("tr", {}, columns.map(([title]) => h("th", {}, title)))),
        h("tbody", {}, items.map((item) =>
            h("tr", {}, columns.map(([title, cell]) => h("td", { "data-title": title }, cell(item))))))));
}

/** @param {string} title @param {HTMLElement} action @param {HTMLElement} contents */
const section = (title, action, contents) =>
    h("section", { class: "stack" }, h("header", { class: "page-head" }, h("h2", {}, title), action), contents);

/** @param {HTMLElement} root @param {string | null} [focused] The name of the button that is to have the focus. */
async function draw(root, focused) {
    const [users, tokens, invitations] = await Promise.all(["users", "tokens", "invitations"]
        .map((kind) => rest("GET", `v1/${kind}`)));
    /** @type {typeof button} The lists are read again once its action is over. */
    const doing = (label, action, options) => {
        const element = button(label, (event) => Promise.resolve(action(event)).then(() => draw(root, label)), options);
        queueMicrotask(() => label === focused && element.focus());
        return element;
    };
    /** @param {string} label @param {import("../lib/icons.js").IconName} icon @param {() => unknown} action */
    const small = (label, icon, action) => doing(label, action, { kind: "quiet", icon, bare: true });

    show(root, pageHead("Users", doing("Add a user", actions.addUser, { icon: "plus" }),
        doing("Invite someone", actions.invite, { kind: "primary", icon: "users" })),
    table(users, [
        ["Name", ({ name }) => [named(name), " ", name === session.user && badge("you")]],
        ["Role", ({ role }) => role],
        ["Password", (user) => (user.has_password ? "Set" : "None")],
        ["Tokens", (user) => user.tokens],
        ["", (user) => h("div", { class: "row" },
            small(`Change the role of ${user.name}`, "edit", () => actions.changeRole(user)),
            small(`Set a password for ${user.name}`, "key", () => actions.setPassword(user)),
            small(`Remove ${user.name}`, "trash", () => actions.removeUser(user)))],
    ], ""),
    section("Tokens", doing("New token", () => actions.addToken(users), { icon: "plus" }), table(tokens, [
        ["User", ({ user }) => named(user)],
        ["For", ({ label }) => label ?? "–"],
        ["Made", ({ created }) => day(created)],
        ["Expires", ({ expires }) => day(expires)],
        ["", (token) => h("div", { class: "row" },
            small(`Revoke the token ${token.id} of ${token.user}`, "trash", () => actions.revokeToken(token)))],
    ], "No tokens. A program needs one to connect.")),
    section("Open invitations", h("span"), table(invitations, [
        ["For", ({ label }) => named(label ?? "Anyone with the link")],
        ["Role", ({ role }) => role],
        ["From", (invitation) => invitation.invited_by],
        ["Expires", ({ expires }) => day(expires)],
        ["", (invitation) => h("div", { class: "row" },
            small(`Withdraw the invitation ${invitation.label ?? invitation.id}`, "trash",
                () => actions.withdraw(invitation)))],
    ], "None. An invitation is a link by which one person makes their own account.")));
}

/** @param {import("../lib/page.js").Page} page */
export async function mountUsers({ root }) {
    if (!session.open) {
        await draw(root);
        return;
    }
    show(root, pageHead("Users"), emptyState("users", "This server is open",
        "It has no users, so anyone on this machine may do anything, and nobody else can reach it. " +
        "Make an admin to turn on sign-in and invite others.",
        button("Make the first admin", actions.addFirstAdmin, { kind: "primary", icon: "plus" })));
}
