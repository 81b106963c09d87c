/* A connector's definition, from its statement to how it runs and how it is shown; connectors.h has the contract. */
#include "store/catalog.h"
#include "store/source_type.h"

#include <stdlib.h>

struct connector_definition *connector_definition_retain(struct connector_definition *definition)
{
    atomic_fetch_add(&definition->references, 1);
    return definition;
}

void connector_definition_release(struct connector_definition *definition)
{
    if (definition == NULL || atomic_fetch_sub(&definition->references, 1) > 1)
        return;
    arena_free(&definition->arena);
    free(definition);
}

struct connector_definition *connector_definition_read(struct text sql, struct error *error)
{
    struct connector_definition *definition = calloc(1, sizeof *definition);

    if (definition == NULL) {
        error_no_memory(error);
        return NULL;
    }
    atomic_init(&definition->references, 1);
    definition->arena.sparing = true;
    if (((definition->full_text = arena_copy(&definition->arena, sql)) != NULL || error_no_memory(error)) &&
        connector_spec_read(&definition->written, sql, &definition->arena, error))
        return definition;
    connector_definition_release(definition);
    return NULL;
}

bool connector_definition_complete(struct connector_definition *definition, const struct catalog *catalog,
                                   struct error *error)
{
    const struct connector_spec *written = &definition->written;
    struct arena *arena = &definition->arena;
    const struct connector_definition *type =
        written->source_type ? catalog_find_connector(catalog, CONNECTOR_SOURCE_TYPE, text_of(written->source_type))
                             : NULL;
    struct buffer text = {0};

    if (written->source_type != NULL && type == NULL)
        return error_set(error, ERROR_NOT_FOUND, "no such source type: %s", written->source_type);
    uint64_t secret = definition->secret_arguments = type ? source_type_secret_parameters(&type->spec) : 0;
    definition->spec = type ? source_type_apply(&type->spec, written, secret, arena) : *written;
    definition->masked = secret_mask_spec(written, secret, arena);
    if (arena->failed)
        return error_no_memory(error);
    struct connector_spec shown =
        type ? source_type_apply(&type->spec, &definition->masked, secret, arena) : definition->masked;
    for (uint32_t i = 0; i < shown.address_count; i++)
        definition->shown_addresses[i] = type ? secret_mask_address(shown.addresses[i], arena) : shown.addresses[i];
    if (!arena->failed)
        secrets_collect(&definition->secrets, &definition->spec, secret, arena);
    buffer_append_string(&text, "CREATE ");
    connector_spec_write(&definition->masked, &text);
    definition->text = buffer_keep(&text, arena);
    return !arena->failed || error_no_memory(error);
}
