#include "sim/series.h"

#include "base/number.h"

#include <stdio.h>

#define DEFAULT_COUNT 5
#define MAX_MADE_NAME_BYTES 48
#define HOMEWARD_SHARE 0.0001 /* of a walk's distance from home, at each step */

static bool same_name(const void *item, const void *key)
{
    return text_equal(*(const struct text *)item, *(const struct text *)key);
}

ptrdiff_t series_find(const struct series *series, struct text name)
{
    const struct text *found = hash_find(&series->by_name, hash_text(name), same_name, &name);

    return found ? found - series->names : -1;
}

static bool add_name(struct series *series, struct text name, const char *what, struct error *error)
{
    struct text *kept = &series->names[series->count];

    if (name.size == 0 || !text_is_utf8(name))
        return error_set(error, ERROR_INVALID, "the list of %s has a name that is empty or not UTF-8", what);
    if (series_find(series, name) >= 0)
        return error_set(error, ERROR_INVALID, "the list of %s has \"%.*s\" twice", what, TEXT_SHOWN(name));
    *kept = (struct text){arena_copy(&series->arena, name), name.size};
    if (kept->bytes == NULL || !hash_add(&series->by_name, hash_text(name), kept))
        return error_no_memory(error);
    series->count++;
    return true;
}

static int64_t count_entries(const char *list)
{
    int64_t count = 1;

    for (; *list != '\0'; list++)
        count += *list == ',';
    return count;
}

bool series_parse(struct series *series, const char *list, const char *prefix, const char *what, struct error *error)
{
    int64_t count = DEFAULT_COUNT;
    bool listed = list != NULL && !number_parse_integer(text_of(list), &count);

    count = listed ? count_entries(list) : count;
    if (count < 1 || count > SIM_MAX_SERIES)
        return error_set(error, ERROR_INVALID, "the number of %s must be from 1 to %d", what, SIM_MAX_SERIES);
    series->names = ARENA_NEW(&series->arena, struct text, (size_t)count);
    if (series->names == NULL)
        return error_no_memory(error);
    for (int i = 1; i <= count; i++) {
        char made[MAX_MADE_NAME_BYTES];
        struct text name = {made, (size_t)snprintf(made, sizeof made, "%s%d", prefix, i)};

        if (listed) {
            name = (struct text){list, strcspn(list, ",")};
            list += name.size + 1;
        }
        if (!add_name(series, text_trim(name), what, error))
            return false;
    }
    return true;
}

bool series_check(const char *list, const char *what, struct error *error)
{
    struct series series = {0};
    bool valid = series_parse(&series, list, "", what, error);

    series_close(&series);
    return valid;
}

bool series_set_fields(struct series *series, const struct weir_field fields[SERIES_FIELD_COUNT],
                       const struct target *target, struct error *error)
{
    memcpy(series->fields, fields, sizeof series->fields);
    if (target->time_column != NULL)
        series->fields[0].name = arena_copy(&series->arena, text_of(target->time_column));
    return series->fields[0].name != NULL || error_no_memory(error);
}

bool series_next_run(void *state, struct run *run, struct error *error)
{
    const struct series *series = state;

    (void)error;
    *run = (struct run){.fields = series->fields, .field_count = SERIES_FIELD_COUNT, .row_count = RUN_ENDLESS};
    return true;
}

void series_close(void *state)
{
    struct series *series = state;

    hash_free(&series->by_name);
    arena_free(&series->arena);
}

size_t series_begin_row(struct series *series, int64_t time_ns, struct weir_value *row)
{
    size_t index = series->turn;

    series->turn = index + 1 < series->count ? index + 1 : 0;
    row[0] = weir_time(time_ns);
    row[1] = weir_text_sized(series->names[index].bytes, series->names[index].size);
    return index;
}

double walk_next(struct walk *walk, struct random *random, double step, double scale)
{
    /* Two draws make small moves likelier than large ones. They are two statements, so that their order is fixed. */
    double up = random_unit(random);
    double down = random_unit(random);

    walk->value += step * (up - down) + (walk->home - walk->value) * HOMEWARD_SHARE;
    return round(walk->value * scale) / scale;
}
