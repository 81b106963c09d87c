/* Runs that no mark causes: for a clock trigger, or a watermark that follows the clock.
 * Each costs a sync, so a flow gets one at once only if it has a timer that is due. */
#include "server/flow/run/runner.h"

#define MAX_INPUT_STREAMS 64
#define FRUITLESS_PAUSE_MS 1000 /* after a run that gave no rows */
#define MAX_TRAILING_MS 60000   /* for a watermark that no flow waits for, but a target's retention may */

static bool is_at_rest(const struct runner *runner)
{
    return runner->engine != NULL && !runner->running && !runner->outdated && !runner_is_stopped(runner) &&
           runner->commit == NULL && runner->engine->call == NULL && runner->engine->progress.phase == PHASE_LIVE;
}

/* Marks each flow that has a later one which a watermark at the clock would make due. */
static void find_awaited(const struct flow_runtime *runtime, struct instant now)
{
    for (size_t i = 0; i < runtime_flow_count(runtime); i++) {
        struct runner *runner = runtime->runners[i];
        runner->awaits_watermark =
            runtime->depths[i] > 0 && is_at_rest(runner) && pipeline_is_due(runner->engine->pipeline, now, now);
        runtime->reached[i] = false;
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < runtime->graph.edge_count; i++) {
            struct flow_edge edge = runtime->graph.edges[i];
            if (!runtime->reached[edge.from] &&
                (runtime->reached[edge.to] || runtime->runners[edge.to]->awaits_watermark))
                grew = runtime->reached[edge.from] = true;
        }
    }
}

static bool is_due(const struct runner *runner, bool awaited, struct instant now)
{
    const struct progress *progress = &runner->engine->progress;
    struct stream_position positions[MAX_INPUT_STREAMS];
    struct instant watermark = INSTANT_BEYOND;

    if (progress->input_count > MAX_INPUT_STREAMS || !runner_stream_positions(runner, positions))
        return false;
    for (uint32_t i = 0; i < progress->input_count; i++)
        watermark = instant_earlier(watermark, positions[i].watermark);
    bool moved = instant_compare(watermark, progress_watermark(progress)) > 0;
    if (instant_compare(now, instant_add_ms(runner->idle_run_at, FRUITLESS_PAUSE_MS)) < 0)
        return false;
    bool trails = instant_compare(now, instant_add_ms(progress->clock, MAX_TRAILING_MS)) >= 0 &&
                  !store_is_unwritten_member(runner->runtime->store);
    /* A timer behind a step that holds its watermark back looks due until that moves, which takes a watermark. */
    return pipeline_is_due(runner->engine->pipeline, moved ? watermark : INSTANT_NEVER, now) ||
           (moved && (awaited || trails));
}

void idle_check(struct flow_runtime *runtime)
{
    struct instant now = runtime_now(runtime);

    find_awaited(runtime, now);
    for (size_t i = 0; i < runtime_flow_count(runtime); i++) {
        struct runner *runner = runtime->runners[i];
        if (is_at_rest(runner) && is_due(runner, runtime->reached[i], now)) {
            runner->wants_idle_run = true;
            runtime_wake(runner);
        }
    }
}
