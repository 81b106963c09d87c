#include "base/bounds.h"
#include "protocol/frame.h"
#include "protocol/rows.h"
#include "store/forward_codec.h"

#define MAX_NODE_FRAME_GROWTH 32 /* of a list of short rejections, which is the worst */
#define MAX_HELD_RESULT_BYTES MIB
#define MAX_WAITED_MS INT32_MAX

#define COPY_STRING(to, from) (strlen(from) < sizeof(to) && memcpy(to, from, strlen(from) + 1) != NULL)

const Weir__Nodes__Message *node_frame_unpack(struct text frame, struct arena *arena, struct error *error)
{
    return frame_unpack_within(frame, &weir__nodes__message__descriptor, MAX_NODE_FRAME_GROWTH, arena, error);
}

static bool damaged(struct error *error, const char *what)
{
    return error_set(error, ERROR_INVALID, "another node sent %s that this one cannot read", what);
}

static const char *copy_unless_empty(struct arena *arena, const char *string)
{
    return string[0] != '\0' ? arena_copy(arena, text_of(string)) : NULL;
}

static const char **copy_strings(struct arena *arena, char *const *strings, size_t count)
{
    const char **copies = count > 0 ? ARENA_NEW(arena, const char *, count) : NULL;

    for (size_t i = 0; copies != NULL && i < count; i++)
        copies[i] = arena_copy(arena, text_of(strings[i]));
    return copies;
}

static bool unpack_columns(Weir__Wire__Column *const *given, size_t count, struct arena *arena, struct field **fields,
                           struct error *error)
{
    *fields = ARENA_NEW(arena, struct field, count);
    for (size_t i = 0; *fields != NULL && i < count; i++) {
        if ((unsigned)given[i]->type >= TYPE_COUNT)
            return damaged(error, "a type");
        (*fields)[i] = (struct field){arena_copy(arena, text_of(given[i]->name)), (enum type)given[i]->type};
    }
    return !arena->failed || error_no_memory(error);
}

static struct instant unpack_instant(const Weir__Nodes__Instant *given)
{
    struct instant instant = given ? (struct instant){given->seconds, given->nanoseconds} : INSTANT_NEVER;

    return instant_is_valid(instant) && instant.nanoseconds >= 0 && instant.nanoseconds < NS_PER_SECOND ? instant
                                                                                                        : INSTANT_NEVER;
}

/* Adds `count` rows. `ids` may be NULL. */
static bool add_rows(struct batch *batch, struct rows_reader *reader, size_t count, const int64_t *ids,
                     struct error *error)
{
    batch_reserve(batch, count, reader->rows->data.len + 1);
    for (size_t row = 0; row < count; row++) {
        for (uint32_t column = 0; column < batch->column_count; column++)
            batch_put(batch, rows_reader_next(reader));
        batch_end_row(batch, ids ? ids[row] : 0, 1);
    }
    return !batch->failed || error_no_memory(error);
}

/* ---- Writes */

static bool unpack_once(const Weir__Nodes__Once *given, once_render_fn *render, struct once *once, struct error *error)
{
    if (given == NULL)
        return true;
    *once = (struct once){.fingerprint = given->fingerprint, .render = render, .quote_integers = given->quote_integers};
    return (COPY_STRING(once->key, given->key) && COPY_STRING(once->user, given->user)) || damaged(error, "a key");
}

struct request *forward_decode_sql(struct store *store, const Weir__Nodes__Write *write, once_render_fn *render,
                                   struct error *error)
{
    const Weir__Nodes__Sql *sql = write->sql;
    struct once once = {0};
    struct query query = {.sql = node_text(sql->text),
                          .timeout_ms = sql->timeout_ms,
                          .once = &once,
                          .user = sql->user[0] != '\0' ? sql->user : NULL,
                          .restricted = sql->restricted,
                          .waited_ms = MIN(MAX(sql->waited_ms, 0), MAX_WAITED_MS)};

