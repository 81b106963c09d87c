#include "server/flow/run/runner.h"
#include "server/flow/run/statements.h"
#include "store/inspector.h"

#include <stdio.h>
#include <stdlib.h>

#define STOPPING_NS (3 * NS_PER_SECOND)

static void schedule(struct flow_runtime *runtime)
{
    if (!list_linked(&runtime->pump.link))
        workers_defer(store_options(runtime->store)->workers, &runtime->pump);
}

/* A flow that wants more after its slice goes to the back of the line. */
static void pump(struct task *task)
{
    struct flow_runtime *runtime = CONTAINER_OF(task, struct flow_runtime, pump);

    while (runtime->running_count < MAX_RUNNING_FLOWS && !list_empty(&runtime->ready))
        runner_take_turn(CONTAINER_OF(list_shift(&runtime->ready), struct runner, ready_link));
}

void runtime_wake(struct runner *runner)
{
    if (!list_linked(&runner->ready_link) && !runner->running)
        list_append(&runner->runtime->ready, &runner->ready_link);
    schedule(runner->runtime);
}

void runtime_wake_later_flows(const struct runner *runner)
{
    const struct flow_runtime *runtime = runner->runtime;

    for (size_t i = 0; i < runtime->graph.edge_count; i++) {
        if (runtime->runners[runtime->graph.edges[i].from] == runner)
            runtime_wake(runtime->runners[runtime->graph.edges[i].to]);
    }
}

bool runtime_must_wait(const struct runner *runner)
{
    const struct flow_runtime *runtime = runner->runtime;

    for (size_t i = 0; i < runtime->graph.edge_count; i++) {
        const struct runner *before = runtime->runners[runtime->graph.edges[i].from];
        if (runtime->runners[runtime->graph.edges[i].to] == runner &&
            (!before->known || before->facts.rebuilds || before->facts.phase == PHASE_WAITING))
            return true;
    }
    return false;
}

/* The runner that goes on with the flow, or NULL. Another text takes another runner. */
static struct runner *find_runner(const struct flow_runtime *runtime, const struct flow_definition *flow)
{
    const struct flow_definition *old =
        runtime->catalog ? catalog_find_flow(runtime->catalog, text_of(flow->name)) : NULL;

    return old != NULL && old->id == flow->id && strcmp(old->text, flow->text) == 0
               ? runtime->runners[old - runtime->catalog->flows]
               : NULL;
}

static void adopt(struct runner *runner, const struct flow_definition *flow, const struct catalog *catalog, bool resets)
{
    const struct flow_runtime *runtime = runner->runtime;

    if (runtime->stands_by ||
        (runner->flow == flow ? find_runner(runtime, flow) != runner : runner->flow->generation != flow->generation)) {
        runner->failed = flow->last_error != NULL && flow->last_error[0] != '\0';
        snprintf(runner->error, sizeof runner->error, "%s", runner->failed ? flow->last_error : "");
        runner->failure_unsaved = runner->known = runner->has_committed = false;
        runner->setbacks = 0;
        runner->retry_at = INSTANT_NEVER;
        resets = true;
    }
    runner->flow = flow;
    if (resets || flow_text_is_touched(&runner->text, runtime->catalog, catalog))
        runner_reset(runner);
}

static void forget_catalog(struct flow_runtime *runtime)
{
    catalog_release(runtime->catalog);
    free((void *)runtime->runners);
    free(runtime->depths);
    free(runtime->reached);
    flow_graph_free(&runtime->graph);
}

static void mark_fed_by_letters(struct flow_runtime *runtime)
{
    for (size_t i = 0; i < runtime_flow_count(runtime); i++)
        runtime->reached[i] = flow_find_input(&runtime->catalog->flows[i], DEAD_LETTERS) >= 0;
    flow_graph_spread(&runtime->graph, runtime->reached);
    for (size_t i = 0; i < runtime_flow_count(runtime); i++)
        runtime->runners[i]->fed_by_letters = runtime->reached[i];
}

/* Makes all that following the catalog takes, so that this cannot fail half way. */
static bool prepare(struct flow_runtime *runtime, struct flow_runtime *next)
{
    size_t count = next->catalog->flow_count, made = 0;

    next->runners = (struct runner **)calloc(count + 1, sizeof(struct runner *));
    next->depths = calloc(count + 1, sizeof *next->depths);
    next->reached = calloc(count + 1, sizeof *next->reached);
    if (!next->runners || !next->depths || !next->reached || !flow_graph_build(&next->graph, next->catalog))
        return false;
    for (; made < count; made++) {
        const struct flow_definition *flow = &next->catalog->flows[made];
        struct runner *kept = find_runner(runtime, flow);
        if ((next->runners[made] = kept ? kept : runner_new(runtime, flow)) == NULL)
            break;
    }
    for (size_t i = 0; made < count && i < made; i++) {
        if (find_runner(runtime, &next->catalog->flows[i]) == NULL)
            runner_free(next->runners[i]);
    }
    return made == count;
}

