/* An INT[]: little-endian 32-bit integers, end to end, at any alignment. */
#pragma once

#include "base/buffer.h"

#include <endian.h>
#include <stdint.h>

#define SAMPLE_BYTES sizeof(int32_t)

static inline size_t samples_count(struct text samples)
{
    return samples.size / SAMPLE_BYTES;
}

static inline int32_t samples_at(struct text samples, size_t index)
{
    uint32_t bits = 0;

    memcpy(&bits, samples.bytes + index * SAMPLE_BYTES, sizeof bits);
    return (int32_t)le32toh(bits);
}

/* All of the range must be there. */
static inline struct text samples_slice(struct text samples, size_t first, size_t count)
{
    return (struct text){samples.bytes + first * SAMPLE_BYTES, count * SAMPLE_BYTES};
}

static inline void samples_append(struct buffer *samples, int32_t sample)
{
    uint32_t bits = htole32((uint32_t)sample);

    buffer_append(samples, &bits, sizeof bits);
}
