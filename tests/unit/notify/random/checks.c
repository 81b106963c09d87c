/* What is asserted of a case after each push, and whenever its collection is current. */
#include "tests/unit/notify/random/judge.h"
#include "tests/unit/notify/random/round.h"

#define CLOCK_PATIENCE_NS (20 * NS_PER_SECOND)

static struct batch *read_copy(const struct copy *copy)
{
    struct batch *rows = batch_new(copy->column_count);

    REQUIRE(rows != NULL);
    for (size_t row = 0; row < copy->count; row++) {
        for (uint32_t column = 0; column < copy->column_count; column++)
            batch_put(rows, copy->rows[row].values[column]);
        batch_end_row(rows, (int64_t)copy->rows[row].id, 1);
    }
    return rows;
}

static void check_answer(struct round *round, struct random_case *one, const struct batch *rows, size_t moment)
{
    const char *fault = one->answers[moment] == NULL ? "a push is older than its collection"
                                                     : judge_answer(&one->trial, rows, one->answers[moment]);

    if (fault != NULL)
        report_failure(round, one, fault, one->answers[moment] ? rows : NULL, moment);
}

static const char *judge_protocol(const struct trial *trial, const struct copy *copy)
{
    if (copy->fault != NULL)
        return copy->fault;
    if (copy->resets > 1)
        return "there was a second reset";
    return copy->ordered != (trial->sort_count > 0) ? "`ordered` is wrong" : NULL;
}

void check_push(void *context, uint64_t tag)
{
    struct round *round = context;
    struct random_case *one = &round->cases[tag / 2];
    struct follower *follower = &one->followers[tag % 2];
    const struct copy *copy = &round->watching->copies[tag];
    const char *fault = judge_protocol(&one->trial, copy);
    size_t moment = round->moment_count - 1;

    if (one->ended)
        return;
    struct batch *rows = read_copy(copy);
    while (round->moments[moment].seq > copy->seq)
        moment--;
    /* A late joiner starts from what the collection holds, which may be behind the clock until it settles. */
    if (fault == NULL && (follower->rows != NULL || tag % 2 == 0 || !one->trial.reads_clock))
        check_answer(round, one, rows, moment);
    if (fault == NULL && !one->ended && follower->rows != NULL)
        fault = judge_push(&one->trial, subscriber_inspect(round->watching->subscriber, tag).incremental,
                           follower->rows, rows);
    if (fault != NULL)
        report_failure(round, one, fault, NULL, 0);
    one->changed |= follower->rows != NULL;
    round->tally->pushes++;
    batch_release(follower->rows);
    follower->rows = rows;
}

static const char *judge_plan(struct round *round, struct random_case *one, struct collection_status status)
{
    const struct trial *trial = &one->trial;

    (void)round;
    one->incremental = status.incremental;
    if (trial_has(trial, FEATURE_RERUN))
        return status.incremental ? "it should be a rerun" : NULL;
    return NULL;
}

static void await_clock(struct round *round, struct random_case *one, const struct follower *follower)
{
    int64_t deadline_ns = clock_steady_ns() + CLOCK_PATIENCE_NS;

    while (!one->ended && clock_steady_ns() < deadline_ns &&
           judge_answer(&one->trial, follower->rows, one->answers[round->moment_count - 1]) != NULL) {
        watching_wait(round->watching);
        watching_settle(round->watching);
    }
}

static void check_follower(struct round *round, struct random_case *one, size_t index, bool finally)
{
    const struct follower *follower = &one->followers[index];
    uint64_t tag = round_tag(round, one, index);
    const struct copy *copy = &round->watching->copies[tag];
    const char *fault = judge_protocol(&one->trial, copy);

    if (copy->error.code != ERROR_NONE)
        fault = spell(&round->dice, "it ended: %s", copy->error.message);
    else if (follower->rows == NULL || copy->unfinished)
        fault = "a push is missing";
    else if (fault == NULL)
        fault = judge_plan(round, one, subscriber_inspect(round->watching->subscriber, tag));
    if (fault != NULL) {
        report_failure(round, one, fault, NULL, 0);
        return;
    }
    bool lags = one->trial.reads_clock && !one->incremental;
    if (lags && finally)
        await_clock(round, one, follower);
    if (!one->ended && (!lags || finally))
        check_answer(round, one, follower->rows, round->moment_count - 1);
}

void check_settled(struct round *round, bool finally)
{
    for (struct random_case *one = round->cases; one < round->cases + round->case_count; one++) {
        for (size_t i = 0; i < COUNT_OF(one->followers); i++) {
            if (!one->ended && one->followers[i].open)
                check_follower(round, one, i, finally);
        }
    }
}
