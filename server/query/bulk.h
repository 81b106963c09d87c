/* A file of any size on its way in. It is stored in parts, each one commit, and a worker decodes the next part while
 * the last is written. After a part fails, no later one is started. Loop thread only. */
#pragma once

#include "store/ingest.h"

struct bulk;

/* Says that there may be room, or an end. It may free the load. Never called from inside a function of this file. */
typedef void bulk_advanced_fn(void *context);

/* Copies the name and the options. NULL on failure. */
struct bulk *bulk_new(struct store *store, const char *into, const struct input_option *options, size_t option_count,
                      bulk_advanced_fn *advanced, void *context, struct error *error);
/* Before the first write. Numbers the parts as this producer's batches, so that those which an earlier load of the same
 * file stored are only counted. Copies the id. */
bool bulk_number_parts(struct bulk *bulk, const char *producer, struct error *error);
/* Copies the file's next bytes. */
void bulk_write(struct bulk *bulk, struct text bytes, bool last);
/* Whether the writer should hold back: a part is gathered and must wait, or the file has ended and is not yet stored.
 */
bool bulk_is_busy(const struct bulk *bulk);

/* Lends the sum of the outcomes since bulk_forget_outcome, with at most MAX_LISTED_REJECTIONS kept. If its `error` is
 * set, the load has failed. */
const struct ingest *bulk_outcome(const struct bulk *bulk);
void bulk_forget_outcome(struct bulk *bulk);

/* A part that is being written is still stored. Accepts NULL. */
void bulk_free(struct bulk *bulk);
