#pragma once

#include "protocol/formats/json_reader.h"

/* Finds the end of the object or array that starts `text` by its brackets and quotes alone, so that one with a fault
 * such as NaN or a last comma can be passed over. Returns JSON_OK, JSON_CUT, or JSON_BROKEN if they do not pair up. */
enum json_status json_find_extent(struct text text, size_t *size);
