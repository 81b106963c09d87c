#include "tests/unit/store/support_journal.h"

#include "base/bounds.h"
#include "store/connector_session.h"
#include "store/file.h"
#include "store/flow_session.h"
#include "store/journal_format.h"
#include "store/script_write.h"
#include "store/transient.h"

#include <stdio.h>
#include <unistd.h>

#define MUST(call) REQUIRE(EXPECT(call, "%s", error.message))

static void open_side(struct side *side)
{
    struct error error = {0};

    close(file_lock(side->path, &error)); /* makes it */
    struct db *db = file_open_writer(side->path, &clock_system, &error);
    side->heap = heap_vfs_new();
    MUST(db != NULL && session_init(&side->session, db, &error) && transient_restore(db, side->heap, &error) &&
         transient_attach(db, side->heap, &error) && db_exec(db, &error, "PRAGMA synchronous = OFF") &&
         session_refresh(&side->session, &error));
    capture_stop(&side->session.capture);
    side->before = db_open(side->path, DB_READER, &clock_system, &error);
    MUST(side->before != NULL && transient_attach(side->before, side->heap, &error));
}

static void close_side(struct side *side)
{
    appender_clear(&side->appender);
    catalog_release(side->session.catalog);
    db_close(side->before);
    db_close(side->session.db);
    heap_vfs_free(side->heap);
}

static void start_journal(struct pair *pair)
{
    struct error error = {0};

    MUST((pair->journal = journal_open(&pair->writer.session, pair->writer.path, &error)) != NULL);
}

void pair_open(struct pair *pair)
{
    *pair = (struct pair){.folder = "/tmp/weir-journal-XXXXXX"};
    REQUIRE(mkdtemp(pair->folder) != NULL);
    snprintf(pair->writer.path, sizeof pair->writer.path, "%s/a.db", pair->folder);
    snprintf(pair->follower.path, sizeof pair->follower.path, "%s/b.db", pair->folder);
    open_side(&pair->writer);
    open_side(&pair->follower);
    start_journal(pair);
}

static void drop_pending(struct pair *pair)
{
    while (pair->pending_count > 0)
        transcript_free(pair->pending[--pair->pending_count]);
}

void pair_close(struct pair *pair)
{
    drop_pending(pair);
    group_clear(&pair->replayed);
    journal_close(pair->journal);
    close_side(&pair->writer);
    close_side(&pair->follower);
    unlink(pair->writer.path);
    unlink(pair->follower.path);
    CU_ASSERT_EQUAL(rmdir(pair->folder), 0);
}

void pair_restart_follower(struct pair *pair)
{
    close_side(&pair->follower);
    open_side(&pair->follower);
}

void pair_swap(struct pair *pair)
{
    struct side writer = pair->writer;
    struct error error = {0};

    journal_close(pair->journal);
    pair->writer = pair->follower;
    pair->follower = writer;
    /* A session's SQL functions know where it is. */
    for (struct side *side = &pair->writer; side != NULL; side = side == &pair->writer ? &pair->follower : NULL) {
        struct catalog *catalog = side->session.catalog;
        MUST(session_init(&side->session, side->session.db, &error));
        side->session.catalog = catalog;
    }
    start_journal(pair);
}

static void commit(struct pair *pair, struct transcript *lent)
{
    struct error error = {0};
    struct db *db = pair->writer.session.db;
    struct transcript *copy = transcript_new(pair->follower.path);
    struct text bytes;

    MUST(lent != NULL && transcript_read(lent, 0, transcript_size(lent), &bytes, &error) &&
         transcript_append(copy, bytes, &error) && file_write_seq(db, ++pair->seq, &error) &&
         db_exec(db, &error, "COMMIT"));
    REQUIRE(pair->pending_count < MAX_PENDING);
    pair->pending[pair->pending_count++] = copy;
}

struct scripted {
    struct write write;
    struct script script;
};

static bool run_scripted(struct write *write, struct session *session, struct error *error)
{
    const struct script *script = &CONTAINER_OF(write, struct scripted, write)->script;
    struct batch *parameters = script_bind(script, NULL, NULL, error);
    struct result result = {0};
    struct execution execution = {.script = script,
                                  .parameters = parameters,
                                  .result = &result,
                                  .max_result_bytes = MIB,
                                  .max_prepare_bytes = 64 * MIB};
    bool ok = script_write(session, &execution, error);

    result_free(&result);
    batch_release(parameters);
    return ok;
}

