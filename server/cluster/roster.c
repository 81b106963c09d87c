#include "server/cluster/roster.h"

#include "base/log.h"

const struct sighting *roster_find(const struct roster *roster, uint64_t run)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (roster->nodes[i].card.run == run)
            return &roster->nodes[i];
    }
    return NULL;
}

/* A joining node may have any file, and a cluster that is founded anew may have the old one's name. */
static bool is_member(const struct roster *roster, const struct sighting *node)
{
    const struct node_status *own = &roster->nodes[0].card.status, *status = &node->card.status;

    return status->role != NODE_JOINING && !node->replaced &&
           (own->role == NODE_JOINING || strcmp(status->place.cluster, own->place.cluster) == 0);
}

uint64_t roster_seq(const struct roster *roster)
{
    uint64_t seq = 0;

    for (const struct sighting *node = roster->nodes; node < roster->nodes + roster->count; node++) {
        if (is_member(roster, node) && !node->lost)
            seq = MAX(seq, node->card.status.place.seq);
    }
    return seq;
}

const struct sighting *roster_writer(const struct roster *roster)
{
    const struct sighting *latest = NULL;

    for (const struct sighting *node = roster->nodes; node < roster->nodes + roster->count; node++) {
        const struct node_status *status = &node->card.status;
        if (is_member(roster, node) && (latest == NULL || status->epoch > latest->card.status.epoch ||
                                        (status->epoch == latest->card.status.epoch && status->role == NODE_WRITER)))
            latest = node;
    }
    return latest != NULL && latest->card.status.role == NODE_WRITER ? latest : NULL;
}

static struct sighting *make_room(struct roster *roster)
{
    struct sighting *room = NULL;

    if (roster->count < MAX_NODES)
        return &roster->nodes[roster->count++];
    for (struct sighting *node = roster->nodes; node < roster->nodes + MAX_NODES; node++) {
        if (node->lost && (room == NULL || node->heard_ms < room->heard_ms))
            room = node;
    }
    return room;
}

void roster_hear(struct roster *roster, const struct node_card *card, int64_t uptime_ms, int64_t now_ms)
{
    const struct sighting *known = roster_find(roster, card->run);
    struct sighting *node = known ? &roster->nodes[known - roster->nodes] : make_room(roster);

    if (node == NULL)
        return;
    /* A message can only come late, so the earliest start is the truest. */
    int64_t started_ms = known ? MIN(known->started_ms, now_ms - uptime_ms) : now_ms - uptime_ms;
    *node = (struct sighting){*card, started_ms, now_ms, .has_namesake = known && known->has_namesake};
    node->known_seq = roster_seq(roster);
}

static void remove_at(struct roster *roster, size_t index)
{
    roster->count--;
    memmove(&roster->nodes[index], &roster->nodes[index + 1], (roster->count - index) * sizeof *roster->nodes);
}

static bool are_namesakes(const struct sighting *a, const struct sighting *b)
{
    return a != b && strcmp(a->card.name, b->card.name) == 0;
}

void roster_remove(struct roster *roster, uint64_t run)
{
    const struct sighting *node = roster_find(roster, run);

    if (node != NULL && node != roster->nodes)
        remove_at(roster, (size_t)(node - roster->nodes));
}

static void compare_names(struct roster *roster, struct sighting *node)
{
    bool had_namesake = node->has_namesake;

    node->has_namesake = false;
    for (const struct sighting *other = roster->nodes; other < roster->nodes + roster->count; other++) {
        if (!are_namesakes(node, other) || other->lost)
            continue;
        node->replaced |= node != roster->nodes && (node->lost || other->started_ms > node->heard_ms);
        int64_t overlap_ms = MIN(node->heard_ms, other->heard_ms) - MAX(node->started_ms, other->started_ms);
        node->has_namesake |= !node->lost && overlap_ms > roster->silence_ms / 2;
    }
    if (node->has_namesake && !had_namesake && node != roster->nodes)
        log_warning("node_name_shared", node->card.name,
                    "the node at %s:%u has the name of another; give each its own --node-name", node->card.host,
                    node->card.client_port);
}

void roster_review(struct roster *roster, int64_t now_ms)
{
    for (size_t i = 1; i < roster->count; i++)
        roster->nodes[i].lost = now_ms - roster->nodes[i].heard_ms > roster->silence_ms;
    for (size_t i = roster->count; i-- > 0;) {
        struct sighting *node = &roster->nodes[i];
        compare_names(roster, node);
        if (node->lost && (node->replaced || now_ms - node->heard_ms > FORGET_NODE_MS))
            remove_at(roster, i);
    }
}
