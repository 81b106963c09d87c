#include "server/cluster/registry.h"

#include "base/entropy.h"
#include "base/log.h"
#include "server/cluster/announcement.h"
#include "server/cluster/courier.h"
#include "server/cluster/figures.h"
#include "server/cluster/muster.h"
#include "server/cluster/own_card.h"
#include "server/cluster/timing.h"

#include <stdlib.h>

#define MIN_SILENCE_MS (3 * MAX_CHATTER_MS)

struct registry {
    struct store *store;
    struct courier *courier;
    struct figures figures;
    struct node_card own;
    struct muster muster;
    int64_t announcing_ms;
    int64_t started_ms, announced_ms, relayed_ms, fresh_ms;
    int64_t greeted_ms;       /* when it last asked for everyone's card */
    int64_t greeted_since_ms; /* the courier's time then */
    bool has_warned;          /* of an announcement that it cannot read */
};

static void announce(struct registry *registry, enum announcement_kind kind)
{
    struct buffer message = {0};

    registry->announced_ms = timing_now_ms();
    announcement_begin(&message, kind, registry->own.run);
    if (kind != ANNOUNCE_GOODBYE)
        announcement_add_card(&message, &registry->own, registry->announced_ms - registry->started_ms);
    if (!message.failed)
        courier_send(registry->courier, buffer_text(&message));
    buffer_free(&message);
}

static bool hear_card(struct registry *registry, const struct announcement *announcement)
{
    struct node_card card;
    int64_t uptime_ms = 0;

    if (!announcement_read_card(announcement, &card, &uptime_ms))
        return false;
    bool is_new = muster_find(&registry->muster, card.run) == NULL;
    muster_hear(&registry->muster, &card, uptime_ms, timing_now_ms());
    if (is_new)
        muster_review(&registry->muster, timing_now_ms());
    if (announcement->kind == ANNOUNCE_GREETING)
        announce(registry, ANNOUNCE_CARD);
    if (is_new)
        registry->relayed_ms = 0;
    return true;
}

static bool hear(struct registry *registry, struct text message)
{
    struct announcement announcement;

    if (!announcement_read(message, &announcement) || announcement.version != ANNOUNCEMENT_VERSION)
        return false;
    if (announcement.run == registry->own.run)
        return true;
    if (announcement.kind == ANNOUNCE_CARD || announcement.kind == ANNOUNCE_GREETING)
        return hear_card(registry, &announcement);
    if (announcement.kind == ANNOUNCE_FIGURES) {
        const struct sighting *writer = muster_writer(&registry->muster);
        return writer == NULL || writer->card.run != announcement.run ||
               figures_hear(&registry->figures, announcement.body, timing_now_ms());
    }
    if (announcement.kind == ANNOUNCE_GOODBYE)
        muster_remove(&registry->muster, announcement.run);
    return true;
}

static void receive(void *context, struct text message)
{
    struct registry *registry = context;

    if (hear(registry, message) || registry->has_warned)
        return;
    registry->has_warned = true;
    log_warning("announcement_ignored", NULL,
                "a message among the nodes' announcements is damaged, or from a newer Weir; no more will be reported");
}

static struct batch *amend(void *context, enum census_subject subject, struct batch *rows)
{
    const struct registry *registry = context;

    return figures_apply(&registry->figures, subject, rows, timing_now_ms());
}

static void relay_figures(struct registry *registry, int64_t now_ms)
{
    figures_free(&registry->figures); /* an earlier writer's */
    if (now_ms - registry->relayed_ms < FIGURES_PERIOD_MS || registry_peer(registry, 0) == NULL)
        return;
    registry->relayed_ms = now_ms;
    figures_send(registry->store, registry->courier, registry->own.run);
}

static bool start_registry(struct registry *registry, struct hub *hub, struct nats_link *link, struct error *error)
{
    struct timing timing = timing_of(hub->options->cluster.takeover_ms);
    struct node_card *own = &registry->own;

    own_card_fill(hub, own);
    if (!entropy_fill(&own->run, sizeof own->run, error) || !entropy_fill(own->key, sizeof own->key, error))
        return false;
    own->run = MAX(own->run, 1);
    own->status.stale = true;
    own->status.standing = replica_standing(hub->store, &own->status.place);
    registry->announcing_ms = MIN(timing.heartbeat_ms, MAX_CHATTER_MS);
    registry->muster.silence_ms = MAX(timing.takeover_ms, MIN_SILENCE_MS);
    registry->started_ms = registry->fresh_ms = timing_now_ms();
    muster_hear(&registry->muster, own, 0, registry->started_ms);
    registry->courier = courier_new(link, store_options(hub->store)->workers, receive, registry, error);
    if (registry->courier == NULL)
        return false;
    registry->store = hub->store;
    store_amend_rows(hub->store, (struct census_amender){amend, registry});
    return true;
}

struct registry *registry_new(struct hub *hub, struct nats_link *link, struct error *error)
{
    struct registry *registry = calloc(1, sizeof *registry);

    if (registry != NULL ? start_registry(registry, hub, link, error) : error_no_memory(error))
        return registry;
    free(registry);
    return NULL;
}

void registry_free(struct registry *registry)
{
    if (registry == NULL)
        return;
    announce(registry, ANNOUNCE_GOODBYE);
    courier_free(registry->courier);
    store_amend_rows(registry->store, (struct census_amender){0});
    figures_free(&registry->figures);
    free(registry);
}

void registry_tick(struct registry *registry, const struct node_status *own)
{
    struct node_status *status = &registry->own.status;
    bool changed = own->role != status->role || own->standing != status->standing || own->stale != status->stale ||
                   own->epoch != status->epoch;
    int64_t now_ms = timing_now_ms(), since_ms = courier_listening_since_ms(registry->courier);

    *status = *own;
    if (!own->stale)
        registry->fresh_ms = now_ms;
    /* A node that has lost the log cannot see what it lacks. */
    status->lag_ms = MAX(own->lag_ms, now_ms - registry->fresh_ms);
    muster_hear(&registry->muster, &registry->own, now_ms - registry->started_ms, now_ms);
    muster_review(&registry->muster, now_ms);
    if (since_ms != 0 && since_ms != registry->greeted_since_ms) {
        registry->greeted_since_ms = since_ms;
        registry->greeted_ms = now_ms;
        announce(registry, ANNOUNCE_GREETING);
    } else if (changed || now_ms - registry->announced_ms >= registry->announcing_ms) {
        announce(registry, ANNOUNCE_CARD);
    }
    if (own->role == NODE_WRITER)
        relay_figures(registry, now_ms);
}

int64_t registry_listened_ms(const struct registry *registry)
{
    int64_t since_ms = courier_listening_since_ms(registry->courier);

    return since_ms != 0 && since_ms == registry->greeted_since_ms ? timing_now_ms() - registry->greeted_ms : 0;
}

const struct node_card *registry_own(const struct registry *registry)
{
    return &registry->own;
}

const struct node_card *registry_peer(const struct registry *registry, size_t index)
{
    for (size_t i = 1; i < registry->muster.count; i++) {
        const struct sighting *node = &registry->muster.nodes[i];
        if (!node->lost && !node->replaced && index-- == 0)
            return &node->card;
    }
    return NULL;
}

const struct node_card *registry_find(const struct registry *registry, uint64_t run)
{
    const struct sighting *node = muster_find(&registry->muster, run);

    return node ? &node->card : NULL;
}

const struct muster *registry_muster(const struct registry *registry)
{
    return &registry->muster;
}
