#include "store/source_type.h"

#include "base/json.h"
#include "store/coerce.h"
#include "store/sql/secrets.h"
#include "store/sql/url.h"

/* What an argument is written into, which says how it stays text. */
enum setting { SETTING_ADDRESS, SETTING_JSON, SETTING_SQL, SETTING_PLAIN };

struct placeholder {
    const char *start, *end;
    uint32_t parameter;
};

/* The first at `from` or later. Other braces are ordinary text. */
static bool find_placeholder(const struct connector_spec *type, const char *from, struct placeholder *found)
{
    for (const char *open = strchr(from, '{'); open != NULL; open = strchr(open + 1, '{')) {
        struct text name = {open + 1, strcspn(open + 1, "{}")};
        for (uint32_t i = 0; name.bytes[name.size] == '}' && i < type->input_count; i++) {
            if (!text_is(name, type->inputs[i].name))
                continue;
            *found = (struct placeholder){open, name.bytes + name.size + 1, i};
            return true;
        }
    }
    return false;
}

bool source_type_check(const struct connector_spec *type, struct error *error)
{
    struct placeholder found;

    for (uint32_t i = 0; i < type->address_count; i++) {
        for (const char *open = strchr(type->addresses[i], '{'); open != NULL; open = strchr(open + 1, '{')) {
            if (find_placeholder(type, open, &found) && found.start == open)
                continue;
            error_set(error, ERROR_INVALID, "the address has %.*s}, which is not a parameter",
                      (int)MIN(strcspn(open, "}/&@"), 40), open);
            return error_hint(error, "list it with its type after the name, as in (city TEXT); a plain brace is %%7B");
        }
    }
    return true;
}

uint64_t source_type_parameters_in(const struct connector_spec *type, struct text text)
{
    struct placeholder found = {.end = text.bytes};
    uint64_t used = 0;

    while (find_placeholder(type, found.end, &found) && found.end <= text.bytes + text.size)
        used |= (uint64_t)1 << found.parameter;
    return used;
}

uint64_t source_type_secret_parameters(const struct connector_spec *type)
{
    uint64_t secret = 0;
    struct text part;

    for (uint32_t i = 0; i < type->input_count; i++)
        secret |= (uint64_t)secret_is_likely(text_of(type->inputs[i].name)) << i;
    for (uint32_t i = 0; i < type->address_count; i++) {
        for (const char *from = type->addresses[i]; secret_next_in_address(type->addresses[i], &from, &part);)
            secret |= source_type_parameters_in(type, part);
    }
    for (size_t i = 0; i < type->option_count; i++)
        secret |= secret_is_option(type->options[i].name)
                      ? source_type_parameters_in(type, text_of(type->options[i].value))
                      : 0;
    return secret;
}

bool source_type_check_arguments(const struct connector_spec *type, const struct connector_spec *source,
                                 struct error *error)
{
    struct buffer scratch = {0};
    bool ok = source->argument_count == type->input_count ||
              error_set(error, ERROR_INVALID, "source type \"%s\" takes %u argument%s, not %u", type->name,
                        type->input_count, type->input_count == 1 ? "" : "s", source->argument_count);

    for (uint32_t i = 0; ok && i < type->input_count; i++) {
        const struct field *parameter = &type->inputs[i];
        struct value value = value_text(text_of(source->arguments[i]));
        ok = coerce_value(&value, parameter->type, &scratch, error);
        if (!ok && error->code != ERROR_UNAVAILABLE) /* its message quotes the value, which may be secret */
            error_set(error, ERROR_INVALID, "argument %u of source type \"%s\", %s, must be of type %s", i + 1,
                      type->name, parameter->name, type_name(parameter->type));
    }
    buffer_free(&scratch);
    return ok;
}

static bool is_quoted(const char *pattern, const char *place, char quote)
{
    bool quoted = false;

    for (const char *c = pattern; c < place; c += 1 + (quote == '"' && *c == '\\'))
        quoted ^= *c == quote;
    return quoted;
}

