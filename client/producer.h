/* A producer gathers rows into batches, and sends each as an Append. This is what it offers beyond weir.h. */
#pragma once

#include "base/error.h"
#include "client/weir.h"

#define PRODUCER_ID_BYTES 33

/* A random id for a producer or a load. */
bool producer_make_id(char id[PRODUCER_ID_BYTES], struct error *error);

/* Its rows are records that the caller could not read, and become dead letters of `into`. Each has two values with
 * bytes: the reason, and the record. */
struct weir_producer *producer_open_unreadable(struct weir_client *client, const char *into, int64_t retry_ms,
                                               struct weir_error *error);
