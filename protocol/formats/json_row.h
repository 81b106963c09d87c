/* Makes cells of JSON values. */
#pragma once

#include "protocol/formats/format.h"
#include "protocol/formats/json_reader.h"
#include "protocol/formats/named_row.h"

/* Puts `item`, which was read from `raw`, in the row. Text that lies outside `raw` is copied to the sheet. */
void json_row_put(struct named_row *row, struct sheet *sheet, struct text raw, struct text name,
                  const struct json_item *item);

/* Puts an array's elements as the target's columns in order, skipping those that the options fill. Fails, having put
 * nothing, when there are too many. */
bool json_row_put_values(struct named_row *row, const struct scan *scan, struct text raw,
                         const struct json_reader *reader, const struct json_item *array, struct error *why);
