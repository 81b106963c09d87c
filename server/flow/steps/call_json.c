/* A model's inputs as JSON, and its outputs out of JSON. */
#include "base/base64.h"
#include "base/bounds.h"
#include "base/json.h"
#include "base/number.h"
#include "server/flow/steps/call.h"
#include "store/coerce.h"

#define MAX_MEMBERS ((size_t)2 * MAX_COLUMNS)

/* What is not what it claims to be stays text, for coerce_value to refuse. */
static struct value value_of(struct caller *caller, const struct json_item *item, enum type type)
{
    bool as_written = type == TYPE_TEXT || type == TYPE_JSON;
    struct text digits;
    int64_t integer = 0;
    double real = 0;

    if (item->kind == JSON_NULL)
        return value_null();
    if (item->kind == JSON_NUMBER && !as_written && number_parse_integer(item->text, &integer))
        return value_integer(integer);
    if (item->kind == JSON_NUMBER && !as_written && number_parse_real(item->text, &real))
        return value_real(real);
    if (item->kind == JSON_BOOL && (type == TYPE_BOOL || type == TYPE_ANY))
        return value_integer(item->text.bytes[0] == 't');
    caller->bytes.size = 0;
    if (item->kind == JSON_OBJECT && !as_written && json_read_base64(&caller->nested, item->text, &digits) &&
        base64_decode(&caller->bytes, digits))
        return value_blob(buffer_text(&caller->bytes));
    return value_text(item->text);
}

static bool put_value(struct caller *caller, struct value value, enum type type, struct batch *rows,
                      struct error *error)
{
    if (caller->bytes.failed || caller->nested.arena.failed)
        return error_no_memory(error);
    if (!coerce_value(&value, type, &caller->scratch, error))
        return false;
    batch_put(rows, value);
    return true;
}

bool caller_append_line(struct caller *caller, const struct batch *rows, uint32_t row, struct error *error)
{
    const struct connector_spec *spec = &caller->model->spec;

    batch_clear(caller->inputs);
    for (uint32_t i = 0; i < spec->input_count; i++) {
        if (!put_value(caller, batch_get(rows, row, caller->sources[i]), spec->inputs[i].type, caller->inputs, error))
            return error_context(error, "input \"%s\"", spec->inputs[i].name);
    }
    batch_end_row(caller->inputs, 0, 1);
    return (!caller->inputs->failed || error_no_memory(error)) &&
           encoder_write(caller->encoder, FRAMING_LINES, caller->inputs, 0, 1, &caller->lines, error);
}

static bool read_members(struct caller *caller, struct text object, struct error *error)
{
    caller->members.listed_depth = 1;
    caller->members.max_items = MAX_MEMBERS;
    return json_read(&caller->members, object, error) == JSON_OK;
}

/* The exact name goes before one in another letter case. */
static struct json_item *find_member(const struct json_reader *members, struct text name)
{
    struct json_item *found = NULL;

    for (size_t i = 1; i < members->item_count; i++) {
        if (text_equal(members->items[i].key, name))
            return &members->items[i];
        if (found == NULL && text_equal_nocase(members->items[i].key, name))
            found = &members->items[i];
    }
    return found;
}

static bool put_output(struct caller *caller, const struct field *output, const struct json_item *answer,
                       struct error *error)
{
    const struct json_item *member = find_member(&caller->members, text_of(output->name));

    if (member == NULL)
        return error_set(error, ERROR_INVALID, "its answer has no \"%s\": %.*s", output->name,
                         TEXT_SHOWN(answer->text));
    struct value value = value_of(caller, member, output->type);
    if (member->kind == JSON_STRING && output->type == TYPE_JSON) {
        json_append_string(&caller->bytes, member->text);
        value = value_text(buffer_text(&caller->bytes));
    }
    return put_value(caller, value, output->type, step_row(&caller->step), error) ||
           error_context(error, "output \"%s\"", output->name);
}

bool caller_put_outputs(struct caller *caller, const struct json_item *answer, struct error *error)
{
    const struct connector_spec *spec = &caller->model->spec;

    if (answer->kind != JSON_OBJECT)
        return error_set(error, ERROR_INVALID, "its answer is no object: %.*s", TEXT_SHOWN(answer->text));
    if (!read_members(caller, answer->text, error))
        return error_context(error, "its answer");
    for (uint32_t i = 0; i < spec->output_count; i++) {
        if (!put_output(caller, &spec->outputs[i], answer, error))
            return false;
    }
    return true;
}

/* A column that the flow has gained since is NULL. */
static bool put_letter_column(struct caller *caller, uint32_t index, struct batch *rows, struct error *error)
{
    const struct schema *schema = caller->step.input;
    enum type type = schema->columns[index].type;

    caller->bytes.size = 0;
    schema_append_key(schema, index, &caller->bytes);
    struct json_item *member = find_member(&caller->members, buffer_text(&caller->bytes));
    struct value value = member ? value_of(caller, member, type) : value_null();
    if (member != NULL)
        member->key = text_of(""); /* a hidden column may have the name of another */
    if (index == schema->time && value.kind == VALUE_NULL)
        return error_set(error, ERROR_INVALID, "it has no \"%s\"", schema->columns[index].name);
    return put_value(caller, value, type, rows, error) || error_context(error, "\"%s\"", schema->columns[index].name);
}

bool caller_read_letter(struct caller *caller, struct text payload, struct batch *rows, struct error *error)
{
    bool ok = read_members(caller, payload, error);

    for (uint32_t i = 0; ok && i < caller->step.input->count; i++)
        ok = put_letter_column(caller, i, rows, error);
    if (!ok)
        return error_context(error, "the dead letter cannot be tried again");
    batch_end_row(rows, 0, 1);
    return !rows->failed || error_no_memory(error);
}
