#include "server/http/operations.h"

#include <stddef.h>

#define TEXT "text/plain"
#define FILE_BYTES "application/octet-stream"
#define INPUT_OPTIONS \
    "format delimiter decimal encoding header null date_format time_zone precision records key complete"
#define DESCRIBED "description:string? meta:object? "

const struct named_shape named_shapes[] = {
    {"Problem", "{code:string message:string hint:string position:integer not_applied:boolean}"},
    {"Error", "{error:Problem}"},
    {"Field", "{name:string type:string}"},
    {"Rows", "{columns:[string] rows:[[any]] changes:integer seq:integer stale:boolean}"},
    {"Receipt", "{accepted:integer rejected:integer errors:[{line:integer message:string}] ignored:[string] "
                "late:integer expired:integer seq:integer}"},
    {"StreamVersion", "{name:string version:string nickName:string " DESCRIBED
                      "metaData:[object] correlationData:[object] payloadData:[object]}"},
    {"Stream", "{name:string stream:string columns:[Field] time:string options:object " DESCRIBED
               "version:string nickName:string metaData:[object] correlationData:[object] payloadData:[object] "
               "versions:[StreamVersion] rows:integer bytes:integer rows_per_second:number dropped_rows:integer "
               "oldest:string? newest:string? watermark:string?}"},
    {"Flow", "{name:string options:object " DESCRIBED "sql:string state:string watermark:string? lag:number? "
             "steps:[{step:string text:string rows_in:integer? rows_out:integer? state_bytes:integer?}] "
             "lag_rows:integer? late_rows:integer? state_bytes:integer? last_error:string? inputs:[string] "
             "targets:[string]}"},
    {"FlowCheck", "{name:string sql:string? options:object? steps:[object] targets:[object] failed_step:integer? "
                  "error:object?}"},
    {"Connector",
     "{name:string kind:string addresses:[string] type:string arguments:[string] into:string? "
     "stream:string query:string parameters:[Field] inputs:[Field] outputs:[Field] options:object " DESCRIBED
     "sql:string state:string address:string? port:integer? target:string? rows:integer bytes:integer "
     "rejected:integer lag:number? lag_rows:integer? last_error:string? last_error_at:string? "
     "answered:boolean? message:string}"},
    {"Project", "{name:string owner:string? description:string? state:string version:integer "
                "parts:[{kind:string name:string}] widgets:[object]}"},
    {"Session", "{open:boolean user:string? role:string has_password:boolean}"},
    {"User", "{name:string role:string created:string has_password:boolean tokens:integer token:string}"},
    {"Token", "{id:string user:string label:string? created:string expires:string? token:string}"},
    {"Invitation", "{id:string invited_by:string role:string label:string? created:string expires:string? "
                   "invitation:string}"},
    {NULL, NULL},
};

/* clang-format off */
#define DEFINITIONS(path, noun, shape) \
    {"GET", path, "List each " noun, .reply = "[" shape "]"}, \
    {"GET", path "/{name}", "Describe a " noun, .reply = (shape)}, \
    {"PUT", path "/{name}", "Create or replace a " noun, .body = shape "|" TEXT, .reply = (shape)}, \
    {"DELETE", path "/{name}", "Drop a " noun, .reply = "object"}
#define SWITCHES(path, noun, shape) \
    {"POST", path "/{name}/pause", "Pause a " noun, .reply = (shape)}, \
    {"POST", path "/{name}/resume", "Resume a " noun, .reply = (shape)}

