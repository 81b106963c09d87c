/* Protobuf on the data port: definitions and their packed rows. Files go to data_load.h. */
#include "base/bounds.h"
#include "base/hash.h"
#include "protocol/rows.h"
#include "server/net/data_load.h"
#include "server/net/data_replies.h"
#include "server/net/ports.h"
#include "store/stream_definition.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_REASON_BYTES 2048           /* of an unreadable record: room for a message and a CSV header */
#define MAX_DEFINITION_BYTES (16 * MIB) /* of a connection */

struct definition {
    const char *into;
    struct field *fields;
    uint32_t field_count;
    bool remove;
    const char *producer; /* or NULL */
    bool unreadable;
    bool failed; /* one of its appends has */
};

/* It outlives its connection until every append is done, since they borrow its definitions. */
struct producer {
    struct peer peer; /* with a NULL connection once that is closed */
    struct arena arena;
    struct hash_table definitions;
    size_t definition_bytes;
    size_t running; /* appends */
    struct data_load load;
};

struct append {
    struct producer *producer;
    struct definition *definition;
    uint64_t id;
};

static void free_if_unused(struct producer *producer)
{
    if (producer->peer.connection != NULL || producer->running > 0)
        return;
    peer_free(&producer->peer);
    hash_free(&producer->definitions);
    arena_free(&producer->arena);
    free(producer);
}

static bool check_fields(const Weir__Wire__Define *define, struct error *error)
{
    if (define->into[0] == '\0')
        return error_set(error, ERROR_INVALID, "a definition needs a target and at least one field");
    if (!data_check_producer(define->producer, error))
        return false;
    if (define->unreadable && (define->n_fields != 2 || define->remove))
        return error_set(error, ERROR_INVALID, "unreadable records have two fields, and delete nothing");
    if (define->n_fields > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "%zu fields are over the limit of %d columns", define->n_fields,
                         MAX_COLUMNS);
    for (size_t i = 0; i < define->n_fields; i++) {
        struct text name = text_of(define->fields[i]->name);
        if (name.size == 0 || !text_is_utf8(name) || (size_t)define->fields[i]->type >= TYPE_COUNT)
            return error_set(error, ERROR_INVALID, "field %zu needs a name in UTF-8 and a known type", i + 1);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (text_is(name, define->fields[earlier]->name))
                return error_set(error, ERROR_INVALID, "the field \"%.*s\" is given twice", TEXT_SHOWN(name));
        }
    }
    return true;
}

/* One without fields takes those of the stream version that it names. */
static bool count_fields(const Weir__Wire__Define *given, const struct table *target, size_t *count,
                         struct error *error)
{
    *count = given->n_fields == 0 && target != NULL && target->version ? target->version->field_count : given->n_fields;
    return *count > 0 ||
           error_set(error, ERROR_INVALID, "a definition needs at least one field, or a NAME:VERSION that is defined");
}

static bool define(struct producer *producer, uint64_t id, const Weir__Wire__Define *given, struct error *error)
{
    struct arena *arena = &producer->arena;
    const struct table *target =
        catalog_find_target(store_catalog(producer->peer.connection->hub->store), text_of(given->into));
    size_t count = 0;

    if (!check_fields(given, error) || !count_fields(given, target, &count, error))
        return false;
    if (hash_find(&producer->definitions, hash_integer(id), NULL, NULL) != NULL)
        return error_set(error, ERROR_CONFLICT, "a definition has this id already");
    if (producer->definition_bytes + producer->peer.frame.size > MAX_DEFINITION_BYTES)
        return error_set(error, ERROR_LIMIT, "the definitions of a connection are limited to 16 MiB");
    producer->definition_bytes += producer->peer.frame.size + sizeof(struct definition) + count * sizeof(struct field);
    struct definition *definition = ARENA_NEW(arena, struct definition, 1);
    struct field *fields = ARENA_NEW(arena, struct field, count);
    if (definition == NULL || fields == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        fields[i] = given->n_fields > 0 ? (struct field){given->fields[i]->name, (enum type)given->fields[i]->type}
                                        : target->fields[i];
        fields[i].name = arena_copy(arena, text_of(fields[i].name));
    }
    *definition = (struct definition){arena_copy(arena, text_of(given->into)),
                                      fields,
                                      (uint32_t)count,
                                      given->remove,
                                      given->producer[0] != '\0' ? arena_copy(arena, text_of(given->producer)) : NULL,
                                      .unreadable = given->unreadable};
    if (arena->failed || !hash_add(&producer->definitions, hash_integer(id), definition))
        return error_no_memory(error);
    peer_send_done(&producer->peer, id);
    return true;
}

static void append_done(struct ingest *ingest)
{
    const struct append *append = ingest->context;
    struct producer *producer = append->producer;

    /* The producer is unknown because its first batch failed, and not because it was forgotten. */
    if (ingest->error.code == ERROR_NOT_FOUND && append->definition->failed)
        ingest->error.code = ERROR_CONFLICT;
    append->definition->failed = append->definition->failed || ingest->error.code == ERROR_UNAVAILABLE;
    if (producer->peer.connection != NULL)
        data_send_receipt(&producer->peer, append->id, ingest);
    ingest_free(ingest);
    producer->running--;
    free_if_unused(producer);
}

