// The pages, in the order of the bar. The first is the home page.
import { mountHealth } from "./health/health.js";

/**
 * @type {{name: string, title: string, icon: import("./lib/icons.js").IconName,
 *     role: import("./lib/session.js").Role, mount: (page: import("./lib/page.js").Page) => unknown}[]}
 */
export const PAGES = [
    { name: "health", title: "Health", icon: "health", role: "read", mount: mountHealth },
];
