/* The limits that users can meet. docs/limits.md states what happens at each. */
#pragma once

#include <stddef.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define MAX_FRAME_BYTES (64 * MIB) /* also an HTTP body */
#define MAX_ROW_BYTES (16 * MIB)
#define MAX_SQL_BYTES MIB
#define MAX_COLUMNS 2000
#define MAX_JSON_DEPTH 200
#define MAX_LISTED_REJECTIONS 1000 /* in one reply; all of them become dead letters */
#define DEFAULT_TIMEOUT_MS 30000
