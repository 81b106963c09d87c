/* A bound on preparing a statement. SQLite cannot be interrupted there, and a few hundred bytes of SQL can make it copy
 * expressions for minutes. All that work allocates, so a bound on the bytes allocated bounds both time and memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Puts a counting allocator under SQLite. Call once, before SQLite starts. */
void budget_install(void);

/* Until budget_end, SQLite's allocations on this thread fail once they add up to `bytes`, freed or not. */
void budget_begin(size_t bytes);
/* Returns whether the budget ran out. */
bool budget_end(void);
