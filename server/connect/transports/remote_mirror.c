/* Follows a collection of another Weir. A row's identity is its key in the target; or without one, a hash of all of it.
 * After a reset, identities tell which rows of the snapshot are stored already, and which have gone meanwhile.
 *
 * Besides its members, the state has "token", the one to resume with; "columns", a byte for the type and the name and a
 * NUL for each; and "key", the target and the names that the identities were made from. */
#include "server/connect/transports/remote.h"
#include "server/connect/transports/remote_roster.h"

#include <stdlib.h>

struct remote_mirror {
    struct remote *remote;
    struct roster roster;
    struct arena arena; /* of the columns and the row */
    struct field *columns, *key_fields;
    uint32_t *key_columns;
    struct value *row;
    uint32_t column_count;
    bool in_snapshot;
    struct buffer scratch;
    struct records run; /* the rows that are not offered yet */
    bool run_removes;
};

/* Ends a commit that members' entries have begun. */
static void offer(struct remote_mirror *mirror, struct parcel parcel)
{
    if (mirror->run.rows != NULL) {
        mirror->run.arena.failed |= mirror->run.rows->failed;
        parcel.records = &mirror->run;
        parcel.remove = mirror->run_removes;
    }
    source_offer(mirror->remote->source, &parcel);
}

static bool begin_row(struct remote_mirror *mirror, bool removes, struct error *error)
{
    if (mirror->run.rows != NULL && mirror->run_removes != removes)
        offer(mirror, (struct parcel){.joined = true});
    mirror->run_removes = removes;
    return mirror->run.rows != NULL ||
           remote_start_records(&mirror->run, removes ? mirror->key_fields : mirror->columns,
                                removes ? mirror->remote->key_count : mirror->column_count) ||
           error_no_memory(error);
}

/* Each value is its kind, then eight bytes of its number or its size, most significant first, then its bytes. */
static struct text identity_of_row(struct remote_mirror *mirror)
{
    struct buffer *identity = &mirror->scratch;
    uint32_t key_count = mirror->remote->key_count;

    buffer_clear(identity);
    for (uint32_t i = 0; i < (key_count > 0 ? key_count : mirror->column_count); i++) {
        struct value value = mirror->row[key_count > 0 ? mirror->key_columns[i] : i];
        uint64_t number = htobe64(value_has_bytes(value) ? value.size : (uint64_t)value.integer);
        buffer_append_byte(identity, (char)value.kind);
        buffer_append(identity, &number, sizeof number);
        if (value_has_bytes(value))
            buffer_append(identity, value.bytes, value.size);
    }
    if (key_count == 0 && !identity->failed) {
        uint64_t hash = htobe64(hash_text(buffer_text(identity)));
        buffer_clear(identity);
        buffer_append(identity, &hash, sizeof hash);
    }
    return buffer_text(identity);
}

static bool take_value(struct text *identity, struct value *value)
{
    uint64_t number = 0;

    if (identity->size < 1 + sizeof number || (unsigned char)identity->bytes[0] > VALUE_BLOB)
        return false;
    memcpy(&number, identity->bytes + 1, sizeof number);
    *value = (struct value){.kind = (enum value_kind)identity->bytes[0], .integer = (int64_t)be64toh(number)};
    *identity = (struct text){identity->bytes + 1 + sizeof number, identity->size - 1 - sizeof number};
    if (!value_has_bytes(*value))
        return true;
    if (be64toh(number) > identity->size)
        return false;
    value->size = (uint32_t)be64toh(number);
    value->bytes = identity->bytes;
    *identity = (struct text){identity->bytes + value->size, identity->size - value->size};
    return true;
}

static bool leave(void *context, struct member *member, struct error *error)
{
    struct remote_mirror *mirror = context;
    struct text identity = member->identity;
    struct value value;

    if (mirror->remote->key_count > 0) {
        if (!begin_row(mirror, true, error))
            return false;
        for (uint32_t i = 0; i < mirror->remote->key_count; i++)
            batch_put(mirror->run.rows, take_value(&identity, &value) ? value : value_null());
        batch_end_row(mirror->run.rows, 0, 1);
    }
    roster_remove(&mirror->roster, member);
    return true;
}

