// A project as text: export, import, and the example that the console comes with.
import { rest } from "../lib/api.js";
import { download, h } from "../lib/dom.js";
import { link } from "../lib/page.js";
import { projectPath } from "../lib/projects.js";
import { button, dialog, field, toast } from "../lib/ui.js";

const EXAMPLE_PATH = "console/dashboards/video.txt";

/** @param {string} text */
const textBox = (text) => h("textarea", { class: "mono project-text", rows: 16, spellcheck: "false" }, text);

/** @param {string} text @param {boolean} replace */
async function send(text, replace) {
    const { name } = await rest("POST", "v1/projects", { body: text, query: { replace: String(replace) } });
    location.assign(link(["dashboards", name]));
}

/** @param {string} name */
export async function exportProject(name) {
    const text = await rest("GET", projectPath(name), { query: { format: "text" } });
    const box = textBox(text);
    box.readOnly = true;
    const copy = button("Copy", async () => {
        await navigator.clipboard.writeText(text);
        toast("Copied.");
    });
    await dialog({
        title: `Export ${name}`,
        body: [field("The project as text", box, "It holds the definitions and the dashboard, but no rows. Each " +
            "password or key is left out, and shows as ***."), navigator.clipboard && h("div", {}, copy)],
        action: "Download",
        submit: () => download(`${name}.sql`, new Blob([text], { type: "text/plain" })),
        wide: true,
    });
}

export function importProject(text = "") {
    const box = textBox(text);
    const file = h("input", { type: "file", accept: ".sql,.txt,text/plain" });
    const replace = h("input", { type: "checkbox" });
    box.required = true;
    file.addEventListener("change", () => file.files?.[0]?.text().then((read) => {
        box.value = read;
    }, toast));
    return dialog({
        title: "Import a project",
        body: [field("File", file),
            field("Or paste its text", box, "Its sources and sinks start at once, so read it first. Put each " +
                "password or key in the place of its ***."),
            h("label", { class: "row" }, replace, "Replace definitions that have the same names")],
        action: "Import",
        submit: () => send(box.value, replace.checked),
        wide: true,
    });
}

/** If it clashes with what is there, the user gets its text to change. */
export async function importExample() {
    const text = await rest("GET", EXAMPLE_PATH);
    try {
        await send(text, false);
    } catch (error) {
        toast(error);
        await importProject(text);
    }
}
