/* Makes a row of a JSON record: its members, and what the options field.NAME select inside it. */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/format.h"
#include "protocol/formats/json_path.h"
#include "protocol/formats/named_row.h"

/* Starts zeroed. */
struct json_records {
    struct json_reader reader; /* lists what a row needs, so the caller reads each record with it */
    bool are_features;         /* of GeoJSON, whose properties count as members */
    bool has_paths;            /* some option field.NAME is given */
    bool by_position;          /* one of them starts with an index */
    bool takes_values;         /* an array's elements fill the target's columns in order */

    struct arena arena;
    struct json_path *paths; /* for each binding. One that is no path has no segments */
    struct named_row row;
    struct buffer list;
};

/* Fails for a bad path. */
bool json_records_start(struct json_records *records, const struct scan *scan, struct error *error);
/* Whether an array whose first element starts with this byte is one record, and not a list of them. */
bool json_records_take_array(const struct json_records *records, char first);
void json_records_take_features(struct json_records *records);
/* Adds the record that `reader` has just read from `raw`, or rejects it: for *why unless `status` is JSON_OK. */
bool json_records_add(struct json_records *records, struct scan *scan, int64_t line, struct text raw,
                      enum json_status status, struct error *why, struct error *error);
/* The same for a record that another reader has listed, whose text lasts as long as `within`, or is a string. */
bool json_records_add_node(struct json_records *records, struct scan *scan, int64_t line, struct text within,
                           const struct json_item *node, struct error *error);
void json_records_free(struct json_records *records);