static void follow_catalog(void *context, bool rewound)
{
    struct flow_runtime *runtime = context;
    struct flow_runtime next = {.catalog = catalog_retain(store_catalog(runtime->store))};
    bool resets = rewound || runtime->out_of_step;

    runtime->stands_by = runtime->stands_by || !store_is_writer(runtime->store);
    if ((runtime->out_of_step = !prepare(runtime, &next))) {
        forget_catalog(&next);
        LIST_EACH(link, &runtime->all)
            runner_reset(CONTAINER_OF(link, struct runner, link));
        return;
    }
    for (size_t i = 0; i < next.catalog->flow_count; i++)
        adopt(next.runners[i], &next.catalog->flows[i], next.catalog, resets);
    for (size_t i = 0; next.catalog != runtime->catalog && i < runtime_flow_count(runtime); i++) {
        if (runtime->runners[i]->flow == &runtime->catalog->flows[i]) {
            runtime->runners[i]->flow = NULL;
            runner_reset(runtime->runners[i]);
        }
    }
    forget_catalog(runtime);
    runtime->stands_by = !store_is_writer(runtime->store);
    runtime->catalog = next.catalog;
    runtime->runners = next.runners;
    runtime->depths = next.depths;
    runtime->reached = next.reached;
    runtime->graph = next.graph;
    flow_graph_measure(&runtime->graph, runtime->depths, (uint32_t)runtime_flow_count(runtime));
    mark_fed_by_letters(runtime);
    flows_release(runtime->store);
}

static void marked(void *context, const struct mark *mark)
{
    const struct flow_runtime *runtime = context;

    for (size_t i = 0; i < runtime_flow_count(runtime); i++) {
        struct runner *runner = runtime->runners[i];
        if (flow_find_input(runner->flow, mark->stream->name) < 0)
            continue;
        if (runner->behind_since_ns == 0)
            runner->behind_since_ns = clock_steady_ns();
        if (runner_is_stopped(runner)) {
            mark_queue_restart(&runner->queue, mark->ordinal);
        } else {
            mark_queue_add(&runner->queue, mark);
            runtime_wake(runner);
        }
    }
}

struct flow_runtime *flow_runtime_new(struct store *store, struct error *error)
{
    struct flow_runtime *runtime = calloc(1, sizeof *runtime);

    if (runtime == NULL) {
        error_no_memory(error);
        return NULL;
    }
    runtime->store = store;
    runtime->pump.done = pump;
    list_init(&runtime->all);
    list_init(&runtime->ready);
    list_init(&runtime->models);
    flows_attach(store, (struct flow_listener){follow_catalog, marked, gate_passed, runtime}, flow_statement_hooks);
    store_inspect_flows(store, (struct census_lister){listing_add_flows, runtime});
    follow_catalog(runtime, false);
    return runtime;
}

void flow_runtime_tick(struct flow_runtime *runtime)
{
    if (runtime->out_of_step)
        follow_catalog(runtime, true);
    for (size_t i = 0; !runtime->stands_by && i < runtime_flow_count(runtime); i++) {
        struct runner *runner = runtime->runners[i];
        if (runner_is_stopped(runner) ? !runner->known || runner->failure_unsaved
                                      : runner->behind_since_ns != 0 || runner->untaken)
            runtime_wake(runner);
    }
    if (runtime->stop_ns == 0)
        idle_check(runtime);
}

static bool is_busy(const struct flow_runtime *runtime)
{
    LIST_EACH(link, &runtime->all) {
        if (CONTAINER_OF(link, struct runner, link)->commit != NULL)
            return true;
    }
    return runtime->running_count > 0 || list_linked(&runtime->pump.link);
}

void flow_runtime_settle(struct flow_runtime *runtime)
{
    while (is_busy(runtime))
        workers_wait(store_options(runtime->store)->workers);
}

void flow_runtime_stop(struct flow_runtime *runtime)
{
    if (runtime->stop_ns == 0)
        runtime->stop_ns = clock_steady_ns() + STOPPING_NS;
    for (size_t i = 0; i < runtime_flow_count(runtime); i++) {
        if (runtime->runners[i]->facts.phase != PHASE_LIVE)
            runner_reset(runtime->runners[i]);
    }
    flow_runtime_settle(runtime);
}

void flow_runtime_free(struct flow_runtime *runtime)
{
    struct error ignored;

    if (runtime == NULL)
        return;
    flow_runtime_stop(runtime);
    runtime->stop_ns = 1;
    store_drain(runtime->store, &ignored);
    flow_runtime_settle(runtime);
    flows_attach(runtime->store, (struct flow_listener){0}, (struct flow_hooks){0});
    store_inspect_flows(runtime->store, (struct census_lister){0});
    LIST_EACH(link, &runtime->all)
        runner_free(CONTAINER_OF(link, struct runner, link));
    forget_catalog(runtime);
    free(runtime);
}
