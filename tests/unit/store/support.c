#include "tests/unit/store/support.h"

#include "base/bounds.h"
#include "base/json.h"
#include "store/db.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static struct instant read_clock(const struct clock *clock)
{
    return (struct instant){atomic_load(&CONTAINER_OF(clock, struct fixture, clock)->now_s), 0};
}

void fixture_reopen(struct fixture *fixture)
{
    struct store_options options = {fixture->path,   fixture->memory_bytes, fixture->result_bytes,
                                    &fixture->clock, fixture->workers,      fixture->clustered};
    struct error error = {0};

    store_close(fixture->store);
    fixture->store = store_open(&options, &error);
    REQUIRE(EXPECT(fixture->store != NULL, "%s", error.message));
}

void fixture_open(struct fixture *fixture, size_t memory_bytes)
{
    struct error error;

    *fixture = (struct fixture){.clock = {read_clock}, .memory_bytes = memory_bytes, .result_bytes = 64 * MIB};
    const char *scratch = getenv("TMPDIR");
    bool fits = scratch != NULL && strlen(scratch) + sizeof "/weir-unit-XXXXXX" <= sizeof fixture->folder;
    snprintf(fixture->folder, sizeof fixture->folder, "%s/weir-unit-XXXXXX", fits ? scratch : "/tmp");
    atomic_store(&fixture->now_s, 1717243200);
    REQUIRE(mkdtemp(fixture->folder) != NULL);
    snprintf(fixture->path, sizeof fixture->path, "%s/weir.db", fixture->folder);
    REQUIRE((fixture->workers = workers_new(4, &error)) != NULL);
    fixture_reopen(fixture);
}

void fixture_close(struct fixture *fixture)
{
    store_close(fixture->store);
    workers_free(fixture->workers);
    buffer_free(&fixture->text);
    unlink(fixture->path);
    EXPECT(rmdir(fixture->folder) == 0, "the store left files in %s", fixture->folder);
}

void fixture_drain(struct fixture *fixture)
{
    struct error ignored;

    store_drain(fixture->store, &ignored);
}

void fixture_append_row(struct buffer *out, const struct batch *rows, uint32_t row)
{
    for (uint32_t column = 0; column < rows->column_count; column++) {
        buffer_append_string(out, column == 0 ? "" : ",");
        json_append_value(out, batch_get(rows, row, column), TYPE_ANY);
    }
}

static void append_rows(struct buffer *out, const struct batch *rows)
{
    for (uint32_t row = 0; rows != NULL && row < rows->row_count; row++) {
        buffer_append_string(out, row == 0 ? "" : ";");
        fixture_append_row(out, rows, row);
    }
}

static void append_error(struct buffer *out, const struct error *error)
{
    buffer_printf(out, "%s: %s", error_code_name(error->code), error->message);
}

struct waiting {
    struct buffer *text;
    bool done;
};

static void request_done(void *context, struct result *result, const struct error *error)
{
    struct waiting *waiting = context;

    if (error != NULL)
        append_error(waiting->text, error);
    else
        append_rows(waiting->text, result->rows);
    waiting->done = true;
}

const char *fixture_sql(struct fixture *fixture, const char *format, ...)
{
    struct waiting waiting = {&fixture->text, false};
    struct error error;
    char *sql = NULL;
    va_list arguments;

    va_start(arguments, format);
    REQUIRE(vasprintf(&sql, format, arguments) >= 0);
    va_end(arguments);
    struct request *request = request_new(fixture->store, &(struct query){.sql = text_of(sql)}, &error);
    free(sql);
    buffer_clear(&fixture->text);
    if (request == NULL)
        append_error(&fixture->text, &error);
    else
        request_start(request, request_done, &waiting);
    while (request != NULL && !waiting.done)
        workers_wait(fixture->workers);
    return buffer_string(&fixture->text);
}

const char *fixture_read_file(struct fixture *fixture, const char *sql)
{
    sqlite3 *sqlite = NULL;
    sqlite3_stmt *select = NULL;

    REQUIRE(sqlite3_open_v2(fixture->path, &sqlite, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK);
    REQUIRE(
        EXPECT(sqlite3_prepare_v2(sqlite, sql, -1, &select, NULL) == SQLITE_OK, "%s: %s", sql, sqlite3_errmsg(sqlite)));
    struct batch *rows = batch_new((uint32_t)sqlite3_column_count(select));
    while (sqlite3_step(select) == SQLITE_ROW)
        db_copy_row(select, rows, 0, 1);
    sqlite3_finalize(select);
    sqlite3_close(sqlite);
    buffer_clear(&fixture->text);
    append_rows(&fixture->text, rows);
    batch_release(rows);
    return buffer_string(&fixture->text);
}

static void ingest_done(struct ingest *ingest)
{
    if (ingest->context != NULL && ingest->error.code != ERROR_NONE)
        append_error(ingest->context, &ingest->error);
    else if (ingest->context != NULL)
        buffer_printf(ingest->context, "%llu/%zu", (unsigned long long)ingest->accepted,
                      ingest->records.rejection_count);
    ingest_free(ingest);
}

struct ingest *fixture_decode(struct fixture *fixture, const char *into, const char *file, struct buffer *outcome)
{
    struct input_target target = ingest_target(catalog_find(store_catalog(fixture->store), text_of(into)));
    struct ingest *ingest = ingest_new(fixture->store);
    struct error error = {0};
    struct decoder *decoder = decoder_new(NULL, 0, &error);
    size_t consumed = 0;

    REQUIRE(ingest != NULL && decoder != NULL);
    REQUIRE(EXPECT(decoder_read(decoder, text_of(file), true, &target, &ingest->records, &consumed, &error), "%s",
                   error.message));
    decoder_free(decoder);
    ingest->into = into;
    ingest->origin = fixture;
    ingest->done = ingest_done;
    ingest->context = outcome;
    return ingest;
}

const char *fixture_ingest(struct fixture *fixture, const char *into, const char *file)
{
    buffer_clear(&fixture->text);
    ingest_start(fixture_decode(fixture, into, file, &fixture->text));
    fixture_drain(fixture);
    return buffer_string(&fixture->text);
}

bool fixture_expect_text(const char *got, const char *wanted, const char *name, const char *file, unsigned line)
{
    size_t size = strlen(wanted);
    bool prefix = size >= 3 && strcmp(wanted + size - 3, "...") == 0;

    return unit_expect(prefix ? strncmp(got, wanted, size - 3) == 0 : strcmp(got, wanted) == 0, file, line,
                       "%s\n  got    %.600s\n  wanted %.600s", name, got, wanted);
}
