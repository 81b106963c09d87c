#include "server/connect/listing.h"

#include "server/connect/form.h"

static const char *state_of(const struct connector_definition *definition, const struct connector_facts *facts,
                            const struct connector_status *status)
{
    if (definition->spec.kind == CONNECTOR_SOURCE_TYPE)
        return NULL;
    if (definition->paused)
        return "paused";
    if (status->tried)
        return facts->connected ? "running" : "retrying";
    return definition->spec.kind == CONNECTOR_SINK ? "running" : "starting"; /* a sink may have nothing to send */
}

static struct value text_or_null(const char *string)
{
    return string ? value_text(text_of(string)) : value_null();
}

void listing_add_connector(const struct connector_definition *definition, const struct connector_facts *facts,
                           const struct connector_status *status, struct batch *rows)
{
    const struct connector_spec *spec = &definition->spec;
    bool has_error = status->last.code != ERROR_NONE;
    struct buffer form = {0};
    char time[INSTANT_TEXT_BYTES];

    connector_form_write(&definition->masked, &form);
    const struct value values[] = {
        text_or_null(connector_kind_name(spec->kind)),
        text_or_null(spec->name),
        text_or_null(state_of(definition, facts, status)),
        text_or_null(definition->shown_addresses[facts->address < spec->address_count ? facts->address : 0]),
        facts->port == 0 ? value_null() : value_integer(facts->port),
        text_or_null(spec->kind == CONNECTOR_SOURCE ? spec->into
                     : spec->stream                 ? spec->stream
                                                    : spec->query),
        value_integer((int64_t)facts->rows),
        value_integer((int64_t)facts->bytes),
        value_integer((int64_t)facts->rejected),
        facts->lag_ms < 0 ? value_null() : value_real((double)facts->lag_ms / 1000),
        facts->lag_rows < 0 ? value_null() : value_integer(facts->lag_rows),
        text_or_null(has_error ? status->last.message : NULL),
        has_error ? value_text(instant_format(status->last_error_at, time)) : value_null(),
        text_or_null(connector_option(spec, "description")),
        text_or_null(connector_option(spec, "meta")),
        text_or_null(definition->text),
        value_text(buffer_text(&form)),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        batch_put(rows, values[i]);
    batch_end_row(rows, definition->id, 1);
    rows->failed = rows->failed || form.failed;
    buffer_free(&form);
}
