#include "store/db.h"
#include "tests/unit/faults/steps.h"
#include "tests/unit/faults/support.h"

#include <stdio.h>

#define COUNTED(stream) \
    "(SELECT total(rows) FROM weir_stream_states WHERE name = '" stream "') = (SELECT count(*) FROM " stream ")"

static const char *const tables[] = {"ticks",  "recent", "quotes", "accounts",
                                     "ledger", "copied", "fresh",  "weir_dead_letters"};

/* These hold whichever steps followed the first. */
static const char *const invariants[] = {
    "(SELECT sum(balance) FROM accounts) = 200",
    "(SELECT balance - 100 FROM accounts WHERE id = 1) = (SELECT total(amount) FROM ledger WHERE account = 1)",
    "(SELECT count(*) FROM recent) IN (0, 3, 8)",
    COUNTED("ticks"),
    COUNTED("recent"),
    COUNTED("weir_dead_letters"),
};

static int evaluate(sqlite3 *file, const char *expression)
{
    char sql[400];
    sqlite3_stmt *select = NULL;

    snprintf(sql, sizeof sql, "SELECT %s", expression);
    sqlite3_prepare_v2(file, sql, -1, &select, NULL);
    REQUIRE(EXPECT(sqlite3_step(select) == SQLITE_ROW, "%s: %s: %s", trial_name(), sql, sqlite3_errmsg(file)));
    int value = sqlite3_column_int(select, 0);
    sqlite3_finalize(select);
    return value;
}

static bool check_step(const struct step *step, struct outcome *outcome, int found)
{
    static const char *const names[] = {"unanswered", "refused", "acknowledged"};

    if (outcome->verdict == UNANSWERED && found == step->whole)
        outcome->verdict = ACKNOWLEDGED;
    return EXPECT(found == (outcome->verdict == ACKNOWLEDGED ? step->whole : 0),
                  "%s: \"%s\" was %s, and the file has %d of %d", trial_name(), step->name, names[outcome->verdict],
                  found, step->whole);
}

static bool check_steps(struct workload *workload, sqlite3 *file)
{
    bool has_schema = evaluate(file, steps[0].probe) == steps[0].whole;
    bool ok = true;

    for (size_t i = 0; ok && i < step_count; i++)
        ok = check_step(&steps[i], &workload->outcomes[i], i == 0 || has_schema ? evaluate(file, steps[i].probe) : 0);
    for (size_t i = 0; ok && has_schema && i < COUNT_OF(invariants); i++)
        ok = EXPECT(evaluate(file, invariants[i]) == 1, "%s: not so that %s", trial_name(), invariants[i]);
    return ok;
}

static bool check_table(struct fixture *fixture, sqlite3 *file, const char *table)
{
    char sql[100];
    sqlite3_stmt *select = NULL;
    struct buffer wanted = {0};

    snprintf(sql, sizeof sql, "SELECT rowid, * FROM %s ORDER BY rowid", table);
    if (sqlite3_prepare_v2(file, sql, -1, &select, NULL) != SQLITE_OK)
        return EXPECT_TEXT(fixture_sql(fixture, "%s", sql), "not_found: ...", trial_name());
    struct batch *rows = batch_new((uint32_t)sqlite3_column_count(select));
    REQUIRE(rows != NULL);
    while (sqlite3_step(select) == SQLITE_ROW) {
        db_copy_row(select, rows, 0, 1);
        buffer_append_string(&wanted, rows->row_count == 1 ? "" : ";");
        fixture_append_row(&wanted, rows, rows->row_count - 1);
    }
    bool ok = EXPECT_TEXT(fixture_sql(fixture, "%s", sql), buffer_string(&wanted), trial_name());
    buffer_free(&wanted);
    batch_release(rows);
    sqlite3_finalize(select);
    return ok;
}

bool workload_check(struct workload *workload)
{
    sqlite3 *file = NULL;

    REQUIRE(sqlite3_open_v2(workload->fixture.path, &file, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK);
    bool ok = EXPECT(evaluate(file, "group_concat(integrity_check) = 'ok' FROM pragma_integrity_check") == 1,
                     "%s: the file is damaged", trial_name()) &&
              check_steps(workload, file);
    for (size_t i = 0; ok && i < COUNT_OF(tables); i++)
        ok = check_table(&workload->fixture, file, tables[i]);
    sqlite3_close(file);
    return ok;
}

bool workload_finish(struct workload *workload)
{
    return EXPECT(workload_run(workload, MAX_STEPS), "%s: writing did not resume", trial_name()) &&
           workload_check(workload);
}
