#include "store/segments.h"

#include "base/bounds.h"

#include <stdlib.h>

/* A batch between these sizes is a segment as it is. Others are copied, to merge or split them. */
#define MIN_SHARED_ROWS 256
#define MAX_SEGMENT_ROWS 4096
#define MAX_SEGMENT_BYTES MIB

/* About what the loop can do in the time that a read may take there. */
#define MAX_SCANNED_ROWS 30000
#define MAX_SORTED_ROWS 5000

static struct value time_at(const struct segments *segments, const struct batch *rows, uint32_t row)
{
    return batch_get(rows, row, segments->time_column);
}

static int compare_times(struct value a, struct value b)
{
    return value_compare(a, b, COLLATION_BINARY);
}

/* Takes the rows from `first` on into the segment's range. */
static void survey(const struct segments *segments, struct segment *segment, uint32_t first)
{
    const struct batch *rows = segment->rows;

    if (first == 0)
        *segment = (struct segment){.rows = segment->rows, .sorted = true, .open = segment->open};
    for (uint32_t row = first; row < rows->row_count; row++) {
        struct value time = time_at(segments, rows, row);
        if (compare_times(time, time_at(segments, rows, segment->latest)) >= 0) {
            segment->latest = row;
            continue;
        }
        segment->sorted = false;
        if (compare_times(time, time_at(segments, rows, segment->earliest)) < 0)
            segment->earliest = row;
    }
    segment->last_id = rows->ids[rows->row_count - 1];
}

static void count(struct segments *segments, const struct batch *rows, int sign)
{
    segments->rows += (size_t)sign * rows->row_count;
    segments->bytes += (size_t)sign * batch_bytes(rows);
}

void segments_note_evicted(struct segments *segments, int64_t id, struct value time)
{
    /* '~' sorts after every stored time, and stands in for one that another program wrote in some other form. */
    struct text text = time.kind == VALUE_TEXT && time.size < INSTANT_TEXT_BYTES ? value_bytes(time) : text_of("~");

    segments->evicted_id = MAX(segments->evicted_id, id);
    if (time.kind != VALUE_NULL && compare_times(value_text(text), value_text(text_of(segments->evicted_time))) > 0) {
        memcpy(segments->evicted_time, text.bytes, text.size);
        segments->evicted_time[text.size] = '\0';
    }
}

static void remove_segment(struct segments *segments, size_t index)
{
    count(segments, segments->items[index].rows, -1);
    batch_release(segments->items[index].rows);
    segments->count--;
    memmove(&segments->items[index], &segments->items[index + 1], (segments->count - index) * sizeof *segments->items);
}

void segments_evict_oldest(struct segments *segments)
{
    const struct segment *oldest = &segments->items[0];

    segments_note_evicted(segments, oldest->last_id, time_at(segments, oldest->rows, oldest->latest));
    remove_segment(segments, 0);
}

/* The way out when `rows` cannot be applied. */
static void evict_all(struct segments *segments, const struct batch *rows)
{
    while (segments->count > 0)
        segments_evict_oldest(segments);
    for (uint32_t row = 0; row < rows->row_count; row++)
        segments_note_evicted(segments, rows->ids[row], time_at(segments, rows, row));
}

static struct segment *open_segment(const struct segments *segments)
{
    struct segment *last = segments->count > 0 ? &segments->items[segments->count - 1] : NULL;

    return last != NULL && last->open ? last : NULL;
}

/* Takes over the reference. */
static bool add_segment(struct segments *segments, struct batch *rows, bool open)
{
    struct segment *last = open_segment(segments);

    if (last != NULL) {
        batch_trim(last->rows);
        last->open = false;
    }
    if (rows == NULL || rows->failed || !ARRAY_RESERVE(segments->items, segments->capacity, segments->count + 1)) {
        batch_release(rows);
        return false;
    }
    segments->items[segments->count] = (struct segment){.rows = rows, .open = open};
    survey(segments, &segments->items[segments->count++], 0);
    count(segments, rows, 1);
    return true;
}

static bool copy_row(struct segments *segments, const struct batch *rows, uint32_t row)
{
    struct segment *last = open_segment(segments);

    if (last == NULL || last->rows->row_count == MAX_SEGMENT_ROWS || last->rows->heap.size >= MAX_SEGMENT_BYTES) {
        struct batch *fresh = batch_new(rows->column_count);
        if (fresh != NULL)
            batch_copy_row(fresh, rows, row);
        return add_segment(segments, fresh, true);
    }
    count(segments, last->rows, -1);
    batch_copy_row(last->rows, rows, row);
    count(segments, last->rows, 1);
    survey(segments, last, last->rows->row_count - 1);
    return !last->rows->failed;
}

static bool copy_entering(struct segments *segments, const struct batch *rows, uint32_t first)
{
    for (uint32_t row = first; row < rows->row_count; row++) {
        if (rows->weights[row] > 0 && !copy_row(segments, rows, row))
            return false;
    }
    return true;
}

void segments_append(struct segments *segments, struct batch *rows)
{
    bool share = rows->row_count >= MIN_SHARED_ROWS && rows->row_count <= MAX_SEGMENT_ROWS &&
                 rows->heap.size <= 4 * MAX_SEGMENT_BYTES;

    if (!(share ? add_segment(segments, batch_retain(rows), false) : copy_entering(segments, rows, 0)))
        evict_all(segments, rows);
}

