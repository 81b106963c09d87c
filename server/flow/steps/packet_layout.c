/* Reads which columns are channels and which tell boards apart; packet.h has the contracts. */
#include "base/number.h"
#include "server/flow/calculation.h"
#include "server/flow/steps/packet.h"

const struct field block_fields[BLOCK_FIELD_COUNT] = {
    {"block", TYPE_LONG}, {"position", TYPE_LONG}, {"last_packet_time", TYPE_TIMESTAMP}, {"samples", TYPE_SAMPLES}};

const struct field run_fields[RUN_FIELD_COUNT] = {{"packet", TYPE_LONG},
                                                  {"run", TYPE_LONG},
                                                  {"runs", TYPE_LONG},
                                                  {"channel", TYPE_TEXT},
                                                  {"primary_block", TYPE_LONG},
                                                  {"primary_index", TYPE_LONG},
                                                  {"secondary_block", TYPE_LONG},
                                                  {"secondary_index", TYPE_LONG},
                                                  {"count", TYPE_LONG},
                                                  {"step", TYPE_LONG},
                                                  {"offsets", TYPE_SAMPLES}};

static bool take_samples_column(const struct step *step, const struct schema *schema, struct span *rest,
                                uint32_t *column, struct error *error)
{
    const struct token *name = NULL;

    if (!step_take_name(step, rest, &name, error) || !calculation_find_column(step, schema, NULL, name, column, error))
        return false;
    enum type type = schema->columns[*column].type;
    if (type == TYPE_SAMPLES || type == TYPE_BLOB || type == TYPE_ANY)
        return true;
    step_fail(step, name, error, "\"%s\" is %s, not INT[]", schema->columns[*column].name, type_name(type));
    return error_hint(error, "samples(x) makes an INT[] of a JSON array");
}

bool layout_take_channel(struct layout *layout, const struct step *step, struct span *rest, struct error *error)
{
    const struct token *name = rest->first;
    struct channel_columns channel = {.indexes = NO_COLUMN};

    if (layout->count == MAX_CHANNELS)
        return step_fail(step, name, error, "it takes at most %d channels", MAX_CHANNELS);
    if (!take_samples_column(step, layout->schema, rest, &channel.samples, error))
        return false;
    for (uint32_t i = 0; i < layout->count; i++) {
        if (layout->channels[i].samples == channel.samples)
            return step_fail(step, name, error, "it names the channel \"%.*s\" twice", TEXT_SHOWN(name->text));
    }
    if (span_take(rest, "AT")) {
        if (layout->count == 0)
            return step_fail(step, name + 1, error, "the first channel is the primary, which has no indexes");
        if (!take_samples_column(step, layout->schema, rest, &channel.indexes, error))
            return false;
    }
    layout->channels[layout->count++] = channel;
    return true;
}

bool board_columns_take(struct board_columns *board, const struct step *step, const struct schema *schema,
                        struct span *rest, struct error *error)
{
    for (const char *word = "BY"; span_take(rest, word); word = ",") {
        const struct token *name = NULL;
        uint32_t column = 0;
        if (!step_take_name(step, rest, &name, error) ||
            !calculation_find_column(step, schema, NULL, name, &column, error))
            return false;
        if (column == schema->time || schema->columns[column].type == TYPE_SAMPLES || board_columns_have(board, column))
            return step_fail(step, name, error, "BY takes each column once, and neither the time nor an INT[]");
        if (board->count == MAX_BOARD_COLUMNS)
            return step_fail(step, name, error, "BY takes at most %d columns", MAX_BOARD_COLUMNS);
        board->columns[board->count++] = column;
    }
    return true;
}

bool packet_take_rate(const struct step *step, struct span value, double *rate, struct error *error)
{
    if (value.first + 1 == value.end && value.first->kind == TOKEN_NUMBER &&
        number_parse_real(value.first->text, rate) && *rate >= 1)
        return true;
    return step_fail(step, value.first, error, "rate is the primary channel's samples a second, such as 48000");
}

bool packet_take_wait(const struct step *step, struct span value, int64_t *ms, struct error *error)
{
    const struct token *token = value.first;

    return step_take_duration(step, &value, ms, error) && step_take_end(step, value, error) &&
           (*ms > 0 || step_fail(step, token, error, "the duration must be above 0"));
}

bool layout_is_detail(const struct layout *layout, uint32_t column)
{
    const struct schema *schema = layout->schema;

    for (uint32_t i = 0; i < layout->count; i++) {
        if (layout->channels[i].samples == column || layout->channels[i].indexes == column)
            return false;
    }
    return column != schema->time && column_is_shown(&schema->columns[column]) &&
           schema->columns[column].type != TYPE_SAMPLES;
}

bool board_columns_have(const struct board_columns *board, uint32_t column)
{
    for (uint32_t i = 0; i < board->count; i++) {
        if (board->columns[i] == column)
            return true;
    }
    return false;
}

void board_key(const struct board_columns *board, const struct schema *schema, const struct value *row,
               struct buffer *key)
{
    key->size = 0;
    for (uint32_t i = 0; i < board->count; i++)
        value_append_key(key, row[board->columns[i]], schema->columns[board->columns[i]].collation);
}

void packet_add_column(const struct step *step, struct schema *schema, const char *name, enum type type)
{
    schema_add(schema, (struct flow_column){name, .type = type}, step->arena);
}

void packet_copy_column(const struct step *step, struct schema *schema, const struct flow_column *column)
{
    schema_add(schema,
               (struct flow_column){column->name, .type = column->type, .collation = column->collation,
                                    .hidden = column->hidden, .unit = column->unit, .other_unit = column->other_unit},
               step->arena);
}
