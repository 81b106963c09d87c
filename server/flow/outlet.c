#include "server/flow/internal.h"

#include <stdlib.h>

/* A key that is to be deleted from a table, unless a row takes its place. */
struct removal {
    struct text key;
    uint32_t row; /* of `removals` */
};

struct outlet {
    struct step *step;
    uint32_t index;
    struct flow_target target;
    const struct schema *schema;
    uint32_t *sources;
    struct batch *rows;

    struct instant watermark; /* INSTANT_NEVER unless it has moved since the last part */
    char watermark_text[INSTANT_TEXT_BYTES];

    struct batch *removals;
    struct hash_table removed;
    struct arena keys;
};

struct outlet *outlet_new(struct step *step, const struct token *name, bool must_be_stream, const struct schema *schema,
                          struct error *error)
{
    struct pipeline *pipeline = step->pipeline;
    struct outlet *outlet = ARENA_NEW(step->arena, struct outlet, 1);

    if (outlet == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *outlet = (struct outlet){step, pipeline->outlet_count, .schema = schema, .watermark = INSTANT_NEVER};
    if (pipeline->outlet_count == MAX_FLOW_TARGETS) {
        step_fail(step, name, error, "a flow may have at most %d targets", MAX_FLOW_TARGETS);
        return NULL;
    }
    for (uint32_t i = 0; i < pipeline->outlet_count; i++) {
        if (token_spells(name, text_of(pipeline->outlets[i]->target.name))) {
            step_fail(step, name, error, "it names \"%s\" twice", pipeline->outlets[i]->target.name);
            return NULL;
        }
    }
    if (!flow_target_describe(step, name, must_be_stream, schema, &outlet->target, &outlet->sources, error))
        return NULL;
    return pipeline->outlets[pipeline->outlet_count++] = outlet;
}

const struct flow_target *outlet_target(const struct outlet *outlet)
{
    return &outlet->target;
}

/* Takes over *rows, which may be NULL for none. */
static void add_part(struct outlet *outlet, struct batch **rows, bool remove, struct instant watermark)
{
    struct pipeline *pipeline = outlet->step->pipeline;
    struct flow_output *output = &pipeline->output;

    if (*rows == NULL)
        *rows = batch_new(outlet->target.field_count);
    if (*rows != NULL && !(*rows)->failed &&
        ARRAY_RESERVE(output->parts, output->part_capacity, output->part_count + 1)) {
        output->parts[output->part_count++] = (struct flow_part){outlet->index, *rows, remove, watermark};
    } else {
        batch_release(*rows);
        pipeline->failed = true;
    }
    *rows = NULL;
}

static void end_part(struct outlet *outlet)
{
    if (outlet->rows != NULL || instant_is_valid(outlet->watermark))
        add_part(outlet, &outlet->rows, false, outlet->watermark);
    outlet->watermark = INSTANT_NEVER;
}

static bool add_row(struct outlet *outlet, struct batch **to, const struct batch *rows, uint32_t row)
{
    if (*to == NULL && (*to = batch_new(outlet->target.field_count)) == NULL)
        return false;
    size_t before = batch_bytes(*to);
    for (uint32_t i = 0; i < outlet->target.field_count; i++)
        batch_put(*to, batch_get(rows, row, outlet->sources[i]));
    batch_end_row(*to, (*to)->row_count + 1, 1);
    outlet->step->pipeline->output_bytes += batch_bytes(*to) - before;
    return !(*to)->failed;
}

static bool has_key(const void *removal, const void *key)
{
    return text_equal(((const struct removal *)removal)->key, *(const struct text *)key);
}

static struct text key_of(const struct outlet *outlet, const struct batch *rows, uint32_t row)
{
    const struct flow_target *target = &outlet->target;
    struct buffer *key = &outlet->step->pipeline->key;

    key->size = 0;
    for (uint32_t i = 0; i < target->key_count; i++) {
        uint32_t source = outlet->sources[target->keys[i]];
        value_append_key(key, batch_get(rows, row, source),
                         target->table ? target->table->key[i].collation : outlet->schema->columns[source].collation);
    }
    return buffer_text(key);
}

/* Deletes come after all the upserts, so each key's last change decides. */
static bool take_into_table(struct outlet *outlet, const struct batch *rows, uint32_t row)
{
    if (rows->weights[row] > 0 && outlet->removed.count == 0)
        return add_row(outlet, &outlet->rows, rows, row);
    struct text key = key_of(outlet, rows, row);
    struct removal *removal = hash_find(&outlet->removed, hash_text(key), has_key, &key);
    if (outlet->step->pipeline->key.failed)
        return false;
    if (removal != NULL)
        outlet->removals->weights[removal->row] = (int8_t)(rows->weights[row] < 0);
    if (rows->weights[row] > 0 || removal != NULL)
        return rows->weights[row] < 0 || add_row(outlet, &outlet->rows, rows, row);
    if ((removal = ARENA_NEW(&outlet->keys, struct removal, 1)) == NULL ||
        !add_row(outlet, &outlet->removals, rows, row))
        return false;
    *removal = (struct removal){{arena_copy(&outlet->keys, key), key.size}, outlet->removals->row_count - 1};
    return !outlet->keys.failed && hash_add(&outlet->removed, hash_text(key), removal);
}

static bool is_before(struct value time, const char *text)
{
    return value_compare(time, value_text(text_of(text)), COLLATION_BINARY) < 0;
}

bool outlet_take(struct outlet *outlet, const struct batch *rows, uint32_t row, struct error *error)
{
    const struct pipeline *pipeline = outlet->step->pipeline;
    struct value time = batch_get(rows, row, outlet->schema->time);

    if ((pipeline->muted && is_before(time, pipeline->muted_before)) ||
        (rows->weights[row] < 0 && outlet->target.is_stream && !outlet->schema->shows_retractions))
        return true;
    outlet->step->rows_out++;
    if (!outlet->target.is_stream)
        return take_into_table(outlet, rows, row) || error_no_memory(error);
    /* A row behind the watermark must reach the stream after it, or a flow that reads it would not find it late. */
    if (instant_is_valid(outlet->watermark) && is_before(time, outlet->watermark_text))
        end_part(outlet);
    return add_row(outlet, &outlet->rows, rows, row) || error_no_memory(error);
}

void outlet_advance(struct outlet *outlet, struct instant watermark)
{
    if (!outlet->target.is_stream)
        return;
    outlet->watermark = watermark;
    instant_format(watermark, outlet->watermark_text);
}

static void forget_removals(struct outlet *outlet)
{
    batch_release(outlet->removals);
    outlet->removals = NULL;
    hash_free(&outlet->removed);
    arena_free(&outlet->keys);
}

void outlet_flush(struct outlet *outlet)
{
    const struct batch *removals = outlet->removals;
    struct batch *standing = NULL;

    end_part(outlet);
    if (removals != NULL && memchr(removals->weights, 1, removals->row_count) != NULL) {
        standing = batch_new(removals->column_count);
        for (uint32_t row = 0; standing != NULL && row < removals->row_count; row++) {
            if (removals->weights[row] > 0)
                batch_copy_row(standing, removals, row);
        }
        outlet->step->pipeline->failed = outlet->step->pipeline->failed || standing == NULL;
        add_part(outlet, &standing, true, INSTANT_NEVER);
    }
    forget_removals(outlet);
}

void outlet_free(struct outlet *outlet)
{
    batch_release(outlet->rows);
    forget_removals(outlet);
}