static bool store_row(struct remote_mirror *mirror, struct error *error)
{
    if (!begin_row(mirror, false, error))
        return false;
    for (uint32_t i = 0; i < mirror->column_count; i++)
        batch_put(mirror->run.rows, mirror->row[i]);
    batch_end_row(mirror->run.rows, 0, 1);
    return true;
}

/* Of several rows with one key, the latest stands for it. */
static bool enter(struct remote_mirror *mirror, uint64_t id, struct error *error)
{
    struct roster *roster = &mirror->roster;
    struct text identity = identity_of_row(mirror);
    struct member *old = roster_find_id(roster, id);
    bool keyed = mirror->remote->key_count > 0;

    if (mirror->scratch.failed)
        return error_no_memory(error);
    if (old != NULL && text_equal(old->identity, identity))
        return !keyed || store_row(mirror, error);
    if (old != NULL && !leave(mirror, old, error))
        return false;
    struct member *alike = roster_find_identity(roster, identity);
    if (alike != NULL && !keyed && !alike->current)
        return roster_set_id(roster, alike, id, error);
    return begin_row(mirror, false, error) &&
           (alike != NULL && keyed ? roster_set_id(roster, alike, id, error)
                                   : roster_add(roster, id, identity, error)) &&
           store_row(mirror, error);
}

static bool find_key_column(struct remote_mirror *mirror, uint32_t part, struct error *error)
{
    for (uint32_t column = 0; column < mirror->column_count; column++) {
        if (text_is(text_of(mirror->columns[column].name), mirror->remote->key[part])) {
            mirror->key_columns[part] = column;
            mirror->key_fields[part] = mirror->columns[column];
            return true;
        }
    }
    error_set(error, ERROR_INVALID, "the query has no column \"%s\" for the target's key", mirror->remote->key[part]);
    return error_hint(error, "select it, or name its column with field.NAME");
}

static bool set_columns(struct remote_mirror *mirror, struct text stored, struct error *error)
{
    struct arena *arena = &mirror->arena;
    uint32_t key_count = mirror->remote->key_count;

    arena_reset(arena);
    const char *text = arena_copy(arena, stored);
    mirror->column_count = 0;
    mirror->columns = ARENA_NEW(arena, struct field, stored.size / 2 + 1);
    mirror->row = ARENA_NEW(arena, struct value, stored.size / 2 + 1);
    mirror->key_fields = ARENA_NEW(arena, struct field, key_count + 1);
    mirror->key_columns = ARENA_NEW(arena, uint32_t, key_count + 1);
    if (arena->failed)
        return error_no_memory(error);
    for (size_t at = 0; at + 1 < stored.size; at += strlen(text + at + 1) + 2)
        mirror->columns[mirror->column_count++] =
            (struct field){text + at + 1, (unsigned char)text[at] < TYPE_COUNT ? (enum type)text[at] : TYPE_ANY};
    for (uint32_t part = 0; part < key_count; part++) {
        if (!find_key_column(mirror, part, error))
            return false;
    }
    return true;
}

static bool reset(struct remote_mirror *mirror, const Weir__Wire__Push *push, struct error *error)
{
    struct buffer *columns = &mirror->scratch;

    buffer_clear(columns);
    for (size_t i = 0; i < push->n_columns; i++) {
        buffer_append_byte(columns, (char)push->columns[i]->type);
        buffer_append(columns, push->columns[i]->name, strlen(push->columns[i]->name) + 1);
    }
    if (columns->failed)
        return error_no_memory(error);
    if (!set_columns(mirror, buffer_text(columns), error))
        return false;
    offer(mirror, (struct parcel){.key = text_of("token"), .joined = true});
    offer(mirror, (struct parcel){.key = text_of("columns"), .value = buffer_text(columns), .joined = true});
    roster_outdate(&mirror->roster);
    mirror->in_snapshot = true;
    return true;
}

