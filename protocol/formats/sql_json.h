/* SQL requests written as JSON. */
#pragma once

#include "base/arena.h"
#include "base/batch.h"
#include "base/error.h"
#include "protocol/formats/json_reader.h"

/* Starts zeroed. Text lives in `arena`. */
struct sql_json {
    struct arena arena;
    struct text sql;
    struct batch *parameters;     /* one row, or NULL for none */
    const char **parameter_names; /* one for each value if they came as an object, else NULL */
    int64_t timeout_ms;           /* 0 when not given */
    bool quote_integers;          /* "int64": "string" */
};

/* Reads {"sql": TEXT, "params": [...] or {...}, "timeout": DURATION, "int64": "string"}; only "sql" is required.
 * A parameter true or false is 1 or 0, {"base64": ...} is a blob, and another object or array is its JSON text. */
bool sql_json_read_request(struct text json, struct sql_json *request, struct error *error);
/* Reads just the array or object of parameters. */
bool sql_json_read_parameters(struct text json, struct sql_json *request, struct error *error);
/* Reads one of those four members, for a message that has others too. */
bool sql_json_read_member(const struct json_item *item, struct sql_json *request, struct error *error);
void sql_json_free(struct sql_json *request);
