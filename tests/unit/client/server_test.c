/* The library against a real server. */
#include "base/random.h"
#include "tests/unit/client/running.h"
#include "tests/unit/client/support.h"

#define ENDLESS_SQL "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
#define JANUARY_2_NS INT64_C(1704153600000000000)

#define EXPECT_ROWS(result, expected) expect_rows(result, expected, __LINE__)

/* Frees the result. */
static void expect_rows(struct weir_result *result, const char *expected, unsigned line)
{
    struct buffer shown = {0};

    expect_text(result ? show_result(&shown, result) : "a failure", expected, __FILE__, line);
    buffer_free(&shown);
    weir_result_free(result);
}

/* Frees the result. -1 for a failure. */
static int64_t changes_of(struct weir_result *result)
{
    int64_t changes = result ? (int64_t)weir_result_changes(result) : -1;

    weir_result_free(result);
    return changes;
}

static void parameters_come_back_exactly(void)
{
    const struct weir_value values[] = {weir_integer(INT64_MIN),
                                        weir_real(0.1 + 0.2),
                                        weir_text_sized("a\0'b", 4),
                                        weir_blob("\xff\0", 2),
                                        weir_text_sized(NULL, 0),
                                        weir_blob(NULL, 0),
                                        weir_null()};
    struct running running;

    running_start(&running);
    struct weir_result *result =
        weir_client_sql(running.client, "SELECT ?, ?, ?, ?, ?, ?, ?", values, COUNT_OF(values), NULL);
    REQUIRE(result != NULL);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        struct weir_value got = weir_row_at(weir_result_row(result, 0), i), sent = values[i];
        bool has_bytes = sent.kind == WEIR_TEXT || sent.kind == WEIR_BLOB;
        EXPECT(got.kind == sent.kind && got.size == sent.size &&
                   (has_bytes
                        ? (got.size == 0 || memcmp(got.bytes, sent.bytes, got.size) == 0) && got.bytes[got.size] == '\0'
                        : got.integer == sent.integer),
               "value %zu", i);
    }
    weir_result_free(result);

    const struct weir_query named = {.sql = "SELECT :b, @a, :b",
                                     .parameters =
                                         (struct weir_value[]){weir_time(JANUARY_2_NS + 5000), weir_integer(2)},
                                     .parameter_count = 2,
                                     .parameter_names = (const char *[]){"a", ":b"}};
    EXPECT_ROWS(weir_client_query(running.client, &named, NULL), "2|2024-01-02 00:00:00.000005|2");
    CU_ASSERT_EQUAL(weir_client_server(running.client)->data_port, server_addresses(running.server)->data_port);
    running_stop(&running);
}

static void errors_timeouts_and_cancels_leave_the_client_usable(void)
{
    struct running running;
    struct weir_error error;

    running_start(&running);
    CU_ASSERT_PTR_NULL(weir_client_sql(running.client, "SELECT 1 FROM FROM", NULL, 0, &error));
    CU_ASSERT(error.code == WEIR_ERROR_SYNTAX && error.position == 15);
    CU_ASSERT_PTR_NULL(
        weir_collection_open(running.client, &(struct weir_query){.sql = "SELECT * FROM missing"}, NULL, &error));
    EXPECT_ERROR(error, WEIR_ERROR_NOT_FOUND, "missing");
    CU_ASSERT_PTR_NULL(
        weir_client_query(running.client, &(struct weir_query){.sql = ENDLESS_SQL, .timeout_ms = 50}, &error));
    EXPECT_ERROR(error, WEIR_ERROR_LIMIT, "");

    struct weir_request *request = weir_request_query(running.client, &(struct weir_query){.sql = ENDLESS_SQL}, NULL);
    CU_ASSERT(weir_request_cancel(request, NULL) && weir_request_finish(request, &error) == NULL);
    EXPECT_ERROR(error, WEIR_ERROR_UNAVAILABLE, "");
    CU_ASSERT_EQUAL(running_sql(&running, "SELECT 7"), 7);
    running_stop(&running);
}

