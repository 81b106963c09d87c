#include "server/connect/web/caller.h"

#include "server/connect/web/credentials.h"
#include "server/http/access.h"
#include "server/net/listener.h"

static bool check_path(const char *path, const struct address *address, struct error *error)
{
    return address->path[0] == '\0' || (path[0] == '/' && strcmp(path + 1, address->path) == 0) ||
           error_set(error, ERROR_NOT_FOUND, "there is nothing at %.80s", path);
}

bool caller_admit(struct exchange *exchange, const struct destination *destination)
{
    const struct http_request *request = &exchange->request;
    bool is_preflight = strcmp(request->method, "OPTIONS") == 0 && http_request_header(request, "Upgrade") == NULL;
    bool any_host = !listener_is_loopback(text_of(destination->address->host));
    struct error error;

    if (!access_check(exchange, any_host, &error) || !check_path(request->path, destination->address, &error))
        exchange_fail(exchange, &error);
    else if (!is_preflight && !credentials_demand(destination, request, &error))
        exchange_fail_with(exchange, HTTP_STATUS_UNAUTHORIZED, "WWW-Authenticate: Basic realm=\"weir\"\r\n", &error);
    return !exchange->answered;
}
