/* Counts what the cells of one field could be, and tells its type from that. */
#pragma once

#include "protocol/formats/cell.h"

enum tally_topic { TALLY_NUMBERS = 1, TALLY_TIMES = 2, TALLY_OTHERS = 4, TALLY_ALL = 7 };

/* The cells that are numbers under one decimal mark. */
struct number_tally {
    uint32_t count;
    uint32_t fractional; /* written with decimals */
    uint32_t broken;     /* of those, not whole */
    uint32_t huge;       /* integers beyond 64 bits */
    uint32_t codes;
    uint32_t serials; /* could be a spreadsheet's dates */
    uint32_t recent;  /* are times from 2001 to 2096, as a count of some unit since 1970 */
    uint32_t proofs;  /* not numbers under the other mark */
    uint32_t doubted; /* "1.234" for the point, "1,234" for the comma: the other mark reads them too */
};

/* Starts zeroed. */
struct tally {
    uint32_t values; /* cells that are not blank */
    uint32_t strings, json_numbers, bools, blobs, nested, faults;
    struct number_tally point, comma;
    uint32_t times;                  /* under some order of day and month */
    uint32_t month_first, day_first; /* of those, under just one */
    uint32_t either_order;
    uint32_t short_years, vague_zones, impossible_times;
    /* Examples for messages. */
    struct text doubted_number, doubted_time;
};

/* `topics` says which counts are wanted. */
void tally_add(struct tally *tally, struct cell_reader *reader, struct cell cell, unsigned topics);

/* The counts under `decimal`, or for 0 under the mark that reads more cells. */
const struct number_tally *tally_numbers(const struct tally *tally, char decimal);
/* Whether `count` is all of `total`, but for a few that are better taken for bad rows. */
bool tally_is_nearly_all(uint32_t count, uint32_t total);
/* Whether most values are times. */
bool tally_has_times(const struct tally *tally);
/* The type of a new column, with TYPE_LONG for any numbers. Unless `strict`, a few values may fail to fit it. */
enum type tally_type(const struct tally *tally, char decimal, bool strict);
