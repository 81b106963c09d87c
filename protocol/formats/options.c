#include "protocol/formats/options.h"

#include "base/bounds.h"
#include "base/instant.h"
#include "protocol/formats/charset.h"
#include "protocol/formats/date_format.h"
#include "protocol/formats/format.h"
#include "protocol/formats/json_path.h"

#define MAX_KEY_COLUMNS 32
#define BOUND_KEY_MARK '\x1F' /* keeps a binding's key apart from the file's own names */

static bool bad_value(const char *value, const char *wanted, struct error *error)
{
    return error_set(error, ERROR_INVALID, "must be %s, not \"%.*s\"", wanted, TEXT_SHOWN(text_of(value)));
}

static bool take_format(struct options *options, const char *value, struct error *error)
{
    if (text_is(text_of(value), "tsv")) {
        if (options->delimiter == 0)
            options->delimiter = '\t';
        value = "csv";
    }
    options->format = format_find(text_in(text_of(value), "jsonl ndjson") ? "json" : value, error);
    return options->format != NULL;
}

static bool take_delimiter(struct options *options, const char *value, struct error *error)
{
    if (text_is(text_of(value), "tab") || strcmp(value, "\\t") == 0)
        value = "\t";
    options->delimiter = value[0];
    if (strlen(value) == 1 && (unsigned char)value[0] < 0x80 && strchr("\"\r\n", value[0]) == NULL)
        return true;
    return bad_value(value, "\"tab\" or one ASCII character other than a quote or line end", error);
}

static bool take_decimal(struct options *options, const char *value, struct error *error)
{
    options->decimal = value[0];
    return strcmp(value, ".") == 0 || strcmp(value, ",") == 0 || bad_value(value, "\".\" or \",\"", error);
}

static bool take_header(struct options *options, const char *value, struct error *error)
{
    options->header = text_is(text_of(value), "true") ? HEADER_PRESENT : HEADER_NONE;
    return options->header == HEADER_PRESENT || text_is(text_of(value), "false") ||
           bad_value(value, "true or false", error);
}

static bool take_complete(struct options *options, const char *value, struct error *error)
{
    options->complete = text_is(text_of(value), "true");
    return options->complete || text_is(text_of(value), "false") || bad_value(value, "true or false", error);
}

static bool take_null(struct options *options, const char *value, struct error *error)
{
    (void)error;
    options->null = value;
    return true;
}

static bool take_date_format(struct options *options, const char *value, struct error *error)
{
    if (strcmp(value, "%s") == 0) {
        options->precision_ns = NS_PER_SECOND;
        return true;
    }
    options->date_format = value;
    return date_format_check(value, error);
}

static bool take_precision(struct options *options, const char *value, struct error *error)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};

    options->precision_ns = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++, options->precision_ns *= 1000) {
        if (text_is(text_of(value), units[i]))
            return true;
    }
    return bad_value(value, "s, ms, us or ns", error);
}

static bool take_encoding(struct options *options, const char *value, struct error *error)
{
    options->encoding = value;
    return charset_check(value, error);
}

static bool take_time_zone(struct options *options, const char *value, struct error *error)
{
    options->time_zone = time_zone_open(text_of(value), error);
    return options->time_zone != NULL;
}

static bool take_records(struct options *options, const char *value, struct error *error)
{
    options->records = value;
    if (value[0] == '$') /* now, so that a source is refused before it makes dead letters of all that it gets */
        return json_path_parse(text_of(value), &options->arena, &(struct json_path){0}, error);
    return value[0] != '\0' || bad_value(value, "a JSONPath or XPath", error);
}

static bool add_key_column(struct options *options, struct text name, struct error *error)
{
    for (uint32_t i = 0; i < options->key_count; i++) {
        if (text_is(name, options->key[i]))
            return error_set(error, ERROR_INVALID, "names \"%.*s\" twice", TEXT_SHOWN(name));
    }
    options->key[options->key_count] = arena_copy(&options->arena, name);
    return options->key[options->key_count++] != NULL || error_no_memory(error);
}

