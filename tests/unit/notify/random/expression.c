/* Scalar expressions and conditions. */
#include "tests/unit/notify/random/author.h"

#define OF_OPERANDS 0xFFFF

/* In `sql`, $e is an expression, $p a condition, $c a constant, $s a small one and $o a comparison. */
struct form {
    const char *sql;
    unsigned spellings;
    bool inexact; /* in a sum, whatever its operands are */
};

static const struct form expressions[] = {
    {"($e + $e)", HAS_NUMBERS, false},
    {"($e - $s)", HAS_NUMBERS, false},
    {"($e * $s)", HAS_NUMBERS, false},
    {"($e % 2)", HAS_NUMBERS, false},
    {"($e / $e)", HAS_NUMBERS, true},
    {"(- $e)", HAS_NUMBERS, false},
    {"($e & 1)", HAS_INTEGER, false},
    {"round($e)", HAS_WHOLE_REAL, false},
    {"length($e)", HAS_INTEGER, false},
    {"($e || $s)", HAS_TEXTS, true},
    {"lower($e)", HAS_LOWER | HAS_PADDED, true},
    {"upper($e)", HAS_UPPER | HAS_PADDED, true},
    {"substr($e, 1, 1)", HAS_TEXTS, false},
    {"typeof($e)", HAS_LOWER, false},
    {"quote($e)", HAS_TEXTS, true},
    {"trim($e, 'a1')", HAS_TEXTS, true},
    {"replace($e, '1', $s)", HAS_TEXTS, true},
    {"printf('%s|%.1f', $e, $e)", HAS_TEXTS, true},
    {"instr($e, $s)", HAS_INTEGER, false},
    {"('[1, 2.5, 1.0]' ->> (length($e) % 4))", HAS_NUMBERS, false},
    {"(~ $e % 4)", HAS_INTEGER, false},
    {"coalesce($e, $s)", OF_OPERANDS, false},
    {"ifnull($e, $e)", OF_OPERANDS, false},
    {"nullif($e, $c)", OF_OPERANDS, false},
    {"max($e, $e)", OF_OPERANDS, false},
    {"iif($p, $e, $s)", OF_OPERANDS, false},
    {"(CASE $e WHEN $c THEN $s ELSE $e END)", OF_OPERANDS, false},
    {"(CASE WHEN $p THEN $e END)", OF_OPERANDS, false},
    {"$p", HAS_INTEGER, false},
};

static const char *const conditions[] = {
    "($e $o $c)",
    "($e $o $c)",
    "($e $o $e)",
    "($c $o $e)",
    "($e IS NULL)",
    "($e IS DISTINCT FROM $c)",
    "($e NOT GLOB '[a1]')",
    "($e NOTNULL)",
    "($e NOT BETWEEN $c AND $c)",
    "($e IN ($c))",
    "($e IS NOT NULL)",
    "($e IS NOT $c)",
    "($e IS NOT $e)",
    "($e IS $e)",
    "($e NOT IN ($c, $c))",
    "($e IN ($c, $e))",
    "($e NOT LIKE 'a%')",
    "($p OR $p)",
    "($p OR $p)",
    "($p AND $p)",
    "(NOT $p)",
    "($e BETWEEN $c AND $e)",
    "($e IS NOT TRUE)",
    "(($e, $e) >= ($s, $s))",
};
/* These come first above, and hold no further condition. */
#define SIMPLE_CONDITIONS 17

static const char *const comparisons[] = {"=", "<>", "<>", "<", "<=", ">", ">=", ">="};

static struct term expand(struct author *author, const struct relation *scope, const char *form, int depth);

const char *draw_constant(struct author *author, const struct literal *literal)
{
    struct sample_case *trial = author->trial;

    if (author->in_view || trial->parameter_count == MAX_PARAMETERS || !one_in(author->dice, 4))
        return literal->sql;
    trial->parameters[trial->parameter_count++] = literal;
    return spell(author->dice, "?%zu", trial->parameter_count);
}

struct term draw_term(struct author *author, const struct relation *scope)
{
    size_t first = roll(author->dice, scope->count);

    for (size_t i = 0; i < scope->count; i++) {
        if (scope->terms[(first + i) % scope->count].time == NO_TIME)
            return scope->terms[(first + i) % scope->count];
    }
    const struct term *time = &scope->terms[first];
    return (struct term){.sql = spell(author->dice, "unicode(substr(%s, -1))", time->sql),
                         .collation = time->collated ? time->collation : COLLATION_BINARY,
                         .collated = time->collated,
                         .spellings = HAS_INTEGER};
}

/* The same values under another name, which is no longer a key. */
static struct term rename_term(struct term term, const char *sql)
{
    term.sql = sql;
    term.name = NULL;
    term.key_bit = 0;
    term.unique = false;
    return term;
}

struct term term_collate(struct author *author, struct term term, enum collation collation)
{
    term = rename_term(term, spell(author->dice, "(%s COLLATE %s)", term.sql, table_collation_name(collation)));
    term.collation = collation;
    term.collated = true;
    return term;
}

/* CAST and unary plus keep a column's collation. */
static struct term draw_conversion(struct author *author, struct term term)
{
    static const struct {
        const char *type;
        enum affinity affinity;
        unsigned spellings;
    } casts[] = {{"TEXT", AFFINITY_TEXT, HAS_TEXTS},
                 {"INTEGER", AFFINITY_INTEGER, HAS_INTEGER},
                 {"REAL", AFFINITY_REAL, HAS_WHOLE_REAL},
                 {"NUMERIC", AFFINITY_NUMERIC, HAS_NUMBERS}};
    size_t choice = roll(author->dice, COUNT_OF(casts) + 1);

