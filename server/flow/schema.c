#include "server/flow/schema.h"

#include "store/meta.h"

/* A schema has room for a power of two columns. */
static bool make_room(struct schema *schema, uint32_t count, struct arena *arena)
{
    uint32_t capacity = 1;

    while (capacity < count)
        capacity *= 2;
    struct flow_column *columns = ARENA_NEW(arena, struct flow_column, capacity);
    for (uint32_t i = 0; columns != NULL && i < schema->count; i++)
        columns[i] = schema->columns[i];
    schema->columns = columns ? columns : schema->columns;
    return columns != NULL;
}

bool schema_copy(struct schema *copy, const struct schema *schema, struct arena *arena)
{
    *copy = *schema;
    return make_room(copy, copy->count, arena);
}

bool schema_add(struct schema *schema, struct flow_column column, struct arena *arena)
{
    if ((schema->count & (schema->count - 1)) == 0 && !make_room(schema, schema->count + 1, arena))
        return false;
    schema->columns[schema->count++] = column;
    return true;
}

bool schema_unite_types(enum type a, enum type b, enum type *united)
{
    bool a_whole = a == TYPE_INT || a == TYPE_LONG || a == TYPE_BOOL;
    bool b_whole = b == TYPE_INT || b == TYPE_LONG || b == TYPE_BOOL;
    bool a_text = a == TYPE_TEXT || a == TYPE_JSON || a == TYPE_TIMESTAMP;
    bool b_text = b == TYPE_TEXT || b == TYPE_JSON || b == TYPE_TIMESTAMP;

    if (a == b)
        *united = a;
    else if (a_whole && b_whole)
        *united = TYPE_LONG;
    else if ((a_whole || a == TYPE_FLOAT || a == TYPE_DOUBLE) && (b_whole || b == TYPE_FLOAT || b == TYPE_DOUBLE))
        *united = TYPE_DOUBLE;
    else
        *united = a_text && b_text ? TYPE_TEXT : TYPE_ANY;
    return *united != TYPE_ANY || a == TYPE_ANY || b == TYPE_ANY;
}

/* Text may spell a time, JSON or samples, and a number may be a time or become text. */
bool schema_type_fits(enum type given, enum type wanted)
{
    bool whole = given == TYPE_INT || given == TYPE_LONG || given == TYPE_BOOL;
    bool number = whole || given == TYPE_FLOAT || given == TYPE_DOUBLE;
    bool bytes = given == TYPE_BLOB || given == TYPE_SAMPLES;

    if (given == wanted || given == TYPE_ANY || wanted == TYPE_ANY)
        return true;
    if (wanted == TYPE_INT || wanted == TYPE_LONG || wanted == TYPE_BOOL)
        return whole;
    if (wanted == TYPE_FLOAT || wanted == TYPE_DOUBLE)
        return number;
    if (wanted == TYPE_BLOB || wanted == TYPE_SAMPLES)
        return bytes || (wanted == TYPE_SAMPLES && (given == TYPE_TEXT || given == TYPE_JSON));
    return !bytes;
}

void schema_unite_units(struct flow_column *united, const struct flow_column *other)
{
    if (united->unit == NULL)
        united->unit = other->unit;
    if (united->other_unit == NULL && other->unit != NULL)
        united->other_unit = meta_terms_equal(united->unit, other->unit) ? other->other_unit : other->unit;
}

void schema_append_key(const struct schema *schema, uint32_t index, struct buffer *key)
{
    const struct flow_column *column = &schema->columns[index];
    bool repeats = false;

    for (uint32_t i = 0; column->qualifier != NULL && !repeats && i < index; i++)
        repeats = column_is_shown(&schema->columns[i]) && text_is(text_of(column->name), schema->columns[i].name);
    buffer_printf(key, "%s%s%s", repeats ? column->qualifier : "", repeats ? "_" : "", column->name);
}
