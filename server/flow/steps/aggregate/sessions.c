/* SESSION. A session's key is the row's key and then a serial, since its start may change. A key's sessions never
 * overlap, and none is shorter than the gap, so a row touches two at most. */
#include "server/flow/steps/aggregate/aggregate.h"

#define SERIAL_BYTES 8

static struct window *session_of(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct window, neighbours) : NULL;
}

static struct text row_key_of(const struct window *session)
{
    struct text key = entry_key(&session->entry);

    return (struct text){key.bytes, key.size - MIN(key.size, SERIAL_BYTES)};
}

static int compare_place(const struct window *session, struct text key, struct instant start)
{
    int order = value_compare(value_blob(row_key_of(session)), value_blob(key), COLLATION_BINARY);

    return order != 0 ? order : instant_compare(session->start, start);
}

static int compare_sessions(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return compare_place(session_of(a), row_key_of(session_of(b)), session_of(b)->start);
}

static void session_enter(struct aggregation *aggregation, struct window *session)
{
    sequence_insert_sorted(&aggregation->sessions, &session->neighbours, compare_sessions, NULL);
    window_hold(aggregation, session);
}

static void session_leave(struct aggregation *aggregation, struct window *session)
{
    sequence_remove(&aggregation->sessions, &session->neighbours);
    window_release(aggregation, session);
}

/* The last session, of any key, that belongs before one of this key and start. */
static struct window *last_before(const struct aggregation *aggregation, struct text key, struct instant start)
{
    struct window *found = NULL;

    for (const struct sequence_node *node = aggregation->sessions.root; node != NULL;) {
        bool before = compare_place(session_of(node), key, start) < 0;
        found = before ? session_of(node) : found;
        node = node->child[before];
    }
    return found;
}

/* The session, if it has the row's key and ends after its time. */
static struct window *if_touched(struct window *session, const struct arrival *arrival)
{
    return session != NULL && instant_compare(session->end, arrival->time) > 0 &&
                   text_equal(row_key_of(session), arrival->key)
               ? session
               : NULL;
}

static struct window *open_session(struct aggregation *aggregation, const struct arrival *arrival, struct instant end)
{
    aggregation->entry_key.size = 0;
    buffer_append(&aggregation->entry_key, arrival->key.bytes, arrival->key.size);
    encode_integer(&aggregation->entry_key, aggregation->step.serial);
    return window_new(aggregation, arrival, arrival->time, end);
}

/* The larger one stays, so that few members move. NULL when memory runs out. */
static struct window *merge(struct aggregation *aggregation, struct window *earlier, struct window *later)
{
    struct window *kept = earlier->rows >= later->rows ? earlier : later;
    struct window *other = kept == earlier ? later : earlier;

    if (!window_absorb(aggregation, kept, other))
        return NULL;
    window_remove(aggregation, other);
    return kept;
}

static bool session_take(struct aggregation *aggregation, const struct arrival *arrival, struct error *error)
{
    struct instant start = arrival->time;
    struct instant end = instant_add_ms(start, aggregation->gap_ms);
    struct window *session = if_touched(last_before(aggregation, arrival->key, end), arrival);
    struct window *earlier = session ? if_touched(session_of(sequence_previous(&session->neighbours)), arrival) : NULL;

    if (session != NULL) {
        struct instant first = (earlier ? earlier : session)->start;
        start = instant_earlier(first, start);
        end = instant_later(end, session->end);
    }
    if (instant_compare(instant_add_ms(end, aggregation->late_ms), arrival->now) <= 0 ||
        instant_compare(start, aggregation->step.passed) < 0) {
        step_reject_late(&aggregation->step, aggregation->step.input, arrival->rows, arrival->row);
        return true;
    }
    if (!pane_check_bounds(aggregation, arrival, start, end))
        return true;
    if (session == NULL || earlier != NULL)
        session = earlier ? merge(aggregation, earlier, session) : open_session(aggregation, arrival, end);
    if (session == NULL)
        return error_no_memory(error);
    if (instant_compare(start, session->start) != 0) {
        window_release(aggregation, session);
        session->start = start;
        window_hold(aggregation, session);
    }
    session->end = end;
    state_schedule(aggregation->windows, &session->entry, end);
    return pane_take(aggregation, session, arrival, error);
}

/* A row up to a gap before a session still joins it, and any session that takes rows may yet end on time. */
static struct instant session_earliest(const struct aggregation *aggregation, struct instant now)
{
    struct instant start = window_earliest_held(aggregation, instant_add_ms(now, -aggregation->late_ms));

    return aggregation->by_arrival ? start : instant_add_ms(start, -aggregation->gap_ms);
}

const struct window_kind session_windows = {session_take, session_earliest, session_enter, session_leave};
