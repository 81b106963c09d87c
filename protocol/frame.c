#include "protocol/frame.h"

#include "base/bounds.h"

#include <endian.h>

/* A two-byte empty submessage unpacks to a struct of many times that size, so what a frame may become has a bound. */
#define UNPACKED_SLACK_BYTES (4 * MIB)
#define MAX_UNPACKED_GROWTH 2

struct unpacking {
    struct arena *arena;
    size_t allowance;
};

static bool check_size(size_t size, size_t max_bytes, struct error *error)
{
    bool in_mib = max_bytes >= MIB;

    return size <= max_bytes || error_too_large(error, "a frame of %zu bytes is over the limit of %zu %s", size,
                                                max_bytes / (in_mib ? MIB : KIB), in_mib ? "MiB" : "KiB");
}

bool frame_append(struct buffer *out, const ProtobufCMessage *message, struct error *error)
{
    return frame_append_within(out, message, MAX_FRAME_BYTES, error);
}

bool frame_append_within(struct buffer *out, const ProtobufCMessage *message, size_t max_bytes, struct error *error)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint32_t header = htobe32((uint32_t)size);

    if (!check_size(size, max_bytes, error))
        return false;
    char *room = buffer_reserve(out, FRAME_HEADER_BYTES + size);
    if (room == NULL)
        return error_no_memory(error);
    memcpy(room, &header, sizeof header);
    out->size += FRAME_HEADER_BYTES + protobuf_c_message_pack(message, (uint8_t *)room + FRAME_HEADER_BYTES);
    return true;
}

bool frame_measure(struct text input, size_t *size, struct error *error)
{
    return frame_measure_within(input, MAX_FRAME_BYTES, size, error);
}

bool frame_measure_within(struct text input, size_t max_bytes, size_t *size, struct error *error)
{
    uint32_t header = 0;

    *size = 0;
    if (input.size < FRAME_HEADER_BYTES)
        return true;
    memcpy(&header, input.bytes, sizeof header);
    size_t length = be32toh(header);
    if (input.size - FRAME_HEADER_BYTES >= length)
        *size = FRAME_HEADER_BYTES + length;
    return check_size(length, max_bytes, error);
}

static void *take(void *context, size_t size)
{
    struct unpacking *unpacking = context;

    if (size > unpacking->allowance)
        return NULL;
    unpacking->allowance -= size;
    return arena_take(unpacking->arena, size);
}

static void leave(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

void *frame_unpack(struct text frame, const ProtobufCMessageDescriptor *descriptor, struct arena *arena,
                   struct error *error)
{
    return frame_unpack_within(frame, descriptor, MAX_UNPACKED_GROWTH, arena, error);
}

void *frame_unpack_within(struct text frame, const ProtobufCMessageDescriptor *descriptor, size_t max_growth,
                          struct arena *arena, struct error *error)
{
    struct unpacking unpacking = {arena, frame.size * max_growth + UNPACKED_SLACK_BYTES};
    ProtobufCAllocator allocator = {take, leave, &unpacking};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, frame.size - FRAME_HEADER_BYTES,
                                              (const uint8_t *)frame.bytes + FRAME_HEADER_BYTES);

    if (message == NULL && arena->failed)
        error_no_memory(error);
    else if (message == NULL)
        error_set(error, ERROR_INVALID, "the frame does not hold a %s of weir.proto", descriptor->short_name);
    return message;
}
