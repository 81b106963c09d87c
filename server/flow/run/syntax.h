/* The statements about flows, and a flow's options. What the steps say is the pipeline's to read. */
#pragma once

#include "base/buffer.h"
#include "server/flow/definition.h"
#include "store/catalog.h"
#include "store/sql/definition.h"

/* Its text lives in the arena that it was read with. */
struct flow_options {
    bool starts_now;
    int64_t memory_bytes;    /* 0 for the server's default */
    const char *description; /* these two may be NULL */
    const char *meta;
    const char *json; /* all that were given, as an object of texts */
};

/* Borrows its tokens. */
struct flow_statement {
    struct definition_head head;
    struct flow_options options; /* of CREATE */
    struct span body;            /* the steps of CREATE, or the time of REBUILD, which may be empty */
};

/* `span` is one statement of `text`. */
bool flow_statement_read(struct flow_statement *statement, const char *text, struct span span, struct arena *arena,
                         struct error *error);
/* Appends a CREATE statement as it is stored: without OR REPLACE or IF NOT EXISTS. */
void flow_statement_append(const struct flow_statement *statement, struct buffer *sql);

/* A stored CREATE statement, read again. */
struct flow_text {
    struct arena arena;
    struct flow_statement statement;
    struct flow_steps steps;
};

/* Fills a zeroed *text from its own copy of `sql`. Free its arena whether or not this fails. */
bool flow_text_read(struct flow_text *text, const char *sql, struct error *error);
/* Whether it may name a table, stream, view or model that the two catalogs define differently. */
bool flow_text_is_touched(const struct flow_text *text, const struct catalog *before, const struct catalog *after);
