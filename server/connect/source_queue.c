/* What a source has taken from its receiver and not yet stored. */
#include "base/bounds.h"
#include "server/connect/source.h"

#include <stdlib.h>

#define MAX_QUEUED_BYTES (4 * MIB)
#define MAX_TOTAL_BYTES (64 * MIB) /* past it, only sources that hold nothing take more */

static size_t copy_size(const struct parcel *parcel, struct text prefix)
{
    const struct message *message = &parcel->message;
    size_t size = sizeof(struct source_entry) + message->body.size + message->topic.size + message->key.size +
                  prefix.size + parcel->key.size + parcel->value.size;

    for (size_t i = 0; i < message->header_count; i++)
        size += sizeof message->headers[i] + message->headers[i].name.size + message->headers[i].value.size;
    return size;
}

/* Moves *room past the copy. Text that is absent stays so. */
static struct text place(char **room, struct text text)
{
    struct text copy = {text.bytes ? *room : NULL, text.size};

    if (text.bytes != NULL)
        *room = mempcpy(*room, text.bytes, text.size);
    return copy;
}

/* One allocation holds the entry, then its headers, then all text. */
static void copy_parcel(struct source_entry *entry, const struct parcel *parcel, struct text prefix)
{
    const struct message *message = &parcel->message;
    struct message_header *headers = (struct message_header *)(entry + 1);
    char *room = (char *)(headers + message->header_count);

    entry->parcel = *parcel;
    entry->parcel.records = NULL;
    for (size_t i = 0; i < message->header_count; i++) {
        headers[i].name = place(&room, message->headers[i].name);
        headers[i].value = place(&room, message->headers[i].value);
    }
    entry->parcel.message.headers = headers;
    entry->parcel.message.body = place(&room, message->body);
    entry->parcel.message.topic = place(&room, message->topic);
    entry->parcel.message.key = place(&room, message->key);
    entry->parcel.value = place(&room, parcel->value);
    if (parcel->key.size > 0) {
        entry->parcel.key = place(&room, prefix);
        entry->parcel.key.size += place(&room, parcel->key).size;
    }
}

static struct source_entry *add(struct source *source, enum entry_kind kind, const struct parcel *parcel,
                                const char *prefix)
{
    size_t size = copy_size(parcel, text_of(prefix));
    struct source_entry *entry = malloc(size);

    if (entry == NULL)
        return NULL;
    *entry = (struct source_entry){.kind = kind, .bytes = size, .taken_ns = clock_steady_ns()};
    copy_parcel(entry, parcel, text_of(prefix));
    if (parcel->key.size > 0 && !parcel->counted &&
        !source_remember(source, entry->parcel.key, entry->parcel.value, &(struct error){0})) {
        free(entry);
        return NULL;
    }
    if (parcel->records != NULL) {
        entry->records = *parcel->records;
        *parcel->records = (struct records){0};
        entry->bytes += 4 * KIB + (entry->records.rows ? batch_bytes(entry->records.rows) : 0); /* with its arena */
    }
    list_append(&source->queue, &entry->link);
    source->queued_bytes += entry->bytes;
    source->totals->queued_bytes += entry->bytes;
    source_wake(source);
    return entry;
}

static enum entry_kind kind_of(const struct source *source, const struct parcel *parcel)
{
    if (parcel->records != NULL)
        return ENTRY_RECORDS;
    if (source->in_parts || parcel->more || parcel->file || parcel->counted)
        return ENTRY_PART;
    return parcel->message.body.bytes ? ENTRY_MESSAGE : ENTRY_POSITION;
}

/* Only formats of lines name their own targets, so such a file can be cut into messages at line ends. */
static struct source_entry *add_lines(struct source *source, const struct parcel *part)
{
    struct buffer *text = &source->last_line;

