/* SPLIT expression AS name: a row for each element of a JSON array or an INT[]. */
#include "base/bounds.h"
#include "base/number.h"
#include "base/samples.h"
#include "protocol/formats/json_reader.h"
#include "server/flow/steps/projection.h"
#include "store/sql/select.h"

#define MAX_ELEMENTS 1000000
#define MAX_COPIED_BYTES (64 * MIB)

/* Its calculation gives rows with the whole array where the element will be. */
struct split {
    struct projection projection;
    uint32_t element;
    struct json_reader reader;
};

/* A packet's samples are not repeated beside each of them. */
static bool is_consumed(const struct step *step, struct select_column item, uint32_t index)
{
    const struct flow_column *column = &step->input->columns[index];
    const struct token *qualifier = NULL;
    const struct token *name = select_column_name(item.expression, &qualifier);
    uint32_t source = 0;
    struct error ignored;

    return (column_is_shown(column) && token_spells(item.alias, text_of(column->name))) ||
           (column->type == TYPE_SAMPLES && name != NULL &&
            calculation_find_column(step, step->input, qualifier, name, &source, &ignored) && source == index);
}

static bool split_build(struct step *step, struct span text, struct error *error)
{
    struct split *split = (struct split *)step;
    struct projection *projection = &split->projection;
    struct select_column item = {0};
    struct flow_column array;

    if (!projection_begin(projection, &text, error))
        return false;
    if (span_item_count(text) != 1 || !select_next_column(&text, &item) || item.alias == NULL)
        return step_expect(step, projection->later - 1, "one expression, and then AS and a name", error);
    for (uint32_t i = 0; i < step->input->count; i++)
        (is_consumed(step, item, i) ? projection_retire : projection_keep)(projection, i);
    if (!calculation_add(projection->calculation, item.expression, &array, error))
        return false;
    bool of_samples = array.type == TYPE_SAMPLES || array.type == TYPE_BLOB;
    if (!of_samples && array.type != TYPE_JSON && array.type != TYPE_TEXT && array.type != TYPE_ANY)
        return step_fail(step, item.expression.first, error, "it needs a JSON array or an INT[], not %s",
                         type_name(array.type));
    split->element = step->schema.count;
    split->reader = (struct json_reader){.listed_depth = 1, .max_items = MAX_ELEMENTS + 1};
    schema_add(&step->schema,
               (struct flow_column){step_keep_name(step, item.alias), .type = of_samples ? TYPE_INT : TYPE_ANY},
               step->arena);
    return projection_finish(projection, error);
}

static struct value json_element(const struct json_item *item)
{
    struct value number = value_integer(0);

    if (item->kind == JSON_NULL)
        return value_null();
    if (item->kind == JSON_BOOL)
        return value_integer(item->text.bytes[0] == 't');
    if (item->kind == JSON_NUMBER && number_parse_integer(item->text, &number.integer))
        return number;
    if (item->kind == JSON_NUMBER && number_parse_real(item->text, &number.real))
        return value_real(number.real);
    return value_text(item->text);
}

static struct value element_at(const struct split *split, struct value array, size_t index)
{
    if (array.kind == VALUE_TEXT)
        return json_element(&split->reader.items[index + 1]);
    return value_integer(samples_at(value_bytes(array), index));
}

/* Fails with ERROR_UNAVAILABLE only when memory runs out. */
static bool count_elements(struct split *split, const struct batch *arrays, uint32_t row, size_t *count,
                           struct error *error)
{
    struct value array = batch_get(arrays, row, split->element);

    if (array.kind == VALUE_NULL)
        return true;
    if (array.kind == VALUE_TEXT && json_read(&split->reader, value_bytes(array), error) != JSON_OK)
        return false;
    if (array.kind == VALUE_TEXT ? split->reader.items[0].kind != JSON_ARRAY
                                 : array.kind != VALUE_BLOB || array.size % SAMPLE_BYTES != 0)
        return error_set(error, ERROR_INVALID, "the value is no JSON array or INT[]");
    *count =
        array.kind == VALUE_TEXT ? split->reader.item_count - 1 + split->reader.overflowed : array.size / SAMPLE_BYTES;
    if (*count > MAX_ELEMENTS)
        return error_set(error, ERROR_LIMIT, "the array has over a million elements");
    return *count * (batch_row_bytes(arrays, row) - array.size) <= MAX_COPIED_BYTES ||
           error_set(error, ERROR_LIMIT, "its other columns would be over 64 MiB; give the element the array's name");
}

static bool split_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct split *split = (struct split *)step;
    const struct batch *arrays = calculation_run(split->projection.calculation, rows, error);

    (void)side;
    for (uint32_t row = 0; arrays != NULL && row < arrays->row_count; row++) {
        size_t count = 0;
        if (!count_elements(split, arrays, row, &count, error)) {
            if (error->code == ERROR_UNAVAILABLE)
                return false;
            step_reject(step, step->input, rows, (uint32_t)arrays->ids[row], error->message);
            continue;
        }
        for (size_t index = 0; index < count; index++) {
            for (uint32_t i = 0; i < arrays->column_count; i++) {
                struct value value = batch_get(arrays, row, i);
                batch_put(step_row(step), i == split->element ? element_at(split, value, index) : value);
            }
            if (!step_end_row(step, 1, error))
                return false;
        }
    }
    return arrays != NULL;
}

static void split_close(struct step *step)
{
    json_reader_free(&((struct split *)step)->reader);
}

const struct step_type split_step = {"SPLIT", sizeof(struct split), .build = split_build, .push = split_push,
                                     .close = split_close};
