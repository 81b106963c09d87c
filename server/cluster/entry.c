#include "server/cluster/entry.h"

#include <endian.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { VERSION_AT = 4, KIND_AT = 6, FLAGS_AT = 7, CHECKSUM_AT = 8, CLUSTER_AT = 16, NUMBERS_AT = 48 };

static const char magic[VERSION_AT] = {'W', 'E', 'I', 'R'};

static const size_t numbers[] = {
    offsetof(struct entry, position),  offsetof(struct entry, previous),    offsetof(struct entry, base_position),
    offsetof(struct entry, base_hash), offsetof(struct entry, epoch),       offsetof(struct entry, epoch_position),
    offsetof(struct entry, run),       offsetof(struct entry, seat),        offsetof(struct entry, seq),
    offsetof(struct entry, part),      offsetof(struct entry, takeover_ms),
};
_Static_assert(NUMBERS_AT + 8 * COUNT_OF(numbers) == ENTRY_HEADER_BYTES, "the numbers end the header");

static void put_number(char *bytes, uint64_t number)
{
    number = htole64(number);
    memcpy(bytes, &number, sizeof number);
}

static uint64_t get_number(const char *bytes)
{
    uint64_t number;

    memcpy(&number, bytes, sizeof number);
    return le64toh(number);
}

static uint64_t checksum_of(const char *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes + CLUSTER_AT, size - CLUSTER_AT, get_number(bytes));
}

void entry_encode(struct entry *entry, char *bytes)
{
    memcpy(bytes, magic, sizeof magic);
    bytes[VERSION_AT] = ENTRY_VERSION;
    bytes[VERSION_AT + 1] = 0;
    bytes[KIND_AT] = (char)entry->kind;
    bytes[FLAGS_AT] = (char)entry->flags;
    memcpy(bytes + CLUSTER_AT, entry->cluster, CLUSTER_ID_BYTES - 1);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_number(bytes + NUMBERS_AT + 8 * i, *(uint64_t *)(void *)((char *)entry + numbers[i]));
    if (entry->payload.size > 0)
        memcpy(bytes + ENTRY_HEADER_BYTES, entry->payload.bytes, entry->payload.size);
    entry->checksum = checksum_of(bytes, ENTRY_HEADER_BYTES + entry->payload.size);
    put_number(bytes + CHECKSUM_AT, entry->checksum);
}

static enum entry_reading check(struct text text)
{
    const unsigned char *bytes = (const unsigned char *)text.bytes;

    if (text.size < CLUSTER_AT || memcmp(bytes, magic, sizeof magic) != 0)
        return ENTRY_DAMAGED;
    if ((bytes[VERSION_AT] | bytes[VERSION_AT + 1] << 8) > ENTRY_VERSION)
        return ENTRY_TOO_NEW;
    if (text.size < ENTRY_HEADER_BYTES || get_number(text.bytes + CHECKSUM_AT) != checksum_of(text.bytes, text.size))
        return ENTRY_DAMAGED;
    return bytes[KIND_AT] >= ENTRY_EPOCH && bytes[KIND_AT] <= ENTRY_RESIGNATION ? ENTRY_SOUND : ENTRY_TOO_NEW;
}

enum entry_reading entry_decode(struct text bytes, struct entry *entry)
{
    enum entry_reading reading = check(bytes);

    if (reading != ENTRY_SOUND) {
        *entry = (struct entry){.checksum = XXH3_64bits(bytes.bytes, bytes.size)};
        return reading;
    }
    *entry = (struct entry){.kind = (enum entry_kind)bytes.bytes[KIND_AT],
                            .flags = (uint8_t)bytes.bytes[FLAGS_AT],
                            .checksum = get_number(bytes.bytes + CHECKSUM_AT),
                            .payload = {bytes.bytes + ENTRY_HEADER_BYTES, bytes.size - ENTRY_HEADER_BYTES}};
    memcpy(entry->cluster, bytes.bytes + CLUSTER_AT, CLUSTER_ID_BYTES - 1);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *(uint64_t *)(void *)((char *)entry + numbers[i]) = get_number(bytes.bytes + NUMBERS_AT + 8 * i);
    return ENTRY_SOUND;
}

void entry_move_place(const struct entry *entry, struct log_place *place)
{
    memcpy(place->cluster, entry->cluster, CLUSTER_ID_BYTES);
    place->epoch = entry->epoch;
    place->position = entry->position;
    place->hash = entry->checksum;
    place->seq = entry->seq;
}
