/* A row reaches its collection's intake through five pointers, and with many collections each is a miss of the
 * processor's cache. Following them for several collections, a level at a time, lets those waits overlap. */
#pragma once

#include <stddef.h>

/* A route_warm_fn whose owners are those of collection_take. */
void warm_feeds(void *const *feeds, size_t count);
