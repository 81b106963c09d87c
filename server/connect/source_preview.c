/* A preview is a source with an empty position, whose queue is looked at and never committed. */
#include "server/connect/manager.h"
#include "server/connect/preview.h"
#include "server/connect/sample.h"
#include "server/connect/source.h"
#include "server/connect/statements.h"
#include "server/net/timer.h"

#include <stdlib.h>

#define SHARED_SUBSCRIPTION "$share/"

struct preview {
    struct source source;
    struct connector connector;
    struct source_totals totals;
    struct connector_definition *definition;
    struct catalog *catalog;
    size_t *count; /* of the server's previews */
    struct event *deadline;
    preview_done_fn *done; /* NULL once it was called, or is not wanted */
    void *context;
    struct error trouble;
    bool answered, overdue, freed;

    struct task describing; /* the entry in the source's round */
    struct buffer body;     /* that entry's, after a header that came alone */
    struct buffer json;
    bool busy, telling;
};

static void note_outcome(struct connector *connector, const struct error *trouble)
{
    struct preview *preview = CONTAINER_OF(connector, struct preview, connector);

    preview->answered |= trouble == NULL;
    if (trouble == NULL || preview->source.lost)
        return;
    preview->trouble = *trouble;
    preview->trouble.code = ERROR_UNAVAILABLE; /* the other side's refusal is not this server's */
    secrets_scrub(&preview->definition->secrets, &preview->trouble);
}

static const struct table *target_of(const struct preview *preview)
{
    const char *into = preview->definition->spec.into;

    return into ? catalog_find_target(preview->catalog, text_of(into)) : NULL;
}

/* Of a message that held no row. */
static bool may_be_header(struct text body)
{
    return body.size > 0 && strchr("{[<", body.bytes[0]) == NULL && memchr(body.bytes, '\n', body.size - 1) == NULL;
}

static void describe(struct task *task)
{
    struct preview *preview = CONTAINER_OF(task, struct preview, describing);
    const struct source_entry *entry = source_entry_of(preview->source.round.next);
    struct sample sample = {.message = entry->parcel.message,
                            .is_message = entry->kind == ENTRY_MESSAGE,
                            .partial = entry->parcel.more,
                            .options = preview->source.options,
                            .option_count = preview->source.option_count,
                            .table = target_of(preview)};

    buffer_clear(&preview->json);
    buffer_append_string(&preview->json, "{\"answered\":true");
    if (entry->kind == ENTRY_RECORDS) {
        sample_describe_records(&entry->records, sample.table, &preview->json);
        preview->telling = entry->records.rows != NULL && entry->records.rows->row_count > 0;
        return;
    }
    buffer_append(&preview->body, sample.message.body.bytes, MIN(sample.message.body.size, MAX_SAMPLE_BYTES + 1));
    sample.message.body = buffer_text(&preview->body);
    preview->telling = sample_describe(&sample, true, &preview->json) || !sample.is_message;
    preview->json.failed |= preview->body.failed;
    if (may_be_header(sample.message.body))
        buffer_append_byte(&preview->body, '\n');
    else
        buffer_clear(&preview->body);
}

static void described(struct task *task)
{
    struct preview *preview = CONTAINER_OF(task, struct preview, describing);

    preview->busy = false;
    source_drop_entries(&preview->source, &preview->source.round);
    source_wake(&preview->source);
}

/* A transport may wait for its own state to be stored. Once a message has come, nothing is called stored. */
static void take_entries(struct preview *preview)
{
    struct source *source = &preview->source;
    uint64_t passed = 0;

    for (struct list *link; !preview->busy && (link = list_shift(&source->queue)) != NULL;) {
        const struct source_entry *entry = source_entry_of(link);
        list_append(&source->round, link);
        preview->busy = entry->kind != ENTRY_POSITION && entry->kind != ENTRY_COMPLAINT;
        if (preview->busy) {
            workers_submit(store_options(source->store)->workers, &preview->describing);
        } else {
            passed = MAX(passed, entry->number);
            source_drop_entries(source, &source->round);
        }
    }
    if (source->lost)
        return;
    if (passed > 0 && !preview->busy && preview->json.size == 0 && source->type->stored != NULL)
        source->type->stored(source->receiver, passed);
    if (source->wants_room && !preview->busy) {
        source->wants_room = false;
        source->type->resume(source->receiver);
    }
}

static void close_receiver(struct source *source)
{
    source->stopping = true;
    if (source->receiver != NULL)
        source->type->close(source->receiver);
    source->receiver = NULL;
    source_drop_entries(source, &source->queue);
}

static void answer(struct preview *preview)
{
    preview_done_fn *done = preview->done;
    bool failed = preview->source.lost && !preview->telling;

    close_receiver(&preview->source); /* so its port is free for the source that is saved next */
    if (preview->json.size == 0) {
        buffer_printf(&preview->json, "{\"answered\":%s", preview->answered ? "true" : "false");
        sample_describe_records(&(struct records){0}, target_of(preview), &preview->json);
    }
    buffer_append_string(&preview->json, "}\n");
    if (preview->json.failed)
        failed = !error_no_memory(&preview->trouble);
    preview->done = NULL;
    done(preview->context, buffer_text(&preview->json), failed ? &preview->trouble : NULL);
}

