// Line drawings on a grid of 24.
import { svg } from "./dom.js";

const PATHS = {
    alert: "M12 4 2.5 20h19zM12 10v4M12 17v.01",
    check: "M5 12.5 10 17l9-10",
    close: "M6 6l12 12M18 6 6 18",
    dashboard: "M4 4h7v9H4zM14 4h6v5h-6zM14 12h6v8h-6zM4 16h7v4H4z",
    download: "M12 4v11M7 11l5 5 5-5M5 20h14",
    edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
    flow: "M3 4h6v6H3zM15 14h6v6h-6zM9 7c5 0 1 10 6 10",
    health: "M3 12h4l3-7 4 14 3-7h4",
    leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
    left: "M15 5l-7 7 7 7",
    minus: "M5 12h14",
    pause: "M9 5v14M15 5v14",
    play: "M7 5v14l12-7z",
    plus: "M12 5v14M5 12h14",
    query: "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4",
    retry: "M19 12a7 7 0 1 1-2.3-5.2M18 3v4.5h-4.5",
    right: "M9 5l7 7-7 7",
    search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
    source: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
    stop: "M6 6h12v12H6z",
    theme: "M20 14a8 8 0 1 1-10-10 7 7 0 0 0 10 10",
    trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
    upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
    users: "M9 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M2 21c0-8 14-8 14 0M16 4.5a4 4 0 0 1 0 7M19 16c2 1 3 3 3 5",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
    return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
