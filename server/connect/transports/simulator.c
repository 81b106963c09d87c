/* The transport `sim`: the generators of `weir sim`, on a timer. Its state is "rows", the count so far, in decimal. */
#include "base/bounds.h"
#include "base/number.h"
#include "server/connect/transport.h"
#include "server/connect/turns.h"
#include "server/net/timer.h"
#include "sim/failure.h"
#include "sim/generator.h"
#include "sim/pace.h"
#include "store/ingest.h"
#include "store/request.h"

#include <stdlib.h>

#define ROWS_KEY "rows"
#define MAX_ROWS_A_TURN 1000
#define MAX_BYTES_A_TURN (256 * KIB)

struct simulator {
    struct source *source; /* NULL once it is closed */
    struct store *store;
    const struct generator_type *type;
    struct sim_options options;
    struct target target;
    void *generator;
    bool opened;
    struct request *opening;
    struct turns *turns;
    struct turn turn;
    struct event *timer;
    struct pace pace;
    struct timeline timeline;
    struct run run; /* its row_count is what is left of it */
    struct weir_value *values;
    size_t value_capacity;
    int64_t row_count;
};

static bool read_rate(const struct connector_spec *spec, double *rate, struct error *error)
{
    const char *per_second = connector_option(spec, "rate"), *interval = connector_option(spec, "interval");
    struct weir_error cause;

    if (per_second != NULL && interval != NULL)
        return error_set(error, ERROR_INVALID, "give the option rate or interval, not both");
    return ((per_second == NULL || sim_parse_rate(per_second, rate, &cause)) &&
            (interval == NULL || sim_parse_interval(interval, rate, &cause))) ||
           failure_take(error, &cause);
}

/* A copy in `arena`, or NULL if it is not given. */
static const char *copy_option(const struct connector_spec *spec, const char *name, struct arena *arena)
{
    const char *value = connector_option(spec, name);

    return value ? arena_copy(arena, text_of(value)) : NULL;
}

static const struct generator_type *read_options(const struct destination *destination, struct arena *arena,
                                                 struct sim_options *options, struct error *error)
{
    const struct connector_spec *spec = destination->spec;
    int64_t rows = 0, seed = 1;

    *options =
        (struct sim_options){.generator = arena_copy(arena, text_of(destination->address->rest)),
                             .into = arena_copy(arena, text_of(spec->into ? spec->into : "")),
                             .symbols = copy_option(spec, "symbols", arena),
                             .sensors = copy_option(spec, "sensors", arena),
                             .packets = {copy_option(spec, "boards", arena), copy_option(spec, "channels", arena),
                                         copy_option(spec, "packet_size", arena), copy_option(spec, "drift", arena),
                                         copy_option(spec, "markers", arena), copy_option(spec, "miss", arena),
                                         copy_option(spec, "start", arena)}};
    if ((arena->failed && !error_no_memory(error)) || !read_rate(spec, &options->rate, error) ||
        !connector_option_count(spec, "rows", 1, INT64_MAX, &rows, error) ||
        !connector_option_count(spec, "seed", 0, INT64_MAX, &seed, error))
        return NULL;
    options->rows = (uint64_t)rows;
    options->seed = (uint64_t)seed;
    return generator_find(options, error);
}

static bool check(const struct destination *destination, struct error *error)
{
    struct arena arena = {0};
    struct sim_options options;

    if (destination->spec->into == NULL)
        return error_set(error, ERROR_INVALID, "a source of simulated rows needs INTO");
    bool valid = read_options(destination, &arena, &options, error) != NULL;
    arena_free(&arena);
    return valid;
}

static bool next_run(struct simulator *simulator, struct error *error)
{
    struct run *run = &simulator->run;

    return simulator->type->next_run(simulator->generator, run, error) &&
           (ARRAY_RESERVE(simulator->values, simulator->value_capacity, run->field_count) || error_no_memory(error));
}

