#include "store/evaluator.h"

#include "base/bounds.h"
#include "store/batch_table.h"
#include "store/guard.h"
#include "store/internal.h"

#include <stdlib.h>

/* An evaluator may take this long for each row, and beyond that a tenth of the loop's time, saved up to a bound. */
#define ROW_CREDIT_NS 10000
#define LOOP_SHARE 10
#define MAX_CREDIT_NS (50 * NS_PER_MS)
#define STEPS_BETWEEN_CHECKS 50
#define MAX_TRIMMED_BYTES (4 * KIB)

/* One connection serves all. Each table is shown there as a virtual table over whatever rows are being evaluated. */
struct evaluators {
    struct db *db;
    struct table **shown;
    size_t shown_count;
    size_t shown_capacity;
    struct scan_part input;
    int64_t current_row;
};

struct evaluator {
    struct evaluators *shared;
    sqlite3_stmt *statement;
    struct batch *parameters;
    bool trims;
    int64_t credit_ns;
    int64_t started_ns, started_processor_ns; /* of the last run */
};

static struct evaluators *evaluators_of(struct store *store, struct error *error)
{
    if (store->evaluators == NULL && (store->evaluators = calloc(1, sizeof *store->evaluators)) == NULL) {
        error_no_memory(error);
        return NULL;
    }
    struct evaluators *shared = store->evaluators;
    if (shared->db == NULL && (shared->db = db_open(NULL, DB_MEMORY, store->options.clock, error)) == NULL)
        return NULL;
    shared->db->evaluates = true;
    return shared;
}

static bool scan_input(struct db *db, void *context, const struct scan_request *request, struct scan *scan,
                       struct error *error)
{
    const struct scan_part *input = &((struct evaluators *)context)->input;

    (void)db, (void)request;
    return scan_add(scan, input->rows, input->first, input->end) || error_no_memory(error);
}

static bool show(struct evaluators *shared, struct table *table, struct error *error)
{
    struct buffer columns = {0};
    size_t at = 0;

    while (at < shared->shown_count && sqlite3_stricmp(shared->shown[at]->name, table->name) != 0)
        at++;
    if (at < shared->shown_count && strcmp(shared->shown[at]->sql, table->sql) == 0)
        return true;
    table_append_columns(table, &columns);
    struct batch_source source = {buffer_string(&columns), -1, scan_input, shared, &shared->current_row};
    bool ok = source.columns != NULL && ARRAY_RESERVE(shared->shown, shared->shown_capacity, at + 1)
                  ? batch_table_add(shared->db, table->name, &source, error)
                  : error_no_memory(error);
    buffer_free(&columns);
    if (!ok)
        return false;
    if (at < shared->shown_count)
        table_release(shared->shown[at]);
    shared->shown[at] = table_retain(table);
    shared->shown_count = MAX(shared->shown_count, at + 1);
    return true;
}

/* Time off the processor is not the expression's fault, but that clock is dearer, so it is asked second. */
static int64_t spent_ns(const struct evaluator *evaluator, int64_t enough_ns)
{
    int64_t elapsed_ns = clock_steady_ns() - evaluator->started_ns;

    return elapsed_ns <= enough_ns ? elapsed_ns : clock_processor_ns() - evaluator->started_processor_ns;
}

static int is_over_time(void *context)
{
    const struct evaluator *evaluator = context;

    return spent_ns(evaluator, evaluator->credit_ns) > evaluator->credit_ns;
}

static void start_timing(struct evaluator *evaluator, uint32_t row_count)
{
    int64_t now_ns = clock_steady_ns();

    evaluator->credit_ns = MIN(evaluator->credit_ns + (now_ns - evaluator->started_ns) / LOOP_SHARE, MAX_CREDIT_NS);
    evaluator->credit_ns += (int64_t)row_count * ROW_CREDIT_NS;
    evaluator->started_ns = now_ns;
    evaluator->started_processor_ns = clock_processor_ns();
    sqlite3_progress_handler(evaluator->shared->db->sqlite, STEPS_BETWEEN_CHECKS, is_over_time, evaluator);
}

