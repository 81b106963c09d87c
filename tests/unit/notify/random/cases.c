/* The cases of a round: their queries, when their clients come and go, and what they count as. */
#include "tests/unit/notify/random/round.h"

#define MAX_ATTEMPTS 4

/* Many random conditions match nothing, so a query without rows at the start is most often drawn again. */
static void draw_query(struct round *round, struct dice *dice, struct random_case *one)
{
    for (uint64_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        sqlite3_finalize(one->reference);
        draw_trial((struct dice){{random_next(&dice->random)}, dice->arena}, &round->schema,
                   one->number * MAX_ATTEMPTS + attempt, &one->trial);
        oracle_run(&round->oracle, one->trial.views);
        one->reference = oracle_prepare(&round->oracle, one->trial.reference, &one->trial);
        struct batch *rows = oracle_answer(one->reference);
        bool has_rows = rows != NULL && rows->row_count > one->trial.offset;
        batch_release(rows);
        if (has_rows || one_in(dice, 10))
            return;
    }
}

static void list_parameters(struct round *round, struct random_case *one)
{
    /* Those of expressions that were drawn and not used may be missing at the end. */
    sqlite3_stmt *query = oracle_prepare(&round->oracle, one->trial.sql, NULL);
    uint32_t count = (uint32_t)sqlite3_bind_parameter_count(query);

    sqlite3_finalize(query);
    if (count == 0)
        return;
    REQUIRE((one->parameters = batch_new(count)) != NULL);
    for (uint32_t i = 0; i < count; i++)
        batch_put(one->parameters, one->trial.parameters[i]->value);
    batch_end_row(one->parameters, 0, 1);
}

static void draw_case(struct round *round, uint64_t number, struct random_case *one)
{
    struct dice dice = {{hash_integer(round->seed) + 2 * hash_integer(number) + 1}, &round->arena};
    bool late_joiner = one_in(&dice, 4);

    one->number = number;
    one->every_ms = one_in(&dice, 40) ? 1 : 0;
    one->followers[0].opening_step = one_in(&dice, 2) ? 0 : roll(&dice, ROUND_STEPS / 3);
    one->followers[1].opening_step =
        late_joiner ? one->followers[0].opening_step + roll(&dice, ROUND_STEPS / 2) : SIZE_MAX;
    one->leaving_step =
        late_joiner && one_in(&dice, 2) ? one->followers[1].opening_step + 1 + roll(&dice, 3) : SIZE_MAX;
    draw_query(round, &dice, one);
    list_parameters(round, one);
}

void draw_cases(struct round *round, uint64_t first, size_t count)
{
    struct fixture *fixture = &round->watching->fixture;
    const char *views = "SELECT 1 WHERE 0;";

    for (round->case_count = 0; round->case_count < count; round->case_count++) {
        struct random_case *one = &round->cases[round->case_count];
        draw_case(round, first + round->case_count, one);
        views = spell(&round->dice, "%s%s", one->trial.views, views);
    }
    REQUIRE(EXPECT_TEXT(fixture_sql(fixture, "%s", views), "", views));
}

void give_up_case(struct round *round, struct random_case *one)
{
    one->ended = true;
    round->tally->given_up++;
}

void finish_case(struct random_case *one, struct tally *tally)
{
    unsigned features = one->trial.features;

    if (!one->incremental)
        features &= 1U << FEATURE_RERUN | 1U << FEATURE_MAY_RERUN;
    tally->cases++;
    tally->changed += one->changed;
    tally->incremental += one->incremental && !one->ended;
    for (size_t i = 0; i < FEATURE_COUNT && !one->ended; i++)
        tally->by_feature[i] += features >> i & 1;
    sqlite3_finalize(one->reference);
    batch_release(one->parameters);
    for (size_t i = 0; i < MAX_MOMENTS; i++)
        batch_release(one->answers[i]);
    for (size_t i = 0; i < COUNT_OF(one->followers); i++)
        batch_release(one->followers[i].rows);
}
