/* The pieces of one push as they go on the wire, so that each is encoded once however many clients get it. */
#pragma once

#include "notify/notify.h"

/* A NULL pointer is an empty one. */
struct encodings;

/* Empty if it is not there. */
struct text encodings_find(const struct encodings *encodings, uint32_t piece, enum piece_format format);
/* Copies the bytes. Does nothing when memory runs out. */
void encodings_add(struct encodings **encodings, uint32_t piece, enum piece_format format, struct text encoded);
size_t encodings_bytes(const struct encodings *encodings);
void encodings_free(struct encodings *encodings);
