/* Only the writer runs flows and connectors, so it relays the columns of weir_flows and weir_connectors that no file
 * holds, and a follower lays them over its own list of the definitions. Loop thread only.
 *
 * An announcement's body is the subject, the flags, and a Rows message of weir.proto. Each row is a key that stands for
 * one definition, and then those columns. */
#pragma once

#include "base/bounds.h"
#include "store/inspector.h"

#define FIGURES_PERIOD_MS 1000
#define FIGURES_KEPT_MS 10000
#define MAX_FIGURES_BYTES (3 * MIB) /* of one subject; further rows are left out */

struct courier;

/* Starts zeroed. */
struct figures {
    struct relayed {
        struct batch *rows, *arriving; /* either may be NULL */
        int64_t heard_ms;
    } subjects[CENSUS_SUBJECTS];
};

void figures_send(struct store *store, struct courier *courier, uint64_t run);

/* False for a body that is malformed. */
bool figures_hear(struct figures *figures, struct text body, int64_t now_ms);
/* Takes over the reference to `rows`, and gives one to rows that have the writer's figures. NULL if memory runs out. */
struct batch *figures_apply(const struct figures *figures, enum census_subject subject, struct batch *rows,
                            int64_t now_ms);
/* Leaves it zeroed. */
void figures_free(struct figures *figures);
