/* Reads the one reply that comes by the million, a Push without a reset, in a fraction of the time that protobuf-c's
 * general decoder takes. It gives the same message, and leaves every other frame to that decoder. */
#pragma once

#include "base/arena.h"
#include "protocol/weir.pb-c.h"

struct shortcut {
    Weir__Wire__Reply reply;
    Weir__Wire__Push push;
    Weir__Wire__Rows rows;
};

/* The reply in a whole frame, borrowing from all three arguments. NULL when the frame is not of the usual shape: each
 * field known, given once, and in order. */
const Weir__Wire__Reply *shortcut_read(struct shortcut *shortcut, struct text frame, struct arena *arena);