static bool start_records(const struct run *run, struct records *records)
{
    records->arena.sparing = true;
    records->field_count = (uint32_t)run->field_count;
    records->fields = ARENA_NEW(&records->arena, struct field, run->field_count);
    for (size_t i = 0; records->fields != NULL && i < run->field_count; i++)
        records->fields[i] =
            (struct field){arena_copy(&records->arena, text_of(run->fields[i].name)), (enum type)run->fields[i].type};
    return !records->arena.failed && (records->rows = batch_new(records->field_count)) != NULL;
}

static bool generate(struct simulator *simulator, size_t count, struct records *records, struct error *error)
{
    int64_t now_ns = timeline_read_clock_ns(store_options(simulator->store)->clock);

    if (!start_records(&simulator->run, records))
        return error_no_memory(error);
    for (; count > 0 && records->rows->heap.size < MAX_BYTES_A_TURN; count--, simulator->run.row_count--) {
        if (!simulator->type->next_row(simulator->generator, timeline_next(&simulator->timeline, now_ns),
                                       simulator->values, error))
            return false;
        for (uint32_t i = 0; i < records->field_count; i++)
            batch_put(records->rows, value_of_client(simulator->values[i]));
        batch_end_row(records->rows, ++simulator->row_count, 1);
        pace_spend(&simulator->pace, 1);
    }
    return !records->rows->failed || error_no_memory(error);
}

static bool offer_rows(struct simulator *simulator, size_t count, struct error *error)
{
    struct records records = {0};
    char total[NUMBER_TEXT_BYTES];
    bool made = generate(simulator, count, &records, error);

    number_format_integer(simulator->row_count, total);
    if (made)
        source_offer(simulator->source,
                     &(struct parcel){.records = &records, .key = text_of(ROWS_KEY), .value = text_of(total)});
    records_free(&records);
    return made;
}

/* Sets the timer, unless the rows have run out. */
static bool take_turn(struct simulator *simulator, struct error *error)
{
    uint64_t limit = simulator->options.rows ? simulator->options.rows : UINT64_MAX;
    uint64_t left = limit - MIN(limit, (uint64_t)simulator->row_count);

    if (left > 0 && simulator->run.row_count == 0 && !next_run(simulator, error))
        return false;
    if ((left = MIN(left, simulator->run.row_count)) == 0)
        return true;
    size_t due = pace_due(&simulator->pace, simulator->pace.rate, clock_steady_ns(), MIN(left, MAX_ROWS_A_TURN));
    if (due > 0 && !offer_rows(simulator, due, error))
        return false;
    int wait_ms = pace_wait_ms(&simulator->pace);
    return timer_set(simulator->timer, wait_ms) || error_no_memory(error);
}

static void resume(void *receiver)
{
    struct simulator *simulator = receiver;
    struct error error;

    if (source_has_room(simulator->source) && !take_turn(simulator, &error))
        source_lost(simulator->source, &error, 0);
}

static void time_is_up(evutil_socket_t fd, short events, void *simulator)
{
    (void)fd, (void)events;
    resume(simulator);
}

static bool read_snapshot(void *snapshot, const char *sql, struct value parameter, struct batch *rows,
                          struct error *error)
{
    struct snapshot_lookup *lookup = snapshot_prepare(snapshot, sql, error);
    bool more = true, ok = lookup != NULL && snapshot_bind(lookup, &parameter, 1, error);

    while (ok && more)
        ok = snapshot_fetch(lookup, rows, &more, error);
    return ok;
}

/* On a worker, since a generator may read the target. */
static bool open_generator(void *context, struct snapshot *snapshot, struct error *error)
{
    struct simulator *simulator = context;

    simulator->target.read = read_snapshot;
    simulator->target.context = snapshot;
    simulator->opened = true;
    return simulator->type->open(simulator->generator, &simulator->options, &simulator->target, error);
}

static request_done_fn generator_opened;

static void start_opening(struct turn *turn)
{
    struct simulator *simulator = CONTAINER_OF(turn, struct simulator, turn);

    request_start(simulator->opening, generator_opened, simulator);
}

