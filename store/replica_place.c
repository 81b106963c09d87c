#include "store/replica_place.h"

#include "store/file.h"

#include <stdio.h>

/* A server on its own moves the file's seq and not the place's. */
#define FROM_PLACE                                                                                                    \
    " FROM main.weir_meta WHERE key = 'cluster' AND value ->> 'seq' = (SELECT value FROM main.weir_meta WHERE key = " \
    "'seq')"

static bool is_untouched(struct db *db, bool *untouched, struct error *error)
{
    static const char sql[] =
        "SELECT NOT EXISTS (SELECT 1 FROM main.sqlite_schema WHERE tbl_name NOT GLOB 'weir_*')"
        " AND NOT EXISTS (SELECT 1 FROM main.weir_users) AND NOT EXISTS (SELECT 1 FROM main." DEAD_LETTERS ")"
        " AND (SELECT user_version = 0 AND application_id = 0 FROM pragma_user_version, pragma_application_id)";
    int64_t answer = 0;
    bool ok = db_query_integer(db, &answer, error, "%s", sql);

    *untouched = answer != 0 && !db->utf16;
    return ok;
}

bool place_read(struct db *db, enum file_standing *standing, struct log_place *place, struct error *error)
{
    bool untouched = false;

    *place = (struct log_place){0};
    *standing = FILE_ALONE;
    if (!file_read_seq(db, &place->seq, error) || !is_untouched(db, &untouched, error))
        return false;
    if (untouched && place->seq == 0)
        *standing = FILE_EMPTY;
    sqlite3_stmt *select = db_prepare(db, error,
                                      "SELECT value ->> 'id', value ->> 'name', value ->> 'epoch',"
                                      " value ->> 'position', value ->> 'hash'" FROM_PLACE);
    bool ok = true;
    while (db_next(db, select, &ok, error)) {
        *standing = FILE_MEMBER;
        snprintf(place->cluster, sizeof place->cluster, "%s", db_column_string(select, 0));
        snprintf(place->name, sizeof place->name, "%s", db_column_string(select, 1));
        place->epoch = (uint64_t)sqlite3_column_int64(select, 2);
        place->position = (uint64_t)sqlite3_column_int64(select, 3);
        place->hash = (uint64_t)sqlite3_column_int64(select, 4);
        ok = db_columns_read(db, error);
    }
    sqlite3_finalize(select);
    return ok;
}

bool place_holds(struct db *db, bool *holds, struct error *error)
{
    int64_t count = 0;
    bool ok = db_query_integer(db, &count, error, "SELECT count(*)" FROM_PLACE);

    *holds = count > 0;
    return ok;
}

bool place_write(struct db *db, const struct log_place *place, struct error *error)
{
    static const char sql[] = "REPLACE INTO main.weir_meta VALUES ('cluster', json_object('id', ?, 'name', ?,"
                              " 'epoch', ?, 'position', ?, 'hash', ?, 'seq', ?))";

    return DB_RUN(db, sql, error, value_text(text_of(place->cluster)), value_text(text_of(place->name)),
                  value_integer((int64_t)place->epoch), value_integer((int64_t)place->position),
                  value_integer((int64_t)place->hash), value_integer((int64_t)place->seq));
}

bool place_forget(struct db *db, struct error *error)
{
    return db_exec(db, error, "DELETE FROM main.weir_meta WHERE key = 'cluster'");
}
