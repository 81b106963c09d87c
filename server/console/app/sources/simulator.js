// The simulator's card: each generator is a source of `sim://`, which is made when it is first started.
import { objectsOf, quoteName, quoteText, rest, weir } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { addToProject } from "../lib/projects.js";
import { button, select, toast } from "../lib/ui.js";
import { connectorPath } from "./ways.js";

export const GENERATORS = [
    { url: "sim://stocks", title: "Stock prices", name: "simulated_stocks", into: "ticks" },
    { url: "sim://sensors", title: "Sensor readings", name: "simulated_sensors", into: "readings" },
    { url: "sim://video", title: "A video service", name: "simulated_video", into: "video_events" },
    { url: "sim://packets", title: "Sample packets", name: "simulated_packets", into: "packets" },
];

const DEFAULT_INTERVAL = "100ms";
/** @type {[string, string][]} */
const INTERVALS = [["1ms", "Every 1 ms"], ["10ms", "Every 10 ms"], ["100ms", "Every 100 ms"], ["1s", "Every second"],
    ["5s", "Every 5 seconds"]];

/**
 * @param {string} name
 * @param {string} interval
 */
async function changeInterval(name, interval) {
    const source = await rest("GET", connectorPath("source", name));
    await rest("PUT", connectorPath("source", name),
        { body: { ...source, options: { ...source.options, rate: null, interval } } });
}

/**
 * @param {typeof GENERATORS[number]} generator
 * @param {string | null} project
 */
function generatorControl({ url, title, name, into }, project) {
    /** @type {Record<string, any> | undefined} */
    let source;
    const interval = select(INTERVALS, DEFAULT_INTERVAL);
    const start = button("Start", async () => {
        const started = source?.name ?? name;
        await weir().sql(source ? `RESUME SOURCE ${quoteName(started)}` :
            `CREATE SOURCE ${name} FROM '${url}' INTO ${into} WITH (interval = ${quoteText(interval.value)})`);
        if (project) {
            await addToProject(project, { kind: "source", name: started });
        }
    }, { icon: "play" });
    const stop = button("Stop", () => weir().sql(`PAUSE SOURCE ${quoteName(source?.name)}`), { icon: "stop" });
    interval.setAttribute("aria-label", `Interval of ${title.toLowerCase()}`);
    start.setAttribute("aria-label", `Start ${title.toLowerCase()}`);
    stop.setAttribute("aria-label", `Stop ${title.toLowerCase()}`);
    stop.hidden = true;
    interval.addEventListener("change", () => source && changeInterval(source.name, interval.value).catch(toast));
    return {
        element: h("div", { class: "row" }, h("span", { class: "grow" }, title), interval, start, stop),
        /** @param {Record<string, any>[]} sources */
        update(sources) {
            const [from, to] = [start, stop].sort((a, b) => Number(a.hidden) - Number(b.hidden));
            const focused = document.activeElement === from;
            source = sources.find(({ address }) => address === url);
            stop.hidden = source === undefined || source.state === "paused";
            start.hidden = !stop.hidden;
            if (focused) {
                to.focus();
            }
            if (source !== undefined) {
                const now = source.interval ?? "";
                const other = INTERVALS.every(([each]) => each !== now);
                show(interval, [...select(other ? [[now, now ? `Every ${now}` : "Its own pace"], ...INTERVALS] :
                    INTERVALS).options]);
                interval.value = now;
            }
        },
    };
}

/** @param {import("../lib/page.js").Page} page */
export function simulatorCard(page) {
    const controls = GENERATORS.slice(0, 2).map((each) => generatorControl(each, page.query.get("project")));
    const sources = page.watch("SELECT name, address, state, definition ->> '$.options.interval' AS interval" +
        " FROM weir_connectors WHERE kind = 'source' AND address LIKE 'sim:%' ORDER BY name");
    sources.addEventListener("change", () => controls.forEach((control) => control.update(objectsOf(sources))));
    return h("section", { class: "card stack" }, h("h2", {}, "Simulator"),
        h("p", { class: "muted" }, "Simulated rows, to try things out."), controls.map(({ element }) => element));
}
