/* Makes cells of JSON values. */
#pragma once

#include "protocol/formats/json_reader.h"
#include "protocol/formats/named_row.h"

/* Puts `item`, which was read from `raw`, in the row. Text that lies outside `raw` is copied to the sheet. */
void json_row_put(struct named_row *row, struct sheet *sheet, struct text raw, struct text name,
                  const struct json_item *item);
