#include "server/connect/sink/options.h"

#include "server/connect/transport.h"

#define DEFAULT_BATCH_ROWS 1000
#define MAX_BATCH_ROWS 100000

static bool read_output(struct output_options *output, const struct connector_spec *spec, struct error *error)
{
    const char *delimiter = connector_option(spec, "delimiter");
    const char *measurement = connector_option(spec, "measurement");

    *output = (struct output_options){.format = connector_option(spec, "format"),
                                      .header = true,
                                      .measurement = spec->stream ? spec->stream : spec->name,
                                      .tags = connector_option(spec, "tags")};
    if (measurement != NULL)
        output->measurement = measurement;
    if (delimiter != NULL && text_in(text_of(delimiter), "tab \\t"))
        delimiter = "\t";
    if (delimiter != NULL && strlen(delimiter) != 1)
        return error_set(error, ERROR_INVALID, "the delimiter must be one character, or 'tab'");
    if (delimiter != NULL)
        output->delimiter = delimiter[0];
    return connector_option_flag(spec, "header", &output->header, error) &&
           connector_option_flag(spec, "gzip", &output->gzip, error);
}

/* The addresses that take rows one by one share their messages, so they must agree on a topic that rows fill in. */
static bool read_addresses(struct sink_options *options, const struct connector_spec *spec, struct arena *arena,
                           struct error *error)
{
    const char *path = NULL;

    for (uint32_t i = 0; i < spec->address_count; i++) {
        struct address address;
        const struct transport *transport =
            address_parse(spec, i, arena, &address, error) ? transport_find(address.scheme, error) : NULL;
        if (transport == NULL)
            return false;
        enum framing framing = transport->sender ? transport->sender->framing : FRAMING_DOCUMENT;
        if (framing == FRAMING_LINES && options->output.gzip)
            return error_set(error, ERROR_INVALID, "gzip needs whole messages, and %s sends lines", address.scheme);
        if (framing != FRAMING_ROW || !text_in(text_of(address.scheme), "mqtt mqtts nats kafka"))
            continue;
        if (strchr(address.path, '{') != NULL)
            options->topic = address.path;
        if (path != NULL && options->topic != NULL && strcmp(path, address.path) != 0)
            return error_set(error, ERROR_INVALID, "a topic with {column} in it must be the same in each address");
        path = address.path;
    }
    return options->key == NULL || path != NULL ||
           error_set(error, ERROR_INVALID, "key is for a broker's messages, and the sink has no such address");
}

static bool find_origin(struct sink_options *options, const struct connector_spec *spec, const struct catalog *catalog,
                        struct arena *arena, struct error *error)
{
    const struct table *table = spec->stream ? catalog_find(catalog, text_of(spec->stream)) : NULL;
    struct buffer sql = {0};

    options->query = spec->query;
    if (table != NULL && table->kind == TABLE_STREAM)
        options->output.time_column = arena_copy(arena, text_of(table->columns[table->time_column].name));
    if (spec->stream != NULL && (table == NULL || table->kind != TABLE_STREAM)) {
        buffer_append_string(&sql, "SELECT * FROM ");
        buffer_append_name(&sql, spec->stream);
        options->query = arena_copy(arena, buffer_text(&sql));
    }
    bool failed = sql.failed || arena->failed;
    buffer_free(&sql);
    return !failed || error_no_memory(error);
}

bool sink_options_read(struct sink_options *options, const struct connector_spec *spec, const struct catalog *catalog,
                       struct arena *arena, struct error *error)
{
    const char *start = connector_option(spec, "start");
    int64_t batch = DEFAULT_BATCH_ROWS;

    if (start != NULL && !text_in(text_of(start), "now beginning"))
        return error_set(error, ERROR_INVALID, "a sink's start must be 'now' or 'beginning'");
    if (!connector_option_count(spec, "batch_rows", 1, MAX_BATCH_ROWS, &batch, error))
        return false;
    *options = (struct sink_options){.batch = (uint32_t)batch, .key = connector_option(spec, "key")};
    return read_output(&options->output, spec, error) && read_addresses(options, spec, arena, error) &&
           find_origin(options, spec, catalog, arena, error);
}

bool sink_options_parse_query(const struct sink_options *options, struct script *script, struct error *error)
{
    if (!script_parse(script, text_of(options->query), error))
        return false;
    if (script->statement_count == 1 && script->statements[0].kind == STATEMENT_SELECT && script->parameter_count == 0)
        return true;
    return error_set(error, ERROR_INVALID, "a sink's query must be one SELECT without parameters");
}

bool sink_check_result_columns(const struct field *columns, uint32_t count, struct error *error)
{
    for (uint32_t i = 0; i < count; i++) {
        bool repeats = text_is(text_of(columns[i].name), OPERATION_FIELD);
        for (uint32_t j = 0; j < i && !repeats; j++)
            repeats = text_is(text_of(columns[i].name), columns[j].name);
        if (repeats) {
            error_fill(error, ERROR_INVALID, "each change would have two fields named \"%.80s\"", columns[i].name);
            return error_hint(error, "a sink adds \"op\" itself; rename the column, as in FROM (SELECT a AS b FROM t)");
        }
    }
    return true;
}
