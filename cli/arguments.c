#include "cli/arguments.h"

#include "base/number.h"
#include "base/quantity.h"

#include <inttypes.h>
#include <stdlib.h>

bool arguments_is_flag(const char *word)
{
    size_t dashes = strspn(word, "-");
    size_t name_size = strcspn(word, "= \t\r\n");
    char first = text_lower(word[dashes]);

    return (dashes == 1 || dashes == 2) && first >= 'a' && first <= 'z' && !text_is_space(word[name_size]);
}

static const struct flag *find_flag(const struct flag *flags, struct text written, struct error *error)
{
    size_t dashes = written.bytes[1] == '-' ? 2 : 1;
    struct suggestion suggestion = {.wanted = {written.bytes + dashes, written.size - dashes}};

    suggestion_offer(&suggestion, "help");
    for (const struct flag *flag = flags; flag->name != NULL; flag++) {
        if (dashes == 2 && text_equal(suggestion.wanted, text_of(flag->name)))
            return flag;
        if (text_is(suggestion.wanted, flag->name))
            suggestion = (struct suggestion){.wanted = suggestion.wanted, .best = flag->name};
        suggestion_offer(&suggestion, flag->name);
    }
    error_fill(error, ERROR_INVALID, "unknown flag \"%.*s\"", TEXT_SHOWN(written));
    if (suggestion.best != NULL)
        error_fill_hint(error, "did you mean --%s?", suggestion.best);
    return NULL;
}

/* `next` is NULL at the end of the line. */
static bool takes_next_word(const struct flag *flag, const char *next)
{
    if (next == NULL)
        return false;
    if (flag->value == NULL)
        return strcmp(next, "true") == 0 || strcmp(next, "false") == 0;
    return !(arguments_is_flag(next) && next[1] == '-');
}

/* Reads the flag at words[*at], and leaves *at on its last word. */
static bool read_setting(struct arguments *arguments, const struct flag *flags, const char *const *words, size_t count,
                         size_t *at, struct error *error)
{
    const char *word = words[*at];
    size_t name_size = strcspn(word, "=");
    const struct flag *flag = find_flag(flags, (struct text){word, name_size}, error);
    const char *value = "true";

    if (flag == NULL)
        return false;
    if (word[name_size] == '=') {
        value = word + name_size + 1;
    } else if (takes_next_word(flag, *at + 1 < count ? words[*at + 1] : NULL)) {
        value = words[++*at];
    } else if (flag->value != NULL) {
        error_fill(error, ERROR_INVALID, "--%s needs a value", flag->name);
        return error_hint(error, "write --%s %s", flag->name, flag->value);
    }
    if (!flag->repeats && arguments_text(arguments, flag->name, NULL) != NULL)
        return error_set(error, ERROR_INVALID, "--%s is given twice", flag->name);
    arguments->settings[arguments->setting_count++] = (struct setting){flag->name, value};
    return true;
}

bool arguments_parse(struct arguments *arguments, const struct flag *flags, const char *const *words, size_t count,
                     struct error *error)
{
    bool flags_ended = false;

    arguments->operands = ARENA_NEW(&arguments->arena, const char *, count + 1);
    arguments->settings = ARENA_NEW(&arguments->arena, struct setting, count + 1);
    if (arguments->operands == NULL || arguments->settings == NULL)
        return error_no_memory(error);
    for (size_t at = 0; at < count; at++) {
        if (!flags_ended && strcmp(words[at], "--") == 0)
            flags_ended = true;
        else if (flags_ended || !arguments_is_flag(words[at]))
            arguments->operands[arguments->operand_count++] = words[at];
        else if (strcmp(words[at], "--help") == 0 || strcmp(words[at], "-h") == 0)
            arguments->wants_help = true;
        else if (!read_setting(arguments, flags, words, count, &at, error))
            return false;
    }
    return true;
}

void arguments_free(struct arguments *arguments)
{
    arena_free(&arguments->arena);
    *arguments = (struct arguments){0};
}

const char *arguments_text(const struct arguments *arguments, const char *name, const char *fallback)
{
    for (size_t i = 0; i < arguments->setting_count; i++) {
        if (strcmp(arguments->settings[i].name, name) == 0)
            return arguments->settings[i].value;
    }
    return fallback;
}

const char *arguments_variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);

    return value != NULL && value[0] != '\0' ? value : fallback;
}

bool arguments_switch(const struct arguments *arguments, const char *name, bool *on, struct error *error)
{
    const char *value = arguments_text(arguments, name, NULL);

    if (value == NULL)
        return true;
    *on = strcmp(value, "true") == 0;
    return *on || strcmp(value, "false") == 0 ||
           error_set(error, ERROR_INVALID, "--%s takes true or false, not \"%.80s\"", name, value);
}

bool arguments_integer(const struct arguments *arguments, const char *name, int64_t least, int64_t most,
                       int64_t *integer, struct error *error)
{
    const char *value = arguments_text(arguments, name, NULL);

    if (value == NULL || (number_parse_integer(text_of(value), integer) && *integer >= least && *integer <= most))
        return true;
    if (most == INT64_MAX)
        return error_set(error, ERROR_INVALID, "--%s takes a whole number from %" PRId64 " up, not \"%.80s\"", name,
                         least, value);
    return error_set(error, ERROR_INVALID, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%.80s\"",
                     name, least, most, value);
}

bool arguments_duration(const struct arguments *arguments, const char *name, int64_t most_ms, int64_t *ms,
                        struct error *error)
{
    const char *value = arguments_text(arguments, name, NULL);

    if (value == NULL)
        return true;
    if (!quantity_parse_duration(text_of(value), ms, error))
        return error_context(error, "--%s", name);
    if (*ms < 1 || *ms > most_ms)
        return error_set(error, ERROR_INVALID, "--%s takes a duration from 1ms to %" PRId64 "s, not \"%.80s\"", name,
                         most_ms / 1000, value);
    return true;
}

bool arguments_size(const struct arguments *arguments, const char *name, size_t *bytes, struct error *error)
{
    const char *value = arguments_text(arguments, name, NULL);
    int64_t amount = 0;

    if (value == NULL)
        return true;
    if (!quantity_parse_size(text_of(value), &amount, error))
        return error_context(error, "--%s", name);
    if (amount == 0)
        return error_set(error, ERROR_INVALID, "--%s must be more than 0", name);
    *bytes = (size_t)MIN((uint64_t)amount, SIZE_MAX);
    return true;
}
