/* A small file that came from a broker or a socket, or goes to one. All of it is borrowed. */
#pragma once

#include "base/text.h"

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
