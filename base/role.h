/* What a user may do. Each role includes those before it. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define MAX_USER_NAME_BYTES 64

/* Nodes send each other these numbers, so they never change. */
enum role {
    ROLE_NONE = 0,   /* of a caller: it has not said who it is. Of a need: none was stated, so it takes ROLE_ADMIN */
    ROLE_ANYONE = 1, /* a need that every caller meets */
    ROLE_READ = 2,
    ROLE_WRITE = 3,
    ROLE_DESIGN = 4,
    ROLE_ADMIN = 5,
};

static inline enum role role_needed(enum role stated)
{
    return stated == ROLE_NONE ? ROLE_ADMIN : stated;
}

static inline bool role_allows(enum role held, enum role need)
{
    return need == ROLE_ANYONE || held >= role_needed(need);
}

/* The public name: "read", "write" and so on. */
const char *role_name(enum role role);
/* Takes the four that a user can have. */
bool role_parse(struct text name, enum role *role, struct error *error);
