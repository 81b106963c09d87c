#include "server/connect/custody.h"

#include "store/connector_users.h"
#include "store/source_type.h"
#include "store/sql/url.h"

bool custody_has_same_servers(const struct connector_spec *spec, const struct connector_spec *old)
{
    for (uint32_t i = 0; i < spec->address_count; i++) {
        bool known = false;
        for (uint32_t j = 0; j < old->address_count; j++)
            known = known || url_same_server(spec->addresses[i], old->addresses[j]);
        if (!known)
            return false;
    }
    return true;
}

static bool same_text(const char *a, const char *b)
{
    return a != NULL && b != NULL && strcmp(a, b) == 0;
}

/* Whether it has one that is written out, and not just a {name}. */
static bool has_secret(const struct connector_definition *definition)
{
    const struct connector_spec *written = &definition->written, *masked = &definition->masked;
    bool differs = false;

    for (uint32_t i = 0; i < written->address_count; i++)
        differs = differs || !same_text(written->addresses[i], masked->addresses[i]);
    for (uint32_t i = 0; i < written->argument_count; i++)
        differs = differs || !same_text(written->arguments[i], masked->arguments[i]);
    for (size_t i = 0; i < written->option_count; i++)
        differs = differs || !same_text(written->options[i].value, masked->options[i].value);
    return differs;
}

/* The files at these paths are the operator's, and may be anywhere on the machine. */
static bool check_paths(const struct connector_spec *spec, const struct connector_spec *old,
                        const struct connector_spec *type, struct error *error)
{
    bool stays = old != NULL && custody_has_same_servers(spec, old);

    for (const struct connector_option *option = spec->options; option < spec->options + spec->option_count; option++) {
        if (!text_in(text_of(option->name), "ca tls_cert tls_key") ||
            (stays && same_text(option->value, connector_option(old, option->name))) ||
            (type != NULL && same_text(option->value, connector_option(type, option->name))))
            continue;
        error_set(error, ERROR_DENIED, "only an admin may set %s, or move a connector that has it", option->name);
        return error_hint(error, "it names a file on the server's machine");
    }
    return true;
}

bool custody_check(const struct catalog *catalog, const struct connector_definition *made,
                   const struct connector_definition *old, struct error *error)
{
    const struct connector_spec *spec = &made->spec;
    const struct connector_definition *type =
        spec->source_type ? catalog_find_connector(catalog, CONNECTOR_SOURCE_TYPE, text_of(spec->source_type)) : NULL;
    bool stays =
        old != NULL && type != NULL && connector_has_type(old, type) && custody_has_same_servers(spec, &old->spec);

    if (type != NULL && has_secret(type) && !stays && !custody_has_same_servers(spec, &type->spec)) {
        error_set(error, ERROR_DENIED, "only an admin may choose the host that gets the secret of \"%s\"",
                  type->spec.name);
        return error_hint(error, "make the secret a parameter of the source type");
    }
    return check_paths(spec, old ? &old->spec : NULL, type ? &type->spec : NULL, error);
}

/* A bit for each argument that is a secret, or an address with one. */
static uint64_t masked_arguments(const struct connector_definition *source)
{
    uint64_t bits = 0;

    for (uint32_t i = 0; i < source->written.argument_count; i++)
        bits |= (uint64_t)!same_text(source->written.arguments[i], source->masked.arguments[i]) << i;
    return bits;
}

/* An option such as `query` or `body` could bring a secret argument back as rows. One that the source overrides counts
 * too, since it can stop doing so. If memory runs out, they are taken to move. */
static bool moves_arguments(const struct connector_definition *made, const struct connector_spec *type,
                            const struct connector_spec *old_type)
{
    struct arena arena = {0};
    struct connector_spec bare = made->written;
    bool moves = false;

    bare.option_count = 0;
    struct connector_spec is = source_type_apply(type, &bare, made->secret_arguments, &arena);
    struct connector_spec was = source_type_apply(old_type, &bare, made->secret_arguments, &arena);
    for (size_t i = 0; !arena.failed && i < type->option_count; i++) {
        const struct connector_option *option = &type->options[i];
        moves |= (source_type_parameters_in(type, text_of(option->value)) & masked_arguments(made)) != 0 &&
                 !same_text(connector_option(&is, option->name), connector_option(&was, option->name));
    }
    moves |= arena.failed;
    arena_free(&arena);
    return moves;
}

bool custody_check_retyped(const struct catalog *catalog, const struct connector_definition *old,
                           const struct connector_definition *old_type, struct error *error)
{
    const struct connector_definition *made = catalog_find_id(catalog, old->spec.name, old->id);
    const struct connector_spec *type =
        &catalog_find_connector(catalog, CONNECTOR_SOURCE_TYPE, text_of(old->spec.source_type))->spec;
    bool stays = custody_has_same_servers(&made->spec, &old->spec);

    if (!has_secret(old) || (stays && !moves_arguments(made, type, &old_type->spec)))
        return custody_check(catalog, made, old, error);
    error_set(error, ERROR_DENIED, "only an admin may change where the secret of the source \"%s\" goes",
              old->spec.name);
    return error_hint(error, "drop the source first, and create it again with its secret");
}
