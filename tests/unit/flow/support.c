#include "tests/unit/flow/support.h"

#include "base/bounds.h"
#include "store/connector_session.h"

struct action {
    struct player *player;
    enum { PUSH, ADVANCE, SET_CLOCK } kind;
    const char *stream;
    const struct batch *rows;
    struct instant time;
    bool ok;
};

static void build(struct player *player)
{
    struct arena arena = {0};
    struct flow_steps steps;
    struct span all;

    if (tokens_scan(text_of(player->flow), &arena, &all, &player->error) != NULL &&
        flow_steps_split(&steps, player->flow, all, &player->error))
        player->pipeline =
            pipeline_new(&steps, store_catalog(player->fixture->store), player->max_state_bytes, &player->error);
    arena_free(&arena);
}

static bool save_model(void *context, struct session *session, const struct script *script, struct span span,
                       struct result *result, struct error *error)
{
    struct connector_statement statement;
    struct arena arena = {0};
    bool ok = connector_statement_read(&statement, script->text.bytes, span, &arena, error) &&
              connector_session_save(session, &statement.spec, false, error);

    (void)context, (void)result;
    arena_free(&arena);
    return ok;
}

void fixture_allow_models(struct fixture *fixture)
{
    connectors_attach(fixture->store, (struct connector_hooks){.run = save_model});
}

void player_start(struct player *player, struct fixture *fixture, const char *flow)
{
    *player = (struct player){fixture, flow, 64 * MIB, .saved = batch_new(2)};
    for (size_t i = 0; i < MAX_PLAYED_TARGETS; i++)
        player->watermarks[i] = INSTANT_NEVER;
    build(player);
}

static void drop_pipeline(struct player *player)
{
    pipeline_free(player->pipeline);
    player->pipeline = NULL;
}

static bool perform(void *context, struct snapshot *snapshot, struct error *error)
{
    struct action *action = context;
    struct pipeline *pipeline = action->player->pipeline;
    struct error *failure = &action->player->error;

    if (snapshot != NULL && snapshot_is_on_loop(snapshot))
        return error_set(error, ERROR_UNAVAILABLE, "flows do not run on the loop");
    pipeline_begin(pipeline, snapshot, DEFAULT_TIMEOUT_MS);
    action->ok = action->kind != SET_CLOCK || pipeline_set_clock(pipeline, action->time, failure);
    for (uint32_t i = 0; action->ok && action->kind != SET_CLOCK && i < pipeline_input_count(pipeline); i++) {
        if (action->stream == NULL || strcmp(action->stream, pipeline_input(pipeline, i)->name) == 0)
            action->ok = action->kind == PUSH
                             ? pipeline_push(pipeline, i, action->rows, 0, action->rows->row_count, failure)
                             : pipeline_advance(pipeline, i, action->time, failure);
    }
    return true;
}

static void act(struct action action)
{
    struct player *player = action.player;
    struct error error;

    if (player->pipeline == NULL)
        return;
    if (pipeline_table_count(player->pipeline) == 0) {
        perform(&action, NULL, &error);
    } else {
        struct request *request = request_new_scan(player->fixture->store, 0, perform, &action, &error);
        REQUIRE(request != NULL);
        request_start(request, NULL, NULL);
        fixture_drain(player->fixture);
    }
    if (!action.ok)
        drop_pipeline(player);
}

void player_push(struct player *player, const char *stream, const struct batch *rows)
{
    act((struct action){player, PUSH, stream, .rows = rows});
}

void player_advance(struct player *player, const char *stream, struct instant watermark)
{
    act((struct action){player, ADVANCE, stream, .time = watermark});
}

void player_set_clock(struct player *player, struct instant now)
{
    act((struct action){player, SET_CLOCK, .time = now});
}

/* Strikes out the rows of `held` that have the key of this one. */
static void strike(struct batch *held, const uint32_t *keys, uint32_t key_count, const struct batch *rows, uint32_t row)
{
    for (uint32_t at = 0; key_count > 0 && at < held->row_count; at++) {
        bool same = true;
        for (uint32_t i = 0; same && i < key_count; i++)
            same = value_compare(batch_get(held, at, keys[i]), batch_get(rows, row, keys[i]), COLLATION_BINARY) == 0;
        if (same)
            held->weights[at] = 0;
    }
}

static void drop_struck(struct batch **rows)
{
    struct batch *kept = batch_new((*rows)->column_count);

    for (uint32_t row = 0; row < (*rows)->row_count; row++) {
        if ((*rows)->weights[row] != 0)
            batch_copy_row(kept, *rows, row);
    }
    batch_release(*rows);
    *rows = kept;
}

