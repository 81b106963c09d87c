/* Read-only connections to the file, for worker threads to borrow. Any thread. */
#pragma once

#include "store/census.h"
#include "store/mirror.h"

struct readers;

/* Borrows all four. NULL on failure. */
struct readers *readers_new(const char *path, const struct clock *clock, struct mirror *mirror, struct census *census,
                            struct error *error);
/* An idle connection or a new one; NULL on failure. Give it back, or close it. */
struct db *readers_take(struct readers *readers, struct error *error);
void readers_give_back(struct readers *readers, struct db *db);
void readers_close_idle(struct readers *readers);
void readers_free(struct readers *readers); /* Accepts NULL. */
