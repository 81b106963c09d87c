/* Amounts with a unit, as users write them. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* "250ms", "5s", "1.5m", "2h", "30d", "1w", "1y" (365 days). */
bool quantity_parse_duration(struct text text, int64_t *ms, struct error *error);
/* "4096", "512KB", "64MB", "1.5GB", "1TB". Units are powers of 1024, and may be spelt "MiB" or "M". */
bool quantity_parse_size(struct text text, int64_t *bytes, struct error *error);
