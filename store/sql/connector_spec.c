/* Questions about a connector's parts, and their way back to text. connector.h has the contracts. */
#include "base/number.h"
#include "base/quantity.h"
#include "store/sql/connector.h"

#include <inttypes.h>

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

const char *connector_kind_name(enum connector_kind kind)
{
    static const char *const names[] = {"source", "source type", "sink", "model"};

    return names[kind];
}

static const struct connector_option *find_option(const struct connector_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->option_count; i++) {
        if (text_is(text_of(name), spec->options[i].name))
            return &spec->options[i];
    }
    return NULL;
}

const char *connector_option(const struct connector_spec *spec, const char *name)
{
    const struct connector_option *option = find_option(spec, name);

    return option ? option->value : NULL;
}

static bool blame(const char *name, struct error *error)
{
    error->code = ERROR_INVALID;
    return error_context(error, "option %s", name);
}

bool connector_option_duration(const struct connector_spec *spec, const char *name, int64_t *ms, struct error *error)
{
    const char *value = connector_option(spec, name);

    return value == NULL || quantity_parse_duration(text_of(value), ms, error) || blame(name, error);
}

bool connector_option_count(const struct connector_spec *spec, const char *name, int64_t least, int64_t most,
                            int64_t *count, struct error *error)
{
    const char *value = connector_option(spec, name);
    int64_t given = 0;

    if (value == NULL)
        return true;
    if (number_parse_integer(text_of(value), &given) && given >= least && given <= most) {
        *count = given;
        return true;
    }
    error_set(error, ERROR_INVALID, "\"%.80s\" is not a whole number from %" PRId64 " to %" PRId64, value, least, most);
    return blame(name, error);
}

bool connector_option_flag(const struct connector_spec *spec, const char *name, bool *flag, struct error *error)
{
    const char *value = connector_option(spec, name);

    if (value == NULL)
        return true;
    if (text_in(text_of(value), "true on yes 1 false off no 0")) {
        *flag = text_in(text_of(value), "true on yes 1");
        return true;
    }
    error_set(error, ERROR_INVALID, "\"%.80s\" is neither true nor false", value);
    return blame(name, error);
}

static bool is_word(struct text text)
{
    return text.size > 0 && !text_is_digit(text.bytes[0]) && strspn(text.bytes, NAME_BYTES) >= text.size;
}

static void write_name(struct buffer *sql, const char *before, const char *name)
{
    buffer_append_string(sql, before);
    if (is_word(text_of(name)) && !text_in(text_of(name), "TYPE IF FROM WITH SELECT"))
        buffer_append_string(sql, name);
    else
        buffer_append_name(sql, name);
}

static void write_value(struct buffer *sql, const char *before, const char *value)
{
    buffer_append_string(sql, before);
    if ((*value != '\0' && value[strspn(value, "0123456789")] == '\0') || text_in(text_of(value), "true false"))
        buffer_append_string(sql, value);
    else
        buffer_append_quoted(sql, text_of(value), '\'');
}

static void write_addresses(struct buffer *sql, const char *before, const struct connector_spec *spec)
{
    for (uint32_t i = 0; i < spec->address_count; i++) {
        buffer_append_string(sql, i == 0 ? before : ", ");
        buffer_append_quoted(sql, text_of(spec->addresses[i]), '\'');
    }
}

static void write_fields(struct buffer *sql, const char *before, const struct field *fields, uint32_t count)
{
    buffer_printf(sql, "%s (", before);
    for (uint32_t i = 0; i < count; i++) {
        write_name(sql, i == 0 ? "" : ", ", fields[i].name);
        buffer_printf(sql, " %s", type_name(fields[i].type));
    }
    buffer_append_byte(sql, ')');
}

static void write_source(const struct connector_spec *spec, struct buffer *sql)
{
    if (spec->source_type != NULL) {
        write_name(sql, " FROM ", spec->source_type);
        buffer_append_byte(sql, '(');
        for (uint32_t i = 0; i < spec->argument_count; i++)
            write_value(sql, i == 0 ? "" : ", ", spec->arguments[i]);
        buffer_append_byte(sql, ')');
    }
    write_addresses(sql, " FROM ", spec);
    if (spec->into != NULL)
        write_name(sql, " INTO ", spec->into);
}

static void write_options(const struct connector_spec *spec, struct buffer *sql)
{
    for (size_t i = 0; i < spec->option_count; i++) {
        const char *name = spec->options[i].name;
        const char *dot = strchr(name, '.');
        buffer_append_string(sql, i == 0 ? " WITH (" : ", ");
        if (dot != NULL && is_word((struct text){name, (size_t)(dot - name)})) {
            buffer_append(sql, name, (size_t)(dot + 1 - name));
            name = dot + 1;
        }
        write_name(sql, "", name);
        write_value(sql, " = ", spec->options[i].value);
    }
    buffer_append_string(sql, spec->option_count > 0 ? ")" : "");
}

void connector_spec_write(const struct connector_spec *spec, struct buffer *sql)
{
    static const char *const nouns[] = {"SOURCE ", "SOURCE TYPE ", "SINK ", "MODEL "};

    write_name(sql, nouns[spec->kind], spec->name);
    switch (spec->kind) {
    case CONNECTOR_SOURCE:
        write_source(spec, sql);
        break;
    case CONNECTOR_SOURCE_TYPE:
        write_fields(sql, "", spec->inputs, spec->input_count);
        write_addresses(sql, " FROM ", spec);
        break;
    case CONNECTOR_SINK:
        if (spec->query != NULL)
            buffer_printf(sql, " FROM (%s)", spec->query);
        else
            write_name(sql, " FROM ", spec->stream);
        write_addresses(sql, " TO ", spec);
        break;
    case CONNECTOR_MODEL:
        write_addresses(sql, " AT ", spec);
        write_fields(sql, " INPUT", spec->inputs, spec->input_count);
        write_fields(sql, " OUTPUT", spec->outputs, spec->output_count);
        break;
    }
    write_options(spec, sql);
}