    if (!unpack_once(write->once, render, &once, error) ||
        (query.parameters = rows_unpack(sql->parameters, error)) == NULL)
        return NULL;
    struct request *request = request_new(store, &query, error);
    batch_release(query.parameters);
    if (request != NULL && sql->abandoned)
        request_hurry(request);
    return request;
}

static bool unpack_rows(const Weir__Nodes__Ingest *given, struct records *records, struct error *error)
{
    struct rows_reader reader;

    if (given->rows == NULL)
        return true;
    if (!rows_reader_init(&reader, given->rows, error))
        return false;
    if (reader.column_count != given->n_fields || (reader.column_count > 0 && reader.row_count != given->n_lines))
        return damaged(error, "rows");
    records->rows = batch_new(reader.column_count);
    return records->rows ? add_rows(records->rows, &reader, given->n_lines, given->lines, error)
                         : error_no_memory(error);
}

static void add_rejections(struct records *records, Weir__Nodes__Rejection *const *given, size_t count)
{
    for (size_t i = 0; i < count; i++)
        records_reject_whole(records, given[i]->line, given[i]->reason, node_text(given[i]->payload));
}

static bool unpack_ingest(const Weir__Nodes__Ingest *given, struct ingest *ingest, struct error *error)
{
    struct records *records = &ingest->records;
    struct arena *arena = &records->arena;

    ingest->into = given->has_target ? arena_copy(arena, text_of(given->into)) : NULL;
    ingest->remove = given->remove;
    ingest->reject_refused = given->reject_refused;
    ingest->unfinished = given->unfinished;
    ingest->complete = given->complete;
    ingest->newest = unpack_instant(given->newest);
    ingest->origin = (const void *)(uintptr_t)given->origin; // NOLINT(performance-no-int-to-ptr): it is only compared
    ingest->producer = copy_unless_empty(arena, given->producer);
    ingest->number = given->number;
    records->field_count = (uint32_t)given->n_fields;
    records->key_count = (uint32_t)given->n_key;
    records->key = copy_strings(arena, given->key, given->n_key);
    records->header_note = copy_unless_empty(arena, given->header_note);
    records->unkept_count = given->unkept_count;
    add_rejections(records, given->rejections, given->n_rejections);
    return unpack_columns(given->fields, given->n_fields, arena, &records->fields, error) &&
           unpack_rows(given, records, error);
}

struct ingest *forward_decode_ingest(struct store *store, const Weir__Nodes__Write *write, once_render_fn *render,
                                     struct error *error)
{
    struct ingest *ingest = ingest_new(store);

    if (ingest ? unpack_once(write->once, render, &ingest->once, error) && unpack_ingest(write->ingest, ingest, error)
               : error_no_memory(error))
        return ingest;
    ingest_free(ingest);
    return NULL;
}

bool forward_decode_change(const Weir__Nodes__AccountChange *given, struct account_change *change, struct error *error)
{
    if (given->action > ACCOUNT_REGISTER || given->role > ROLE_ADMIN)
        return damaged(error, "a change of users");
    *change = (struct account_change){
        .action = (enum account_action)given->action, .role = (enum role)given->role, .valid_s = given->valid_s};
    return (COPY_STRING(change->actor, given->actor) && COPY_STRING(change->name, given->name) &&
            COPY_STRING(change->password.id, given->password_id) &&
            COPY_STRING(change->password.hash, given->password_hash) &&
            COPY_STRING(change->issued.id, given->issued_id) && COPY_STRING(change->issued.hash, given->issued_hash) &&
            COPY_STRING(change->label, given->label) && COPY_STRING(change->revoked, given->revoked)) ||
           damaged(error, "a change of users");
}

/* ---- Answers */

