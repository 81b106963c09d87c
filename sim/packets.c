/* Simulated sensor boards, which all record the same tones and the same markers, each by its own clock. */
#include "base/samples.h"
#include "sim/packet_plan.h"

#define ROWS_AT_ONCE 16
#define MAX_FIELDS (2 + 2 * MAX_SIM_CHANNELS + 2)
#define TONE_AMPLITUDE 10000
#define SAMPLES_IN_A_CYCLE 100 /* of each channel's tone, by a clock that does not drift */
#define NOISE_RANGE 64
#define CLICK 30000 /* the primary sample at a marker */

struct board {
    double start_s, rate; /* when its first sample is, and how many primary samples it truly takes in a second */
    int64_t position;     /* of its next primary sample */
    int64_t marker;       /* the number of the next, from 1 */
};

struct packets {
    struct packet_plan plan;
    struct board *boards;
    struct weir_field fields[MAX_FIELDS];
    size_t field_count;
    struct buffer arrays[ROWS_AT_ONCE][MAX_FIELDS]; /* rows take turns with these */
    size_t turn;
};

static bool packets_check(const struct sim_options *options, struct error *error)
{
    struct packet_plan plan = {0};
    bool ok = packet_plan_read(&plan, &options->packets, error);

    series_close(&plan.boards);
    return ok;
}

static void add_field(struct packets *packets, const char *name, enum weir_type type)
{
    if (name != NULL)
        packets->fields[packets->field_count++] = (struct weir_field){name, type};
}

static bool packets_open(void *state, const struct sim_options *options, struct target *target, struct error *error)
{
    struct packets *packets = state;
    struct packet_plan *plan = &packets->plan;
    struct arena *arena = &plan->boards.arena;

    plan->boards.random.state = options->seed;
    if (!packet_plan_read(plan, &options->packets, error))
        return false;
    add_field(packets, target->time_column ? arena_copy(arena, text_of(target->time_column)) : "ts",
              WEIR_TYPE_TIMESTAMP);
    add_field(packets, "board", WEIR_TYPE_TEXT);
    for (size_t i = 0; i < plan->channel_count; i++) {
        add_field(packets, plan->channels[i].name, WEIR_TYPE_SAMPLES);
        add_field(packets, plan->channels[i].indexes_name, WEIR_TYPE_SAMPLES);
    }
    add_field(packets, plan->marker_ms > 0 ? "marker" : NULL, WEIR_TYPE_SAMPLES);
    add_field(packets, plan->marker_ms > 0 ? "marker_at" : NULL, WEIR_TYPE_SAMPLES);
    packets->boards = ARENA_NEW(arena, struct board, plan->boards.count);
    for (size_t i = 0; packets->boards != NULL && i < plan->boards.count; i++) {
        double rate = (double)plan->channels[0].rate * pow(1 + plan->drift_ppm / 1e6, (double)i);
        double start_s = i == 0 ? 0 : random_unit(&plan->boards.random) * (double)plan->packet_size / rate;
        packets->boards[i] = (struct board){start_s, rate, .marker = 1};
    }
    return !arena->failed || error_no_memory(error);
}

static double packets_natural_rate(const void *state)
{
    const struct packets *packets = state;
    double rate = 0;

    for (size_t i = 0; i < packets->plan.boards.count; i++)
        rate += packets->boards[i].rate / (double)packets->plan.packet_size;
    return rate;
}

static bool packets_next_run(void *state, struct run *run, struct error *error)
{
    const struct packets *packets = state;

    (void)error;
    *run = (struct run){packets->fields, packets->field_count, RUN_ENDLESS, ROWS_AT_ONCE};
    return true;
}

static double seconds_at(const struct board *board, int64_t position)
{
    return board->start_s + (double)position / board->rate;
}

/* Sample n of the channel lines up with the board's primary sample n * primary rate / rate. */
static void record(struct packet_plan *plan, const struct board *board, const struct sim_channel *channel,
                   struct buffer *samples, struct buffer *indexes)
{
    int64_t primary_rate = plan->channels[0].rate;
    int64_t whole_seconds = board->position / primary_rate;
    int64_t first = board->position % primary_rate;
    double cycles_a_second = (double)channel->rate / SAMPLES_IN_A_CYCLE;

