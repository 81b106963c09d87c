#include "server/connect/retry.h"

#include "protocol/formats/json_reader.h"
#include "protocol/formats/lines.h"
#include "server/connect/sink/sink.h"
#include "server/flow/run/retry.h"
#include "store/letters.h"

#define MAX_REINGESTED_LETTERS 50000 /* by one statement, which holds up every other write */

/* The letters of a table, a stream or a source, on their way back in. */
struct retrial {
    struct session *session;
    const struct connector_spec *source; /* or NULL */
    const char *into;                    /* NULL if each row names its own target */
    struct instant newest;
    struct retry_counts counts;
};

static struct input_target find_target(const struct retrial *retrial, const char *name)
{
    return ingest_target(catalog_find_target(flow_session_catalog(retrial->session), text_of(name)));
}

static void look_up(void *context, const char *name, struct input_target *target)
{
    *target = find_target(context, name);
}

/* The store writes a row that it rejects with its columns' names and values. A decoder leaves it as it was sent. */
static bool is_as_sent(struct text reason)
{
    const char *unreadable = "\": cannot read \"";

    return memmem(reason.bytes, reason.size, unreadable, strlen(unreadable)) != NULL;
}

static bool needs_message(const struct connector_option *option)
{
    struct text path = text_of(option->value);

    return text_starts_with(text_of(option->name), "field.") &&
           (text_in(path, "topic key") || text_starts_with(path, "topic[") || text_starts_with(path, "header."));
}

/* The payload is one record, so `records` does not apply. NULL on failure. */
static struct decoder *new_decoder(const struct connector_spec *source, struct arena *arena, struct error *why)
{
    size_t most = source ? source->option_count : 0, count = 0;
    struct input_option *options = ARENA_NEW(arena, struct input_option, most + 1);

    if (options == NULL) {
        (void)error_no_memory(why);
        return NULL;
    }
    for (size_t i = 0; i < most; i++) {
        const struct connector_option *option = &source->options[i];
        if (needs_message(option)) {
            error_fill(why, ERROR_INVALID, "%.80s needs a part of the message that a letter lacks", option->name);
            return NULL;
        }
        if (input_option_exists(option->name) && !text_in(text_of(option->name), "records encoding complete"))
            options[count++] = (struct input_option){option->name, option->value};
    }
    return decoder_new(options, count, why);
}

static bool decode_object(struct retrial *retrial, struct text reason, struct text payload, struct ingest *ingest,
                          struct error *why)
{
    struct input_target target = find_target(retrial, retrial->into);
    struct arena arena = {0};
    struct decoder *decoder = new_decoder(is_as_sent(reason) ? retrial->source : NULL, &arena, why);
    size_t consumed = 0;
    bool ok = decoder != NULL && decoder_read(decoder, payload, true, &target, &ingest->records, &consumed, why);

    ingest->into = retrial->into;
    ingest->remove = text_starts_with(reason, "cannot delete: ");
    decoder_free(decoder);
    arena_free(&arena);
    return ok;
}

static bool decode_line(struct retrial *retrial, struct text payload, struct ingest *ingest, struct error *why)
{
    struct line_run run = {0};
    size_t consumed = 0;
    bool ok = lines_read(payload, &(int64_t){0}, look_up, retrial, &run, &consumed, why);

    *ingest = (struct ingest){run.into, run.remove, .records = run.records};
    return ok;
}

static bool decode(struct retrial *retrial, struct text reason, struct text payload, struct ingest *ingest,
                   struct error *why)
{
    struct json_reader json = {.listed_depth = 1, .max_items = 8};
    bool is_object = json_read(&json, payload, why) == JSON_OK && json.items[0].kind == JSON_OBJECT;
    bool names_target = is_object && json_member(&json, json.items, "into") && json_member(&json, json.items, "row");

    json_reader_free(&json);
    if (!is_object)
        return error_set(why, ERROR_INVALID,
                         "its payload is no JSON object, and a piece of a file cannot be read alone");
    if (!names_target && retrial->into == NULL)
        return error_set(why, ERROR_INVALID, "its payload names no target");
    if (!(names_target ? decode_line(retrial, payload, ingest, why)
                       : decode_object(retrial, reason, payload, ingest, why)))
        return false;
    if (ingest->records.rejection_count > 0)
        return error_set(why, ERROR_INVALID, "%s", ingest->records.rejections[0].reason);
    return (ingest->records.rows != NULL && ingest->records.rows->row_count > 0) ||
           error_set(why, ERROR_INVALID, "its payload holds no row");
}

