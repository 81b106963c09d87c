/* The data file: its lock, its format, and the tables that Weir keeps in it. docs/architecture.md has the format. */
#pragma once

#include "store/db.h"

#define FILE_FORMAT 1

/* A copy of the path, to free, in a form that SQLite takes for a file: to it, ":memory:" and "file:..." are none. */
char *file_name(const char *path, struct error *error);

/* Creates the file if need be, and returns a descriptor that keeps other servers out, or -1.
 * Close it after every connection: closing any descriptor of a file drops all of SQLite's locks on it. */
int file_lock(const char *path, struct error *error);

/* Opens the one connection that writes, and adds Weir's tables if they are missing.
 * A file that is no database, or has a newer format, is refused untouched. NULL on failure. */
struct db *file_open_writer(const char *path, const struct clock *clock, struct error *error);

/* Notes the file's encoding, and lets "text" be a string if the file came with views or triggers that may rely on that.
 */
bool file_follow_dialect(struct db *db, struct error *error);

/* Starts a read transaction, gives its commit, and makes the connection notice a new schema. End it with
 * db_roll_back, even on failure. */
bool file_begin_read(struct db *db, uint64_t *seq, struct error *error);

/* The commit that `db` sees. */
bool file_read_seq(struct db *db, uint64_t *seq, struct error *error);
bool file_write_seq(struct db *db, uint64_t seq, struct error *error);

/* Makes a new, empty table a stream. `options_json` is an object of texts, and names `time_column` too. */
bool file_add_stream(struct db *db, const char *schema, const char *name, const char *time_column,
                     const char *options_json, struct error *error);
bool file_drop_stream(struct db *db, const char *schema, const char *name, struct error *error);

/* VACUUM, outside a transaction. */
bool file_vacuum(struct db *db, struct error *error);

/* Runs a statement that changes sqlite_schema itself, and has every connection read the schema again. */
bool file_edit_schema(struct db *db, const char *schema, struct error *error, const char *format, ...);
