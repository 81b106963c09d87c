#include "store/library.h"

#include "base/macros.h"

#define OLDEST_VERSION 3040000
#define HINT "install another build of SQLite, or name its folder in LD_LIBRARY_PATH"

bool library_check(int version, int (*has_option)(const char *name), struct error *error)
{
    static const struct {
        const char *name;
        bool wanted;
    } options[] = {
        {"ENABLE_PREUPDATE_HOOK", true},
        {"ENABLE_COLUMN_METADATA", true},
        {"THREADSAFE=0", false},
        {"OMIT_JSON", false},
        {"OMIT_WAL", false},
        {"OMIT_FOREIGN_KEY", false},
    };

    if (version < OLDEST_VERSION) {
        error_set(error, ERROR_UNAVAILABLE, "SQLite %d.%d.%d is too old: Weir needs 3.40 or later", version / 1000000,
                  version / 1000 % 1000, version % 1000);
        return error_hint(error, HINT);
    }
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if ((has_option(options[i].name) != 0) == options[i].wanted)
            continue;
        error_set(error, ERROR_UNAVAILABLE, "Weir needs a SQLite that was built %s SQLITE_%s",
                  options[i].wanted ? "with" : "without", options[i].name);
        return error_hint(error, HINT);
    }
    return true;
}