static void typed_requests_take_names_as_text(void)
{
    const char *table = "odd \"name\"", *columns[] = {"key", "a b"};
    const struct weir_value rows[] = {weir_integer(1), weir_text("x"),  weir_integer(2),
                                      weir_null(),     weir_integer(3), weir_text("z")};
    const struct weir_condition unset = {"a b", WEIR_EQUAL, weir_null()}, low = {"key", WEIR_LESS, weir_integer(2)};
    const struct weir_insert insert = {
        .table = table, .columns = columns, .column_count = 2, .values = rows, .row_count = 3};
    const struct weir_update update = {.table = table,
                                       .columns = columns + 1,
                                       .column_count = 1,
                                       .values = rows + 1,
                                       .where = &unset,
                                       .where_count = 1};
    const struct weir_retrieve top = {.table = table, .order_by = "key", .descending = true, .limit = 2};
    struct running running;
    struct weir_error error;

    running_start(&running);
    running_sql(&running, "CREATE TABLE \"odd \"\"name\"\"\" (key INTEGER PRIMARY KEY, \"a b\" TEXT)");
    CU_ASSERT_EQUAL(changes_of(weir_client_insert(running.client, &insert, NULL)), 3);
    CU_ASSERT_EQUAL(changes_of(weir_client_update(running.client, &update, NULL)), 1);
    EXPECT_ROWS(weir_client_retrieve(running.client, &top, NULL), "3|z 2|x");
    CU_ASSERT_EQUAL(changes_of(weir_client_delete(
                        running.client, &(struct weir_delete){.table = table, .where = &low, .where_count = 1}, NULL)),
                    1);
    CU_ASSERT(weir_client_insert(running.client, &insert, &error) == NULL && error.code == WEIR_ERROR_CONSTRAINT);
    EXPECT_ROWS(weir_client_retrieve(running.client,
                                     &(struct weir_retrieve){.table = table, .columns = columns, .column_count = 1},
                                     NULL),
                "2 3");
    running_stop(&running);
}

static void large_results_and_snapshots_arrive_whole(void)
{
    const struct weir_query query = {.sql = "SELECT i, pad FROM t ORDER BY i DESC"};
    struct running running;
    struct buffer from_result = {0}, from_collection = {0};

    running_start(&running);
    running_sql(&running, "CREATE TABLE t (i INTEGER, pad TEXT);"
                          "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 30000)"
                          "INSERT INTO t SELECT i, printf('%0100d', i) FROM n");
    struct weir_result *result = running_query(&running, query.sql);
    struct weir_collection *collection = weir_collection_open(running.client, &query, NULL, NULL);
    REQUIRE(collection != NULL);
    CU_ASSERT(weir_result_row_count(result) == 30000 && weir_row_integer(weir_result_row(result, 29999), "i") == 1);
    CU_ASSERT_STRING_EQUAL(show_result(&from_result, result), show_collection(&from_collection, collection));
    CU_ASSERT_EQUAL(weir_columns_type(weir_collection_columns(collection), 1), WEIR_TYPE_TEXT);
    weir_result_free(result);
    weir_collection_close(collection);
    buffer_free(&from_result);
    buffer_free(&from_collection);
    running_stop(&running);
}

static void a_collection_follows_random_writes(void)
{
    const char *const writes[] = {"INSERT OR REPLACE INTO t VALUES (?1, ?2)",
                                  "UPDATE t SET n = (n + ?2) % 20 WHERE key % 3 = ?1 % 3",
                                  "DELETE FROM t WHERE key = ?1 OR n = ?2"};
    const struct weir_query query = {.sql = "SELECT key, n FROM t WHERE n > 4 ORDER BY n, key"};
    struct random random = {unit_seed()};
    struct buffer wanted = {0}, held = {0};
    struct running running;

    running_start(&running);
    running_sql(&running, "CREATE TABLE t (key INTEGER PRIMARY KEY, n INTEGER)");
    struct weir_collection *collection = weir_collection_open(running.client, &query, NULL, NULL);
    REQUIRE(collection != NULL);
    for (int i = 0; i < 200; i++) {
        struct weir_value values[2];
        for (size_t v = 0; v < COUNT_OF(values); v++)
            values[v] = weir_integer((int64_t)random_below(&random, 20));
        REQUIRE(changes_of(weir_client_sql(running.client, writes[random_below(&random, 5) % 3], values, 2, NULL)) >=
                0);
        struct weir_result *result = running_query(&running, query.sql);
        show_result(&wanted, result);
        weir_result_free(result);
        RUN_UNTIL(running.client, strcmp(show_collection(&held, collection), wanted.bytes) == 0);
    }
    running_sql(&running, "DROP TABLE t");
    RUN_UNTIL(running.client, !weir_collection_check(collection, NULL));
    CU_ASSERT_STRING_EQUAL(show_collection(&held, collection), wanted.bytes);
    weir_collection_close(collection);
    buffer_free(&wanted);
    buffer_free(&held);
    running_stop(&running);
}

