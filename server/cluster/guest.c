#include "server/cluster/guest.h"

#include "server/cluster/file_transfer.h"
#include "server/http/routes.h"
#include "server/net/peer.h"
#include "store/forward_host.h"

#include <stdlib.h>

const struct once_renders node_renders = {route_sql_render, route_ingest_render};

/* Its first message decides which of the two it has. */
struct guest {
    struct channel channel;
    struct forward_host *host;
    struct file_giver *giver;
};

static struct guest *guest_of(struct channel *channel)
{
    return CONTAINER_OF(channel, struct guest, channel);
}

static void wake(void *channel)
{
    channel_wake(channel);
}

/* A node that dials again has given up its old link, and what is still on its way there must not come later. */
static void drop_older_links(struct channel *channel)
{
    struct error reason;

    error_fill(&reason, ERROR_UNAVAILABLE, "the node has connected again");
    LIST_EACH(link, &channel->board->channels) {
        struct channel *other = CONTAINER_OF(link, struct channel, link);
        if (other == channel)
            break;
        if (other->role == channel->role && other->peer.run == channel->peer.run && guest_of(other)->giver == NULL) {
            forward_host_close(guest_of(other)->host);
            guest_of(other)->host = NULL;
            channel_fail(other, &reason);
        }
    }
}

static bool take(struct channel *channel, const Weir__Nodes__Message *message, struct error *error)
{
    struct guest *guest = guest_of(channel);

    if (guest->giver != NULL)
        return error_set(error, ERROR_INVALID, "a node that copies the file may ask for nothing else");
    if (guest->host == NULL && message->body_case == WEIR__NODES__MESSAGE__BODY_COPY)
        return (guest->giver = file_giver_new(channel, error)) != NULL;
    if (guest->host == NULL) {
        drop_older_links(channel);
        guest->host = forward_host_new(channel->board->hub->store, node_renders, wake, channel);
    }
    return guest->host ? forward_host_take(guest->host, message, error) : error_no_memory(error);
}

static bool is_busy(struct channel *channel)
{
    return guest_of(channel)->host != NULL && forward_host_is_full(guest_of(channel)->host);
}

static bool give(struct channel *channel, struct buffer *out)
{
    struct guest *guest = guest_of(channel);

    if (guest->host == NULL)
        return guest->giver != NULL && file_giver_next(guest->giver);
    bool gave = forward_host_next(guest->host, out);
    if (forward_host_has_ended(guest->host))
        connection_finish(channel->connection);
    return gave;
}

/* A writer that is stopping answers what it has begun, so that the follower need doubt nothing. */
static bool lingers(struct channel *channel)
{
    struct guest *guest = guest_of(channel);

    if (guest->giver == NULL && guest->host == NULL)
        guest->host = forward_host_new(channel->board->hub->store, node_renders, wake, channel);
    if (guest->host != NULL)
        forward_host_retire(guest->host);
    return guest->host != NULL;
}

static void ended(struct channel *channel, const struct error *reason)
{
    struct guest *guest = guest_of(channel);

    (void)reason;
    forward_host_close(guest->host);
    file_giver_close(guest->giver);
    free(guest);
}

static void *open_guest(struct connection *connection)
{
    static const struct channel_role role = {NULL, is_busy, take, give, lingers, ended};
    struct guest *guest = calloc(1, sizeof *guest);

    if (guest == NULL)
        return NULL;
    channel_accept(&guest->channel, peers_switchboard(connection->hub->peers), &role, connection);
    return &guest->channel;
}

const struct protocol node_port = {open_guest, channel_serve, channel_closed, false, peer_refuse_connection, NULL};
