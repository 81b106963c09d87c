/* IN and EXISTS. */
#include "tests/unit/notify/random/author.h"

/* SQLite 3.40 gives a group's value the affinity of a lookup in place, and then shows the changed value. */
static const char *shield(struct dice *dice, const char *sql)
{
    return spell(dice, "ifnull(%s, NULL)", sql);
}

/* The terms that a subquery can name. A bare name might be one of its own, and an aggregate is none. */
static void keep_reachable(struct dice *dice, const struct relation *scope, bool of_groups, struct relation *outer)
{
    outer->count = 0;
    for (const struct term *term = scope->terms; term < scope->terms + scope->count; term++) {
        if (term->sql[0] != 'x')
            continue;
        outer->terms[outer->count] = *term;
        outer->terms[outer->count++].sql = of_groups ? shield(dice, term->sql) : term->sql;
    }
}

/* Returns FROM and WHERE. */
static const char *draw_body(struct author *author, const struct relation *outer, bool correlated, struct core *core)
{
    struct dice *dice = author->dice;

    draw_from(author, core);
    for (size_t left = correlated && outer->count > 0 ? 1 + one_in(dice, 6) : 0; left > 0; left--)
        core->where = spell_list(dice, core->where, " AND ", draw_equality(author, &core->scope, outer));
    if (correlated && outer->count > 0 && one_in(dice, 8))
        core->where = spell_list(dice, core->where, " AND ", draw_condition(author, outer).sql);
    return spell(dice, "FROM %s%s%s", core->from, *core->where != '\0' ? " WHERE " : "", core->where);
}

/* Returns a SELECT of one column. Only a plain one may be correlated. */
static const char *draw_lookup_select(struct author *author, const struct relation *outer, bool correlated,
                                      struct term *column)
{
    /* The arguments are the column with one spelling, the body, and the column as it is. */
    static const char *const forms[] = {
        "SELECT %1$s %2$s ORDER BY 1 DESC LIMIT 3%3$.0s",
        "SELECT %1$s %2$s GROUP BY %3$s HAVING count(*) > 1",
        "SELECT DISTINCT %1$s %2$s%3$.0s",
        "SELECT max(%1$s) %2$s%3$.0s",
    };
    struct core core = {0};
    const char *body = draw_body(author, outer, correlated, &core);

    *column = draw_operand(author, &core.scope);
    if (correlated || !one_in(author->dice, 3))
        return spell(author->dice, "SELECT %s %s", column->sql, body);
    size_t form = roll(author->dice, COUNT_OF(forms));
    author_note(author, form == 0 ? FEATURE_TOP : FEATURE_GROUP);
    author->trial->chooses_spelling |= term_is_ambiguous(column, column->collation);
    return spell(author->dice, forms[form], term_settle(author, *column, column->collation).sql, body, column->sql);
}

const char *draw_row_lookup(struct author *author, const struct relation *scope)
{
    struct core core = {0};
    const char *body = draw_body(author, scope, false, &core);
    const char *terms[4];

    author_note(author, FEATURE_LOOKUP);
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        terms[i] = draw_operand(author, i < 2 ? scope : &core.scope).sql;
    return spell(author->dice, "(%s, %s) IN (SELECT %s, %s %s)", terms[0], terms[1], terms[2], terms[3], body);
}

struct term draw_lookup(struct author *author, const struct relation *scope, bool of_groups)
{
    struct dice *dice = author->dice;
    const char *negation = one_in(dice, 3) ? "NOT " : "";
    bool exists = one_in(dice, 2);
    struct term term = {.spellings = HAS_INTEGER};
    struct term column;
    struct relation outer;

    author_note(author, FEATURE_LOOKUP);
    keep_reachable(dice, scope, of_groups, &outer);
    const char *select = draw_lookup_select(author, &outer, exists ? !one_in(dice, 6) : one_in(dice, 3), &column);
    if (exists) {
        term.sql = spell(dice, "(%sEXISTS (%s))", negation, select);
        return term;
    }
    struct term operand = draw_operand(author, scope);
    bool converted = of_groups && (column.has_affinity || operand.has_affinity);
    const char *left = converted ? shield(dice, operand.sql) : operand.sql;
    term.sql = spell(dice, "(%s %sIN (%s))", left, negation, select);
    return term;
}
