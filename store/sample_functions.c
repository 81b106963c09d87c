/* The SQL functions for INT[] values; docs/packets.md lists them. Each also takes text such as '[1, 2]'. */
#include "base/json.h"
#include "base/samples.h"
#include "store/coerce.h"
#include "store/functions.h"

enum operation { CONVERT, COUNT, AT, SLICE, JSON, MINIMUM, MAXIMUM, SUM, MEAN };

static const struct sample_function {
    const char *name;
    int argument_count;
    enum operation operation;
} functions[] = {
    {"samples", 1, CONVERT},    {"sample_count", 1, COUNT}, {"sample_at", 2, AT},       {"sample_slice", 2, SLICE},
    {"sample_slice", 3, SLICE}, {"sample_json", 1, JSON},   {"sample_min", 1, MINIMUM}, {"sample_max", 1, MAXIMUM},
    {"sample_sum", 1, SUM},     {"sample_avg", 1, MEAN},
};

static struct value summarize(struct text samples, enum operation operation)
{
    size_t count = samples_count(samples);
    int32_t lowest = INT32_MAX;
    int32_t highest = INT32_MIN;
    int64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        int32_t sample = samples_at(samples, i);
        lowest = MIN(lowest, sample);
        highest = MAX(highest, sample);
        sum += sample;
    }
    if (count == 0)
        return value_null();
    if (operation == MEAN)
        return value_real((double)sum / (double)count);
    return value_integer(operation == SUM ? sum : operation == MINIMUM ? lowest : highest);
}

/* The result may lie in `samples` or `json`. */
static struct value apply(enum operation operation, struct text samples, int64_t index, int64_t most,
                          struct buffer *json)
{
    int64_t count = (int64_t)samples_count(samples);
    int64_t first = index < 0 ? count + index : index;

    switch (operation) {
    case CONVERT:
        return value_blob(samples);
    case COUNT:
        return value_integer(count);
    case AT:
        return first >= 0 && first < count ? value_integer(samples_at(samples, (size_t)first)) : value_null();
    case SLICE:
        first = MIN(MAX(first, 0), count);
        return value_blob(samples_slice(samples, (size_t)first, (size_t)MIN(MAX(most, 0), count - first)));
    case JSON:
        json_append_value(json, value_blob(samples), TYPE_SAMPLES);
        return value_text(buffer_text(json));
    default:
        return summarize(samples, operation);
    }
}

static void call(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    static const enum type types[] = {TYPE_SAMPLES, TYPE_LONG, TYPE_LONG};
    const struct sample_function *function = sqlite3_user_data(context);
    struct value values[] = {value_null(), value_integer(0), value_integer(INT64_MAX)};
    struct buffer packed = {0};
    struct buffer text = {0};
    struct error error;
    bool ok = true;
    bool any_null = false;

    for (size_t i = 0; ok && i < MIN((size_t)count, COUNT_OF(values)); i++) {
        values[i] = db_value(arguments[i]);
        text.failed = values[i].kind == VALUE_ABSENT;
        ok = !text.failed && coerce_value(&values[i], types[i], i == 0 ? &packed : &text, &error);
        any_null = any_null || values[i].kind == VALUE_NULL;
    }
    struct value result = !ok || any_null ? value_null()
                                          : apply(function->operation, value_bytes(values[0]), values[1].integer,
                                                  values[2].integer, &text);
    if (packed.failed || text.failed) {
        sqlite3_result_error_nomem(context);
    } else if (ok) {
        db_return(context, result);
    } else {
        error_fill_context(&error, "%s()", function->name);
        sqlite3_result_error(context, error.message, -1);
    }
    buffer_free(&packed);
    buffer_free(&text);
}

bool sample_functions_install(struct db *db)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (sqlite3_create_function(db->sqlite, functions[i].name, functions[i].argument_count,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, (void *)&functions[i], call,
                                    NULL, NULL) != SQLITE_OK)
            return false;
    }
    return true;
}
