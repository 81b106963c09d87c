/* Finds out what a transaction on the writer's connection has changed.
 *
 * SQLite's preupdate hook gives the keys of the rows touched. Its values are not to be trusted, and it says nothing
 * when work is undone. So each key is looked up twice at the end: on the writer for the new row, and on a second
 * connection, which still sees the last commit, for the old one. */
#pragma once

#include "base/bounds.h"
#include "store/catalog.h"
#include "store/commit.h"
#include "store/db.h"

/* Past this, a table's changed rows are not given. */
#define MAX_CHANGE_BYTES (256 * MIB)

/* A key's weight says what happened to it. */
enum { KEY_DELETED = -1, KEY_UPDATED = 0, KEY_INSERTED = 1 };

struct touched {
    char *name;
    struct table *table;  /* in the capture's catalog; NULL while there is none of that name */
    struct batch *keys;   /* in order of events: ids are rowids, columns the primary key where there is no rowid */
    uint32_t checked;     /* the keys before this one have passed stream_check */
    bool overflowed;      /* keys are missing */
    bool removes;         /* some row was updated or deleted */
    uint64_t reshaped_by; /* the write that first altered or dropped it, or 0 */
};

/* Set `db`, zero the rest. */
struct capture {
    struct db *db;
    struct journal *journal; /* unless NULL, it is told of every row, even while this is stopped */
    const struct catalog *catalog;
    struct touched **tables;
    size_t count;
    size_t capacity;
    size_t key_count;
    bool replays;       /* the rows were checked where they were first written */
    struct error fault; /* the hook cannot fail a statement, so look here after each */
};

/* Starts recording, or goes on with another catalog, which is borrowed. */
void capture_start(struct capture *capture, const struct catalog *catalog);
/* Stops recording and forgets everything. */
void capture_stop(struct capture *capture);

/* Takes the hook away, or puts it back. No DELETE may be prepared without it: it would never call it. */
void capture_listen(struct capture *capture, bool listens);
/* In the hook, puts a column of the row's key into `keys`. Fails for a value that may be wrong. */
bool capture_put_key_part(sqlite3 *sqlite, int column, bool old, struct batch *keys);

/* Makes sure that a table is among the changes, even if no row is. NULL when memory runs out. */
struct touched *capture_touch(struct capture *capture, const char *name);
/* After a rollback of all that the numbered write did. */
void capture_undo(struct capture *capture, uint64_t write);

/* The rows that changed, as struct change has them; NULL if they are too many or cannot be read. `before` is the
 * second connection. For a reshaped table this gives just the inserted rows, if nothing else happened to it. */
struct batch *capture_rows(const struct capture *capture, const struct touched *touched, struct db *before);

/* A SELECT of one whole row by its rowid, or else its primary key. NULL on failure. */
sqlite3_stmt *capture_prepare_lookup(struct db *db, const struct table *table, struct error *error);
