#include "base/bounds.h"
#include "protocol/frame.h"
#include "protocol/rows.h"
#include "store/forward_codec.h"
#include "store/guard.h"

bool node_frame_append(struct buffer *out, const Weir__Nodes__Message *message, struct error *error)
{
    return frame_append_within(out, &message->base, MAX_NODE_FRAME_BYTES, error);
}

/* Frees the arena, which holds parts of the message. */
static bool conclude(struct buffer *out, const Weir__Nodes__Message *message, struct arena *arena, struct error *error)
{
    bool ok = arena->failed ? error_no_memory(error) : node_frame_append(out, message, error);

    arena_free(arena);
    return ok;
}

static Weir__Wire__Rows *pack_rows(const struct batch *batch, uint32_t first, uint32_t count, struct arena *arena)
{
    Weir__Wire__Rows *rows = batch ? ARENA_NEW(arena, Weir__Wire__Rows, 1) : NULL;

    return rows != NULL && rows_pack(batch, first, count, arena, rows) ? rows : NULL;
}

static Weir__Wire__Column **pack_columns(const struct field *fields, size_t count, struct arena *arena)
{
    Weir__Wire__Column **list = ARENA_NEW(arena, Weir__Wire__Column *, count);

    for (size_t i = 0; list != NULL && i < count && (list[i] = ARENA_NEW(arena, Weir__Wire__Column, 1)) != NULL; i++) {
        weir__wire__column__init(list[i]);
        list[i]->name = (char *)fields[i].name;
        list[i]->type = (Weir__Wire__Type)fields[i].type;
    }
    return list;
}

static Weir__Nodes__Rejection **pack_rejections(const struct rejection *rejections, size_t count, bool with_payloads,
                                                struct arena *arena)
{
    Weir__Nodes__Rejection **list = ARENA_NEW(arena, Weir__Nodes__Rejection *, count);
    Weir__Nodes__Rejection *items = ARENA_NEW(arena, Weir__Nodes__Rejection, count);

    for (size_t i = 0; !arena->failed && i < count; i++) {
        weir__nodes__rejection__init(list[i] = &items[i]);
        items[i].line = rejections[i].line;
        items[i].reason = (char *)rejections[i].reason;
        if (with_payloads)
            items[i].payload = node_bytes(rejections[i].payload);
    }
    return list;
}

static Weir__Nodes__Instant *pack_instant(struct instant instant, struct arena *arena)
{
    Weir__Nodes__Instant *packed = ARENA_NEW(arena, Weir__Nodes__Instant, 1);

    if (packed != NULL) {
        weir__nodes__instant__init(packed);
        packed->seconds = instant.seconds;
        packed->nanoseconds = instant.nanoseconds;
    }
    return packed;
}

/* ---- Writes */

static Weir__Nodes__Once *pack_once(const struct once *once, struct arena *arena)
{
    Weir__Nodes__Once *packed = once != NULL && once_has_key(once) ? ARENA_NEW(arena, Weir__Nodes__Once, 1) : NULL;

    if (packed != NULL) {
        weir__nodes__once__init(packed);
        packed->key = (char *)once->key;
        packed->user = (char *)once->user;
        packed->fingerprint = once->fingerprint;
        packed->quote_integers = once->quote_integers;
    }
    return packed;
}

static void pack_sql(const struct forward *forward, struct arena *arena, Weir__Nodes__Sql *sql)
{
    const struct query *query = &forward->query;

    weir__nodes__sql__init(sql);
    sql->text = node_bytes(query->sql);
    sql->parameters = pack_rows(query->parameters, 0, query->parameters ? query->parameters->row_count : 0, arena);
    sql->timeout_ms = query->timeout_ms;
    sql->waited_ms = (clock_steady_ns() - forward->deadline->started_ns) / NS_PER_MS;
    sql->user = (char *)query->user;
    sql->restricted = query->restricted;
    sql->abandoned = atomic_load(&forward->deadline->cancellation) != CANCEL_NONE;
}

static void pack_ingest(const struct ingest *ingest, const struct forward_label *label, struct arena *arena,
                        Weir__Nodes__Ingest *packed)
{
    const struct records *records = &ingest->records;

    weir__nodes__ingest__init(packed);
    packed->has_target = ingest->into != NULL;
    packed->into = (char *)ingest->into;
    packed->remove = ingest->remove;
    packed->reject_refused = ingest->reject_refused;
    packed->unfinished = ingest->unfinished;
    packed->complete = ingest->complete;
    packed->newest = pack_instant(ingest->newest, arena);
    packed->origin = label->origin;
    packed->producer = (char *)label->producer;
    packed->number = label->number;
    packed->n_fields = records->field_count;
    packed->fields = pack_columns(records->fields, records->field_count, arena);
    packed->n_key = records->key_count;
    packed->key = (char **)records->key;
    if (records->rows != NULL) {
        packed->rows = pack_rows(records->rows, 0, records->rows->row_count, arena);
        packed->n_lines = records->rows->row_count;
        packed->lines = records->rows->ids;
    }
    packed->n_rejections = records->rejection_count;
    packed->rejections = pack_rejections(records->rejections, records->rejection_count, true, arena);
    packed->unkept_count = records->unkept_count;
    packed->header_note = (char *)records->header_note;
    arena->failed |= records->arena.failed || (records->rows != NULL && records->rows->failed);
}

