/* FROM and WHERE: sources, joins and conditions. */
#include "tests/unit/notify/random/author.h"

#define MAX_SOURCES 4

static void draw_table_source(struct author *author, struct relation *source)
{
    size_t table = roll(author->dice, TABLE_COUNT);

    author->trial->tables |= 1U << table;
    *source = author->schema->tables[table].relation;
}

static const char *column_list(struct dice *dice, const struct relation *source)
{
    const char *names = "";

    for (size_t i = 0; i < source->count; i++)
        names = spell_list(dice, names, ", ", source->terms[i].name);
    return one_in(dice, 4) ? spell(dice, "(%s)", names) : "";
}

static void draw_view(struct author *author, struct relation *source)
{
    struct dice *dice = author->dice;
    bool in_view = author->in_view;

    author_note(author, FEATURE_VIEW);
    author->in_view = true;
    draw_subquery(author, source, true);
    author->in_view = in_view;
    const char *name = spell(dice, "v%llu_%d", (unsigned long long)author->number, author->names++);
    author->trial->views =
        spell(dice, "%sCREATE VIEW %s%s AS %s;\n", author->trial->views, name, column_list(dice, source), source->sql);
    source->sql = name;
}

static void draw_cte(struct author *author, struct relation *source)
{
    static const char *const hints[] = {"", "", "", "MATERIALIZED ", "NOT MATERIALIZED "};
    struct dice *dice = author->dice;

    author_note(author, FEATURE_CTE);
    draw_subquery(author, source, one_in(dice, 3));
    const char *name = spell(dice, "w%d", author->names++);
    const char *columns = column_list(dice, source);
    const char *cte = spell(dice, "%s%s AS %s(%s)", name, columns, PICK(dice, hints), source->sql);
    author->ctes = spell_list(dice, author->ctes, ", ", cte);
    source->sql = name;
}

static void draw_source(struct author *author, struct relation *source)
{
    if (author->owes_rerun && (author->budget <= 0 || one_in(author->dice, 2))) {
        draw_rerun(author, source);
        source->sql = spell(author->dice, "(%s)", source->sql);
    } else if (!author_affords(author, 3)) {
        draw_table_source(author, source);
    } else if (one_in(author->dice, 4)) {
        draw_view(author, source);
    } else if (one_in(author->dice, 3)) {
        draw_cte(author, source);
    } else {
        author_note(author, FEATURE_SUBQUERY);
        draw_subquery(author, source, one_in(author->dice, 2));
        source->sql = spell(author->dice, "(%s)", source->sql);
    }
}

/* Gives the source an alias, and its columns their SQL. */
static void name_source(struct author *author, struct relation *source, bool qualified)
{
    struct dice *dice = author->dice;
    int number = author->names++;

    for (size_t i = 0; i < source->count; i++) {
        const char *name = source->terms[i].name;
        source->terms[i].sql = qualified ? spell(dice, "x%d.%s", number, name) : name;
    }
    if (qualified)
        source->sql = spell(dice, "%s%s x%d", source->sql, one_in(dice, 4) ? " AS" : "", number);
}

const char *draw_equality(struct author *author, const struct relation *left, const struct relation *right)
{
    const char *a = draw_operand(author, left).sql;
    const char *b = draw_operand(author, right).sql;

    if (one_in(author->dice, 20)) {
        a = spell(author->dice, "(%s, %s)", a, draw_operand(author, left).sql);
        b = spell(author->dice, "(%s, %s)", b, draw_operand(author, right).sql);
    }
    return one_in(author->dice, 2) ? spell(author->dice, "%s = %s", a, b) : spell(author->dice, "%s = %s", b, a);
}

static bool shares_name(const struct relation *scope, size_t count, const struct term *term)
{
    for (size_t i = 0; i < count; i++) {
        if (!scope->terms[i].unstarred && strcmp(scope->terms[i].name, term->name) == 0)
            return true;
    }
    return false;
}

enum pairing { PAIR_ON, PAIR_USING, PAIR_NATURAL };

