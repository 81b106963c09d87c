// A collection's rows.
/** @typedef {import("./json.js").Change} Change */
/** @typedef {import("./json.js").Row} Row */

class Place {
    /** @type {Place} */
    previous = this;
    /** @type {Place} */
    next = this;

    /**
     * @param {string} id
     * @param {Row} row
     */
    constructor(id, row) {
        this.id = id;
        this.row = row;
    }

    unlink() {
        this.previous.next = this.next;
        this.next.previous = this.previous;
    }

    /** @param {Place} previous */
    moveAfter(previous) {
        this.unlink();
        this.previous = previous;
        this.next = previous.next;
        previous.next = this.next.previous = this;
    }
}

/** Rows in a ring, found by id, so that a change costs the same however many there are. */
export class Copy {
    /** @type {Map<string, Place>} */
    places = new Map();
    head = new Place("", []);

    /**
     * @param {string[]} columns
     * @param {boolean} ordered
     */
    constructor(columns, ordered) {
        this.columns = columns;
        this.ordered = ordered;
    }

    /** @param {Change} change */
    apply(change) {
        let place = this.places.get(change.id);
        if (change.op === "delete") {
            place?.unlink();
            this.places.delete(change.id);
            return;
        }
        if (place === undefined) {
            place = new Place(change.id, change.row);
            this.places.set(change.id, place);
            place.moveAfter(this.head.previous);
        }
        place.row = change.row;
        if (this.ordered) {
            place.moveAfter(this.places.get(change.after ?? "") ?? this.head);
        }
    }
}
