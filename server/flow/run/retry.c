#include "server/flow/run/retry.h"

#include "server/flow/steps/call.h"
#include "store/letters.h"

#include <stdio.h>

#define CALL_MARK " (CALL): "

struct retrial {
    const struct flow_definition *flow;
    const char *model; /* NULL for any */
    struct retry_counts *counts;
    struct batch *entries;
    struct buffer key, value;
};

/* A reason starts with "step N (CALL): " and CALL_REASON. */
static bool is_of_call(struct text reason, const char *model)
{
    char start[sizeof(struct error)] = CALL_MARK;
    size_t at = strlen("step ");

    if (!text_starts_with(reason, "step "))
        return false;
    while (at < reason.size && text_is_digit(reason.bytes[at]))
        at++;
    if (model != NULL)
        snprintf(start, sizeof start, CALL_MARK CALL_REASON, model);
    return text_starts_with((struct text){reason.bytes + at, reason.size - at}, start);
}

/* The keys sort in the order of the letters, since each statement leaves the flow with a later generation. */
static bool take(void *context, struct text reason, struct text payload, bool *taken, struct error *error)
{
    struct retrial *retrial = context;
    bool of_call = is_of_call(reason, retrial->model) && retrial->flow->model_count > 0;

    *taken = of_call && batch_bytes(retrial->entries) < MAX_RETRIED_BYTES;
    if (!*taken && (of_call || retrial->model == NULL) && retrial->counts->kept++ == 0)
        error_fill(&retrial->counts->first_trouble, ERROR_INVALID, "%s",
                   of_call ? "one statement takes 64 MiB of letters for a flow; run it again"
                           : "a flow retries only the letters of CALL; REBUILD FLOW takes in the other rows");
    if (!*taken)
        return true;
    retrial->key.size = retrial->value.size = 0;
    buffer_append_byte(&retrial->key, (char)FLOW_RETRY_KEY);
    encode_integer(&retrial->key, (int64_t)retrial->flow->generation);
    encode_integer(&retrial->key, retrial->entries->row_count);
    encode_value(&retrial->value, value_text(reason));
    encode_value(&retrial->value, value_text(payload));
    batch_put(retrial->entries, value_blob(buffer_text(&retrial->key)));
    batch_put(retrial->entries, value_blob(buffer_text(&retrial->value)));
    batch_end_row(retrial->entries, 0, 1);
    return !(retrial->key.failed || retrial->value.failed || retrial->entries->failed) || error_no_memory(error);
}

static bool retry_flow(struct session *session, const struct flow_definition *flow, const char *model,
                       struct retry_counts *counts, struct error *error)
{
    struct retrial retrial = {flow, model, counts, .entries = batch_new(2)};
    bool ok =
        (retrial.entries != NULL || error_no_memory(error)) && letters_take(session, flow->name, take, &retrial, error);

    if (ok && retrial.entries->row_count > 0) {
        counts->retried += retrial.entries->row_count;
        ok = flow_session_add_state(session, flow->name, retrial.entries, error) &&
             flow_session_save(session, flow, NULL, error);
    }
    batch_release(retrial.entries);
    buffer_free(&retrial.key);
    buffer_free(&retrial.value);
    return ok;
}

bool flow_retry_letters(struct session *session, const char *name, struct retry_counts *counts, struct error *error)
{
    struct catalog *catalog = catalog_retain(flow_session_catalog(session));
    bool ok = true;

    for (size_t i = 0; ok && i < catalog->flow_count; i++) {
        const struct flow_definition *flow = &catalog->flows[i];
        bool named = text_is(text_of(name), flow->name);
        if (named || flow_calls_model(flow, name))
            ok = retry_flow(session, flow, named ? NULL : name, counts, error);
    }
    catalog_release(catalog);
    return ok;
}

static bool forget(void *context, struct text reason, struct text payload, bool *taken, struct error *error)
{
    (void)context, (void)payload, (void)error;
    *taken = is_of_call(reason, NULL);
    return true;
}

bool flow_forget_letters(struct session *session, const struct flow_definition *flow, struct error *error)
{
    return flow->model_count == 0 || letters_take(session, flow->name, forget, NULL, error);
}
