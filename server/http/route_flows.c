/* /v1/flows */
#include "server/flow/run/form.h"
#include "server/http/resource.h"

#define FLOW_JSON                                                                                                    \
    "json_object('name', name, 'options', json(options), 'steps', json(steps), 'sql', sql, 'state', state,"          \
    " 'watermark', watermark, 'lag', lag, 'lag_rows', lag_rows, 'late_rows', late_rows, 'state_bytes', state_bytes," \
    " 'last_error', last_error, 'inputs', json(inputs), 'targets', json(targets), 'description', description,"       \
    " 'meta', json(meta))"

static bool read_json(const struct resource *resource, struct text name, struct text given, struct buffer *sql,
                      struct error *error)
{
    (void)resource;
    return flow_form_read(name, given, sql, error);
}

static const struct resource flows = {"flow", "weir_flows", FLOW_JSON, "pause resume rebuild", " AS ", read_json, 0};

RESOURCE_ROUTES(route_flows, route_flow, "/v1/flows", "GET, PUT, POST, DELETE", flows);
