/* A folder as a source: look, read each file that is ready, wait until that is stored, pause, and look again. */
#include "server/connect/transports/folder_note.h"
#include "server/connect/turns.h"
#include "server/net/timer.h"

#include <stdlib.h>

#define DEFAULT_EVERY_MS 250
#define DEFAULT_SETTLE_MS 1000
#define SETTLES_FOR_A_CUT_LINE 3
#define PAUSES_FOR_A_LOOK 10 /* so a huge folder takes a tenth of a processor at most */

struct folder_watch {
    struct source *source; /* NULL once it is closed */
    struct workers *workers;
    struct turns *turns;
    const char *root;
    char *path, *pattern;
    bool has_target;
    int64_t every_ms;
    struct event *timer;
    struct buffer key;
    uint64_t offered, stored;
    bool connected;

    /* While it is busy, the rest belongs to the task. */
    bool busy;
    struct turn turn;
    struct task task;
    struct scanner scanner;
    int64_t look_ms;
    size_t next; /* of the ready files */
    struct reading reading;
    struct file_note note;
    enum reading_outcome outcome;
    struct error error;
};

static struct text key_of(struct folder_watch *watch, const char *name)
{
    buffer_clear(&watch->key);
    buffer_append_string(&watch->key, watch->path);
    buffer_append_byte(&watch->key, '/');
    buffer_append_string(&watch->key, name);
    return buffer_text(&watch->key);
}

static void offer(struct folder_watch *watch, const struct parcel *parcel)
{
    watch->offered = source_offer(watch->source, parcel);
}

static void free_watch(struct folder_watch *watch)
{
    reading_close(&watch->reading);
    scanner_free(&watch->scanner);
    buffer_free(&watch->key);
    free(watch->path);
    free(watch->pattern);
    free(watch);
}

/* Returns whether the watch is still open. */
static bool end_task(struct folder_watch *watch)
{
    watch->busy = false;
    if (watch->source == NULL) {
        free_watch(watch);
        return false;
    }
    turn_end(watch->turns, &watch->turn);
    return true;
}

static void go_on(void *receiver);

static void look(struct task *task)
{
    struct folder_watch *watch = CONTAINER_OF(task, struct folder_watch, task);
    int64_t started_ns = clock_steady_ns();
    DIR *folder = folder_open(watch->root, watch->path, false, &watch->error);

    if (folder != NULL && scanner_look(&watch->scanner, folder, &watch->error))
        watch->error.code = ERROR_NONE;
    if (folder != NULL)
        closedir(folder);
    watch->look_ms = (clock_steady_ns() - started_ns) / NS_PER_MS;
}

static void forget(struct folder_watch *watch, const struct file_sighting *gone)
{
    struct text value = source_recall(watch->source, key_of(watch, gone->name));

    if (value.bytes == NULL)
        return;
    if (gone->renamed != NULL)
        offer(watch, &(struct parcel){.key = key_of(watch, gone->renamed->name), .value = value});
    offer(watch, &(struct parcel){.key = key_of(watch, gone->name)});
}

static void looked(struct task *task)
{
    struct folder_watch *watch = CONTAINER_OF(task, struct folder_watch, task);

    if (!end_task(watch))
        return;
    if (watch->error.code != ERROR_NONE) {
        source_lost(watch->source, &watch->error, 0);
        return;
    }
    if (!watch->connected)
        source_connected(watch->source);
    watch->connected = true;
    for (size_t i = 0; i < watch->scanner.gone.count; i++)
        forget(watch, watch->scanner.gone.items[i]);
    watch->next = 0;
    go_on(watch);
}

static void read_some(struct task *task)
{
    struct folder_watch *watch = CONTAINER_OF(task, struct folder_watch, task);

    watch->outcome = reading_step(&watch->reading, watch->root, watch->path, &watch->error);
}

/* Returns whether more of the file follows. */
static bool offer_part(struct folder_watch *watch, struct file_sighting *file)
{
    struct reading *reading = &watch->reading;
    char value[MAX_NOTE_BYTES];
    struct error why;

    if (reading->extends_a_line && watch->note.whole) {
        error_fill(&why, ERROR_INVALID, "%s has grown in the middle of a line that was read already", file->name);
        source_complain(watch->source, &why, text_of(file->name));
    }
    reading->extends_a_line = false;
    file_note_format(file->stamp, reading->read, value);
    file->taken = reading->read.size == file->stamp.size;
    offer(watch, &(struct parcel){.message = {.body = buffer_text(&reading->part), .topic = text_of(file->name)},
                                  .more = !file->taken,
                                  .key = key_of(watch, file->name),
                                  .value = text_of(value),
                                  .counted = true,
                                  .skip = reading->starts_the_same ? watch->note.records : 0});
    return !file->taken;
}

static void has_read(struct task *task)
{
    struct folder_watch *watch = CONTAINER_OF(task, struct folder_watch, task);

    if (!end_task(watch))
        return;
    struct file_sighting *file = watch->scanner.ready.items[watch->next];
    if (watch->outcome == READING_FAILED && watch->reading.has_parts) {
        source_lost(watch->source, &watch->error, 0);
        return;
    }
    if (watch->outcome == READING_FAILED && !file->complained) {
        file->complained = true;
        source_complain(watch->source, &watch->error, text_of(file->name));
    }
    bool more = watch->outcome == READING_HAS_PART ? offer_part(watch, file) : watch->outcome == READING_COMPARES;
    buffer_free(&watch->reading.part);
    if (!more) {
        reading_close(&watch->reading);
        watch->next++;
    }
    go_on(watch);
}

