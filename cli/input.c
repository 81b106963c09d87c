#include "cli/input.h"

#include "base/buffer.h"

static const struct flag flags[] = {INPUT_FLAGS};

static const struct flag *find_flag(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (strcmp(flags[i].name, name) == 0)
            return &flags[i];
    }
    return NULL;
}

static bool read_option(const struct flag *flag, const char *value, struct arena *arena,
                        struct weir_input_option *option, struct error *error)
{
    size_t column_size = strcspn(value, "=");
    struct buffer name = {0};

    if (flag->repeats && (column_size == 0 || value[column_size] != '='))
        return error_set(error, ERROR_INVALID, "--%s takes %s, not \"%.80s\"", flag->name, flag->value, value);
    for (const char *letter = flag->name; *letter != '\0'; letter++)
        buffer_append(&name, *letter == '-' ? "_" : letter, 1);
    if (flag->repeats)
        buffer_printf(&name, ".%.*s", (int)column_size, value);
    option->name = name.failed ? NULL : arena_copy(arena, buffer_text(&name));
    option->value = flag->repeats ? value + column_size + 1 : value;
    buffer_free(&name);
    return option->name != NULL || error_no_memory(error);
}

bool input_read_flags(const struct arguments *arguments, struct arena *arena, struct input_options *options,
                      struct error *error)
{
    *options = (struct input_options){ARENA_NEW(arena, struct weir_input_option, arguments->setting_count + 1), 0};
    if (options->items == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const struct flag *flag = find_flag(arguments->settings[i].name);
        if (flag != NULL &&
            !read_option(flag, arguments->settings[i].value, arena, &options->items[options->count++], error))
            return false;
    }
    return true;
}

void input_translate_hint(struct error *error)
{
    static const char phrase[] = "the option ";
    char *start = strstr(error->hint, phrase);

    if (start == NULL)
        return;
    char *name = start + strlen(phrase);
    for (char *letter = name; *letter == '_' || (*letter >= 'a' && *letter <= 'z'); letter++) {
        if (*letter == '_')
            *letter = '-';
    }
    memset(start, '-', 2);
    memmove(start + 2, name, strlen(name) + 1);
}
