#include "server/connect/address.h"

#include "base/number.h"
#include "store/sql/login.h"
#include "store/sql/url.h"

#define MAX_ADDRESS_BYTES 8192
#define SCHEME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-."

/* An address that is malformed may have its secrets anywhere, so no error quotes it. */
static bool check_bytes(const char *written, const struct url *url, struct error *error)
{
    if (strlen(written) > MAX_ADDRESS_BYTES)
        return error_set(error, ERROR_LIMIT, "an address is limited to %d bytes", MAX_ADDRESS_BYTES);
    if (url->scheme.size == 0 || strspn(written, SCHEME_BYTES) != url->scheme.size) {
        error_set(error, ERROR_INVALID, "the address does not start with a scheme");
        return error_hint(error, "write it as in 'https://example.org/feed' or 'mqtt://broker/topic'");
    }
    for (const char *c = written; *c != '\0'; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f' || strncmp(c, "%00", 3) == 0)
            return error_set(error, ERROR_INVALID, "the address holds a control character");
    }
    return true;
}

bool address_split_server(struct text server, struct text *host, uint16_t *port, struct error *error)
{
    *host = server;
    if (server.size == 0 || memchr(server.bytes, ',', server.size) != NULL)
        return true;
    const char *end = server.bytes + server.size;
    const char *bracket = server.bytes[0] == '[' ? memchr(server.bytes, ']', server.size) : NULL;
    const char *colon = bracket ? bracket + 1 : memchr(server.bytes, ':', server.size);
    int64_t number = 0;
    colon = colon ? colon : end;
    *host = bracket ? (struct text){server.bytes + 1, (size_t)(bracket - server.bytes - 1)}
                    : (struct text){server.bytes, (size_t)(colon - server.bytes)};
    if (colon < end &&
        (*colon != ':' || !text_is_digit(colon[1]) ||
         !number_parse_integer((struct text){colon + 1, (size_t)(end - colon - 1)}, &number) || number > UINT16_MAX)) {
        error_set(error, ERROR_INVALID, "the address's port is not a number up to 65535");
        return error_hint(error, "put an IPv6 host in brackets; in a password, write / as %%2F and ? as %%3F");
    }
    *port = (uint16_t)number;
    return true;
}

bool address_parse(const struct connector_spec *spec, uint32_t index, struct arena *arena, struct address *address,
                   struct error *error)
{
    const char *written = spec->addresses[index];
    struct url url = url_split(written);
    struct text host;

    *address = (struct address){0};
    if (!check_bytes(written, &url, error) || !address_split_server(url.server, &host, &address->port, error))
        return false;
    char *scheme = arena_copy(arena, url.scheme);
    char *bare = arena_copy(arena, text_of(written));
    if (scheme == NULL || bare == NULL)
        return error_no_memory(error);
    for (char *c = scheme; *c != '\0'; c++)
        *c = text_lower(*c);
    if (url.userinfo.bytes != NULL)
        memcpy(bare + (url.userinfo.bytes - written), url.server.bytes, strlen(url.server.bytes) + 1);
    bool slashed = url.path.size > 0 && url.path.bytes[0] == '/';
    address->scheme = scheme;
    address->url = bare;
    address->host = url_decode(host, arena);
    address->path = url_decode((struct text){url.path.bytes + slashed, url.path.size - slashed}, arena);
    address->query = arena_copy(arena, url.query.bytes ? url.query : text_of(""));
    address->rest = url_decode(text_of(bare + url.scheme.size + (url.server.bytes ? 3 : 1)), arena);
    struct login login = connector_login(spec, written, arena);
    address->user = login.user;
    address->password = login.password;
    return !arena->failed || error_no_memory(error);
}