/* Many sources may have asked for a turn while there was room for few. */
static void turn_begun(struct turn *turn)
{
    struct folder_watch *watch = CONTAINER_OF(turn, struct folder_watch, turn);

    watch->outcome = READING_COMPARES;
    if (watch->task.run == look || source_has_room(watch->source))
        workers_submit(watch->workers, &watch->task);
    else
        workers_defer(watch->workers, &watch->task);
}

static void start_task(struct folder_watch *watch, struct task task)
{
    watch->busy = true;
    watch->task = task;
    turn_ask(watch->turns, &watch->turn, turn_begun);
}

static void start_look(evutil_socket_t fd, short events, void *watch)
{
    (void)fd, (void)events;
    start_task(watch, (struct task){.run = look, .done = looked});
}

static void begin_file(struct folder_watch *watch, const struct file_sighting *file)
{
    watch->note = file_note_parse(source_recall(watch->source, key_of(watch, file->name)));
    watch->reading = (struct reading){file, file->still_ms / SETTLES_FOR_A_CUT_LINE >= watch->scanner.settle_ms,
                                      watch->note.read, .omits_known = !watch->has_target};
}

static void pause_before_look(struct folder_watch *watch)
{
    int64_t ms = watch->scanner.waiting_count > 0 ? MIN(watch->every_ms, watch->scanner.settle_ms) : watch->every_ms;
    struct error error;

    ms = MAX(MAX(ms, 10), watch->look_ms * PAUSES_FOR_A_LOOK);
    if (!timer_set(watch->timer, ms)) {
        error_no_memory(&error);
        source_lost(watch->source, &error, 0);
    }
}

static void go_on(void *receiver)
{
    struct folder_watch *watch = receiver;
    const struct sightings *ready = &watch->scanner.ready;

    if (watch->busy || evtimer_pending(watch->timer, NULL))
        return;
    while (watch->next < ready->count && ready->items[watch->next]->taken)
        watch->next++;
    if (watch->next == ready->count) {
        if (watch->stored == watch->offered)
            pause_before_look(watch);
    } else if (source_has_room(watch->source)) {
        if (watch->reading.file == NULL)
            begin_file(watch, ready->items[watch->next]);
        start_task(watch, (struct task){.run = read_some, .done = has_read});
    }
}

static void stored(void *receiver, uint64_t number)
{
    struct folder_watch *watch = receiver;

    watch->stored = number;
    go_on(watch);
}

static void close_watch(void *receiver)
{
    struct folder_watch *watch = receiver;
    bool running = watch->turn.held;

    if (watch->timer != NULL)
        event_free(watch->timer);
    turn_end(watch->turns, &watch->turn);
    watch->source = NULL;
    if (!running)
        free_watch(watch);
}

static bool recall_file(void *context, struct text key, struct text value, struct error *error)
{
    struct folder_watch *watch = context;
    const char *name = (const char *)memrchr(key.bytes, '/', key.size);
    struct file_note note = file_note_parse(value);

    if (name == NULL || !text_equal((struct text){key.bytes, (size_t)(name - key.bytes)}, text_of(watch->path)))
        return true;
    name++;
    struct file_sighting *file =
        scanner_add(&watch->scanner, (struct text){name, key.size - (size_t)(name - key.bytes)}, note.stamp, error);
    if (file != NULL)
        file->taken = note.whole;
    return file != NULL;
}

static bool set_up(struct folder_watch *watch, const struct destination *destination, struct error *error)
{
    const struct hub *hub = destination->site->hub;
    const char *path = folder_path(destination, error), *pattern = connector_option(destination->spec, "pattern");

    if (path == NULL || (watch->turns = site_shared(destination->site, &file_turns, error)) == NULL)
        return false;
    watch->workers = store_options(hub->store)->workers;
    watch->root = hub->options->files;
    watch->has_target = destination->spec->into != NULL;
    watch->every_ms = DEFAULT_EVERY_MS;
    watch->scanner.server = hub->options;
    watch->scanner.settle_ms = DEFAULT_SETTLE_MS;
    watch->scanner.pattern = watch->pattern = pattern ? strdup(pattern) : NULL;
    if ((watch->path = strdup(path)) == NULL || (pattern != NULL && watch->pattern == NULL) ||
        (watch->timer = evtimer_new(hub->base, start_look, watch)) == NULL ||
        buffer_reserve(&watch->key, strlen(path) + 1 + NAME_MAX) == NULL) /* so that key_of cannot fail */
        return error_no_memory(error);
    return connector_option_duration(destination->spec, "every", &watch->every_ms, error) &&
           connector_option_duration(destination->spec, "settle", &watch->scanner.settle_ms, error) &&
           source_recall_all(watch->source, recall_file, watch, error);
}

static void *open_watch(const struct destination *destination, struct source *source, struct error *error)
{
    struct folder_watch *watch = calloc(1, sizeof *watch);

    if (watch == NULL) {
        error_no_memory(error);
        return NULL;
    }
    watch->source = source;
    if (!set_up(watch, destination, error)) {
        close_watch(watch);
        return NULL;
    }
    start_look(-1, 0, watch);
    return watch;
}

const struct receiver_type folder_receiver = {"pattern every settle", open_watch, go_on, stored, close_watch};
