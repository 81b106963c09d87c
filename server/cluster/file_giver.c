#include "base/bounds.h"
#include "server/cluster/file_transfer.h"

#include <sodium.h>
#include <stdlib.h>

#define CHUNK_BYTES (512 * KIB)

struct file_giver {
    crypto_generichash_state hash;
    struct channel *channel; /* NULL once closed */
    struct workers *workers;
    struct request *request; /* while it runs */
    struct result backup;
    struct task task;
    bool reading, has_chunk;
    struct error error;
    size_t size;
    unsigned char chunk[CHUNK_BYTES];
};

static void free_giver(struct file_giver *giver)
{
    result_free(&giver->backup);
    free(giver);
}

static void read_chunk(struct task *task)
{
    struct file_giver *giver = CONTAINER_OF(task, struct file_giver, task);
    struct spool *spool = giver->backup.spool;

    giver->size = MIN((size_t)(spool->size - spool->read_at), CHUNK_BYTES);
    if (spool_read(spool, giver->chunk, giver->size, &giver->error))
        crypto_generichash_update(&giver->hash, giver->chunk, giver->size);
}

static void chunk_read(struct task *task)
{
    struct file_giver *giver = CONTAINER_OF(task, struct file_giver, task);

    giver->reading = false;
    giver->has_chunk = true;
    if (giver->channel == NULL)
        free_giver(giver);
    else if (giver->error.code != ERROR_NONE)
        channel_turn_away(giver->channel, &giver->error);
    else
        channel_wake(giver->channel);
}

static void start_reading(struct file_giver *giver)
{
    giver->reading = true;
    workers_submit(giver->workers, &giver->task);
}

bool file_giver_next(struct file_giver *giver)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    Weir__Nodes__Chunk chunk = WEIR__NODES__CHUNK__INIT;
    unsigned char checksum[FILE_CHECKSUM_BYTES];

    if (!giver->has_chunk)
        return false;
    bool more = spool_has_more(giver->backup.spool);
    giver->has_chunk = false;
    chunk.data = (ProtobufCBinaryData){giver->size, giver->chunk};
    if (!more) {
        crypto_generichash_final(&giver->hash, checksum, sizeof checksum);
        chunk.checksum = (ProtobufCBinaryData){sizeof checksum, checksum};
    }
    message.body_case = WEIR__NODES__MESSAGE__BODY_CHUNK;
    message.chunk = &chunk;
    channel_send(giver->channel, &message);
    if (more)
        start_reading(giver);
    return true;
}

static void backup_made(void *context, struct result *result, const struct error *error)
{
    struct file_giver *giver = context;

    giver->request = NULL;
    if (error != NULL) {
        channel_turn_away(giver->channel, error);
        return;
    }
    giver->backup = *result;
    *result = (struct result){0};
    start_reading(giver);
}

struct file_giver *file_giver_new(struct channel *channel, struct error *error)
{
    struct hub *hub = channel->board->hub;
    struct file_giver *giver = NULL;

    if (cluster_status(hub->cluster)->role == NODE_JOINING) {
        error_fill(error, ERROR_UNAVAILABLE, "it is joining the cluster itself");
        return NULL;
    }
    if ((giver = aligned_alloc(_Alignof(struct file_giver), sizeof *giver)) == NULL) {
        error_no_memory(error);
        return NULL;
    }
    memset(giver, 0, offsetof(struct file_giver, chunk));
    giver->channel = channel;
    giver->workers = store_options(hub->store)->workers;
    giver->task = (struct task){.run = read_chunk, .done = chunk_read};
    crypto_generichash_init(&giver->hash, NULL, 0, FILE_CHECKSUM_BYTES);
    if ((giver->request = request_new_backup(hub->store, 0, error)) == NULL) {
        free(giver);
        return NULL;
    }
    request_start(giver->request, backup_made, giver);
    return giver;
}

void file_giver_close(struct file_giver *giver)
{
    if (giver == NULL)
        return;
    giver->channel = NULL;
    if (giver->request != NULL)
        request_abandon(giver->request);
    if (!giver->reading)
        free_giver(giver);
}
