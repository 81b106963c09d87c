/* GROUP BY, aggregates, bare columns and HAVING. */
#include "tests/unit/notify/random/author.h"

struct grouping {
    struct author *author;
    struct core *core;
    struct relation rows; /* the scope before grouping */
    bool has_bare_column;
};

/* Shows a value that is one of several equal ones, and lets later clauses use it. */
static void add_spelt(struct grouping *grouping, struct term term, enum collation collation, const char *argument,
                      const char *filter)
{
    struct core *core = grouping->core;
    struct term settled = term_settle(grouping->author, term, collation);

    core->scope.terms[core->scope.count++] = settled;
    if (core->outermost && term_is_ambiguous(&term, collation)) {
        core_add(core, term, ANY_SPELLING, collation);
        core_witness(grouping->author, core, 1, argument, filter);
    } else {
        core_add(core, settled, CERTAIN, COLLATION_BINARY);
    }
}

static void add_certain(struct core *core, struct term term, bool shown)
{
    core->scope.terms[core->scope.count++] = term;
    if (shown)
        core_add(core, term, CERTAIN, COLLATION_BINARY);
}

static struct term draw_any(struct grouping *grouping)
{
    if (one_in(grouping->author->dice, 3))
        return grouping->rows.terms[roll(grouping->author->dice, grouping->rows.count)];
    return draw_operand(grouping->author, &grouping->rows);
}

static struct term without_key(struct term term)
{
    term.key_bit = 0;
    term.unique = false;
    return term;
}

/* Returns how GROUP BY names it. */
static const char *add_key(struct grouping *grouping, struct term key)
{
    struct dice *dice = grouping->author->dice;
    struct core *core = grouping->core;
    bool recollated = one_in(dice, 6);
    enum collation collation = recollated ? (enum collation)roll(dice, 3) : key.collation;
    const char *name = key.sql;

    grouping->author->trial->chooses_spelling |= term_is_ambiguous(&key, collation);
    key = without_key(key);
    key.key_bit = core->scope.key + 1;
    core->scope.key |= key.key_bit;
    if (!one_in(dice, 6)) {
        add_spelt(grouping, key, collation, key.sql, "");
        bool as_it_is = !core->outputs_may_change && core->outputs[core->count - 1].term.sql == key.sql;
        if (as_it_is && one_in(dice, 4))
            name = spell(dice, "%zu", core->count);
        else if (as_it_is && core->outermost && one_in(dice, 4))
            name = spell(dice, "r%zu", core->count - 1);
    }
    return recollated ? spell(dice, "%s COLLATE %s", name, table_collation_name(collation)) : name;
}

/* Groups by a column that tells one table's rows apart, so that its other columns may be bare. */
static const char *draw_determining_key(struct grouping *grouping)
{
    const struct relation *rows = &grouping->rows;
    size_t rowid = STORED_COLUMNS;

    if (rows->count <= rowid || strcmp(rows->terms[rowid].name, "rowid") != 0)
        return "";
    struct term key = without_key(rows->terms[rowid]);
    key.key_bit = grouping->core->scope.key = 1;
    add_certain(grouping->core, key, true);
    add_certain(grouping->core, without_key(rows->terms[roll(grouping->author->dice, rowid)]), true);
    grouping->has_bare_column = true;
    return key.sql;
}

/* The result of an aggregate function has no affinity, and only a collation that COLLATE gave. */
static struct term aggregate_of(const char *sql, const struct term *argument, unsigned spellings, enum summing summing)
{
    return (struct term){.sql = sql,
                         .collation = argument->collated ? argument->collation : COLLATION_BINARY,
                         .collated = argument->collated,
                         .spellings = spellings,
                         .summing = summing};
}

static struct term draw_extreme(struct grouping *grouping, const struct term *argument, const char *filter)
{
    struct dice *dice = grouping->author->dice;
    const char *sql = spell(dice, "%s(%s)%s", one_in(dice, 2) ? "min" : "max", argument->sql, filter);
    struct term term = aggregate_of(sql, argument, argument->spellings, argument->summing);

    term.time = argument->time;
    return term;
}

/* min or max, and columns of the row that has it. */
static void draw_latest(struct grouping *grouping)
{
    struct dice *dice = grouping->author->dice;
    struct core *core = grouping->core;
    struct term argument = draw_any(grouping);

    for (size_t i = 0; !core->outermost && i < grouping->rows.count; i++)
        argument = grouping->rows.terms[i].unique ? grouping->rows.terms[i] : argument;
    struct term extreme = draw_extreme(grouping, &argument, "");
    if (!argument.unique && !core->outermost) {
        add_spelt(grouping, extreme, argument.collation, argument.sql, "");
        return;
    }
    author_note(grouping->author, FEATURE_LATEST);
    core->scope.terms[core->scope.count++] = term_settle(grouping->author, extreme, argument.collation);
    core_add(core, extreme, argument.unique ? CERTAIN : ANY_SPELLING, argument.collation);
    const char *arguments = argument.sql;
    size_t count = 1 + roll(dice, 2);
    for (size_t i = 0; i < count; i++) {
        /* In the group of no rows, SQLite 3.40 still takes a rowid or NOT NULL column to be so. */
        bool always = core->scope.key == 0;
        struct term bare =
            without_key(always ? grouping->rows.terms[roll(dice, grouping->rows.count)] : draw_any(grouping));
        arguments = spell_list(dice, arguments, ", ", bare.sql);
        if (argument.unique && !always)
            add_certain(core, bare, true);
        else
            core_add(core, bare, argument.unique ? CERTAIN : ANY_TIED_ROW, COLLATION_BINARY);
    }
    if (!argument.unique)
        core_witness(grouping->author, core, 1 + count, arguments, "");
}

