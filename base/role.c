#include "base/role.h"

const char *role_name(enum role role)
{
    static const char *const names[] = {"none", "anyone", "read", "write", "design", "admin"};

    return names[role];
}

bool role_parse(struct text name, enum role *role, struct error *error)
{
    for (enum role each = ROLE_READ; each <= ROLE_ADMIN; each++) {
        if (text_is(name, role_name(each))) {
            *role = each;
            return true;
        }
    }
    error_set(error, ERROR_INVALID, "there is no role \"%.*s\"", TEXT_SHOWN(name));
    return error_hint(error, "the roles are read, write, design and admin");
}
