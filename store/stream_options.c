#include "store/stream_options.h"

#include "base/number.h"
#include "base/quantity.h"
#include "store/meta.h"

typedef bool amount_parser_fn(struct text text, int64_t *amount, struct error *error);

struct stream_options stream_options_default(void)
{
    return (struct stream_options){.keep_ms = OPTION_OFF,
                                   .keep_rows = OPTION_OFF,
                                   .keep_bytes = OPTION_OFF,
                                   .watermark_ms = 2000,
                                   .idle_ms = 5000,
                                   .persists = true};
}

static bool parse_count(struct text text, int64_t *count, struct error *error)
{
    return (number_parse_integer(text, count) && *count >= 0) ||
           error_set(error, ERROR_INVALID, "\"%.*s\" is not a number of rows", TEXT_SHOWN(text));
}

static bool parse_amount(amount_parser_fn *parse, const char *off, struct text text, int64_t *amount,
                         struct error *error)
{
    *amount = OPTION_OFF;
    return text_is(text, off) || parse(text, amount, error);
}

static bool parse_flag(struct text text, bool *flag, struct error *error)
{
    *flag = text_in(text, "true 1");
    return *flag || text_in(text, "false 0") ||
           error_set(error, ERROR_INVALID, "\"%.*s\" is neither true nor false", TEXT_SHOWN(text));
}

static bool keep_text(struct text text, struct arena *arena, const char **kept, struct error *error)
{
    return (*kept = arena_copy(arena, text)) != NULL || error_no_memory(error);
}

static bool refuse_name(struct text name, struct error *error)
{
    error_set(error, ERROR_INVALID, "streams have no option \"%.*s\"", TEXT_SHOWN(name));
    return error_hint(
        error,
        "there are time, keep, keep_rows, keep_bytes, persist, watermark, idle, grow, panes, description and meta");
}

bool stream_options_set(struct stream_options *options, struct text name, struct text value, struct arena *arena,
                        struct error *error)
{
    bool ok = true;

    if (text_is(name, "time"))
        ok = keep_text(value, arena, &options->time, error);
    else if (text_is(name, "keep"))
        ok = parse_amount(quantity_parse_duration, "off", value, &options->keep_ms, error);
    else if (text_is(name, "keep_rows"))
        ok = parse_amount(parse_count, "off", value, &options->keep_rows, error);
    else if (text_is(name, "keep_bytes"))
        ok = parse_amount(quantity_parse_size, "off", value, &options->keep_bytes, error);
    else if (text_is(name, "watermark"))
        ok = parse_amount(quantity_parse_duration, "manual", value, &options->watermark_ms, error);
    else if (text_is(name, "idle"))
        ok = parse_amount(quantity_parse_duration, "off", value, &options->idle_ms, error);
    else if (text_is(name, "grow"))
        ok = parse_flag(value, &options->grows, error);
    else if (text_is(name, "panes"))
        ok = parse_flag(value, &options->panes, error);
    else if (text_is(name, "persist"))
        ok = parse_flag(value, &options->persists, error);
    else if (text_is(name, "meta"))
        ok = meta_check(value, error) && keep_text(value, arena, &options->meta, error);
    else if (text_is(name, "description"))
        ok = keep_text(value, arena, &options->description, error);
    else
        return refuse_name(name, error);
    return ok || error_context(error, "option %.*s", TEXT_SHOWN(name));
}
