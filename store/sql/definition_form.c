#include "store/sql/definition_form.h"

#include <ctype.h>

void form_append_opening(struct buffer *sql, const char *verb, const char *noun, const char *condition,
                         struct text name)
{
    size_t start = sql->size;

    buffer_printf(sql, "%s %s %s", verb, noun, condition);
    for (size_t i = start; i < sql->size; i++)
        sql->bytes[i] = (char)toupper((unsigned char)sql->bytes[i]);
    buffer_append_quoted(sql, name, '"');
}

bool form_check_name(const char *noun, struct text name, struct text given, struct error *error)
{
    return text_equal_nocase(name, given) ||
           error_set(error, ERROR_INVALID, "the path names the %s \"%.*s\", and the definition names \"%.*s\"", noun,
                     TEXT_SHOWN(name), TEXT_SHOWN(given));
}

static bool read_head(struct definition_head *head, const char *noun, struct text given, struct arena *arena,
                      struct error *error)
{
    struct span all;

    if (tokens_scan(given, arena, &all, error) == NULL)
        return false;
    const struct token *end = span_find(all, ";");
    if (end + 1 < all.end) {
        error_set(error, ERROR_INVALID, "a %s's definition is one statement", noun);
        return definition_blame(head, end + 1, error);
    }
    if (!token_is(all.first, "CREATE"))
        return true;
    if (!token_in(definition_noun(all), noun)) {
        error_set(error, ERROR_SYNTAX, "syntax error: this path takes the definition of a %s", noun);
        return definition_blame(head, definition_noun(all), error);
    }
    return definition_head_read(head, given.bytes, (struct span){all.first, end}, noun, arena, error);
}

bool form_read_text(const char *noun, const char *joint, struct text name, struct text given, struct buffer *sql,
                    struct form_place *place, struct error *error)
{
    struct definition_head head = {.text = given.bytes};
    struct arena arena = {0};
    bool ok = read_head(&head, noun, given, &arena, error) &&
              (head.name == NULL || form_check_name(noun, name, text_of(head.name), error));

    *place = (struct form_place){0};
    if (ok && head.name != NULL)
        place->in_text = (size_t)(head.name_token->text.bytes + head.name_token->text.size - given.bytes);
    form_append_opening(sql, head.conditional ? "CREATE" : "CREATE OR REPLACE", noun,
                        head.conditional ? "IF NOT EXISTS " : "", name);
    buffer_append_string(sql, head.name ? "" : joint);
    place->in_sql = sql->size;
    buffer_append(sql, given.bytes + place->in_text, given.size - place->in_text);
    arena_free(&arena);
    return ok;
}

void form_locate(const struct form_place *place, struct error *error)
{
    bool known = !place->is_json && error->position > place->in_sql;

    error->position = known ? (uint32_t)(error->position - place->in_sql + place->in_text) : 0;
}
