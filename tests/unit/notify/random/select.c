/* Whole SELECTs, with WITH, ORDER BY and LIMIT. */
#include "tests/unit/notify/random/author.h"

static const char *draw_direction(struct dice *dice)
{
    static const char *const directions[] = {"",
                                             "",
                                             "",
                                             " ASC",
                                             " DESC",
                                             " DESC",
                                             " DESC",
                                             " NULLS LAST",
                                             " DESC NULLS FIRST",
                                             " NULLS FIRST",
                                             " DESC NULLS LAST"};

    return PICK(dice, directions);
}

/* Returns the index of an output, which is a new one if the sort is by something that is not shown. */
static size_t draw_sort_column(struct author *author, struct core *core, size_t visible)
{
    struct dice *dice = author->dice;
    size_t column = roll(dice, visible);
    enum certainty certainty = core->outputs[column].certainty;

    if (core->distinct || core->compound || (certainty <= ANY_SPELLING && !one_in(dice, 3)))
        return column;
    core_add(core,
             one_in(dice, 2) ? core->scope.terms[roll(dice, core->scope.count)] : draw_operand(author, &core->scope),
             CERTAIN, COLLATION_BINARY);
    return core->count - 1;
}

static const char *draw_sort(struct author *author, struct core *core, size_t visible, struct sort_term *sort)
{
    struct dice *dice = author->dice;
    size_t column = draw_sort_column(author, core, visible);
    const struct output *output = &core->outputs[column];
    const char *name = output->term.sql;
    enum collation usual = core->compound ? output->equal_under : output->term.collation;

    *sort = (struct sort_term){column, usual};
    if (column < visible && (core->compound || one_in(dice, 2)))
        name = core->star || one_in(dice, 2) ? spell(dice, "%zu", column + 1) : core_column_name(dice, core, column);
    if (output->certainty == ANY_SPELLING)
        sort->collation = output->equal_under;
    else if (one_in(dice, 6))
        sort->collation = (enum collation)roll(dice, 3);
    if (sort->collation != usual)
        name = spell(dice, "%s COLLATE %s", name, table_collation_name(sort->collation));
    return spell(dice, "%s%s", name, draw_direction(dice));
}

/* Leaves the core with outputs for the terms that are not shown. */
static const char *draw_order(struct author *author, struct core *core, struct sort_term *sorts, size_t *sort_count)
{
    size_t visible = core->count;
    const char *order = "";

    *sort_count = one_in(author->dice, 2) ? 1 : 1 + roll(author->dice, MAX_SORTS - 1);
    for (size_t i = 0; i < *sort_count; i++)
        order = spell_list(author->dice, order, ", ", draw_sort(author, core, visible, &sorts[i]));
    return spell(author->dice, " ORDER BY %s", order);
}

static const char *draw_limit(struct author *author, size_t *limit, size_t *offset)
{
    static const size_t limits[] = {1, 1, 2, 2, 3, 3, 3, 4, 5, 5, 8, 20};
    struct dice *dice = author->dice;

    author_note(author, FEATURE_TOP);
    *limit = one_in(dice, 50) ? 0 : PICK(dice, limits);
    *offset = one_in(dice, 3) ? 1 + roll(dice, 3) : 0;
    struct literal *count = ARENA_NEW(dice->arena, struct literal, 1);
    *count = (struct literal){.sql = spell(dice, "%zu", *limit), .value = value_integer((int64_t)*limit)};
    if (*offset == 0)
        return spell(dice, " LIMIT %s", draw_constant(author, count));
    if (one_in(dice, 10)) {
        *limit = SIZE_MAX;
        return spell(dice, " LIMIT -1 OFFSET %zu", *offset);
    }
    return spell(dice, one_in(dice, 5) ? " LIMIT %2$zu, %1$zu" : " LIMIT %1$zu OFFSET %2$zu", *limit, *offset);
}

/* Further terms, after which only rows that look the same are tied. NULL if there are none such. */
static const char *break_ties(struct author *author, const struct core *core)
{
    const char *terms = "";

    for (size_t i = 0; !core->distinct && !core->compound && i < core->scope.count; i++) {
        if (core->scope.terms[i].unique)
            return spell(author->dice, ", %s%s", core->scope.terms[i].sql, draw_direction(author->dice));
    }
    for (size_t i = 0; i < core->count; i++) {
        const struct term *term = &core->outputs[i].term;
        terms = spell(author->dice, "%s, %zu COLLATE BINARY", terms, i + 1);
        if (!term_is_ambiguous(term, COLLATION_BINARY))
            continue;
        if (core->compound)
            return NULL;
        terms = spell(author->dice, "%s, typeof(%s)", terms, term->sql);
    }
    return terms;
}