/* As the writer's thread does. */
static void run_group(struct pair *pair, struct group *group)
{
    struct session *session = &pair->writer.session;
    struct catalog *committed = catalog_retain(session->catalog);
    struct error error = {0};

    MUST(db_exec(session->db, &error, "BEGIN IMMEDIATE") && group_run(group, session, pair->writer.before, &error));
    struct transcript *lent = group->commit.seq > 0 ? journal_finish(pair->journal, &error) : NULL;
    if (lent != NULL) {
        commit(pair, lent);
        catalog_release(committed);
    } else {
        db_roll_back(session->db);
        group_fail(group, &error);
        catalog_release(session->catalog);
        session->catalog = committed;
    }
    MUST(db_exec(session->db, &error, "PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF"));
    group_clear(group);
}

bool pair_write(struct pair *pair, const char *requests)
{
    static const struct flow_hooks no_flows;
    static const struct connector_hooks no_connectors;
    struct scripted writes[MAX_PENDING] = {0};
    struct group group = {.flow_hooks = &no_flows, .connector_hooks = &no_connectors};
    struct error error = {0};
    size_t count = 0;
    bool ok = true;

    list_init(&group.writes);
    list_init(&group.postponed);
    for (const char *at = requests, *end; *at != '\0'; at = end + (*end != '\0'), count++) {
        struct script *script = &writes[count].script;
        end = strchrnul(at, '|');
        MUST(script_parse(script, (struct text){at, (size_t)(end - at)}, &error));
        writes[count].write = (struct write){.run = run_scripted,
                                             .without_foreign_keys = script->without_foreign_keys,
                                             .vacuums = script->statements[0].kind == STATEMENT_VACUUM};
        list_append(&group.writes, &writes[count].write.link);
    }
    run_group(pair, &group);
    while (count-- > 0) {
        if (writes[count].write.error.code != ERROR_NONE) {
            pair->error = writes[count].write.error;
            ok = false;
        }
        script_free(&writes[count].script);
    }
    return ok;
}

void pair_append(struct pair *pair, const char *stream, uint32_t count)
{
    struct db *db = pair->writer.session.db;
    struct table *table = catalog_find(pair->writer.session.catalog, text_of(stream));
    struct error error = {0};
    struct stream_state state = {0};

    if (table == NULL)
        return;
    struct batch *rows = batch_new(table->column_count);
    MUST(db_exec(db, &error, "BEGIN IMMEDIATE") && stream_state_load(db, table, &state, &error));
    for (uint32_t row = 0; row < count; row++) {
        batch_put(rows, value_text(text_of("2024-06-01 12:00:00.000")));
        batch_put(rows, value_text((struct text){"a\0\xff", row % 4}));
        for (uint32_t i = 2; i < table->column_count; i++)
            batch_put(rows, i == 2 ? value_real(row / 2.0) : value_null());
        batch_end_row(rows, state.next_rowid++, 1);
    }
    stream_state_count(&state, rows);
    MUST(journal_append(pair->journal, &pair->writer.appender, table, rows, &error) &&
         stream_state_save(db, table, &state, &error));
    commit(pair, journal_finish(pair->journal, &error));
    batch_release(rows);
}

/* Each row's last column is its id. Finalizes the statement. */
static struct batch *read_all(struct db *db, sqlite3_stmt *select)
{
    struct error error = {0};
    bool ok = true;

    REQUIRE(EXPECT(select != NULL, "%s", sqlite3_errmsg(db->sqlite)));
    struct batch *rows = batch_new((uint32_t)sqlite3_column_count(select) - 1);
    while (db_next(db, select, &ok, &error))
        db_copy_row(select, rows, sqlite3_column_int64(select, (int)rows->column_count), 1);
    MUST(ok);
    sqlite3_finalize(select);
    return rows;
}

/* The same for any order of the rows. A row that leaves cancels one that is there. */
static uint64_t weigh(const struct batch *rows)
{
    uint64_t sum = 0;

    for (uint32_t row = 0; row < rows->row_count; row++) {
        uint64_t hash = (uint64_t)rows->ids[row];
        for (uint32_t i = 0; i < rows->column_count; i++) {
            struct value value = batch_get(rows, row, i);
            hash = hash_integer(hash + value.kind + 1);
            for (uint32_t at = 0; value_has_bytes(value) && at < value.size; at++)
                hash = hash_integer(hash + (uint8_t)value.bytes[at] + 1);
            hash += value.kind == VALUE_INTEGER || value.kind == VALUE_REAL ? (uint64_t)value.integer : 0;
        }
        sum += hash_integer(hash) * (uint64_t)(int64_t)rows->weights[row];
    }
    return sum;
}

static uint64_t weigh_selected(struct db *db, sqlite3_stmt *select)
{
    struct batch *rows = read_all(db, select);
    uint64_t weight = weigh(rows);

    batch_release(rows);
    return weight;
}

