/* Fails the Nth allocation of the client library, for every N, against a real server. The linker sends this program's
 * allocations through the wrappers below, which count only on the test's thread, so the server is not touched. */
#include "client/client.h"
#include "tests/unit/client/running.h"

#define ROW_COUNT 40

static _Thread_local struct {
    bool armed;
    bool lasting; /* every later allocation fails too */
    long failing, count;
    long live; /* blocks allocated and not freed while armed */
} fault;

static bool fails(void)
{
    return fault.armed && (++fault.count == fault.failing || (fault.lasting && fault.count > fault.failing));
}

static void *note(void *block, const void *replaced)
{
    fault.live += fault.armed && block != NULL && replaced == NULL;
    return block;
}

/* The labels are the names that --wrap asks for. */
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
void *real_reallocarray(void *block, size_t count, size_t size) __asm__("__real_reallocarray");
void real_free(void *block) __asm__("__real_free");
void *wrap_malloc(size_t size) __asm__("__wrap_malloc");
void *wrap_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *wrap_realloc(void *block, size_t size) __asm__("__wrap_realloc");
void *wrap_reallocarray(void *block, size_t count, size_t size) __asm__("__wrap_reallocarray");
void wrap_free(void *block) __asm__("__wrap_free");

void *wrap_malloc(size_t size)
{
    return fails() ? NULL : note(real_malloc(size), NULL);
}

void *wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : note(real_calloc(count, size), NULL);
}

void *wrap_realloc(void *block, size_t size)
{
    return fails() ? NULL : note(real_realloc(block, size), block);
}

void *wrap_reallocarray(void *block, size_t count, size_t size)
{
    return fails() ? NULL : note(real_reallocarray(block, count, size), block);
}

void wrap_free(void *block)
{
    fault.live -= fault.armed && block != NULL;
    real_free(block);
}

/* ---- Uses of the library. Each fails with an error, or checks its result. */

struct attempt {
    struct weir_client *client;
    struct weir_value run; /* marks its rows, since those of a failed attempt may still arrive */
    struct weir_error error;
    int64_t seen;
};

/* Takes the result of a request, which must have this many rows or changes. */
static bool take(struct weir_result *result, size_t count)
{
    if (result == NULL)
        return false;
    CU_ASSERT_EQUAL(weir_result_row_count(result) + weir_result_changes(result), count);
    weir_result_free(result);
    return true;
}

static bool has_stored(struct attempt *attempt, size_t count)
{
    return take(weir_client_sql(attempt->client, "SELECT n FROM s WHERE run = ?", &attempt->run, 1, &attempt->error),
                count);
}

static bool use_typed_requests(struct attempt *attempt)
{
    const char *const columns[] = {"run", "n"};
    const struct weir_value values[] = {attempt->run, weir_integer(1), attempt->run, weir_integer(2)};
    const struct weir_condition where = {"run", WEIR_EQUAL, attempt->run};
    const struct weir_insert insert = {
        .table = "t", .columns = columns, .column_count = 2, .values = values, .row_count = 2};
    const struct weir_update update = {
        .table = "t", .columns = columns, .column_count = 2, .values = values, .where = &where, .where_count = 1};
    const struct weir_retrieve retrieve = {.table = "t", .where = &where, .where_count = 1};
    const struct weir_delete deletion = {.table = "t", .where = &where, .where_count = 1};

    return take(weir_client_insert(attempt->client, &insert, &attempt->error), 2) &&
           take(weir_client_update(attempt->client, &update, &attempt->error), 2) &&
           take(weir_client_retrieve(attempt->client, &retrieve, &attempt->error), 2) &&
           take(weir_client_delete(attempt->client, &deletion, &attempt->error), 2);
}

static bool count_piece(const struct weir_result *piece, bool last, void *context)
{
    (void)last;
    ((struct attempt *)context)->seen += (int64_t)weir_result_row_count(piece);
    return true;
}

static bool use_large_results(struct attempt *attempt)
{
    struct weir_query query = {.sql = "SELECT zeroblob(200000) FROM (VALUES (1), (2), (3), (4), (5))"};

    if (!take(weir_client_query(attempt->client, &query, &attempt->error), 5))
        return false;
    query.on_piece = count_piece;
    query.context = attempt;
    return take(weir_client_query(attempt->client, &query, &attempt->error), 0) &&
           EXPECT(attempt->seen == 5, "rows are missing from the pieces");
}

static bool use_a_collection(struct attempt *attempt)
{
    const struct weir_query query = {
        .sql = "SELECT n FROM t WHERE run = ? ORDER BY n", .parameters = &attempt->run, .parameter_count = 1};
    struct weir_collection *collection = weir_collection_open(attempt->client, &query, NULL, &attempt->error);
    bool going = collection != NULL && take(weir_client_sql(attempt->client, "INSERT INTO t VALUES (?1, 8), (?1, 7)",
                                                            &attempt->run, 1, &attempt->error),
                                            2);

    while (going && weir_collection_row_count(collection) == 0)
        going = weir_collection_check(collection, &attempt->error) &&
                weir_client_wait(attempt->client, -1, &attempt->error);
    if (going)
        CU_ASSERT(weir_collection_row_count(collection) == 2 &&
                  weir_row_integer(weir_collection_row(collection, 0), "n") == 7);
    weir_collection_close(collection);
    return going;
}

