// The widgets of a dashboard, in twelve columns. An edit is saved first, and shows when the server pushes it back.
import { h } from "../lib/dom.js";
import { changeProject } from "../lib/projects.js";
import { may } from "../lib/session.js";
import { dialog, toast, tool } from "../lib/ui.js";
import { moveHandle, sizeHandle } from "./arrange.js";
import { editWidget, placeOf } from "./form.js";
import { WidgetCard, addReceived } from "./widget.js";

/** @typedef {import("../lib/projects.js").Widget} Widget */

export class Grid {
    #news = h("span", { class: "unseen", role: "status" });
    #list = h("div", { class: "widgets" });
    element = h("div", {}, this.#list, this.#news);
    /** @type {Map<string, WidgetCard>} By title. */
    #cards = new Map();
    #gone = { rows: 0, bytes: 0 };
    #saving = Promise.resolve();
    #project;

    /** @param {string} project @param {AbortSignal} signal */
    constructor(project, signal) {
        this.#project = project;
        signal.addEventListener("abort", () => this.#cards.forEach((card) => card.close()));
    }

    /** @param {Widget[]} widgets @param {boolean} held The project is not running. */
    update(widgets, held) {
        const before = this.#cards;
        const focused = document.activeElement;
        this.#cards = new Map(widgets.map((each) => [each.title, before.get(each.title) ?? this.#newCard(each)]));
        for (const card of [...before.values()].filter(({ widget }) => !this.#cards.has(widget.title))) {
            this.#gone = addReceived(this.#gone, card.count());
            card.close();
            card.element.remove();
        }
        [...this.#cards.values()].forEach((card, place) => {
            if (this.#list.children[place] !== card.element) {
                this.#list.insertBefore(card.element, this.#list.children[place] ?? null);
            }
            card.update(widgets[place], held);
        });
        this.element.hidden = widgets.length === 0;
        if (focused instanceof HTMLElement && focused !== document.activeElement) {
            focused.focus();
        }
    }

    /** All that its widgets have received. */
    count() {
        return [...this.#cards.values()].map((card) => card.count()).reduce(addReceived, this.#gone);
    }

    /** @param {Widget} widget */
    #newCard(widget) {
        const card = new WidgetCard(widget);
        if (may("design")) {
            /** @type {import("./arrange.js").Save} */
            const save = (edit) => this.#save(card, edit);
            card.head.prepend(moveHandle(card, save));
            card.element.append(sizeHandle(card, save));
            card.tools.append(tool("Edit", "edit", () => editWidget(this.#project, card.widget)),
                tool("Remove", "trash", () => this.#remove(widget.title)));
        }
        return card;
    }

    /**
     * One after the other, so that quick presses of a key add up.
     *
     * @param {WidgetCard} card
     * @param {Parameters<import("./arrange.js").Save>[0]} edit
     */
    #save(card, edit) {
        this.#saving = this.#saving.then(async () => {
            await changeProject(this.#project, ({ widgets }) => {
                this.#news.textContent = edit(widgets, placeOf(widgets, card.widget.title));
            });
        }).catch((error) => {
            card.restoreSize();
            toast(error);
        });
    }

    /** @param {string} title */
    #remove(title) {
        return dialog({
            title: `Remove ${title}?`,
            body: h("p", {}, "It leaves this dashboard for everyone. Its data and its flow stay."),
            action: "Remove",
            submit: () => changeProject(this.#project, ({ widgets }) => widgets.splice(placeOf(widgets, title), 1)),
        });
    }
}