    term.has_affinity = choice < COUNT_OF(casts);
    if (!term.has_affinity)
        return rename_term(term, spell(author->dice, "(+%s)", term.sql));
    term.affinity = casts[choice].affinity;
    term.spellings = casts[choice].spellings;
    term.summing = term.summing == SUMS_EXACTLY ? SUMS_EXACTLY : SUMS_UNKNOWN;
    return rename_term(term, spell(author->dice, "CAST(%s AS %s)", term.sql, casts[choice].type));
}

static struct term draw_expression(struct author *author, const struct relation *scope, int depth)
{
    struct dice *dice = author->dice;

    if (depth <= 0 || !one_in(dice, 3))
        return draw_term(author, scope);
    if (one_in(dice, 3)) {
        struct term term = draw_expression(author, scope, depth - 1);
        return one_in(dice, 2) ? draw_conversion(author, term)
                               : term_collate(author, term, (enum collation)roll(dice, 3));
    }
    const struct form *form = &PICK(dice, expressions);
    struct term term = expand(author, scope, form->sql, depth - 1);
    term.spellings = form->spellings == OF_OPERANDS ? term.spellings : form->spellings;
    term.summing = form->inexact || term.summing != SUMS_EXACTLY ? SUMS_UNKNOWN : SUMS_EXACTLY;
    return term;
}

static struct term draw_test(struct author *author, const struct relation *scope, int depth)
{
    size_t choice = roll(author->dice, depth > 0 ? COUNT_OF(conditions) : SIMPLE_CONDITIONS);
    struct term term = expand(author, scope, conditions[choice], choice < SIMPLE_CONDITIONS ? depth : depth - 1);

    term.spellings = HAS_INTEGER;
    term.summing = SUMS_EXACTLY;
    return term;
}

static struct term draw_part(struct author *author, const struct relation *scope, char letter, int depth)
{
    if (letter == 'e')
        return draw_expression(author, scope, depth);
    if (letter == 'p')
        return draw_test(author, scope, depth);
    if (letter == 'o')
        return (struct term){.sql = PICK(author->dice, comparisons)};
    const struct literal *literal = draw_literal(author->dice, letter == 's' ? SUMS_EXACTLY : SUMS_UNKNOWN);
    return (struct term){.sql = draw_constant(author, literal), .spellings = literal->spellings};
}

static struct term expand(struct author *author, const struct relation *scope, const char *form, int depth)
{
    struct term whole = {.sql = ""};

    for (const char *mark; (mark = strchr(form, '$')) != NULL; form = mark + 2) {
        struct term part = draw_part(author, scope, mark[1], depth);
        whole.sql = spell(author->dice, "%s%.*s%s", whole.sql, (int)(mark - form), form, part.sql);
        whole.spellings |= part.spellings;
        whole.summing = MAX(whole.summing, part.summing);
        if (part.collated && !whole.collated) {
            whole.collation = part.collation;
            whole.collated = true;
        }
    }
    whole.sql = spell(author->dice, "%s%s", whole.sql, form);
    return whole;
}

struct term draw_operand(struct author *author, const struct relation *scope)
{
    return draw_expression(author, scope, 2);
}

struct term draw_condition(struct author *author, const struct relation *scope)
{
    return draw_test(author, scope, 1);
}

const char *draw_indexable(struct author *author, const struct relation *scope)
{
    static const char *const forms[] = {
        "$e = $c",  "$c = $e",  "$e IN ($c, $c, $c)",   "$e IN ($c, $c, $c, $c, $c)", "($e = $c OR $e = $c OR $c = $e)",
        "$e $o $c", "$c $o $e", "$e BETWEEN $c AND $c", "$e > $c AND $e <= $c",       "$e >= $c",
        "$e < $c",  "$e IS $c",
    };
    struct relation column = {.terms = {draw_term(author, scope)}, .count = 1};

    if (one_in(author->dice, 8))
        column.terms[0] = term_collate(author, column.terms[0], (enum collation)roll(author->dice, 3));
    return expand(author, &column, PICK(author->dice, forms), 0).sql;
}

bool term_is_ambiguous(const struct term *term, enum collation collation)
{
    unsigned has = term->spellings;

    return (has & HAS_NUMBERS) == HAS_NUMBERS || (collation == COLLATION_RTRIM && (has & HAS_PADDED) != 0) ||
           (collation == COLLATION_NOCASE && (has & HAS_LOWER) != 0 && (has & HAS_UPPER) != 0);
}

struct term term_settle(struct author *author, struct term term, enum collation collation)
{
    if (!term_is_ambiguous(&term, collation))
        return term;
    const char *form =
        (term.spellings & HAS_NUMBERS) != 0 ? "iif(%1$s < '', %1$s + 0.0, lower(rtrim(%1$s)))" : "lower(rtrim(%1$s))";
    return (struct term){.sql = spell(author->dice, form, term.sql),
                         .collation = term.collated ? term.collation : COLLATION_BINARY,
                         .collated = term.collated,
                         .spellings = HAS_LOWER | HAS_WHOLE_REAL,
                         .summing = term.summing == SUMS_EXACTLY ? SUMS_EXACTLY : SUMS_UNKNOWN};
}
