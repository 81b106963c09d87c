// Light or dark: the system's choice, until the user makes one. The window gets the event "theme" when it changes.
const system = matchMedia("(prefers-color-scheme: dark)");

function apply() {
    document.documentElement.dataset.theme = localStorage.getItem("weir.theme") ?? (system.matches ? "dark" : "light");
    window.dispatchEvent(new Event("theme"));
}

export function startTheme() {
    system.addEventListener("change", apply);
    apply();
}

export function switchTheme() {
    localStorage.setItem("weir.theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    apply();
}