static bool take_letter(void *context, struct text reason, struct text payload, bool *taken, struct error *error)
{
    struct retrial *retrial = context;
    struct ingest ingest = {0};
    struct error why;
    bool ok = true;

    if (retrial->counts.retried == MAX_REINGESTED_LETTERS) {
        error_fill(&why, ERROR_LIMIT, "one statement takes %d letters; run it again", MAX_REINGESTED_LETTERS);
    } else if (decode(retrial, reason, payload, &ingest, &why)) {
        ingest.unfinished = true; /* like the rows of one file, they are not late against each other */
        ingest.newest = retrial->newest;
        ok = letters_ingest(retrial->session, &ingest, error);
        why = ingest.error;
        *taken = ok && why.code == ERROR_NONE;
    }
    if (*taken)
        retrial->newest = ingest.newest;
    else if (retrial->counts.kept++ == 0)
        retrial->counts.first_trouble = why;
    retrial->counts.retried += *taken;
    records_free(&ingest.records);
    return ok;
}

static bool reingest(struct retrial *retrial, const char *origin, struct error *error)
{
    if (!letters_take(retrial->session, origin, take_letter, retrial, error))
        return false;
    struct ingest end = {retrial->into, .newest = retrial->newest};
    bool ok = retrial->counts.retried == 0 || retrial->into == NULL || letters_ingest(retrial->session, &end, error);
    records_free(&end.records);
    return ok;
}

static bool give_result(const struct retrial *retrial, struct result *result, struct error *error)
{
    static const struct field columns[] = {{"retried", TYPE_LONG}, {"kept", TYPE_LONG}, {"reason", TYPE_TEXT}};

    result->columns = arena_take(&result->arena, sizeof columns);
    result->rows = batch_new(COUNT_OF(columns));
    if (result->columns == NULL || result->rows == NULL)
        return error_no_memory(error);
    memcpy(result->columns, columns, sizeof columns);
    result->column_count = COUNT_OF(columns);
    result->changes = retrial->counts.retried;
    batch_put(result->rows, value_integer(retrial->counts.retried));
    batch_put(result->rows, value_integer(retrial->counts.kept));
    batch_put(result->rows,
              retrial->counts.kept > 0 ? value_text(text_of(retrial->counts.first_trouble.message)) : value_null());
    batch_end_row(result->rows, 0, 1);
    return !result->rows->failed || error_no_memory(error);
}

static bool refuse_name(const struct catalog *catalog, const struct definition_head *head, struct error *error)
{
    struct suggestion suggestion = {.wanted = text_of(head->name)};

    for (size_t i = 0; i < catalog->connector_count; i++)
        suggestion_offer(&suggestion, catalog->connectors[i]->spec.name);
    for (size_t i = 0; i < catalog->flow_count; i++)
        suggestion_offer(&suggestion, catalog->flows[i].name);
    for (size_t i = 0; i < catalog->count; i++)
        suggestion_offer(&suggestion, catalog->tables[i]->name);
    return definition_refuse_name(head, "sink, source, model, flow, stream or table", suggestion.best, error);
}

bool retry_dead_letters(struct session *session, const struct catalog *catalog, const struct definition_head *head,
                        struct result *result, struct error *error)
{
    struct text name = text_of(head->name);
    const struct connector_definition *sink = catalog_find_connector(catalog, CONNECTOR_SINK, name);
    const struct connector_definition *source = catalog_find_connector(catalog, CONNECTOR_SOURCE, name);
    const struct flow_definition *flow = catalog_find_flow(catalog, name);
    bool takes_rows = source != NULL || catalog_find_target(catalog, name) != NULL;
    struct retrial retrial = {session, source ? &source->spec : NULL, source ? source->spec.into : head->name,
                              .newest = INSTANT_NEVER};
    int64_t sent = 0;

    if (sink == NULL && flow == NULL && !takes_rows && catalog_find_connector(catalog, CONNECTOR_MODEL, name) == NULL)
        return refuse_name(catalog, head, error);
    /* A flow's late rows are in their stream already, so they must not be taken for rows of a namesake. */
    if ((flow == NULL && takes_rows && !reingest(&retrial, head->name, error)) ||
        (sink != NULL && !sink_retry(session, sink, &sent, error)) ||
        !flow_retry_letters(session, head->name, &retrial.counts, error))
        return false;
    retrial.counts.retried += sent;
    return give_result(&retrial, result, error);
}
