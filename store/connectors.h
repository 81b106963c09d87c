/* What the store knows of sources, source types, sinks and models. It keeps their definitions and their state, and
 * never runs one. */
#pragma once

#include "store/snapshot.h"
#include "store/sql/connector.h"
#include "store/sql/secrets.h"

/* As the catalog lists it. It never changes, and any thread may read or release it. */
struct connector_definition {
    struct connector_spec spec;
    const char *text; /* its CREATE statement with the secrets masked: the only form that may be shown */
    bool paused;
    int64_t id;          /* it stays through OR REPLACE, as the state does, and is never used again */
    uint64_t generation; /* a new one each time that it, or its source type, is replaced, paused or resumed */

    /* The store's own. */
    atomic_uint references;
    struct arena arena;
    const char *full_text;
    struct connector_spec written; /* as its statement has it, without what its source type adds */
    struct connector_spec masked;  /* the same, as it may be shown */
    const char *shown_addresses[MAX_CONNECTOR_ADDRESSES]; /* those of `spec`, as they may be shown */
    uint64_t secret_arguments;                            /* a bit for each */
    struct secrets secrets;
};

/* A definition that has just its `written`, from one CREATE statement. NULL on failure. */
struct connector_definition *connector_definition_read(struct text sql, struct error *error);
struct catalog;
/* Works out from `written` how it runs, and how it is shown. */
bool connector_definition_complete(struct connector_definition *definition, const struct catalog *catalog,
                                   struct error *error);

struct connector_definition *connector_definition_retain(struct connector_definition *definition);
void connector_definition_release(struct connector_definition *definition); /* Accepts NULL. */

/* What a connector commits together with the rows and dead letters of an ingest, whose origin it becomes. The whole
 * ingest fails with ERROR_CONFLICT if the connector is gone, or no longer has that generation. */
struct connector_update {
    const char *name;
    int64_t id;
    uint64_t generation;       /* 0 for any */
    const struct batch *state; /* NULL, or rows of a key and its value, both blobs; a NULL value deletes the key */
};

/* The key and value are lent for the call. */
typedef bool connector_entry_fn(void *context, struct text key, struct text value, struct error *error);
/* Gives each entry of its state, in the order of memcmp on the keys. Takes the snapshot of a request_new_file_scan. */
bool connector_read_state(struct snapshot *snapshot, int64_t id, connector_entry_fn *take, void *context,
                          struct error *error);

/* Inside a statement's transaction, on the writer's thread. A value whose `bytes` is NULL is none. */
struct session;
/* Gives it a new generation, so that it is restarted. Like any change of the catalog, this ends the loan of that. */
bool connector_session_renew(struct session *session, int64_t id, struct error *error);
bool connector_session_get(struct session *session, int64_t id, struct text key, struct arena *arena,
                           struct text *value, struct error *error);
bool connector_session_put(struct session *session, int64_t id, struct text key, struct text value,
                           struct error *error);
bool connector_session_clear(struct session *session, int64_t id, struct error *error);
