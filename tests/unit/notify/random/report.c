/* Tells a failure so that it can be replayed, unless SQLite cannot agree with itself on the answer. */
#include "notify/plan/plan.h"
#include "tests/unit/notify/random/judge.h"
#include "tests/unit/notify/random/round.h"

#include <inttypes.h>
#include <stdio.h>

static bool answers_otherwise(struct oracle *oracle, const struct sample_case *trial, const struct batch *reference)
{
    sqlite3_stmt *query = oracle_prepare(oracle, trial->sql, trial);
    struct batch *rows = oracle_answer(query);
    bool differs = rows != NULL && judge_answer(trial, rows, reference) != NULL;

    sqlite3_finalize(query);
    batch_release(rows);
    return differs;
}

/* SQLite's optimizer changes some answers, as for RTRIM columns in a join. Then there is no one answer to hold Weir to.
 */
static bool sqlite_disagrees(const struct round *round, const struct random_case *one, size_t moment)
{
    struct oracle oracle;

    oracle_open(&oracle);
    oracle_run(&oracle, round->schema.plain_sql);
    oracle_run(&oracle, one->trial.views);
    for (size_t i = 0; i <= moment; i++)
        oracle_run(&oracle, round->moments[i].plain_sql);
    oracle.now_s = round->moments[moment].now_s;
    bool disagrees = answers_otherwise(&oracle, &one->trial, one->answers[moment]);
    oracle_run(&oracle, "PRAGMA automatic_index = OFF");
    for (size_t table = TABLE_COUNT; !disagrees && table-- > 0;) {
        char drop[48];
        snprintf(drop, sizeof drop, "DROP INDEX IF EXISTS i%zu", table);
        oracle_run(&oracle, drop);
        disagrees = answers_otherwise(&oracle, &one->trial, one->answers[moment]);
    }
    oracle_stop_optimizing(&oracle);
    disagrees = disagrees || answers_otherwise(&oracle, &one->trial, one->answers[moment]);
    oracle_close(&oracle);
    return disagrees;
}

static void print_rows(const char *title, const struct batch *rows, bool with_ids)
{
    struct buffer text = {0};

    for (uint32_t row = 0; rows != NULL && row < rows->row_count; row++) {
        buffer_append_string(&text, "--   ");
        if (with_ids)
            buffer_printf(&text, "id %" PRId64 ": ", rows->ids[row]);
        fixture_append_row(&text, rows, row);
        buffer_append_byte(&text, '\n');
    }
    if (rows != NULL)
        fprintf(stderr, "-- %s:\n%s", title, buffer_string(&text));
    buffer_free(&text);
}

static void print_subscriptions(const struct round *round, const struct random_case *one)
{
    for (size_t i = 0; i < COUNT_OF(one->followers); i++) {
        uint64_t tag = round_tag(round, one, i);
        const struct copy *copy = &round->watching->copies[tag];
        if (!subscriber_has(round->watching->subscriber, tag))
            continue;
        struct collection_status status = subscriber_inspect(round->watching->subscriber, tag);
        fprintf(stderr, "-- client %zu: plan %s, %" PRIu64 " reruns, %d resets, at seq %" PRIu64 " of %" PRIu64 "\n", i,
                status.plan ? status.plan->summary : "none", status.reruns, copy->resets, copy->seq,
                store_seq(round->watching->fixture.store));
    }
}

static void print_case(const struct round *round, const struct random_case *one, size_t moment)
{
    fprintf(stderr, "-- settings: %s, every %" PRId64 " ms\n%s%s", round->settings, one->every_ms, round->schema.sql,
            one->trial.views);
    for (size_t i = 0; i <= moment; i++)
        fprintf(stderr, "%s;\n", round->moments[i].story);
    for (uint32_t i = 0; one->parameters != NULL && i < one->parameters->column_count; i++)
        fprintf(stderr, ".parameter set ?%u \"%s\"\n", i + 1, one->trial.parameters[i]->sql);
    fprintf(stderr, "%s;\n", one->trial.sql);
}

void report_failure(struct round *round, struct random_case *one, const char *fault, const struct batch *rows,
                    size_t moment)
{
    bool dismissed = rows != NULL && sqlite_disagrees(round, one, moment);

    one->ended = true;
    *(dismissed ? &round->tally->dismissed : &round->tally->failed) += 1;
    if (dismissed && getenv("WEIR_SHOW_DISMISSED") == NULL)
        return;
    fprintf(stderr, "\n-- %s: %s\n-- replay: WEIR_SEED=%" PRIu64 " WEIR_FIRST=%" PRIu64 " WEIR_CASES=1\n",
            dismissed ? "DISMISSED" : "FAILED", fault, round->seed, one->number);
    print_subscriptions(round, one);
    print_case(round, one, rows != NULL ? moment : round->moment_count - 1);
    print_rows("after the last good push", one->followers[!one->followers[0].open].rows, true);
    print_rows("got", rows, true);
    if (rows != NULL)
        print_rows("wanted, without LIMIT, and with the hidden columns", one->answers[moment], false);
}
