/* Writes JSON text. */
#pragma once

#include "base/error.h"
#include "base/type.h"
#include "base/value.h"

/* Bytes that are not UTF-8 become U+FFFD. */
void json_append_string(struct buffer *out, struct text text);
/* Appends ,"key":"value", unless the value is NULL. The key must need no escapes. */
void json_append_member(struct buffer *out, const char *key, const char *value);
/* A blob is {"base64": "..."}, except in an INT[] column, where it is an array of its samples. */
void json_append_value(struct buffer *out, struct value value, enum type column_type);
/* {"code": ..., "message": ..., "hint": ...}, with "position" when there is one. */
void json_append_error(struct buffer *out, const struct error *error);
