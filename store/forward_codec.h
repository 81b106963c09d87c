/* Between the store's writes and outcomes and the messages of nodes.proto. What is decoded is checked and copied. */
#pragma once

#include "store/forward.h"

/* As in protocol/frame.h, with the bound on frames between nodes. */
bool node_frame_append(struct buffer *out, const Weir__Nodes__Message *message, struct error *error);
const Weir__Nodes__Message *node_frame_unpack(struct text frame, struct arena *arena, struct error *error);

/* What an ingest is sent under. */
struct forward_label {
    uint64_t origin;
    const char *producer; /* or NULL */
    uint64_t number;
};

/* ---- forward_encode.c. Each appends one frame */

bool forward_encode_write(const struct forward *forward, const struct forward_label *label, struct buffer *out,
                          struct error *error);
bool forward_encode_piece(uint64_t id, const struct result_piece *piece, struct buffer *out, struct error *error);

struct forward_answer {
    uint64_t id, settled_seq;
    const struct error *error; /* NULL on success */
    bool deposed;
    const struct result *result; /* or NULL */
    const struct ingest *ingest; /* or NULL */
};

bool forward_encode_outcome(const struct forward_answer *answer, struct buffer *out, struct error *error);

/* ---- forward_decode.c */

/* These return what is ready to start, but for an ingest's `done`; or NULL on failure. */
struct request *forward_decode_sql(struct store *store, const Weir__Nodes__Write *write, once_render_fn *render,
                                   struct error *error);
struct ingest *forward_decode_ingest(struct store *store, const Weir__Nodes__Write *write, once_render_fn *render,
                                     struct error *error);
bool forward_decode_change(const Weir__Nodes__AccountChange *given, struct account_change *change, struct error *error);

void forward_decode_error(const Weir__Wire__Error *given, struct error *error);
void forward_decode_failure(const Weir__Nodes__Failure *failure, struct error *error);
/* Adds the rows to the result, which spools them beside `data_path` once they are many. */
bool forward_decode_piece(const Weir__Nodes__Piece *piece, struct result *result, const char *data_path,
                          struct error *error);
/* Of a success. A failure leaves an ingest fit to be sent again. */
bool forward_decode_outcome(const Weir__Nodes__Outcome *outcome, struct forward *forward, struct error *error);

static inline ProtobufCBinaryData node_bytes(struct text text)
{
    return (ProtobufCBinaryData){text.size, (uint8_t *)text.bytes};
}

static inline struct text node_text(ProtobufCBinaryData bytes)
{
    return (struct text){bytes.len > 0 ? (const char *)bytes.data : "", bytes.len};
}

Weir__Wire__Error forward_encode_error(const struct error *error); /* borrows its text */
