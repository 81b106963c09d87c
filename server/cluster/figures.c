#include "server/cluster/figures.h"

#include "base/hash.h"
#include "protocol/rows.h"
#include "server/cluster/announcement.h"
#include "server/cluster/courier.h"

#define FRAMING_BYTES 128
#define CELL_BYTES 16 /* the most that Rows takes for a value, apart from its text */

enum { FIRST_PART = 1, LAST_PART = 2 };
enum { SUBJECT_AT, FLAGS_AT, ROWS_AT };

/* Columns of FLOW_CENSUS_COLUMNS and CONNECTOR_CENSUS_COLUMNS. Later releases may add to the end of `live`. */
static const struct layout {
    enum census_subject subject;
    uint32_t sql;
    uint32_t live_count, live[10]; /* the first is the state */
} layouts[] = {
    {CENSUS_FLOWS, 12, 8, {1, 2, 3, 4, 5, 6, 7, 10}},
    {CENSUS_CONNECTORS, 15, 10, {2, 3, 4, 6, 7, 8, 9, 10, 11, 12}},
};

static struct text text_in_cell(const struct batch *rows, uint32_t row, uint32_t column)
{
    struct value value = batch_get(rows, row, column);

    return value.kind == VALUE_TEXT ? (struct text){value.bytes, value.size} : text_of("");
}

static uint64_t key_of(const struct layout *layout, const struct batch *rows, uint32_t row)
{
    return hash_text(text_in_cell(rows, row, layout->sql)) ^ hash_integer((uint64_t)rows->ids[row]);
}

static size_t packed_bytes(const struct batch *rows, uint32_t row)
{
    return batch_row_bytes(rows, row) + (size_t)rows->column_count * CELL_BYTES;
}

/* Leaves out a row that no message could hold. */
static void pick_figures(const struct layout *layout, const struct batch *rows, size_t room, struct batch *picked)
{
    for (uint32_t row = 0; row < rows->row_count && batch_bytes(picked) < MAX_FIGURES_BYTES; row++) {
        size_t heap_size = picked->heap.size;
        batch_put(picked, value_integer((int64_t)key_of(layout, rows, row)));
        for (uint32_t i = 0; i < layout->live_count; i++)
            batch_put(picked, batch_get(rows, row, layout->live[i]));
        batch_end_row(picked, 0, 1);
        if (!picked->failed && packed_bytes(picked, picked->row_count - 1) > room)
            batch_cut(picked, picked->row_count - 1, heap_size);
    }
}

static void add_part(struct buffer *message, const struct batch *picked, uint32_t first, uint32_t end)
{
    Weir__Wire__Rows packed = WEIR__WIRE__ROWS__INIT;
    struct arena arena = {0};
    char *room = NULL;

    buffer_append_byte(message, (char)((first == 0 ? FIRST_PART : 0) | (end == picked->row_count ? LAST_PART : 0)));
    if (rows_pack(picked, first, end - first, &arena, &packed) &&
        (room = buffer_reserve(message, weir__wire__rows__get_packed_size(&packed))) != NULL)
        message->size += weir__wire__rows__pack(&packed, (uint8_t *)room);
    else
        message->failed = true;
    arena_free(&arena);
}

static void send_subject(size_t index, const struct batch *rows, struct courier *courier, uint64_t run)
{
    size_t room = MAX(courier_message_bytes(courier), FRAMING_BYTES) - FRAMING_BYTES;
    struct batch *picked = batch_new(1 + layouts[index].live_count);

    if (picked == NULL)
        return;
    pick_figures(&layouts[index], rows, room, picked);
    for (uint32_t first = 0, end = 0; !picked->failed && first < picked->row_count; first = end) {
        struct buffer message = {0};
        for (size_t size = 0; end < picked->row_count && (size += packed_bytes(picked, end)) <= room;)
            end++;
        announcement_begin(&message, ANNOUNCE_FIGURES, run);
        buffer_append_byte(&message, (char)index);
        add_part(&message, picked, first, end);
        if (!message.failed)
            courier_send(courier, buffer_text(&message));
        buffer_free(&message);
    }
    batch_release(picked);
}

void figures_send(struct store *store, struct courier *courier, uint64_t run)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct batch *rows = store_list_rows(store, layouts[i].subject);
        if (rows != NULL && !rows->failed)
            send_subject(i, rows, courier, run);
        batch_release(rows);
    }
}

