/* One SELECT's result columns, DISTINCT, and the arms of UNION ALL. */
#include "tests/unit/notify/random/author.h"

void core_add(struct core *core, struct term term, enum certainty certainty, enum collation equal_under)
{
    core->outputs[core->count++] = (struct output){term, certainty, .equal_under = equal_under};
}

void core_witness(struct author *author, struct core *core, size_t count, const char *arguments, const char *filter)
{
    core->witnesses[core->witness_count++] = (struct witness){
        ((UINT64_C(1) << count) - 1) << (core->count - count),
        spell(author->dice, "witness(%s)%s", arguments, filter),
    };
}

struct term draw_condition_on_outputs(struct author *author, const struct core *core)
{
    size_t column = roll(author->dice, core->count);
    struct relation alias = {.terms = {core->outputs[column].term}, .count = 1};

    if (!core->outermost || core->star || core->outputs_may_change || core->outputs[column].certainty != CERTAIN ||
        one_in(author->dice, 2))
        return draw_condition(author, &core->scope);
    alias.terms[0].sql = core_column_name(author->dice, core, column);
    return draw_condition(author, &alias);
}

static struct term draw_output(struct author *author, const struct relation *scope)
{
    if (author_affords(author, 20))
        return draw_lookup(author, scope, false);
    return one_in(author->dice, 4) ? scope->terms[roll(author->dice, scope->count)] : draw_operand(author, scope);
}

static void draw_outputs(struct author *author, struct core *core)
{
    const struct relation *scope = &core->scope;
    bool star = core->outermost && !core->distinct && one_in(author->dice, 6);
    bool with_key = !core->distinct && one_in(author->dice, 2);

    core->star = star;
    for (size_t i = 0; i < scope->count && (star || core->count < 5); i++) {
        if (star ? !scope->terms[i].unstarred : with_key && scope->terms[i].key_bit != 0)
            core_add(core, scope->terms[i], CERTAIN, COLLATION_BINARY);
    }
    for (size_t left = star ? 0 : 1 + roll(author->dice, core->distinct ? 2 : 3); left > 0; left--)
        core_add(core, draw_output(author, scope), CERTAIN, COLLATION_BINARY);
    if (one_in(author->dice, 15))
        core->where = spell_list(author->dice, core->where, " AND ", draw_condition_on_outputs(author, core).sql);
}

static void make_distinct(struct author *author, struct core *core)
{
    author_note(author, FEATURE_DISTINCT);
    core->scope.keyed = false;
    for (size_t i = 0; i < core->count; i++) {
        struct output *output = &core->outputs[i];
        /* ORDER BY works a lookup out again, and the group then carries that beside its key. */
        author->trial->chooses_spelling |= strstr(output->term.sql, "SELECT") != NULL;
        if (!term_is_ambiguous(&output->term, output->term.collation))
            continue;
        if (core->outermost && !core->grouped) {
            author->trial->chooses_spelling = true;
            *output = (struct output){output->term, ANY_SPELLING, .equal_under = output->term.collation};
            core->witnesses[core->witness_count++] =
                (struct witness){UINT64_C(1) << i, spell(author->dice, "witness(%s)", output->term.sql)};
        } else {
            output->term = term_settle(author, output->term, output->term.collation);
        }
    }
}

/* SQLite turns 1.0 into 1 if it stores a subquery's NUMERIC column, and not if it passes the rows straight on. */
static void keep_whole_reals(struct author *author, struct core *core)
{
    for (size_t i = 0; i < core->count; i++) {
        struct term *term = &core->outputs[i].term;
        if (term->has_affinity && term->affinity == AFFINITY_NUMERIC && (term->spellings & HAS_WHOLE_REAL) != 0) {
            term->sql = spell(author->dice, "(+%s)", term->sql);
            term->has_affinity = false;
        }
    }
}

static void draw_any_core(struct author *author, struct core *core, bool outermost, bool arm)
{
    *core = (struct core){.outermost = outermost, .distinct = one_in(author->dice, 7)};
    core->outputs_may_change = arm || core->distinct;
    draw_from(author, core);
    if (roll(author->dice, 10) < (core->outputs_may_change ? 2 : 4))
        draw_grouping(author, core);
    else
        draw_outputs(author, core);
}

void draw_core(struct author *author, struct core *core, bool outermost)
{
    draw_any_core(author, core, outermost, false);
    if (core->distinct)
        make_distinct(author, core);
    if (!outermost)
        keep_whole_reals(author, core);
}

