#include "notify/operators/intake.h"

#include <stdlib.h>

/* A batch this large is shared, so it costs the loop nothing yet, and a backlog is held once for all collections. */
#define MIN_WHOLE_ROWS 128
#define MAX_PRESIZED_ROWS 1024
#define MAX_SPARE_BYTES 2048

static void narrow(const struct plan_step *step, const struct batch *rows, uint32_t first, uint32_t end,
                   struct batch *out)
{
    const uint32_t *columns = step->scan.columns;

    for (uint32_t row = first; row < end; row++) {
        for (uint32_t i = 0; i < out->column_count; i++)
            batch_put(out, columns[i] == SCAN_ROWID ? value_integer(rows->ids[row]) : batch_get(rows, row, columns[i]));
        batch_end_row(out, rows->ids[row], rows->weights[row]);
    }
}

void parcel_copy(const struct parcel *parcel, const struct plan_step *step, uint32_t first, uint32_t end,
                 struct batch *out)
{
    if (parcel->whole)
        narrow(step, parcel->rows, first, end, out);
    for (uint32_t row = first; !parcel->whole && row < end; row++)
        batch_copy_row(out, parcel->rows, row);
}

/* Takes over the rows. */
static bool add_parcel(struct intake *intake, struct parcel parcel)
{
    if (parcel.rows == NULL || !ARRAY_RESERVE(intake->parcels, intake->capacity, intake->count + 1)) {
        batch_release(parcel.rows);
        return false;
    }
    intake->parcels[intake->count++] = parcel;
    intake->bytes += sizeof parcel + batch_bytes(parcel.rows);
    return true;
}

static struct batch *empty_rows(struct intake *intake, uint32_t column_count)
{
    struct batch *spare = intake->spare;

    intake->spare = NULL;
    if (spare != NULL && spare->column_count == column_count)
        return spare;
    batch_release(spare);
    return batch_new(column_count);
}

static struct batch *open_rows(struct intake *intake, const struct plan_step *steps, uint32_t step, uint64_t seq)
{
    for (size_t i = intake->count; i-- > 0 && intake->parcels[i].seq == seq;) {
        if (intake->parcels[i].step == step && intake->parcels[i].whole)
            break;
        if (intake->parcels[i].step == step)
            return intake->parcels[i].rows;
    }
    struct batch *rows = empty_rows(intake, steps[step].input_widths[0]);
    if (rows != NULL && intake->count == 0)
        batch_reserve(rows, intake->usual_rows, intake->usual_heap_bytes);
    return add_parcel(intake, (struct parcel){rows, seq, step, false}) ? rows : NULL;
}

bool intake_add(struct intake *intake, const struct plan_step *steps, uint32_t step, const struct batch *rows,
                uint32_t first, uint32_t end, uint64_t seq)
{
    if (end - first == rows->row_count && rows->row_count >= MIN_WHOLE_ROWS)
        return add_parcel(intake, (struct parcel){batch_retain((struct batch *)rows), seq, step, true});
    struct batch *own = open_rows(intake, steps, step, seq);
    if (own == NULL)
        return false;
    size_t before = batch_bytes(own);
    narrow(&steps[step], rows, first, end, own);
    intake->bytes += batch_bytes(own) - before;
    return !own->failed;
}

void intake_drop(struct intake *intake, uint64_t seq)
{
    size_t kept = 0;

    intake->bytes = 0;
    for (size_t i = 0; i < intake->count; i++) {
        struct parcel parcel = intake->parcels[i];
        if (parcel.seq > seq) {
            intake->parcels[kept++] = parcel;
            intake->bytes += sizeof parcel + batch_bytes(parcel.rows);
            continue;
        }
        if (parcel.rows->row_count <= MAX_PRESIZED_ROWS) {
            intake->usual_rows = parcel.rows->row_count + parcel.rows->row_count / 4;
            intake->usual_heap_bytes = (uint32_t)MIN(parcel.rows->heap.size + parcel.rows->heap.size / 4, UINT16_MAX);
        }
        batch_release(parcel.rows);
    }
    intake->count = kept;
}

struct batch *intake_take_only(struct intake *intake)
{
    if (intake->count != 1 || intake->parcels[0].whole)
        return NULL;
    struct batch *rows = batch_retain(intake->parcels[0].rows);
    intake_drop(intake, UINT64_MAX);
    return rows;
}

void intake_recycle(struct intake *intake, struct batch *rows)
{
    if (intake->spare != NULL || atomic_load(&rows->references) > 1) {
        batch_release(rows);
        return;
    }
    batch_shrink(rows, MAX_SPARE_BYTES);
    intake->spare = rows;
}

void intake_free(struct intake *intake)
{
    batch_release(intake->spare);
    intake_drop(intake, UINT64_MAX);
    free(intake->parcels);
    *intake = (struct intake){0};
}
