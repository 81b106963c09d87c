/* Further clients of a `watching`, each with a subscriber of its own and one collection. Like a transport, a reader
 * asks for pieces only after it was told that there are some, so a missing call of `ready` fails a test. */
#pragma once

#include "tests/unit/notify/support.h"

#define READER_TAG 7

/* Starts zeroed. The copy outlives a connection. */
struct reader {
    struct subscriber *subscriber; /* NULL while it is not connected */
    struct copy copy;
    bool ready;
    /* If set, it is called after each whole push and each progress. */
    void (*heard)(struct reader *reader);
    void *context;
};

/* `options` may be NULL. */
void reader_open(struct reader *reader, struct watching *watching, const char *sql,
                 const struct watch_options *options);
void reader_open_query(struct reader *reader, struct watching *watching, const struct query *query,
                       const struct watch_options *options);
/* Opens with the token of the copy's last whole push. */
void reader_resume(struct reader *reader, struct watching *watching, const char *sql);
/* Loses the connection. */
void reader_drop(struct reader *reader);
void reader_free(struct reader *reader); /* Leaves it zeroed. */

/* Applies one piece, if there is one. */
bool reader_read_piece(struct reader *reader);
/* Ends a turn of the loop, and applies every piece that is ready. */
void reader_turn(struct reader *reader, struct watching *watching);
/* Goes on until the copy is at the latest commit, as an await tells, or the collection has ended. */
void reader_settle(struct reader *reader, struct watching *watching);

#define EXPECT_ROWS(reader, wanted) reader_expect_rows(reader, wanted, __FILE__, __LINE__)
/* `wanted` is as copy_show gives it. */
bool reader_expect_rows(const struct reader *reader, const char *wanted, const char *file, unsigned line);

size_t count_collections(struct watching *watching);
/* Runs SQL that must succeed and give no rows. */
void write_sql(struct watching *watching, const char *sql);
/* Commits CSV to memory. It reaches the disk, as far as the loop knows, no sooner than the workers are next polled. */
void stream_rows(struct watching *watching, const char *into, const char *csv);
