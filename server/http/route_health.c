/* GET /healthz */
#include "base/json.h"
#include "server/cluster/cluster.h"
#include "server/http/exchange.h"
#include "server/net/passage.h"

#include <inttypes.h>

static void append_node(struct buffer *out, const struct node_status *status, const struct error *staleness)
{
    json_append_member(out, "role", status->role == NODE_WRITER ? "writer" : "follower");
    buffer_printf(out, ",\"epoch\":%" PRIu64 ",\"stale\":%s", status->epoch, staleness ? "true" : "false");
    json_append_member(out, "reason", staleness ? staleness->message : NULL);
    json_append_member(out, "hint", staleness && staleness->hint[0] != '\0' ? staleness->hint : NULL);
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct hub *hub = exchange->connection->hub;
    bool fresh = passage_check_fresh(hub, error);
    const char *trouble = passage_is_joining(hub) ? "joining" : "stale";

    buffer_printf(&exchange->text, "{\"status\":\"%s\",\"version\":\"" WEIR_VERSION "\",\"seq\":%" PRIu64,
                  fresh ? "ok" : trouble, store_seq(hub->store));
    if (hub->cluster != NULL)
        append_node(&exchange->text, cluster_status(hub->cluster), fresh ? NULL : error);
    buffer_append_string(&exchange->text, "}\n");
    exchange_reply(exchange, fresh ? HTTP_STATUS_OK : HTTP_STATUS_SERVICE_UNAVAILABLE, fresh ? "" : RETRY_SOON);
    return true;
}

const struct route route_health = {.method = "GET", .path = "/healthz", .start = start, .reads = ROLE_ANYONE};
