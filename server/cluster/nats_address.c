#include "server/cluster/nats_address.h"

#include "server/cluster/options.h"
#include "server/connect/address.h"
#include "store/replica.h"
#include "store/sql/url.h"

#define DEFAULT_NATS_PORT 4222
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define ESCAPES_HINT "in a password or token, write , as %%2C, / as %%2F, ? as %%3F and %% as %%25"

static bool malformed(struct error *error, const char *flaw)
{
    error_fill(error, ERROR_INVALID, "the address %s", flaw);
    return error_hint(error, "write it as in nats://host1:4222,host2:4222/NAME; " ESCAPES_HINT);
}

static void read_login(struct text login, struct arena *arena, struct nats_server *server)
{
    const char *colon = memchr(login.bytes, ':', login.size);
    size_t user_size = colon ? (size_t)(colon - login.bytes) : login.size;

    server->user = user_size > 0 ? url_decode((struct text){login.bytes, user_size}, arena) : NULL;
    server->password = NULL;
    if (user_size + 1 < login.size)
        server->password = url_decode((struct text){colon + 1, login.size - user_size - 1}, arena);
}

static bool read_place(struct text written, struct arena *arena, struct nats_server *server, struct error *error)
{
    struct buffer place = {0};
    struct text host;
    uint16_t port = 0;

    if (!address_split_server(written, &host, &port, error))
        return false;
    if (host.size == 0)
        return malformed(error, "lacks a host");
    if (port == 0 && written.size > host.size && written.bytes[written.size - 1] != ']')
        return malformed(error, "has the port 0");
    if ((server->host = arena_copy(arena, host)) == NULL)
        return error_no_memory(error);
    if (!cluster_is_host(server->host) || server->host[0] == '[')
        return malformed(error, "has a host that is neither a name nor an IP address");
    buffer_printf(&place, strchr(server->host, ':') ? "[%s]:%d" : "%s:%d", server->host,
                  port ? port : DEFAULT_NATS_PORT);
    server->place = buffer_keep(&place, arena);
    return true;
}

static bool add_server(struct text written, struct arena *arena, struct nats_address *address, struct error *error)
{
    const struct nats_server *first = address->server_count > 0 ? address->servers : NULL;
    struct nats_server server = first ? *first : (struct nats_server){0};
    struct buffer whole = {0};

    if (address->server_count == MAX_NATS_SERVERS)
        return error_set(error, ERROR_LIMIT, "the address is limited to %d servers", MAX_NATS_SERVERS);
    if (first != NULL && memchr(written.bytes, '/', written.size) == NULL)
        buffer_append_string(&whole, first->tls ? "tls://" : "nats://");
    buffer_append(&whole, written.bytes, written.size);
    struct url url = url_split(buffer_keep(&whole, arena));
    if (arena->failed)
        return error_no_memory(error);
    if (url.server.bytes == NULL || !text_in(url.scheme, "nats tls"))
        return malformed(error, "does not start with nats:// or tls://");
    if (url.path.size > 0 || url.query.bytes != NULL)
        return malformed(error, "has a / or ? before its end");
    /* That is how a comma in a password looks, whose first half would then be shown as a host. */
    if (url.userinfo.bytes != NULL && first != NULL && first->user == NULL && first->password == NULL)
        return malformed(error, "has a login for a later server, and none for the first");
    if (url.userinfo.bytes != NULL)
        read_login(url.userinfo, arena, &server);
    server.tls = text_is(url.scheme, "tls");
    if (!read_place(url.server, arena, &server, error))
        return false;
    address->servers[address->server_count++] = server;
    return true;
}

bool nats_address_parse(const char *written, struct arena *arena, struct nats_address *address, struct error *error)
{
    const char *slash = strrchr(written, '/');

    *address = (struct nats_address){0};
    if (strstr(written, "%00") != NULL)
        return malformed(error, "holds a control character");
    if (slash == NULL || slash == written || slash[-1] == '/' || slash[1] == '\0')
        return malformed(error, "does not end with the cluster's name");
    if (strlen(slash + 1) > MAX_CLUSTER_NAME_BYTES || slash[1 + strspn(slash + 1, NAME_BYTES)] != '\0') {
        error_fill(error, ERROR_INVALID, "a cluster's name is up to %d letters, digits, _ and -",
                   MAX_CLUSTER_NAME_BYTES);
        return error_hint(error, "it comes once, after the last server: nats://host1,host2/NAME");
    }
    for (const char *start = written; start <= slash;) {
        size_t size = MIN(strcspn(start, ","), (size_t)(slash - start));
        if (!add_server((struct text){start, size}, arena, address, error))
            return false;
        start += size + 1;
    }
    address->name = arena_copy(arena, text_of(slash + 1));
    return !arena->failed || error_no_memory(error);
}
