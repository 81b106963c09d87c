/* Unpacks gzip (RFC 1952) piece by piece. A file may hold several members. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct gunzip;

bool gunzip_recognises(struct text start);

/* Returns NULL when memory runs out. */
struct gunzip *gunzip_new(void);
/* Appends to `out` until *input is used up or `most` bytes are added, and takes what it has read off *input. If it
 * adds `most`, more may be waiting. Fails for damaged data, and with `last` for data that stops short. */
bool gunzip_run(struct gunzip *gunzip, struct text *input, bool last, size_t most, struct buffer *out,
                struct error *error);
void gunzip_free(struct gunzip *gunzip); /* Accepts NULL. */
