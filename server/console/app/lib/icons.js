// Line drawings on a grid of 24.
import { svg } from "./dom.js";

const PATHS = {
    alert: "M12 4 2.5 20h19zM12 10v4M12 17v.01",
    bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
    chart: "M4 4v16h16M7 15l4-5 3 3 5-7",
    check: "M5 12.5 10 17l9-10",
    clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
    close: "M6 6l12 12M18 6 6 18",
    columns: "M4 5h16v14H4zM9.3 5v14M14.7 5v14",
    corner: "M20 8 8 20M20 15l-5 5",
    dashboard: "M4 4h7v9H4zM14 4h6v5h-6zM14 12h6v8h-6zM4 16h7v4H4z",
    download: "M12 4v11M7 11l5 5 5-5M5 20h14",
    edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
    filter: "M4 5h16l-6 8v6l-4-2v-4z",
    flow: "M3 4h6v6H3zM15 14h6v6h-6zM9 7c5 0 1 10 6 10",
    grip: "M9 5v1M9 11.5v1M9 18v1M15 5v1M15 11.5v1M15 18v1",
    health: "M3 12h4l3-7 4 14 3-7h4",
    join: "M6 4v3c0 4 6 4 6 8v5M18 4v3c0 4-6 4-6 8",
    key: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M11.2 12.3 20 3.5M16.5 7l3 3",
    leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
    left: "M15 5l-7 7 7 7",
    minus: "M5 12h14",
    model: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
    order: "M7 4v16M4 17l3 3 3-3M13 6h3M13 12h5M13 18h7",
    pause: "M9 5v14M15 5v14",
    play: "M7 5v14l12-7z",
    plus: "M12 5v14M5 12h14",
    query: "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4",
    rank: "M4 20v-7h5M9 20V6h6v14M15 10h5v10H4",
    repeat: "M9 9h11v11H9zM15 9V4H4v11h5",
    retry: "M19 12a7 7 0 1 1-2.3-5.2M18 3v4.5h-4.5",
    right: "M9 5l7 7-7 7",
    sample: "M19 5 5 19M7 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M17 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
    search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
    source: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
    split: "M6 20v-3c0-4 6-4 6-8V4M18 20v-3c0-4-6-4-6-8",
    stop: "M6 6h12v12H6z",
    store: "M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0",
    sum: "M18 5H6l7 7-7 7h12",
    table: "M4 5h16v14H4zM4 10h16M10 10v9",
    tag: "M4 4h8l8 8-8 8-8-8zM8.5 8.5v.01",
    theme: "M20 14a8 8 0 1 1-10-10 7 7 0 0 0 10 10",
    trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
    undo: "M8 5 4 9l4 4M4 9h10a5 5 0 0 1 0 10h-4",
    upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
    user: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 21c0-8 14-8 14 0",
    users: "M9 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M2 21c0-8 14-8 14 0M16 4.5a4 4 0 0 1 0 7M19 16c2 1 3 3 3 5",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
    return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
