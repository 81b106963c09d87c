/* SQL, typed requests and backups, from sending to the last reply. */
#include "client/request.h"

#include "client/result.h"
#include "client/statement.h"

#include <inttypes.h>
#include <stdlib.h>

static struct weir_request *request_of(const struct member *member)
{
    return CONTAINER_OF(member, struct weir_request, member);
}

void client_request_tell_done(struct member *member)
{
    struct weir_request *request = request_of(member);

    if (request->on_done != NULL)
        request->on_done(request, request->context);
}

void client_request_succeed(struct weir_request *request)
{
    request->succeeded = true;
    member_stop_awaiting(&request->member);
    client_request_tell_done(&request->member);
}

/* Follows the user's callback for a piece or a chunk, which may have freed the request or closed the client. */
static bool take_verdict(struct weir_request *request, bool wanted, struct error *error)
{
    if (!member_check(&request->member, error))
        return false;
    if (wanted)
        return true;
    weir_request_cancel(request, NULL);
    return error_set(error, ERROR_INTERRUPTED, "the callback refused the rest");
}

static bool take_piece(struct weir_request *request, const Weir__Wire__Result *piece, struct error *error)
{
    if (!result_add_piece(request->result, piece, error))
        return false;
    if (request->on_piece == NULL)
        return true;
    bool wanted = request->on_piece(request->result, !piece->more, request->piece_context);
    result_drop_rows(request->result);
    return take_verdict(request, wanted, error);
}

static bool take_chunk(struct weir_request *request, const Weir__Wire__Chunk *wire, struct error *error)
{
    const struct weir_chunk chunk = {wire->data.len > 0 ? (const char *)wire->data.data : "", wire->data.len,
                                     wire->total_size};
    Weir__Wire__Result summary = WEIR__WIRE__RESULT__INIT;

    request->chunk_bytes += chunk.size;
    if (!wire->more && request->chunk_bytes != chunk.total_size)
        return error_set(error, ERROR_INVALID, "the server sent %" PRIu64 " bytes of a copy of %" PRIu64,
                         request->chunk_bytes, chunk.total_size);
    summary.seq = wire->seq;
    summary.stale = wire->stale;
    return result_add_piece(request->result, &summary, error) &&
           take_verdict(request, request->on_chunk(&chunk, request->piece_context), error);
}

static bool take_reply(struct member *member, const Weir__Wire__Reply *reply, struct error *error)
{
    struct weir_request *request = request_of(member);
    bool is_backup = request->on_chunk != NULL;

    if (reply->body_case != (is_backup ? WEIR__WIRE__REPLY__BODY_CHUNK : WEIR__WIRE__REPLY__BODY_RESULT))
        return true;
    if (is_backup ? !take_chunk(request, reply->chunk, error) : !take_piece(request, reply->result, error))
        return false;
    if (is_backup ? !reply->chunk->more : !reply->result->more)
        client_request_succeed(request);
    return true;
}

void client_request_destroy(struct member *member)
{
    weir_result_free(request_of(member)->result);
    free(request_of(member));
}

struct weir_request *client_request_new(struct weir_client *client, const struct member_type *type, size_t size,
                                        struct error *error)
{
    struct weir_request *request = calloc(1, size);

    if (request == NULL || (request->result = result_new()) == NULL) {
        free(request);
        error_no_memory(error);
        return NULL;
    }
    member_init(&request->member, type, client);
    return request;
}

static struct weir_request *send_new(struct weir_client *client, Weir__Wire__Request *message, struct error *error)
{
    static const struct member_type type = {
        .reply = take_reply, .failed = client_request_tell_done, .destroy = client_request_destroy};
    struct weir_request *request = client_request_new(client, &type, sizeof *request, error);

    if (request == NULL || member_ask(&request->member, message, error))
        return request;
    weir_request_free(request);
    return NULL;
}

/* Sends the statement if it was `filled`, and frees it. Otherwise *failure says why it was not. */
static struct weir_request *start(struct weir_client *client, struct statement *statement, bool filled,
                                  struct error *failure, struct weir_error *error)
{
    struct weir_request *request = filled ? send_new(client, &statement->request, failure) : NULL;