static bool use_a_lost_connection(struct attempt *attempt)
{
    const struct weir_query query = {
        .sql = "SELECT n FROM t WHERE run = ?", .parameters = &attempt->run, .parameter_count = 1};
    struct weir_collection *collection = weir_collection_open(attempt->client, &query, NULL, &attempt->error);
    bool going =
        collection != NULL && shutdown(attempt->client->link.socket, SHUT_RDWR) == 0 &&
        take(weir_client_sql(attempt->client, "INSERT INTO t VALUES (?, 8)", &attempt->run, 1, &attempt->error), 1) &&
        weir_collection_await(collection, 0, 0, &attempt->error);

    if (going)
        CU_ASSERT_EQUAL(weir_collection_row_count(collection), 1);
    weir_collection_close(collection);
    return going;
}

static void count_receipt(const struct weir_receipt *receipt, const struct weir_error *error, void *context)
{
    if (error == NULL)
        ((struct attempt *)context)->seen += (int64_t)receipt->accepted;
}

static bool use_a_producer(struct attempt *attempt)
{
    const struct weir_field fields[] = {{"run", WEIR_TYPE_LONG}, {"n", WEIR_TYPE_LONG}, {"unknown", WEIR_TYPE_TEXT}};
    const struct weir_producer_options options = {.into = "s",
                                                  .fields = fields,
                                                  .field_count = 3,
                                                  .batch_rows = 8,
                                                  .window_batches = 2,
                                                  .on_receipt = count_receipt,
                                                  .context = attempt,
                                                  .retry_ms = 30};
    struct weir_producer *producer = weir_producer_open(attempt->client, &options, &attempt->error);
    bool going = producer != NULL;

    for (int n = 0; n <= ROW_COUNT && going; n++) {
        const struct weir_value row[] = {attempt->run, n > 0 ? weir_integer(n) : weir_text("bad"), weir_text("x")};
        going = weir_producer_add(producer, row, 1, &attempt->error);
    }
    going = going && weir_producer_flush(producer, &attempt->error);
    if (going)
        CU_ASSERT(attempt->seen == ROW_COUNT && weir_producer_receipt(producer)->rejected == 1);
    weir_producer_close(producer);
    return going && has_stored(attempt, ROW_COUNT);
}

static bool use_a_load(struct attempt *attempt)
{
    static const char file[] = "n,unknown\n1,x\nbad,x\n3,x\n";
    char run[24];
    const struct weir_load_options options = {
        .into = "s", .input_options = &(struct weir_input_option){"set.run", run}, .input_option_count = 1};

    snprintf(run, sizeof run, "%d", (int)attempt->run.integer);
    struct weir_load *load = weir_load_open(attempt->client, &options, &attempt->error);
    bool loaded = load != NULL && weir_load_write(load, file, strlen(file), &attempt->error) &&
                  weir_load_finish(load, &attempt->error);
    if (loaded)
        CU_ASSERT(weir_load_receipt(load)->rejection_count == 1 && weir_load_receipt(load)->ignored_count == 1);
    weir_load_close(load);
    return loaded && has_stored(attempt, 2);
}

static bool count_chunk(const struct weir_chunk *chunk, void *context)
{
    struct attempt *attempt = context;

    CU_ASSERT(attempt->seen > 0 || strncmp(chunk->bytes, "SQLite format 3", chunk->size) == 0);
    attempt->seen += (int64_t)chunk->size;
    return true;
}

static bool use_a_backup(struct attempt *attempt)
{
    const struct weir_backup backup = {.on_chunk = count_chunk, .context = attempt};

    return take(weir_client_backup(attempt->client, &backup, &attempt->error), 0) &&
           EXPECT(attempt->seen > 0, "the copy is empty");
}

/* ---- The sweep */

struct use {
    const char *name;
    bool (*run)(struct attempt *attempt);
};

/* Returns whether the use came as far as the allocation that fails. */
static bool try_use(const struct use *use, const char *address, int64_t run)
{
    struct attempt attempt = {.run = weir_integer(run)};

    fault.count = fault.live = 0;
    fault.armed = true;
    attempt.client = weir_client_connect(address, &(struct weir_client_options){.retry_ms = 30}, &attempt.error);
    bool succeeded = attempt.client != NULL && use->run(&attempt);
    weir_client_close(attempt.client);
    fault.armed = false;

    bool reached = fault.count >= fault.failing;
    EXPECT(succeeded || (reached && attempt.error.code != WEIR_OK && strstr(attempt.error.message, "out of memory")),
           "%s, allocation %ld: \"%s\"", use->name, fault.failing, attempt.error.message);
    EXPECT(fault.live == 0, "%s, allocation %ld: %ld blocks leaked", use->name, fault.failing, fault.live);
    return reached;
}

static void sweep(bool lasting)
{
    static const struct use uses[] = {
        {"typed requests", use_typed_requests},
        {"large results", use_large_results},
        {"collection", use_a_collection},
        {"lost connection", use_a_lost_connection},
        {"producer", use_a_producer},
        {"load", use_a_load},
        {"backup", use_a_backup},
    };
    struct running running;
    int64_t run = 0;

    running_start(&running);
    running_sql(&running, "CREATE TABLE t (run, n); CREATE STREAM s (ts TIMESTAMP, run LONG, n LONG)");
    fault.lasting = lasting;
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        fault.failing = 1;
        while (try_use(&uses[i], running.address, ++run))
            fault.failing++;
        EXPECT(fault.failing > 5, "%s made only %ld allocations", uses[i].name, fault.count);
    }
    CU_ASSERT_EQUAL(running_sql(&running, "SELECT count(*) FROM (SELECT 1 FROM s GROUP BY run, n HAVING count(*) > 1)"),
                    0);
    running_stop(&running);
}

static void any_one_allocation_may_fail(void)
{
    sweep(false);
}

static void memory_may_run_out_for_good_at_any_allocation(void)
{
    sweep(true);
}

UNIT_MAIN(UNIT_TEST(any_one_allocation_may_fail), UNIT_TEST(memory_may_run_out_for_good_at_any_allocation))
