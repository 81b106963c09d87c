#include "server/cluster/muster.h"

#include "base/log.h"

const struct sighting *muster_find(const struct muster *muster, uint64_t run)
{
    for (size_t i = 0; i < muster->count; i++) {
        if (muster->nodes[i].card.run == run)
            return &muster->nodes[i];
    }
    return NULL;
}

/* A joining node may have any file, and a cluster that is founded anew may have the old one's name. */
static bool is_member(const struct muster *muster, const struct sighting *node)
{
    const struct node_status *own = &muster->nodes[0].card.status, *status = &node->card.status;

    return status->role != NODE_JOINING && !node->replaced &&
           (own->role == NODE_JOINING || strcmp(status->place.cluster, own->place.cluster) == 0);
}

uint64_t muster_seq(const struct muster *muster)
{
    uint64_t seq = 0;

    for (const struct sighting *node = muster->nodes; node < muster->nodes + muster->count; node++) {
        if (is_member(muster, node) && !node->lost)
            seq = MAX(seq, node->card.status.place.seq);
    }
    return seq;
}

const struct sighting *muster_writer(const struct muster *muster)
{
    const struct sighting *latest = NULL;

    for (const struct sighting *node = muster->nodes; node < muster->nodes + muster->count; node++) {
        const struct node_status *status = &node->card.status;
        if (is_member(muster, node) && (latest == NULL || status->epoch > latest->card.status.epoch ||
                                        (status->epoch == latest->card.status.epoch && status->role == NODE_WRITER)))
            latest = node;
    }
    return latest != NULL && latest->card.status.role == NODE_WRITER ? latest : NULL;
}

static struct sighting *make_room(struct muster *muster)
{
    struct sighting *room = NULL;

    if (muster->count < MAX_NODES)
        return &muster->nodes[muster->count++];
    for (struct sighting *node = muster->nodes; node < muster->nodes + MAX_NODES; node++) {
        if (node->lost && (room == NULL || node->heard_ms < room->heard_ms))
            room = node;
    }
    return room;
}

void muster_hear(struct muster *muster, const struct node_card *card, int64_t uptime_ms, int64_t now_ms)
{
    const struct sighting *known = muster_find(muster, card->run);
    struct sighting *node = known ? &muster->nodes[known - muster->nodes] : make_room(muster);

    if (node == NULL)
        return;
    /* A message can only come late, so the earliest start is the truest. */
    int64_t started_ms = known ? MIN(known->started_ms, now_ms - uptime_ms) : now_ms - uptime_ms;
    *node = (struct sighting){*card, started_ms, now_ms, .has_namesake = known && known->has_namesake};
    node->known_seq = muster_seq(muster);
}

static void remove_at(struct muster *muster, size_t index)
{
    muster->count--;
    memmove(&muster->nodes[index], &muster->nodes[index + 1], (muster->count - index) * sizeof *muster->nodes);
}

static bool are_namesakes(const struct sighting *a, const struct sighting *b)
{
    return a != b && strcmp(a->card.name, b->card.name) == 0;
}

void muster_remove(struct muster *muster, uint64_t run)
{
    const struct sighting *node = muster_find(muster, run);

    if (node != NULL && node != muster->nodes)
        remove_at(muster, (size_t)(node - muster->nodes));
}

static void compare_names(struct muster *muster, struct sighting *node)
{
    bool had_namesake = node->has_namesake;

    node->has_namesake = false;
    for (const struct sighting *other = muster->nodes; other < muster->nodes + muster->count; other++) {
        if (!are_namesakes(node, other) || other->lost)
            continue;
        node->replaced |= node != muster->nodes && (node->lost || other->started_ms > node->heard_ms);
        int64_t overlap_ms = MIN(node->heard_ms, other->heard_ms) - MAX(node->started_ms, other->started_ms);
        node->has_namesake |= !node->lost && overlap_ms > muster->silence_ms / 2;
    }
    if (node->has_namesake && !had_namesake && node != muster->nodes)
        log_warning("node_name_shared", node->card.name,
                    "the node at %s:%u has the name of another; give each its own --node-name", node->card.host,
                    node->card.client_port);
}

void muster_review(struct muster *muster, int64_t now_ms)
{
    for (size_t i = 1; i < muster->count; i++)
        muster->nodes[i].lost = now_ms - muster->nodes[i].heard_ms > muster->silence_ms;
    for (size_t i = muster->count; i-- > 0;) {
        struct sighting *node = &muster->nodes[i];
        compare_names(muster, node);
        if (node->lost && (node->replaced || now_ms - node->heard_ms > FORGET_NODE_MS))
            remove_at(muster, i);
    }
}
