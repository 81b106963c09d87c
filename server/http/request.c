#include "server/http/request.h"

#include "base/bounds.h"

#include <limits.h>
#include <pthread.h>

/* A collection's SQL is in the URL, where a byte can take three. */
#define MAX_HEAD_BYTES (3 * MAX_SQL_BYTES + 64 * KIB)

enum { GO_ON = 0, STOP = -1 };

static int hex_value(char c)
{
    if (text_is_digit(c))
        return c - '0';
    return text_lower(c) >= 'a' && text_lower(c) <= 'f' ? text_lower(c) - 'a' + 10 : -1;
}

/* A "%" without two hex digits stands for itself, as browsers have it. NULL on failure. */
static const char *decode(struct http_request *request, struct text text, bool plus_is_space)
{
    char *out = arena_copy(&request->arena, text);
    size_t size = 0;

    if (out == NULL) {
        error_no_memory(request->error);
        return NULL;
    }
    for (size_t at = 0; at < text.size; at++) {
        char c = text.bytes[at];
        if (c == '%' && at + 2 < text.size && hex_value(text.bytes[at + 1]) >= 0 &&
            hex_value(text.bytes[at + 2]) >= 0) {
            c = (char)(hex_value(text.bytes[at + 1]) * 16 + hex_value(text.bytes[at + 2]));
            at += 2;
        } else if (c == '+' && plus_is_space) {
            c = ' ';
        }
        out[size++] = c;
    }
    out[size] = '\0';
    if (strlen(out) == size)
        return out;
    error_set(request->error, ERROR_INVALID, "the URL holds a NUL byte");
    return NULL;
}

/* Returns what comes before the first `separator`, and leaves in *text what follows it. */
static struct text cut(struct text *text, char separator)
{
    const char *found = memchr(text->bytes, separator, text->size);
    struct text before = {text->bytes, found ? (size_t)(found - text->bytes) : text->size};
    size_t taken = before.size + (found != NULL);

    *text = (struct text){text->bytes + taken, text->size - taken};
    return before;
}

static bool read_target(struct http_request *request)
{
    struct text query = buffer_text(&request->target);
    size_t most = 1;

    if (request->target.failed)
        return error_no_memory(request->error);
    if ((request->path = decode(request, cut(&query, '?'), false)) == NULL)
        return false;
    for (size_t i = 0; i < query.size; i++)
        most += query.bytes[i] == '&';
    if ((request->parameters = ARENA_NEW(&request->arena, struct input_option, most)) == NULL)
        return error_no_memory(request->error);
    while (query.size > 0) {
        struct text value = cut(&query, '&');
        if (value.size == 0)
            continue;
        struct input_option *parameter = &request->parameters[request->parameter_count++];
        parameter->name = decode(request, cut(&value, '='), true);
        if (parameter->name == NULL || (parameter->value = decode(request, value, true)) == NULL)
            return false;
    }
    return true;
}

static bool end_header(struct http_request *request)
{
    if (!request->in_value)
        return true;
    if (request->header_count == MAX_HTTP_HEADERS)
        return error_too_large(request->error, "a request may have at most %d headers", MAX_HTTP_HEADERS);
    request->headers[request->header_count++] =
        (struct input_option){arena_copy(&request->arena, buffer_text(&request->name)),
                              arena_copy(&request->arena, text_trim(buffer_text(&request->value)))};
    request->name.size = request->value.size = 0;
    request->in_value = false;
    if (!request->arena.failed && !request->name.failed && !request->value.failed)
        return true;
    request->header_count--;
    return error_no_memory(request->error);
}

static int on_target(http_parser *parser, const char *bytes, size_t size)
{
    buffer_append(&((struct http_request *)parser->data)->target, bytes, size);
    return GO_ON;
}

static int on_name(http_parser *parser, const char *bytes, size_t size)
{
    struct http_request *request = parser->data;

    if (request->stage != HTTP_READING_HEAD) /* a trailer */
        return GO_ON;
    if (!end_header(request))
        return STOP;
    buffer_append(&request->name, bytes, size);
    return GO_ON;
}

