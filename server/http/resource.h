/* Definitions over HTTP, under /v1/PLURAL[/NAME]. A change is one SQL statement, and the reply is then read by a query.
 */
#pragma once

#include "server/http/exchange.h"
#include "store/sql/definition_form.h"

struct resource {
    const char *noun;    /* as statements have it, in lower case */
    const char *table;   /* or a subquery in parentheses. It has the column `name` */
    const char *json;    /* the SQL for one row's object */
    const char *actions; /* the verbs that POST takes after the name, separated by spaces; or "" */
    const char *joint;   /* as form_read_text takes it */
    /* Appends the one statement that makes or replaces `name` as the JSON object says. */
    bool (*read_json)(const struct resource *resource, struct text name, struct text given, struct buffer *sql,
                      struct error *error);
    int kind; /* for `read_json` */
};

bool resource_start(const struct resource *resource, struct exchange *exchange, struct error *error);
void resource_release(void *state);
void resource_cancel(void *state);

/* Defines the routes `list`, for `path`, and `one`, which takes `methods` for a name under it. */
#define RESOURCE_ROUTES(list, one, path, methods, resource)                                         \
    static bool start_##one(struct exchange *exchange, struct error *error)                         \
    {                                                                                               \
        return resource_start(&(resource), exchange, error);                                        \
    }                                                                                               \
    const struct route list = {"GET",           path,  start_##one,       NULL, resource_release,   \
                               resource_cancel, false, .reads = ROLE_READ};                         \
    const struct route one = {methods,         path "/", start_##one, NULL,       resource_release, \
                              resource_cancel, false,    ROLE_READ,   ROLE_DESIGN}
