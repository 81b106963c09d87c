/* What a build without libnats has in place of a cluster. None can be made, so nothing ever gets one to pass in. */
#include "server/cluster/cluster.h"
#include "server/cluster/courier.h"

#include <stdlib.h>

#ifndef WEIR_NATS
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define NEVER_CALLED(declaration) \
    declaration                   \
    {                             \
        abort();                  \
    }

bool cluster_check(const struct cluster_options *options, struct error *error)
{
    error_fill(error, ERROR_INVALID, "--cluster needs NATS, which this build of Weir leaves out");
    return error_hint(error, "install libnats, and build with -DWEIR_NATS=ON");
}

void cluster_free(struct cluster *cluster)
{
}

NEVER_CALLED(struct cluster *cluster_new(struct hub *hub, struct error *error))
NEVER_CALLED(bool cluster_tick(struct cluster *cluster, struct error *error))
NEVER_CALLED(bool cluster_has_started(const struct cluster *cluster))
NEVER_CALLED(void cluster_retire(struct cluster *cluster))
NEVER_CALLED(const struct node_status *cluster_status(const struct cluster *cluster))
NEVER_CALLED(bool cluster_check_fresh(struct cluster *cluster, struct error *error))
NEVER_CALLED(struct registry *cluster_registry(const struct cluster *cluster))
NEVER_CALLED(void cluster_watch(struct cluster *cluster, struct cluster_watch *watch))
NEVER_CALLED(bool cluster_await_writes(struct cluster *cluster, struct read_barrier *barrier))
NEVER_CALLED(struct courier *courier_new(struct nats_link *link, struct workers *workers,
                                         void (*receive)(void *context, struct text message), void *context,
                                         struct error *error))
NEVER_CALLED(void courier_free(struct courier *courier))
NEVER_CALLED(void courier_send(struct courier *courier, struct text message))
NEVER_CALLED(size_t courier_message_bytes(const struct courier *courier))
NEVER_CALLED(int64_t courier_listening_since_ms(const struct courier *courier))
// NOLINTEND(misc-unused-parameters)
#endif
