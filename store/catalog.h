/* Every definition at one moment. It never changes, and any thread may read or release it. */
#pragma once

#include "base/hash.h"
#include "store/connectors.h"
#include "store/flow_types.h"

struct db;

struct catalog {
    atomic_uint references;
    struct table **tables;
    size_t count;
    size_t capacity;
    struct hash_table by_name;
    struct table **versions; /* of streams, oldest first */
    size_t version_count, version_capacity;
    struct hash_table versions_by_name;
    struct flow_definition *flows; /* in order of name */
    size_t flow_count;
    struct arena arena;                       /* holds them */
    struct connector_definition **connectors; /* source types, sources, sinks, then models; each in order of name */
    size_t connector_count;
    size_t connector_capacity;
    struct hash_table connectors_by_name;
};

/* Reads the schema that `db` sees. Unchanged definitions are shared with `previous`, which may be NULL. */
struct catalog *catalog_load(struct db *db, const struct catalog *previous, struct error *error);
/* The same, but much quicker, for when no table or view has changed since `previous`. */
struct catalog *catalog_load_same_tables(struct db *db, const struct catalog *previous, struct error *error);
struct catalog *catalog_retain(struct catalog *catalog);
void catalog_release(struct catalog *catalog); /* Accepts NULL. */

/* In any letter case. NULL when there is none. */
struct table *catalog_find(const struct catalog *catalog, struct text name);
/* What a producer's rows are for: the same, or else a stream's NAME:VERSION. */
struct table *catalog_find_target(const struct catalog *catalog, struct text name);
/* The version that was defined last under this name, or for the stream of this name. */
const struct table *catalog_find_newest_version(const struct catalog *catalog, struct text name);

const struct flow_definition *catalog_find_flow(const struct catalog *catalog, struct text name);
/* The first flow that reads the stream, or NULL. */
const struct flow_definition *catalog_find_reader(const struct catalog *catalog, const char *stream);
/* As an input or a target. */
bool flow_uses_table(const struct flow_definition *flow, const char *name);
/* Its index among the flow's targets, or -1. */
int flow_find_target(const struct flow_definition *flow, const char *name);
bool flow_calls_model(const struct flow_definition *flow, const char *model);

/* Each kind has its own names, which match in any letter case. NULL when there is none. */
struct connector_definition *catalog_find_connector(const struct catalog *catalog, enum connector_kind kind,
                                                    struct text name);
/* These give NULL when it is gone, or has another generation. */
struct connector_definition *catalog_find_id(const struct catalog *catalog, const char *name, int64_t id);
struct connector_definition *catalog_find_generation(const struct catalog *catalog, const char *name,
                                                     uint64_t generation);

/* Gives an error about an unknown table or column a hint, if there is a name like it. */
void catalog_suggest(const struct catalog *catalog, struct error *error);