/* The segment's rows with the changes from *next on that fall inside it. */
static struct batch *merge(const struct segment *segment, const struct batch *changes, uint32_t *next)
{
    const struct batch *old = segment->rows;
    struct batch *merged = batch_new(old->column_count);

    for (uint32_t row = 0; merged != NULL && row < old->row_count; row++) {
        bool stays = true;
        for (; *next < changes->row_count && changes->ids[*next] <= old->ids[row]; ++*next) {
            stays = stays && changes->ids[*next] != old->ids[row];
            if (changes->weights[*next] > 0)
                batch_copy_row(merged, changes, *next);
        }
        if (stays)
            batch_copy_row(merged, old, row);
    }
    return merged;
}

static bool rewrite_segment(struct segments *segments, size_t index, const struct batch *changes, uint32_t *next)
{
    struct segment *segment = &segments->items[index];
    struct batch *merged = merge(segment, changes, next);
    bool ok = merged != NULL && !merged->failed;

    if (!ok || merged->row_count == 0) {
        batch_release(merged);
        if (ok)
            remove_segment(segments, index);
        return ok;
    }
    batch_trim(merged);
    count(segments, segment->rows, -1);
    count(segments, merged, 1);
    batch_release(segment->rows);
    segment->rows = merged;
    survey(segments, segment, 0);
    return true;
}

void segments_apply(struct segments *segments, const struct batch *changes)
{
    uint32_t next = 0;
    bool ok = true;

    for (; next < changes->row_count && changes->ids[next] <= segments->evicted_id; next++) {
        if (changes->weights[next] > 0)
            segments_note_evicted(segments, changes->ids[next], time_at(segments, changes, next));
    }
    for (size_t index = 0; ok && index < segments->count && next < changes->row_count;) {
        if (changes->ids[next] > segments->items[index].last_id)
            index++;
        else
            ok = rewrite_segment(segments, index, changes, &next);
    }
    if (!ok || !copy_entering(segments, changes, next))
        evict_all(segments, changes);
}

static bool overlaps(const struct scan_request *request, struct value earliest, struct value latest)
{
    for (size_t i = 0; i < request->bound_count; i++) {
        const struct scan_bound *bound = &request->bounds[i];
        if (bound->upper ? compare_times(earliest, bound->time) > 0 : compare_times(latest, bound->time) < 0)
            return false;
    }
    return true;
}

struct sorted_row {
    struct value time;
    const struct batch *rows;
    uint32_t row;
};

static int compare_rows(const void *left, const void *right)
{
    const struct sorted_row *a = left;
    const struct sorted_row *b = right;
    int order = compare_times(a->time, b->time);

    return order != 0 ? order : a->rows->ids[a->row] < b->rows->ids[b->row] ? -1 : 1;
}

/* Replaces the scan's parts by one for each row, in order of time. */
static bool sort_scan(const struct segments *segments, struct scan *scan, size_t row_count)
{
    struct sorted_row *rows = calloc(row_count + 1, sizeof *rows);
    size_t filled = 0;
    bool ok = rows != NULL;

    for (size_t i = 0; ok && i < scan->count; i++) {
        const struct batch *part = scan->parts[i].rows;
        for (uint32_t row = 0; row < part->row_count; row++)
            rows[filled++] = (struct sorted_row){time_at(segments, part, row), part, row};
    }
    if (ok)
        qsort(rows, filled, sizeof *rows, compare_rows);
    scan->count = 0;
    for (size_t i = 0; ok && i < filled; i++)
        ok = scan_add(scan, rows[i].rows, rows[i].row, rows[i].row + 1);
    free(rows);
    return ok;
}

bool segments_scan(const struct segments *segments, const struct scan_request *request, struct scan *scan,
                   struct error *error)
{
    struct value previous = value_null();
    size_t row_count = 0;
    bool sorted = true;
    bool ok =
        segments->evicted_id == 0 || !overlaps(request, value_null(), value_text(text_of(segments->evicted_time)));

    for (size_t i = 0; ok && i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        struct value earliest = time_at(segments, segment->rows, segment->earliest);
        struct value latest = time_at(segments, segment->rows, segment->latest);
        if (!overlaps(request, earliest, latest))
            continue;
        sorted = sorted && segment->sorted && compare_times(previous, earliest) <= 0;
        previous = latest;
        row_count += segment->rows->row_count;
        /* A read in order of time may well have a LIMIT, and stop early. */
        ok = (request->by_time ? sorted || row_count <= MAX_SORTED_ROWS : row_count <= MAX_SCANNED_ROWS) &&
             scan_add(scan, segment->rows, 0, segment->rows->row_count);
    }
    ok = ok && (sorted || !request->by_time || sort_scan(segments, scan, row_count));
    return ok || error_set(error, ERROR_UNAVAILABLE, "this needs the data file");
}

void segments_free(struct segments *segments)
{
    for (size_t i = 0; i < segments->count; i++)
        batch_release(segments->items[i].rows);
    free(segments->items);
    *segments = (struct segments){.time_column = segments->time_column};
}