static void append_to_address(struct buffer *out, const char *pattern, struct placeholder place, const char *argument)
{
    struct text server = url_split(pattern).server;

    if (place.start == pattern &&
        (*place.end == '\0' || *place.end == '/')) { /* it is an address, or the start of one */
        buffer_append_string(out, argument);
        return;
    }
    bool in_server = server.size > 0 && place.start >= server.bytes && place.start < server.bytes + server.size;
    while (*argument != '\0') {
        size_t size = strcspn(argument, in_server ? ":[]" : "");
        url_append_encoded(out, (struct text){argument, size});
        argument += size;
        if (*argument != '\0')
            buffer_append_byte(out, *argument++);
    }
}

/* Between quotes it is escaped. Elsewhere text gets quotes of its own. */
static void append_literal(struct buffer *out, enum setting setting, bool quoted, enum type type, const char *argument)
{
    struct buffer literal = {0};
    bool bare = (type >= TYPE_INT && type <= TYPE_BOOL) || (type == TYPE_JSON && setting == SETTING_JSON);

    if (bare && !quoted)
        buffer_append_string(&literal, argument);
    else if (setting == SETTING_JSON)
        json_append_string(&literal, text_of(argument));
    else
        buffer_append_quoted(&literal, text_of(argument), '\'');
    out->failed = out->failed || literal.failed;
    if (!literal.failed)
        buffer_append(out, buffer_text(&literal).bytes + quoted, literal.size - 2 * (size_t)quoted);
    buffer_free(&literal);
}

static const char *fill(const struct connector_spec *type, const struct connector_spec *source, const char *pattern,
                        enum setting setting, const char *const *arguments, struct arena *arena)
{
    struct buffer out = {0};
    const char *copied = pattern;

    for (struct placeholder place; find_placeholder(type, copied, &place); copied = place.end) {
        uint32_t index = place.parameter;
        const char *argument = index < source->argument_count ? arguments[index] : "";
        buffer_append(&out, copied, (size_t)(place.start - copied));
        if (setting == SETTING_PLAIN || (setting == SETTING_ADDRESS && strcmp(argument, SECRET_MASK) == 0))
            buffer_append_string(&out, argument);
        else if (setting == SETTING_ADDRESS)
            append_to_address(&out, pattern, place, argument);
        else
            append_literal(&out, setting, is_quoted(pattern, place.start, setting == SETTING_JSON ? '"' : '\''),
                           type->inputs[index].type, argument);
    }
    buffer_append_string(&out, copied);
    return buffer_keep(&out, arena);
}

static enum setting setting_of(const struct connector_option *option)
{
    struct text name = text_of(option->name);
    const char *start = option->value + strspn(option->value, " \t\r\n[{");

    if (text_is(name, "meta") || (text_is(name, "body") && start > option->value && *start == '"'))
        return SETTING_JSON;
    return text_in(name, "sql query") ? SETTING_SQL : SETTING_PLAIN;
}

struct connector_spec source_type_apply(const struct connector_spec *type, const struct connector_spec *source,
                                        uint64_t secret_arguments, struct arena *arena)
{
    struct connector_spec spec = *source;
    const char *const *masked = secret_mask_spec(source, secret_arguments, arena).arguments;

    spec.options = ARENA_NEW(arena, struct connector_option, source->option_count + type->option_count + 1);
    if (spec.options == NULL || arena->failed)
        return *source;
    for (size_t i = 0; i < source->option_count; i++)
        spec.options[i] = source->options[i];
    for (size_t i = 0; i < type->option_count; i++) {
        const struct connector_option *option = &type->options[i];
        bool shown =
            text_in(text_of(option->name), "description meta") || text_starts_with(text_of(option->name), "set.");
        if (connector_option(source, option->name) == NULL)
            spec.options[spec.option_count++] = (struct connector_option){
                arena_copy(arena, text_of(option->name)),
                fill(type, source, option->value, setting_of(option), shown ? masked : source->arguments, arena), 0};
    }
    for (; spec.address_count < type->address_count; spec.address_count++)
        spec.addresses[spec.address_count] =
            fill(type, source, type->addresses[spec.address_count], SETTING_ADDRESS, source->arguments, arena);
    return spec;
}