static void apply_part(struct player *player, const struct flow_part *part)
{
    const struct flow_target *target = pipeline_target(player->pipeline, part->target);

    REQUIRE(part->target < MAX_PLAYED_TARGETS);
    struct batch **held = &player->targets[part->target];
    *held = *held ? *held : batch_new(target->field_count);
    for (uint32_t row = 0; row < part->rows->row_count; row++) {
        struct instant time;
        strike(*held, target->keys, target->key_count, part->rows, row);
        if (!part->remove)
            batch_copy_row(*held, part->rows, row);
        player->late_rows[part->target] +=
            target->is_stream && batch_get(part->rows, row, target->time_field).kind == VALUE_TEXT &&
            instant_parse(value_bytes(batch_get(part->rows, row, target->time_field)), &time) &&
            instant_compare(time, player->watermarks[part->target]) < 0;
    }
    if (!target->is_stream)
        drop_struck(held);
    player->watermarks[part->target] = instant_later(player->watermarks[part->target], part->watermark);
}

/* Every model answers with its inputs, and refuses a batch that has the number 13. */
static void answer_calls(struct player *player)
{
    struct model_call *call = NULL;
    bool ok = player->pipeline == NULL || pipeline_prepare_call(player->pipeline, &call, &player->error);

    while (ok && call != NULL) {
        call->outcome = memmem(call->lines.bytes, call->lines.size, ":13}", 4) ? CALL_REFUSED : CALL_ANSWERED;
        error_fill(&call->error, ERROR_INVALID, "unlucky");
        buffer_append_byte(&call->answer, '[');
        for (size_t at = 0; at + 1 < call->lines.size; at++)
            buffer_append_byte(&call->answer, (char)(call->lines.bytes[at] == '\n' ? ',' : call->lines.bytes[at]));
        buffer_append_byte(&call->answer, ']');
        ok = pipeline_answer_call(player->pipeline, &player->error) &&
             pipeline_prepare_call(player->pipeline, &call, &player->error);
    }
    if (!ok)
        drop_pipeline(player);
}

void player_take(struct player *player)
{
    struct flow_output output = {0};

    answer_calls(player);
    if (player->pipeline == NULL)
        return;
    REQUIRE(pipeline_take(player->pipeline, &output, &player->error));
    for (size_t i = 0; i < output.part_count; i++)
        apply_part(player, &output.parts[i]);
    for (size_t i = 0; i < output.letters.rejection_count; i++) {
        const struct rejection *letter = &output.letters.rejections[i];
        buffer_printf(&player->letters, "%s%.*s", player->letters.size > 0 ? "; " : "", (int)letter->payload.size,
                      letter->payload.bytes);
        buffer_printf(&player->reasons, "%s;", letter->reason);
    }
    for (uint32_t row = 0; output.state != NULL && row < output.state->row_count; row++)
        batch_copy_row(player->saved, output.state, row);
    flow_output_free(&output);
}

static int compare_records(const void *left, const void *right, void *saved)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = value_compare(batch_get(saved, a, 0), batch_get(saved, b, 0), COLLATION_BINARY);

    return order != 0 ? order : a < b ? -1 : 1;
}

/* Leaves the last value of each key, in order. */
static void compact(struct player *player)
{
    struct batch *all = player->saved;
    uint32_t *order = calloc(all->row_count + 1, sizeof *order);

    REQUIRE(order != NULL);
    for (uint32_t i = 0; i < all->row_count; i++)
        order[i] = i;
    qsort_r(order, all->row_count, sizeof *order, compare_records, all);
    player->saved = batch_new(2);
    for (uint32_t i = 0; i < all->row_count; i++) {
        if ((i + 1 == all->row_count || !batch_rows_identical(all, order[i], all, order[i + 1], 1)) &&
            batch_get(all, order[i], 1).kind != VALUE_NULL)
            batch_copy_row(player->saved, all, order[i]);
    }
    free(order);
    batch_release(all);
}

void player_restart(struct player *player)
{
    player_take(player);
    if (player->pipeline == NULL)
        return;
    drop_pipeline(player);
    compact(player);
    build(player);
    for (uint32_t row = 0; player->pipeline != NULL && row < player->saved->row_count; row++) {
        if (!pipeline_restore(player->pipeline, value_bytes(batch_get(player->saved, row, 0)),
                              value_bytes(batch_get(player->saved, row, 1)), &player->error))
            drop_pipeline(player);
    }
}

void player_stop(struct player *player)
{
    drop_pipeline(player);
    batch_release(player->saved);
    for (size_t i = 0; i < MAX_PLAYED_TARGETS; i++)
        batch_release(player->targets[i]);
    buffer_free(&player->letters);
    buffer_free(&player->reasons);
    buffer_free(&player->text);
}
