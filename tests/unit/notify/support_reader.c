#include "tests/unit/notify/support_reader.h"

static void note_ready(void *reader)
{
    ((struct reader *)reader)->ready = true;
}

void reader_open_query(struct reader *reader, struct watching *watching, const struct query *query,
                       const struct watch_options *options)
{
    struct error error = {0};

    REQUIRE(reader->subscriber == NULL);
    REQUIRE((reader->subscriber = subscriber_new(watching->notify, note_ready, reader)) != NULL);
    REQUIRE(EXPECT(subscriber_open(reader->subscriber, READER_TAG, query, options, &error), "%s", error.message));
}

void reader_open(struct reader *reader, struct watching *watching, const char *sql, const struct watch_options *options)
{
    reader_open_query(reader, watching, &(struct query){.sql = text_of(sql)}, options);
}

void reader_resume(struct reader *reader, struct watching *watching, const char *sql)
{
    reader_open(reader, watching, sql, &(struct watch_options){.resume = reader->copy.token});
}

void reader_drop(struct reader *reader)
{
    subscriber_free(reader->subscriber);
    reader->subscriber = NULL;
    reader->ready = false;
}

void reader_free(struct reader *reader)
{
    reader_drop(reader);
    copy_free(&reader->copy);
    *reader = (struct reader){0};
}

bool reader_read_piece(struct reader *reader)
{
    struct piece piece;

    if (!reader->ready || !(reader->ready = subscriber_next(reader->subscriber, &piece)))
        return false;
    copy_apply(&reader->copy, &piece);
    REQUIRE(EXPECT(reader->copy.fault == NULL, "%s", reader->copy.fault));
    if (reader->heard != NULL && piece.kind != PIECE_ERROR && !piece.more)
        reader->heard(reader);
    return true;
}

void reader_turn(struct reader *reader, struct watching *watching)
{
    notify_flush(watching->notify);
    while (reader_read_piece(reader))
        continue;
}

void reader_settle(struct reader *reader, struct watching *watching)
{
    const struct copy *copy = &reader->copy;
    uint64_t seq = store_seq(watching->fixture.store);
    int heard = copy->pushes + copy->progresses;
    int64_t deadline_ns = clock_steady_ns() + 60 * NS_PER_SECOND;

    subscriber_await(reader->subscriber, READER_TAG, seq);
    for (;;) {
        reader_turn(reader, watching);
        if (!subscriber_has(reader->subscriber, READER_TAG) ||
            (copy->pushes + copy->progresses > heard && copy->seq >= seq &&
             subscriber_inspect(reader->subscriber, READER_TAG).current))
            return;
        REQUIRE(clock_steady_ns() < deadline_ns);
        watching_wait(watching);
    }
}

bool reader_expect_rows(const struct reader *reader, const char *wanted, const char *file, unsigned line)
{
    char *got = copy_show(&reader->copy);
    bool same = fixture_expect_text(got, wanted, "the copy", file, line);

    free(got);
    return same;
}

size_t count_collections(struct watching *watching)
{
    struct collection_report report;
    size_t count = 0;

    for (notify_start_listing(watching->notify); notify_list_next(watching->notify, &report);)
        count++;
    return count;
}

void write_sql(struct watching *watching, const char *sql)
{
    EXPECT_TEXT(fixture_sql(&watching->fixture, "%s", sql), "", sql);
}

void stream_rows(struct watching *watching, const char *into, const char *csv)
{
    uint64_t seq = store_seq(watching->fixture.store);

    ingest_start(fixture_decode(&watching->fixture, into, csv, &watching->fixture.text));
    REQUIRE(store_seq(watching->fixture.store) == seq + 1);
}
