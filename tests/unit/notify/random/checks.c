/* What is asserted of a case after each push, and whenever its collection is current. */
#include "notify/plan/plan.h"
#include "tests/unit/notify/random/judge.h"
#include "tests/unit/notify/random/round.h"

#define CLOCK_PATIENCE_NS (10 * NS_PER_SECOND)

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

static const char *judge_protocol(const struct round *round, const struct sample_case *trial, const struct copy *copy)
{
    if (copy->fault != NULL)
        return copy->fault;
    if (copy->resets > 1 && !round->short_of_memory)
        return "there was a second reset";
    return copy->ordered != (trial->sort_count > 0) ? "`ordered` is wrong" : NULL;
}

void check_push(void *context, uint64_t tag)
{
    struct round *round = context;
    struct random_case *one = &round->cases[tag / 2];
    struct follower *follower = &one->followers[tag % 2];
    const struct copy *copy = &round->watching->copies[tag];
    const char *fault = judge_protocol(round, &one->trial, copy);
    size_t moment = round->moment_count - 1;

    if (one->ended)
        return;
    struct batch *rows = read_copy(copy);
    while (round->moments[moment].seq > copy->seq)
        moment--;
    /* A late joiner starts from what the collection holds, which may be behind the clock until it settles. */
    if (fault == NULL && (follower->rows != NULL || tag % 2 == 0 || !one->trial.reads_clock))
        check_answer(round, one, rows, moment);
    if (fault == NULL && !one->ended && follower->rows != NULL && copy->resets == 1)
        fault = judge_push(&one->trial, subscriber_inspect(round->watching->subscriber, tag).incremental,
                           follower->rows, rows);
    if (fault != NULL)
        report_failure(round, one, fault, NULL, 0);
    one->changed |= follower->rows != NULL;
    round->tally->pushes++;
    batch_release(follower->rows);
    follower->rows = rows;
}

static bool has_steps_for(const struct sample_case *trial, const char *summary)
{
    static const struct {
        const char *step;
        unsigned features;
    } needs[] = {
        {"join", 1U << FEATURE_JOIN | 1U << FEATURE_LOOKUP},
        {"group", 1U << FEATURE_GROUP | 1U << FEATURE_DISTINCT | 1U << FEATURE_LOOKUP},
        {"top", 1U << FEATURE_TOP},
        {"clock", 1U << FEATURE_CLOCK},
        {"union", 1U << FEATURE_UNION},
    };

    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        bool needed = (trial->features & needs[i].features) != 0;
        /* A min or max of all rows may be the first row of an order. */
        bool optional = strcmp(needs[i].step, "top") == 0 && trial_has(trial, FEATURE_GROUP) && !needed;
        if (!optional && needed != text_in(text_of(needs[i].step), summary))
            return false;
    }
    return true;
}

static const char *judge_plan(struct round *round, struct random_case *one, struct collection_status status)
{
    const struct sample_case *trial = &one->trial;

    if (status.plan == NULL)
        return "it has no plan";
    one->incremental = status.incremental;
    if (!status.incremental && (status.plan->fallback == NULL || strcmp(status.plan->summary, "rerun") != 0))
        return "its plan does not say why it is a rerun";
    if (trial_has(trial, FEATURE_RERUN))
        return status.incremental ? "it should be a rerun" : NULL;
    if (!status.incremental && (trial_has(trial, FEATURE_MAY_RERUN) ||
                                (round->short_of_memory && strstr(status.plan->fallback, "--result-memory") != NULL)))
        return NULL;
    if (!status.incremental)
        return spell(&round->dice, "it is a rerun: %s", status.plan->fallback);
    if (!has_steps_for(trial, status.plan->summary))
        return spell(&round->dice, "its steps are not those expected: %s", status.plan->summary);
    /* A reload for want of spare rows keeps sixteen times as many, which is enough for these tables. */
    if (!round->reloads_expected && status.reruns > one->allowed_reruns + trial->chooses_spelling)
        return "it was loaded again without need";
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
    const char *fault = judge_protocol(round, &one->trial, copy);

    if (copy->error.code == ERROR_LIMIT && round->short_of_memory) {
        give_up_case(round, one);
        return;
    }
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
    /* A move of the clock takes no seq, so a collection counts as current while it rests before a reload or a paced
     * push. */
    if (lags ? finally : one->trial.reads_clock)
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
