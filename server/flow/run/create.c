/* CREATE [OR REPLACE] FLOW */
#include "server/flow/run/engine.h"
#include "server/flow/run/graph.h"
#include "server/flow/run/statements.h"

#include <stdlib.h>
#include <strings.h>

struct creation {
    struct flow_edit *edit;
    struct flow_steps steps;
    struct pipeline *pipeline;
    struct flow_definition flow;
    struct progress progress;
};

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

static bool describe(struct creation *creation, struct error *error)
{
    const struct pipeline *pipeline = creation->pipeline;
    struct arena *arena = &creation->edit->arena;
    struct flow_definition *flow = &creation->flow;
    const char **inputs = ARENA_NEW(arena, const char *, pipeline_input_count(pipeline));
    const char **targets = ARENA_NEW(arena, const char *, pipeline_target_count(pipeline));
    struct buffer sql = {0};

    flow_statement_append(&creation->edit->statement, &sql);
    flow->text = sql.failed ? NULL : arena_copy(arena, buffer_text(&sql));
    buffer_free(&sql);
    if (inputs == NULL || targets == NULL || flow->text == NULL)
        return error_no_memory(error);
    flow->inputs = inputs;
    flow->targets = targets;
    for (uint32_t i = 0; i < pipeline_input_count(pipeline); i++) {
        if (flow_find_input(flow, pipeline_input(pipeline, i)->name) < 0)
            inputs[flow->input_count++] = pipeline_input(pipeline, i)->name;
    }
    qsort((void *)inputs, flow->input_count, sizeof *inputs, compare_names);
    for (uint32_t i = 0; i < pipeline_target_count(pipeline); i++)
        targets[flow->target_count++] = pipeline_target(pipeline, i)->name;
    return true;
}

static bool refuse_cycle(const struct creation *creation, const char *target, const char *input,
                         const struct flow_definition *through, struct error *error)
{
    struct span step = creation->steps.steps[creation->steps.count - 1];
    const struct token *token = step.end - 1;

    while (token > step.first && !token_spells(token, text_of(target)))
        token--;
    if (through == NULL)
        error_set(error, ERROR_INVALID, "that makes a cycle: the flow reads \"%s\" itself", target);
    else
        error_set(error, ERROR_INVALID, "that makes a cycle: the flow \"%s\" brings rows of \"%s\" back to \"%s\"",
                  through->name, target, input);
    error_context(error, "step %u (%.*s)", creation->steps.count, TEXT_SHOWN(step.first->text));
    error_hint(error, "write to another stream");
    return definition_blame(&creation->edit->statement.head, token, error);
}

/* Takes the flow that is being replaced out of the graph. */
static void leave_out(struct flow_graph *graph, size_t index)
{
    size_t kept = 0;

    for (size_t i = 0; i < graph->edge_count; i++) {
        if (graph->edges[i].from != index && graph->edges[i].to != index)
            graph->edges[kept++] = graph->edges[i];
    }
    graph->edge_count = kept;
}

static bool check_target(const struct creation *creation, const struct flow_graph *graph, size_t replaced,
                         const char *target, struct error *error)
{
    const struct catalog *catalog = creation->edit->catalog;
    bool *reached = ARENA_NEW(&creation->edit->arena, bool, catalog->flow_count + 1);

    if (reached == NULL)
        return error_no_memory(error);
    if (flow_find_input(&creation->flow, target) >= 0)
        return refuse_cycle(creation, target, target, NULL, error);
    for (size_t i = 0; i < catalog->flow_count; i++)
        reached[i] = i != replaced && flow_find_input(&catalog->flows[i], target) >= 0;
    flow_graph_spread(graph, reached);
    for (size_t i = 0; i < catalog->flow_count; i++) {
        const char *input = reached[i] ? flow_link(&catalog->flows[i], &creation->flow) : NULL;
        if (input != NULL)
            return refuse_cycle(creation, target, input, &catalog->flows[i], error);
    }
    return true;
}

static bool check_cycles(const struct creation *creation, const struct flow_definition *old, struct error *error)
{
    size_t replaced = old ? (size_t)(old - creation->edit->catalog->flows) : SIZE_MAX;
    struct flow_graph graph = {0};
    bool ok = flow_graph_build(&graph, creation->edit->catalog) || error_no_memory(error);

    leave_out(&graph, replaced);
    for (uint32_t i = 0; ok && i < creation->flow.target_count; i++)
        ok = check_target(creation, &graph, replaced, creation->flow.targets[i], error);
    flow_graph_free(&graph);
    return ok;
}

