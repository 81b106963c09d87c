#include "server/connect/web/url.h"

#include "server/net/listener.h"

#include <stdio.h>

struct origin {
    char scheme[8], host[256], port[8];
};

CURLU *url_parse(const char *text, struct error *error)
{
    CURLU *url = curl_url();
    CURLUcode code = CURLUE_OUT_OF_MEMORY;
    const char *host = strchrnul(text, '/');
    const char *path = host + strspn(host, "/");
    struct buffer encoded = {0};

    path += strcspn(path, "/?");
    for (const char *at = text; *at != '\0'; at++) {
        if (at >= path && (*at == ' ' || (unsigned char)*at > 0x7F))
            buffer_printf(&encoded, "%%%02X", (unsigned char)*at);
        else
            buffer_append_byte(&encoded, *at);
    }
    if (url != NULL && buffer_string(&encoded) != NULL)
        code = curl_url_set(url, CURLUPART_URL, encoded.bytes, CURLU_NON_SUPPORT_SCHEME);
    buffer_free(&encoded);
    if (code == CURLUE_OK)
        return url;
    curl_url_cleanup(url);
    error_fill(error, ERROR_INVALID, "the address is not a URL: %s", curl_url_strerror(code));
    return NULL;
}

static bool copy_part(CURLU *url, CURLUPart part, char *out, size_t size)
{
    char *text = NULL;
    bool fits = curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) == CURLUE_OK &&
                (size_t)snprintf(out, size, "%s", text) < size;

    curl_free(text);
    return fits;
}

static bool read_origin(CURLU *url, struct origin *origin)
{
    return copy_part(url, CURLUPART_SCHEME, origin->scheme, sizeof origin->scheme) &&
           copy_part(url, CURLUPART_HOST, origin->host, sizeof origin->host) &&
           copy_part(url, CURLUPART_PORT, origin->port, sizeof origin->port);
}

bool url_is_loopback(CURLU *url)
{
    struct origin origin;

    return read_origin(url, &origin) && listener_is_loopback(text_of(origin.host));
}

bool url_check_redirect(CURLU *from, CURLU *to, struct error *error)
{
    struct origin old, new;

    if (!read_origin(from, &old) || !read_origin(to, &new) || !text_in(text_of(new.scheme), "http https"))
        return error_set(error, ERROR_UNAVAILABLE, "it redirects to an address that is not http or https");
    if (strcmp(old.scheme, "https") == 0 && strcmp(new.scheme, "http") == 0)
        return error_set(error, ERROR_UNAVAILABLE, "it redirects from https to http, which is not followed");
    return url_is_loopback(from) || !url_is_loopback(to) ||
           error_set(error, ERROR_UNAVAILABLE, "it redirects to a loopback address, which is not followed");
}

bool url_shares_secrets(CURLU *from, CURLU *to)
{
    struct origin old, new;

    if (!read_origin(from, &old) || !read_origin(to, &new) || !text_is(text_of(old.host), new.host))
        return false;
    return strcmp(old.port, new.port) == 0 ||
           (strcmp(old.port, "80") == 0 && strcmp(new.port, "443") == 0 && strcmp(new.scheme, "https") == 0);
}