static void a_producer_reports_each_rejected_row(void)
{
    const struct weir_field fields[] = {{"ts", WEIR_TYPE_TIMESTAMP}, {"N", WEIR_TYPE_LONG}, {"extra", WEIR_TYPE_TEXT}};
    const struct weir_producer_options options = {
        .into = "s", .fields = fields, .field_count = 3, .batch_rows = 100, .window_batches = 2};
    struct running running;

    running_start(&running);
    running_sql(&running, "CREATE STREAM s (ts TIMESTAMP, n LONG)");
    struct weir_collection *all =
        weir_collection_open(running.client, &(struct weir_query){.sql = "SELECT * FROM s"}, NULL, NULL);
    struct weir_producer *producer = weir_producer_open(running.client, &options, NULL);
    for (int n = 1; n <= 2500; n++) {
        const struct weir_value row[] = {weir_time(JANUARY_2_NS + n), n % 1000 ? weir_integer(n) : weir_text("many"),
                                         weir_text("x")};
        REQUIRE(weir_producer_add(producer, row, 1, NULL));
    }
    CU_ASSERT(weir_producer_flush(producer, NULL));
    const struct weir_receipt *receipt = weir_producer_receipt(producer);
    REQUIRE(receipt->accepted == 2498 && receipt->rejected == 2 && receipt->rejection_count == 2 &&
            receipt->ignored_count == 1);
    CU_ASSERT(receipt->rejections[0].line + receipt->rejections[1].line == 3000 &&
              strcmp(receipt->ignored[0], "extra") == 0);
    EXPECT_ROWS(running_query(&running, "SELECT count(*), max(ts) FROM s"), "2498|2024-01-02 00:00:00.0000025");
    RUN_UNTIL(running.client, weir_collection_row_count(all) == 2498);
    weir_collection_close(all);
    weir_producer_close(producer);
    running_stop(&running);
}

static void produce(const struct running *running, struct weir_producer_options options,
                    const struct weir_value *values, size_t row_count)
{
    struct weir_producer *producer = weir_producer_open(running->client, &options, NULL);

    CU_ASSERT(weir_producer_add(producer, values, row_count, NULL) && weir_producer_flush(producer, NULL));
    CU_ASSERT_EQUAL(weir_producer_receipt(producer)->accepted, row_count);
    weir_producer_close(producer);
}

static void a_producer_upserts_and_deletes(void)
{
    const struct weir_field fields[] = {
        {"symbol", WEIR_TYPE_TEXT}, {"bid", WEIR_TYPE_DOUBLE}, {"ask", WEIR_TYPE_DOUBLE}};
    const struct weir_value upserts[] = {weir_text("A"), weir_real(1.5), weir_absent(),
                                         weir_text("C"), weir_real(5),   weir_null()};
    struct running running;

    running_start(&running);
    running_sql(
        &running,
        "CREATE TABLE q (symbol TEXT PRIMARY KEY, bid REAL, ask REAL); INSERT INTO q VALUES ('A', 1, 2), ('B', 3, 4)");
    produce(&running, (struct weir_producer_options){.into = "q", .fields = fields, .field_count = 3}, upserts, 2);
    produce(&running,
            (struct weir_producer_options){.into = "q", .fields = fields, .field_count = 1, .delete_rows = true},
            (struct weir_value[]){weir_text("B")}, 1);
    EXPECT_ROWS(running_query(&running, "SELECT * FROM q ORDER BY symbol"), "A|1.5|2.0 C|5.0|NULL");
    running_stop(&running);
}

static void a_load_takes_a_file_cut_anywhere(void)
{
    const char file[] = "Date,Close\n01/31/2024,$3.50\n02/01/2024,oops\n02/02/2024,\"1,200.25\"\n";
    struct weir_load_options options = {
        .into = "p", .input_options = &(struct weir_input_option){"set.symbol", "KODK"}, .input_option_count = 1};
    struct running running;
    struct weir_error error;

    running_start(&running);
    running_sql(&running, "CREATE STREAM p (date TIMESTAMP, close DOUBLE, symbol TEXT)");
    struct weir_load *load = weir_load_open(running.client, &options, NULL);
    for (size_t i = 0; i < strlen(file); i++)
        REQUIRE(weir_load_write(load, file + i, 1, NULL));
    CU_ASSERT(weir_load_finish(load, NULL));
    const struct weir_receipt *receipt = weir_load_receipt(load);
    CU_ASSERT(receipt->accepted == 2 && receipt->rejection_count == 1 && receipt->rejections[0].line == 3);
    EXPECT_ROWS(running_query(&running, "SELECT * FROM p ORDER BY date"),
                "2024-01-31 00:00:00|3.5|KODK 2024-02-02 00:00:00|1200.25|KODK");
    weir_load_close(load);

    options.input_options = &(struct weir_input_option){"colour", "red"};
    load = weir_load_open(running.client, &options, NULL);
    CU_ASSERT_FALSE(weir_load_finish(load, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "colour");
    weir_load_close(load);
    running_stop(&running);
}

UNIT_MAIN(UNIT_TEST(parameters_come_back_exactly), UNIT_TEST(errors_timeouts_and_cancels_leave_the_client_usable),
          UNIT_TEST(typed_requests_take_names_as_text), UNIT_TEST(large_results_and_snapshots_arrive_whole),
          UNIT_TEST(a_collection_follows_random_writes), UNIT_TEST(a_producer_reports_each_rejected_row),
          UNIT_TEST(a_producer_upserts_and_deletes), UNIT_TEST(a_load_takes_a_file_cut_anywhere))