static void close_simulator(void *receiver)
{
    struct simulator *simulator = receiver;

    simulator->source = NULL;
    if (simulator->timer != NULL)
        event_free(simulator->timer);
    simulator->timer = NULL;
    if (simulator->opening != NULL) {
        if (!simulator->turn.held) /* a scan can only be given up once it has started */
            start_opening(&simulator->turn);
        turn_end(simulator->turns, &simulator->turn);
        request_cancel(simulator->opening);
        return;
    }
    if (simulator->opened)
        simulator->type->close(simulator->generator);
    free(simulator->generator);
    free(simulator->values);
    arena_free(&simulator->target.arena);
    free(simulator);
}

static void generator_opened(void *context, struct result *result, const struct error *error)
{
    struct simulator *simulator = context;
    double rate = simulator->options.rate;

    (void)result;
    simulator->opening = NULL;
    if (simulator->source == NULL) {
        close_simulator(simulator);
        return;
    }
    turn_end(simulator->turns, &simulator->turn);
    if (error != NULL) {
        source_lost(simulator->source, error, 0);
    } else {
        if (rate <= 0)
            rate =
                simulator->type->natural_rate ? simulator->type->natural_rate(simulator->generator) : SIM_DEFAULT_RATE;
        simulator->pace = pace_new(rate, clock_steady_ns());
        source_connected(simulator->source);
        resume(simulator);
    }
}

static void describe(struct target *target, const struct table *table)
{
    struct input_target stored = ingest_target(table);

    target->columns = ARENA_NEW(&target->arena, struct field, stored.column_count + 1);
    for (uint32_t i = 0; target->columns != NULL && i < stored.column_count; i++)
        target->columns[target->column_count++] =
            (struct field){arena_copy(&target->arena, text_of(stored.columns[i].name)), stored.columns[i].type};
    target->time_column = stored.time_column ? arena_copy(&target->arena, text_of(stored.time_column)) : NULL;
    target->grows = stored.grows;
}

static bool set_up(struct simulator *simulator, const struct destination *destination, struct error *error)
{
    struct text stored = source_recall(simulator->source, text_of(ROWS_KEY));
    struct target *target = &simulator->target;

    target->arena.sparing = true;
    if ((simulator->type = read_options(destination, &target->arena, &simulator->options, error)) == NULL ||
        (simulator->turns = site_shared(destination->site, &file_turns, error)) == NULL)
        return false;
    if (stored.bytes != NULL && number_parse_integer(stored, &simulator->row_count))
        simulator->options.seed ^= hash_integer((uint64_t)simulator->row_count); /* so the values do not repeat */
    target->name = simulator->options.into;
    describe(target, catalog_find(store_catalog(simulator->store), text_of(target->name)));
    simulator->generator = calloc(1, simulator->type->state_size);
    simulator->timer = evtimer_new(destination->site->hub->base, time_is_up, simulator);
    if (target->arena.failed || simulator->generator == NULL || simulator->timer == NULL)
        return error_no_memory(error);
    return (simulator->opening = request_new_file_scan(simulator->store, 0, open_generator, simulator, error)) != NULL;
}

static void *open_simulator(const struct destination *destination, struct source *source, struct error *error)
{
    struct simulator *simulator = calloc(1, sizeof *simulator);

    if (simulator == NULL) {
        error_no_memory(error);
        return NULL;
    }
    simulator->source = source;
    simulator->store = destination->site->hub->store;
    if (!set_up(simulator, destination, error)) {
        close_simulator(simulator);
        return NULL;
    }
    turn_ask(simulator->turns, &simulator->turn, start_opening);
    return simulator;
}

static const struct receiver_type simulator_receiver = {
    .options = "rate interval rows seed symbols sensors boards channels packet_size drift markers miss start",
    .open = open_simulator,
    .resume = resume,
    .close = close_simulator,
};

const struct transport simulator_transport = {.schemes = "sim", .check = check, .receiver = &simulator_receiver};
