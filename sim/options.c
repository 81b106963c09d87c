/* The list of generators, and what can be checked without a server. */
#include "base/number.h"
#include "base/quantity.h"
#include "sim/failure.h"
#include "sim/generator.h"

static const struct generator_type *const generators[] = {&stocks_generator, &sensors_generator, &video_generator,
                                                          &packets_generator, &replay_generator};

static void refuse_name(const char *name, struct error *error)
{
    struct buffer names = {0};

    for (size_t i = 0; i < COUNT_OF(generators); i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", generators[i]->name);
    error_fill(error, ERROR_INVALID, "there is no generator \"%s\"", name);
    error_fill_hint(error, "choose from %.*s", TEXT_SHOWN(buffer_text(&names)));
    buffer_free(&names);
}

static bool check_taken(const struct generator_type *type, const struct sim_options *options, struct error *error)
{
    const struct sim_packet_options *packets = &options->packets;
    const struct {
        unsigned flag;
        bool given;
        const char *what;
    } optional[] = {
        {TAKES_SYMBOLS, options->symbols != NULL, "symbols"},
        {TAKES_SENSORS, options->sensors != NULL, "sensors"},
        {TAKES_BOARDS, packets->boards || packets->drift, "boards"},
        {TAKES_BOARDS, packets->channels || packets->packet_size, "channels"},
        {TAKES_BOARDS, packets->markers || packets->miss, "markers"},
        {TAKES_BOARDS, packets->start != NULL, "start"},
        {TAKES_HISTORY, options->history_step_ns != 0, "simulated history"},
        {TAKES_FILE, options->file != NULL, "file"},
        {TAKES_FILE, options->input_option_count > 0, "input options"},
    };

    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (optional[i].given && !(type->takes & optional[i].flag))
            return error_set(error, ERROR_INVALID, "the generator \"%s\" takes no %s", type->name, optional[i].what);
    }
    return true;
}

static bool check_common(const struct sim_options *options, struct error *error)
{
    if (isnan(options->rate) || options->rate < 0)
        return error_set(error, ERROR_INVALID, "the rate must be above 0");
    if (options->history_step_ns < 0)
        return error_set(error, ERROR_INVALID, "the step of simulated history must be above 0");
    return options->into == NULL || options->into[0] != '\0' ||
           error_set(error, ERROR_INVALID, "the name of the target is empty");
}

const struct generator_type *generator_find(const struct sim_options *options, struct error *error)
{
    const char *name = options->generator ? options->generator : "";

    for (size_t i = 0; i < COUNT_OF(generators); i++) {
        const struct generator_type *type = generators[i];
        if (strcmp(type->name, name) != 0)
            continue;
        return check_common(options, error) && check_taken(type, options, error) && type->check(options, error) ? type
                                                                                                                : NULL;
    }
    refuse_name(name, error);
    return NULL;
}

bool sim_check_options(const struct sim_options *options, struct weir_error *error)
{
    struct error failure;

    return generator_find(options, &failure) != NULL || report_failure(error, &failure);
}

bool sim_parse_rate(const char *text, double *rate, struct weir_error *error)
{
    struct error failure;

    *rate = SIM_RATE_MAX;
    if (text_is(text_of(text), "max") || (number_parse_real(text_of(text), rate) && *rate > 0))
        return true;
    error_fill(&failure, ERROR_INVALID, "\"%s\" is not a rate", text);
    error_fill_hint(&failure, "give rows a second, above 0, or \"max\"");
    return report_failure(error, &failure);
}

bool sim_parse_interval(const char *text, double *rate, struct weir_error *error)
{
    struct error failure;
    int64_t interval_ms = 0;

    if (!quantity_parse_duration(text_of(text), &interval_ms, &failure))
        return report_failure(error, &failure);
    if (interval_ms <= 0) {
        error_fill(&failure, ERROR_INVALID, "the interval must be at least 1ms");
        error_fill_hint(&failure, "give a rate for more rows a second than that");
        return report_failure(error, &failure);
    }
    *rate = 1000.0 / (double)interval_ms;
    return true;
}
