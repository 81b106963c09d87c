/* A folder as a sink. Each shipment is a file SINK-MICROSECONDS-KEY.ENDING, whose names sort in the order written. It
 * is written under a hidden name, synced and renamed. */
#include "server/connect/transports/folder.h"
#include "server/connect/turns.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_STEM_BYTES 100
#define KEY_BYTES 16
#define TIME_DIGITS 16

struct folder_writer {
    struct workers *workers;
    struct turns *turns;
    struct shipment *shipment; /* NULL once it is closed */
    struct turn turn;
    struct task task;

    /* These belong to the task, which may outlast the sender. */
    const char *root;
    char *path;
    char stem[MAX_STEM_BYTES + 2]; /* "SINK-" */
    char tail[KEY_BYTES + 16];     /* "-KEY.ENDING" */
    struct buffer body;
    bool surveyed;
    int64_t last_us;
    struct error error;
};

static const char *ending_of(const char *content_type)
{
    static const char *const endings[][2] = {
        {"json", "json"}, {"csv", "csv"}, {"tab-separated", "tsv"}, {"xml", "xml"}};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (strstr(content_type, endings[i][0]) != NULL)
            return endings[i][1];
    }
    return "txt";
}

/* What follows the time in the name of one of this sink's files, or NULL. */
static const char *tail_of(const struct folder_writer *writer, const char *name)
{
    size_t size = strlen(writer->stem);

    if (strncmp(name, writer->stem, size) != 0 || strspn(name + size, "0123456789") != TIME_DIGITS)
        return NULL;
    return name + size + TIME_DIGITS;
}

/* Finds the latest time in use and whether an earlier try has written these rows, and removes what a crash has left. */
static bool survey(struct folder_writer *writer, DIR *folder, bool *written)
{
    for (const char *name = NULL; folder_next(folder, &name, &writer->error);) {
        if (name == NULL)
            return writer->surveyed = true;
        if (name[0] == '.' && tail_of(writer, name + 1) != NULL)
            unlinkat(dirfd(folder), name, 0);
        const char *tail = tail_of(writer, name);
        int64_t time_us = tail ? strtoll(tail - TIME_DIGITS, NULL, 10) : 0;
        writer->last_us = MAX(writer->last_us, time_us);
        *written = *written || (tail != NULL && strcmp(tail, writer->tail) == 0);
    }
    return false;
}

/* After a failure errno says why. */
static bool write_synced(int folder, const char *name, struct text body)
{
    int descriptor = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");

    if (file == NULL) {
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    bool written = fwrite(body.bytes, 1, body.size, file) == body.size && fflush(file) == 0 && fsync(descriptor) == 0;
    return fclose(file) == 0 && written;
}

static bool place_file(struct folder_writer *writer, int folder)
{
    char hidden[NAME_MAX + 1];
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    writer->last_us = MAX(writer->last_us + 1, now.tv_sec * 1000000 + now.tv_nsec / 1000);
    (void)snprintf(hidden, sizeof hidden, ".%s%0*" PRId64 "%s", writer->stem, TIME_DIGITS, writer->last_us,
                   writer->tail);
    if (write_synced(folder, hidden, buffer_text(&writer->body)) && renameat(folder, hidden, folder, hidden + 1) == 0)
        return true;
    error_fill(&writer->error, ERROR_UNAVAILABLE, "cannot write a file: %s", strerror(errno));
    unlinkat(folder, hidden, 0);
    return false;
}

static void write_file(struct task *task)
{
    struct folder_writer *writer = CONTAINER_OF(task, struct folder_writer, task);
    DIR *folder = folder_open(writer->root, writer->path, true, &writer->error);
    bool written = false;

    if (folder == NULL)
        return;
    if ((writer->surveyed || survey(writer, folder, &written)) && (written || place_file(writer, dirfd(folder))) &&
        fsync(dirfd(folder)) != 0)
        error_fill(&writer->error, ERROR_UNAVAILABLE, "cannot sync the folder: %s", strerror(errno));
    writer->surveyed = writer->error.code == ERROR_NONE;
    closedir(folder);
}

static void free_writer(struct folder_writer *writer)
{
    buffer_free(&writer->body);
    free(writer->path);
    free(writer);
}

static void has_written(struct task *task)
{
    struct folder_writer *writer = CONTAINER_OF(task, struct folder_writer, task);
    struct shipment *shipment = writer->shipment;

    if (shipment == NULL) {
        free_writer(writer);
        return;
    }
    turn_end(writer->turns, &writer->turn);
    buffer_free(&writer->body);
    shipment->error = writer->error;
    shipment->done(shipment);
}

static void turn_begun(struct turn *turn)
{
    struct folder_writer *writer = CONTAINER_OF(turn, struct folder_writer, turn);

    writer->task = (struct task){.run = write_file, .done = has_written};
    workers_submit(writer->workers, &writer->task);
}

static bool send_file(void *sender, struct shipment *shipment, struct error *error)
{
    struct folder_writer *writer = sender;
    struct text body = shipment->messages[0].body;

    buffer_clear(&writer->body);
    buffer_append(&writer->body, body.bytes, body.size);
    if (writer->body.failed)
        return error_no_memory(error);
    (void)snprintf(writer->tail, sizeof writer->tail, "-%.*s.%s%s", KEY_BYTES, shipment->idempotency_key,
                   ending_of(shipment->content_type), text_starts_with(body, "\x1F\x8B") ? ".gz" : "");
    writer->error.code = ERROR_NONE;
    writer->shipment = shipment;
    turn_ask(writer->turns, &writer->turn, turn_begun);
    return true;
}

static void close_writer(void *sender)
{
    struct folder_writer *writer = sender;
    bool running = writer->turn.held;

    turn_end(writer->turns, &writer->turn);
    writer->shipment = NULL;
    if (!running)
        free_writer(writer);
}

static void *open_writer(const struct destination *destination, struct error *error)
{
    const struct hub *hub = destination->site->hub;
    const char *path = folder_path(destination, error), *name = destination->spec->name;
    struct turns *turns = path ? site_shared(destination->site, &file_turns, error) : NULL;

    if (turns == NULL)
        return NULL;
    struct folder_writer *writer = calloc(1, sizeof *writer);
    if (writer == NULL || (writer->path = strdup(path)) == NULL) {
        free(writer);
        error_no_memory(error);
        return NULL;
    }
    writer->workers = store_options(hub->store)->workers;
    writer->turns = turns;
    writer->root = hub->options->files;
    size_t size = 0;
    for (; name[size] != '\0' && size < MAX_STEM_BYTES; size++)
        writer->stem[size] = isalnum((unsigned char)name[size]) ? name[size] : '_';
    writer->stem[size] = '-';
    return writer;
}

const struct sender_type folder_sender = {
    .framing = FRAMING_DOCUMENT, .open = open_writer, .send = send_file, .close = close_writer};
