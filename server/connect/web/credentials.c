#include "server/connect/web/credentials.h"

#include "store/sql/login.h"

#include <openssl/crypto.h>

#define HEADER_PREFIX "header."
#define FRAMING_HEADERS                                                                                      \
    "Connection Content-Length Expect Transfer-Encoding Upgrade Sec-WebSocket-Extensions Sec-WebSocket-Key " \
    "Sec-WebSocket-Version"

static bool is_token(const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        if (!text_is_digit(*at) && (text_lower(*at) < 'a' || text_lower(*at) > 'z') && !strchr("!#$%&'*+-.^_`|~", *at))
            return false;
    }
    return *text != '\0';
}

bool http_is_value(struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (((unsigned char)text.bytes[i] < ' ' && text.bytes[i] != '\t') || text.bytes[i] == '\x7F')
            return false;
    }
    return true;
}

const char *credentials_header_name(const struct connector_option *option)
{
    return text_starts_with(text_of(option->name), HEADER_PREFIX) ? option->name + strlen(HEADER_PREFIX) : NULL;
}

bool credentials_have_header(const struct destination *destination, const char *name)
{
    for (size_t i = 0; i < destination->spec->option_count; i++) {
        const char *given = credentials_header_name(&destination->spec->options[i]);
        if (given != NULL && text_is(text_of(given), name))
            return true;
    }
    return false;
}

static bool has_login(const struct address *address)
{
    return address->user != NULL || address->password != NULL;
}

bool credentials_are_given(const struct destination *destination)
{
    for (size_t i = 0; i < destination->spec->option_count; i++) {
        if (credentials_header_name(&destination->spec->options[i]) != NULL)
            return true;
    }
    return has_login(destination->address);
}

bool credentials_check(const struct destination *destination, struct error *error)
{
    for (size_t i = 0; i < destination->spec->option_count; i++) {
        const struct connector_option *option = &destination->spec->options[i];
        const char *name = credentials_header_name(option);
        if (name == NULL)
            continue;
        if (!is_token(name))
            return error_set(error, ERROR_INVALID,
                             "the name of a header may hold only letters, digits and marks like -");
        if (text_in(text_of(name), FRAMING_HEADERS))
            return error_set(error, ERROR_INVALID, "the header %s is the server's own to set", name);
        if (!http_is_value(text_of(option->value)))
            return error_set(error, ERROR_INVALID, "%.80s holds a line end or another control character", option->name);
    }
    if (destination->address->user != NULL && strchr(destination->address->user, ':') != NULL)
        return error_set(error, ERROR_INVALID, "over HTTP, `user` cannot hold a colon");
    if (has_login(destination->address) && credentials_have_header(destination, "Authorization"))
        return error_set(error, ERROR_INVALID, "give either `user` and `password`, or header.Authorization");
    return true;
}

void credentials_append(const struct destination *destination, struct buffer *lines)
{
    for (size_t i = 0; i < destination->spec->option_count; i++) {
        const struct connector_option *option = &destination->spec->options[i];
        if (credentials_header_name(option) != NULL)
            buffer_printf(lines, "%s: %s\r\n", credentials_header_name(option), option->value);
    }
    if (has_login(destination->address)) {
        buffer_append_string(lines, "Authorization: Basic ");
        login_append_basic(lines, (struct login){destination->address->user, destination->address->password});
        buffer_append_string(lines, "\r\n");
    }
}

/* Its time does not tell how much of a guess was right. */
static bool is_secret(const char *given, struct text secret)
{
    return given != NULL && strlen(given) == secret.size && CRYPTO_memcmp(given, secret.bytes, secret.size) == 0;
}

static bool is_logged_in(const struct address *address, const char *authorization)
{
    static const char scheme[] = "Basic ";
    struct buffer login = {0};

    login_append_basic(&login, (struct login){address->user, address->password});
    bool matches = !login.failed && authorization != NULL && text_starts_with(text_of(authorization), scheme) &&
                   is_secret(authorization + strlen(scheme), buffer_text(&login));
    buffer_free(&login);
    return matches;
}

bool credentials_demand(const struct destination *destination, const struct http_request *request, struct error *error)
{
    bool matches = !has_login(destination->address) ||
                   is_logged_in(destination->address, http_request_header(request, "Authorization"));

    for (size_t i = 0; i < destination->spec->option_count; i++) {
        const struct connector_option *option = &destination->spec->options[i];
        if (credentials_header_name(option) != NULL)
            matches &= is_secret(http_request_header(request, credentials_header_name(option)),
                                 text_trim(text_of(option->value)));
    }
    return matches || error_set(error, ERROR_DENIED, "the password or a header that this source demands is wrong");
}
