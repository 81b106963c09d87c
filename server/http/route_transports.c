/* GET /v1/transports: each scheme, the roles that it can have, and the names of the options in each. */
#include "protocol/formats/decoder.h"
#include "server/connect/dispatch.h"
#include "server/connect/statements.h"
#include "server/http/exchange.h"

/* Adds to an open array those names of the list that the one which starts at `start` lacks. They need no escapes. */
static void append_names(struct buffer *json, size_t start, const char *list)
{
    for (struct text name; connector_next_name(&list, &name);) {
        size_t end = json->size;
        buffer_printf(json, "%s\"%.*s\"", end > start ? "," : "", (int)name.size, name.bytes);
        if (!json->failed &&
            memmem(json->bytes + start, end - start, json->bytes + json->size - name.size - 2, name.size + 2) != NULL)
            json->size = end;
    }
}

static bool has_role(const struct transport *transport, enum connector_kind kind)
{
    if (kind == CONNECTOR_SOURCE)
        return transport->receiver != NULL;
    return transport->sender != NULL &&
           (kind == CONNECTOR_SINK ? !transport->sender->only_models : transport->sender->replies);
}

static void append_options(struct buffer *json, const struct transport *transport, enum connector_kind kind)
{
    const struct connector_role *role = connector_role_of(kind);
    size_t start = json->size;

    append_names(json, start, kind == CONNECTOR_SOURCE ? transport->receiver->options : transport->sender->options);
    append_names(json, start, role ? role->options : NULL);
    for (size_t i = 0; kind == CONNECTOR_SOURCE && input_option_name(i) != NULL; i++)
        append_names(json, start, input_option_name(i));
    append_names(json, start, kind == CONNECTOR_SOURCE ? "set. field." : DISPATCH_OPTIONS);
    append_names(json, start, "description meta");
}

static void append_scheme(struct buffer *json, const struct transport *transport, struct text scheme)
{
    static const enum connector_kind kinds[] = {CONNECTOR_SOURCE, CONNECTOR_SINK, CONNECTOR_MODEL};
    const char *comma = "";

    buffer_printf(json, "%s{\"scheme\":\"%.*s\",\"roles\":{", json->size > 1 ? "," : "", (int)scheme.size,
                  scheme.bytes);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!has_role(transport, kinds[i]))
            continue;
        buffer_printf(json, "%s\"%s\":{\"options\":[", comma, connector_kind_name(kinds[i]));
        append_options(json, transport, kinds[i]);
        buffer_append_string(json, "]}");
        comma = ",";
    }
    buffer_append_string(json, "}}");
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct text scheme;

    (void)error;
    buffer_append_byte(&exchange->text, '[');
    for (const struct transport *const *transport = transport_list(); *transport != NULL; transport++) {
        for (const char *schemes = (*transport)->schemes; connector_next_name(&schemes, &scheme);)
            append_scheme(&exchange->text, *transport, scheme);
    }
    buffer_append_string(&exchange->text, "]\n");
    exchange_reply(exchange, HTTP_STATUS_OK, "");
    return true;
}

const struct route route_transports = {"GET", "/v1/transports", start, NULL, NULL, NULL, false, .reads = ROLE_READ};
