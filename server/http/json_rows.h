/* What the routes that take or give rows share. */
#pragma once

#include "base/bounds.h"
#include "protocol/formats/sql_json.h"
#include "server/http/request.h"
#include "store/request.h"

#define JSON_STALE ",\"stale\":true" /* a member that is left out unless it holds */
#define JSON_PIECE_BYTES (128 * KIB) /* of a result's rows, or else one row */

/* Reads `params`, `timeout` and `int64` from the URL into *given, and makes a query that borrows from it. */
bool json_rows_read_query(const struct http_request *request, struct sql_json *given, struct query *query,
                          struct error *error);

/* Sets *once from the Idempotency-Key header, but for its `render`. Its key is empty if there is none. */
bool json_rows_read_key(const struct http_request *request, const char *user, struct once *once, struct error *error);

void json_rows_append_names(struct buffer *out, const struct field *columns, uint32_t count);
/* The rows of a piece of the result, with commas between them. */
void json_rows_append_piece(struct buffer *out, const struct result *result, const struct result_piece *piece,
                            bool quote_integers);
void json_rows_append_row(struct buffer *out, const struct field *columns, const struct batch *rows, uint32_t row,
                          bool quote_integers);
