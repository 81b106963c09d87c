// The console's frame: the bar of pages, the state of the connection, and the page that the address names.
import { rights, weir } from "./lib/api.js";
import { h, show } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { Page, link } from "./lib/page.js";
import { loadSession, may } from "./lib/session.js";
import { startTheme, switchTheme } from "./lib/theme.js";
import { badge, button, clearErrorToasts, emptyState, problem, tool } from "./lib/ui.js";
import { PAGES } from "./pages.js";
import { accountCorner } from "./users/account.js";
import { invitationInAddress, showJoin, showSignIn } from "./users/entrance.js";

const OFFLINE_GRACE_MS = 400; // a shorter break is not worth a banner
const RETRY_MS = 1000;
const OFFLINE_NOTICE = "The connection is lost, so what you see may be out of date. It resumes by itself.";

const staleNotice = () => [
    "This node has lost touch with its cluster, so what you see may be out of date, and changes are refused. ",
    h("a", { href: link(["health", "nodes"]) }, "See the nodes"),
];

/** @type {Page | undefined} */
let page;

/** @param {HTMLElement} main @param {HTMLElement} nav */
function visit(main, nav) {
    if (page?.hasUnsavedWork() && !confirm("Leave this page? Its changes are not saved.")) {
        page.setAddress(page.address);
        return;
    }
    const first = page === undefined;
    page?.leave();
    document.querySelectorAll("dialog").forEach((each) => each.close());
    clearErrorToasts();
    const root = h("div", { class: "page" }); // a page that is left may still be loading, and must not draw on the next
    show(main, root);
    const visited = page = new Page(root);
    const offered = PAGES.filter((each) => may(each.role));
    const entry = offered.find((each) => each.name === (visited.path[0] || offered[0].name));
    show(nav, offered.map((each) => h("a", { href: link([each.name]), "aria-current": each === entry && "page" },
        icon(each.icon), each.title)));
    document.title = entry ? `${entry.title} · Weir` : "Weir";
    if (!first) {
        main.focus();
    }
    if (entry === undefined) {
        show(root, emptyState("search", "There is no such page", "Choose one from the bar."));
        return;
    }
    (async () => entry.mount(visited))().catch((error) => {
        root.append(problem(error));
        if (error?.code === "unavailable") {
            weir().addEventListener("status", () => weir().connected && visit(main, nav), { signal: visited.signal });
        }
    });
}

/** @param {HTMLElement} state @param {HTMLElement} banner */
function followConnection(state, banner) {
    const update = () => {
        const { connected, stale } = weir();
        show(state, connected && !stale ? badge("Live", "good") : badge(connected ? "Stale" : "Offline", "warn"));
        banner.hidden = connected && !stale;
        show(banner, banner.hidden ? [] : connected ? staleNotice() : OFFLINE_NOTICE);
    };
    weir().addEventListener("status", () => (weir().connected ? update() : setTimeout(update, OFFLINE_GRACE_MS)));
}

function showFrame() {
    const main = h("main", { tabindex: -1 });
    const nav = h("nav", { "aria-label": "Pages" });
    const state = h("span", {}, badge("Connecting"));
    const banner = h("div", { class: "offline", role: "alert", hidden: true });
    const skip = button("Skip to the page", () => main.focus());
    skip.classList.add("skip");
    show(document.body, skip, h("div", { class: "frame" },
        h("aside", { class: "side" },
            h("a", { class: "brand", href: "#/" }, h("img", { src: "console/logo.svg", alt: "", width: 28 }), "Weir"),
            nav,
            h("div", { class: "side-foot" }, accountCorner(), state,
                tool("Switch between light and dark", "theme", switchTheme))),
        h("div", { class: "content" }, banner, main)));
    followConnection(state, banner);
    const follow = () => visit(main, nav);
    window.addEventListener("hashchange", follow);
    rights.addEventListener("ended", () => {
        window.removeEventListener("hashchange", follow);
        page?.leave();
        page = undefined;
        weir().close();
        showSignIn();
    }, { once: true });
    window.addEventListener("beforeunload", (event) => page?.hasUnsavedWork() && event.preventDefault());
    visit(main, nav);
}

/** A node that is joining its cluster answers only once it has caught up. */
function enter() {
    loadSession().then(showFrame, (error) => {
        if (error.code === "denied") {
            showSignIn();
            return;
        }
        show(document.body, h("main", {}, problem(error)));
        if (error.code === "unavailable") {
            setTimeout(enter, RETRY_MS);
        }
    });
}

startTheme();
const invitation = invitationInAddress();
window.addEventListener("hashchange", () => invitationInAddress() !== invitation && location.reload());
if (invitation === undefined) {
    enter();
} else {
    showJoin(invitation);
}
