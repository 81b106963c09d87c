/* `weir sim video` as a service of its own on loopback, for a server's sources to connect to. */
#pragma once

#include "base/error.h"
#include "sim/sim.h"

enum video_outlet { OUTLET_LOGINS, OUTLET_PLAYS, OUTLET_MENTIONS, OUTLET_COUNT };

#define VIDEO_DEFAULT_PORTS "7421,7422,7423"

/* Reads three ports with commas between. 0 stands for a free one. */
bool video_read_ports(const char *list, uint16_t ports[OUTLET_COUNT], struct error *error);
/* Prints its addresses, and serves until a stop signal. Of the options it takes the seed and the rate. */
bool video_serve(const struct sim_options *options, const uint16_t ports[OUTLET_COUNT], struct error *error);
