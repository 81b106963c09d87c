#include "store/evaluator.h"

#include "base/bounds.h"
#include "base/hash.h"
#include "store/batch_table.h"
#include "store/guard.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_TRIMMED_BYTES (4 * KIB)
#define MAX_RUN_ROWS 512 /* the most that a failure can waste */

struct evaluator {
    bool on_loop;
    struct db *db; /* opened when first needed */
    struct stopped_clock clock;
    struct deadline deadline;
    struct hash_table prepared; /* by the formula's address */
    struct scan_part input;
    int64_t current_row;
};

/* Each has a virtual table of its own over whatever rows are being evaluated. */
struct prepared {
    sqlite3_stmt *statement;
    char table[40];
};

struct evaluator *evaluator_new(bool on_loop)
{
    struct evaluator *evaluator = calloc(1, sizeof *evaluator);

    if (evaluator != NULL)
        evaluator->on_loop = on_loop;
    return evaluator;
}

static void prepared_free(struct evaluator *evaluator, struct prepared *prepared)
{
    sqlite3_finalize(prepared->statement);
    batch_table_remove(evaluator->db, prepared->table);
    free(prepared);
}

void evaluator_free(struct evaluator *evaluator)
{
    if (evaluator == NULL)
        return;
    for (size_t i = 0; i < evaluator->prepared.capacity; i++) {
        if (evaluator->prepared.slots[i].item != NULL)
            prepared_free(evaluator, evaluator->prepared.slots[i].item);
    }
    hash_free(&evaluator->prepared);
    db_close(evaluator->db);
    free(evaluator);
}

void evaluator_begin(struct evaluator *evaluator, struct instant now, int64_t timeout_ms)
{
    evaluator->clock = clock_stop_at(now);
    evaluator->deadline.started_ns = clock_steady_ns();
    evaluator->deadline.timeout_ms = timeout_ms;
}

void evaluator_set_time(struct evaluator *evaluator, struct instant now)
{
    evaluator->clock.time = now;
}

bool evaluator_in_time(struct evaluator *evaluator, struct error *error)
{
    return deadline_check(&evaluator->deadline, error);
}

void evaluator_cancel(struct evaluator *evaluator)
{
    atomic_store(&evaluator->deadline.cancellation, CANCEL_NOW);
}

static bool connect(struct evaluator *evaluator, struct error *error)
{
    if (evaluator->db == NULL)
        evaluator->db = db_open(":memory:", evaluator->on_loop ? DB_MEMORY : DB_WRITER, &evaluator->clock.clock, error);
    if (evaluator->db != NULL)
        evaluator->db->evaluates = true;
    return evaluator->db != NULL;
}

static bool scan_input(struct db *db, void *context, const struct scan_request *request, struct scan *scan,
                       struct error *error)
{
    const struct scan_part *input = &((struct evaluator *)context)->input;

    (void)db, (void)request;
    return scan_add(scan, input->rows, input->first, input->end) || error_no_memory(error);
}

static bool compile(struct evaluator *evaluator, const struct formula *formula, struct prepared *prepared,
                    struct error *error)
{
    struct db *db = evaluator->db;
    struct batch_source source = {formula->columns, -1, scan_input, evaluator, &evaluator->current_row};
    bool ok = true;

    snprintf(prepared->table, sizeof prepared->table, "weir_rows_%p", (void *)prepared);
    if (formula->columns == NULL)
        prepared->statement = db_prepare(db, error, "%s", formula->select);
    else if (batch_table_add(db, prepared->table, &source, error))
        prepared->statement =
            db_prepare(db, error, "%s FROM \"%w\" %s", formula->select, prepared->table, formula->where);
    if (prepared->statement == NULL ||
        (formula->parameters != NULL && !db_bind_row(db, prepared->statement, formula->parameters, 0, error)))
        return false;
    if (formula->columns == NULL)
        return true;
    /* Only an aggregate makes a row out of no rows. */
    evaluator->input = (struct scan_part){0};
    guard_enter(db, &evaluator->deadline);
    while (db_next(db, prepared->statement, &ok, error))
        ok = error_set(error, ERROR_INVALID, "it calls an aggregate function that has no operator");
    guard_leave(db);
    return ok;
}

