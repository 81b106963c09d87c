/* Reads one HTTP/1 request, whole and within the limits. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "protocol/formats/decoder.h"

#include <http_parser.h>

#define MAX_HTTP_HEADERS 100

enum http_stage { HTTP_READING_HEAD, HTTP_READING_BODY, HTTP_COMPLETE };

struct http_request {
    enum http_stage stage;
    /* Known from HTTP_READING_BODY on. The strings are decoded, and live in `arena`. */
    const char *method;
    const char *path;
    struct input_option *parameters; /* of the query string */
    size_t parameter_count;
    bool keep_alive;
    bool takes_chunks;    /* it is HTTP/1.1 */
    struct buffer target; /* the path and the query as they were sent */
    struct buffer body;
    size_t bytes;    /* read so far, of the head and the body */
    unsigned status; /* of an answer */

    /* The rest is this module's. */
    http_parser parser;
    struct arena arena;
    struct buffer name, value;
    bool in_value;
    struct input_option headers[MAX_HTTP_HEADERS];
    size_t header_count;
    struct error *error;
};

/* Frees what a zeroed or used request holds, and makes it ready to read. */
void http_request_reset(struct http_request *request);

/* Likewise, but to read the head of an answer, of which `status` and the headers are known. */
void http_request_expect_answer(struct http_request *request);

/* Consumes input up to the end of the current stage at most. */
bool http_request_read(struct http_request *request, struct text input, size_t *consumed, struct error *error);

/* The first of that name, or NULL. A header's name matches in any letter case. */
const char *http_request_header(const struct http_request *request, const char *name);
const char *http_request_parameter(const struct http_request *request, const char *name);

/* Takes the first item, trimmed, off a list with commas. */
struct text http_list_next(const char **list);
