/* /v1/sources, /v1/source-types, /v1/sinks and /v1/models */
#include "server/connect/form.h"
#include "server/http/resource.h"

#define DESCRIBED "'$.sql', sql, '$.description', description, '$.meta', json(meta))"
#define SOURCE_TYPE_JSON "json_set(definition, '$.kind', kind, " DESCRIBED
#define CONNECTOR_JSON                                                                                                 \
    "json_set(definition, '$.kind', kind, '$.state', state, '$.address', address, '$.port', port, '$.target', target," \
    " '$.rows', \"rows\", '$.bytes', bytes, '$.rejected', rejected, '$.lag', lag, '$.lag_rows', lag_rows,"             \
    " '$.last_error', last_error, '$.last_error_at', last_error_at, " DESCRIBED

static bool read_json(const struct resource *resource, struct text name, struct text given, struct buffer *sql,
                      struct error *error)
{
    return connector_form_read((enum connector_kind)resource->kind, name, given, sql, error);
}

#define OF_KIND(noun) noun, "(SELECT * FROM weir_connectors WHERE kind = '" noun "')"

static const struct resource sources = {OF_KIND("source"), CONNECTOR_JSON,  "pause resume", " ",
                                        read_json,         CONNECTOR_SOURCE};
static const struct resource source_types = {OF_KIND("source type"), SOURCE_TYPE_JSON, "", " ", read_json,
                                             CONNECTOR_SOURCE_TYPE};
static const struct resource sinks = {OF_KIND("sink"), CONNECTOR_JSON, "pause resume", " ", read_json, CONNECTOR_SINK};
static const struct resource models = {OF_KIND("model"), CONNECTOR_JSON, "pause resume", " ",
                                       read_json,        CONNECTOR_MODEL};

RESOURCE_ROUTES(route_sources, route_source, "/v1/sources", "GET, PUT, POST, DELETE", sources);
RESOURCE_ROUTES(route_source_types, route_source_type, "/v1/source-types", "GET, PUT, DELETE", source_types);
RESOURCE_ROUTES(route_sinks, route_sink, "/v1/sinks", "GET, PUT, POST, DELETE", sinks);
RESOURCE_ROUTES(route_models, route_model, "/v1/models", "GET, PUT, POST, DELETE", models);
