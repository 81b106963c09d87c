#include "base/text.h"
#include "store/library.h"
#include "tests/unit/unit.h"

#include <sqlite3.h>

#define NEEDED "ENABLE_PREUPDATE_HOOK ENABLE_COLUMN_METADATA"

static const char *built_with;

static int has_option(const char *name)
{
    return text_in(text_of(name), built_with);
}

static void an_unfit_library_is_named(void)
{
    static const struct {
        int version;
        const char *options, *words;
    } cases[] = {
        {3040000, NEEDED, NULL},
        {3039004, NEEDED, "SQLite 3.39.4 is too old"},
        {3050000, "ENABLE_COLUMN_METADATA", "with SQLITE_ENABLE_PREUPDATE_HOOK"},
        {3050000, "ENABLE_PREUPDATE_HOOK", "with SQLITE_ENABLE_COLUMN_METADATA"},
        {3050000, NEEDED " THREADSAFE=0", "without SQLITE_THREADSAFE=0"},
        {3050000, NEEDED " OMIT_JSON", "without SQLITE_OMIT_JSON"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        built_with = cases[i].options;
        bool fits = library_check(cases[i].version, has_option, &error);
        EXPECT(cases[i].words == NULL ? fits : !fits && strstr(error.message, cases[i].words) != NULL, "case %zu: %s",
               i, error.message);
    }
}

static void the_loaded_library_fits(void)
{
    struct error error = {0};

    EXPECT(library_check(sqlite3_libversion_number(), sqlite3_compileoption_used, &error), "%s", error.message);
}

UNIT_MAIN(UNIT_TEST(an_unfit_library_is_named), UNIT_TEST(the_loaded_library_fits))
