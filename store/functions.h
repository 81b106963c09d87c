/* The SQL functions that rewritten statements call. None is ever stored in the file's schema.
 *
 *   weir_time(v)                a time in its stored form; any other value as it is
 *   weir_check(type, place, v)  v as a value of the numbered type, or an error about `place`
 *   weir_now()                  the arrival time */
#pragma once

#include "store/db.h"

bool functions_install(struct db *db);
/* The part of that which is for users: sample_count() and the other functions on INT[] values. */
bool sample_functions_install(struct db *db);