static uint64_t hash_of(const struct formula *formula)
{
    return hash_integer((uintptr_t)formula);
}

static sqlite3_stmt *statement_for(struct evaluator *evaluator, const struct formula *formula, struct error *error)
{
    struct prepared *prepared = hash_find(&evaluator->prepared, hash_of(formula), NULL, NULL);

    if (prepared != NULL)
        return prepared->statement;
    if (!connect(evaluator, error) || ((prepared = calloc(1, sizeof *prepared)) == NULL && !error_no_memory(error)))
        return NULL;
    if (compile(evaluator, formula, prepared, error) &&
        (hash_add(&evaluator->prepared, hash_of(formula), prepared) || error_no_memory(error)))
        return prepared->statement;
    prepared_free(evaluator, prepared);
    return NULL;
}

void evaluator_forget(struct evaluator *evaluator, const struct formula *formula)
{
    struct prepared *prepared = hash_find(&evaluator->prepared, hash_of(formula), NULL, NULL);

    if (prepared == NULL)
        return;
    hash_remove(&evaluator->prepared, hash_of(formula), prepared);
    prepared_free(evaluator, prepared);
}

/* Lowers input.end if the output fills up first. */
static bool copy_rows(struct evaluator *evaluator, const struct formula *formula, sqlite3_stmt *statement,
                      struct batch *output, size_t full_bytes, struct error *error)
{
    const struct batch *input = evaluator->input.rows;
    bool ok = true;

    while (db_next(evaluator->db, statement, &ok, error)) {
        db_copy_row(statement, output,
                    !input                  ? 0
                    : formula->numbers_rows ? evaluator->current_row
                                            : input->ids[evaluator->current_row],
                    input ? input->weights[evaluator->current_row] : 1);
        if (batch_bytes(output) >= full_bytes) {
            evaluator->input.end = (uint32_t)evaluator->current_row + 1;
            sqlite3_reset(statement);
            break;
        }
    }
    return ok && (!output->failed || error_no_memory(error));
}

bool evaluator_run(struct evaluator *evaluator, const struct formula *formula, const struct batch *input,
                   uint32_t *next, struct batch *output, size_t full_bytes, struct error *error)
{
    return evaluator_run_until(evaluator, formula, input, next, input ? input->row_count : 0, output, full_bytes,
                               error);
}

bool evaluator_run_until(struct evaluator *evaluator, const struct formula *formula, const struct batch *input,
                         uint32_t *next, uint32_t end, struct batch *output, size_t full_bytes, struct error *error)
{
    sqlite3_stmt *statement = statement_for(evaluator, formula, error);
    struct db *db = evaluator->db;
    uint32_t row_count = output->row_count;
    size_t heap_size = output->heap.size;

    if (statement == NULL)
        return false;
    evaluator->input = (struct scan_part){input, input ? *next : 0, input ? MIN(*next + MAX_RUN_ROWS, end) : 0};
    db->read_clock = false;
    guard_enter(db, &evaluator->deadline);
    if (formula->trims && evaluator->on_loop)
        sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, MAX_TRIMMED_BYTES);
    bool ok = copy_rows(evaluator, formula, statement, output, full_bytes, error) &&
              (!db->read_clock || formula->may_read_clock ||
               error_set(error, ERROR_INVALID, "a row makes it read the clock"));
    guard_leave(db);
    if (!ok)
        batch_cut(output, row_count, heap_size);
    else if (input != NULL)
        *next = evaluator->input.end;
    return ok;
}

bool evaluator_read_number(struct evaluator *evaluator, struct value *value, struct error *error)
{
    sqlite3_stmt *sum = connect(evaluator, error) ? db_cached(evaluator->db, "SELECT sum(?1)", error) : NULL;
    bool ok = sum != NULL && (db_bind(sum, 1, *value) || db_fail(evaluator->db, error));

    while (db_next(evaluator->db, sum, &ok, error))
        *value = db_column(sum, 0);
    return ok;
}
