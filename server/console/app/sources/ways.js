// The ways in which a connector reaches the other side, in plain words, for the schemes that this server has.
import { rest } from "../lib/api.js";
import { isSameName } from "../lib/names.js";

/** @typedef {"source" | "source type" | "sink" | "model"} Kind */
/**
 * The JSON form of docs/connectors.md.
 *
 * @typedef {object} Definition
 * @property {string} name
 * @property {Record<string, string>} options
 * @property {string[]} [addresses]
 * @property {string} [type]
 * @property {string[]} [arguments]
 * @property {string} [into]
 * @property {string} [stream]
 * @property {string} [query]
 * @property {Field[]} [parameters]
 * @property {Field[]} [inputs]
 * @property {Field[]} [outputs]
 */
/** @typedef {{name: string, type: string}} Field */
/**
 * @typedef {object} Way
 * @property {string} title
 * @property {string} about
 * @property {string[]} schemes The first is for an address that is typed without one.
 * @property {string} example Of an address.
 * @property {string[]} common The options that are shown first.
 * @property {string[]} options All that it takes.
 * @property {boolean} [listens]
 * @property {string} [label] Of its address.
 * @property {Definition} [type] The user's source type that it stands for.
 */
/** @typedef {Omit<Way, "options" | "about"> & {source?: string, sink?: string, model?: string}} Wording */

const LOGIN = ["user", "password"];
const ONLY_LISTENING = ["tls_cert", "tls_key"];
const ONLY_DIALLING = ["every", "timeout", "method", "body", "repeat", "ca", "send", "send."];

/** @type {Wording[]} */
const WORDINGS = [{
    title: "Web address", schemes: ["https", "http"], example: "https://example.org/feed.json", common: ["every"],
    source: "Fetch a feed or an API at intervals.", sink: "Post rows to a URL.", model: "A service that answers posts.",
}, {
    title: "Webhook", schemes: ["http", "https"], listens: true, example: "127.0.0.1:9000/orders", common: LOGIN,
    source: "Let other programs post to Weir.",
}, {
    title: "TCP port", schemes: ["tcp", "tls"], listens: true, example: "127.0.0.1:9001", common: [],
    source: "Listen for programs that send lines.", sink: "Send lines to all who connect.",
}, {
    title: "TCP server", schemes: ["tcp", "tls"], example: "example.org:9001", common: ["send"],
    source: "Connect to a server and read its lines.", sink: "Connect to a server and send lines.",
}, {
    title: "WebSocket server", schemes: ["wss", "ws"], example: "wss://example.org/feed", common: ["send"],
    source: "Subscribe to a live feed.", sink: "Connect and send a message for each row.",
}, {
    title: "WebSocket port", schemes: ["ws", "wss"], listens: true, example: "127.0.0.1:9002", common: LOGIN,
    source: "Listen for programs that send messages.", sink: "Send messages to all who connect.",
}, {
    title: "MQTT", schemes: ["mqtt", "mqtts"], label: "Broker and topic", example: "broker:1883/sensors/temperature",
    common: LOGIN, source: "Subscribe to a broker's topic.", sink: "Publish to a broker's topic.",
}, {
    title: "NATS", schemes: ["nats"], label: "Server and subject", example: "broker:4222/sensors.temperature",
    common: LOGIN, source: "Read a subject or a JetStream stream.", sink: "Publish to a subject.",
}, {
    title: "Kafka", schemes: ["kafka"], label: "Broker and topic", example: "broker:9092/clicks", common: LOGIN,
    source: "Read every partition of a topic.", sink: "Write to a topic.",
}, {
    title: "Folder", schemes: ["file"], label: "Folder on the server", example: "inbox", common: ["pattern"],
    source: "Load each file that appears in a folder.", sink: "Write files into a folder.",
}, {
    title: "Another Weir", schemes: ["weir", "weirs"], label: "Server and stream", example: "plant:7411/readings",
    common: ["password", "query"], source: "Copy a stream or a query's result.", sink: "Add rows to its stream.",
}, {
    title: "Program", schemes: ["exec"], label: "Program on the server", example: "stress.py", common: ["args"],
    model: "A program in the server's folder of models.",
}, {
    title: "Simulator", schemes: ["sim"], label: "Simulate", example: "stocks", common: ["interval"],
    source: "Simulated rows, to try things out.",
}];

/**
 * @param {Kind} kind
 * @param {string} [name]
 */
export const connectorPath = (kind, name) =>
    `v1/${kind.replace(" ", "-")}s${name === undefined ? "" : `/${encodeURIComponent(name)}`}`;

/** @param {string} address */
const schemeOf = (address) => address.split(":")[0].toLowerCase();

/** @param {Definition} definition */
const listens = ({ options }) => /^(true|1|on|yes)$/i.test(options.listen ?? "");

/**
 * @param {Way[]} ways
 * @param {Definition} definition
 */
export function wayOf(ways, definition) {
    if (definition.type !== undefined) {
        return ways.find(({ type }) => isSameName(type?.name, definition.type));
    }
    const scheme = schemeOf(definition.addresses?.[0] ?? "");
    const fitting = ways.filter(({ schemes, type }) => !type && (schemes.includes(scheme) || scheme.startsWith("{")));
    return fitting.find((way) => Boolean(way.listens) === listens(definition)) ?? fitting[0];
}

/**
 * @param {Kind} kind
 * @returns {Promise<Way[]>} For a source, the user's own types come first.
 */
export async function listWays(kind) {
    const role = kind === "source type" ? "source" : kind;
    /** @type {[{scheme: string, roles: Record<string, {options: string[]}>}[], Definition[]]} */
    const [transports, types] = await Promise.all([rest("GET", "v1/transports"),
        kind === "source" ? rest("GET", connectorPath("source type")) : []]);
    const offered = new Map(transports.filter(({ roles }) => role in roles)
        .map(({ scheme, roles }) => [scheme, roles[role].options]));
    /** @type {Wording[]} */
    const unworded = [...offered.keys()].filter((scheme) => !WORDINGS.some(({ schemes }) => schemes.includes(scheme)))
        .map((scheme) => ({ title: scheme, schemes: [scheme], example: "", common: [], [role]: `${scheme}://` }));
    const ways = [...WORDINGS, ...unworded].filter((each) => each[role] && offered.has(each.schemes[0])).map((each) => {
        const useless = each.listens ? ONLY_DIALLING.filter((name) => name !== "timeout" || role === "source") :
            ONLY_LISTENING;
        const options = (offered.get(each.schemes[0]) ?? []).filter((name) => !["listen", ...useless].includes(name));
        return { ...each, about: each[role] ?? "", options };
    });
    const own = types.map((type) => ({
        ...(wayOf(ways, type) ?? ways[0]), type, title: type.name, common: [],
        about: type.options.description ?? "One of your own source types.",
    }));
    return [...own, ...ways];
}

/**
 * @param {Way} way
 * @param {string} typed An address, with or without its scheme; or for one that listens, just a port.
 */
export function fullAddress(way, typed) {
    const [scheme] = way.schemes;
    if (/^([a-z]+:\/\/|file:|exec:)/i.test(typed) || /^\{[^}]*\}(\/|$)/.test(typed) && scheme === "https") {
        return typed;
    }
    const place = way.listens && /^\d+(\/|$)/.test(typed) ? `127.0.0.1:${typed}` : typed;
    return ["file", "exec"].includes(scheme) ? `${scheme}:${place}` : `${scheme}://${place}`;
}