    statement_free(statement);
    return request ? request : report_null(error, failure);
}

struct weir_request *weir_request_query(struct weir_client *client, const struct weir_query *query,
                                        struct weir_error *error)
{
    struct statement statement;
    struct error failure;
    struct weir_request *request =
        start(client, &statement, statement_query(&statement, query, &failure), &failure, error);

    if (request != NULL) {
        request->on_piece = query->on_piece;
        request->piece_context = query->context;
    }
    return request;
}

struct weir_request *weir_request_insert(struct weir_client *client, const struct weir_insert *insert,
                                         struct weir_error *error)
{
    struct statement statement;
    struct error failure;

    return start(client, &statement, statement_insert(&statement, insert, &failure), &failure, error);
}

struct weir_request *weir_request_update(struct weir_client *client, const struct weir_update *update,
                                         struct weir_error *error)
{
    struct statement statement;
    struct error failure;

    return start(client, &statement, statement_update(&statement, update, &failure), &failure, error);
}

struct weir_request *weir_request_delete(struct weir_client *client, const struct weir_delete *deletion,
                                         struct weir_error *error)
{
    struct statement statement;
    struct error failure;

    return start(client, &statement, statement_delete(&statement, deletion, &failure), &failure, error);
}

struct weir_request *weir_request_retrieve(struct weir_client *client, const struct weir_retrieve *retrieve,
                                           struct weir_error *error)
{
    struct statement statement;
    struct error failure;

    return start(client, &statement, statement_retrieve(&statement, retrieve, &failure), &failure, error);
}

static bool check_backup(const struct weir_backup *backup, struct error *error)
{
    return CHECK_RESERVED(backup, error) &&
           (backup->on_chunk != NULL || error_set(error, ERROR_INVALID, "a backup needs on_chunk"));
}

struct weir_request *weir_request_backup(struct weir_client *client, const struct weir_backup *backup,
                                         struct weir_error *error)
{
    Weir__Wire__Request message = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Backup body = WEIR__WIRE__BACKUP__INIT;
    struct error failure;

    message.body_case = WEIR__WIRE__REQUEST__BODY_BACKUP;
    message.backup = &body;
    message.timeout_ms = backup->timeout_ms;
    struct weir_request *request = check_backup(backup, &failure) ? send_new(client, &message, &failure) : NULL;
    if (request == NULL)
        return report_null(error, &failure);
    request->on_chunk = backup->on_chunk;
    request->piece_context = backup->context;
    return request;
}

void weir_request_on_done(struct weir_request *request, void (*on_done)(struct weir_request *request, void *context),
                          void *context)
{
    request->on_done = on_done;
    request->context = context;
}

bool weir_request_is_done(const struct weir_request *request)
{
    return request->succeeded || request->member.error.code != ERROR_NONE;
}

bool weir_request_cancel(struct weir_request *request, struct weir_error *error)
{
    static const struct error cancelled = {.code = ERROR_UNAVAILABLE, .message = "the request was cancelled"};
    struct member *member = &request->member;
    struct error failure;

    if (weir_request_is_done(request))
        return true;
    member->cancelled = true;
    if (member->parcel == NULL && !request->local)
        return link_send_cancel(&member->client->link, member->id, &failure) || report_failure(error, &failure);
    outbox_leave(&member->client->reconnect.outbox, member, true);
    member_fail_later(member, &cancelled);
    return true;
}

static bool has_succeeded(const struct member *member)
{
    return request_of(member)->succeeded;
}

struct weir_result *weir_request_finish(struct weir_request *request, struct weir_error *error)
{
    struct weir_client *client = request->member.client;
    struct weir_result *result = NULL;
    struct error failure;

    client_enter(client);
    if (member_wait(&request->member, has_succeeded, &failure)) {
        result = request->result;
        request->result = NULL;
    } else {
        weir_request_cancel(request, NULL);
    }
    weir_request_free(request);
    client_leave(client);
    return result ? result : report_null(error, &failure);
}

void weir_request_free(struct weir_request *request)
{
    if (request != NULL)
        member_release(&request->member);
}