static void destroy(struct preview *preview)
{
    struct source *source = &preview->source;

    close_receiver(source);
    if (preview->deadline != NULL)
        event_free(preview->deadline);
    source_clear(source);
    buffer_free(&preview->body);
    buffer_free(&preview->json);
    connector_definition_release(preview->definition);
    catalog_release(preview->catalog);
    --*preview->count;
    manager_let_go(preview->connector.site->manager);
    free(preview);
}

static void advance(struct task *task)
{
    struct preview *preview = CONTAINER_OF(task, struct preview, source.advancing);

    if (!preview->busy && preview->done != NULL && !preview->telling && !preview->overdue)
        take_entries(preview);
    if (preview->busy)
        return;
    if (preview->freed)
        destroy(preview);
    else if (preview->done != NULL && (preview->telling || preview->overdue || preview->source.lost))
        answer(preview);
}

void preview_hurry(struct preview *preview)
{
    preview->overdue = true;
    source_wake(&preview->source);
}

static void time_is_up(evutil_socket_t fd, short events, void *preview)
{
    (void)fd, (void)events;
    preview_hurry(preview);
}

void preview_free(struct preview *preview)
{
    preview->freed = true;
    preview->done = NULL;
    source_wake(&preview->source);
}

/* Takes out what would make a broker hand this reader messages that are meant for another, or remember it. */
static bool stand_aside(struct connector_definition *definition, struct address *address, struct error *error)
{
    struct connector_spec *spec = &definition->spec;
    struct connector_option *options = ARENA_NEW(&definition->arena, struct connector_option, spec->option_count + 2);
    size_t count = 0;

    if (options == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < spec->option_count; i++) {
        if (!text_in(text_of(spec->options[i].name), "client_id session qos queue group"))
            options[count++] = spec->options[i];
    }
    if (text_in(text_of(address->scheme), "mqtt mqtts")) {
        const char *filter = text_starts_with(text_of(address->path), SHARED_SUBSCRIPTION)
                                 ? strchr(address->path + strlen(SHARED_SUBSCRIPTION), '/')
                                 : NULL;
        address->path = filter ? filter + 1 : address->path;
        options[count++] = (struct connector_option){.name = "session", .value = "0s"};
        options[count++] = (struct connector_option){.name = "qos", .value = "0"};
    }
    spec->options = options;
    spec->option_count = count;
    spec->into = spec->into ? spec->into : spec->name;
    return true;
}

static bool set_up(struct preview *preview, struct text sql, bool restricted, int64_t wait_ms, struct error *error)
{
    struct site *site = preview->connector.site;
    struct source *source = &preview->source;
    struct connector_definition *definition = preview->definition =
        connector_draft(preview->catalog, sql, restricted, error);

    preview->connector.definition = definition;
    if (definition == NULL)
        return false;
    if (!source_define(site, NULL, definition, NULL, error) || !source_read_spec(source, &definition->spec, error)) {
        secrets_scrub(&definition->secrets, error);
        return false;
    }
    source->backoff = evtimer_new(site->hub->base, time_is_up, preview);
    preview->deadline = evtimer_new(site->hub->base, time_is_up, preview);
    if (source->backoff == NULL || preview->deadline == NULL || !timer_set(preview->deadline, wait_ms))
        return error_no_memory(error);
    return stand_aside(definition, &source->addresses[0], error);
}

static void *make_count(struct site *site, struct error *error)
{
    size_t *count = calloc(1, sizeof *count);

    (void)site;
    if (count == NULL)
        error_no_memory(error);
    return count;
}

struct preview *preview_start(struct site *site, struct text sql, bool restricted, int64_t wait_ms,
                              preview_done_fn *done, void *context, struct error *error)
{
    static const struct shared_type count_type = {make_count, free};
    size_t *count = site_shared(site, &count_type, error);
    struct preview *preview = count && *count < MAX_PREVIEWS ? calloc(1, sizeof *preview) : NULL;

    if (preview == NULL) {
        if (count != NULL && *count >= MAX_PREVIEWS)
            error_fill(error, ERROR_LIMIT, "the limit is %d previews at once", MAX_PREVIEWS);
        else
            error_no_memory(error);
        return NULL;
    }
    struct source *source = &preview->source;
    preview->connector = (struct connector){.site = site, .report = note_outcome};
    preview->catalog = catalog_retain(store_catalog(site->hub->store));
    preview->describing = (struct task){.run = describe, .done = described};
    preview->count = count;
    preview->done = done;
    preview->context = context;
    source->connector = &preview->connector;
    source->store = site->hub->store;
    source->totals = &preview->totals;
    source->advancing.done = advance;
    list_init(&source->queue);
    list_init(&source->round);
    ++*count;
    manager_hold(site->manager);
    if (!set_up(preview, sql, restricted, wait_ms, error)) {
        destroy(preview);
        return NULL;
    }
    source_open_receiver(source);
    return preview;
}
