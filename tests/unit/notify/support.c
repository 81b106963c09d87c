#include "tests/unit/notify/support.h"

#include "base/bounds.h"

#include <poll.h>

static void ignore(void *context)
{
    (void)context;
}

struct watching *watching_start_limited(const char *schema, size_t memory_bytes, size_t result_bytes)
{
    struct watching *watching = calloc(1, sizeof *watching);

    REQUIRE(watching != NULL);
    fixture_open(&watching->fixture, memory_bytes);
    if (result_bytes != watching->fixture.result_bytes) {
        watching->fixture.result_bytes = result_bytes;
        fixture_reopen(&watching->fixture);
    }
    EXPECT_TEXT(fixture_sql(&watching->fixture, "%s", schema), "", schema);
    watching_subscribe(watching);
    return watching;
}

void watching_subscribe(struct watching *watching)
{
    watching->notify = notify_new(watching->fixture.store, 1);
    watching->subscriber = subscriber_new(watching->notify, ignore, NULL);
}

struct watching *watching_start(const char *schema, size_t memory_bytes)
{
    return watching_start_limited(schema, memory_bytes, 64 * MIB);
}

void watching_stop(struct watching *watching)
{
    subscriber_free(watching->subscriber);
    notify_free(watching->notify);
    fixture_close(&watching->fixture);
    for (size_t tag = 0; tag < MAX_COPIES; tag++)
        copy_free(&watching->copies[tag]);
    free(watching);
}

void watching_open(struct watching *watching, uint64_t tag, const char *sql)
{
    struct error error = {0};

    EXPECT(subscriber_open(watching->subscriber, tag, &(struct query){.sql = text_of(sql)}, NULL, &error), "%s: %s",
           sql, error.message);
}

void watching_flush(struct watching *watching)
{
    struct piece piece;

    notify_flush(watching->notify);
    while (subscriber_next(watching->subscriber, &piece)) {
        struct copy *copy = &watching->copies[piece.tag];
        copy_apply(copy, &piece);
        if (watching->pushed == NULL)
            REQUIRE(EXPECT(copy->fault == NULL, "%s", copy->fault));
        else if (piece.kind == PIECE_CHANGES && !piece.more)
            watching->pushed(watching->context, piece.tag);
    }
}

static bool all_current(const struct watching *watching)
{
    for (size_t tag = 0; tag < MAX_COPIES; tag++) {
        if (subscriber_has(watching->subscriber, tag) && !subscriber_inspect(watching->subscriber, tag).current)
            return false;
    }
    return true;
}

void watching_wait(struct watching *watching)
{
    int64_t wait_ns = MIN(notify_due_ns(watching->notify) - clock_steady_ns(), 50 * NS_PER_MS);
    struct pollfd finished = {.fd = workers_descriptor(watching->fixture.workers), .events = POLLIN};

    if (workers_busy(watching->fixture.workers))
        workers_wait(watching->fixture.workers);
    else if (wait_ns > 0 && ppoll(&finished, 1, &(struct timespec){.tv_nsec = wait_ns}, NULL) > 0)
        workers_poll(watching->fixture.workers);
}

void watching_settle(struct watching *watching)
{
    for (;;) {
        watching_flush(watching);
        if (!workers_busy(watching->fixture.workers) && all_current(watching))
            return;
        watching_wait(watching);
    }
}
