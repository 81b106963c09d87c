#include "cli/query.h"

#include "base/number.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The size of the NAME in "NAME=VALUE", or 0. */
static size_t name_size(const char *written)
{
    size_t mark = written[0] == ':' || written[0] == '@' || written[0] == '$' ? 1 : 0;
    size_t size = mark + strspn(written + mark, NAME_BYTES);

    return size > mark && written[size] == '=' ? size : 0;
}

/* "007", "+49" and a row of digits too long for an integer are codes, which a number would spoil. */
static struct weir_value read_value(const char *written)
{
    struct text text = text_of(written);
    const char *digits = written + (written[0] == '-');
    bool numeric = text_is_digit(digits[0]) && !(digits[0] == '0' && text_is_digit(digits[1]));
    int64_t integer = 0;
    double real = 0;

    if (text.size >= 2 && written[0] == '\'' && written[text.size - 1] == '\'')
        return weir_text_sized(written + 1, text.size - 2);
    if (text_is(text, "null"))
        return weir_null();
    if (numeric && number_parse_integer(text, &integer))
        return weir_integer(integer);
    if (numeric && strpbrk(written, ".eE") != NULL && number_parse_real(text, &real))
        return weir_real(real);
    return weir_text(written);
}

bool query_read_flags(const struct arguments *arguments, struct arena *arena, struct weir_query *query,
                      struct error *error)
{
    struct weir_value *values = ARENA_NEW(arena, struct weir_value, arguments->setting_count + 1);
    const char **names = ARENA_NEW(arena, const char *, arguments->setting_count + 1);
    size_t count = 0;
    size_t named = 0;
    int64_t timeout_ms = 0;

    for (size_t i = 0; i < arguments->setting_count && !arena->failed; i++) {
        const char *written = arguments->settings[i].value;
        if (strcmp(arguments->settings[i].name, "param") != 0)
            continue;
        size_t size = name_size(written);
        if (size > 0)
            names[named++] = arena_copy(arena, (struct text){written, size});
        values[count++] = read_value(size > 0 ? written + size + 1 : written);
    }
    if (arena->failed)
        return error_no_memory(error);
    if (named > 0 && named < count) {
        error_fill(error, ERROR_INVALID, "either every --param has a name, or none has");
        return error_hint(error, "put text that holds \"=\" in single quotes: --param \"'a=b'\"");
    }
    if (!arguments_duration(arguments, "timeout", UINT32_MAX, &timeout_ms, error))
        return false;
    *query = (struct weir_query){.parameters = values,
                                 .parameter_count = count,
                                 .parameter_names = named > 0 ? names : NULL,
                                 .timeout_ms = (uint32_t)timeout_ms};
    return true;
}
