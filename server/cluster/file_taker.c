/* The file has no name until it is whole, so that even a crash leaves no part of it. */
#include "server/cluster/file_transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct file_taker {
    crypto_generichash_state hash;
    struct channel channel;
    struct workers *workers;
    void (*done)(void *context, const struct error *error); /* NULL once abandoned */
    void *context;
    bool ended;
    struct error reason; /* why the channel ended */

    /* A worker's while `writing` is set. */
    struct task task;
    bool writing;
    char path[PATH_MAX];
    int fd;
    bool named;
    struct buffer chunk;
    bool is_last, is_whole;
    unsigned char checksum[FILE_CHECKSUM_BYTES];
    struct error error;
};

static struct file_taker *taker_of(struct channel *channel)
{
    return CONTAINER_OF(channel, struct file_taker, channel);
}

/* ---- On a worker */

static bool open_file(struct file_taker *taker)
{
    char folder[PATH_MAX];

    memcpy(folder, taker->path, sizeof folder);
    unlink(taker->path);
    taker->fd = access("/proc/self/fd", X_OK) == 0 ? open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600) : -1;
    if (taker->fd < 0) { /* not every file system can do that */
        taker->fd = open(taker->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
        taker->named = taker->fd >= 0;
    }
    return taker->fd >= 0;
}

static bool write_bytes(const struct file_taker *taker)
{
    for (size_t at = 0; at < taker->chunk.size;) {
        ssize_t size = write(taker->fd, taker->chunk.bytes + at, taker->chunk.size - at);
        if (size < 0 && errno != EINTR)
            return false;
        at += size > 0 ? (size_t)size : 0;
    }
    return true;
}

static bool keep_file(struct file_taker *taker)
{
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", taker->fd);
    if (fsync(taker->fd) != 0)
        return false;
    taker->named = taker->named || linkat(AT_FDCWD, link, AT_FDCWD, taker->path, AT_SYMLINK_FOLLOW) == 0;
    return taker->is_whole = taker->named;
}

static void write_chunk(struct task *task)
{
    struct file_taker *taker = CONTAINER_OF(task, struct file_taker, task);
    unsigned char checksum[FILE_CHECKSUM_BYTES] = {0};

    crypto_generichash_update(&taker->hash, (const unsigned char *)buffer_text(&taker->chunk).bytes, taker->chunk.size);
    if (taker->is_last)
        crypto_generichash_final(&taker->hash, checksum, sizeof checksum);
    if (taker->is_last && memcmp(checksum, taker->checksum, sizeof checksum) != 0)
        error_fill(&taker->error, ERROR_UNAVAILABLE, "the file was damaged on its way");
    else if ((taker->fd < 0 && !open_file(taker)) || !write_bytes(taker) || (taker->is_last && !keep_file(taker)))
        error_fill(&taker->error, ERROR_UNAVAILABLE, "cannot write %s: %s", taker->path, strerror(errno));
}

static void close_file(struct task *task)
{
    struct file_taker *taker = CONTAINER_OF(task, struct file_taker, task);

    if (taker->named && !taker->is_whole)
        unlink(taker->path);
    if (taker->fd >= 0)
        close(taker->fd);
}

/* ---- On the loop */

static void finish(struct task *task)
{
    struct file_taker *taker = CONTAINER_OF(task, struct file_taker, task);
    struct error *error = taker->error.code != ERROR_NONE ? &taker->error : &taker->reason;

    if (taker->done != NULL)
        taker->done(taker->context, taker->is_whole ? NULL : error);
    else if (taker->is_whole)
        unlink(taker->path);
    buffer_free(&taker->chunk);
    free(taker);
}

static void submit(struct file_taker *taker, void (*run)(struct task *task), void (*done)(struct task *task))
{
    taker->writing = true;
    taker->task = (struct task){.run = run, .done = done};
    workers_submit(taker->workers, &taker->task);
}

static void chunk_written(struct task *task)
{
    struct file_taker *taker = CONTAINER_OF(task, struct file_taker, task);
    struct error over;

    taker->writing = false;
    error_fill(&over, ERROR_UNAVAILABLE, "the copy is over");
    if (taker->ended)
        submit(taker, close_file, finish);
    else if (taker->is_last || taker->error.code != ERROR_NONE)
        channel_fail(&taker->channel, &over);
    else
        channel_wake(&taker->channel);
}

static bool opened(struct channel *channel, struct error *error)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;

    (void)error;
    message.body_case = WEIR__NODES__MESSAGE__BODY_COPY;
    message.copy = true;
    channel_send(channel, &message);
    return true;
}

static bool is_busy(struct channel *channel)
{
    return taker_of(channel)->writing;
}

static bool take(struct channel *channel, const Weir__Nodes__Message *message, struct error *error)
{
    struct file_taker *taker = taker_of(channel);
    const Weir__Nodes__Chunk *chunk = message->body_case == WEIR__NODES__MESSAGE__BODY_CHUNK ? message->chunk : NULL;

    if (chunk == NULL || (chunk->checksum.len != 0 && chunk->checksum.len != FILE_CHECKSUM_BYTES))
        return error_set(error, ERROR_UNAVAILABLE, "it sent something that is no part of a file");
    buffer_clear(&taker->chunk);
    buffer_append(&taker->chunk, chunk->data.data, chunk->data.len);
    if (taker->chunk.failed)
        return error_no_memory(error);
    taker->is_last = chunk->checksum.len != 0;
    if (taker->is_last)
        memcpy(taker->checksum, chunk->checksum.data, FILE_CHECKSUM_BYTES);
    submit(taker, write_chunk, chunk_written);
    return true;
}

static void ended(struct channel *channel, const struct error *reason)
{
    struct file_taker *taker = taker_of(channel);

    taker->ended = true;
    taker->reason = *reason;
    if (!taker->writing)
        submit(taker, close_file, finish);
}

struct file_taker *file_taker_new(struct switchboard *board, const struct node_card *peer, const char *path,
                                  void (*done)(void *context, const struct error *error), void *context)
{
    static const struct channel_role role = {opened, is_busy, take, NULL, NULL, ended};
    struct file_taker *taker = aligned_alloc(_Alignof(struct file_taker), sizeof *taker);

    if (taker == NULL)
        return NULL;
    *taker = (struct file_taker){
        .workers = store_options(board->hub->store)->workers, .done = done, .context = context, .fd = -1};
    snprintf(taker->path, sizeof taker->path, "%s", path);
    crypto_generichash_init(&taker->hash, NULL, 0, FILE_CHECKSUM_BYTES);
    channel_dial(&taker->channel, board, &role, peer);
    return taker;
}

void file_taker_abandon(struct file_taker *taker)
{
    if (taker != NULL)
        taker->done = NULL;
}