static const char *draw_inner_order(struct author *author, struct core *core)
{
    struct sort_term sorts[MAX_SORTS];
    size_t visible = core->count;
    size_t sort_count, limit, offset;
    const char *order = draw_order(author, core, sorts, &sort_count);

    core->count = visible;
    const char *ties = break_ties(author, core);
    if (ties == NULL || one_in(author->dice, 8))
        return order;
    return spell(author->dice, "%s%s%s", order, ties, draw_limit(author, &limit, &offset));
}

/* The columns that hold the key, if the outputs have all of it. */
static bool find_key(const struct core *core, uint64_t *columns)
{
    uint64_t found = 0;

    *columns = 0;
    for (size_t i = 0; i < core->count; i++) {
        found |= core->outputs[i].term.key_bit;
        *columns |= (uint64_t)(core->outputs[i].term.key_bit != 0) << i;
    }
    return core->scope.keyed && found == core->scope.key;
}

static void describe_outputs(struct dice *dice, const struct core *core, struct relation *relation)
{
    uint64_t columns;

    relation->keyed = find_key(core, &columns);
    relation->key = relation->keyed ? core->scope.key : 0;
    relation->count = core->count;
    for (size_t i = 0; i < core->count; i++) {
        struct term *term = &relation->terms[i];
        *term = core->outputs[i].term;
        term->name = core_column_name(dice, core, i);
        term->key_bit &= relation->key;
        term->has_collation = true;
        term->collated = term->unstarred = false;
    }
}

static const char *spell_with(struct author *author)
{
    return *author->ctes != '\0' ? spell(author->dice, "WITH %s ", author->ctes) : "";
}

void draw_subquery(struct author *author, struct relation *relation, bool own_ctes)
{
    const char *outer_ctes = author->ctes;
    struct core core;
    const char *sql;

    author->ctes = own_ctes ? "" : outer_ctes;
    if (one_in(author->dice, 5)) {
        bool conformed = !one_in(author->dice, 8);
        if (!conformed)
            author_note(author, FEATURE_MAY_RERUN);
        sql = draw_union(author, &core, conformed);
    } else {
        draw_core(author, &core, false);
        sql = core_spell(author, &core, false);
    }
    const char *order = one_in(author->dice, 3) ? draw_inner_order(author, &core) : "";
    describe_outputs(author->dice, &core, relation);
    relation->sql = spell(author->dice, "%s%s%s", own_ctes ? spell_with(author) : "", sql, order);
    author->ctes = own_ctes ? outer_ctes : author->ctes;
}

static void draw_outermost(struct author *author)
{
    struct sample_case *trial = author->trial;
    struct dice *dice = author->dice;
    struct core core;
    const char *compound = author_affords(author, 8) ? draw_union(author, &core, one_in(dice, 4)) : NULL;

    if (compound == NULL)
        draw_core(author, &core, true);
    const char *sql = compound ? compound : core_spell(author, &core, false);
    trial->visible = core.count;
    trial->keyed = find_key(&core, &trial->key_columns);
    trial->keyed_by_group = core.grouped;
    const char *order = one_in(dice, 2) ? draw_order(author, &core, trial->sorts, &trial->sort_count) : "";
    if (*order != '\0')
        author_note(author, FEATURE_ORDER);
    const char *limit = one_in(dice, *order != '\0' ? 2 : 40) ? draw_limit(author, &trial->limit, &trial->offset) : "";
    if (*limit != '\0' && *order == '\0')
        author_note(author, FEATURE_MAY_RERUN); /* unless its one source has an order */
    trial->sql = spell(dice, "%s%s%s%s", spell_with(author), sql, order, limit);
    trial->reference =
        spell(dice, "%s%s%s", spell_with(author), compound ? compound : core_spell(author, &core, true), order);
    trial->output_count = core.count;
    trial->witness_count = core.witness_count;
    memcpy(trial->outputs, core.outputs, sizeof core.outputs);
    memcpy(trial->witnesses, core.witnesses, sizeof core.witnesses);
}

void draw_trial(struct dice dice, const struct schema *schema, uint64_t number, struct sample_case *trial)
{
    static const int budgets[] = {0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5};
    struct author author = {.dice = &dice, .schema = schema, .trial = trial, .number = number, .ctes = ""};

    *trial = (struct sample_case){.views = "", .limit = SIZE_MAX};
    author.budget = PICK(&dice, budgets);
    author.owes_rerun = one_in(&dice, 25);
    draw_outermost(&author);
    if (strchr(trial->sql, '?') != NULL)
        author_note(&author, FEATURE_PARAMETER);
}
