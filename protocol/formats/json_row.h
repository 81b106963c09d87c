/* Puts a JSON object on a sheet. */
#pragma once

#include "protocol/formats/json_reader.h"
#include "protocol/formats/sheet.h"

/* Adds a row with these members, of which there are at most MAX_COLUMNS. They were read from `raw`. Fails when the
 * sheet is full or memory runs out. */
bool json_row_add(struct sheet *sheet, int64_t line, struct text raw, const struct json_item *members, size_t count,
                  struct error *error);

/* Fills *why for a row with more than MAX_COLUMNS members, and returns false. */
bool json_row_too_wide(struct error *why);
