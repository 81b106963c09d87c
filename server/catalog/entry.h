/* The things that the catalog lists, each seen in the same way. Any thread. */
#pragma once

#include "store/catalog.h"
#include "store/meta.h"

struct entry_field {
    struct field field;
    const struct json_item *notes; /* its object in the entry's meta, or NULL */
    const char *unit, *meaning;    /* either may be NULL */
};

/* Borrows from the catalog. Each string but the first two may be NULL. */
struct catalog_entry {
    const char *kind; /* "stream", "source", "sink" or "model" */
    const char *name;
    const char *description;
    const char *meta;
    const char *time;           /* of a stream */
    const char *stream;         /* that a source fills, or a sink reads */
    struct entry_field *fields; /* those of that stream or its own; a model's inputs, and then its outputs */
    uint32_t field_count, input_count;

    struct json_reader reader; /* has read the meta */
    struct arena arena;
};

#define ENTRY_KINDS "stream source sink model"
#define MAX_SEARCH_BYTES 500

/* The indexes below this include some that stand for no entry. */
size_t entry_count(const struct catalog *catalog);
/* False if there is none at that index. Otherwise free it. */
bool entry_open(struct catalog_entry *entry, const struct catalog *catalog, size_t index);
void entry_open_model(struct catalog_entry *entry, const struct connector_definition *model);
/* Whether memory ran out for it. */
bool entry_failed(const struct catalog_entry *entry);
void entry_free(struct catalog_entry *entry);

/* Whether each of the words, in any letter case, is in its name, description or meta, or in the name of a field. */
bool entry_mentions(const struct catalog_entry *entry, struct text words);

/* The stream's field that can be this input of a model, or NULL. It has the input's meaning or name, a type that fits,
 * and neither another meaning nor another unit. */
const struct entry_field *entry_find_feed(const struct catalog_entry *stream, const struct entry_field *input);
