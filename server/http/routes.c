#include "server/http/routes.h"

const struct route *const http_routes[] = {&route_sql,
                                           &route_ingest,
                                           &route_watch,
                                           &route_socket,
                                           &route_script,
                                           &route_home,
                                           &route_metrics,
                                           &route_console,
                                           &route_session,
                                           &route_health,
                                           &route_sources,
                                           &route_source,
                                           &route_source_types,
                                           &route_source_type,
                                           &route_sinks,
                                           &route_sink,
                                           &route_models,
                                           &route_model,
                                           &route_transports,
                                           &route_streams,
                                           &route_stream,
                                           &route_catalog,
                                           &route_flows,
                                           &route_flow,
                                           &route_write,
                                           &route_write_v2,
                                           &route_ping,
                                           &route_preview_source,
                                           &route_preview_sample,
                                           &route_projects,
                                           &route_project,
                                           &route_flow_check,
                                           &route_flow_samples,
                                           &route_password,
                                           &route_register,
                                           &route_users,
                                           &route_user,
                                           &route_tokens,
                                           &route_token,
                                           &route_invitations,
                                           &route_invitation,
                                           &route_openapi,
                                           NULL};

const struct route *route_find(const char *path)
{
    for (const struct route *const *route = http_routes; *route != NULL; route++) {
        size_t size = strlen((*route)->path);
        bool takes_name = size > 1 && (*route)->path[size - 1] == '/';
        if (strncmp(path, (*route)->path, size) == 0 && takes_name == (path[size] != '\0'))
            return *route;
    }
    return NULL;
}

bool route_never_waits(const struct route *route)
{
    return route == &route_health || route == &route_metrics || route == &route_home || route == &route_console ||
           route == &route_script;
}

bool route_takes(const struct route *route, const char *method)
{
    struct text wanted = text_of(strcmp(method, "HEAD") == 0 && !route->endless ? "GET" : method);

    for (const char *list = route->method; *list != '\0';) {
        if (text_equal(http_list_next(&list), wanted))
            return true;
    }
    return false;
}
