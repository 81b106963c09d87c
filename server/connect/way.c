#include "server/connect/way.h"

const struct transport *way_find(struct site *site, const struct connector_definition *definition, uint32_t index,
                                 struct arena *arena, struct way *way, struct error *error)
{
    const struct connector_spec *spec = &definition->spec;

    if (!address_parse(spec, index, arena, &way->address, error))
        return NULL;
    const struct transport *transport = transport_find(way->address.scheme, error);
    if (transport == NULL)
        return NULL;
    way->destination = (struct destination){site, spec, &way->address, definition->id};
    way->type = transport->sender;
    if (way->type != NULL && (spec->kind != CONNECTOR_MODEL || way->type->replies))
        return transport;
    error_fill(error, ERROR_INVALID, "a %s cannot use a \"%s\" address", connector_kind_name(spec->kind),
               way->address.scheme);
    error_fill_hint(error, spec->kind == CONNECTOR_MODEL ? "a model is at an http, https or exec address"
                                                         : "send to http, ws, tcp, file, mqtt, nats, kafka or weir");
    return NULL;
}

void way_close(struct way *way)
{
    if (way->sender != NULL)
        way->type->close(way->sender);
    way->sender = NULL;
}

void way_give_up(struct way *way)
{
    if (way->type->abandon != NULL)
        way->type->abandon(way->sender);
    else
        way_close(way);
}
