#include "server/connect/transports/remote.h"

#include "base/hash.h"

#include <stdlib.h>

struct remote_receiver {
    struct remote remote;
    struct remote_tail *tail;
    struct remote_mirror *mirror;
    bool connected;
};

static Weir__Wire__Sql wire_sql(const char *text)
{
    Weir__Wire__Sql sql = WEIR__WIRE__SQL__INIT;

    sql.text = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    return sql;
}

bool remote_ask(struct remote *remote, uint64_t id, struct buffer *sql, struct error *error)
{
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;

    if (buffer_string(sql) == NULL)
        return error_no_memory(error);
    Weir__Wire__Sql body = wire_sql(sql->bytes);
    request.id = id;
    request.body_case = WEIR__WIRE__REQUEST__BODY_SQL;
    request.sql = &body;
    return remote_link_send(remote->link, &request, error);
}

bool remote_watch(struct remote *remote, const char *sql, const char *token, struct error *error)
{
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Open body = WEIR__WIRE__OPEN__INIT;
    Weir__Wire__Sql query = wire_sql(sql);

    body.query = &query;
    body.resume = (char *)token;
    body.durable = true;
    request.id = REMOTE_COLLECTION_ID;
    request.body_case = WEIR__WIRE__REQUEST__BODY_OPEN;
    request.open = &body;
    return remote_link_send(remote->link, &request, error);
}

bool remote_start_records(struct records *records, const struct field *fields, uint32_t count)
{
    records->arena.sparing = true;
    records->field_count = count;
    records->fields = ARENA_NEW(&records->arena, struct field, count);
    for (uint32_t i = 0; records->fields != NULL && i < count; i++)
        records->fields[i] = (struct field){arena_copy(&records->arena, text_of(fields[i].name)), fields[i].type};
    return !records->arena.failed && (records->rows = batch_new(count)) != NULL;
}

struct field *remote_read_columns(Weir__Wire__Column *const *columns, size_t count, struct arena *arena)
{
    struct field *fields = ARENA_NEW(arena, struct field, count + 1);

    for (size_t i = 0; fields != NULL && i < count; i++) {
        unsigned type = (unsigned)columns[i]->type;
        fields[i] = (struct field){arena_copy(arena, text_of(columns[i]->name)),
                                   type < TYPE_COUNT ? (enum type)type : TYPE_ANY};
    }
    return arena->failed ? NULL : fields;
}

bool remote_refuse_reply(struct error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "the other server's reply does not fit the request");
}

static bool replied(void *context, const Weir__Wire__Reply *reply, struct error *error)
{
    struct remote_receiver *receiver = context;
    struct remote *remote = &receiver->remote;
    bool suits = true;

    if (reply->body_case == WEIR__WIRE__REPLY__BODY_WELCOME) {
        remote->seq = reply->welcome->seq;
        remote->cluster = reply->welcome->cluster[0] != '\0' ? hash_text(text_of(reply->welcome->cluster)) : 0;
        return (remote->key_count > 0 || remote_tail_open(remote, &receiver->tail, error)) &&
               (receiver->tail != NULL || remote_mirror_open(remote, &receiver->mirror, error));
    }
    if (reply->id == REMOTE_COLLECTION_ID && !receiver->connected) {
        receiver->connected = true;
        source_connected(remote->source);
    }
    if (receiver->mirror != NULL)
        return reply->body_case != WEIR__WIRE__REPLY__BODY_PUSH ||
               remote_mirror_take(receiver->mirror, reply->push, error);
    return remote_tail_take(receiver->tail, reply, &suits, error) &&
           (suits || remote_mirror_open(remote, &receiver->mirror, error));
}

static void lost(void *receiver, const struct error *why)
{
    source_lost(((struct remote_receiver *)receiver)->remote.source, why, 0);
}

static bool has_room(void *receiver)
{
    return source_has_room(((struct remote_receiver *)receiver)->remote.source);
}

static void resume(void *receiver)
{
    remote_link_resume(((struct remote_receiver *)receiver)->remote.link);
}

static void close_receiver(void *context)
{
    struct remote_receiver *receiver = context;

    remote_link_close(receiver->remote.link);
    remote_tail_free(receiver->tail);
    remote_mirror_free(receiver->mirror);
    arena_free(&receiver->remote.arena);
    free(receiver);
}

static const char *make_query(const struct destination *destination, struct arena *arena)
{
    const char *query = connector_option(destination->spec, "query");
    struct buffer sql = {0};

    if (query != NULL)
        return query;
    buffer_append_string(&sql, "SELECT * FROM ");
    buffer_append_name(&sql, destination->address->path);
    query = sql.failed ? NULL : arena_copy(arena, buffer_text(&sql));
    buffer_free(&sql);
    return query;
}

static bool set_up(struct remote_receiver *receiver, const struct destination *destination, struct error *error)
{
    struct remote *remote = &receiver->remote;

    remote->arena.sparing = true;
    remote->into = destination->spec->into;
    remote->query = make_query(destination, &remote->arena);
    remote->key = source_target_key(remote->source, &remote->arena, &remote->key_count);
    if (remote->query == NULL || remote->key == NULL)
        return error_no_memory(error);
    remote->subject = hash_text(text_of(destination->address->url));
    remote->link = remote_link_open(destination, (struct remote_listener){replied, lost, has_room, receiver}, error);
    return remote->link != NULL;
}

static void *open_receiver(const struct destination *destination, struct source *source, struct error *error)
{
    struct remote_receiver *receiver = calloc(1, sizeof *receiver);

    if (receiver == NULL) {
        error_no_memory(error);
        return NULL;
    }
    receiver->remote.source = source;
    if (set_up(receiver, destination, error))
        return receiver;
    close_receiver(receiver);
    return NULL;
}

static bool check_trust(const struct destination *destination, struct error *error)
{
    const char *ca = connector_option(destination->spec, "ca");

    if (ca == NULL)
        return true;
    if (!remote_link_is_secure(destination->address))
        return error_set(error, ERROR_INVALID, "`ca` is for TLS, which needs an address that starts with weirs://");
    struct tls_context *context = tls_client_context(ca, error);
    tls_context_free(context);
    return context != NULL;
}

static bool check(const struct destination *destination, struct error *error)
{
    const struct address *address = destination->address;
    bool is_source = destination->spec->kind == CONNECTOR_SOURCE, has_name = address->path[0] != '\0';

    if (address->host[0] == '\0' || address->query[0] != '\0' || (!is_source && !has_name))
        return error_set(error, ERROR_INVALID, "the address of another Weir is weir://HOST:PORT/NAME");
    if (is_source && has_name == (connector_option(destination->spec, "query") != NULL)) {
        error_set(error, ERROR_INVALID, "a source on another Weir needs either a name in its address or a query");
        return error_hint(error, "write 'weir://HOST:PORT/ticks', or 'weir://HOST:PORT' WITH (query = 'SELECT ...')");
    }
    if (address->password != NULL && strpbrk(address->password, "\r\n") != NULL)
        return error_set(error, ERROR_INVALID, "a token has no line end in it");
    if (!check_trust(destination, error))
        return false;
    return !is_source || destination->spec->into != NULL ||
           error_set(error, ERROR_INVALID, "a source on another Weir needs INTO");
}

static const struct receiver_type remote_receiver_type = {
    .options = "query password ca", .open = open_receiver, .resume = resume, .close = close_receiver};

const struct transport remote_transport = {"weir weirs", check, &remote_receiver_type, &remote_sender};
