/* The catalog as a JSON-LD document. Any thread. */
#pragma once

#include "base/buffer.h"
#include "store/catalog.h"

/* Each is NULL to leave everything in. */
struct graph_filter {
    const char *words; /* see entry_mentions */
    const char *kind;
    const char *feeds; /* the name of a model: only streams that have a field for each of its inputs */
};

bool graph_write(const struct catalog *catalog, const struct graph_filter *filter, struct buffer *out,
                 struct error *error);
