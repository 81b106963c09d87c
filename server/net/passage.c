#include "server/net/passage.h"

#include "server/cluster/cluster.h"

#include <stdlib.h>

#define JOINING_PATIENCE_NS (3 * NS_PER_SECOND)
#define PAUSE_NS (500 * NS_PER_MS) /* with no tick for this long, the process has been stopped or starved */

/* Its places count a connection's input from the first byte. */
struct passage {
    struct connection *connection;
    struct read_barrier barrier;
    bool awaits_writes;
    uint64_t asked;   /* what had arrived when the barrier began */
    uint64_t cleared; /* likewise, of the last that was passed */
    bool stale;       /* that one was passed only because the node could not tell */
    struct list joining_link;
    int64_t joining_since_ns;
};

const char *passage_cluster_id(const struct hub *hub)
{
    return hub->cluster ? cluster_status(hub->cluster)->place.cluster : "";
}

bool passage_is_joining(const struct hub *hub)
{
    return hub->cluster != NULL && cluster_status(hub->cluster)->role == NODE_JOINING;
}

bool passage_check_fresh(struct hub *hub, struct error *error)
{
    if (hub->cluster == NULL)
        return true;
    return cluster_check_fresh(hub->cluster, error) &&
           (!cluster_status(hub->cluster)->stale ||
            error_set(error, ERROR_UNAVAILABLE, "this node is stale: it has only just caught up"));
}

static bool is_stale(struct hub *hub)
{
    struct error ignored;

    return !passage_check_fresh(hub, &ignored);
}

static int64_t note_time(struct hub *hub)
{
    int64_t now_ns = clock_steady_ns();

    if (hub->ticked_ns != 0 && now_ns - hub->ticked_ns > PAUSE_NS)
        hub->woke_ns = now_ns;
    hub->ticked_ns = now_ns;
    return now_ns;
}

/* Stale just after a pause, which alone makes it so. Most likely it can catch up in a moment. */
static bool is_waking(struct hub *hub)
{
    return note_time(hub) - hub->woke_ns < JOINING_PATIENCE_NS && is_stale(hub) &&
           !cluster_status(hub->cluster)->unreachable;
}

static void clear(struct passage *passage, bool stale)
{
    passage->awaits_writes = false;
    passage->cleared = passage->asked;
    passage->stale = stale;
    if (stale) /* before the next tick, for a collection that is about to open */
        notify_set_stale(passage->connection->hub->notify, true);
}

static void passed(struct read_barrier *barrier)
{
    struct passage *passage = CONTAINER_OF(barrier, struct passage, barrier);

    if (is_waking(passage->connection->hub))
        passage->awaits_writes = false;
    else
        clear(passage, is_stale(passage->connection->hub));
    connection_wake(passage->connection);
}

static void begin_barrier(struct passage *passage)
{
    struct hub *hub = passage->connection->hub;

    passage->asked = passage->connection->arrived;
    passage->awaits_writes = true;
    if (cluster_await_writes(hub->cluster, &passage->barrier))
        clear(passage, cluster_status(hub->cluster)->role != NODE_WRITER || is_stale(hub));
}

static bool refuse_joining(struct hub *hub, struct error *error)
{
    (void)cluster_check_fresh(hub->cluster, error); /* which fails while it is joining */
    error->not_applied = true;
    return error->hint[0] != '\0' ? false : error_hint(error, "try another node, or this one again in a moment");
}

/* Has it looked at again on each tick. False once it has waited long enough. */
static bool hold(struct passage *passage)
{
    struct hub *hub = passage->connection->hub;
    int64_t now_ns = clock_steady_ns();

    if (!list_linked(&passage->joining_link)) {
        list_append(&hub->joining, &passage->joining_link);
        passage->joining_since_ns = now_ns;
    }
    return now_ns - passage->joining_since_ns < JOINING_PATIENCE_NS;
}

static enum passage_verdict await_joining(struct passage *passage, struct error *error)
{
    struct hub *hub = passage->connection->hub;
    bool has_hope = !cluster_status(hub->cluster)->unreachable || !cluster_has_started(hub->cluster);

