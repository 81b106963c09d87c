#include "server/cluster/node_table.h"

#include "server/cluster/muster.h"
#include "server/cluster/own_card.h"
#include "server/cluster/registry.h"
#include "server/cluster/timing.h"
#include "store/inspector.h"

#include <stdio.h>

struct view {
    const struct sighting *own, *writer;
    uint64_t seq;
    int64_t now_ms;
    struct instant now;
};

static const char *state_of(const struct sighting *node)
{
    if (node->lost)
        return "lost";
    if (node->card.status.role == NODE_JOINING)
        return "joining";
    return node->card.status.stale ? "stale" : "live";
}

/* A live node is compared with what was known when it spoke, or the age of its card would count as lag. */
static int64_t commits_behind(const struct view *view, const struct sighting *node)
{
    uint64_t seq = node->card.status.place.seq, ahead = node->lost ? view->seq : node->known_seq;

    return ahead > seq && (node != view->writer || node->lost) ? (int64_t)(ahead - seq) : 0;
}

static void add_node(const struct view *view, const struct sighting *node, struct batch *rows)
{
    const struct node_card *card = &node->card;
    int64_t age_ms = view->now_ms - node->heard_ms;
    struct instant heard = instant_add_ms(view->now, -age_ms);
    char address[sizeof card->host + 8], time[INSTANT_TEXT_BYTES];

    snprintf(address, sizeof address, "%s:%u", card->host, card->client_port);
    heard.nanoseconds = 0; /* so that a collection changes no more than once a second for it */
    const struct value values[] = {
        value_text(text_of(card->name)),
        value_text(text_of(node == view->writer ? "writer" : "follower")),
        value_text(text_of(state_of(node))),
        value_text(text_of(address)),
        value_text(text_of(card->host)),
        value_integer(card->client_port),
        value_integer(card->data_port),
        value_integer(card->http_port),
        value_integer(card->tls),
        value_integer((int64_t)card->status.epoch),
        value_integer((int64_t)card->status.place.seq),
        value_real((double)(card->status.lag_ms + (node->lost ? age_ms / 1000 * 1000 : 0)) / 1000),
        value_integer(commits_behind(view, node)),
        value_text(instant_format(heard, time)),
        value_integer(node == view->own),
        node->has_namesake ? value_text(text_of("another node has this name; give each its own --node-name"))
                           : value_null(),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        batch_put(rows, values[i]);
    batch_end_row(rows, rows->row_count + 1, 1);
}

static void list_nodes(void *context, struct batch *rows)
{
    const struct node_table *table = context;
    const struct clock *clock = store_options(table->hub->store)->clock;
    struct view view = {.now_ms = timing_now_ms(), .now = clock->now(clock)};

    if (table->hub->cluster == NULL) {
        struct sighting alone = {.card = table->alone, .heard_ms = view.now_ms};
        alone.card.status = (struct node_status){.role = NODE_WRITER, .place.seq = store_seq(table->hub->store)};
        view.own = view.writer = &alone;
        add_node(&view, &alone, rows);
        return;
    }
    const struct muster *muster = registry_muster(cluster_registry(table->hub->cluster));
    view.own = muster->nodes;
    view.writer = muster_writer(muster);
    view.seq = muster_seq(muster);
    for (size_t i = 0; i < muster->count; i++) {
        if (!muster->nodes[i].replaced)
            add_node(&view, &muster->nodes[i], rows);
    }
}

void node_table_attach(struct node_table *table, struct hub *hub)
{
    table->hub = hub;
    own_card_fill(hub, &table->alone);
    store_inspect_nodes(hub->store, (struct census_lister){list_nodes, table});
}