static void widen_scope(struct relation *scope, const struct relation *source, enum pairing pairing)
{
    size_t left_count = scope->count;
    int shift = scope->key == 0 ? 0 : 64 - __builtin_clzll(scope->key);

    for (size_t i = 0; i < source->count; i++) {
        struct term *term = &scope->terms[scope->count++];
        *term = source->terms[i];
        term->key_bit <<= shift;
        term->unstarred |= (pairing == PAIR_USING && strcmp(term->name, "a") == 0) ||
                           (pairing == PAIR_NATURAL && shares_name(scope, left_count, term));
    }
    for (size_t i = 0; i < scope->count; i++)
        scope->terms[i].unique = false;
    scope->key |= source->key << shift;
    scope->keyed &= source->keyed;
}

static void add_condition(struct author *author, struct core *core, const char *condition)
{
    if (condition != NULL)
        core->where = spell_list(author->dice, core->where, " AND ", condition);
}

static void draw_join(struct author *author, struct core *core, const struct relation *source)
{
    static const char *const in_where[] = {",", ",", " CROSS JOIN", " JOIN"};
    static const char *const inner[] = {"JOIN", "JOIN", "INNER JOIN", "CROSS JOIN"};
    struct dice *dice = author->dice;
    bool left = one_in(dice, 3);
    const char *join = left ? (one_in(dice, 4) ? "LEFT OUTER JOIN" : "LEFT JOIN") : PICK(dice, inner);
    enum pairing pairing = one_in(dice, 5) ? (enum pairing)(PAIR_USING + roll(dice, 2)) : PAIR_ON;

    author_note(author, FEATURE_JOIN);
    if (left)
        author_note(author, FEATURE_LEFT_JOIN);
    if (pairing != PAIR_ON) {
        widen_scope(&core->scope, source, pairing);
        core->from = spell(dice, pairing == PAIR_USING ? "%s %s %s USING (a)" : "%s NATURAL %s %s", core->from, join,
                           source->sql);
        return;
    }
    const char *on = draw_equality(author, &core->scope, source);
    if (one_in(dice, 10))
        on = spell_list(dice, on, " AND ", draw_equality(author, &core->scope, source));
    widen_scope(&core->scope, source, pairing);
    if (one_in(dice, 3))
        on = spell_list(dice, on, " AND ", draw_condition(author, one_in(dice, 2) ? source : &core->scope).sql);
    if (!left && one_in(dice, 3)) {
        core->from = spell(dice, "%s%s %s", core->from, PICK(dice, in_where), source->sql);
        add_condition(author, core, on);
    } else {
        core->from = spell(dice, "%s %s %s ON %s", core->from, join, source->sql, on);
    }
}

static void draw_where(struct author *author, struct core *core)
{
    struct dice *dice = author->dice;
    const struct relation *scope = &core->scope;

    if (one_in(dice, 4))
        add_condition(author, core, draw_indexable(author, scope));
    if (one_in(dice, 7))
        add_condition(author, core, draw_time_bound(author, scope));
    if (one_in(dice, 6))
        add_condition(author, core, draw_condition(author, scope).sql);
    if (one_in(dice, 20))
        add_condition(author, core, draw_indexable(author, scope));
    if (author_affords(author, 60))
        add_condition(author, core, draw_row_lookup(author, scope));
    while (author_affords(author, 5)) {
        const char *lookup = draw_lookup(author, scope, false).sql;
        if (one_in(dice, 4))
            lookup = spell(dice, "(%s OR %s)", lookup, draw_condition(author, scope).sql);
        add_condition(author, core, lookup);
    }
}

void draw_from(struct author *author, struct core *core)
{
    struct relation source;
    size_t joins = 0;

    while (joins < MAX_SOURCES - 1 && author_affords(author, joins == 0 ? 2 : 3))
        joins++;
    draw_source(author, &source);
    core->scope = source;
    /* Elsewhere a bare name could be taken for the alias of a result column. */
    name_source(author, &core->scope, !core->outermost || joins > 0 || one_in(author->dice, 2));
    core->from = core->scope.sql;
    core->where = core->grouping = "";
    for (size_t i = 0; i < joins; i++) {
        if (!one_in(author->dice, 6))
            draw_source(author, &source);
        struct relation named = source;
        name_source(author, &named, true);
        draw_join(author, core, &named);
    }
    draw_where(author, core);
}
