/* Simulated room sensors: readings(ts, sensor, temperature, humidity), in degrees Celsius and percent. */
#include "sim/series.h"

#define LOWEST_FIRST_CELSIUS 16
#define FIRST_CELSIUS_RANGE 10
#define MAX_CELSIUS_MOVE 0.08
#define LOWEST_FIRST_HUMIDITY 35
#define FIRST_HUMIDITY_RANGE 25
#define MAX_HUMIDITY_MOVE 0.25

struct sensor {
    struct walk temperature, humidity;
};

struct sensors {
    struct series series;
    struct sensor *sensors;
};

static bool sensors_check(const struct sim_options *options, struct error *error)
{
    return series_check(options->sensors, "sensors", error);
}

static bool sensors_open(void *state, const struct sim_options *options, struct target *target, struct error *error)
{
    static const struct weir_field fields[] = {{"ts", WEIR_TYPE_TIMESTAMP},
                                               {"sensor", WEIR_TYPE_TEXT},
                                               {"temperature", WEIR_TYPE_DOUBLE},
                                               {"humidity", WEIR_TYPE_DOUBLE}};
    struct sensors *sensors = state;
    struct series *series = &sensors->series;

    series->random.state = options->seed;
    if (!series_parse(series, options->sensors, "sensor", "sensors", error) ||
        !series_set_fields(series, fields, target, error))
        return false;
    sensors->sensors = ARENA_NEW(&series->arena, struct sensor, series->count);
    if (sensors->sensors == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < series->count; i++) {
        double celsius = LOWEST_FIRST_CELSIUS + FIRST_CELSIUS_RANGE * random_unit(&series->random);
        double humidity = LOWEST_FIRST_HUMIDITY + FIRST_HUMIDITY_RANGE * random_unit(&series->random);
        sensors->sensors[i] = (struct sensor){{celsius, celsius}, {humidity, humidity}};
    }
    return true;
}

static bool sensors_next_row(void *state, int64_t time_ns, struct weir_value *row, struct error *error)
{
    struct sensors *sensors = state;
    struct random *random = &sensors->series.random;
    struct sensor *sensor = &sensors->sensors[series_begin_row(&sensors->series, time_ns, row)];

    (void)error;
    row[2] = weir_real(walk_next(&sensor->temperature, random, MAX_CELSIUS_MOVE, 100));
    row[3] = weir_real(fmin(fmax(walk_next(&sensor->humidity, random, MAX_HUMIDITY_MOVE, 10), 0), 100));
    return true;
}

const struct generator_type sensors_generator = {
    .name = "sensors",
    .default_target = "readings",
    .takes = TAKES_SENSORS | TAKES_HISTORY,
    .check = sensors_check,
    .state_size = sizeof(struct sensors),
    .open = sensors_open,
    .next_run = series_next_run,
    .next_row = sensors_next_row,
    .close = series_close,
};
