#include "sim/packet_plan.h"

#include "base/number.h"
#include "base/quantity.h"

#include <stdio.h>

#define DEFAULT_CHANNELS "audio=48000,mic=48000,adc=5000,temperature=10"
#define DEFAULT_PACKET_SIZE 8000
#define DEFAULT_DRIFT_PPM 100
#define DEFAULT_MARKER_MS 1000
#define MAX_BOARDS 100
#define MAX_SAMPLE_RATE 10000000
#define MAX_PACKET_SIZE 100000
#define MAX_DRIFT_PPM 10000
#define MAX_NAME_BYTES 60
#define MAX_START_S INT64_C(7000000000) /* so that times fit in nanoseconds */

static bool read_number(const char *text, const char *what, double least, double most, double *number,
                        struct error *error)
{
    return text == NULL || (number_parse_real(text_of(text), number) && *number >= least && *number <= most) ||
           error_set(error, ERROR_INVALID, "%s must be from %.0f to %.0f", what, least, most);
}

static bool is_taken(const struct packet_plan *plan, struct text name)
{
    for (size_t i = 0; i < plan->channel_count; i++) {
        if (text_is(name, plan->channels[i].name))
            return true;
    }
    return text_in(name, "ts board marker") ||
           (name.size > 3 && text_is((struct text){name.bytes + name.size - 3, 3}, "_at"));
}

static bool add_channel(struct packet_plan *plan, struct text item, struct error *error)
{
    const char *equals = memchr(item.bytes, '=', item.size);
    size_t split = equals ? (size_t)(equals - item.bytes) : 0;
    struct text name = text_trim((struct text){item.bytes, split});
    struct sim_channel *channel = &plan->channels[plan->channel_count];
    char indexes[MAX_NAME_BYTES + sizeof "_at"];

    if (plan->channel_count == MAX_SIM_CHANNELS)
        return error_set(error, ERROR_INVALID, "there may be at most %d channels", MAX_SIM_CHANNELS);
    if (name.size == 0 || name.size > MAX_NAME_BYTES || !text_is_utf8(name) ||
        !number_parse_integer(text_trim((struct text){item.bytes + split + 1, item.size - split - 1}),
                              &channel->rate) ||
        channel->rate < 1 || channel->rate > MAX_SAMPLE_RATE) {
        error_fill(error, ERROR_INVALID, "\"%.*s\" is not a channel", TEXT_SHOWN(item));
        return error_hint(error, "give a name and samples a second, as in audio=48000,adc=5000");
    }
    if (is_taken(plan, name))
        return error_set(error, ERROR_INVALID, "the name \"%.*s\" is kept for another column", TEXT_SHOWN(name));
    if (channel->rate > plan->channels[0].rate)
        return error_set(error, ERROR_INVALID, "the first channel is the primary, and none may be faster");
    snprintf(indexes, sizeof indexes, "%.*s_at", (int)name.size, name.bytes);
    channel->name = arena_copy(&plan->boards.arena, name);
    if (channel->rate < plan->channels[0].rate)
        channel->indexes_name = arena_copy(&plan->boards.arena, text_of(indexes));
    plan->channel_count++;
    return !plan->boards.arena.failed || error_no_memory(error);
}

static bool read_channels(struct packet_plan *plan, const char *list, struct error *error)
{
    do {
        struct text item = {list, strcspn(list, ",")};
        if (!add_channel(plan, item, error))
            return false;
        list += item.size;
    } while (*list++ == ',');
    return true;
}

static bool read_markers(struct packet_plan *plan, const char *text, struct error *error)
{
    plan->marker_ms = text ? 0 : DEFAULT_MARKER_MS;
    if (text != NULL && text_is(text_of(text), "off"))
        return true;
    return (text == NULL || quantity_parse_duration(text_of(text), &plan->marker_ms, error)) &&
           ((double)plan->marker_ms * (double)plan->channels[0].rate >= 1000 ||
            error_set(error, ERROR_INVALID, "markers must be at least one sample apart"));
}

static bool read_start(struct packet_plan *plan, const char *text, struct error *error)
{
    struct instant start = {0};

    if (text != NULL && (!instant_parse(text_of(text), &start) || start.seconds < 0 || start.seconds > MAX_START_S))
        return error_set(error, ERROR_INVALID, "the start must be a time since 1970, such as 2024-01-02T09:30:00Z");
    plan->has_start = text != NULL;
    plan->start_ns = start.seconds * NS_PER_SECOND + start.nanoseconds;
    return true;
}

bool packet_plan_read(struct packet_plan *plan, const struct sim_packet_options *options, struct error *error)
{
    double size = DEFAULT_PACKET_SIZE;

    plan->drift_ppm = DEFAULT_DRIFT_PPM;
    bool ok = series_parse(&plan->boards, options->boards ? options->boards : "1", "board", "boards", error) &&
              (plan->boards.count <= MAX_BOARDS ||
               error_set(error, ERROR_INVALID, "there may be at most %d boards", MAX_BOARDS)) &&
              read_channels(plan, options->channels ? options->channels : DEFAULT_CHANNELS, error) &&
              read_number(options->packet_size, "the packet size", 1, MAX_PACKET_SIZE, &size, error) &&
              read_number(options->drift, "the drift", -MAX_DRIFT_PPM, MAX_DRIFT_PPM, &plan->drift_ppm, error) &&
              read_number(options->miss, "the share of missed markers", 0, 1, &plan->missed_share, error) &&
              read_markers(plan, options->markers, error) && read_start(plan, options->start, error);
    return ok && (number_is_whole(size, &plan->packet_size) ||
                  error_set(error, ERROR_INVALID, "the packet size must be a whole number"));
}