bool flow_check_cycles(struct flow_edit *edit, const struct flow_steps *steps, struct pipeline *pipeline,
                       struct error *error)
{
    struct creation creation = {edit, *steps, pipeline, .flow = {.name = edit->statement.head.name}};

    return describe(&creation, error) &&
           check_cycles(&creation, catalog_find_flow(edit->catalog, text_of(creation.flow.name)), error);
}

static bool create_targets(const struct creation *creation, struct error *error)
{
    for (uint32_t i = 0; i < pipeline_target_count(creation->pipeline); i++) {
        const struct flow_target *of = pipeline_target(creation->pipeline, i);
        struct new_target target = {of->name,        of->fields, of->field_count, of->is_stream, of->time_field,
                                    of->holds_panes, of->keys,   of->key_count,   of->may_widen, of->units};
        if (of->table == NULL && !flow_session_create_target(creation->edit->session, &target, error))
            return error_context(error, "step %u cannot make \"%s\"", creation->steps.count, of->name);
    }
    return true;
}

static bool note_widths(struct creation *creation, struct error *error)
{
    struct progress *progress = &creation->progress;

    progress->input_width_count = pipeline_input_count(creation->pipeline);
    progress->table_width_count = pipeline_table_count(creation->pipeline);
    progress->input_widths = ARENA_NEW(&creation->edit->arena, uint32_t, progress->input_width_count);
    progress->table_widths = ARENA_NEW(&creation->edit->arena, uint32_t, progress->table_width_count + 1);
    if (progress->input_widths == NULL || progress->table_widths == NULL)
        return error_no_memory(error);
    for (uint32_t i = 0; i < progress->input_width_count; i++)
        progress->input_widths[i] = pipeline_input(creation->pipeline, i)->column_count;
    for (uint32_t i = 0; i < progress->table_width_count; i++)
        progress->table_widths[i] = pipeline_table(creation->pipeline, i)->column_count;
    return true;
}

/* An input that `old` lacks starts where its stream is now, and is as far into its history as the others. */
static bool place_inputs(struct creation *creation, const struct progress *old, bool *same, struct error *error)
{
    struct progress *progress = &creation->progress;
    struct history_place read = {old->phase == PHASE_LIVE ? INSTANT_BEYOND : old->passed, 0};
    uint64_t ordinal = 0;
    bool keeps_any = false;

    progress->input_count = creation->flow.input_count;
    progress->inputs = ARENA_NEW(&creation->edit->arena, struct input_progress, progress->input_count);
    if (progress->inputs == NULL)
        return error_no_memory(error);
    *same = old->input_count == progress->input_count;
    for (uint32_t i = 0; i < progress->input_count; i++) {
        const struct input_progress *kept = progress_input(old, creation->flow.inputs[i]);
        struct input_progress added = {creation->flow.inputs[i], .watermark = INSTANT_NEVER, .place = read,
                                       .replay_end = {old->replay_passed, 0}};
        if (kept == NULL && !flow_edit_catch_up(creation->edit, &added, &ordinal, error))
            return false;
        progress->inputs[i] = kept ? *kept : added;
        *same = *same && kept != NULL;
        keeps_any = keeps_any || kept != NULL;
    }
    progress->ordinal = keeps_any ? progress->ordinal : ordinal;
    return true;
}

static bool start(struct creation *creation, struct error *error)
{
    struct progress *progress = &creation->progress;
    bool starts_now = creation->edit->statement.options.starts_now;
    bool same = false, waits = false;

    if (!place_inputs(creation, &(struct progress){0}, &same, error) || !note_widths(creation, error) ||
        (!starts_now && !flow_edit_must_wait(creation->edit, &creation->flow, &waits, error)))
        return false;
    progress->signature = pipeline_state_signature(creation->pipeline);
    progress->clock = flow_session_now(creation->edit->session);
    progress_start_history(progress, INSTANT_NEVER, false);
    progress->phase = waits ? PHASE_WAITING : PHASE_HISTORY;
    for (uint32_t i = 0; starts_now && i < progress->input_count; i++) {
        progress->inputs[i].first_rowid = progress->inputs[i].next_rowid;
        progress->inputs[i].place = HISTORY_END;
    }
    return true;
}

