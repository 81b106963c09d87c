#include "tests/unit/notify/random/oracle.h"

#include "store/db.h"
#include "tests/unit/unit.h"

#include <stdio.h>

#define UNIX_EPOCH_JULIAN_MS INT64_C(210866760000000)

uint64_t witness_hash(uint64_t hash, struct value value)
{
    uint64_t contents = (uint64_t)value.integer;

    if (value_has_bytes(value))
        contents = hash_text(value_bytes(value));
    else if (value.kind == VALUE_NULL || (value.kind == VALUE_REAL && value.real == 0))
        contents = 0; /* SQL does not tell -0.0 from 0.0 */
    return hash_integer(hash_integer(hash + value.kind + 1) ^ contents);
}

static struct value read_argument(sqlite3_value *argument)
{
    int type = sqlite3_value_type(argument);

    if (type == SQLITE_NULL)
        return value_null();
    if (type == SQLITE_INTEGER)
        return value_integer(sqlite3_value_int64(argument));
    if (type == SQLITE_FLOAT)
        return value_real(sqlite3_value_double(argument));
    struct text bytes = {sqlite3_value_blob(argument), 0};
    bytes.size = (size_t)sqlite3_value_bytes(argument);
    return type == SQLITE_TEXT ? value_text(bytes) : value_blob(bytes);
}

static void witness_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    uint64_t hash = 0;

    for (int i = 0; i < count; i++)
        hash = witness_hash(hash, read_argument(arguments[i]));
    buffer_append(sqlite3_aggregate_context(context, sizeof(struct buffer)), &hash, sizeof hash);
}

static void witness_finish(sqlite3_context *context)
{
    struct buffer *hashes = sqlite3_aggregate_context(context, 0);

    if (hashes != NULL)
        sqlite3_result_blob64(context, hashes->bytes, hashes->size, free);
}

static int tell_time(sqlite3_vfs *vfs, sqlite3_int64 *julian_ms)
{
    *julian_ms = UNIX_EPOCH_JULIAN_MS + CONTAINER_OF(vfs, struct oracle, vfs)->now_s * 1000;
    return SQLITE_OK;
}

void oracle_open(struct oracle *oracle)
{
    const sqlite3_vfs *base = sqlite3_vfs_find(NULL);
    sqlite3_mutex *registry = sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_MAIN);

    sqlite3_mutex_enter(registry); /* the store's threads register theirs */
    *oracle = (struct oracle){.vfs = *base, .now_s = START_TIME_S};
    sqlite3_mutex_leave(registry);
    snprintf(oracle->vfs_name, sizeof oracle->vfs_name, "oracle-%p", (void *)oracle);
    oracle->vfs.zName = oracle->vfs_name;
    oracle->vfs.xCurrentTimeInt64 = tell_time;
    REQUIRE(sqlite3_vfs_register(&oracle->vfs, 0) == SQLITE_OK);
    REQUIRE(sqlite3_open_v2(":memory:", &oracle->sqlite, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                            oracle->vfs_name) == SQLITE_OK);
    REQUIRE(sqlite3_create_function(oracle->sqlite, "witness", -1, SQLITE_UTF8, NULL, NULL, witness_step,
                                    witness_finish) == SQLITE_OK);
    oracle_run(oracle, "PRAGMA temp_store = MEMORY");
}

void oracle_close(struct oracle *oracle)
{
    REQUIRE(sqlite3_close(oracle->sqlite) == SQLITE_OK);
    sqlite3_vfs_unregister(&oracle->vfs);
}

void oracle_stop_optimizing(struct oracle *oracle)
{
    sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, oracle->sqlite, 0xFFFFFFFFU);
}

void oracle_run(struct oracle *oracle, const char *sql)
{
    int status = sqlite3_exec(oracle->sqlite, sql, NULL, NULL, NULL);

    REQUIRE(EXPECT(status == SQLITE_OK, "%s: %s", sqlite3_errmsg(oracle->sqlite), sql));
}

int64_t oracle_count(struct oracle *oracle, const char *table)
{
    char sql[80];

    snprintf(sql, sizeof sql, "SELECT count(*) FROM %s", table);
    sqlite3_stmt *select = oracle_prepare(oracle, sql, NULL);
    REQUIRE(sqlite3_step(select) == SQLITE_ROW);
    int64_t count = sqlite3_column_int64(select, 0);
    sqlite3_finalize(select);
    return count;
}

sqlite3_stmt *oracle_prepare(struct oracle *oracle, const char *sql, const struct sample_case *trial)
{
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(oracle->sqlite, sql, -1, &statement, NULL);

    REQUIRE(EXPECT(status == SQLITE_OK, "%s: %s", sqlite3_errmsg(oracle->sqlite), sql));
    for (int i = 0; trial != NULL && i < sqlite3_bind_parameter_count(statement); i++)
        REQUIRE(db_bind(statement, i + 1, trial->parameters[i]->value));
    return statement;
}

static int interrupt_when_spent(void *thousands)
{
    return --*(int *)thousands < 0;
}

struct batch *oracle_answer(sqlite3_stmt *statement)
{
    struct batch *rows = batch_new((uint32_t)sqlite3_column_count(statement));
    int thousands = MAX_ORACLE_INSTRUCTIONS / 1000;
    int status;

    REQUIRE(rows != NULL);
    sqlite3_progress_handler(sqlite3_db_handle(statement), 1000, interrupt_when_spent, &thousands);
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && rows->row_count < MAX_ORACLE_ROWS)
        db_copy_row(statement, rows, 0, 1);
    sqlite3_reset(statement);
    sqlite3_progress_handler(sqlite3_db_handle(statement), 0, NULL, NULL);
    if (status == SQLITE_DONE)
        return rows;
    batch_release(rows);
    return NULL;
}
