#include "server/connect/retry.h"

#include "server/connect/payload.h"
#include "server/connect/sink/sink.h"
#include "server/flow/run/retry.h"
#include "store/letters.h"

#define MAX_REINGESTED_LETTERS 10000 /* by one statement, which holds up every other write */

/* The letters of a table, a stream or a source, on their way back in. */
struct retrial {
    struct session *session;
    const struct connector_spec *source; /* or NULL */
    const char *into;                    /* NULL if each row names its own target */
    struct instant newest;
    struct retry_counts counts;
};

static bool take_letter(void *context, struct text reason, struct text payload, bool *taken, struct error *error)
{
    struct retrial *retrial = context;
    struct rejected_letter letter = {flow_session_catalog(retrial->session), retrial->source, retrial->into, reason,
                                     .payload = payload};
    struct ingest ingest = {0};
    struct error why;
    bool ok = true;

    if (retrial->counts.retried == MAX_REINGESTED_LETTERS) {
        error_fill(&why, ERROR_LIMIT, "one statement takes %d letters; run it again", MAX_REINGESTED_LETTERS);
    } else if (payload_decode(&letter, &ingest, &why)) {
        ingest.unfinished = true; /* like the rows of one file, they are not late against each other */
        ingest.newest = retrial->newest;
        ok = letters_ingest(retrial->session, &ingest, letter.options_known, error);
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
    bool ok =
        retrial->counts.retried == 0 || retrial->into == NULL || letters_ingest(retrial->session, &end, false, error);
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
