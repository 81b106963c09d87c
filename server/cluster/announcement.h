/* What nodes tell each other on plain NATS. Numbers take 8 bytes, little-endian.
 *
 *    0  "WNOD"     4  version     5  kind     6  the sender's run     14  the body
 *
 * A card's body is its numbers, its key, and its strings, each ended by a NUL. What follows those is ignored, as is an
 * unknown kind, so later releases can add to both within a version. Any thread. */
#pragma once

#include "server/cluster/cluster.h"

#define ANNOUNCEMENT_VERSION 1
#define ANNOUNCEMENT_HEAD_BYTES 14

enum announcement_kind {
    ANNOUNCE_CARD = 1,
    ANNOUNCE_GREETING = 2, /* a card that asks for everyone's */
    ANNOUNCE_GOODBYE = 3,
    ANNOUNCE_FIGURES = 4, /* see figures.h */
};

struct announcement {
    unsigned version, kind;
    uint64_t run;
    struct text body;
};

/* Appends all but the body. */
void announcement_begin(struct buffer *out, enum announcement_kind kind, uint64_t run);
void announcement_add_card(struct buffer *out, const struct node_card *card, int64_t uptime_ms);

/* False for what is no announcement. The caller looks at the version. */
bool announcement_read(struct text message, struct announcement *announcement);
/* False unless each member is in its range. */
bool announcement_read_card(const struct announcement *announcement, struct node_card *card, int64_t *uptime_ms);
