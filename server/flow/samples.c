/* What an editor shows of each step: its columns, and the last rows that it gave. Only the end of each batch is copied,
 * and a run never waits for a reader. */
#include "base/json.h"
#include "server/flow/internal.h"

#define MAX_SAMPLE_COLUMNS 64
#define MAX_SAMPLE_VALUE_BYTES 128 /* a whole number of an INT[]'s samples */

static uint32_t sample_width(const struct step *step)
{
    return MIN(step->schema.count, MAX_SAMPLE_COLUMNS);
}

void samples_note(struct step *step, const struct batch *rows)
{
    if (pthread_mutex_trylock(&step->pipeline->samples_lock) != 0)
        return;
    for (uint32_t row = rows->row_count - MIN(rows->row_count, MAX_SAMPLE_ROWS); row < rows->row_count; row++) {
        if (rows->weights[row] < 0)
            continue;
        struct buffer *sample = &step->samples[step->sampled_count++ % MAX_SAMPLE_ROWS];
        sample->size = 0;
        for (uint32_t i = 0; i < sample_width(step); i++) {
            struct value value = batch_get(rows, row, i);
            if (value_has_bytes(value))
                value.size = MIN(value.size, MAX_SAMPLE_VALUE_BYTES);
            encode_value(sample, value);
        }
        if (sample->failed)
            buffer_free(sample);
    }
    pthread_mutex_unlock(&step->pipeline->samples_lock);
}

void samples_free(struct step *step)
{
    for (size_t i = 0; i < MAX_SAMPLE_ROWS; i++)
        buffer_free(&step->samples[i]);
}

static void append_row(const struct step *step, const struct buffer *sample, struct buffer *json)
{
    struct decoder in = {.rest = buffer_text(sample)};
    const char *comma = "";

    buffer_append_byte(json, '[');
    for (uint32_t i = 0; i < sample_width(step); i++) {
        struct value value = decode_value(&in);
        if (!column_is_shown(&step->schema.columns[i]))
            continue;
        buffer_append_string(json, comma);
        json_append_value(json, value, step->schema.columns[i].type);
        comma = ",";
    }
    buffer_append_byte(json, ']');
}

static void append_step(const struct step *step, struct buffer *json)
{
    const char *comma = "";

    buffer_append_string(json, "{\"columns\":[");
    for (uint32_t i = 0; i < sample_width(step); i++) {
        if (!column_is_shown(&step->schema.columns[i]))
            continue;
        buffer_append_string(json, comma);
        json_append_string(json, text_of(step->schema.columns[i].name));
        comma = ",";
    }
    buffer_append_string(json, "],\"rows\":[");
    comma = "";
    for (uint64_t i = step->sampled_count; i < step->sampled_count + MAX_SAMPLE_ROWS; i++) {
        if (step->samples[i % MAX_SAMPLE_ROWS].size == 0)
            continue;
        buffer_append_string(json, comma);
        append_row(step, &step->samples[i % MAX_SAMPLE_ROWS], json);
        comma = ",";
    }
    buffer_append_string(json, "]}");
}

void pipeline_append_samples(struct pipeline *pipeline, struct buffer *json)
{
    buffer_append_byte(json, '[');
    pthread_mutex_lock(&pipeline->samples_lock);
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        buffer_append_string(json, i > 0 ? "," : "");
        append_step(pipeline->steps[i], json);
    }
    pthread_mutex_unlock(&pipeline->samples_lock);
    buffer_append_byte(json, ']');
}

void pipeline_append_columns(const struct pipeline *pipeline, uint32_t step, struct buffer *json)
{
    const struct schema *schema = &pipeline->steps[step]->schema;
    const char *comma = "";

    buffer_append_byte(json, '[');
    for (uint32_t i = 0; i < schema->count; i++) {
        const struct flow_column *column = &schema->columns[i];
        if (!column_is_shown(column))
            continue;
        buffer_printf(json, "%s{\"name\":", comma);
        json_append_string(json, text_of(column->name));
        buffer_printf(json, ",\"type\":\"%s\",\"from\":", type_name(column->type));
        json_append_value(json, column->qualifier ? value_text(text_of(column->qualifier)) : value_null(), TYPE_TEXT);
        buffer_append_byte(json, '}');
        comma = ",";
    }
    buffer_append_byte(json, ']');
}