const struct route_operation route_operations[] = {
    {"POST", "/v1/sql", "Run SQL as one transaction", "params timeout int64",
     .body = "{sql:string params:any timeout:string int64:string}|" TEXT, .reply = "Rows"},
    {"POST", "/v1/ingest/{name}", "Store the rows of a file. The query also takes set.NAME and field.NAME",
     INPUT_OPTIONS, .body = FILE_BYTES, .reply = "Receipt"},
    {"GET", "/v1/watch", "Get a query's result, and then each change to it",
     "sql! params timeout int64 durable every resume", .reply = "text/event-stream"},
    {"GET", "/v1/ws", "Open a WebSocket for SQL and collections", .status = 101},
    {"POST", "/write", "Store line protocol, as InfluxDB 1 does", "db precision u p", TEXT, .status = 204},
    {"POST", "/api/v2/write", "Store line protocol, as InfluxDB 2 does", "org bucket precision", TEXT, .status = 204},
    {"GET", "/ping", "Answer InfluxDB's clients", .status = 204},

    DEFINITIONS("/v1/streams", "stream", "Stream"),
    DEFINITIONS("/v1/flows", "flow", "Flow"),
    SWITCHES("/v1/flows", "flow", "Flow"),
    {"POST", "/v1/flows/{name}/rebuild", "Compute a flow's results again", "from", .reply = "Flow"},
    {"POST", "/v1/flow-checks/{name}", "Check a flow without saving it", .body = "Flow|" TEXT, .reply = "FlowCheck"},
    {"GET", "/v1/flow-samples/{name}", "Give a few recent rows of each step", .reply = "[Rows]"},
    DEFINITIONS("/v1/sources", "source", "Connector"),
    SWITCHES("/v1/sources", "source", "Connector"),
    DEFINITIONS("/v1/source-types", "source type", "Connector"),
    DEFINITIONS("/v1/sinks", "sink", "Connector"),
    SWITCHES("/v1/sinks", "sink", "Connector"),
    DEFINITIONS("/v1/models", "model", "Connector"),
    SWITCHES("/v1/models", "model", "Connector"),
    {"GET", "/v1/transports", "List each scheme with its options", .reply = "[{scheme:string roles:object}]"},
    {"POST", "/v1/preview/sources/{name}", "Show a source's first message, and store nothing", "wait",
     .body = "Connector", .reply = "object"},
    {"POST", "/v1/preview/sample", "Decode a sample, and store nothing", "into time partial message " INPUT_OPTIONS,
     .body = FILE_BYTES, .reply = "object"},
    {"GET", "/v1/catalog", "Search the catalog", "q kind feeds", .reply = "application/ld+json"},

    {"GET", "/v1/projects", "List each project", .reply = "[Project]"},
    {"POST", "/v1/projects", "Import a project's text", "replace", .body = TEXT, .reply = "Project"},
    {"GET", "/v1/projects/{name}", "Describe a project, or export it", "format", .reply = "Project|" TEXT},
    {"PUT", "/v1/projects/{name}", "Create a project, or change this version", .body = "Project", .reply = "Project"},
    {"DELETE", "/v1/projects/{name}", "Delete a project", .reply = "object"},
    SWITCHES("/v1/projects", "project", "Project"),
    {"POST", "/v1/projects/{name}/stop", "Stop a project", .reply = "Project"},

    {"GET", "/v1/session", "Say who the caller is", .reply = "Session"},
    {"POST", "/v1/session", "Sign in, for a cookie", .body = "{user:string password:string token:string}",
     .reply = "Session"},
    {"DELETE", "/v1/session", "Sign out", .reply = "object"},
    {"PUT", "/v1/session/password", "Change one's own password", .body = "{current:string password:string}",
     .reply = "object"},
    {"POST", "/v1/register", "Become a user by an invitation",
     .body = "{invitation:string name:string password:string}", .reply = "Session"},
    {"GET", "/v1/users", "List each user", .reply = "[User]"},
    {"POST", "/v1/users", "Add a user", .body = "{name:string role:string password:string}", .reply = "User"},
    {"GET", "/v1/users/{name}", "Describe a user", .reply = "User"},
    {"PUT", "/v1/users/{name}", "Change a role or password", .body = "{role:string password:string}", .reply = "User"},
    {"DELETE", "/v1/users/{name}", "Remove a user", .reply = "object"},
    {"GET", "/v1/tokens", "List each token, without its secret", .reply = "[Token]"},
    {"POST", "/v1/tokens", "Make a token", .body = "{user:string label:string valid_for:string}", .reply = "Token"},
    {"DELETE", "/v1/tokens/{id}", "Revoke a token, and end its connections", .reply = "object"},
    {"GET", "/v1/invitations", "List each open invitation", .reply = "[Invitation]"},
    {"POST", "/v1/invitations", "Invite someone", .body = "{role:string label:string valid_for:string}",
     .reply = "Invitation"},
    {"DELETE", "/v1/invitations/{id}", "Withdraw an invitation", .reply = "object"},

    {"GET", "/", "Open the console", .reply = "text/html"},
    {"GET", "/console/{name}", "Get a file of the console", .reply = "*/*"},
    {"GET", "/weir.js", "Get the client for browsers", .reply = "text/javascript"},
    {"GET", "/healthz", "Say that the server works; a node that is stale or joining says why, with status 503",
     .reply = "{status:string version:string seq:integer role:string epoch:integer stale:boolean reason:string hint:string}"},
    {"GET", "/metrics", "Give metrics in Prometheus's format", .reply = TEXT},
    {"GET", "/v1/openapi.json", "Give this document", .reply = "object"},
    {0},
};
/* clang-format on */
