/* Turns a sheet's rows into typed records. */
#pragma once

#include "protocol/formats/plan.h"

/* Fills the sheet's records by `plan`, which is new. `last` says that the file has no more rows. Rows that are not a
 * file fail only when memory runs out. */
bool convert_sheet(struct plan *plan, bool last, struct error *error);