static bool take_key(struct options *options, const char *value, struct error *error)
{
    options->key = ARENA_NEW(&options->arena, const char *, MAX_KEY_COLUMNS);
    if (options->key == NULL)
        return error_no_memory(error);
    for (const char *at = value;; at++) {
        size_t size = strcspn(at, ",");
        struct text name = text_trim((struct text){at, size});
        if (!sheet_name_is_usable(name))
            return bad_value(value, "names of columns with commas between", error);
        if (options->key_count == MAX_KEY_COLUMNS)
            return error_set(error, ERROR_LIMIT, "names more columns than the limit of %d", MAX_KEY_COLUMNS);
        if (!add_key_column(options, name, error))
            return false;
        at += size;
        if (*at == '\0')
            return true;
    }
}

static const struct {
    const char *name;
    bool (*take)(struct options *options, const char *value, struct error *error);
} known[] = {
    {"format", take_format},       {"delimiter", take_delimiter}, {"decimal", take_decimal},
    {"header", take_header},       {"null", take_null},           {"date_format", take_date_format},
    {"precision", take_precision}, {"complete", take_complete},   {"encoding", take_encoding},
    {"time_zone", take_time_zone}, {"records", take_records},     {"key", take_key},
};

const char *input_option_name(size_t index)
{
    return index < COUNT_OF(known) ? known[index].name : NULL;
}

static bool is_binding(const char *name)
{
    return text_starts_with(text_of(name), "set.") || text_starts_with(text_of(name), "field.");
}

bool input_option_exists(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (text_is(text_of(name), known[i].name))
            return true;
    }
    return is_binding(name);
}

const struct binding *options_find_binding(const struct options *options, const char *name)
{
    for (size_t i = 0; i < options->binding_count; i++) {
        if (text_is(text_of(name), options->bindings[i].name))
            return &options->bindings[i];
    }
    return NULL;
}

static bool take_binding(struct options *options, const char *option, const char *value, struct error *error)
{
    struct text name = text_of(strchr(option, '.') + 1);
    char *key = arena_copy(&options->arena, (struct text){name.bytes - 1, name.size + 1});

    if (key == NULL)
        return error_no_memory(error);
    key[0] = BOUND_KEY_MARK;
    struct binding binding = {key + 1, value, text_starts_with(text_of(option), "set."), text_of(key)};
    if (!sheet_name_is_usable(name))
        return error_set(error, ERROR_INVALID, "option \"%.80s\" needs a column's name after the dot", option);
    if (!binding.constant && value[0] == '\0')
        return error_set(error, ERROR_INVALID, "option \"%.80s\" needs a header, a position or a key", option);
    if (options_find_binding(options, binding.name) != NULL)
        return error_set(error, ERROR_INVALID, "two options give the column \"%.80s\"", binding.name);
    options->bindings[options->binding_count++] = binding;
    return true;
}

static bool refuse_name(const char *name, const char *like, struct error *error)
{
    error_fill(error, ERROR_INVALID, "input option \"%.80s\" is unknown", name);
    if (like != NULL)
        return error_hint(error, "did you mean \"%s\"?", like);
    return error_hint(error, "the options are format, delimiter, decimal, encoding, header, null, date_format, "
                             "time_zone, precision, records, key, complete, set.NAME and field.NAME");
}

static bool take_option(struct options *options, const char *name, const char *value, bool seen[], struct error *error)
{
    struct suggestion suggestion = {.wanted = text_of(name)};

    if (is_binding(name))
        return take_binding(options, name, value, error);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        suggestion_offer(&suggestion, known[i].name);
        if (!text_is(text_of(name), known[i].name))
            continue;
        if (seen[i])
            return error_set(error, ERROR_INVALID, "option \"%s\" is given twice", known[i].name);
        seen[i] = true;
        return known[i].take(options, value, error) || error_context(error, "option \"%s\"", known[i].name);
    }
    return refuse_name(name, suggestion.best, error);
}

bool options_read(struct options *options, const struct input_option *given, size_t count, struct error *error)
{
    bool seen[COUNT_OF(known)] = {false};

    if (count > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "there are more input options than the limit of %d", MAX_COLUMNS);
    options->bindings = ARENA_NEW(&options->arena, struct binding, count);
    for (size_t i = 0; i < count; i++) {
        const char *value = arena_copy(&options->arena, text_of(given[i].value));
        if (value == NULL || options->bindings == NULL)
            return error_no_memory(error);
        if (!take_option(options, given[i].name, value, seen, error))
            return false;
    }
    return true;
}

void options_free(struct options *options)
{
    time_zone_close(options->time_zone);
    arena_free(&options->arena);
}