    for (int64_t n = (first * channel->rate + primary_rate - 1) / primary_rate;; n++) {
        int64_t position = n * primary_rate / channel->rate;
        if (position >= first + plan->packet_size)
            return;
        double cycles = cycles_a_second * seconds_at(board, whole_seconds * primary_rate + position);
        int32_t noise = (int32_t)random_below(&plan->boards.random, NOISE_RANGE) - NOISE_RANGE / 2;
        samples_append(samples, (int32_t)(TONE_AMPLITUDE * sin(2 * M_PI * (cycles - floor(cycles)))) + noise);
        if (channel->indexes_name != NULL)
            samples_append(indexes, (int32_t)(position - first));
    }
}

/* A marker that the board misses is still a click in its primary channel. */
static void record_markers(struct packet_plan *plan, struct board *board, struct buffer *primary,
                           struct buffer *markers)
{
    const uint32_t click = htole32(CLICK);

    for (int64_t last = -1; !primary->failed; board->marker++) {
        double at_s = (double)board->marker * (double)plan->marker_ms / 1000;
        double place = ceil((at_s - board->start_s) * board->rate) - (double)board->position;
        if (place >= (double)plan->packet_size)
            return;
        if (place <= (double)last)
            continue;
        last = (int64_t)place;
        memcpy(primary->bytes + (size_t)last * SAMPLE_BYTES, &click, sizeof click);
        if (random_unit(&plan->boards.random) >= plan->missed_share) {
            samples_append(&markers[0], (int32_t)board->marker);
            samples_append(&markers[1], (int32_t)last);
        }
    }
}

static bool packets_next_row(void *state, int64_t time_ns, struct weir_value *row, struct error *error)
{
    struct packets *packets = state;
    struct packet_plan *plan = &packets->plan;
    struct buffer *arrays = packets->arrays[packets->turn++ % ROWS_AT_ONCE];
    struct board *board = packets->boards;
    size_t field = 2;

    for (struct board *other = board + 1; other < packets->boards + plan->boards.count; other++)
        board = seconds_at(other, other->position) < seconds_at(board, board->position) ? other : board;
    const struct text *name = &plan->boards.names[board - packets->boards];
    int64_t since_ns = (int64_t)(seconds_at(board, board->position) * (double)NS_PER_SECOND);
    row[0] = weir_time(plan->has_start ? plan->start_ns + since_ns : time_ns);
    row[1] = weir_text_sized(name->bytes, name->size);
    for (size_t i = 0; i < packets->field_count; i++)
        buffer_clear(&arrays[i]);
    for (size_t i = 0; i < plan->channel_count; i++) {
        record(plan, board, &plan->channels[i], &arrays[field], &arrays[field + 1]);
        field += plan->channels[i].indexes_name ? 2 : 1;
    }
    if (plan->marker_ms > 0)
        record_markers(plan, board, &arrays[2], &arrays[field]);
    board->position += plan->packet_size;
    for (size_t i = 2; i < packets->field_count; i++) {
        if (arrays[i].failed)
            return error_no_memory(error);
        row[i] = weir_blob(buffer_text(&arrays[i]).bytes, arrays[i].size);
    }
    return true;
}

static void packets_close(void *state)
{
    struct packets *packets = state;

    for (size_t row = 0; row < ROWS_AT_ONCE; row++) {
        for (size_t i = 0; i < MAX_FIELDS; i++)
            buffer_free(&packets->arrays[row][i]);
    }
    series_close(&packets->plan.boards);
}

const struct generator_type packets_generator = {
    .name = "packets",
    .default_target = "packets",
    .takes = TAKES_BOARDS,
    .check = packets_check,
    .state_size = sizeof(struct packets),
    .open = packets_open,
    .natural_rate = packets_natural_rate,
    .next_run = packets_next_run,
    .next_row = packets_next_row,
    .close = packets_close,
};
