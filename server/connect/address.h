/* Where a connector's other side is: SCHEME://[USER[:PASSWORD]@]HOST[:PORT][/PATH][?QUERY]. Any thread. */
#pragma once

#include "store/sql/connector.h"

/* No member is NULL but `user` and `password`, which the options of those names override. */
struct address {
    const char *scheme; /* in lower case */
    const char *user, *password;
    const char *host; /* without the brackets of IPv6. A list with commas stays whole, with its ports */
    uint16_t port;    /* 0 when there is none */
    const char *path; /* percent-decoded, without its first slash. A `#` is a part of it, as in MQTT's topics */
    const char *query;
    const char *rest; /* all that follows "SCHEME:" or "SCHEME://", percent-decoded: a folder, a program, a generator */
    const char *url;  /* as written, but without user and password. Its query may hold a secret, so it is never shown */
};

bool address_parse(const struct connector_spec *spec, uint32_t index, struct arena *arena, struct address *address,
                   struct error *error);
/* Takes HOST[:PORT] apart. It leaves *port alone, or makes it 0, when there is none. */
bool address_split_server(struct text server, struct text *host, uint16_t *port, struct error *error);
