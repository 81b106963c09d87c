#include "protocol/formats/date_time.h"

#define NARROW_SPACE "\u202F" /* which ICU puts before AM and PM */

/* A name with several meanings has a line for each, one after the other. */
static const struct {
    const char *names;
    int offset_minutes;
} zone_names[] = {
    {"Z UT UTC GMT WET", 0},
    {"WEST CET MEZ", 60},
    {"CEST MESZ EET SAST", 120},
    {"EEST MSK", 180},
    {"HKT SGT AWST", 480},
    {"JST KST", 540},
    {"ACST", 570},
    {"AEST", 600},
    {"ACDT", 630},
    {"AEDT", 660},
    {"NZST", 720},
    {"NZDT", 780},
    {"ADT", -180},
    {"EDT", -240},
    {"EST CDT", -300},
    {"MDT", -360},
    {"MST PDT", -420},
    {"PST AKDT", -480},
    {"AKST", -540},
    {"HST", -600},
    {"CST", -360},
    {"CST", 480},
    {"CST", -300},
    {"IST", 330},
    {"IST", 60},
    {"IST", 120},
    {"BST", 60},
    {"BST", 360},
    {"AST", -240},
    {"AST", 180},
};

static bool take(struct text *rest, const char *prefix)
{
    if (!text_starts_with(*rest, prefix))
        return false;
    rest->bytes += strlen(prefix), rest->size -= strlen(prefix);
    return true;
}

void date_skip(struct text *rest, const char *characters)
{
    while (rest->size > 0 && rest->bytes[0] != '\0' && strchr(characters, rest->bytes[0]) != NULL)
        rest->bytes++, rest->size--;
}

size_t date_take_number(struct text *rest, size_t most, int *number)
{
    size_t digits = 0;

    for (*number = 0; digits < most && rest->size > 0 && text_is_digit(rest->bytes[0]); digits++) {
        *number = *number * 10 + (rest->bytes[0] - '0');
        rest->bytes++, rest->size--;
    }
    return digits;
}

struct text date_take_word(struct text *rest)
{
    struct text word = {rest->bytes, 0};

    for (; rest->size > 0 && text_lower(rest->bytes[0]) >= 'a' && text_lower(rest->bytes[0]) <= 'z'; word.size++)
        rest->bytes++, rest->size--;
    return word;
}

static bool take_sixtieths(struct text *rest, int *number)
{
    return date_take_number(rest, 2, number) == 2 && *number < 60;
}

static bool take_seconds(struct text *rest, struct day_time *time)
{
    if (!take_sixtieths(rest, &time->second))
        return false;
    if (rest->size < 2 || !text_is_digit(rest->bytes[1]) || (!take(rest, ".") && !take(rest, ",")))
        return true;
    for (size_t digits = date_take_number(rest, 9, &time->nanosecond); digits < 9; digits++)
        time->nanosecond *= 10;
    date_skip(rest, "0123456789");
    return true;
}

/* Returns 'a', 'p' or 0. */
static char take_half_day(struct text *rest)
{
    date_skip(rest, " ");
    take(rest, NARROW_SPACE);
    if (take(rest, "am") || take(rest, "a.m."))
        return 'a';
    return take(rest, "pm") || take(rest, "p.m.") ? 'p' : 0;
}

static bool take_offset(struct text *rest, struct day_time *time)
{
    bool west = take(rest, "-");
    int hours = 0;
    int minutes = 0;

    if (!west && !take(rest, "+"))
        return true;
    if (date_take_number(rest, 2, &hours) == 0 || hours > 23)
        return false;
    if ((take(rest, ":") || (rest->size > 0 && text_is_digit(rest->bytes[0]))) && !take_sixtieths(rest, &minutes))
        return false;
    time->has_offset = true;
    time->offset_s = (hours * 3600 + minutes * 60) * (west ? -1 : 1);
    return true;
}

/* An offset may have its name after it: "+0100 CET", "GMT+0100 (Central European Time)", "+01:00[Europe/Paris]". */
static bool take_zone(struct text *rest, struct day_time *time)
{
    date_skip(rest, " ");
    time->zone_name = date_take_word(rest);
    if (time->zone_name.size > 0 && !text_in(time->zone_name, "UTC GMT"))
        return true;
    date_skip(rest, " ");
    if (!take_offset(rest, time))
        return false;
    date_skip(rest, " ");
    if (!time->has_offset || rest->size == 0)
        return true;
    char last = rest->bytes[rest->size - 1];
    if ((rest->bytes[0] == '(' && last == ')') || (rest->bytes[0] == '[' && last == ']'))
        rest->size = 0;
    date_skip(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return true;
}

bool date_take_time(struct text *rest, struct day_time *time)
{
    int hour = 0;
    int minute = 0;

    if (date_take_number(rest, 2, &hour) == 0)
        return false;
    bool dotted = rest->size >= strlen(".MM.SS") && rest->bytes[0] == '.' && rest->bytes[3] == '.';
    const char *mark = dotted ? "." : ":";
    bool has_minutes = take(rest, mark);
    if (has_minutes && (!take_sixtieths(rest, &minute) || (take(rest, mark) && !take_seconds(rest, time))))
        return false;
    char half_day = take_half_day(rest);
    if (half_day != 0 ? hour < 1 || hour > 12 : !has_minutes)
        return false;
    if (half_day != 0)
        hour = hour % 12 + (half_day == 'p' ? 12 : 0);
    time->second += hour * 3600 + minute * 60;
    return (hour < 24 || (time->second == 24 * 3600 && time->nanosecond == 0)) && take_zone(rest, time);
}

static enum date_reading find_offset(struct text name, int64_t local_s, const struct time_zone *zone, int *offset_s)
{
    size_t meanings = 0;

    for (size_t i = 0; i < COUNT_OF(zone_names); i++) {
        if (!text_in(name, zone_names[i].names))
            continue;
        meanings++;
        *offset_s = zone_names[i].offset_minutes * 60;
        if (zone != NULL && time_zone_offset_s(zone, local_s - *offset_s) == *offset_s)
            return DATE_OK;
    }
    if (meanings == 0)
        return DATE_IMPOSSIBLE;
    return meanings == 1 ? DATE_OK : DATE_VAGUE_ZONE;
}

enum date_reading date_join(int64_t midnight_s, const struct day_time *time, const struct time_zone *zone,
                            struct date *date)
{
    int64_t local_s = midnight_s + time->second;
    int offset_s = time->offset_s;
    bool named = !time->has_offset && time->zone_name.size > 0;
    enum date_reading result = named ? find_offset(time->zone_name, local_s, zone, &offset_s) : DATE_OK;

    *date = (struct date){{local_s - offset_s, time->nanosecond}, !time->has_offset && !named};
    return instant_is_valid(date->instant) ? result : DATE_IMPOSSIBLE;
}
