/* The newest rows of a stream, in memory: its batches themselves, in order of arrival, each with its time range. */
#pragma once

#include "store/batch_table.h"

struct segment {
    struct batch *rows; /* never empty */
    int64_t last_id;
    uint32_t earliest, latest; /* the rows with those times */
    bool sorted;               /* by time */
    bool open;                 /* ours alone, and taking more rows */
};

/* Set `time_column`, zero the rest. No operation fails: when memory runs out, rows are evicted instead. */
struct segments {
    uint32_t time_column;
    struct segment *items;
    size_t count;
    size_t capacity;
    size_t rows;
    size_t bytes;
    int64_t evicted_id;                    /* rows up to this id are on disk only; 0 when there are none */
    char evicted_time[INSTANT_TEXT_BYTES]; /* none of them is later */
};

/* Adds rows with higher ids than any so far. May keep a reference to the batch. */
void segments_append(struct segments *segments, struct batch *rows);
/* Applies changes that are sorted by id, a row's leaving before its entering. */
void segments_apply(struct segments *segments, const struct batch *changes);

void segments_evict_oldest(struct segments *segments);
/* Records that a row is on disk only. */
void segments_note_evicted(struct segments *segments, int64_t id, struct value time);

/* Fails when the request may need evicted rows, or so many that it is a job for a reader thread. */
bool segments_scan(const struct segments *segments, const struct scan_request *request, struct scan *scan,
                   struct error *error);

void segments_free(struct segments *segments);
