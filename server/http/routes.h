/* The routes of the HTTP port. Each is defined in a route_*.c, listed in routes.c and described in operations.c. */
#pragma once

#include "server/http/exchange.h"
#include "store/once.h"

extern const struct route route_sql, route_ingest, route_watch, route_socket, route_script, route_home, route_metrics,
    route_console, route_session, route_health, route_sources, route_source, route_source_types, route_source_type,
    route_sinks, route_sink, route_models, route_model, route_transports, route_streams, route_stream, route_catalog,
    route_flows, route_flow, route_write, route_write_v2, route_ping, route_preview_source, route_preview_sample,
    route_projects, route_project, route_flow_check, route_flow_samples, route_password, route_register, route_users,
    route_user, route_tokens, route_token, route_invitations, route_invitation, route_openapi;

extern const struct route *const http_routes[]; /* ends with NULL */

/* The replies that are stored for an Idempotency-Key. */
once_render_fn route_sql_render, route_ingest_render;

/* NULL if the path has none. */
const struct route *route_find(const char *path);
/* Whether it answers without waiting for its node to join or to catch up. Accepts NULL. */
bool route_never_waits(const struct route *route);
bool route_takes(const struct route *route, const char *method);
