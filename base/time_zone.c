#include "base/time_zone.h"

#include "base/instant.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define FOLDER "/usr/share/zoneinfo/"
#define MAX_NAME_BYTES 64
#define MAX_FILE_BYTES 65536
#define HEADER_BYTES 44
#define TYPE_BYTES 6
#define HOUR_S 3600
#define DAY_S 86400
#define MAX_OFFSET_S (26 * HOUR_S)

/* When in a year clocks change, as in the TZ variable: "Mmonth.week.weekday", "Jday" or "day", and a local time. */
struct change {
    char form; /* 'M', 'J' or 0 */
    int month, week, day;
    int32_t time_s;
};

struct transition {
    int64_t at_s;
    int32_t offset_s;
};

struct time_zone {
    int32_t first_offset_s;
    /* From the last transition on. */
    int32_t standard_s, daylight_s;
    struct change begin, end; /* of daylight saving, if those two differ */
    size_t count;
    struct transition transitions[];
};

static bool take(const char **at, char wanted)
{
    return **at == wanted && ++*at != NULL;
}

static int take_number(const char **at)
{
    int number = 0;

    for (int digits = 0; digits < 3 && text_is_digit(**at); digits++)
        number = number * 10 + (*(*at)++ - '0');
    return number;
}

static int32_t take_time(const char **at)
{
    bool negative = !take(at, '+') && take(at, '-');
    int32_t time_s = take_number(at) * HOUR_S;

    for (int32_t unit_s = 60; unit_s > 0 && take(at, ':'); unit_s /= 60)
        time_s += take_number(at) * unit_s;
    return negative ? -time_s : time_s;
}

static bool take_abbreviation(const char **at)
{
    const char *first = *at;

    if (take(at, '<')) {
        *at += strcspn(*at, ">");
        return take(at, '>');
    }
    while (isalpha((unsigned char)**at))
        ++*at;
    return *at > first;
}

static bool take_change(const char **at, struct change *change)
{
    if (!take(at, ','))
        return false;
    change->form = (char)(take(at, 'M') ? 'M' : take(at, 'J') ? 'J' : 0);
    if (change->form == 'M') {
        change->month = take_number(at);
        change->week = take(at, '.') ? take_number(at) : 0;
        if (!take(at, '.'))
            return false;
    }
    change->day = take_number(at);
    change->time_s = take(at, '/') ? take_time(at) : 2 * HOUR_S;
    return true;
}

/* Such as "CET-1CEST,M3.5.0,M10.5.0/3", where offsets count westwards. */
static bool read_rule(struct time_zone *zone, const char *at)
{
    if (take_abbreviation(&at))
        zone->standard_s = -take_time(&at);
    zone->daylight_s = zone->standard_s;
    if (!take_abbreviation(&at))
        return *at == '\0';
    zone->daylight_s = *at == ',' ? zone->standard_s + HOUR_S : -take_time(&at);
    return take_change(&at, &zone->begin) && take_change(&at, &zone->end) && *at == '\0';
}

static int64_t read_signed(const char *bytes, size_t size)
{
    uint64_t number = bytes[0] & 0x80 ? UINT64_MAX : 0;

    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return (int64_t)number;
}

struct block {
    const char *times, *type_numbers, *types;
    size_t time_count, type_count;
};

/* Takes a header and its data off the file. */
static bool take_block(struct text *file, size_t time_bytes, struct block *block)
{
    const size_t item_bytes[] = {1, 1, time_bytes + 4, time_bytes + 1, TYPE_BYTES, 1};
    size_t counts[COUNT_OF(item_bytes)];
    uint64_t size = HEADER_BYTES;

    if (file->size < HEADER_BYTES || memcmp(file->bytes, "TZif", 4) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        counts[i] = (uint32_t)read_signed(file->bytes + 20 + 4 * i, 4);
        size += (uint64_t)counts[i] * item_bytes[i];
    }
    if (size > file->size || counts[4] == 0)
        return false;
    const char *times = file->bytes + HEADER_BYTES;
    *block = (struct block){times, times + counts[3] * time_bytes, times + counts[3] * (time_bytes + 1), counts[3],
                            counts[4]};
    *file = (struct text){file->bytes + size, file->size - size};
    return true;
}

static bool read_zone(struct time_zone *zone, const struct block *block, struct text footer)
{
    char rule[128] = "";

    zone->standard_s = zone->first_offset_s = (int32_t)read_signed(block->types, 4);
    for (; zone->count < block->time_count; zone->count++) {
        size_t type = (uint8_t)block->type_numbers[zone->count];
        if (type >= block->type_count)
            return false;
        zone->standard_s = (int32_t)read_signed(block->types + type * TYPE_BYTES, 4);
        zone->transitions[zone->count] =
            (struct transition){read_signed(block->times + zone->count * 8, 8), zone->standard_s};
    }
    const char *end = footer.size > 1 ? memchr(footer.bytes + 1, '\n', MIN(footer.size, sizeof rule) - 1) : NULL;
    if (end == NULL)
        return false;
    memcpy(rule, footer.bytes + 1, (size_t)(end - footer.bytes - 1));
    return read_rule(zone, rule);
}

