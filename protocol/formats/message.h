/* A small file that came from a broker or a socket, or goes to one. All of it is borrowed. */
#pragma once

#include "base/text.h"

/* A header of a message that came in a run of them, such as the lines of a connection: the first of that run, which
 * may be a header of CSV. No header of HTTP can have this name. */
#define MESSAGE_FIRST_LINE ":first-line"

struct message_header {
    struct text name, value;
};

/* The `bytes` of a topic or key that it lacks are NULL. */
struct message {
    struct text body;
    struct text topic, key;
    const struct message_header *headers;
    size_t header_count;
};

enum framing {
    FRAMING_DOCUMENT, /* a message is a whole file: a JSON array, CSV with its header */
    FRAMING_LINES,    /* a message is whole lines that go on from the last */
    FRAMING_ROW,      /* a message is one row */
};
#define FRAMING_COUNT 3
