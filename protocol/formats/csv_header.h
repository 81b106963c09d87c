/* Names the fields of a CSV file. */
#pragma once

#include "protocol/formats/csv_record.h"
#include "protocol/formats/format.h"

/* Gives the sheet its keys: from the first record if that is a header, or else from the target or by position. */
bool csv_name_keys(struct scan *scan, const struct csv_record *record, const struct csv_field *fields,
                   struct error *error);
