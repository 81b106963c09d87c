/* Tells, without the option `records`, whether a JSON object is a row or is wrapped around the rows. */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/format.h"

enum json_wrapping {
    WRAPS_NOTHING,
    WRAPS_ROWS,     /* its only member is their array, so nothing else is lost */
    WRAPS_EMPTY,    /* likewise, but the array is empty */
    WRAPS_FEATURES, /* it is a GeoJSON FeatureCollection */
    WRAPS_PERHAPS,  /* it has an array of objects beside other members, and the target knows none of them */
};

/* `object` may be cut short. Unless it wraps nothing, the path to the rows is appended to *path. */
enum json_wrapping json_find_wrapping(const struct scan *scan, struct text object, struct buffer *path);
