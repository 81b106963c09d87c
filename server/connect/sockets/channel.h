/* The inside of a station: what each of its connections speaks. Their owner is the station. */
#pragma once

#include "server/connect/sockets/station.h"

extern const struct protocol channel_protocol;
