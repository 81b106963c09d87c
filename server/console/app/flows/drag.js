// Dragging by mouse, pen or finger. A press that does not move stays a click.

const SLACK_PX = 4;

/** A drag that ends where it began makes a click too. */
function swallowClick() {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    addEventListener("click", (click) => click.detail > 0 && click.stopPropagation(), options);
    addEventListener("pointerdown", () => listening.abort(), options);
}

/**
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent | null) => void} end Only if it moved. It gets null if the drag is called off.
 */
export function drag(press, move, end) {
    if (press.button !== 0 || !press.isPrimary) {
        return;
    }
    const listening = new AbortController();
    const { signal } = listening;
    let moved = false;
    const finish = (/** @type {PointerEvent | null} */ event) => {
        listening.abort();
        if (moved) {
            swallowClick();
            end(event);
        }
    };
    addEventListener(
        "pointermove",
        (event) => {
            moved = moved || Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > SLACK_PX;
            if (moved && event.pointerId === press.pointerId) {
                move(event);
            }
        },
        { signal },
    );
    addEventListener("pointerup", finish, { signal });
    addEventListener("pointercancel", () => finish(null), { signal });
    addEventListener("keydown", (event) => event.key === "Escape" && finish(null), { signal });
}
