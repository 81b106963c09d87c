#include "server/cluster/barrier.h"

#include "server/cluster/node.h"

static void ask(struct task *task)
{
    struct cluster *cluster = CONTAINER_OF(task, struct cluster, barriers.question);
    struct log_span span = {0};
    struct error ignored;

    cluster->barriers.has_answer = log_stream_span(&cluster->stream, &span, &ignored) == LOG_YES;
    cluster->barriers.answer = span.last;
    if (!cluster->barriers.has_answer)
        nats_Sleep(RETRY_MS);
}

static void take_answer(struct task *task)
{
    struct cluster *cluster = CONTAINER_OF(task, struct cluster, barriers.question);
    struct barriers *barriers = &cluster->barriers;

    barriers->asking = false;
    LIST_EACH(link, &barriers->asked) {
        CONTAINER_OF(link, struct read_barrier, link)->round = barriers->answer;
    }
    list_splice(barriers->has_answer ? &barriers->answered : &barriers->unasked, &barriers->asked);
    standing_refresh(cluster);
}

void barriers_init(struct barriers *barriers)
{
    *barriers = (struct barriers){.question = {.run = ask, .done = take_answer}};
    list_init(&barriers->unasked);
    list_init(&barriers->asked);
    list_init(&barriers->answered);
}

static void ask_if_needed(struct cluster *cluster)
{
    struct barriers *barriers = &cluster->barriers;

    if (barriers->asking || list_empty(&barriers->unasked))
        return;
    barriers->asking = true;
    list_splice(&barriers->asked, &barriers->unasked);
    workers_submit(cluster->workers, &barriers->question);
}

void barriers_advance(struct cluster *cluster, uint64_t round, uint64_t applied)
{
    struct barriers *barriers = &cluster->barriers;
    struct list passed;

    list_init(&passed);
    if (round != barriers->round || applied == UINT64_MAX) {
        barriers->round = round;
        list_splice(&barriers->unasked, &barriers->answered);
        list_splice(&barriers->unasked, &barriers->asked);
    }
    if (applied == UINT64_MAX)
        list_splice(&passed, &barriers->unasked);
    while (!list_empty(&barriers->answered) &&
           CONTAINER_OF(barriers->answered.next, struct read_barrier, link)->round <= applied)
        list_append(&passed, list_shift(&barriers->answered));
    for (struct list *link; (link = list_shift(&passed)) != NULL;) {
        struct read_barrier *barrier = CONTAINER_OF(link, struct read_barrier, link);
        barrier->passed(barrier);
    }
    ask_if_needed(cluster);
}

bool cluster_await_writes(struct cluster *cluster, struct read_barrier *barrier)
{
    struct error ignored;

    if (cluster->leading || !cluster_check_fresh(cluster, &ignored))
        return true;
    list_append(&cluster->barriers.unasked, &barrier->link);
    ask_if_needed(cluster);
    return false;
}
