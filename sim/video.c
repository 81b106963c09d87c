/* A simulated video service. Each row is one event: a viewer logs in, fetches a piece of a title, comments on it, or
 * logs out. The titles are made up. */
#include "sim/video.h"

#include "base/random.h"

#include <stdio.h>

#define VIEWER_COUNT 60
#define TITLE_COUNT COUNT_OF(titles)
#define EVENTS_PER_SECOND 50
/* The chances at a viewer's turn. */
#define LOGIN_SHARE 0.08
#define LOGOUT_SHARE 0.035
#define MENTION_SHARE 0.05
#define SWITCH_SHARE 0.1
#define MAX_FASHION_MOVE 0.3 /* of a title's appeal, each time that a viewer chooses */

static const char *const titles[] = {"The Salt Road",  "Night Ferry",     "Paper Kingdoms", "Low Orbit",
                                     "A Year of Bees", "The Ninth Floor", "Cold Harbour",   "Second Breakfast",
                                     "Glass Mountain", "Last Tram Home"};
static const char *const countries[] = {"Brazil", "Canada", "Germany", "India", "Japan", "Kenya", "Spain"};
static const char *const comments[] = {"Could not stop watching", "Slow start, good ending", "Not for me",
                                       "What a soundtrack", "Watching it again"};
static const struct {
    const char *name;
    double piece_bytes;
} devices[] = {{"phone", 150e3}, {"tablet", 300e3}, {"laptop", 450e3}, {"television", 900e3}};

struct viewer {
    char name[sizeof "viewer-2147483648"];
    size_t country, device, title;
    bool online;
};

struct video {
    struct random random;
    struct viewer viewers[VIEWER_COUNT];
    double appeals[TITLE_COUNT];
    struct weir_field fields[VIDEO_FIELD_COUNT];
    struct arena arena;
};

static bool video_check(const struct sim_options *options, struct error *error)
{
    (void)options;
    (void)error;
    return true;
}

static bool video_open(void *state, const struct sim_options *options, struct target *target, struct error *error)
{
    static const struct weir_field fields[VIDEO_FIELD_COUNT] = {
        {"ts", WEIR_TYPE_TIMESTAMP}, {"viewer", WEIR_TYPE_TEXT}, {"event", WEIR_TYPE_TEXT},
        {"country", WEIR_TYPE_TEXT}, {"device", WEIR_TYPE_TEXT}, {"title", WEIR_TYPE_TEXT},
        {"bytes", WEIR_TYPE_LONG},   {"comment", WEIR_TYPE_TEXT}};
    struct video *video = state;

    video->random.state = options->seed;
    for (int i = 0; i < VIEWER_COUNT; i++) {
        snprintf(video->viewers[i].name, sizeof video->viewers[i].name, "viewer%02d", i + 1);
        video->viewers[i].country = random_below(&video->random, COUNT_OF(countries));
    }
    for (size_t i = 0; i < TITLE_COUNT; i++)
        video->appeals[i] = 1 / (double)(i + 2);
    memcpy(video->fields, fields, sizeof fields);
    if (target->time_column != NULL)
        video->fields[VIDEO_TS].name = arena_copy(&video->arena, text_of(target->time_column));
    return !video->arena.failed || error_no_memory(error);
}

static double video_natural_rate(const void *state)
{
    (void)state;
    return EVENTS_PER_SECOND;
}

static bool video_next_run(void *state, struct run *run, struct error *error)
{
    const struct video *video = state;

    (void)error;
    *run = (struct run){.fields = video->fields, .field_count = VIDEO_FIELD_COUNT, .row_count = RUN_ENDLESS};
    return true;
}

/* By their appeal, which drifts, so the ranking keeps changing. */
static size_t choose_title(struct video *video)
{
    double *moved = &video->appeals[random_below(&video->random, TITLE_COUNT)];
    double sum = 0;
    size_t title = 0;

    *moved = fmin(fmax(*moved * exp(MAX_FASHION_MOVE * (2 * random_unit(&video->random) - 1)), 0.05), 1);
    for (size_t i = 0; i < TITLE_COUNT; i++)
        sum += video->appeals[i];
    for (double left = sum * random_unit(&video->random); title + 1 < TITLE_COUNT && left >= video->appeals[title];)
        left -= video->appeals[title++];
    return title;
}

static void log_in_or_out(struct video *video, struct viewer *viewer, struct weir_value *row)
{
    viewer->online = !viewer->online;
    if (viewer->online) {
        viewer->device = random_below(&video->random, COUNT_OF(devices));
        viewer->title = choose_title(video);
    }
    row[VIDEO_EVENT] = weir_text(viewer->online ? "login" : "logout");
    row[VIDEO_COUNTRY] = weir_text(countries[viewer->country]);
    row[VIDEO_DEVICE] = weir_text(devices[viewer->device].name);
}

static void watch(struct video *video, struct viewer *viewer, struct weir_value *row)
{
    struct random *random = &video->random;
    bool mentions = random_unit(random) < MENTION_SHARE;

    row[VIDEO_EVENT] = weir_text(mentions ? "mention" : "play");
    row[VIDEO_TITLE] = weir_text(titles[viewer->title]);
    if (mentions)
        row[VIDEO_COMMENT] = weir_text(comments[random_below(random, COUNT_OF(comments))]);
    else
        row[VIDEO_BYTES] = weir_integer((int64_t)(devices[viewer->device].piece_bytes * (0.5 + random_unit(random))));
    if (random_unit(random) < SWITCH_SHARE)
        viewer->title = choose_title(video);
}

static bool video_next_row(void *state, int64_t time_ns, struct weir_value *row, struct error *error)
{
    struct video *video = state;
    struct viewer *viewer = NULL;

    (void)error;
    do
        viewer = &video->viewers[random_below(&video->random, VIEWER_COUNT)];
    while (!viewer->online && random_unit(&video->random) >= LOGIN_SHARE);
    for (size_t i = 0; i < VIDEO_FIELD_COUNT; i++)
        row[i] = weir_null();
    row[VIDEO_TS] = weir_time(time_ns);
    row[VIDEO_VIEWER] = weir_text(viewer->name);
    if (!viewer->online || random_unit(&video->random) < LOGOUT_SHARE)
        log_in_or_out(video, viewer, row);
    else
        watch(video, viewer, row);
    return true;
}

static void video_close(void *state)
{
    arena_free(&((struct video *)state)->arena);
}

const struct generator_type video_generator = {
    .name = "video",
    .default_target = "video_events",
    .check = video_check,
    .state_size = sizeof(struct video),
    .open = video_open,
    .natural_rate = video_natural_rate,
    .next_run = video_next_run,
    .next_row = video_next_row,
    .close = video_close,
};
