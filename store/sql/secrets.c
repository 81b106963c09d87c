#include "store/sql/secrets.h"

#include "store/sql/url.h"

static bool holds(struct text text, const char *part)
{
    for (; text.size > 0; text.bytes++, text.size--) {
        if (text_starts_with(text, part))
            return true;
    }
    return false;
}

bool secret_is_likely(struct text name)
{
    static const char *const parts[] = {"key", "token", "secret", "pass", "pwd", "auth", "signature", "credential"};

    if (text_in(name, "keyword keywords author authors passengers"))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (holds(name, parts[i]))
            return true;
    }
    return text_in(name, "p pw sig jwt appid app_id bearer session sessionid");
}

bool secret_is_option(const char *name)
{
    struct text text = text_of(name);

    if (text_starts_with(text, "field.") || text_starts_with(text, "set.") || text_starts_with(text, "namespace.") ||
        text_in(text, "key message_key"))
        return false;
    return text_starts_with(text, "header.") || secret_is_likely(text);
}

static bool is_message(const char *option)
{
    return text_in(text_of(option), "body send args") || text_starts_with(text_of(option), "send.");
}

/* Whether any of its words suggests a secret, as in {"api_key": "..."} or AUTH .... */
static bool mentions_secret(const char *message)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";

    for (const char *at = message; (at = strpbrk(at, letters)) != NULL;) {
        struct text word = {at, strspn(at, letters)};
        if ((word.size > 1 && secret_is_likely(word)) || text_is(word, "login"))
            return true;
        at += word.size;
    }
    return false;
}

bool secret_is_held(const struct connector_option *option)
{
    return secret_is_option(option->name) || (is_message(option->name) && mentions_secret(option->value));
}

bool secret_next_in_address(const char *address, const char **from, struct text *secret)
{
    struct url url = url_split(address);
    struct text name;

    *secret = url.userinfo;
    bool found = secret->size > 0 && secret->bytes >= *from;
    if (url.query.size > 0 && *from > url.query.bytes)
        url.query = text_of(*from);
    while (!found && url_next_parameter(&url.query, &name, secret))
        found = secret->size > 0 && secret_is_likely(name);
    if (found)
        *from = secret->bytes + secret->size;
    return found;
}

/* Whether it is just a source type's {parameter}, which gives nothing away. */
static bool is_placeholder(const struct connector_spec *spec, struct text text)
{
    if (spec == NULL || spec->kind != CONNECTOR_SOURCE_TYPE || text.size < 3 || text.bytes[0] != '{' ||
        text.bytes[text.size - 1] != '}')
        return false;
    for (uint32_t i = 0; i < spec->input_count; i++) {
        if (text_is((struct text){text.bytes + 1, text.size - 2}, spec->inputs[i].name))
            return true;
    }
    return false;
}

static const char *mask_address(const struct connector_spec *spec, const char *address, struct arena *arena)
{
    struct buffer masked = {0};
    const char *copied = address;
    struct text secret;

    for (const char *from = address; secret_next_in_address(address, &from, &secret);) {
        if (is_placeholder(spec, secret))
            continue;
        buffer_append(&masked, copied, (size_t)(secret.bytes - copied));
        buffer_append_string(&masked, SECRET_MASK);
        copied = from;
    }
    buffer_append_string(&masked, copied);
    return buffer_keep(&masked, arena);
}

const char *secret_mask_address(const char *address, struct arena *arena)
{
    return mask_address(NULL, address, arena);
}

struct connector_spec secret_mask_spec(const struct connector_spec *spec, uint64_t secret_arguments,
                                       struct arena *arena)
{
    struct connector_spec masked = *spec;

