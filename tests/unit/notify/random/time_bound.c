/* Bounds on a time column, most of which move with the clock. */
#include "tests/unit/notify/random/author.h"

static const char *const comparisons[] = {">", ">", ">=", "<", "<=", "="};

static const char *draw_clock_bound(struct author *author, const struct term *time)
{
    /* The arguments are the time, a comparison and a number of seconds. */
    static const char *const on_text[] = {
        "%1$s %2$s datetime('now', '-%3$d seconds')",
        "datetime('now', '-%3$d seconds') %2$s %1$s",
        "%1$s BETWEEN datetime('now', '-%3$d seconds') AND CURRENT_TIMESTAMP%2$.0s",
        "unixepoch(%1$s) %2$s unixepoch() - %3$d",
        "julianday(%1$s) %2$s julianday('now', '-%3$d seconds')",
        "datetime(%1$s, '+%3$d seconds') %2$s CURRENT_TIMESTAMP",
    };
    static const char *const on_seconds[] = {
        "%1$s %2$s unixepoch() - %3$d",
        "unixepoch('now') - %3$d %2$s %1$s",
        "%1$s %2$s strftime('%%s', 'now', '-%3$d seconds')",
        "%1$s BETWEEN unixepoch() - %3$d AND unixepoch() + 2%2$.0s",
        "%1$s %% 7 %2$s (unixepoch() + %3$d) %% 7",
    };
    struct dice *dice = author->dice;
    const char *form = time->time == TIME_TEXT ? PICK(dice, on_text) : PICK(dice, on_seconds);
    const char *comparison = PICK(dice, comparisons);

    author_note(author, FEATURE_CLOCK);
    author->trial->reads_clock = true;
    author->trial->bound_may_fall |= strstr(form, "%% 7") != NULL;
    return spell(dice, form, time->sql, comparison, (int)roll(dice, 7) * 5);
}

const char *draw_time_bound(struct author *author, const struct relation *scope)
{
    size_t first = roll(author->dice, scope->count);

    for (size_t i = 0; i < scope->count; i++) {
        const struct term *time = &scope->terms[(first + i) % scope->count];
        if (time->time == NO_TIME)
            continue;
        if (!one_in(author->dice, 4))
            return draw_clock_bound(author, time);
        const char *comparison = PICK(author->dice, comparisons);
        return spell(author->dice, "%s %s %s", time->sql, comparison,
                     draw_time(author->dice, time->time, START_TIME_S + 10).sql);
    }
    return NULL;
}
