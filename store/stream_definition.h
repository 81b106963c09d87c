/* One version of a stream, as its JSON definition gives it. Any thread. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/type.h"

#define VERSION_COLUMN "stream_version"

/* metaData, correlationData and payloadData, in the order of their values. */
#define FIELD_GROUP_COUNT 3
struct field_group {
    const char *member;
    const char *prefix; /* of its columns */
};
extern const struct field_group field_groups[FIELD_GROUP_COUNT];

struct stream_definition {
    const char *name, *version;
    const char *stream;      /* the name, with underscores for its dots */
    const char *description; /* or NULL */
    const char *meta;        /* its own, with what its fields say of themselves; or NULL */
    struct field *fields;    /* named as their columns are */
    uint32_t field_count;
    uint32_t group_ends[FIELD_GROUP_COUNT];
    const char *json; /* equal for two definitions that say the same */
};

/* Everything is put in `arena`. */
bool stream_definition_read(struct stream_definition *definition, struct text json, struct arena *arena,
                            struct error *error);

/* Whether it is digits with single dots between them. */
bool stream_definition_is_version(struct text text);
