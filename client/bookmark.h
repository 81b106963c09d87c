/* What it takes to open a collection again on a new connection: its Open, and the token of its last whole push. */
#pragma once

#include "client/client.h"

/* Starts zeroed. */
struct bookmark {
    struct buffer open; /* a frame, without a token */
    struct buffer token;
};

bool bookmark_init(struct bookmark *bookmark, const struct weir_query *query,
                   const struct weir_collection_options *options, struct error *error);
/* If memory runs out it keeps no token, so that a reset takes the place of a resume. */
void bookmark_move(struct bookmark *bookmark, const char *token);
/* Sends the Open as the member's request, on an open link. */
bool bookmark_send(const struct bookmark *bookmark, struct member *member, struct error *error);
void bookmark_free(struct bookmark *bookmark);
