#include "store/sql/url.h"

#include <event2/http.h>
#include <stdlib.h>

static struct text between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

struct url url_split(const char *address)
{
    struct url url = {0};
    const char *at = address + strcspn(address, ":/?@");

    if (*at == ':')
        url.scheme = between(address, at++);
    else
        at = address;
    if (url.scheme.bytes != NULL && strncmp(at, "//", 2) == 0) {
        const char *start = at + 2;
        at = start + strcspn(start, "/?");
        const char *server = at;
        while (server > start && server[-1] != '@')
            server--;
        if (server > start)
            url.userinfo = between(start, server - 1);
        url.server = between(server, at);
    }
    url.path = (struct text){at, strcspn(at, "?")};
    if (at[url.path.size] == '?')
        url.query = text_of(at + url.path.size + 1);
    return url;
}

bool url_same_server(const char *a, const char *b)
{
    struct url x = url_split(a), y = url_split(b);

    if (x.scheme.size != y.scheme.size || (x.scheme.size > 0 && !text_equal_nocase(x.scheme, y.scheme)))
        return false;
    if (x.server.size > 0 && y.server.size > 0)
        return text_equal_nocase(x.server, y.server);
    return x.server.size == y.server.size && text_equal(x.path, y.path);
}

bool url_next_parameter(struct text *query, struct text *name, struct text *value)
{
    if (query->size == 0)
        return false;
    const char *last = query->bytes + query->size;
    const char *ampersand = memchr(query->bytes, '&', query->size);
    const char *end = ampersand ? ampersand : last;
    const char *equals = memchr(query->bytes, '=', (size_t)(end - query->bytes));
    *name = between(query->bytes, equals ? equals : end);
    *value = between(equals ? equals + 1 : end, end);
    *query = between(ampersand ? ampersand + 1 : last, last);
    return true;
}

char *url_decode(struct text text, struct arena *arena)
{
    char *copy = arena_copy(arena, text.bytes ? text : text_of(""));
    size_t size = 0;
    char *decoded = copy ? evhttp_uridecode(copy, 0, &size) : NULL;

    if (decoded == NULL) {
        arena->failed = true;
        return NULL;
    }
    memcpy(copy, decoded, size + 1);
    free(decoded);
    return copy;
}

void url_append_encoded(struct buffer *out, struct text text)
{
    char *encoded = evhttp_uriencode(text.bytes, (ev_ssize_t)text.size, 0);

    if (encoded == NULL)
        out->failed = true;
    else
        buffer_append_string(out, encoded);
    free(encoded);
}
