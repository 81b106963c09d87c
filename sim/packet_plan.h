/* The options of the generator "packets", once they are read. */
#pragma once

#include "sim/series.h"

#define MAX_SIM_CHANNELS 14 /* with the markers, as many as a flow takes */

/* Starts zeroed. */
struct packet_plan {
    struct series boards;
    struct sim_channel {
        const char *name;
        const char *indexes_name; /* NULL at the primary's rate */
        int64_t rate;
    } channels[MAX_SIM_CHANNELS];
    size_t channel_count;
    int64_t packet_size;
    double drift_ppm, missed_share;
    int64_t marker_ms; /* 0 for none */
    bool has_start;
    int64_t start_ns;
};

/* Whatever comes of it, the caller ends with series_close on its boards. */
bool packet_plan_read(struct packet_plan *plan, const struct sim_packet_options *options, struct error *error);