static bool take_changes(struct remote_mirror *mirror, const Weir__Wire__Push *push, struct error *error)
{
    struct rows_reader reader;
    uint32_t rows_left = 0;
    bool ok = rows_reader_init(&reader, push->rows, error);

    if (ok && (push->n_ids != push->operations.len ||
               ((rows_left = reader.row_count) > 0 && reader.column_count != mirror->column_count)))
        return remote_refuse_reply(error);
    for (size_t i = 0; ok && i < push->n_ids; i++) {
        struct member *member = roster_find_id(&mirror->roster, push->ids[i]);
        if (push->operations.data[i] == OPERATION_DELETE) {
            ok = member == NULL || leave(mirror, member, error);
            continue;
        }
        if (rows_left-- == 0)
            return remote_refuse_reply(error);
        for (uint32_t column = 0; column < mirror->column_count; column++)
            mirror->row[column] = rows_reader_next(&reader);
        ok = enter(mirror, push->ids[i], error);
    }
    return ok;
}

bool remote_mirror_take(struct remote_mirror *mirror, const Weir__Wire__Push *push, struct error *error)
{
    bool ok = (!push->reset || reset(mirror, push, error)) && take_changes(mirror, push, error);

    if (ok && !push->more && mirror->in_snapshot) {
        mirror->in_snapshot = false;
        ok = roster_visit_outdated(&mirror->roster, leave, mirror, error);
    }
    if (ok && !push->more)
        offer(mirror, (struct parcel){.key = text_of("token"), .value = text_of(push->token)});
    else
        offer(mirror, (struct parcel){0});
    return ok;
}

static bool discard(void *roster, struct member *member, struct error *error)
{
    (void)error;
    roster_remove(roster, member);
    return true;
}

/* Identities are of no use once the target has another key, or is another one. */
static bool check_key(struct remote_mirror *mirror, struct error *error)
{
    const struct remote *remote = mirror->remote;
    struct buffer *names = &mirror->scratch;

    buffer_append_name(names, remote->into);
    for (uint32_t i = 0; i < remote->key_count; i++)
        buffer_append_name(names, remote->key[i]);
    if (names->failed)
        return error_no_memory(error);
    struct text stored = source_recall(remote->source, text_of("key"));
    if (stored.bytes != NULL && text_equal_nocase(stored, buffer_text(names)))
        return true;
    roster_outdate(&mirror->roster);
    if (!roster_visit_outdated(&mirror->roster, discard, &mirror->roster, error))
        return false;
    offer(mirror, (struct parcel){.key = text_of("token"), .joined = true});
    offer(mirror, (struct parcel){.key = text_of("key"), .value = buffer_text(names)});
    return true;
}

bool remote_mirror_open(struct remote *remote, struct remote_mirror **opened, struct error *error)
{
    struct remote_mirror *mirror = *opened = calloc(1, sizeof *mirror);

    if (mirror == NULL)
        return error_no_memory(error);
    *mirror = (struct remote_mirror){remote, .roster.source = remote->source, .arena.sparing = true};
    if (!roster_recall(&mirror->roster, error) || !check_key(mirror, error))
        return false;
    struct text token = source_recall(remote->source, text_of("token"));
    const char *resume = token.bytes ? arena_copy(&remote->arena, token) : NULL;
    struct text columns = source_recall(remote->source, text_of("columns"));
    if (resume != NULL && (columns.bytes == NULL || !set_columns(mirror, columns, error)))
        resume = NULL;
    return remote_watch(remote, remote->query, resume, error);
}

void remote_mirror_free(struct remote_mirror *mirror)
{
    if (mirror == NULL)
        return;
    roster_free(&mirror->roster);
    arena_free(&mirror->arena);
    buffer_free(&mirror->scratch);
    records_free(&mirror->run);
    free(mirror);
}
