/* Lists of options. connector.h has the contracts. */
#include "server/connect/connector.h"

bool connector_next_name(const char **list, struct text *name)
{
    if (*list == NULL)
        return false;
    *list += strspn(*list, " ");
    *name = (struct text){*list, strcspn(*list, " ")};
    *list += name->size;
    return name->size > 0;
}

static bool is_listed(const char *option, const char *list)
{
    struct text given = text_of(option);

    for (struct text name; connector_next_name(&list, &name);) {
        bool is_prefix = name.bytes[name.size - 1] == '.' && given.size > name.size;
        if (text_equal_nocase(is_prefix ? (struct text){option, name.size} : given, name))
            return true;
    }
    return false;
}

static bool refuse(const struct connector_spec *spec, const char *option, const char *const *lists, size_t list_count,
                   struct error *error)
{
    struct suggestion suggestion = {.wanted = text_of(option)};
    struct arena arena = {0};
    struct text name;

    suggestion_offer(&suggestion, "description");
    for (size_t i = 0; i < list_count; i++) {
        for (const char *list = lists[i]; connector_next_name(&list, &name);) {
            const char *candidate = arena_copy(&arena, name);
            if (candidate != NULL)
                suggestion_offer(&suggestion, candidate);
        }
    }
    error_set(error, ERROR_INVALID, "this %s has no option %.80s", connector_kind_name(spec->kind), option);
    if (suggestion.best != NULL)
        error_hint(error, "did you mean %s?", suggestion.best);
    else
        error_hint(error, "GET /v1/transports lists the options for each scheme");
    arena_free(&arena);
    return false;
}

bool connector_check_options(const struct connector_spec *spec, const char *const *lists, size_t list_count,
                             struct error *error)
{
    for (size_t i = 0; i < spec->option_count; i++) {
        const char *option = spec->options[i].name;
        bool known = is_listed(option, "description meta");
        for (size_t list = 0; !known && list < list_count; list++)
            known = is_listed(option, lists[list]);
        if (!known)
            return refuse(spec, option, lists, list_count, error);
    }
    return true;
}
