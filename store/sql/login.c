#include "store/sql/login.h"

#include "base/base64.h"
#include "store/sql/url.h"

struct login connector_login(const struct connector_spec *spec, const char *address, struct arena *arena)
{
    struct text userinfo = url_split(address).userinfo;
    const char *colon = userinfo.bytes != NULL ? memchr(userinfo.bytes, ':', userinfo.size) : NULL;
    size_t user_size = colon ? (size_t)(colon - userinfo.bytes) : userinfo.size;
    struct login login = {connector_option(spec, "user"), connector_option(spec, "password")};

    if (login.user == NULL && userinfo.size > 0)
        login.user = url_decode((struct text){userinfo.bytes, user_size}, arena);
    if (login.password == NULL && colon != NULL)
        login.password = url_decode((struct text){colon + 1, userinfo.size - user_size - 1}, arena);
    return login;
}

void login_append_basic(struct buffer *out, struct login login)
{
    struct buffer pair = {0};

    buffer_printf(&pair, "%s:%s", login.user ? login.user : "", login.password ? login.password : "");
    base64_encode(out, buffer_text(&pair));
    out->failed = out->failed || pair.failed;
    buffer_free(&pair);
}