static int on_value(http_parser *parser, const char *bytes, size_t size)
{
    struct http_request *request = parser->data;

    request->in_value = request->stage == HTTP_READING_HEAD;
    if (request->in_value)
        buffer_append(&request->value, bytes, size);
    return GO_ON;
}

static bool check_body_size(struct http_request *request, uint64_t size)
{
    if (size <= MAX_FRAME_BYTES)
        return true;
    error_too_large(request->error, "the body is over the limit of 64 MiB");
    return error_hint(request->error, "send it in parts, or load the file with `weir load`");
}

static int on_head(http_parser *parser)
{
    struct http_request *request = parser->data;

    if (!end_header(request) || !read_target(request) ||
        (parser->content_length != ULLONG_MAX && !check_body_size(request, parser->content_length)))
        return STOP;
    request->method = http_method_str((enum http_method)parser->method);
    request->status = parser->status_code;
    request->keep_alive = http_should_keep_alive(parser);
    request->takes_chunks = parser->http_major == 1 && parser->http_minor >= 1;
    request->stage = HTTP_READING_BODY;
    parser->upgrade = 0; /* an offer of another protocol is declined, and the body is read as usual */
    http_parser_pause(parser, 1);
    return GO_ON;
}

static int on_body(http_parser *parser, const char *bytes, size_t size)
{
    struct http_request *request = parser->data;

    if (!check_body_size(request, request->body.size + size))
        return STOP;
    buffer_append(&request->body, bytes, size);
    return !request->body.failed || error_no_memory(request->error) ? GO_ON : STOP;
}

static int on_end(http_parser *parser)
{
    ((struct http_request *)parser->data)->stage = HTTP_COMPLETE;
    http_parser_pause(parser, 1);
    return GO_ON;
}

bool http_request_read(struct http_request *request, struct text input, size_t *consumed, struct error *error)
{
    static const http_parser_settings callbacks = {
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };

    error->code = ERROR_NONE;
    request->error = error;
    *consumed = http_parser_execute(&request->parser, &callbacks, input.bytes, input.size);
    request->bytes += *consumed;
    enum http_errno status = HTTP_PARSER_ERRNO(&request->parser);
    if (status == HPE_OK || status == HPE_PAUSED) {
        http_parser_pause(&request->parser, 0);
        return true;
    }
    if (status == HPE_HEADER_OVERFLOW)
        return error_too_large(error, "the URL and headers are over the limit of 3 MiB; SQL text is limited to 1 MiB");
    return error->code == ERROR_NONE &&
           error_set(error, ERROR_INVALID, "this is not HTTP: %s", http_errno_description(status));
}

static void raise_head_limit(void)
{
    http_parser_set_max_header_size(MAX_HEAD_BYTES);
}

void http_request_reset(struct http_request *request)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, raise_head_limit);
    arena_free(&request->arena);
    buffer_free(&request->body);
    buffer_free(&request->target);
    buffer_free(&request->name);
    buffer_free(&request->value);
    *request = (struct http_request){0};
    http_parser_init(&request->parser, HTTP_REQUEST);
    request->parser.data = request;
}

void http_request_expect_answer(struct http_request *request)
{
    http_request_reset(request);
    http_parser_init(&request->parser, HTTP_RESPONSE); /* which keeps `data` */
}

const char *http_request_header(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < request->header_count; i++) {
        if (text_is(text_of(request->headers[i].name), name))
            return request->headers[i].value;
    }
    return NULL;
}

const char *http_request_parameter(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < request->parameter_count; i++) {
        if (strcmp(request->parameters[i].name, name) == 0)
            return request->parameters[i].value;
    }
    return NULL;
}

struct text http_list_next(const char **list)
{
    const char *start = *list;
    const char *end = strchrnul(start, ',');

    *list = end + (*end == ',');
    return text_trim((struct text){start, (size_t)(end - start)});
}
