#include "store/shelf.h"

#include "base/bounds.h"
#include "base/hash.h"

#define MAX_STATEMENT_BYTES (32 * KIB)

static sqlite3_stmt **place_of(struct shelf *shelf, struct text sql)
{
    return &shelf->statements[hash_text(sql) % SHELF_PLACES];
}

sqlite3_stmt *shelf_take(struct shelf *shelf, struct text sql)
{
    if (shelf == NULL)
        return NULL;
    sqlite3_stmt **place = place_of(shelf, sql);
    sqlite3_stmt *statement = *place;
    if (statement == NULL || !text_equal(text_of(sqlite3_sql(statement)), sql))
        return NULL;
    *place = NULL;
    return statement;
}

void shelf_put(struct shelf *shelf, sqlite3_stmt *statement)
{
    if (shelf == NULL || (size_t)sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_MEMUSED, 0) > MAX_STATEMENT_BYTES) {
        sqlite3_finalize(statement);
        return;
    }
    sqlite3_stmt **place = place_of(shelf, text_of(sqlite3_sql(statement)));
    sqlite3_clear_bindings(statement);
    sqlite3_finalize(*place);
    *place = statement;
}

void shelf_clear(struct shelf *shelf)
{
    for (size_t i = 0; i < SHELF_PLACES; i++) {
        sqlite3_finalize(shelf->statements[i]);
        shelf->statements[i] = NULL;
    }
}