    if (has_hope && hold(passage))
        return PASSAGE_WAIT;
    list_remove(&passage->joining_link);
    refuse_joining(hub, error);
    return PASSAGE_REFUSED;
}

bool passage_check_known(const struct connection *connection, struct error *error)
{
    if (connection->hub->cluster == NULL || hub_has_users(connection->hub))
        return true;
    if (passage_is_joining(connection->hub))
        return refuse_joining(connection->hub, error);
    if (connection->visit.is_local)
        return true;
    error_set(error, ERROR_DENIED, "a cluster without users serves clients on loopback only");
    return error_hint(error, "add one from the machine of any node, with \"weir user add NAME --role admin\"");
}

static struct passage *passage_of(struct connection *connection)
{
    if (connection->passage == NULL && (connection->passage = malloc(sizeof *connection->passage)) != NULL)
        *connection->passage = (struct passage){connection, .barrier.passed = passed};
    return connection->passage;
}

enum passage_verdict passage_enter(struct connection *connection, size_t ahead, struct error *error)
{
    if (connection->hub->cluster == NULL)
        return PASSAGE_OPEN;
    struct passage *passage = passage_of(connection);
    size_t unconsumed = connection_input(connection).size;
    uint64_t place = connection->arrived - unconsumed + MIN(ahead, unconsumed);

    if (passage == NULL) {
        error_no_memory(error);
        return PASSAGE_REFUSED;
    }
    if (passage_is_joining(connection->hub))
        return await_joining(passage, error);
    if (place > passage->cleared && !passage->awaits_writes && is_waking(connection->hub) && hold(passage))
        return PASSAGE_WAIT;
    list_remove(&passage->joining_link);
    if (place > passage->cleared && !passage->awaits_writes)
        begin_barrier(passage);
    if (place > passage->cleared)
        return PASSAGE_WAIT;
    return passage_check_known(connection, error) ? PASSAGE_OPEN : PASSAGE_REFUSED;
}

bool passage_admits(struct connection *connection, size_t ahead)
{
    struct error error;
    enum passage_verdict verdict = passage_enter(connection, ahead, &error);

    if (verdict == PASSAGE_REFUSED)
        connection->protocol->refuse(connection, REFUSAL_NONE, &error);
    return verdict == PASSAGE_OPEN;
}

bool passage_is_stale(const struct connection *connection)
{
    return connection->passage != NULL && connection->passage->stale;
}

bool passage_is_waiting(const struct connection *connection)
{
    const struct passage *passage = connection->passage;

    return passage != NULL && (passage->awaits_writes || list_linked(&passage->joining_link));
}

void passage_leave(struct connection *connection)
{
    if (connection->passage == NULL)
        return;
    list_remove(&connection->passage->barrier.link);
    list_remove(&connection->passage->joining_link);
    free(connection->passage);
}

struct recovery {
    struct hub *hub;
    struct read_barrier barrier;
};

static void recovered(struct read_barrier *barrier)
{
    struct hub *hub = CONTAINER_OF(barrier, struct recovery, barrier)->hub;

    passage_stop(hub);
    notify_set_stale(hub->notify, is_stale(hub));
}

/* A node is fresh as soon as it has its log again, and subscribers hear so once it has what it missed. */
static void recover(struct hub *hub)
{
    if (hub->recovery != NULL || (hub->recovery = malloc(sizeof *hub->recovery)) == NULL)
        return;
    *hub->recovery = (struct recovery){hub, .barrier.passed = recovered};
    if (cluster_await_writes(hub->cluster, &hub->recovery->barrier))
        recovered(&hub->recovery->barrier);
}

void passage_stop(struct hub *hub)
{
    if (hub->recovery != NULL)
        list_remove(&hub->recovery->barrier.link);
    free(hub->recovery);
    hub->recovery = NULL;
}

void passage_tick(struct hub *hub)
{
    note_time(hub);
    if (is_stale(hub))
        notify_set_stale(hub->notify, true);
    else if (notify_is_stale(hub->notify))
        recover(hub);
    LIST_EACH(link, &hub->joining)
        connection_wake(CONTAINER_OF(link, struct passage, joining_link)->connection);
}
