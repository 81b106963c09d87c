/* The rows of weir_flows, in the order of FLOW_CENSUS_COLUMNS. */
#include "base/json.h"
#include "server/flow/run/form.h"
#include "server/flow/run/runner.h"

#include <inttypes.h>

#define NOTABLE_WAIT_NS NS_PER_SECOND

static bool waits_for_model(const struct runner *runner)
{
    return runner->waits_since_ns != 0 &&
           (runner->port == NULL || clock_steady_ns() - runner->waits_since_ns >= NOTABLE_WAIT_NS);
}

static const char *state_of(const struct runner *runner)
{
    if (runner->flow->paused)
        return "paused";
    if (runner->error[0] != '\0')
        return runner->failed ? "failed" : "retrying";
    if (waits_for_model(runner) || (runner->known && runner->facts.phase == PHASE_WAITING))
        return "waiting";
    return runner->has_committed && runner->facts.phase != PHASE_LIVE ? "history" : "running";
}

static const char *last_error_of(const struct runner *runner, struct error *room)
{
    if (runner->error[0] != '\0')
        return runner->error;
    if (waits_for_model(runner)) {
        error_fill(room, ERROR_UNAVAILABLE, "it waits for the model \"%s\", which %s", runner->engine->call->model,
                   runner->port != NULL ? "has yet to answer" : "is not running");
        return room->message;
    }
    return runner->loss.code != ERROR_NONE ? runner->loss.message : NULL;
}

static void count_rows_behind(struct runner *runner)
{
    int64_t rows = runner->behind_since_ns == 0 || !runner->known ? 0 : runner_count_unread(runner);

    runner->rows_behind = rows >= 0 ? rows : runner->rows_behind;
}

/* In seconds, and 0 only if nothing is left to do. */
static double lag_of(const struct runner *runner)
{
    if (runner->behind_since_ns == 0 || runner->runtime->stands_by ||
        (runner_is_stopped(runner) && runner->rows_behind == 0 && runner->facts.phase == PHASE_LIVE))
        return 0;
    int64_t ms = (clock_steady_ns() - runner->behind_since_ns) / NS_PER_MS + 1;
    return (double)ms / 1000;
}

static size_t append_steps(const struct runner *runner, struct buffer *json)
{
    size_t state_bytes = 0;

    buffer_append_byte(json, '[');
    for (uint32_t i = 0; i < runner->text.steps.count; i++) {
        struct step_report report = i < runner->facts.step_count ? runner->facts.steps[i] : (struct step_report){0};
        buffer_append_string(json, i > 0 ? ",{" : "{");
        flow_form_append_step(runner->text.steps.steps[i], json);
        buffer_printf(json, ",\"rows_in\":%" PRIu64 ",\"rows_out\":%" PRIu64 ",\"state_bytes\":%zu}", report.rows_in,
                      report.rows_out, report.state_bytes);
        state_bytes += report.state_bytes;
    }
    buffer_append_byte(json, ']');
    return state_bytes;
}

static void append_names(const char *const *names, uint32_t count, struct buffer *json)
{
    buffer_append_byte(json, '[');
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_string(json, i > 0 ? "," : "");
        json_append_string(json, text_of(names[i]));
    }
    buffer_append_byte(json, ']');
}

static struct value optional_text(const char *string)
{
    return string ? value_text(text_of(string)) : value_null();
}

static void add_flow(struct runner *runner, struct batch *rows)
{
    const struct flow_definition *flow = runner->flow;
    const struct flow_options *options = &runner->text.statement.options;
    struct buffer steps = {0}, inputs = {0}, targets = {0};
    char watermark[INSTANT_TEXT_BYTES];
    struct error wait;
    size_t state_bytes = append_steps(runner, &steps);

    count_rows_behind(runner);
    append_names(flow->inputs, flow->input_count, &inputs);
    append_names(flow->targets, flow->target_count, &targets);
    const struct value values[] = {
        optional_text(flow->name),
        optional_text(state_of(runner)),
        instant_is_valid(runner->facts.watermark) ? value_text(instant_format(runner->facts.watermark, watermark))
                                                  : value_null(),
        value_real(lag_of(runner)),
        value_integer(runner->rows_behind),
        value_integer((int64_t)runner->facts.late_rows),
        value_integer((int64_t)state_bytes),
        optional_text(last_error_of(runner, &wait)),
        value_text(buffer_text(&inputs)),
        value_text(buffer_text(&targets)),
        value_text(buffer_text(&steps)),
        optional_text(options->json),
        optional_text(flow->text),
        optional_text(options->description),
        optional_text(options->meta),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        batch_put(rows, values[i]);
    batch_end_row(rows, flow->id, 1);
    rows->failed = rows->failed || steps.failed || inputs.failed || targets.failed;
    buffer_free(&steps);
    buffer_free(&inputs);
    buffer_free(&targets);
}

void listing_add_flows(void *context, struct batch *rows)
{
    const struct flow_runtime *runtime = context;

    rows->failed = rows->failed || runtime->out_of_step;
    for (size_t i = 0; i < runtime_flow_count(runtime); i++)
        add_flow(runtime->runners[i], rows);
}

bool flow_runtime_append_samples(const struct flow_runtime *runtime, struct text name, struct buffer *json,
                                 struct error *error)
{
    const struct flow_definition *flow = runtime->catalog ? catalog_find_flow(runtime->catalog, name) : NULL;

    if (flow == NULL)
        return error_set(error, ERROR_NOT_FOUND, "no such flow: %.*s", TEXT_SHOWN(name));
    if (runtime->stands_by) {
        error_set(error, ERROR_CONFLICT, "this node is not its cluster's writer, which alone runs flows");
        return error_hint(error, "weir_nodes has the writer's address");
    }
    const struct runner *runner = runtime->runners[flow - runtime->catalog->flows];
    bool loading = runner->running && runner->run.loads; /* a worker is building the pipeline */
    if (runner->engine != NULL && !runner->outdated && !loading && runner->engine->pipeline != NULL)
        pipeline_append_samples(runner->engine->pipeline, json);
    else
        buffer_append_string(json, "[]");
    return true;
}
