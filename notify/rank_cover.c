#include "notify/rank_cover.h"

#include "base/macros.h"

#include <stdlib.h>

struct rank_run {
    uint64_t first, last;
};

/* The first run starts at 0. The slots reach from the start of the second to the start of the last. */
struct rank_cover {
    uint64_t low, high;
    unsigned slot_bits;
    uint32_t count;
    uint32_t *directory; /* after the runs: for each slot and one more, the last run that starts by the slot's start */
    struct rank_run runs[];
};

struct rank_cover *rank_cover_new(size_t most_runs)
{
    struct rank_cover *cover = malloc(sizeof *cover + (most_runs + 1) * sizeof(struct rank_run));

    if (cover != NULL) {
        *cover = (struct rank_cover){.count = 1};
        cover->runs[0] = (struct rank_run){0};
    }
    return cover;
}

void rank_cover_add(struct rank_cover *cover, uint64_t first, uint64_t last)
{
    struct rank_run *run = &cover->runs[cover->count - 1];

    if (first <= run->last)
        run->last = MAX(run->last, last);
    else if (first <= last)
        cover->runs[cover->count++] = (struct rank_run){first, last};
}

static void fill_directory(struct rank_cover *cover, size_t slot_count)
{
    uint32_t run = 0;

    for (uint64_t slot = 0; slot < slot_count; slot++) {
        while (run + 1 < cover->count && cover->runs[run + 1].first <= cover->low + (slot << cover->slot_bits))
            run++;
        cover->directory[slot] = run;
    }
    cover->directory[slot_count] = cover->count - 1;
}

struct rank_cover *rank_cover_finish(struct rank_cover *cover)
{
    cover->low = cover->runs[cover->count > 1].first;
    cover->high = cover->runs[cover->count - 1].first;
    while ((cover->high - cover->low) >> cover->slot_bits > cover->count)
        cover->slot_bits++;
    size_t slot_count = ((cover->high - cover->low) >> cover->slot_bits) + 1;
    struct rank_cover *whole =
        realloc(cover, sizeof *cover + cover->count * sizeof(struct rank_run) + (slot_count + 1) * sizeof(uint32_t));
    if (whole == NULL) {
        free(cover);
        return NULL;
    }
    whole->directory = (uint32_t *)(whole->runs + whole->count);
    fill_directory(whole, slot_count);
    return whole;
}

bool rank_cover_has(const struct rank_cover *cover, uint64_t rank)
{
    if (rank < cover->low || rank >= cover->high)
        return rank <= cover->runs[rank < cover->low ? 0 : cover->count - 1].last;
    const uint32_t *slot = &cover->directory[(rank - cover->low) >> cover->slot_bits];
    const struct rank_run *run = &cover->runs[slot[0]];
    for (size_t count = slot[1] - slot[0] + 1; count > 1; count -= count / 2)
        run = run[count / 2].first <= rank ? run + count / 2 : run;
    return rank <= run->last;
}
