/* Adds up the data port's receipts. */
#pragma once

#include "base/arena.h"
#include "client/weir.h"
#include "protocol/weir.pb-c.h"

/* Starts zeroed. */
struct receipt {
    struct weir_receipt shown;
    struct weir_rejection *rejections;
    const char **ignored;
    size_t rejection_capacity, ignored_capacity;
    struct arena text;
};

/* `earlier_lines` is added to each rejection's line. False when memory runs out: the counts are still right. */
bool receipt_add(struct receipt *sum, const Weir__Wire__Receipt *wire, uint64_t earlier_lines);
void receipt_free(struct receipt *receipt);