/* The reason's start keeps a producer's letter from passing for that of a sink or a flow. */
static bool reject_rows(struct records *records, struct error *error)
{
    struct batch *rows = records->rows;
    char reason[MAX_REASON_BYTES];

    for (uint32_t row = 0; row < rows->row_count; row++) {
        struct value why = batch_get(rows, row, 0), record = batch_get(rows, row, 1);

        if (!value_has_bytes(why) || !value_has_bytes(record))
            return error_set(error, ERROR_INVALID, "an unreadable record and its reason must be TEXT or BLOB");
        snprintf(reason, sizeof reason, "the producer could not read it: %.*s", (int)why.size, why.bytes);
        records_reject(records, (int64_t)row + 1, reason, value_bytes(record));
    }
    batch_release(rows);
    records->rows = NULL;
    records->field_count = 0;
    return !records->arena.failed || error_no_memory(error);
}

static bool read_rows(struct records *records, const struct definition *definition, const Weir__Wire__Rows *rows,
                      struct error *error)
{
    records->fields = definition->fields;
    records->field_count = definition->field_count;
    if ((records->rows = rows_unpack(rows, error)) == NULL)
        return false;
    if (records->rows->row_count > 0 && records->rows->column_count != definition->field_count)
        return error_set(error, ERROR_INVALID, "the rows have %u values each, and their definition %u fields",
                         records->rows->column_count, definition->field_count);
    return !definition->unreadable || reject_rows(records, error);
}

static bool append(struct producer *producer, uint64_t id, const Weir__Wire__Append *given, struct error *error)
{
    struct definition *definition = hash_find(&producer->definitions, hash_integer(given->definition), NULL, NULL);

    if (definition == NULL)
        return error_set(error, ERROR_NOT_FOUND, "this connection has no definition %llu",
                         (unsigned long long)given->definition);
    if (definition->producer != NULL && (given->number == 0 || given->number > INT64_MAX))
        return error_set(error, ERROR_INVALID, "the batches of a producer with an id are numbered from 1");
    struct ingest *ingest = ingest_new(producer->peer.connection->hub->store);
    struct append *context = ingest ? ARENA_NEW(&ingest->records.arena, struct append, 1) : NULL;
    if (!(context ? read_rows(&ingest->records, definition, given->rows, error) : error_no_memory(error))) {
        ingest_free(ingest);
        return false;
    }
    *context = (struct append){producer, definition, id};
    ingest->into = definition->into;
    ingest->remove = definition->remove;
    ingest->producer = definition->producer;
    ingest->number = given->number;
    ingest->reject_refused = true;
    ingest->origin = producer;
    ingest->done = append_done;
    ingest->context = context;
    producer->running++;
    ingest_start(ingest);
    return true;
}

static void take(struct producer *producer, const Weir__Wire__Request *request)
{
    struct error error;
    bool ok = true;

    if (request->body_case == WEIR__WIRE__REQUEST__BODY_APPEND)
        ok = append(producer, request->id, request->append, &error);
    else if (request->body_case == WEIR__WIRE__REQUEST__BODY_DEFINE)
        ok = define(producer, request->id, request->define, &error);
    else if (request->body_case == WEIR__WIRE__REQUEST__BODY_LOAD)
        ok = data_load_start(&producer->load, request->id, request->load, &error);
    else if (request->body_case == WEIR__WIRE__REQUEST__BODY_LOAD_DATA)
        ok = data_load_take(&producer->load, request->id, request->load_data, &error);
    else
        peer_send_unsupported(&producer->peer, request, "data");
    if (!ok)
        peer_send_error(&producer->peer, request->id, &error);
}

static void serve(struct connection *connection)
{
    struct producer *producer = connection->state;
    const Weir__Wire__Request *request = NULL;

    while (connection_is_open(connection) && producer->load.waiting_id == 0 && connection_has_room(connection) &&
           (connection_input(connection).size == 0 || connection_may_ingest(connection)) &&
           (request = peer_next_request(&producer->peer)) != NULL)
        take(producer, request);
    if (connection->ended && connection_input(connection).size == 0 && producer->running == 0 &&
        producer->load.waiting_id == 0)
        connection_finish(connection);
}

static void *open_producer(struct connection *connection)
{
    struct producer *producer = calloc(1, sizeof *producer);

    if (producer != NULL)
        *producer = (struct producer){{connection, .role = ROLE_WRITE}, .load.peer = &producer->peer};
    return producer;
}

static void closed(struct connection *connection)
{
    struct producer *producer = connection->state;

    data_load_end(&producer->load);
    producer->peer.connection = NULL;
    free_if_unused(producer);
}

/* A producer may be quiet for as long as it likes. */
static struct burden burden(const struct connection *connection)
{
    const struct producer *producer = connection->state;

    return (struct burden){.is_busy = producer->definitions.count > 0 || producer->load.bulk != NULL};
}

const struct protocol data_frames = {open_producer, serve, closed, false, peer_refuse_connection, burden};