/* Columns that its inputs have gained change the signature. If they reach no target, the flow does without them and
 * keeps its state, which retention may have made the only record of old rows. */
static bool keep_widths(struct creation *creation, const struct progress *old, bool *kept, struct error *error)
{
    struct progress *progress = &creation->progress;
    struct flow_text text = {.steps = creation->steps};
    struct error why;
    struct pipeline *narrow = engine_build_pipeline(&text, old, creation->edit->catalog, SIZE_MAX, &why);
    bool ok = narrow != NULL || why.code != ERROR_UNAVAILABLE;

    *kept = narrow != NULL && pipeline_state_signature(narrow) == old->signature;
    for (uint32_t i = 0; *kept && i < pipeline_target_count(narrow); i++)
        *kept = pipeline_target(narrow, i)->field_count == pipeline_target(creation->pipeline, i)->field_count;
    for (uint32_t i = 0; *kept && i < MIN(progress->input_width_count, old->input_width_count); i++)
        progress->input_widths[i] = MIN(progress->input_widths[i], old->input_widths[i]);
    for (uint32_t i = 0; *kept && i < MIN(progress->table_width_count, old->table_width_count); i++)
        progress->table_widths[i] = MIN(progress->table_widths[i], old->table_widths[i]);
    pipeline_free(narrow);
    arena_free(&text.arena);
    if (!ok)
        *error = why;
    return ok;
}

static bool check_replayable(const struct creation *creation, const struct progress *old, struct error *error)
{
    struct instant dropped;
    bool cuts_open_window = false;

    if (!flow_find_cut(creation->edit, creation->pipeline, old, &dropped, &cuts_open_window, error))
        return false;
    if (!cuts_open_window || old->signature == 0)
        return true;
    error_set(error, ERROR_CONFLICT,
              "retention has dropped rows of its open windows, so other steps cannot rebuild them");
    return error_hint(error, "keep the steps up to the last window as they are, or DROP the flow and create it again");
}

static bool go_on(struct creation *creation, struct error *error)
{
    uint64_t signature = pipeline_state_signature(creation->pipeline);
    struct progress old;
    bool same = false;

    if (!flow_edit_read_progress(creation->edit, creation->flow.name, &old, error))
        return false;
    creation->progress = old;
    if (!place_inputs(creation, &old, &same, error) || !note_widths(creation, error) ||
        (same && signature != old.signature && !keep_widths(creation, &old, &same, error)))
        return false;
    if (same)
        return true;
    if (!check_replayable(creation, &old, error))
        return false;
    progress_start_replay(&creation->progress, signature);
    return flow_session_clear_state(creation->edit->session, creation->flow.name, false, error);
}

bool flow_create(struct flow_edit *edit, const struct flow_definition *old, struct error *error)
{
    const struct flow_statement *statement = &edit->statement;
    struct creation creation = {edit, .flow = {old ? old->name : statement->head.name, .paused = old && old->paused}};

    if (old != NULL && statement->head.conditional)
        return true;
    if (old != NULL && !statement->head.replaces) {
        error_set(error, ERROR_CONFLICT, "the flow \"%s\" already exists", old->name);
        error_hint(error, "CREATE OR REPLACE FLOW changes it, and goes on from where it is");
        return definition_blame(&statement->head, statement->head.name_token, error);
    }
    if (old == NULL && edit->catalog->flow_count >= MAX_FLOWS)
        return error_set(error, ERROR_LIMIT, "a server may have at most %d flows", MAX_FLOWS);
    bool ok = flow_steps_split(&creation.steps, statement->head.text, statement->body, error) &&
              (creation.pipeline = pipeline_new(&creation.steps, edit->catalog, SIZE_MAX, error)) != NULL &&
              describe(&creation, error) && check_cycles(&creation, old, error) && create_targets(&creation, error) &&
              (old ? go_on(&creation, error) : start(&creation, error)) &&
              flow_edit_save(edit, &creation.flow, &creation.progress, error);
    pipeline_free(creation.pipeline);
    return ok;
}
