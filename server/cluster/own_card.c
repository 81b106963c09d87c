#include "server/cluster/own_card.h"

#include "base/hash.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SHOWN_MACHINE_BYTES 40

/* The same after a restart, whatever the ports, and another for a copy of the file. */
static void make_name(const char *machine, const char *file, struct node_card *card)
{
    char path[PATH_MAX];
    uint64_t hash = hash_integer(hash_text(text_of(machine))) ^ hash_text(text_of(realpath(file, path) ? path : file));

    snprintf(card->name, sizeof card->name, "%.*s-%08x", (int)MIN(strcspn(machine, "."), SHOWN_MACHINE_BYTES), machine,
             (unsigned)hash);
}

void own_card_fill(const struct hub *hub, struct node_card *card)
{
    const struct cluster_options *options = &hub->options->cluster;
    const struct server_addresses *at = &hub->addresses;
    char machine[HOST_NAME_MAX + 1] = "";

    *card = (struct node_card){.client_port = at->client_port,
                               .data_port = at->data_port,
                               .http_port = at->http_port,
                               .tls = hub->tls != NULL};
    if (gethostname(machine, sizeof machine) != 0 || !cluster_is_node_name(machine))
        snprintf(machine, sizeof machine, "localhost");
    if (options->node_name != NULL)
        snprintf(card->name, sizeof card->name, "%s", options->node_name);
    else
        make_name(machine, hub->options->file, card);
    const char *host = options->advertise ? options->advertise : cluster_is_wildcard(at->host) ? machine : at->host;
    snprintf(card->host, sizeof card->host, host[0] != '[' && strchr(host, ':') ? "[%s]" : "%s", host);
}
