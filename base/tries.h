/* How far the attempts at one piece of work have come. Times are by the steady clock. */
#pragma once

#include <stdint.h>

/* Zeroed before the first. */
struct tries {
    int64_t rounds; /* that have failed */
    int64_t started_ms;
    int64_t due_ms; /* when the next round may start */
};