const char *core_spell(struct author *author, const struct core *core, bool as_reference)
{
    struct dice *dice = author->dice;
    bool by_groups = as_reference && core->distinct && core->witness_count > 0;
    const char *columns = "";
    const char *grouping = core->grouping;

    for (size_t i = 0; i < core->count; i++) {
        const char *column = spell(dice, "%s AS %s", core->outputs[i].term.sql, core_column_name(dice, core, i));
        columns = spell_list(dice, columns, ", ", column);
        if (by_groups)
            grouping = spell(dice, "%s%s%zu", grouping, i == 0 ? " GROUP BY " : ", ", i + 1);
    }
    for (size_t i = 0; as_reference && i < core->witness_count; i++)
        columns = spell_list(dice, columns, ", ", core->witnesses[i].sql);
    return spell(dice, "SELECT %s%s FROM %s%s%s%s", core->distinct && !by_groups ? "DISTINCT " : "",
                 core->star && !as_reference ? "*" : columns, core->from, *core->where != '\0' ? " WHERE " : "",
                 core->where, grouping);
}

const char *core_column_name(struct dice *dice, const struct core *core, size_t column)
{
    return core->outermost ? spell(dice, "r%zu", column) : column == 0 ? "a" : spell(dice, "c%zu", column);
}

static bool same_affinity(const struct term *a, const struct term *b)
{
    return a->has_affinity == b->has_affinity && (!a->has_affinity || a->affinity == b->affinity);
}

/* Gives a column of a later arm the affinity that it has in the first. */
static void conform_affinity(struct author *author, struct core *arm, size_t column, const struct term *model)
{
    static const char *const types[] = {"BLOB", "TEXT", "INTEGER", "INTEGER", "REAL"};
    struct term *term = &arm->outputs[column].term;
    bool replaceable = !arm->grouped && strstr(term->sql, "SELECT") == NULL; /* its plan is expected already */

    for (size_t i = 0; replaceable && i < arm->scope.count; i++) {
        const struct term *other = &arm->scope.terms[i];
        if (!same_affinity(term, model) && same_affinity(other, model) && other->time == model->time)
            *term = *other;
    }
    if (!same_affinity(term, model)) {
        term->sql = model->has_affinity ? spell(author->dice, "CAST(%s AS %s)", term->sql, types[model->affinity])
                                        : spell(author->dice, "(+%s)", term->sql);
        term->spellings = HAS_ALL;
        term->summing = term->summing == SUMS_EXACTLY ? SUMS_EXACTLY : SUMS_UNKNOWN;
    }
}

/* Gives a column the first arm's collation: by name in all arms, or in none. */
static void conform_collation(struct author *author, struct core *arms, size_t arm_count, size_t column)
{
    struct term model = arms[0].outputs[column].term;
    bool alike = true;

    for (size_t i = 0; i < arm_count; i++) {
        const struct term *term = &arms[i].outputs[column].term;
        alike = alike && term->collation == model.collation && term->collated == model.collated;
    }
    for (size_t i = 0; !alike && i < arm_count; i++)
        arms[i].outputs[column].term = term_collate(author, arms[i].outputs[column].term, model.collation);
}

/* ORDER BY takes the first collation that any arm has, and finds it in `equal_under`. */
static void merge_output(struct output *output, const struct term *term, bool conformed)
{
    struct term *merged = &output->term;

    if (!output->has_order && (term->has_collation || term->collated)) {
        output->equal_under = term->collation;
        output->has_order = true;
    }
    merged->spellings |= conformed ? term->spellings : HAS_ALL;
    merged->summing = MAX(merged->summing, term->summing);
    merged->time = merged->time == NO_TIME || term->time == TIME_TEXT ? term->time : merged->time;
    merged->key_bit = 0;
    merged->unique = false;
}

static const char *spell_arm(struct author *author, struct core *arm)
{
    for (size_t i = 0; i < arm->count; i++)
        arm->distinct &= !term_is_ambiguous(&arm->outputs[i].term, arm->outputs[i].term.collation);
    if (arm->distinct)
        author_note(author, FEATURE_DISTINCT);
    return core_spell(author, arm, false);
}

const char *draw_union(struct author *author, struct core *merged, bool conformed)
{
    struct core *arms = ARENA_NEW(author->dice->arena, struct core, 3);
    size_t arm_count = author_affords(author, 4) ? 3 : 2;
    size_t width = 0;
    const char *sql = "";

    author_note(author, FEATURE_UNION);
    for (size_t i = 0; i < arm_count; i++) {
        draw_any_core(author, &arms[i], false, true);
        width = MAX(width, arms[i].count);
    }
    for (struct core *arm = arms; arm < arms + arm_count; arm++) {
        while (arm->count < width)
            core_add(arm, draw_operand(author, &arm->scope), CERTAIN, COLLATION_BINARY);
        keep_whole_reals(author, arm);
        for (size_t i = 0; conformed && i < width; i++)
            conform_affinity(author, arm, i, &arms[0].outputs[i].term);
    }
    for (size_t i = 0; conformed && i < width; i++)
        conform_collation(author, arms, arm_count, i);
    *merged = arms[0];
    for (struct core *arm = arms; arm < arms + arm_count; arm++) {
        for (size_t i = 0; i < width; i++)
            merge_output(&merged->outputs[i], &arm->outputs[i].term, conformed);
        sql = spell_list(author->dice, sql, " UNION ALL ", spell_arm(author, arm));
    }
    merged->compound = true;
    merged->scope.keyed = false;
    return sql;
}
