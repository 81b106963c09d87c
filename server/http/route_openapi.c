/* GET /v1/openapi.json. Its paths, methods and roles are those of the real routes, and operations.c has the rest. */
#include "base/json.h"
#include "server/http/operations.h"
#include "server/http/routes.h"

#define WORD_ENDS " :?|!]}"

static struct text take_word(const char **rest)
{
    struct text word = {*rest, strcspn(*rest, WORD_ENDS)};

    *rest += word.size;
    return word;
}

static bool take_mark(const char **rest, char mark)
{
    bool found = **rest == mark;

    *rest += found;
    return found;
}

static void append_shape(struct buffer *out, const char **rest) /* NOLINT(misc-no-recursion): as deep as operations.c */
{
    if (take_mark(rest, '[')) {
        buffer_append_string(out, "{\"type\":\"array\",\"items\":");
        append_shape(out, rest);
        take_mark(rest, ']');
    } else if (take_mark(rest, '{')) {
        buffer_append_string(out, "{\"type\":\"object\",\"properties\":{");
        while (!take_mark(rest, '}')) {
            buffer_append_string(out, take_mark(rest, ' ') ? "," : "");
            json_append_string(out, take_word(rest));
            buffer_append_string(out, take_mark(rest, ':') ? ":" : "");
            append_shape(out, rest);
        }
        buffer_append_byte(out, '}');
    } else {
        struct text word = take_word(rest);
        if (text_is(word, "any"))
            buffer_append_string(out, "{\"nullable\":true");
        else if (word.bytes[0] != text_lower(word.bytes[0]))
            buffer_printf(out, "{\"$ref\":\"#/components/schemas/%.*s\"", TEXT_SHOWN(word));
        else
            buffer_printf(out, "{\"type\":\"%.*s\"%s", TEXT_SHOWN(word),
                          take_mark(rest, '?') ? ",\"nullable\":true" : "");
    }
    buffer_append_byte(out, '}');
}

static void append_content(struct buffer *out, const char *forms)
{
    const char *slash = strchr(forms, '/');

    buffer_append_string(out, "\"content\":{");
    if (slash == NULL || strchr(forms, '|') != NULL) {
        buffer_append_string(out, "\"application/json\":{\"schema\":");
        append_shape(out, &forms);
        buffer_append_string(out, take_mark(&forms, '|') ? "}," : "}");
    }
    if (slash != NULL)
        buffer_printf(out, "\"%s\":{}", forms);
    buffer_append_byte(out, '}');
}

static void append_parameter(struct buffer *out, struct text name, const char *place, bool required)
{
    buffer_printf(out, "%s{\"name\":\"%.*s\",\"in\":\"%s\",\"required\":%s,\"schema\":{\"type\":\"string\"}}",
                  out->size > 0 && out->bytes[out->size - 1] == '[' ? "" : ",", TEXT_SHOWN(name), place,
                  required ? "true" : "false");
}

static void append_operation(struct buffer *out, const struct route_operation *operation, enum role role)
{
    const char *variable = strchr(operation->path, '{');

    buffer_append_byte(out, '"');
    for (const char *c = operation->method; *c != '\0'; c++)
        buffer_append_byte(out, text_lower(*c));
    buffer_printf(out, "\":{\"summary\":\"%s\",", operation->summary);
    if (role == ROLE_ANYONE)
        buffer_append_string(out, "\"security\":[],");
    else
        buffer_printf(out, "\"x-role\":\"%s\",", role_name(role));
    buffer_append_string(out, "\"parameters\":[");
    if (variable != NULL && take_mark(&variable, '{'))
        append_parameter(out, take_word(&variable), "path", true);
    for (const char *rest = operation->parameters; rest != NULL && *rest != '\0'; take_mark(&rest, ' ')) {
        struct text name = take_word(&rest);
        append_parameter(out, name, "query", take_mark(&rest, '!'));
    }
    buffer_append_string(out, operation->body ? "],\"requestBody\":{\"required\":true," : "]");
    if (operation->body != NULL) {
        append_content(out, operation->body);
        buffer_append_byte(out, '}');
    }
    buffer_printf(out,
                  ",\"responses\":{\"default\":{\"$ref\":\"#/components/responses/Refusal\"},"
                  "\"%d\":{\"description\":\"Done\"%s",
                  operation->status ? operation->status : HTTP_STATUS_OK, operation->reply ? "," : "");
    if (operation->reply != NULL)
        append_content(out, operation->reply);
    buffer_append_string(out, "}}}");
}

static bool describes(const struct route_operation *operation, const struct route *route)
{
    return route_find(operation->path) == route && route_takes(route, operation->method);
}

/* Those of one path stand together in the list. */
static void append_route(struct buffer *out, const struct route *route, const char **separator)
{
    const char *path = NULL;

    for (const struct route_operation *operation = route_operations; operation->method != NULL; operation++) {
        if (!describes(operation, route))
            continue;
        if (path != NULL && strcmp(path, operation->path) == 0)
            buffer_append_byte(out, ',');
        else
            buffer_printf(out, "%s\n\"%s\":{", path ? "}," : *separator, operation->path);
        path = operation->path;
        append_operation(out, operation, route_role(route, operation->method));
    }
    if (path == NULL)
        buffer_printf(out, "%s\n\"%s\":{", *separator, route->path);
    buffer_append_byte(out, '}');
    *separator = ",";
}

static void append_components(struct buffer *out)
{
    buffer_append_string(out, "\"securitySchemes\":{\"token\":{\"type\":\"http\",\"scheme\":\"bearer\"},"
                              "\"password\":{\"type\":\"http\",\"scheme\":\"basic\"}},"
                              "\"responses\":{\"Refusal\":{\"description\":\"Refused, or failed\",");
    append_content(out, "Error");
    buffer_append_string(out, "}},\"schemas\":{");
    for (const struct named_shape *named = named_shapes; named->name != NULL; named++) {
        const char *shape = named->shape;
        buffer_printf(out, "%s\n\"%s\":", named > named_shapes ? "," : "", named->name);
        append_shape(out, &shape);
    }
    buffer_append_byte(out, '}');
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct buffer *out = &exchange->text;
    const char *separator = "";

    buffer_append_string(out, "{\"openapi\":\"3.0.3\",\"info\":{\"title\":\"Weir\",\"version\":\"" WEIR_VERSION "\","
                              "\"description\":\"x-role is the least role that may call an operation. SQL may need a "
                              "higher one. A server without users asks for none.\"},"
                              "\"security\":[{\"token\":[]},{\"password\":[]}],\"paths\":{");
    for (const struct route *const *route = http_routes; *route != NULL; route++)
        append_route(out, *route, &separator);
    buffer_append_string(out, "},\n\"components\":{");
    append_components(out);
    buffer_append_string(out, "}}\n");
    if (out->failed)
        return error_no_memory(error);
    exchange_reply(exchange, HTTP_STATUS_OK, "");
    return true;
}

const struct route route_openapi = {.method = "GET", .path = "/v1/openapi.json", .start = start, .reads = ROLE_READ};
