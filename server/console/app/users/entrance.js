// What is shown in place of the console: the sign-in page, and the page that an invitation leads to.
import { rest } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { field, onSubmit, tabs } from "../lib/ui.js";
import { nameInput, newNameField, newPassword, secretInput } from "./forms.js";

/** The secret of an address such as #/join/SECRET. */
export const invitationInAddress = () => /^#\/join\/(\w+)/.exec(location.hash)?.[1];

/**
 * @param {string} title
 * @param {import("../lib/dom.js").Child} body
 * @param {string} action
 * @param {() => Promise<unknown>} submit Signs in, after which the console starts afresh.
 * @param {import("../lib/dom.js").Child} foot
 */
function showEntrance(title, body, action, submit, foot) {
    const trouble = h("div", { hidden: true });
    const main = h("button", { class: "button primary" }, action);
    const form = h("form", { class: "card stack" }, h("h1", {}, title), body, trouble, main);
    onSubmit(form, main, trouble, () => submit().then(() => location.reload()));
    document.title = `${title} · Weir`;
    show(document.body, h("main", { class: "entrance" },
        h("div", { class: "brand" }, h("img", { src: "console/logo.svg", alt: "", width: 36 }), "Weir"), form,
        h("p", { class: "aside" }, foot)));
    form.querySelector("input")?.focus();
}

export function showSignIn() {
    const [user, password, token] = [nameInput(), secretInput("current-password"), secretInput("off")];
    const ways = { password: [field("User name", user), field("Password", password)], token: [field("Token", token)] };
    const fields = h("div", { class: "stack" }, ways.password);
    showEntrance("Sign in", [
        tabs("How to sign in", [["password", "With a password"], ["token", "With a token"]], "password",
            (way) => show(fields, ways[way])),
        fields,
    ], "Sign in", () => rest("POST", "v1/session", {
        body: token.isConnected ? { token: token.value.trim() } : { user: user.value.trim(), password: password.value },
    }), "No account, or no password? Ask an admin of this server.");
}

/** @param {string} invitation */
export function showJoin(invitation) {
    const name = nameInput();
    const password = newPassword();
    showEntrance("You are invited", [newNameField(name), ...password.fields], "Create my account", async () => {
        await rest("POST", "v1/register",
            { body: { invitation, name: name.value.trim(), password: password.value() } });
        history.replaceState(null, "", "#/");
    }, ["Have an account already? ", h("a", { href: "./" }, "Sign in")]);
}
