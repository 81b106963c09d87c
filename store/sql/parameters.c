#include "store/sql/parameters.h"

#include "base/hash.h"
#include "base/instant.h"
#include "base/number.h"

#include <stdlib.h>

static bool token_has_text(const void *token, const void *text)
{
    return text_equal(((const struct token *)token)->text, *(const struct text *)text);
}

static bool number_one(struct script *script, struct token *token, struct hash_table *named, struct error *error)
{
    int64_t number = script->parameter_count + 1;

    if (token->text.bytes[0] != '?') {
        const struct token *earlier = hash_find(named, hash_text(token->text), token_has_text, &token->text);
        if (earlier != NULL)
            number = earlier->parameter;
        else if (!hash_add(named, hash_text(token->text), token))
            return error_no_memory(error);
    } else if (token->text.size > 1 &&
               !number_parse_integer((struct text){token->text.bytes + 1, token->text.size - 1}, &number)) {
        number = 0;
    }
    if (number < 1 || number > MAX_PARAMETERS) {
        error_set(error, ERROR_LIMIT, "a request's parameters are numbered from 1 to %d", MAX_PARAMETERS);
        return script_blame(script, token, error);
    }
    token->parameter = (uint32_t)number;
    script->parameter_count = MAX(script->parameter_count, token->parameter);
    return true;
}

bool parameters_number(struct script *script, struct token *tokens, struct error *error)
{
    struct hash_table named = {0};
    bool ok = true;

    for (struct token *token = tokens; ok && token->kind != TOKEN_END; token++)
        ok = token->kind != TOKEN_PARAMETER || number_one(script, token, &named, error);
    if (ok)
        script->parameter_names = ARENA_NEW(&script->arena, struct text, script->parameter_count);
    ok = ok && (script->parameter_names != NULL || error_no_memory(error));
    for (size_t i = 0; ok && i < named.capacity; i++) {
        const struct token *token = named.slots[i].item;
        if (token != NULL)
            script->parameter_names[token->parameter - 1] = token->text;
    }
    hash_free(&named);
    return ok;
}

static struct text without_sign(struct text name)
{
    bool has_sign = name.size > 0 && strchr(":@$#", name.bytes[0]) != NULL;

    return (struct text){name.bytes + has_sign, name.size - has_sign};
}

static bool entry_has_name(const void *entry, const void *name)
{
    return text_equal(without_sign(text_of(*(const char *const *)entry)), *(const struct text *)name);
}

/* Sets sources[n] to the given column that holds parameter n + 1. Values that nothing asks for are left alone. */
static bool match_names(const struct script *script, const char *const *names, uint32_t name_count, uint32_t *sources,
                        struct error *error)
{
    struct hash_table given = {0};
    bool ok = name_count <= MAX_PARAMETERS ||
              error_set(error, ERROR_LIMIT, "a request takes at most %d parameters", MAX_PARAMETERS);

    for (uint32_t i = 0; ok && i < name_count; i++)
        ok = hash_add(&given, hash_text(without_sign(text_of(names[i]))), (void *)&names[i]) || error_no_memory(error);
    for (uint32_t i = 0; ok && i < script->parameter_count; i++) {
        struct text name = without_sign(script->parameter_names[i]);
        const char *const *found = name.size > 0 ? hash_find(&given, hash_text(name), entry_has_name, &name) : NULL;
        if (found != NULL)
            sources[i] = (uint32_t)(found - names);
        else if (name.size > 0)
            ok = error_set(error, ERROR_INVALID, "no value is given for the parameter %.*s",
                           TEXT_SHOWN(script->parameter_names[i]));
        else
            ok = error_set(error, ERROR_INVALID, "the values are named, but parameter %u has no name", i + 1);
    }
    hash_free(&given);
    return ok;
}

static bool match(const struct script *script, const struct batch *given, const char *const *names, uint32_t *sources,
                  struct error *error)
{
    uint32_t count = given != NULL && given->row_count > 0 ? given->column_count : 0;

    if (names != NULL && count > 0)
        return match_names(script, names, count, sources, error);
    if (count != script->parameter_count) {
        error_set(error, ERROR_INVALID, "the SQL has %u parameters, but %u values are given", script->parameter_count,
                  count);
        return error_hint(error, "parameters are numbered across all the statements of a request");
    }
    for (uint32_t i = 0; i < count; i++)
        sources[i] = i;
    return true;
}

static bool copy_values(struct batch *bound, const struct batch *given, const uint32_t *sources, struct error *error)
{
    char time[INSTANT_TEXT_BYTES];

    for (uint32_t row = 0; row < (bound->column_count > 0 ? given->row_count : 1); row++) {
        for (uint32_t i = 0; i < bound->column_count; i++) {
            struct value value = batch_get(given, row, sources[i]);
            if (value.kind == VALUE_TIME)
                value = value_text(instant_format(instant_from_ns(value.integer), time));
            else if (value.kind == VALUE_TEXT && !text_is_utf8(value_bytes(value)))
                return error_set(error, ERROR_INVALID, "parameter %u is text, but not UTF-8", i + 1);
            batch_put(bound, value.kind == VALUE_ABSENT ? value_null() : value);
        }
        batch_end_row(bound, row, 1);
    }
    return !bound->failed || error_no_memory(error);
}

struct batch *script_bind(const struct script *script, const struct batch *given, const char *const *names,
                          struct error *error)
{
    uint32_t *sources = calloc(script->parameter_count + 1, sizeof *sources);
    struct batch *bound = batch_new(script->parameter_count);
    bool ok = sources != NULL && bound != NULL
                  ? match(script, given, names, sources, error) && copy_values(bound, given, sources, error)
                  : error_no_memory(error);

    free(sources);
    if (ok)
        return bound;
    batch_release(bound);
    return NULL;
}
