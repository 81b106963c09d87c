/* Reads the payload of a rejected row's dead letter again. Any thread. */
#pragma once

#include "store/ingest.h"

struct rejected_letter {
    const struct catalog *catalog;
    const struct connector_spec *source; /* that brought it, or NULL */
    const char *into;                    /* NULL if each row names its own target */
    struct text reason, payload;
    bool options_known; /* set if it was read just as its source reads, so fields without a column are no surprise */
};

/* Sets `into`, `remove` and `records` of the zeroed ingest, whose records the caller frees either way. Fails unless the
 * payload gives rows, and only good ones. */
bool payload_decode(struct rejected_letter *letter, struct ingest *ingest, struct error *why);
