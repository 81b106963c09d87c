/* /v1/projects. As JSON a project is a resource like the others. Its text, with all its definitions, needs a worker. */
#include "base/bounds.h"
#include "server/auth/auth.h"
#include "server/catalog/project.h"
#include "server/http/resource.h"
#include "store/project_text.h"
#include "store/request.h"

#include <stdlib.h>

#define CONTENTS_JSON "'description', description, 'parts', json(parts), 'widgets', json(widgets)"
#define PROJECT_JSON "json_object('name', name, 'owner', owner, 'state', state, 'version', version, " CONTENTS_JSON ")"

/* An export is one scan. An import is a scan that makes its SQL, and then that SQL. */
struct text_call {
    struct exchange *exchange; /* NULL once it is released */
    struct request *request;   /* while one runs */
    bool scanning, replaces;
    struct catalog *catalog;
    struct buffer name, given, made;
};

static bool read_json(const struct resource *resource, struct text name, struct text given, struct buffer *sql,
                      struct error *error)
{
    (void)resource;
    return project_form_read(name, given, sql, error);
}

static const struct resource projects = {"project", PROJECTS, PROJECT_JSON, "pause resume stop", " ", read_json, 0};

static void release_text(void *state)
{
    struct text_call *call = state;

    call->exchange = NULL;
    if (call->scanning) {
        request_cancel(call->request);
        return;
    }
    if (call->request != NULL)
        request_abandon(call->request);
    catalog_release(call->catalog);
    buffer_free(&call->name);
    buffer_free(&call->given);
    buffer_free(&call->made);
    free(call);
}

/* Brings the catalog to the commit that the scan sees. */
static bool renew_catalog(struct text_call *call, struct snapshot *snapshot, struct error *error)
{
    struct catalog *known = call->catalog;

    call->catalog = catalog_load(snapshot_db(snapshot), known, error);
    catalog_release(known);
    return call->catalog != NULL;
}

static bool scan_export(void *context, struct snapshot *snapshot, struct error *error)
{
    static const char sql[] = "SELECT name, json_object(" CONTENTS_JSON ") FROM main." PROJECTS " WHERE name = ?1";
    struct text_call *call = context;
    struct value name = value_text(buffer_text(&call->name));
    struct snapshot_lookup *lookup = snapshot_prepare(snapshot, sql, error);
    struct batch *rows = batch_new(2);
    bool more = false;
    bool ok = lookup != NULL && (rows != NULL || error_no_memory(error)) && snapshot_bind(lookup, &name, 1, error) &&
              snapshot_fetch(lookup, rows, &more, error) &&
              (rows->row_count > 0 ||
               error_set(error, ERROR_NOT_FOUND, "no such project: %.*s", TEXT_SHOWN(value_bytes(name)))) &&
              renew_catalog(call, snapshot, error) &&
              project_export(call->catalog, value_bytes(batch_get(rows, 0, 0)), value_bytes(batch_get(rows, 0, 1)),
                             &call->made, error);

    batch_release(rows);
    return ok;
}

static bool scan_import(void *context, struct snapshot *snapshot, struct error *error)
{
    struct text_call *call = context;

    if (!renew_catalog(call, snapshot, error) ||
        !project_import(call->catalog, buffer_text(&call->given), call->replaces, &call->made, &call->name, error))
        return false;
    buffer_append_string(&call->made, "\n;SELECT " PROJECT_JSON " FROM " PROJECTS " WHERE name = ");
    buffer_append_quoted(&call->made, buffer_text(&call->name), '\'');
    return !call->made.failed || error_no_memory(error);
}

static void imported(void *context, struct result *result, const struct error *failure)
{
    struct text_call *call = context;
    struct result_piece piece;
    struct error error = failure ? *failure : (struct error){0};

    call->request = NULL;
    if (failure != NULL || !result_next(result, SIZE_MAX, &piece, &error)) {
        project_locate(buffer_text(&call->made), &error);
        exchange_fail(call->exchange, &error);
        return;
    }
    struct text json = value_bytes(batch_get(piece.rows, piece.first, 0));
    buffer_printf(&call->exchange->text, "%.*s\n", (int)json.size, json.bytes);
    exchange_reply(call->exchange, HTTP_STATUS_OK, "");
}

static void scanned(void *context, struct result *result, const struct error *failure)
{
    struct text_call *call = context;
    struct exchange *exchange = call->exchange;
    struct error error;

    (void)result;
    call->request = NULL;
    call->scanning = false;
    if (exchange == NULL) {
        release_text(call);
    } else if (failure != NULL) {
        exchange_fail(exchange, failure);
    } else if (strcmp(exchange->request.method, "POST") != 0) {
        buffer_append(&exchange->text, call->made.bytes, call->made.size);
        exchange_reply_as(exchange, "text/plain; charset=utf-8", "");
    } else if ((call->request = auth_new_request(exchange->connection, &(struct query){.sql = buffer_text(&call->made)},
                                                 &error)) == NULL) {
        exchange_fail(exchange, &error);
    } else {
        request_start(call->request, imported, call);
    }
}

static bool start_text(struct exchange *exchange, snapshot_scan_fn *scan, struct error *error)
{
    struct store *store = exchange->connection->hub->store;
    struct text_call *call = exchange->state = calloc(1, sizeof *call);
    const char *replace = http_request_parameter(&exchange->request, "replace");

    if (call == NULL)
        return error_no_memory(error);
    if (replace != NULL && !text_in(text_of(replace), "true false"))
        return error_set(error, ERROR_INVALID, "replace must be true or false");
    if (exchange->request.body.size > MAX_SQL_BYTES)
        return error_too_large(error, "a project's text is limited to 1 MiB");
    call->exchange = exchange;
    call->replaces = replace != NULL && text_is(text_of(replace), "true");
    call->catalog = catalog_retain(store_catalog(store));
    buffer_append_string(&call->name, exchange->name);
    buffer_append(&call->given, exchange->request.body.bytes, exchange->request.body.size);
    if (call->name.failed || call->given.failed)
        return error_no_memory(error);
    call->request = request_new_file_scan(store, 0, scan, call, error);
    call->scanning = call->request != NULL;
    if (call->scanning)
        request_start(call->request, scanned, call);
    return call->scanning;
}

static bool is_about_text(const struct exchange *exchange)
{
    struct text method = text_of(exchange->request.method);
    const char *format = http_request_parameter(&exchange->request, "format");

    if (exchange->name[0] == '\0')
        return text_is(method, "POST");
    return text_in(method, "GET HEAD") && format != NULL && strcmp(format, "text") == 0;
}

static bool start(struct exchange *exchange, struct error *error)
{
    static const struct route text_route = {.path = "/v1/projects", .release = release_text};

    if (is_about_text(exchange)) {
        exchange->route = &text_route;
        return start_text(exchange, exchange->name[0] == '\0' ? scan_import : scan_export, error);
    }
    if (strcmp(exchange->request.method, "PUT") != 0 ||
        text_starts_with(text_trim(buffer_text(&exchange->request.body)), "{"))
        return resource_start(&projects, exchange, error);
    error_set(error, ERROR_INVALID, "PUT takes a project as a JSON object");
    return error_hint(error, "POST its text to /v1/projects");
}

const struct route route_projects = {"GET, POST",     "/v1/projects", start,     NULL,       resource_release,
                                     resource_cancel, false,          ROLE_READ, ROLE_DESIGN};
const struct route route_project = {"GET, PUT, POST, DELETE", "/v1/projects/", start,     NULL,       resource_release,
                                    resource_cancel,          false,           ROLE_READ, ROLE_DESIGN};