    buffer_append(text, part->message.body.bytes, part->message.body.size);
    struct parcel lines = part->more ? (struct parcel){.message = part->message} : *part;
    lines.counted = false;
    lines.message.body = buffer_text(text);
    if (part->more && text->size < MAX_FRAME_BYTES) {
        const char *end = memrchr(lines.message.body.bytes, '\n', text->size);
        lines.message.body.size = end ? (size_t)(end - text->bytes) + 1 : 0;
    }
    size_t size = lines.message.body.size;
    struct source_entry *entry =
        text->failed ? NULL : add(source, size > 0 ? ENTRY_MESSAGE : ENTRY_POSITION, &lines, TRANSPORT_KEY_PREFIX);
    if (part->more)
        buffer_consume(text, size);
    else
        buffer_free(text);
    return entry;
}

static struct source_entry *add_parcel(struct source *source, const struct parcel *parcel)
{
    enum entry_kind kind = kind_of(source, parcel);

    if (kind == ENTRY_RECORDS && !source_shape_records(source, parcel->records))
        return NULL;
    if (kind == ENTRY_PART && source->connector->definition->spec.into == NULL)
        return add_lines(source, parcel);
    return add(source, kind, parcel, TRANSPORT_KEY_PREFIX);
}

void source_refuse_parcels(struct source *source)
{
    struct list unfinished;
    struct error error;

    list_init(&unfinished);
    while (!list_empty(&source->queue) && source_entry_of(source->queue.previous)->parcel.joined) {
        struct list *last = source->queue.previous;
        list_remove(last);
        list_append(&unfinished, last);
    }
    source_drop_entries(source, &unfinished);
    source->refusing = true;
    source->position_known = false;
    error_no_memory(&error);
    source_lost(source, &error, 0);
}

uint64_t source_offer(struct source *source, const struct parcel *parcel)
{
    struct source_entry *entry = source->refusing ? NULL : add_parcel(source, parcel);

    if (entry == NULL) {
        if (parcel->records != NULL)
            records_free(parcel->records);
        source_refuse_parcels(source);
        return 0;
    }
    source->in_parts = parcel->more;
    source->connector->facts.bytes +=
        entry->records.rows ? batch_bytes(entry->records.rows) : parcel->message.body.size;
    return entry->number = ++source->offered;
}

void source_complain(struct source *source, const struct error *why, struct text payload)
{
    struct error reason = *why;

    secrets_scrub(&source->connector->definition->secrets, &reason);
    const struct parcel complaint = {.message = {.body = {payload.bytes ? payload.bytes : "", MIN(payload.size, MIB)},
                                                 .topic = {reason.message, strlen(reason.message) + 1}}};

    source_note(source, why);
    add(source, ENTRY_COMPLAINT, &complaint, "");
}

bool source_queue_state(struct source *source, struct text key, struct text value)
{
    return add(source, ENTRY_POSITION, &(struct parcel){.key = key, .value = value}, "") != NULL;
}

/* A file takes a commit however small it is, so just one waits. */
bool source_is_full(const struct source *source)
{
    bool file_waits = !list_empty(&source->queue) && source_entry_of(source->queue.next)->kind == ENTRY_PART;

    return source->stopping || source->lost || file_waits || source->queued_bytes >= MAX_QUEUED_BYTES ||
           (source->queued_bytes > 0 && source->totals->queued_bytes >= MAX_TOTAL_BYTES) ||
           store_is_full(source->store);
}

bool source_has_room(struct source *source)
{
    bool full = source_is_full(source);

    source->wants_room |= full;
    return !full;
}

void source_requeue_round(struct source *source)
{
    list_splice(&source->round, &source->queue);
    list_splice(&source->queue, &source->round);
}

void source_drop_entries(struct source *source, struct list *entries)
{
    for (struct list *link; (link = list_shift(entries)) != NULL;) {
        struct source_entry *entry = source_entry_of(link);
        source->queued_bytes -= entry->bytes;
        source->totals->queued_bytes -= entry->bytes;
        records_free(&entry->records);
        free(entry);
    }
}
