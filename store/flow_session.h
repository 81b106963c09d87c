/* What a statement about a flow can do, inside its request's transaction. Writer thread only. */
#pragma once

#include "base/arena.h"
#include "store/catalog.h"
#include "store/sql/script.h"

struct session;

/* Either may be called again for one request, and its work may be undone later: keep nothing from a call. */
struct flow_hooks {
    /* Runs CREATE [OR REPLACE], PAUSE, RESUME, REBUILD or DROP FLOW. */
    bool (*run)(void *context, struct session *session, const struct script *script, struct span statement,
                struct error *error);
    /* At the end of a request that has changed the schema, if there are flows: fails if that broke one of them.
     * `before` is the catalog that the request found. The store itself refuses to drop an input or a target. */
    bool (*check)(void *context, struct session *session, struct catalog *before, struct error *error);
    void *context;
};

/* Lent until the next call here that changes something: retain it to keep it, with its tables and flows. */
struct catalog *flow_session_catalog(const struct session *session);
struct instant flow_session_now(const struct session *session);

/* Makes or replaces the definition under a new generation, and clears its last error. Its state stays.
 * `position` has a cursor for each input. NULL keeps the stored one, for a flow whose inputs stay the same. */
bool flow_session_save(struct session *session, const struct flow_definition *flow,
                       const struct flow_position *position, struct error *error);
/* With its state, and the marks that no other flow needs. Its targets stay. */
bool flow_session_drop(struct session *session, const char *flow, struct error *error);
/* The keys that start with FLOW_RETRY_KEY stay, unless `whole`. */
bool flow_session_clear_state(struct session *session, const char *flow, bool whole, struct error *error);
/* Takes rows of a key and its value. A running flow sees them once it is saved. */
bool flow_session_add_state(struct session *session, const char *flow, const struct batch *entries,
                            struct error *error);
/* The position's parts are put in `arena`. */
bool flow_session_position(struct session *session, const char *flow, struct arena *arena,
                           struct flow_position *position, struct error *error);

bool flow_session_stream_position(struct session *session, const struct table *stream, struct stream_position *position,
                                  struct error *error);
/* The latest event time among the rows that retention, or a restart with persist = false, has dropped; or
 * INSTANT_NEVER. */
bool flow_session_dropped_until(struct session *session, const struct table *stream, struct instant *time,
                                struct error *error);

struct new_target {
    const char *name;
    const struct field *fields;
    uint32_t field_count;
    bool is_stream;
    uint32_t time_field;  /* of a stream */
    bool holds_panes;     /* of a stream */
    const uint32_t *keys; /* of a table: the fields of its primary key */
    uint32_t key_count;
    bool may_widen; /* its fields may: a stream then grows, and a table declares no type that could become too narrow */
    const char *const *units; /* NULL, or that of each field, which may be NULL. A stream's `meta` gets them */
};
bool flow_session_create_target(struct session *session, const struct new_target *target, struct error *error);
/* Deletes the rows whose `column` is `from` or later; all rows if `from` is INSTANT_NEVER or `column` is NULL. */
bool flow_session_delete_from(struct session *session, const struct table *target, const char *column,
                              struct instant from, struct error *error);
