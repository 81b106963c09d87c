/* Real stores in one process, each with flows and a subscriber, joined by a log in memory. */
#pragma once

#include "server/flow/run/runtime.h"
#include "store/accounts.h"
#include "store/replica.h"
#include "tests/unit/notify/support.h"

#define MAX_LOG_ENTRIES 2000

enum append_outcome { APPEND_WORKS, APPEND_REFUSED, APPEND_UNANSWERED /* it is in the log all the same */ };

/* Starts zeroed. An entry's position is its index and 1. */
struct memory_log {
    struct {
        struct transcript *transcript;
        struct log_place place;
    } entries[MAX_LOG_ENTRIES];
    size_t count;
    uint64_t epoch;
    _Atomic enum append_outcome outcome;
    atomic_bool stalled, appending; /* an append waits while the first is set, and shows that by the second */
};

struct member {
    struct memory_log *log;
    struct watching *watching;
    struct fixture *fixture;
    struct flow_runtime *flows;
    struct accounts *accounts; /* the last that it was given */
    int resignations;
};

void memory_log_free(struct memory_log *log);

/* On a new file that has had `sql` outside the cluster, unless that is NULL. */
void member_start(struct member *member, struct memory_log *log, const char *sql);
void member_restart(struct member *member, bool clustered);
/* For work on its file, which member_restart serves again. */
void member_close_file(struct member *member);
void member_stop(struct member *member);

/* Applies what the log has after its place. Gives "", or the first error. */
const char *member_follow(struct member *member);
/* Follows, begins an epoch, and leads. */
void member_lead(struct member *member);
void member_resign(struct member *member);
/* Until its store, flows and collections rest. */
void member_settle(struct member *member);
/* Gives "", or the error. */
const char *member_replace_file(struct member *member, const char *path, const char *old_path);

enum file_standing member_standing(const struct member *member);
#define SQL(member, ...) fixture_sql((member)->fixture, __VA_ARGS__)
#define EXPECT_COPY(member, tag, wanted) member_expect_copy(member, tag, wanted, __FILE__, __LINE__)
void member_expect_copy(struct member *member, uint64_t tag, const char *wanted, const char *file, unsigned line);