static uint64_t weigh_table(struct db *db, const struct table *table)
{
    struct buffer sql = {0};

    table_append_select(table, &sql);
    return weigh_selected(db, db_prepare_built(db, &sql, &(struct error){0}));
}

/* A table's old rows and its change must add up to its new rows, unless the change says that it does not know. */
static void check_changes(struct pair *pair, const struct catalog *old)
{
    const struct catalog *catalog = pair->follower.session.catalog;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct table *table = catalog->tables[i];
        const struct table *was = catalog_find(old, text_of(table->name));
        const struct change *change = NULL;
        for (size_t k = 0; k < pair->replayed.commit.change_count; k++)
            change = pair->replayed.changes[k].table == table ? &pair->replayed.changes[k] : change;
        if (table->kind > TABLE_STREAM || (change != NULL && change->rows == NULL))
            continue;
        REQUIRE(EXPECT(was != NULL, "%s is new, and not among the changes", table->name));
        EXPECT(weigh_table(pair->follower.before, was) + (change ? weigh(change->rows) : 0) ==
                   weigh_table(pair->follower.session.db, table),
               "the change of %s is not what happened to it", table->name);
    }
}

bool pair_replay(struct pair *pair)
{
    struct side *side = &pair->follower;
    struct db *db = side->session.db;
    struct catalog *old = catalog_retain(side->session.catalog);
    struct error error = {0};

    group_clear(&pair->replayed);
    MUST(db_exec(db, &error, "BEGIN IMMEDIATE"));
    bool ok = journal_replay(&side->session, side->before, &side->appender, pair->pending, pair->pending_count,
                             &pair->replayed, &pair->error);
    if (ok) {
        MUST(file_begin_read(side->before, &(uint64_t){0}, &error));
        check_changes(pair, old);
        db_roll_back(side->before);
        MUST(file_write_seq(db, pair->seq, &error) && db_exec(db, &error, "COMMIT"));
        catalog_release(old);
    } else {
        db_roll_back(db);
        catalog_release(side->session.catalog);
        side->session.catalog = old;
    }
    drop_pending(pair);
    return ok;
}

static bool same_answer(struct pair *pair, const char *about, char *sql)
{
    struct db *writer = pair->writer.session.db;
    struct db *follower = pair->follower.session.db;
    struct error error;
    bool same = EXPECT(weigh_selected(writer, db_prepare(writer, &error, "%s", sql)) ==
                           weigh_selected(follower, db_prepare(follower, &error, "%s", sql)),
                       "%s differs after %s", sql, about);

    sqlite3_free(sql);
    return same;
}

bool pair_agrees(struct pair *pair, const char *about)
{
    struct db *db = pair->writer.session.db;
    struct error error;
    bool ok = pair_replay(pair);

    if (!EXPECT(ok, "%s: %s", about, pair->error.message) ||
        !same_answer(pair, about,
                     sqlite3_mprintf("SELECT type, name, sql, 1 FROM main.sqlite_schema"
                                     " WHERE name <> 'sqlite_stat4' UNION ALL"
                                     " SELECT type, name, sql, 2 FROM " TRANSIENT_SCHEMA ".sqlite_schema"
                                     " WHERE name NOT GLOB 'sqlite_stat*' UNION ALL"
                                     " SELECT *, 0, 3 FROM pragma_user_version, pragma_application_id UNION ALL"
                                     " SELECT name, rank() OVER (ORDER BY rowid), 0, 4 FROM main.sqlite_schema"
                                     " WHERE type = 'trigger'")) ||
        !EXPECT(side_integer(&pair->follower, "SELECT count(*) FROM pragma_integrity_check i"
                                              " WHERE i.integrity_check LIKE '%index%'") == 0,
                "an index is damaged after %s", about))
        return false;
    sqlite3_stmt *tables = db_prepare(db, &error,
                                      "SELECT schema, name, iif(wr, '0', 'oid') FROM pragma_table_list"
                                      " WHERE type IN ('table', 'shadow') AND name NOT LIKE 'sqlite%%schema'");
    while (db_next(db, tables, &ok, &error))
        ok = journal_is_private(db_column_string(tables, 0), db_column_string(tables, 1)) ||
             same_answer(pair, about,
                         sqlite3_mprintf("SELECT *, %s FROM %s.\"%w\"", db_column_string(tables, 2),
                                         db_column_string(tables, 0), db_column_string(tables, 1)));
    sqlite3_finalize(tables);
    return ok;
}

int64_t side_integer(struct side *side, const char *sql)
{
    struct error error = {0};
    int64_t integer = 0;

    MUST(db_query_integer(side->session.db, &integer, &error, "%s", sql));
    return integer;
}
