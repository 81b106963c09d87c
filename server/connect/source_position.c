/* A source's stored state. The key "address" holds a hash of the first address, in hex, and the transport's keys hold
 * only for that address. It is compared at the start, and not by the statement that replaces the source, because the
 * old source goes on storing what it had taken. */
#include "server/connect/source.h"
#include "store/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ADDRESS_KEY "address"

/* Its bytes follow it. */
struct stored_entry {
    struct text key, value;
};

static bool has_key(const void *item, const void *key)
{
    return text_equal(((const struct stored_entry *)item)->key, *(const struct text *)key);
}

static struct stored_entry *find(const struct source *source, struct text key)
{
    return hash_find(&source->position, hash_text(key), has_key, &key);
}

bool source_remember(void *context, struct text key, struct text value, struct error *error)
{
    struct source *source = context;
    struct stored_entry *entry = find(source, key);

    if (entry != NULL)
        hash_remove(&source->position, hash_text(key), entry);
    free(entry);
    if (value.bytes == NULL)
        return true;
    entry = malloc(sizeof *entry + key.size + value.size);
    if (entry == NULL || !hash_add(&source->position, hash_text(key), entry)) {
        free(entry);
        return error_no_memory(error);
    }
    char *bytes = (char *)(entry + 1);
    entry->key = (struct text){memcpy(bytes, key.bytes, key.size), key.size};
    entry->value = (struct text){memcpy(bytes + key.size, value.bytes, value.size), value.size};
    return true;
}

void source_forget_position(struct source *source)
{
    for (size_t i = 0; i < source->position.capacity; i++)
        free(source->position.slots[i].item);
    hash_free(&source->position);
    source->position_known = false;
}

struct text source_recall(struct source *source, struct text key)
{
    struct buffer whole = {0};

    buffer_append_string(&whole, TRANSPORT_KEY_PREFIX);
    buffer_append(&whole, key.bytes, key.size);
    const struct stored_entry *entry = find(source, buffer_text(&whole));
    if (whole.failed) /* the receiver would go on as if it had no position */
        source_refuse_parcels(source);
    buffer_free(&whole);
    return entry ? entry->value : (struct text){0};
}

bool source_recall_all(struct source *source, connector_entry_fn *take, void *context, struct error *error)
{
    const size_t skipped = strlen(TRANSPORT_KEY_PREFIX);

    for (size_t i = 0; i < source->position.capacity; i++) {
        const struct stored_entry *entry = source->position.slots[i].item;
        if (entry != NULL && text_starts_with(entry->key, TRANSPORT_KEY_PREFIX) &&
            !take(context, (struct text){entry->key.bytes + skipped, entry->key.size - skipped}, entry->value, error))
            return false;
    }
    return true;
}

/* Queues the removal of what was stored for another address. The receiver opens once that is done. */
static bool claim_for_address(struct source *source)
{
    const struct stored_entry *stored = find(source, text_of(ADDRESS_KEY));
    char hash[17];

    (void)snprintf(hash, sizeof hash, "%016" PRIx64, hash_text(text_of(source->addresses[0].url)));
    if (stored != NULL && text_equal(stored->value, text_of(hash)))
        return true;
    struct hash_table outdated = source->position;
    bool queued = true;
    source->position = (struct hash_table){0};
    for (size_t i = 0; i < outdated.capacity; i++) {
        struct stored_entry *entry = outdated.slots[i].item;
        queued = queued && (entry == NULL || source_queue_state(source, entry->key, (struct text){0}));
        free(entry);
    }
    hash_free(&outdated);
    return queued && source_queue_state(source, text_of(ADDRESS_KEY), text_of(hash));
}

static bool scan(void *context, struct snapshot *snapshot, struct error *error)
{
    struct source *source = context;

    return connector_read_state(snapshot, source->update.id, source_remember, source, error);
}

static void loaded(void *context, struct result *result, const struct error *error)
{
    struct source *source = context;
    struct error no_memory;

    (void)result;
    error_no_memory(&no_memory);
    source->loading = NULL;
    turn_end(source->turns, &source->turn);
    source->position_known = error == NULL && claim_for_address(source);
    if (!source->position_known)
        source_lost(source, error ? error : &no_memory, 0);
    source_wake(source);
}

static void turn_begun(struct turn *turn)
{
    struct source *source = CONTAINER_OF(turn, struct source, turn);

    request_start(source->loading, loaded, source);
}

void source_load_position(struct source *source)
{
    struct error error;

    source_forget_position(source);
    if ((source->loading = request_new_file_scan(source->store, 0, scan, source, &error)) == NULL)
        source_lost(source, &error, 0);
    else
        turn_ask(source->turns, &source->turn, turn_begun);
}

static bool entry_has_key(const void *item, const void *key)
{
    return text_equal(((const struct source_entry *)item)->parcel.key, *(const struct text *)key);
}

static bool gather(struct source *source, struct text suffix)
{
    struct hash_table seen = {0};
    struct buffer value = {0};
    bool ok = true;

    for (struct list *link = source->round.previous; ok && link != &source->round; link = link->previous) {
        const struct parcel *parcel = &source_entry_of(link)->parcel;
        if (parcel->key.size == 0 || hash_find(&seen, hash_text(parcel->key), entry_has_key, &parcel->key) != NULL)
            continue;
        buffer_clear(&value);
        buffer_append(&value, parcel->value.bytes, parcel->value.size);
        buffer_append(&value, suffix.bytes, suffix.size);
        batch_put(source->state, value_blob(parcel->key));
        batch_put(source->state, parcel->value.bytes ? value_blob(buffer_text(&value)) : value_null());
        batch_end_row(source->state, 0, 1);
        ok = !value.failed && hash_add(&seen, hash_text(parcel->key), source_entry_of(link));
    }
    hash_free(&seen);
    buffer_free(&value);
    return ok && !source->state->failed;
}

bool source_attach_position(struct source *source, struct ingest *ingest, struct text suffix, struct error *error)
{
    if (!source_check_term(source, error))
        return false;
    batch_release(source->state);
    if ((source->state = batch_new(2)) == NULL || !gather(source, suffix))
        return error_no_memory(error);
    source->moved = source->update;
    source->moved.state = source->state->row_count > 0 ? source->state : NULL;
    ingest->update = &source->moved;
    return true;
}

void source_keep_position(struct source *source)
{
    struct error error;

    for (uint32_t row = 0; source->state != NULL && row < source->state->row_count; row++) {
        struct value value = batch_get(source->state, row, 1);
        if (source_remember(source, value_bytes(batch_get(source->state, row, 0)),
                            value.kind == VALUE_NULL ? (struct text){0} : value_bytes(value), &error))
            continue;
        source->position_known = false;
        source_lost(source, &error, 0);
    }
    batch_release(source->state);
    source->state = NULL;
}
