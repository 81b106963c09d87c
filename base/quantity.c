#include "base/quantity.h"

#include "base/number.h"

#define DAY_MS (24 * 3600e3)
#define MAX_AMOUNT 1e15 /* 31,000 years, or 900 TB: sums of these cannot overflow */

struct unit {
    const char *name;
    double scale;
};

struct measure {
    const char *name;
    const char *examples;
    struct unit units[16];
};

static const struct measure duration = {
    "duration",
    "250ms, 5s, 1m, 2h, 30d or 1y",
    {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", DAY_MS}, {"w", 7 * DAY_MS}, {"y", 365 * DAY_MS}}};

static const struct measure size = {"size",
                                    "512KB, 64MB or 1GB",
                                    {{"", 1},
                                     {"B", 1},
                                     {"K", 0x1p10},
                                     {"KB", 0x1p10},
                                     {"KiB", 0x1p10},
                                     {"M", 0x1p20},
                                     {"MB", 0x1p20},
                                     {"MiB", 0x1p20},
                                     {"G", 0x1p30},
                                     {"GB", 0x1p30},
                                     {"GiB", 0x1p30},
                                     {"TB", 0x1p40},
                                     {"TiB", 0x1p40}}};

static bool refuse(const struct measure *measure, struct text text, const char *fault, struct error *error)
{
    error_set(error, ERROR_INVALID, "the %s \"%.*s\" %s", measure->name, TEXT_SHOWN(text), fault);
    return error_hint(error, "write it like %s", measure->examples);
}

static bool parse(const struct measure *measure, struct text text, int64_t *amount, struct error *error)
{
    size_t digits = 0;
    double count = 0;

    text = text_trim(text);
    while (digits < text.size && (text_is_digit(text.bytes[digits]) || text.bytes[digits] == '.'))
        digits++;
    if (!number_parse_real((struct text){text.bytes, digits}, &count))
        return refuse(measure, text, "does not start with a number", error);
    struct text name = text_trim((struct text){text.bytes + digits, text.size - digits});
    for (const struct unit *unit = measure->units; unit->name != NULL; unit++) {
        if (!text_is(name, unit->name))
            continue;
        if (count * unit->scale > MAX_AMOUNT)
            return refuse(measure, text, "is too large", error);
        *amount = (int64_t)(count * unit->scale + 0.5);
        return *amount > 0 || count == 0 || refuse(measure, text, "is too small", error);
    }
    return refuse(measure, text, name.size == 0 ? "needs a unit" : "has an unknown unit", error);
}

bool quantity_parse_duration(struct text text, int64_t *ms, struct error *error)
{
    return parse(&duration, text, ms, error);
}

bool quantity_parse_size(struct text text, int64_t *bytes, struct error *error)
{
    return parse(&size, text, bytes, error);
}
