/* What the receivers on a station have in common. */
#pragma once

#include "server/connect/sockets/station.h"

struct inlet {
    struct station station;
    struct source *source;
    uint64_t stored; /* the number of the last parcel that is */
};

/* The first member of a receiver's channel. */
struct inlet_channel {
    struct socket_channel channel;
    uint64_t offered; /* the number of its last parcel */
    bool has_begun;
    struct buffer first_line; /* if that is CSV, and so may be a header */
};

static inline struct inlet *inlet_of(const struct socket_channel *channel)
{
    return CONTAINER_OF(channel->station, struct inlet, station);
}

/* For a receiver_type. */
void *inlet_open(const struct destination *destination, struct source *source, const struct station_type *type,
                 struct error *error);
void inlet_resume(void *receiver);
void inlet_stored(void *receiver, uint64_t number);
void inlet_close(void *receiver);

/* For a station_type. */
void inlet_opened(struct socket_channel *channel);
void inlet_lost(struct station *station, const struct error *why, int64_t wait_ms);

/* Offers a line or a message, which the channel's first line heads if that is a header of CSV. */
bool inlet_offer(struct inlet_channel *from, struct text body, struct error *error);
/* Whether all that the channel has offered is stored. It is served again when that may have changed. */
bool inlet_is_stored(const struct inlet_channel *from);
