/* A file on its way in: its owner gathers the bytes, and has them stored one part at a time. For a file whose parts
 * need nothing from the owner, bulk.h is faster. Loop thread only. */
#pragma once

#include "store/ingest.h"

struct upload;

/* `ingest` is lent for the call. If its `error` is set, nothing of this part is stored and the upload is of no more
 * use. */
typedef void upload_done_fn(void *context, const struct ingest *ingest);

/* Copies the name and the options. NULL on failure. */
struct upload *upload_new(struct store *store, const char *into, const struct input_option *options,
                          size_t option_count, struct error *error);
/* The bytes not yet decoded, to append to while the upload is not running. */
struct buffer *upload_bytes(struct upload *upload);

/* Gets each part's ingest once it is decoded, or has failed to be, and may change it. If it returns false, `done` is
 * called with nothing stored. */
typedef bool upload_prepare_fn(void *context, struct ingest *ingest);
void upload_set_prepare(struct upload *upload, upload_prepare_fn *prepare, void *context);

/* As decoder_allow_parts. While the upload has more, which `prepare` may ask too, its ingest is `unfinished` and it
 * must be run again, with the same `last` and no new bytes. */
void upload_allow_parts(struct upload *upload);
bool upload_has_more(const struct upload *upload);

/* Stores the whole records among the bytes as one commit, and calls `done`, which may free the upload, but never from
 * inside this call. Returns false, having started nothing, when memory runs out. `once` may be NULL. */
bool upload_run(struct upload *upload, bool last, const struct once *once, upload_done_fn *done, void *context);
/* A running part is still stored, but `done` is not called. Accepts NULL. */
void upload_free(struct upload *upload);
