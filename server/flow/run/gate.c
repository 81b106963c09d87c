/* Holds the reply to a write until the live flows after it have committed it.
 *
 * Flows are asked by their depth in the graph. Those of the first depth must have come to the write's last mark, and
 * each later depth to the last mark that there was when the depth before it had passed. A reply's note is that depth
 * and that mark, so later traffic never moves what it waits for. */
#include "server/flow/run/runner.h"

#include <stdlib.h>

#define MAX_BEHIND_NS NS_PER_SECOND
#define ORDINAL_BITS 52

void gate_note_lates(struct runner *runner, const struct slice *slice)
{
    if (slice->late_count > 0 && runner->lates == NULL)
        runner->lates = malloc(MAX_KEPT_LATE_MARKS * sizeof *runner->lates);
    for (size_t i = 0; runner->lates != NULL && i < slice->late_count; i++)
        runner->lates[runner->late_total++ % MAX_KEPT_LATE_MARKS] = slice->lates[i];
}

static uint64_t late_for(const struct runner *runner, uint64_t ordinal)
{
    uint64_t count = 0;

    for (size_t back = 1; back <= MIN(runner->late_total, MAX_KEPT_LATE_MARKS); back++) {
        struct late_rows late = runner->lates[(runner->late_total - back) % MAX_KEPT_LATE_MARKS];
        if (late.ordinal < ordinal)
            break;
        count += late.ordinal == ordinal ? late.count : 0;
    }
    return count;
}

/* Marks the flows that read the reply's streams. A row that is late for several of them counts once. */
static void find_readers(const struct flow_runtime *runtime, struct held_reply *reply)
{
    memset(runtime->reached, 0, runtime_flow_count(runtime) * sizeof *runtime->reached);
    reply->late = 0;
    for (const struct mark *mark = reply->marks; mark < reply->marks + reply->mark_count; mark++) {
        uint64_t late = 0;
        for (size_t i = 0; i < runtime_flow_count(runtime); i++) {
            if (flow_find_input(runtime->runners[i]->flow, mark->stream->name) < 0)
                continue;
            runtime->reached[i] = true;
            uint64_t count = late_for(runtime->runners[i], mark->ordinal);
            late = MAX(late, count);
        }
        reply->late += MIN(late, (uint64_t)(mark->end_rowid - mark->first_rowid));
    }
}

/* A new flow holds replies until its first slice of history, which is all of a small one.
 * One that calls a model never does, so that producers do not depend on another program. */
static bool holds(const struct runner *runner, const struct held_reply *reply, uint64_t ordinal)
{
    bool in_history = runner->known && runner->facts.phase != PHASE_LIVE;

    if (runner_is_stopped(runner) || runner->flow->model_count > 0 || runner->error[0] != '\0' ||
        runner->behind_since_ns == 0 || runner->behind_since_ns < reply->since_ns - MAX_BEHIND_NS)
        return false;
    if (in_history)
        return runner->facts.phase != PHASE_WAITING && !runner->has_committed;
    return !runner->known || runner->facts.ordinal < MIN(ordinal, runner->queue.last);
}

bool gate_passed(void *context, struct held_reply *reply)
{
    const struct flow_runtime *runtime = context;
    uint32_t depth = (uint32_t)(reply->note >> ORDINAL_BITS);
    uint64_t ordinal = reply->note & ((UINT64_C(1) << ORDINAL_BITS) - 1);

    if (runtime->out_of_step || reply->mark_count == 0)
        return true;
    ordinal = MAX(ordinal, reply->marks[reply->mark_count - 1].ordinal);
    find_readers(runtime, reply);
    flow_graph_spread(&runtime->graph, runtime->reached);
    for (bool deeper = true; deeper; depth++) {
        deeper = false;
        reply->note = (uint64_t)depth << ORDINAL_BITS | ordinal;
        for (size_t i = 0; i < runtime_flow_count(runtime); i++) {
            if (runtime->reached[i] && runtime->depths[i] == depth && holds(runtime->runners[i], reply, ordinal))
                return false;
            deeper = deeper || (runtime->reached[i] && runtime->depths[i] > depth);
        }
        ordinal = MAX(ordinal, flows_ordinal(runtime->store));
    }
    return true;
}
