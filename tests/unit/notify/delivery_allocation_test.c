/* Fails the Nth allocation that the loop makes for collections, for every N. The linker's --wrap sends them here. */
#include "base/bounds.h"
#include "tests/unit/notify/support_reader.h"

/* Both are the loop thread's. Allocations count only while `armed`, so the test's own never fail. */
static _Thread_local bool armed;
static _Thread_local long countdown;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses): the linker's names
#define WRAP(name, parameters, arguments)                                  \
    void *__real_##name parameters;                                        \
    void *__wrap_##name parameters;                                        \
    void *__wrap_##name parameters                                         \
    {                                                                      \
        return armed && --countdown == 0 ? NULL : __real_##name arguments; \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *memory, size_t size), (memory, size))
WRAP(reallocarray, (void *memory, size_t count, size_t size), (memory, count, size))
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

#define TAGS 3

static bool is_settled(const struct watching *watching)
{
    for (uint64_t tag = 0; tag < TAGS; tag++) {
        if (subscriber_has(watching->subscriber, tag) && !subscriber_inspect(watching->subscriber, tag).current)
            return false;
    }
    return !workers_busy(watching->fixture.workers);
}

static void turn(struct watching *watching)
{
    struct piece piece;

    armed = true;
    notify_flush(watching->notify);
    while (subscriber_next(watching->subscriber, &piece)) {
        piece_remember(&piece, PIECE_FORMAT_JSON, text_of("encoded"));
        armed = false;
        copy_apply(&watching->copies[piece.tag], &piece);
        armed = true;
    }
    armed = false;
}

static void settle(struct watching *watching)
{
    for (turn(watching); !is_settled(watching); turn(watching)) {
        armed = true;
        watching_wait(watching);
    }
}

static void open_tag(struct watching *watching, uint64_t tag, const char *sql)
{
    armed = true;
    subscriber_open(watching->subscriber, tag, &(struct query){.sql = text_of(sql)}, NULL,
                    &watching->copies[tag].error);
    armed = false;
}

/* Two open together, and a third joins while a row changes. */
static void live(struct watching *watching, const char *sql, int trial)
{
    struct buffer csv = {0};

    open_tag(watching, 0, sql);
    open_tag(watching, 1, sql);
    settle(watching);
    open_tag(watching, 2, sql);
    turn(watching);
    turn(watching);
    buffer_printf(&csv, "id,v\n1,%d\n", trial);
    stream_rows(watching, "t", buffer_string(&csv));
    buffer_free(&csv);
    while (store_durable_seq(watching->fixture.store) < store_seq(watching->fixture.store))
        workers_wait(watching->fixture.workers);
    settle(watching);
}

/* Returns how many of the copies ended with an error. */
static int check_and_close(struct watching *watching, const char *sql, int trial)
{
    int failures = 0;

    for (uint64_t tag = 0; tag < TAGS; tag++) {
        struct copy *copy = &watching->copies[tag];
        char *got = copy_show(copy);
        char *wanted = copy_canonical(fixture_read_file(&watching->fixture, sql), copy->ordered);
        bool is_open = subscriber_has(watching->subscriber, tag);
        EXPECT(copy->fault == NULL && (is_open ? strcmp(got, wanted) == 0 : copy->error.code == ERROR_UNAVAILABLE),
               "%s, allocation %d, tag %d: %s %s", sql, trial, (int)tag, got, copy->error.message);
        failures += !is_open;
        subscriber_close(watching->subscriber, tag);
        copy_free(copy);
        free(got);
        free(wanted);
    }
    return failures;
}

static void each_copy_is_right_or_ends_with_an_error(void)
{
    static const char *const queries[] = {"SELECT * FROM t", "SELECT * FROM t ORDER BY v"};
    struct watching *watching =
        watching_start("CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 0), (2, -1)", 64 * MIB);

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        int failures = 0;
        countdown = 0;
        for (int trial = 1; countdown <= 0; trial++) {
            countdown = trial;
            live(watching, queries[i], trial);
            failures += check_and_close(watching, queries[i], trial);
            EXPECT(count_collections(watching) == 0, "%s, allocation %d: a collection is left", queries[i], trial);
        }
        EXPECT(failures > 20, "%s: just %d failures", queries[i], failures);
    }
    watching_stop(watching);
}

UNIT_MAIN(UNIT_TEST(each_copy_is_right_or_ends_with_an_error))