static bool draw_sum(struct grouping *grouping, const struct term *argument, const char *filter, bool shown)
{
    static const char *const functions[] = {"total", "avg", "sum", "sum"};
    struct dice *dice = grouping->author->dice;
    const char *function = functions[roll(dice, argument->summing == SUMS_OVERFLOWING ? 2 : COUNT_OF(functions))];
    bool distinct = one_in(dice, 12) && !term_is_ambiguous(argument, argument->collation);
    const char *sql = spell(dice, "%s(%s%s)%s", function, distinct ? "DISTINCT " : "", argument->sql, filter);
    struct term term = aggregate_of(sql, argument, HAS_NUMBERS, function[0] == 'a' ? SUMS_UNKNOWN : SUMS_EXACTLY);

    if (argument->summing == SUMS_EXACTLY)
        add_certain(grouping->core, term, shown);
    else if (argument->summing != SUMS_UNKNOWN && grouping->core->outermost && !grouping->core->distinct)
        core_add(grouping->core, term, ANY_ROUNDING, COLLATION_BINARY);
    else
        return false;
    if (distinct)
        author_note(grouping->author, FEATURE_MAY_RERUN);
    return true;
}

static void draw_aggregate(struct grouping *grouping, bool with_extremes)
{
    struct author *author = grouping->author;
    struct dice *dice = author->dice;
    size_t choice = roll(dice, with_extremes ? 10 : 7);
    bool shown = grouping->core->count == 0 || !one_in(dice, 6);
    const char *filter =
        one_in(dice, 6) ? spell(dice, " FILTER (WHERE %s)", draw_condition(author, &grouping->rows).sql) : "";
    struct term argument = choice >= 7 ? draw_any(grouping) : draw_operand(author, &grouping->rows);

    if (choice >= 7) {
        if (*filter != '\0' && grouping->has_bare_column)
            author_note(author, FEATURE_MAY_RERUN);
        add_spelt(grouping, draw_extreme(grouping, &argument, filter), argument.collation, argument.sql, filter);
    } else if (choice < 3 || !draw_sum(grouping, &argument, filter, shown)) {
        if (choice == 0)
            argument = (struct term){.sql = "*"};
        const char *sql = spell(dice, "count(%s%s)%s", choice == 1 ? "DISTINCT " : "", argument.sql, filter);
        add_certain(grouping->core, aggregate_of(sql, &argument, HAS_INTEGER, SUMS_EXACTLY), shown);
    }
}

static const char *draw_keys(struct grouping *grouping)
{
    static const size_t counts[] = {0, 0, 1, 1, 1, 1, 1, 2, 2};
    struct dice *dice = grouping->author->dice;
    const char *keys = one_in(dice, 8) ? draw_determining_key(grouping) : "";

    for (size_t left = *keys != '\0' ? 0 : PICK(dice, counts); left > 0; left--)
        keys = spell_list(dice, keys, ", ", add_key(grouping, draw_any(grouping)));
    return keys;
}

void draw_grouping(struct author *author, struct core *core)
{
    struct dice *dice = author->dice;
    struct grouping grouping = {author, core, core->scope, false};
    bool outermost = core->outermost;

    author_note(author, FEATURE_GROUP);
    core->grouped = true;
    core->scope = (struct relation){.keyed = true};
    core->outermost = outermost && !core->distinct; /* which must know what it compares */
    const char *keys = draw_keys(&grouping);
    bool latest = one_in(dice, 4);
    if (latest)
        draw_latest(&grouping);
    for (size_t left = roll(dice, 3) + !latest; left > 0; left--)
        draw_aggregate(&grouping, !latest);
    core->outermost = outermost;
    if (core->scope.count == 0)
        add_certain(core, (struct term){.sql = "count(*)", .spellings = HAS_INTEGER}, true);
    if (one_in(dice, 5))
        core_add(core, draw_operand(author, &core->scope), CERTAIN, COLLATION_BINARY);
    core->grouping = *keys != '\0' ? spell(dice, " GROUP BY %s", keys) : "";
    if (one_in(dice, 4)) {
        struct term having = author_affords(author, 3) ? draw_lookup(author, &core->scope, true)
                                                       : draw_condition_on_outputs(author, core);
        core->grouping = spell(dice, "%s HAVING %s", core->grouping, having.sql);
    }
}