    masked.options = ARENA_NEW(arena, struct connector_option, spec->option_count + 1);
    masked.arguments = ARENA_NEW(arena, const char *, spec->argument_count + 1);
    if (masked.options == NULL || masked.arguments == NULL)
        return (struct connector_spec){.name = ""};
    for (uint32_t i = 0; i < spec->address_count; i++)
        masked.addresses[i] = mask_address(spec, spec->addresses[i], arena);
    for (uint32_t i = 0; i < spec->argument_count; i++) /* an argument may be a whole address */
        masked.arguments[i] = secret_arguments >> i & 1 ? SECRET_MASK : secret_mask_address(spec->arguments[i], arena);
    for (size_t i = 0; i < spec->option_count; i++) {
        masked.options[i] = spec->options[i];
        if (secret_is_held(&spec->options[i]) && !is_placeholder(spec, text_of(spec->options[i].value)))
            masked.options[i].value = SECRET_MASK;
    }
    return masked;
}

static bool refuse_mask(const char *place, struct error *error)
{
    error_set(error, ERROR_INVALID, SECRET_MASK " in %.80s stands for no stored secret", place);
    return error_hint(error, "write the secret itself: a stored one is kept only by OR REPLACE, and for the same host");
}

/* What `old` has in the place of the mask at `mask`. Its size is 0 if it has nothing. */
static struct text find_counterpart(const char *address, const char *mask, const char *old)
{
    struct url url = url_split(address), was = url_split(old);
    struct text wanted = {0}, name, value = {0};

    if (!url_same_server(address, old))
        return value;
    if (mask == url.userinfo.bytes)
        return was.userinfo;
    while (value.bytes != mask && url_next_parameter(&url.query, &wanted, &value))
        continue;
    while (url_next_parameter(&was.query, &name, &value)) {
        if (text_equal(name, wanted))
            return value;
    }
    return (struct text){0};
}

/* Several of the `olds` may have its host, so the search starts at its own index. */
static bool restore_address(const char **address, uint32_t index, const char *const *olds, uint32_t old_count,
                            struct arena *arena, bool *restored, struct error *error)
{
    struct buffer whole = {0};
    const char *copied = *address;
    struct text secret;

    for (const char *from = *address; secret_next_in_address(*address, &from, &secret);) {
        struct text stored = {0};
        if (!text_is(secret, SECRET_MASK))
            continue;
        for (uint32_t i = 0; i < old_count && stored.size == 0; i++)
            stored = find_counterpart(*address, secret.bytes, olds[(index + i) % old_count]);
        if (stored.size == 0) {
            buffer_free(&whole);
            return refuse_mask("the address", error);
        }
        buffer_append(&whole, copied, (size_t)(secret.bytes - copied));
        buffer_append(&whole, stored.bytes, stored.size);
        copied = from;
        *restored = true;
    }
    buffer_append_string(&whole, copied);
    *address = buffer_keep(&whole, arena);
    return true;
}

static bool restore_arguments(struct connector_spec *spec, const struct connector_spec *old, struct arena *arena,
                              bool *restored, struct error *error)
{
    bool same_type = spec->source_type && old->source_type && text_is(text_of(spec->source_type), old->source_type);
    uint32_t old_count = same_type ? old->argument_count : 0;

    for (uint32_t i = 0; i < spec->argument_count; i++) {
        if (strcmp(spec->arguments[i], SECRET_MASK) != 0) {
            if (!restore_address(&spec->arguments[i], i, old->arguments, old_count, arena, restored, error))
                return false;
        } else if (i < old_count) {
            spec->arguments[i] = old->arguments[i];
            *restored = true;
        } else {
            return refuse_mask("an argument", error);
        }
    }
    return true;
}

bool secret_restore(struct connector_spec *spec, const struct connector_spec *old, struct arena *arena, bool *restored,
                    struct error *error)
{
    const struct connector_spec none = {0};

    old = old ? old : &none;
    for (uint32_t i = 0; i < spec->address_count; i++) {
        if (!restore_address(&spec->addresses[i], i, old->addresses, old->address_count, arena, restored, error))
            return false;
    }
    for (struct connector_option *option = spec->options; option < spec->options + spec->option_count; option++) {
        if (strcmp(option->value, SECRET_MASK) != 0 || !(secret_is_option(option->name) || is_message(option->name)))
            continue;
        if ((option->value = connector_option(old, option->name)) == NULL)
            return refuse_mask(option->name, error);
        *restored = true;
    }
    return restore_arguments(spec, old, arena, restored, error) && (!arena->failed || error_no_memory(error));
}
