#include "server/net/client_replies.h"

#include "base/bounds.h"
#include "protocol/frame.h"
#include "protocol/rows.h"

#include <endian.h>

#define RESULT_PIECE_BYTES (256 * KIB) /* or one row */
#define MAX_ID_BYTES 11                /* a field's key, and a varint of 64 bits */

bool client_send_result(struct peer *peer, uint64_t id, struct result *result, bool first)
{
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Result body = WEIR__WIRE__RESULT__INIT;
    Weir__Wire__Rows rows;
    struct result_piece piece;
    struct error error;

    if (!result_next(result, RESULT_PIECE_BYTES, &piece, &error)) {
        peer_send_error(peer, id, &error);
        return false;
    }
    if (first) {
        body.n_columns = result->column_count;
        body.columns = peer_columns(peer, result->columns, result->column_count);
    }
    if (piece.rows != NULL && rows_pack(piece.rows, piece.first, piece.count, &peer->replies, &rows))
        body.rows = &rows;
    body.more = piece.more;
    body.changes = (uint64_t)result->changes;
    body.seq = result->seq;
    body.stale = result->stale;
    reply.body_case = WEIR__WIRE__REPLY__BODY_RESULT;
    reply.result = &body;
    peer_send(peer, id, &reply);
    return piece.more;
}

bool client_send_chunk(struct peer *peer, uint64_t id, struct result *backup)
{
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Chunk body = WEIR__WIRE__CHUNK__INIT;
    struct spool *spool = backup->spool;
    struct error error;

    body.data.len = MIN((size_t)(spool->size - spool->read_at), RESULT_PIECE_BYTES);
    body.data.data = arena_take(&peer->replies, body.data.len);
    if (body.data.data != NULL && !spool_read(spool, body.data.data, body.data.len, &error)) {
        peer_send_error(peer, id, &error);
        return false;
    }
    body.more = spool_has_more(spool);
    body.total_size = (uint64_t)spool->size;
    body.seq = backup->seq;
    body.stale = backup->stale;
    reply.body_case = WEIR__WIRE__REPLY__BODY_CHUNK;
    reply.chunk = &body;
    peer_send(peer, id, &reply);
    return body.more;
}

static void encode_changes(struct peer *peer, const struct piece *piece)
{
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Push body = WEIR__WIRE__PUSH__INIT;
    Weir__Wire__Rows rows;

    if (piece->reset) {
        body.reset = true;
        body.stale = piece->stale;
        body.ordered = piece->ordered;
        body.n_columns = piece->column_count;
        body.columns = peer_columns(peer, piece->columns, piece->column_count);
    }
    body.operations = (ProtobufCBinaryData){piece->change_count, (uint8_t *)piece->operations};
    body.n_ids = piece->change_count;
    body.ids = (uint64_t *)piece->ids;
    body.n_after = piece->after ? piece->row_count : 0;
    body.after = (uint64_t *)piece->after;
    if (rows_pack(piece->rows, piece->first_row, piece->row_count, &peer->replies, &rows))
        body.rows = &rows;
    body.more = piece->more;
    body.seq = piece->seq;
    body.token = (char *)piece->token;
    reply.body_case = WEIR__WIRE__REPLY__BODY_PUSH;
    reply.push = &body;
    peer_send(peer, piece->tag, &reply);
}

/* Writes field 1 of a Reply as protobuf-c does, which puts it before the body. Returns its size. */
static size_t pack_id(uint64_t id, uint8_t packed[MAX_ID_BYTES])
{
    size_t size = 0;

    packed[size++] = 1 << 3; /* the field's number, and the wire type 0 of a varint */
    for (; id >= 0x80; id >>= 7)
        packed[size++] = (uint8_t)(id | 0x80);
    packed[size++] = (uint8_t)id;
    return size;
}

/* Frames of one piece differ only in their length and their id, so what follows those is shared. */
static void send_changes(struct peer *peer, const struct piece *piece)
{
    struct buffer *out = &peer->connection->output;
    struct text body = piece_recall(piece, PIECE_FORMAT_PROTOBUF);
    uint8_t id[MAX_ID_BYTES];
    size_t id_size = pack_id(piece->tag, id);
    size_t body_at = out->size + FRAME_HEADER_BYTES + id_size;

    if (body.size > 0) {
        uint32_t header = htobe32((uint32_t)(id_size + body.size));
        buffer_append(out, &header, sizeof header);
        buffer_append(out, id, id_size);
        buffer_append(out, body.bytes, body.size);
        return;
    }
    encode_changes(peer, piece);
    if (out->size > body_at)
        piece_remember(piece, PIECE_FORMAT_PROTOBUF, (struct text){out->bytes + body_at, out->size - body_at});
}

static void send_progress(struct peer *peer, const struct piece *piece)
{
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Progress body = WEIR__WIRE__PROGRESS__INIT;

    body.seq = piece->seq;
    body.stale = piece->stale;
    reply.body_case = WEIR__WIRE__REPLY__BODY_PROGRESS;
    reply.progress = &body;
    peer_send(peer, piece->tag, &reply);
}

void client_send_piece(struct peer *peer, const struct piece *piece)
{
    if (piece->kind == PIECE_CHANGES && piece->stale) /* which need not hold for the others who get it */
        encode_changes(peer, piece);
    else if (piece->kind == PIECE_CHANGES)
        send_changes(peer, piece);
    else if (piece->kind == PIECE_PROGRESS)
        send_progress(peer, piece);
    else
        peer_send_error(peer, piece->tag, piece->error);
}
