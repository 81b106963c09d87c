// The pages, in the order of the bar. The first is the home page.
import { mountDashboards } from "./dashboards/dashboards.js";
import { mountFlows } from "./flows/flows.js";
import { mountHealth } from "./health/health.js";
import { mountQuery } from "./query/query.js";
import { mountSources } from "./sources/sources.js";
import { mountUsers } from "./users/users.js";

/**
 * @type {{name: string, title: string, icon: import("./lib/icons.js").IconName,
 *     role: import("./lib/session.js").Role, mount: (page: import("./lib/page.js").Page) => unknown}[]}
 */
export const PAGES = [
    { name: "dashboards", title: "Dashboards", icon: "dashboard", role: "read", mount: mountDashboards },
    { name: "query", title: "Query", icon: "query", role: "read", mount: mountQuery },
    { name: "flows", title: "Flows", icon: "flow", role: "read", mount: mountFlows },
    { name: "sources", title: "Sources", icon: "source", role: "read", mount: mountSources },
    { name: "health", title: "Health", icon: "health", role: "read", mount: mountHealth },
    { name: "users", title: "Users", icon: "users", role: "admin", mount: mountUsers },
];
