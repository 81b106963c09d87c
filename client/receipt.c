#include "client/receipt.h"

#include "base/bounds.h"
#include "base/buffer.h"

#include <stdlib.h>

static bool add_rejection(struct receipt *sum, uint64_t line, const char *message)
{
    if (sum->shown.rejection_count == MAX_LISTED_REJECTIONS)
        return true;
    const char *copy = arena_copy(&sum->text, text_of(message));
    if (copy == NULL || !ARRAY_RESERVE(sum->rejections, sum->rejection_capacity, sum->shown.rejection_count + 1))
        return false;
    sum->rejections[sum->shown.rejection_count++] = (struct weir_rejection){line, copy};
    sum->shown.rejections = sum->rejections;
    return true;
}

static bool add_ignored(struct receipt *sum, const char *field)
{
    if (sum->shown.ignored_count == MAX_COLUMNS)
        return true;
    for (size_t i = 0; i < sum->shown.ignored_count; i++) {
        if (strcmp(sum->ignored[i], field) == 0)
            return true;
    }
    const char *copy = arena_copy(&sum->text, text_of(field));
    if (copy == NULL || !ARRAY_RESERVE(sum->ignored, sum->ignored_capacity, sum->shown.ignored_count + 1))
        return false;
    sum->ignored[sum->shown.ignored_count++] = copy;
    sum->shown.ignored = sum->ignored;
    return true;
}

bool receipt_add(struct receipt *sum, const Weir__Wire__Receipt *wire, uint64_t earlier_lines)
{
    sum->shown.accepted += wire->accepted;
    sum->shown.rejected += wire->rejected;
    sum->shown.late += wire->late;
    sum->shown.expired += wire->expired;
    sum->shown.seq = MAX(sum->shown.seq, wire->seq);
    for (size_t i = 0; i < wire->n_rejections; i++) {
        if (!add_rejection(sum, earlier_lines + wire->rejections[i]->line, wire->rejections[i]->message))
            return false;
    }
    for (size_t i = 0; i < wire->n_ignored; i++) {
        if (!add_ignored(sum, wire->ignored[i]))
            return false;
    }
    return true;
}

void receipt_free(struct receipt *receipt)
{
    free(receipt->rejections);
    free(receipt->ignored);
    arena_free(&receipt->text);
}
