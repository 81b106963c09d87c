/* The reads that wait in cluster_await_writes. Every acknowledged write is in the log, so a follower asks where the log
 * ends and waits until it has applied that much. A question serves only those who came before it was sent. Loop thread
 * only. */
#pragma once

#include "base/workers.h"

struct cluster;

struct barriers {
    struct list unasked, asked;
    struct list answered; /* the `round` of each is the position that it waits for */
    uint64_t round;       /* of the findings, for those that are asked or answered */
    struct task question;
    bool asking, has_answer;
    uint64_t answer;
};

void barriers_init(struct barriers *barriers);
/* Passes those that wait for no more than `applied`, or all if it is UINT64_MAX, and asks for the rest. */
void barriers_advance(struct cluster *cluster, uint64_t round, uint64_t applied);
