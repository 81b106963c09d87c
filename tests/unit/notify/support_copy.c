/* What a client does with pieces, and the rules of the protocol that it can check. */
#include "base/json.h"
#include "tests/unit/notify/support.h"

size_t copy_find(const struct copy *copy, uint64_t id)
{
    size_t at = 0;

    while (at < copy->count && copy->rows[at].id != id)
        at++;
    return at;
}

static struct value *copy_values(const struct batch *rows, uint32_t row, uint32_t count)
{
    struct value *values = malloc(count * sizeof *values + batch_row_bytes(rows, row) + 1);

    REQUIRE(values != NULL);
    char *bytes = (char *)&values[count];
    for (uint32_t column = 0; column < count; column++) {
        values[column] = batch_get(rows, row, column);
        if (value_has_bytes(values[column])) {
            values[column].bytes = memcpy(bytes, values[column].bytes, values[column].size);
            bytes += values[column].size;
        }
    }
    return values;
}

/* This and the next two return the rule that was broken, or NULL. */
static const char *put_row(struct copy *copy, const struct piece *piece, uint64_t id, uint32_t row)
{
    if (row >= piece->row_count || piece->rows->column_count != copy->column_count)
        return "an insert or update lacks a row of the collection's columns";
    size_t at = !copy->ordered ? copy->count : piece->after[row] == 0 ? 0 : copy_find(copy, piece->after[row]) + 1;
    if (at > copy->count)
        return "`after` names no row";
    REQUIRE(ARRAY_RESERVE(copy->rows, copy->capacity, copy->count + 1));
    memmove(&copy->rows[at + 1], &copy->rows[at], (copy->count++ - at) * sizeof copy->rows[0]);
    copy->rows[at] = (struct copy_row){id, copy_values(piece->rows, piece->first_row + row, copy->column_count)};
    return NULL;
}

static void remove_row(struct copy *copy, size_t at)
{
    free(copy->rows[at].values);
    memmove(&copy->rows[at], &copy->rows[at + 1], (--copy->count - at) * sizeof copy->rows[0]);
}

static const char *apply_changes(struct copy *copy, const struct piece *piece)
{
    const char *fault = NULL;
    uint32_t row = 0;

    for (size_t i = 0; i < piece->change_count && fault == NULL; i++) {
        size_t at = copy_find(copy, piece->ids[i]);
        if ((at == copy->count) != (piece->operations[i] == OPERATION_INSERT))
            return at == copy->count ? "an update or delete names no row" : "an insert has an id that is in use";
        buffer_append_byte(&copy->events, " iud"[piece->operations[i]]);
        if (piece->operations[i] != OPERATION_INSERT)
            remove_row(copy, at);
        if (piece->operations[i] != OPERATION_DELETE)
            fault = put_row(copy, piece, piece->ids[i], row++);
    }
    return fault == NULL && row != piece->row_count ? "a piece has rows to spare" : fault;
}

static void reset(struct copy *copy, const struct piece *piece)
{
    while (copy->count > 0)
        remove_row(copy, copy->count - 1);
    buffer_append_byte(&copy->events, 'R');
    copy->resets++;
    copy->ordered = piece->ordered;
    copy->column_count = piece->column_count;
}

static const char *apply(struct copy *copy, const struct piece *piece)
{
    if (piece->kind == PIECE_ERROR) {
        buffer_append_byte(&copy->events, 'E');
        copy->error = *piece->error;
        return NULL;
    }
    if (piece->reset)
        reset(copy, piece);
    else if (copy->resets == 0)
        return "the first piece is no reset";
    else if (piece->seq < copy->seq)
        return "the seq went back";
    copy->seq = piece->seq;
    if (piece->kind == PIECE_PROGRESS) {
        copy->progresses++;
        return copy->unfinished ? "progress came inside a push" : NULL;
    }
    copy->unfinished = piece->more;
    if (!piece->more) {
        copy->pushes++;
        memcpy(copy->token, piece->token, sizeof copy->token);
    }
    return apply_changes(copy, piece);
}

void copy_apply(struct copy *copy, const struct piece *piece)
{
    const char *fault = apply(copy, piece);

    if (copy->fault == NULL)
        copy->fault = fault;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *copy_canonical(const char *rows, bool ordered)
{
    char **items = calloc(strlen(rows) + 1, sizeof *items);
    char *copy = strdup(rows);
    char *rest = NULL;
    size_t count = 0;
    struct buffer out = {0};

    REQUIRE(items != NULL && copy != NULL);
    for (char *item = strtok_r(copy, ";", &rest); item != NULL; item = strtok_r(NULL, ";", &rest))
        items[count++] = item;
    if (!ordered)
        qsort(items, count, sizeof *items, compare_strings);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&out, "%s;", items[i]);
    free(copy);
    free(items);
    return (char *)buffer_string(&out);
}

char *copy_show(const struct copy *copy)
{
    struct buffer rows = {0};

    for (size_t i = 0; i < copy->count; i++) {
        for (uint32_t column = 0; column < copy->column_count; column++) {
            json_append_value(&rows, copy->rows[i].values[column], TYPE_ANY);
            buffer_append_byte(&rows, column + 1 < copy->column_count ? ',' : ';');
        }
    }
    char *text = copy_canonical(buffer_string(&rows), copy->ordered);
    buffer_free(&rows);
    return text;
}

void copy_free(struct copy *copy)
{
    while (copy->count > 0)
        remove_row(copy, copy->count - 1);
    free(copy->rows);
    buffer_free(&copy->events);
    *copy = (struct copy){0};
}
