// The page Health: what the server is doing, what it has rejected, and what it holds.
import { h, show } from "../lib/dom.js";
import { link } from "../lib/page.js";
import { pageHead, tabs } from "../lib/ui.js";
import { showCatalog } from "./catalog.js";
import { showLetters } from "./letters.js";
import { showCollections, showConnectors, showFlows, showNodes, showStreams } from "./parts.js";

/** @type {[string, string, (signal: AbortSignal) => HTMLElement][]} */
const SECTIONS = [
    ["streams", "Streams", showStreams],
    ["flows", "Flows", showFlows],
    ["connectors", "Connectors", showConnectors],
    ["collections", "Live queries", showCollections],
    ["nodes", "Nodes", showNodes],
    ["letters", "Dead letters", showLetters],
    ["catalog", "Catalog", showCatalog],
];

/** @param {import("../lib/page.js").Page} page */
export function mountHealth(page) {
    const body = h("section");
    const find = (/** @type {string} */ name) => SECTIONS.find(([each]) => each === name) ?? SECTIONS[0];
    let ending = new AbortController();

    /** @param {string} name */
    const choose = (name) => {
        ending.abort();
        ending = new AbortController();
        page.setAddress(link(["health", name]));
        show(body, find(name)[2](ending.signal));
    };
    const [first] = find(page.path[1]);
    show(page.root, pageHead("Health"), tabs("Section", SECTIONS.map(([name, title]) => [name, title]), first, choose),
        body);
    page.onLeave(() => ending.abort());
    choose(first);
}
