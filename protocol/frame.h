/* Frames of the client and data ports: a big-endian 32-bit length, then one protobuf message. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

#define PROTOCOL_VERSION 1
#define FRAME_HEADER_BYTES 4

/* Appends a frame. Fails, leaving `out` as it was, when the message is over the limit or memory runs out. */
bool frame_append(struct buffer *out, const ProtobufCMessage *message, struct error *error);

/* Sets *size to that of the frame at the start of `input`, header included, or to 0 while it is incomplete.
 * Fails for a length over the limit. */
bool frame_measure(struct text input, size_t *size, struct error *error);

/* Decodes a whole frame into `arena`, which owns the message. Returns NULL on failure. */
void *frame_unpack(struct text frame, const ProtobufCMessageDescriptor *descriptor, struct arena *arena,
                   struct error *error);

/* The same with other bounds: on the size of a message, and on how many times that it may take once unpacked. */
bool frame_append_within(struct buffer *out, const ProtobufCMessage *message, size_t max_bytes, struct error *error);
bool frame_measure_within(struct text input, size_t max_bytes, size_t *size, struct error *error);
void *frame_unpack_within(struct text frame, const ProtobufCMessageDescriptor *descriptor, size_t max_growth,
                          struct arena *arena, struct error *error);
