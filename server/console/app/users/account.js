// The signed-in user's corner of the frame: who they are, their password, and signing out.
import { rest, rights } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { session } from "../lib/session.js";
import { button, dialog, field, toast, tool } from "../lib/ui.js";
import { newPassword, secretInput } from "./forms.js";

async function changePassword() {
    const current = secretInput("current-password");
    const password = newPassword("New password");
    const changed = await dialog({
        title: "Change your password",
        body: [field("Current password", current), ...password.fields, h("p", {}, "Other browsers are signed out.")],
        action: "Change password",
        submit: () => rest("PUT", "v1/session/password",
            { body: { current: current.value, password: password.value() } }),
    });
    if (changed) {
        toast("Your password is changed.");
    }
}

const showAccount = () => dialog({
    title: `Signed in as ${session.user}`,
    body: [h("p", {}, `Your role is ${session.role}.`), session.has_password
        ? h("div", { class: "row" }, button("Change password", (event) => {
            /** @type {Element} */ (event.target).closest("dialog")?.close();
            return changePassword();
        }))
        : h("p", {}, "You have no password. An admin can give you one.")],
});

async function signOut() {
    await rest("DELETE", "v1/session");
    rights.dispatchEvent(new Event("ended"));
}

/** Nothing on a server without users. */
export function accountCorner() {
    return session.user !== null && h("div", { class: "account" },
        button(session.user, showAccount, { kind: "quiet", icon: "user" }),
        tool("Sign out", "leave", signOut));
}
