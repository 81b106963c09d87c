/* One point of InfluxDB's line protocol: MEASUREMENT[,TAG=VALUE]... FIELD=VALUE[,FIELD=VALUE]... [TIME] */
#pragma once

#include "protocol/formats/named_row.h"
#include "protocol/formats/options.h"

enum point_status { POINT_OK, POINT_BAD, POINT_CUT /* more input is needed */ };

struct point {
    struct text raw;         /* without its line end. Of one whose syntax is bad, its first line */
    struct text measurement; /* with its escapes undone. Of a bad point too, unless it is empty */
    int64_t inner_lines;     /* line ends inside strings */
};

/* Starts zeroed but for the first three members. */
struct point_reader {
    struct arena *arena;   /* takes text that differs from the input */
    int64_t unit_ns;       /* of times. 0 means nanoseconds */
    const char *time_name; /* NULL to only find the point's end and measurement */
    struct named_row row;  /* the last good point's time, tags and fields */
};

/* The size of the white space and comments that start `input`, whose line ends are added to *line. A comment that may
 * go on is left. */
size_t point_skip(struct text input, bool last, int64_t *line);
/* Reads the point that starts `input`. *why says what is bad. */
enum point_status point_read(struct point_reader *reader, struct text input, bool last, struct point *point,
                             struct error *why);
/* The field that takes a point's time. */
const char *point_time_name(const struct input_target *target);
