/* The text of a source, source type, sink or model, read into its parts. Nothing here looks at a catalog. */
#pragma once

#include "base/buffer.h"
#include "base/type.h"
#include "store/sql/definition.h"

#define MAX_CONNECTOR_ADDRESSES 16
#define MAX_CONNECTOR_OPTIONS 2100 /* a field.NAME for each column, and some more */
#define MAX_SOURCE_PARAMETERS 64

enum connector_kind { CONNECTOR_SOURCE, CONNECTOR_SOURCE_TYPE, CONNECTOR_SINK, CONNECTOR_MODEL };

struct connector_option {
    const char *name; /* "every", "field.mag", "header.X-Key". In lower case up to the first dot */
    const char *value;
    uint32_t position; /* of its name, as an error has it; 0 for one from a source type */
};

/* Its text lives in the arena that it was read into. */
struct connector_spec {
    enum connector_kind kind;
    const char *name;
    const char *addresses[MAX_CONNECTOR_ADDRESSES]; /* as written, secrets included. The later ones are fail-over */
    uint32_t address_count;
    struct connector_option *options;
    size_t option_count;

    const char *into;        /* of a source; NULL if each of its messages names its own target */
    const char *source_type; /* of a source that uses one. In a catalog, its addresses and options are filled in */
    const char **arguments;
    uint32_t argument_count;
    const char *stream; /* a sink has this or `query` */
    const char *query;
    struct field *inputs; /* of a model; or the parameters of a source type */
    uint32_t input_count;
    struct field *outputs;
    uint32_t output_count;
};

/* Any statement about a connector. `spec` has just its kind and name, unless it is a CREATE. */
struct connector_statement {
    struct definition_head head;
    struct connector_spec spec;
    bool retries; /* it is RETRY DEAD LETTERS FROM a sink, and has no verb */
};

/* `span` is one statement of `text`. No error quotes an address, an argument or an option's value. */
bool connector_statement_read(struct connector_statement *statement, const char *text, struct span span,
                              struct arena *arena, struct error *error);
/* `sql` is one CREATE statement. */
bool connector_spec_read(struct connector_spec *spec, struct text sql, struct arena *arena, struct error *error);
/* Appends what follows CREATE [OR REPLACE]. Of a source with a type, it must be the spec as it was read. */
void connector_spec_write(const struct connector_spec *spec, struct buffer *sql);

/* "source", "source type", "sink" or "model". */
const char *connector_kind_name(enum connector_kind kind);

/* NULL when it is not given. */
const char *connector_option(const struct connector_spec *spec, const char *name);
/* Each leaves the value as it is when the option is not given. An error names the option. */
bool connector_option_duration(const struct connector_spec *spec, const char *name, int64_t *ms, struct error *error);
bool connector_option_count(const struct connector_spec *spec, const char *name, int64_t least, int64_t most,
                            int64_t *count, struct error *error);
bool connector_option_flag(const struct connector_spec *spec, const char *name, bool *flag, struct error *error);
