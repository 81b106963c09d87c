/* What Weir needs of the SQLite library. The one that is loaded need not be the one that it was built against. */
#pragma once

#include "base/error.h"

/* Takes sqlite3_libversion_number() and sqlite3_compileoption_used. cmake/sqlite.cmake asks the same of a build. */
bool library_check(int version, int (*has_option)(const char *name), struct error *error);