static void pack_change(const struct account_change *change, Weir__Nodes__AccountChange *packed)
{
    weir__nodes__account_change__init(packed);
    packed->action = change->action;
    packed->actor = (char *)change->actor;
    packed->name = (char *)change->name;
    packed->role = change->role;
    packed->password_id = (char *)change->password.id;
    packed->password_hash = (char *)change->password.hash;
    packed->issued_id = (char *)change->issued.id;
    packed->issued_hash = (char *)change->issued.hash;
    packed->label = (char *)change->label;
    packed->valid_s = change->valid_s;
    packed->revoked = (char *)change->revoked;
}

bool forward_encode_write(const struct forward *forward, const struct forward_label *label, struct buffer *out,
                          struct error *error)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    Weir__Nodes__Write write = WEIR__NODES__WRITE__INIT;
    Weir__Nodes__Sql sql;
    Weir__Nodes__Ingest ingest;
    Weir__Nodes__AccountChange change;
    struct arena arena = {0};

    write.id = forward->id;
    write.once = pack_once(forward->ingest ? &forward->ingest->once : forward->query.once, &arena);
    if (forward->ingest != NULL) {
        write.kind_case = WEIR__NODES__WRITE__KIND_INGEST;
        pack_ingest(forward->ingest, label, &arena, write.ingest = &ingest);
    } else if (forward->change != NULL) {
        write.kind_case = WEIR__NODES__WRITE__KIND_ACCOUNT_CHANGE;
        pack_change(forward->change, write.account_change = &change);
    } else {
        write.kind_case = WEIR__NODES__WRITE__KIND_SQL;
        pack_sql(forward, &arena, write.sql = &sql);
    }
    message.body_case = WEIR__NODES__MESSAGE__BODY_WRITE;
    message.write = &write;
    return conclude(out, &message, &arena, error);
}

/* ---- Answers */

bool forward_encode_piece(uint64_t id, const struct result_piece *piece, struct buffer *out, struct error *error)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    Weir__Nodes__Piece packed = WEIR__NODES__PIECE__INIT;
    struct arena arena = {0};

    packed.id = id;
    packed.rows = pack_rows(piece->rows, piece->first, piece->count, &arena);
    message.body_case = WEIR__NODES__MESSAGE__BODY_PIECE;
    message.piece = &packed;
    return conclude(out, &message, &arena, error);
}

Weir__Wire__Error forward_encode_error(const struct error *error)
{
    Weir__Wire__Error packed = WEIR__WIRE__ERROR__INIT;

    packed.code = (Weir__Wire__Error__Code)error->code;
    packed.message = (char *)error->message;
    packed.hint = (char *)error->hint;
    packed.position = error->position;
    packed.not_applied = error->not_applied;
    return packed;
}

static void pack_result(const struct result *result, struct arena *arena, Weir__Nodes__Outcome *outcome)
{
    outcome->seq = result->seq;
    outcome->reply = node_bytes(buffer_text(&result->reply));
    outcome->n_columns = result->column_count;
    outcome->columns = pack_columns(result->columns, result->column_count, arena);
    outcome->changes = result->changes;
}

static void pack_receipt(const struct ingest *ingest, struct arena *arena, Weir__Nodes__Outcome *outcome)
{
    const struct records *records = &ingest->records;

    outcome->seq = ingest->seq;
    outcome->reply = node_bytes(buffer_text(&ingest->reply));
    outcome->accepted = ingest->accepted;
    outcome->late = ingest->late;
    outcome->expired = ingest->expired;
    outcome->n_ignored = ingest->ignored_count;
    outcome->ignored = (char **)ingest->ignored;
    outcome->n_rejections = MIN(records->rejection_count, MAX_LISTED_REJECTIONS);
    outcome->rejections = pack_rejections(records->rejections, outcome->n_rejections, false, arena);
    outcome->unlisted_count = records->rejection_count - outcome->n_rejections + records->unkept_count;
    outcome->newest = pack_instant(ingest->newest, arena);
    outcome->duplicate = ingest->duplicate;
    outcome->mark_number = ingest->mark.number;
    outcome->mark_accepted = ingest->mark.accepted;
    outcome->mark_rejected = ingest->mark.rejected;
}

bool forward_encode_outcome(const struct forward_answer *answer, struct buffer *out, struct error *error)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    Weir__Nodes__Outcome outcome = WEIR__NODES__OUTCOME__INIT;
    Weir__Nodes__Failure failure = WEIR__NODES__FAILURE__INIT;
    Weir__Wire__Error reason;
    struct arena arena = {0};

    outcome.id = answer->id;
    outcome.settled_seq = answer->settled_seq;
    if (answer->error != NULL) {
        reason = forward_encode_error(answer->error);
        failure.error = &reason;
        failure.too_large = answer->error->too_large;
        failure.retry_after_s = answer->error->retry_after_s;
        failure.deposed = answer->deposed;
        outcome.failure = &failure;
    } else if (answer->ingest != NULL) {
        pack_receipt(answer->ingest, &arena, &outcome);
    } else if (answer->result != NULL) {
        pack_result(answer->result, &arena, &outcome);
    }
    message.body_case = WEIR__NODES__MESSAGE__BODY_OUTCOME;
    message.outcome = &outcome;
    return conclude(out, &message, &arena, error);
}
