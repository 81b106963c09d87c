/* Faults that strike at a chosen operation, a workload for them to strike, and what must hold afterwards. */
#pragma once

#include "tests/unit/store/support.h"

#include <limits.h>

/* support_fault.c: the one fault of the process. */

#define UNTIL_HEALED LONG_MAX

enum fault_kind { FAULT_NONE, FAULT_DISK, FAULT_ALLOCATION, FAULT_SQLITE_ALLOCATION };

struct fault {
    enum fault_kind kind;
    long at;     /* counts operations of its kind from 1 */
    long length; /* how many fail in a row, or UNTIL_HEALED */
};

void fault_arm(struct fault fault);
void fault_heal(void);
/* Counts an operation, on any thread, and tells whether it must fail. */
bool fault_strikes(enum fault_kind kind);
/* The operations counted since the fault was armed. */
long fault_count(void);
/* While set, this thread's operations are the test's own, and neither count nor fail. */
void fault_exempt(bool exempt);

/* Names what is tried now, for a failure, a crash or a hang to tell. */
void trial_begin(const char *format, ...) PRINTF_LIKE(1);
const char *trial_name(void);

/* support_sqlite.c. Call before the first connection opens, which puts its own budget on top. */
void fault_install_sqlite_allocator(void);

/* support_disk.c: SQLite's default VFS, with faults and a record. It does not really sync. */

/* Call once a store has been open, since SQLite cannot be configured after it has started. */
void disk_install(void);
/* Records each write, truncation, sync and deletion from now on. The files must not exist yet. */
void disk_start_record(void);
void disk_stop_record(void);
size_t disk_record_size(void);
void disk_free_record(void);
/* Makes the files at `path` what a power cut after `count` recorded operations may leave. */
void disk_cut_power(const char *path, size_t count, uint64_t seed);
void disk_remove_files(const char *path);

/* support_workload.c */

#define MAX_STEPS 32

enum verdict { UNANSWERED, REFUSED, ACKNOWLEDGED };

struct outcome {
    enum verdict verdict;
    size_t recorded; /* disk_record_size when the answer came */
};

struct workload {
    struct fixture fixture;
    struct store_options options;
    struct outcome outcomes[MAX_STEPS];
};

/* Also installs the disk. The store starts closed, with no file. */
void workload_init(struct workload *workload);
void workload_free(struct workload *workload);
/* Closes the store, and forgets the file and the outcomes. */
void workload_clear(struct workload *workload);
bool workload_open(struct workload *workload, struct error *error);
void workload_close(struct workload *workload);
/* Runs the steps that are not acknowledged, up to `limit` of them. Returns whether none was refused. */
bool workload_run(struct workload *workload, size_t limit);

/* support_check.c */

/* The file is sound, each step is whole or absent as its outcome says, and the open store reads what the file holds.
 * An unanswered step that is found whole becomes acknowledged. */
bool workload_check(struct workload *workload);
/* Runs the steps that are left, all of which must succeed, and checks. */
bool workload_finish(struct workload *workload);

/* support_sweep.c */

/* Lives a store's whole life once for each operation of this kind, with `length` failing from that one on. If there are
 * more than `trials` operations (or $WEIR_TRIALS), it takes that many, evenly spaced from a seeded start. */
void sweep(enum fault_kind kind, long length, long trials);