static void take_part(struct relayed *relayed, struct batch *part, int flags, int64_t now_ms)
{
    if (flags & FIRST_PART) {
        batch_release(relayed->arriving);
        relayed->arriving = batch_new(part->column_count);
    }
    struct batch *arriving = relayed->arriving;
    if (arriving == NULL || arriving->column_count != part->column_count)
        return;
    for (uint32_t row = 0; row < part->row_count && batch_bytes(arriving) < MAX_FIGURES_BYTES; row++)
        batch_copy_row(arriving, part, row);
    if (flags & LAST_PART) {
        batch_release(relayed->rows);
        *relayed = (struct relayed){arriving, NULL, now_ms};
    }
}

bool figures_hear(struct figures *figures, struct text body, int64_t now_ms)
{
    const uint8_t *bytes = (const uint8_t *)body.bytes;
    struct error ignored;

    if (body.size < ROWS_AT)
        return false;
    if (bytes[SUBJECT_AT] >= COUNT_OF(layouts))
        return true;
    const struct layout *layout = &layouts[bytes[SUBJECT_AT]];
    Weir__Wire__Rows *packed = weir__wire__rows__unpack(NULL, body.size - ROWS_AT, bytes + ROWS_AT);
    struct batch *part = packed ? rows_unpack(packed, &ignored) : NULL;
    bool valid = part != NULL && part->column_count > layout->live_count;
    if (valid)
        take_part(&figures->subjects[layout->subject], part, bytes[FLAGS_AT], now_ms);
    batch_release(part);
    weir__wire__rows__free_unpacked(packed, NULL);
    return valid;
}

/* The file learns of a pause, and of its end, before the figures do. */
static void merge_row(const struct layout *layout, const struct batch *rows, uint32_t row, const struct batch *relayed,
                      uint32_t found, struct batch *merged)
{
    bool keeps_state = text_is(text_in_cell(rows, row, layout->live[0]), "paused") ||
                       text_is(text_in_cell(relayed, found, 1), "paused");

    for (uint32_t column = 0; column < rows->column_count; column++) {
        struct value value = batch_get(rows, row, column);
        for (uint32_t i = keeps_state; i < layout->live_count; i++)
            value = layout->live[i] == column ? batch_get(relayed, found, 1 + i) : value;
        batch_put(merged, value);
    }
    batch_end_row(merged, rows->ids[row], 1);
}

static void merge(const struct layout *layout, const struct batch *rows, const struct batch *relayed,
                  struct batch *merged)
{
    struct hash_table keys = {0};

    for (uint32_t row = 0; row < relayed->row_count && !merged->failed; row++) {
        uint64_t key = (uint64_t)batch_get(relayed, row, 0).integer;
        merged->failed = hash_find(&keys, key, NULL, NULL) == NULL && !hash_add(&keys, key, &relayed->ids[row]);
    }
    for (uint32_t row = 0; row < rows->row_count; row++) {
        const int64_t *found = hash_find(&keys, key_of(layout, rows, row), NULL, NULL);
        if (found != NULL)
            merge_row(layout, rows, row, relayed, (uint32_t)(found - relayed->ids), merged);
        else
            batch_copy_row(merged, rows, row);
    }
    hash_free(&keys);
}

struct batch *figures_apply(const struct figures *figures, enum census_subject subject, struct batch *rows,
                            int64_t now_ms)
{
    const struct relayed *relayed = &figures->subjects[subject];

    if (relayed->rows == NULL || now_ms - relayed->heard_ms > FIGURES_KEPT_MS || rows->failed)
        return rows;
    struct batch *merged = batch_new(rows->column_count);
    for (size_t i = 0; merged != NULL && i < COUNT_OF(layouts); i++) {
        if (layouts[i].subject == subject)
            merge(&layouts[i], rows, relayed->rows, merged);
    }
    batch_release(rows);
    return merged;
}

void figures_free(struct figures *figures)
{
    for (size_t i = 0; i < CENSUS_SUBJECTS; i++) {
        batch_release(figures->subjects[i].rows);
        batch_release(figures->subjects[i].arriving);
    }
    *figures = (struct figures){0};
}
