// What an admin can do on the page Users. Each is a dialog, and resolves once it is closed.
import { rest } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { loadSession, session } from "../lib/session.js";
import { button, dialog, field, select, toast } from "../lib/ui.js";
import { nameInput, newNameField, newPassword, roleInput } from "./forms.js";

/** @typedef {import("../lib/listing.js").Item} Item */

/** @param {Item} user */
const pathOf = (user) => `v1/users/${encodeURIComponent(user.name)}`;

/** @param {string} title @param {string} label @param {string} secret @param {string} advice */
function showOnce(title, label, secret, advice) {
    const input = h("input", { class: "secret", readonly: true, value: secret });
    input.addEventListener("focus", () => input.select());
    const note = h("span", { role: "status" });
    const copy = async () => {
        input.select();
        // The clipboard is only for pages that came by TLS or from this machine.
        const copied = await navigator.clipboard?.writeText(secret).then(() => true, () => false);
        note.textContent = copied ? "Copied." : "Press Ctrl-C to copy it.";
    };
    return dialog({
        title,
        body: [field(label, input, `${advice} It is shown only now.`),
            h("div", { class: "row" }, button("Copy", copy), note)],
    });
}

/** @param {string} token @param {string} user */
const showToken = (token, user) => showOnce(`A token for ${user}`, "Token", token,
    "Give it to a program as WEIR_TOKEN, or in the header Authorization: Bearer.");

export function addFirstAdmin() {
    const name = nameInput();
    const password = newPassword();
    return dialog({
        title: "Make the first admin",
        body: [h("p", {}, "From then on everyone must sign in, and every program that connects needs a token. " +
            "This cannot be undone."), newNameField(name), ...password.fields],
        action: "Make the admin",
        submit: async () => {
            const account = { name: name.value.trim(), role: "admin", password: password.value() };
            await rest("POST", "v1/users", { body: account });
            await rest("POST", "v1/session", { body: { user: account.name, password: account.password } })
                .finally(() => location.reload());
        },
    });
}

export async function addUser() {
    const [name, role] = [nameInput("off"), roleInput("write")];
    /** @type {Item} */
    let user = {};
    const added = await dialog({
        title: "Add a user",
        body: [h("p", {}, "This makes a token, as a program needs. Invite a person instead, to let them choose a " +
            "password."), newNameField(name), field("Role", role)],
        action: "Add",
        submit: async () => {
            user = await rest("POST", "v1/users", { body: { name: name.value.trim(), role: role.value } });
        },
    });
    return added && showToken(user.token, user.name);
}

export async function invite() {
    const [label, role] = [h("input", { maxlength: 50 }), roleInput()];
    const validity = select([["1h", "An hour"], ["1d", "A day"], ["7d", "A week"], ["30d", "30 days"]], "7d");
    let invitation = "";
    const made = await dialog({
        title: "Invite someone",
        body: [field("For whom", label, "A note for yourself. You send them the link."), field("Role", role),
            field("Valid for", validity)],
        action: "Make the link",
        submit: async () => ({ invitation } = await rest("POST", "v1/invitations",
            { body: { label: label.value, role: role.value, valid_for: validity.value } })),
    });
    return made && showOnce("Send this link", "Link", new URL(`#/join/${invitation}`, document.baseURI).href,
        "Whoever opens it first can make one account.");
}

/** @param {Item} user */
export function changeRole(user) {
    const role = roleInput(user.role);
    return dialog({
        title: `The role of ${user.name}`,
        body: field("Role", role, "It holds at once, also for connections that are open."),
        action: "Save",
        submit: async () => {
            await rest("PUT", pathOf(user), { body: { role: role.value } });
            if (user.name === session.user && role.value !== session.role) {
                location.hash = "#/";
                location.reload();
            }
        },
    });
}

/** @param {Item} user */
export function setPassword(user) {
    const password = newPassword("New password");
    return dialog({
        title: `A password for ${user.name}`,
        body: [...password.fields, h("p", {}, "Wherever else they are signed in, they are signed out.")],
        action: "Set password",
        submit: async () => {
            await rest("PUT", pathOf(user), { body: { password: password.value() } });
            await loadSession();
            toast(`The password of ${user.name} is set.`);
        },
    });
}

/** @param {Item[]} users */
export async function addToken(users) {
    const [user, label] = [select(users.map(({ name }) => name)), h("input", { maxlength: 50 })];
    const validity = select([["", "Until it is revoked"], ["1d", "A day"], ["30d", "30 days"], ["1y", "A year"]]);
    let token = "";
    const made = await dialog({
        title: "New token",
        body: [field("User", user, "The token can do what this user can."), field("What it is for", label),
            field("Valid for", validity)],
        action: "Make the token",
        submit: async () => ({ token } = await rest("POST", "v1/tokens",
            { body: { user: user.value, label: label.value, valid_for: validity.value || null } })),
    });
    return made && showToken(token, user.value);
}

/** @param {string} title @param {string} effect @param {string} action @param {string} path */
const confirmEnd = (title, effect, action, path) =>
    dialog({ title, body: h("p", {}, effect), action, submit: () => rest("DELETE", path) });

/** @param {Item} user */
export const removeUser = (user) => confirmEnd(`Remove ${user.name}?`,
    "Their password and tokens stop working, and their connections end. What they made stays.", "Remove", pathOf(user));

/** @param {Item} token */
export const revokeToken = (token) => confirmEnd(`Revoke this token of ${token.user}?`,
    "Programs that use it are disconnected at once.", "Revoke", `v1/tokens/${token.id}`);

/** @param {Item} invitation */
export const withdraw = (invitation) => confirmEnd("Withdraw this invitation?", "Its link stops working.", "Withdraw",
    `v1/invitations/${invitation.id}`);
