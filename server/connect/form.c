#include "server/connect/form.h"

#include "base/json.h"

static void write_text(struct buffer *json, const char *before, const char *text)
{
    if (text == NULL)
        return;
    buffer_append_string(json, before);
    json_append_string(json, text_of(text));
}

static void write_texts(struct buffer *json, const char *member, const char *const *texts, uint32_t count)
{
    buffer_printf(json, ",\"%s\":[", member);
    for (uint32_t i = 0; i < count; i++)
        write_text(json, i > 0 ? "," : "", texts[i]);
    buffer_append_byte(json, ']');
}

static void write_fields(struct buffer *json, const char *member, const struct field *fields, uint32_t count)
{
    buffer_printf(json, ",\"%s\":[", member);
    for (uint32_t i = 0; i < count; i++) {
        write_text(json, i > 0 ? ",{\"name\":" : "{\"name\":", fields[i].name);
        buffer_printf(json, ",\"type\":\"%s\"}", type_name(fields[i].type));
    }
    buffer_append_byte(json, ']');
}

void connector_form_write(const struct connector_spec *spec, struct buffer *json)
{
    write_text(json, "{\"name\":", spec->name);
    write_text(json, ",\"type\":", spec->source_type);
    if (spec->source_type != NULL)
        write_texts(json, "arguments", spec->arguments, spec->argument_count);
    else
        write_texts(json, "addresses", spec->addresses, spec->address_count);
    write_text(json, ",\"into\":", spec->into);
    write_text(json, ",\"stream\":", spec->stream);
    write_text(json, ",\"query\":", spec->query);
    if (spec->kind == CONNECTOR_SOURCE_TYPE)
        write_fields(json, "parameters", spec->inputs, spec->input_count);
    if (spec->kind == CONNECTOR_MODEL) {
        write_fields(json, "inputs", spec->inputs, spec->input_count);
        write_fields(json, "outputs", spec->outputs, spec->output_count);
    }
    buffer_append_string(json, ",\"options\":{");
    for (size_t i = 0; i < spec->option_count; i++) {
        write_text(json, i > 0 ? "," : "", spec->options[i].name);
        write_text(json, ":", spec->options[i].value);
    }
    buffer_append_string(json, "}}");
}
