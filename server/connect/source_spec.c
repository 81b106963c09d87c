/* Reads and checks the definition of a source. */
#include "server/connect/source.h"

#define DEFAULT_RETRY_DELAY_MS 500

bool source_read_spec(struct source *source, const struct connector_spec *spec, struct error *error)
{
    source->arena.sparing = true;
    source->retry_delay_ms = DEFAULT_RETRY_DELAY_MS;
    source->options = ARENA_NEW(&source->arena, struct input_option, spec->option_count);
    if (source->options == NULL)
        return error_no_memory(error);
    for (const struct connector_option *option = spec->options; option < spec->options + spec->option_count; option++) {
        if (input_option_exists(option->name))
            source->options[source->option_count++] = (struct input_option){option->name, option->value};
    }
    for (uint32_t i = 0; i < spec->address_count; i++) {
        if (!address_parse(spec, i, &source->arena, &source->addresses[i], error))
            return false;
    }
    return connector_option_duration(spec, "retry_delay", &source->retry_delay_ms, error) &&
           (source->decoder = decoder_new(source->options, source->option_count, error)) != NULL;
}

static bool check_transports(const struct site *site, const struct connector_definition *definition,
                             const struct source *source, const char **option_lists, struct error *error)
{
    for (uint32_t i = 0; i < definition->spec.address_count; i++) {
        const struct destination destination = {(struct site *)site, &definition->spec, &source->addresses[i],
                                                definition->id};
        const struct transport *transport = transport_find(destination.address->scheme, error);
        if (transport == NULL)
            return false;
        if (transport->receiver == NULL)
            return error_set(error, ERROR_INVALID, "a source cannot read from \"%s:\"", destination.address->scheme);
        if (transport->check != NULL && !transport->check(&destination, error))
            return false;
        option_lists[i] = transport->receiver->options;
    }
    return true;
}

static bool list_options(struct buffer *names, struct error *error)
{
    buffer_append_string(names, SOURCE_OPTIONS " set. field.");
    for (size_t i = 0; input_option_name(i) != NULL; i++)
        buffer_printf(names, " %s", input_option_name(i));
    return buffer_string(names) != NULL || error_no_memory(error);
}

bool source_define(const struct site *site, struct session *session, const struct connector_definition *definition,
                   const struct connector_definition *old, struct error *error)
{
    const struct connector_spec *spec = &definition->spec;
    const char *option_lists[1 + MAX_CONNECTOR_ADDRESSES] = {NULL};
    struct source source = {0};
    struct buffer names = {0};

    (void)session, (void)old;
    bool valid = source_read_spec(&source, spec, error) &&
                 check_transports(site, definition, &source, option_lists + 1, error) && list_options(&names, error);
    option_lists[0] = names.bytes;
    valid = valid && connector_check_options(spec, option_lists, 1 + spec->address_count, error);
    buffer_free(&names);
    decoder_free(source.decoder);
    arena_free(&source.arena);
    return valid;
}
