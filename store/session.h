/* The writer's connection, as a write that goes to disk first works on it. Writer thread only. */
#pragma once

#include "store/capture.h"
#include "store/stream_state.h"

struct connector_hooks;
struct flow_hooks;

struct session {
    struct db *db;
    struct catalog *catalog; /* as the open transaction has it; session_refresh after changing the schema */
    struct capture capture;
    uint64_t write_number; /* tells the running write from earlier ones; never 0 */
    bool schema_touched;   /* in this transaction */

    /* What changes() gives between users' statements, which Weir's own would otherwise overwrite. */
    int64_t changes;
    bool changes_stale;

    const struct flow_hooks *flow_hooks;
    const struct connector_hooks *connector_hooks;
    uint64_t ordinal;          /* the last that a mark, or the generation of a flow, has taken */
    struct deadline *deadline; /* of the running statement about a flow */

    int64_t next_rowid; /* for weir_rowid() */
    /* Rows for this stream make no mark and leave its watermark alone, and move *held_newest instead. */
    const char *held_stream;
    struct instant *held_newest;
};

/* Gives the connection its SQL functions. The session must stay where it is. */
bool session_init(struct session *session, struct db *db, struct error *error);

/* Reads the catalog again after a change of the schema, or the undoing of one. */
bool session_refresh(struct session *session, struct error *error);
/* The same, after a change of nothing but connectors. */
bool session_refresh_connectors(struct session *session, struct error *error);
/* The stream that was just made or altered. NULL, with an error, if what came of it cannot be a stream. */
struct table *session_find_stream(struct session *session, const char *name, struct error *error);
/* Says that the table was altered or dropped, so what memory holds of it is void. */
bool session_reshape(struct session *session, const char *name, struct error *error);
/* The same where only the text of its definition changed, and its rows are stored as they were. */
bool session_redefine(struct session *session, const char *name, struct error *error);
/* Saves a stream's state, so that memory takes it over at the commit. */
bool session_save_state(struct session *session, const struct table *stream, const struct stream_state *state,
                        struct error *error);

/* Savepoints nest, each by a constant name. Ending with `keep` false undoes the work, and keeps *error as it is.
 * session_end returns whether the work was kept. */
enum savepoint { SAVEPOINT_WRITE, SAVEPOINT_BLOCK, SAVEPOINT_ROW };
bool session_begin(struct session *session, enum savepoint savepoint, struct error *error);
bool session_end(struct session *session, enum savepoint savepoint, bool keep, struct error *error);

/* Whether SQLite has rolled the whole transaction back, as OR ROLLBACK, a timeout or a full disk make it do. */
bool session_lost(const struct session *session);
/* Fails if committing now would, for a deferred foreign key. */
bool session_check_deferred(struct session *session, struct error *error);
