/* Walks JSON documents of any size, a token or a record at a time, and makes rows of what a path selects. */
#pragma once

#include "protocol/formats/json_record.h"

enum json_expectation { EXPECT_VALUE, EXPECT_FIRST, EXPECT_KEY, EXPECT_COLON, EXPECT_COMMA };

struct json_level {
    json_states states;
    int64_t index;
    bool is_object;
    bool holds_records; /* it is the array that the path names */
};

/* Starts zeroed but for `path`. */
struct json_stream {
    struct json_path path;
    struct json_records records;
    bool answered; /* the path has selected something, or has come to a place where that is rightly nothing */

    struct json_reader reader;
    struct buffer key; /* of the member whose value comes next */
    enum json_expectation expects;
    uint32_t depth;
    struct json_level levels[MAX_JSON_DEPTH];
};

/* As a format's `next`, for input that does not start with white space. */
bool json_stream_next(struct json_stream *stream, struct scan *scan, struct text input, bool last, size_t *size,
                      struct error *error);
void json_stream_free(struct json_stream *stream);