struct time_zone *time_zone_parse(struct text file, struct error *error)
{
    struct block block;
    struct time_zone *zone = NULL;

    if (take_block(&file, 4, &block) && take_block(&file, 8, &block)) {
        if ((zone = calloc(1, sizeof *zone + block.time_count * sizeof zone->transitions[0])) == NULL) {
            error_no_memory(error);
            return NULL;
        }
        if (read_zone(zone, &block, file))
            return zone;
    }
    free(zone);
    error_fill(error, ERROR_INVALID, "the time zone's file is damaged");
    return NULL;
}

/* With no dots it stays in the folder, and the capital keeps out what else is there, such as "localtime". */
static bool is_zone_name(struct text name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (name.bytes[i] == '\0' || (!isalnum((unsigned char)name.bytes[i]) && !strchr("/_+-", name.bytes[i])))
            return false;
    }
    return name.size > 0 && name.size <= MAX_NAME_BYTES && isupper((unsigned char)name.bytes[0]);
}

struct time_zone *time_zone_open(struct text name, struct error *error)
{
    char path[sizeof FOLDER + MAX_NAME_BYTES];
    char bytes[MAX_FILE_BYTES];
    size_t size = 0;

    errno = ENOENT;
    snprintf(path, sizeof path, FOLDER "%.*s", TEXT_SHOWN(name));
    FILE *file = is_zone_name(name) ? fopen(path, "rbe") : NULL;
    if (file == NULL && errno != ENOENT && errno != ENOTDIR) {
        error_fill(error, ERROR_UNAVAILABLE, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    if (file != NULL) {
        size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
    }
    if (size > 0)
        return time_zone_parse((struct text){bytes, size}, error);
    error_fill(error, ERROR_INVALID, "there is no time zone \"%.*s\"", TEXT_SHOWN(name));
    error_fill_hint(error, "write an IANA name such as Europe/Paris; the package tzdata has them");
    return NULL;
}

void time_zone_close(struct time_zone *zone)
{
    free(zone);
}

/* In local time. */
static int64_t change_time_s(const struct change *change, int64_t january)
{
    int64_t month = january + (change->form == 'M' ? change->month - 1 : 0);
    int64_t first = instant_month_start_s(month) / DAY_S;
    int64_t day = first + change->day;

    if (change->form == 'J') /* from 1, and never counting February 29 */
        day = change->day < 60 ? day - 1 : instant_month_start_s(january + 2) / DAY_S + change->day - 60;
    if (change->form == 'M') { /* week 5 is the last, and day 0 of 1970 was a Thursday */
        day = first + ((change->day - 4 - first) % 7 + 7) % 7 + 7 * (change->week - 1);
        day -= day * DAY_S >= instant_month_start_s(month + 1) ? 7 : 0;
    }
    return day * DAY_S + change->time_s;
}

static int32_t offset_by_rule_s(const struct time_zone *zone, int64_t utc_s)
{
    if (zone->daylight_s == zone->standard_s)
        return zone->standard_s;
    int64_t january = instant_floor_divide(instant_month_of(utc_s + zone->standard_s), 12) * 12;
    int64_t begin_s = change_time_s(&zone->begin, january) - zone->standard_s;
    int64_t end_s = change_time_s(&zone->end, january) - zone->daylight_s;
    bool saving = begin_s < end_s ? utc_s >= begin_s && utc_s < end_s : utc_s >= begin_s || utc_s < end_s;
    return saving ? zone->daylight_s : zone->standard_s;
}

int32_t time_zone_offset_s(const struct time_zone *zone, int64_t utc_s)
{
    size_t passed = 0;

    for (size_t end = zone->count; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (zone->transitions[middle].at_s <= utc_s)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == zone->count)
        return offset_by_rule_s(zone, utc_s);
    return passed == 0 ? zone->first_offset_s : zone->transitions[passed - 1].offset_s;
}

int32_t time_zone_standard_offset_s(const struct time_zone *zone)
{
    return zone->standard_s;
}

int64_t time_zone_to_utc_s(const struct time_zone *zone, int64_t local_s)
{
    int64_t low = local_s - MAX_OFFSET_S;
    int64_t high = local_s + MAX_OFFSET_S;
    int32_t before_s = time_zone_offset_s(zone, low);

    if (time_zone_offset_s(zone, local_s - before_s) == before_s)
        return local_s - before_s;
    while (low < high) { /* the clocks have just changed */
        int64_t middle = low + (high - low) / 2;
        if (middle + time_zone_offset_s(zone, middle) < local_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
