/* A sink's own options, and what follows from its definition. Any thread. */
#pragma once

#include "protocol/formats/encoder.h"
#include "store/catalog.h"
#include "store/sql/script.h"

#define SINK_OPTIONS "start batch_rows format delimiter header gzip measurement tags key"
#define OPERATION_FIELD "op"

/* It borrows from the spec, and from the arena that it was read with. */
struct sink_options {
    struct output_options output;
    uint32_t batch;
    const char *key;   /* the column that gives a message's key, or NULL */
    const char *topic; /* with {column} in it, or NULL if the addresses name their topics outright */
    const char *query; /* the SELECT whose changes it sends; NULL for a sink on a stream */
};

bool sink_options_read(struct sink_options *options, const struct connector_spec *spec, const struct catalog *catalog,
                       struct arena *arena, struct error *error);
/* Fills the zeroed script from options->query. Free it whether or not this fails. */
bool sink_options_parse_query(const struct sink_options *options, struct script *script, struct error *error);
/* Fails for the columns of a result that cannot be the members of one object beside `op`. */
bool sink_check_result_columns(const struct field *columns, uint32_t count, struct error *error);
