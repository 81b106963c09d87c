/* The parts of a connector's address. It may be a source type's, with {names} in it, so nothing here judges them. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* They lie in the address. `bytes` is NULL for a part that is not there.
 *
 *   scheme://userinfo@server/path?query       scheme:path?query */
struct url {
    struct text scheme;
    struct text userinfo;
    struct text server; /* the host and port */
    struct text path;   /* with its first slash. Always there, though it may be empty */
    struct text query;
};

struct url url_split(const char *address);
/* Whether they have the same scheme, host and port. Without a host, the path stands for it. */
bool url_same_server(const char *a, const char *b);
/* Takes the next NAME[=VALUE] off a query. False at its end. */
bool url_next_parameter(struct text *query, struct text *name, struct text *value);

/* Undoes percent-encoding. NULL when memory runs out. */
char *url_decode(struct text text, struct arena *arena);
/* Percent-encodes all but letters, digits and "-._~". */
void url_append_encoded(struct buffer *out, struct text text);
