/* One client's share of the queries that collections run. A lane runs a few at a time and the lanes take turns, so a
 * client with many slow collections delays only itself. It is counted, since a collection can outlive its client. */
#pragma once

#include "base/list.h"

struct lane;

/* `ready` lists the lanes that can start a query, and must outlive this one. NULL when memory runs out. */
struct lane *lane_new(struct list *ready);
struct lane *lane_retain(struct lane *lane);
void lane_release(struct lane *lane); /* Accepts NULL. */

/* Puts a link in line, unless it is in one. list_remove takes it out again. */
void lane_queue(struct lane *lane, struct list *link);
/* Removes and returns the link whose turn it is, or NULL. */
struct list *lane_next(struct list *ready);

/* Around each query. The lane is retained in between. */
struct lane *lane_enter(struct lane *lane);
void lane_leave(struct lane *lane); /* Accepts NULL. */
bool lane_is_full(const struct lane *lane);
