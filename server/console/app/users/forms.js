// What the sign-in page and the page Users share.
import { h } from "../lib/dom.js";
import { field, select } from "../lib/ui.js";

const MIN_PASSWORD = 8;

/** @type {[import("../lib/session.js").Role, string][]} */
const ROLE_CHOICES = [
    ["read", "Read: sees data and dashboards"],
    ["write", "Write: also adds, edits and deletes rows"],
    ["design", "Design: also makes streams, flows, sources and dashboards"],
    ["admin", "Admin: also manages users and backups"],
];

/** @param {string} chosen */
export const roleInput = (chosen = "read") => select(ROLE_CHOICES, chosen);

/** @param {string} autocomplete */
export const nameInput = (autocomplete = "username") =>
    h("input", { required: true, maxlength: 64, autocomplete, autocapitalize: "none", spellcheck: "false" });

/** @param {string} autocomplete */
export const secretInput = (autocomplete) => h("input", { type: "password", required: true, autocomplete });

/** @param {HTMLElement} input */
export const newNameField = (input) =>
    field("User name", input, "Letters and digits, or an e-mail address. No spaces.");

/** A password that is typed twice. `value` throws if the two differ. */
export function newPassword(label = "Password") {
    const [first, second] = [secretInput("new-password"), secretInput("new-password")];
    first.minLength = MIN_PASSWORD;
    return {
        fields: [field(label, first, `At least ${MIN_PASSWORD} characters.`), field(`${label} again`, second)],
        value() {
            if (first.value !== second.value) {
                throw new Error("The two passwords differ.");
            }
            return first.value;
        },
    };
}
