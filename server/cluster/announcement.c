#include "server/cluster/announcement.h"

#include <endian.h>

#define MAX_NUMBER (UINT64_C(1) << 62) /* so that counts and times can be added as signed numbers */

enum { VERSION_AT = 4, KIND_AT = 5, RUN_AT = 6 };

enum {
    CLIENT_PORT,
    DATA_PORT,
    HTTP_PORT,
    HAS_TLS,
    ROLE,
    STALE,
    STANDING,
    EPOCH,
    LAG,
    UPTIME,
    PLACE_EPOCH,
    PLACE_POSITION,
    PLACE_SEQ,
    PLACE_HASH,
    WRITER_RUN,
    NUMBER_COUNT
};

static const char magic[VERSION_AT] = {'W', 'N', 'O', 'D'};

static const uint64_t greatest[NUMBER_COUNT] = {
    [CLIENT_PORT] = UINT16_MAX, [DATA_PORT] = UINT16_MAX,
    [HTTP_PORT] = UINT16_MAX,   [HAS_TLS] = 1,
    [ROLE] = NODE_WRITER,       [STALE] = 1,
    [STANDING] = FILE_MEMBER,   [EPOCH] = MAX_NUMBER,
    [LAG] = MAX_NUMBER,         [UPTIME] = MAX_NUMBER,
    [PLACE_EPOCH] = MAX_NUMBER, [PLACE_POSITION] = MAX_NUMBER,
    [PLACE_SEQ] = MAX_NUMBER,   [PLACE_HASH] = UINT64_MAX,
    [WRITER_RUN] = UINT64_MAX,
};

void announcement_begin(struct buffer *out, enum announcement_kind kind, uint64_t run)
{
    buffer_append(out, magic, sizeof magic);
    buffer_append_byte(out, ANNOUNCEMENT_VERSION);
    buffer_append_byte(out, (char)kind);
    buffer_append(out, &(uint64_t){htole64(run)}, sizeof run);
}

void announcement_add_card(struct buffer *out, const struct node_card *card, int64_t uptime_ms)
{
    const struct node_status *status = &card->status;
    const char *const strings[] = {card->name, card->host, status->place.cluster, status->place.name};
    const uint64_t numbers[NUMBER_COUNT] = {
        [CLIENT_PORT] = card->client_port,
        [DATA_PORT] = card->data_port,
        [HTTP_PORT] = card->http_port,
        [HAS_TLS] = card->tls,
        [ROLE] = status->role,
        [STALE] = status->stale,
        [STANDING] = status->standing,
        [EPOCH] = status->epoch,
        [LAG] = (uint64_t)MAX(status->lag_ms, 0),
        [UPTIME] = (uint64_t)uptime_ms,
        [PLACE_EPOCH] = status->place.epoch,
        [PLACE_POSITION] = status->place.position,
        [PLACE_SEQ] = status->place.seq,
        [PLACE_HASH] = status->place.hash,
        [WRITER_RUN] = status->writer_run,
    };

    for (size_t i = 0; i < NUMBER_COUNT; i++)
        buffer_append(out, &(uint64_t){htole64(numbers[i])}, sizeof *numbers);
    buffer_append(out, card->key, sizeof card->key);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        buffer_append(out, strings[i], strlen(strings[i]) + 1);
}

bool announcement_read(struct text message, struct announcement *announcement)
{
    uint64_t run = 0;

    if (message.size < ANNOUNCEMENT_HEAD_BYTES || memcmp(message.bytes, magic, sizeof magic) != 0)
        return false;
    memcpy(&run, message.bytes + RUN_AT, sizeof run);
    *announcement =
        (struct announcement){(uint8_t)message.bytes[VERSION_AT],
                              (uint8_t)message.bytes[KIND_AT],
                              le64toh(run),
                              {message.bytes + ANNOUNCEMENT_HEAD_BYTES, message.size - ANNOUNCEMENT_HEAD_BYTES}};
    return run != 0;
}

static bool take_bytes(struct text *body, void *bytes, size_t size)
{
    if (body->size < size)
        return false;
    memcpy(bytes, body->bytes, size);
    *body = (struct text){body->bytes + size, body->size - size};
    return true;
}

static bool take_string(struct text *body, char *string, size_t capacity)
{
    size_t size = strnlen(body->bytes, body->size);

    return size < capacity && take_bytes(body, string, size + 1);
}

bool announcement_read_card(const struct announcement *announcement, struct node_card *card, int64_t *uptime_ms)
{
    struct text body = announcement->body;
    uint64_t numbers[NUMBER_COUNT];
    struct log_place *place = &card->status.place;

    if (!take_bytes(&body, numbers, sizeof numbers))
        return false;
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        if ((numbers[i] = le64toh(numbers[i])) > greatest[i])
            return false;
    }
    *uptime_ms = (int64_t)numbers[UPTIME];
    *card = (struct node_card){
        .run = announcement->run,
        .client_port = (uint16_t)numbers[CLIENT_PORT],
        .data_port = (uint16_t)numbers[DATA_PORT],
        .http_port = (uint16_t)numbers[HTTP_PORT],
        .tls = numbers[HAS_TLS],
        .status = {.role = (enum node_role)numbers[ROLE],
                   .stale = numbers[STALE],
                   .standing = (enum file_standing)numbers[STANDING],
                   .place = {.epoch = numbers[PLACE_EPOCH],
                             .position = numbers[PLACE_POSITION],
                             .hash = numbers[PLACE_HASH],
                             .seq = numbers[PLACE_SEQ]},
                   .epoch = numbers[EPOCH],
                   .writer_run = numbers[WRITER_RUN],
                   .lag_ms = (int64_t)numbers[LAG]},
    };
    return take_bytes(&body, card->key, sizeof card->key) && take_string(&body, card->name, sizeof card->name) &&
           take_string(&body, card->host, sizeof card->host) &&
           take_string(&body, place->cluster, sizeof place->cluster) &&
           take_string(&body, place->name, sizeof place->name) && cluster_is_node_name(card->name) &&
           cluster_is_host(card->host);
}
