/* The tables in which the server describes itself. They are worked out when read, and exist in no file. */
#pragma once

#include "store/mirror.h"

/* Gives a connection to the file the table weir_streams. Borrows `mirror`. */
bool system_tables_add(struct db *db, struct mirror *mirror, struct error *error);