bool evaluator_run(struct evaluator *evaluator, const struct batch *input, uint32_t first, uint32_t end,
                   struct batch *output, size_t max_bytes)
{
    struct evaluators *shared = evaluator->shared;
    struct db *db = shared->db;
    struct error ignored;

    shared->input = (struct scan_part){input, first, end};
    db->read_clock = false;
    guard_enter(db, NULL);
    start_timing(evaluator, end - first);
    if (evaluator->trims)
        sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, MAX_TRIMMED_BYTES);
    bool ok = evaluator->credit_ns > 0;
    while (db_next(db, evaluator->statement, &ok, &ignored)) {
        ok = first < end && batch_bytes(output) <= max_bytes;
        if (ok)
            db_copy_row(evaluator->statement, output, input->ids[shared->current_row],
                        input->weights[shared->current_row]);
    }
    evaluator->credit_ns -= spent_ns(evaluator, ROW_CREDIT_NS);
    guard_leave(db);
    return ok && !db->read_clock;
}

struct evaluator *evaluator_new(struct store *store, struct table *table, const char *sql, struct batch *parameters,
                                bool trims, struct error *error)
{
    struct evaluators *shared = evaluators_of(store, error);

    if (shared == NULL || !show(shared, table, error))
        return NULL;
    struct evaluator *evaluator = calloc(1, sizeof *evaluator);
    if (evaluator == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *evaluator = (struct evaluator){shared,
                                    db_prepare(shared->db, error, "%s", sql),
                                    batch_retain(parameters),
                                    trims,
                                    .credit_ns = MAX_CREDIT_NS,
                                    .started_ns = clock_steady_ns()};
    /* Only an aggregate makes a row out of no rows. */
    if (evaluator->statement != NULL && db_bind_row(shared->db, evaluator->statement, parameters, 0, error) &&
        (evaluator_run(evaluator, NULL, 0, 0, NULL, 0) ||
         error_set(error, ERROR_INVALID, "it is not a function of one row")))
        return evaluator;
    evaluator_free(evaluator);
    return NULL;
}

void evaluator_free(struct evaluator *evaluator)
{
    if (evaluator == NULL)
        return;
    sqlite3_finalize(evaluator->statement);
    batch_release(evaluator->parameters);
    free(evaluator);
}

/* A comparison first gives the constant the column's affinity. */
static bool append_with_affinity(sqlite3_value *constant, const struct column *column, struct buffer *key)
{
    if (constant == NULL)
        return false;
    if (column->affinity >= AFFINITY_NUMERIC)
        sqlite3_value_numeric_type(constant);
    struct value value = db_value(constant);
    if (column->affinity == AFFINITY_TEXT && (value.kind == VALUE_INTEGER || value.kind == VALUE_REAL)) {
        const char *text = (const char *)sqlite3_value_text(constant);
        value = text ? value_text(text_of(text)) : value_absent();
    }
    if (!value_is_missing(value))
        value_append_key(key, value, column->collation);
    sqlite3_value_free(constant);
    return !value_is_missing(value);
}

bool evaluator_append_constant(struct store *store, const char *constant, const struct batch *parameters,
                               const struct column *column, struct buffer *key)
{
    struct error ignored;
    struct evaluators *shared = constant ? evaluators_of(store, &ignored) : NULL;
    sqlite3_stmt *select = shared ? db_prepare(shared->db, &ignored, "SELECT %s", constant) : NULL;
    bool ok = select != NULL && db_bind_row(shared->db, select, parameters, 0, &ignored) &&
              sqlite3_step(select) == SQLITE_ROW &&
              append_with_affinity(sqlite3_value_dup(sqlite3_column_value(select, 0)), column, key);

    sqlite3_finalize(select);
    return ok;
}

void evaluators_free(struct evaluators *evaluators)
{
    if (evaluators == NULL)
        return;
    db_close(evaluators->db);
    for (size_t i = 0; i < evaluators->shown_count; i++)
        table_release(evaluators->shown[i]);
    free(evaluators->shown);
    free(evaluators);
}