void forward_decode_error(const Weir__Wire__Error *given, struct error *error)
{
    if (given == NULL || (int)given->code <= ERROR_NONE || (int)given->code > ERROR_UNAVAILABLE) {
        damaged(error, "an error");
        return;
    }
    error_fill(error, (enum error_code)given->code, "%s", given->message);
    error_fill_hint(error, "%s", given->hint);
    error->position = given->position;
    error->not_applied = given->not_applied;
}

void forward_decode_failure(const Weir__Nodes__Failure *failure, struct error *error)
{
    forward_decode_error(failure->error, error);
    error->too_large = failure->too_large;
    error->retry_after_s = (uint16_t)failure->retry_after_s;
}

static bool spool_rows(struct result *result, const char *data_path, struct error *error)
{
    if (result->spool == NULL && (result->spool = spool_new(data_path, NULL, error)) == NULL)
        return false;
    if (!spool_write_batch(result->spool, result->rows))
        return error_set(error, ERROR_UNAVAILABLE, "cannot write a large result to a temporary file");
    batch_clear(result->rows);
    return true;
}

bool forward_decode_piece(const Weir__Nodes__Piece *piece, struct result *result, const char *data_path,
                          struct error *error)
{
    struct rows_reader reader;

    if (!rows_reader_init(&reader, piece->rows, error))
        return false;
    if (reader.row_count == 0 || (result->rows != NULL && result->rows->column_count != reader.column_count))
        return damaged(error, "rows");
    if (result->rows == NULL && (result->rows = batch_new(reader.column_count)) == NULL)
        return error_no_memory(error);
    return (batch_bytes(result->rows) < MAX_HELD_RESULT_BYTES || spool_rows(result, data_path, error)) &&
           add_rows(result->rows, &reader, reader.row_count, NULL, error);
}

static bool unpack_reply(const Weir__Nodes__Outcome *outcome, struct buffer *reply, struct error *error)
{
    buffer_clear(reply);
    if (outcome->reply.len > 0)
        buffer_append(reply, outcome->reply.data, outcome->reply.len);
    return !reply->failed || error_no_memory(error);
}

static bool unpack_result(const Weir__Nodes__Outcome *outcome, struct result *result, struct error *error)
{
    if (result->rows != NULL && result->rows->column_count != outcome->n_columns)
        return damaged(error, "a result");
    result->seq = outcome->seq;
    result->changes = outcome->changes;
    result->column_count = (uint32_t)outcome->n_columns;
    return unpack_columns(outcome->columns, outcome->n_columns, &result->arena, &result->columns, error) &&
           unpack_reply(outcome, &result->reply, error);
}

/* The rows are stored, so if memory runs out the receipt just lists less. */
static void unpack_receipt(const Weir__Nodes__Outcome *outcome, struct ingest *ingest)
{
    struct records *records = &ingest->records;

    batch_release(records->rows);
    records->rows = NULL;
    records->rejection_count = 0;
    add_rejections(records, outcome->rejections, outcome->n_rejections);
    ingest->ignored = copy_strings(&records->arena, outcome->ignored, outcome->n_ignored);
    ingest->ignored_count = records->arena.failed ? 0 : outcome->n_ignored;
    records->unkept_count = outcome->unlisted_count + outcome->n_rejections - records->rejection_count;
    ingest->seq = outcome->seq;
    ingest->accepted = outcome->accepted;
    ingest->late = outcome->late;
    ingest->expired = outcome->expired;
    ingest->newest = unpack_instant(outcome->newest);
    ingest->duplicate = outcome->duplicate;
    ingest->mark = (struct producer_mark){outcome->mark_number, outcome->mark_accepted, outcome->mark_rejected};
}

bool forward_decode_outcome(const Weir__Nodes__Outcome *outcome, struct forward *forward, struct error *error)
{
    if (forward->ingest == NULL)
        return forward->result == NULL || unpack_result(outcome, forward->result, error);
    if (!unpack_reply(outcome, &forward->ingest->reply, error))
        return false;
    unpack_receipt(outcome, forward->ingest);
    return true;
}
