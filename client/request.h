/* The inside of a request. */
#pragma once

#include "client/client.h"

struct weir_request {
    struct member member;
    struct weir_result *result;
    bool succeeded;
    bool local; /* the library carries it out, so cancelling takes no server */
    void (*on_done)(struct weir_request *request, void *context);
    void *context;

    weir_piece_fn *on_piece;
    bool (*on_chunk)(const struct weir_chunk *chunk, void *context); /* set for a backup alone */
    void *piece_context;                                             /* for either */
    uint64_t chunk_bytes;
};

/* Allocates `size` zeroed bytes that start with a request. NULL on failure. */
struct weir_request *client_request_new(struct weir_client *client, const struct member_type *type, size_t size,
                                        struct error *error);
/* Says that its result is complete. Runs its callback. */
void client_request_succeed(struct weir_request *request);

/* The `failed` and `destroy` of a request's member_type. */
void client_request_tell_done(struct member *member);
void client_request_destroy(struct member *member);
