/* Who a connector says that it is. Any thread. */
#pragma once

#include "store/sql/connector.h"

struct login {
    const char *user, *password; /* either may be NULL */
};

/* From the options `user` and `password`, or else from the address. Check arena->failed afterwards. */
struct login connector_login(const struct connector_spec *spec, const char *address, struct arena *arena);
/* The credentials of HTTP's Basic scheme: USER:PASSWORD in base64. */
void login_append_basic(struct buffer *out, struct login login);
