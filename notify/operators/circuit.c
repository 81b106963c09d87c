/* Rows move in slices, and a step's output is worked off before the step goes on, so little is ever between steps.
 * Steps take their turn in the plan's order: each has had all its input when it settles. */
#include "base/bounds.h"
#include "notify/operators/operator.h"

#include <inttypes.h>
#include <stdlib.h>

#define SLICE_ROWS 512
#define SLICE_BYTES (64 * KIB)
#define KEPT_INLET_BYTES (4 * KIB)

const struct operator_type scan_operator = {.name = "scan", .size = sizeof(struct node)};
const struct operator_type compute_operator = {.name = "compute", .size = sizeof(struct node)};
const struct operator_type union_operator = {.name = "union", .size = sizeof(struct node)};

struct circuit {
    const struct plan_step *steps;
    uint32_t count;
    struct circuit_limits limits;
    struct batch *changes;
    struct value *row;

    /* How far the run has come. */
    struct intake intake;
    uint32_t turn;
    size_t parcel;
    uint32_t parcel_row;

    struct node *nodes[];
};

static bool add_node(struct circuit *circuit, uint32_t index)
{
    const struct plan_step *step = &circuit->steps[index];
    struct node *node = circuit->nodes[index] = calloc(1, step->type->size);

    if (node == NULL)
        return false;
    node->step = step;
    node->output = step->parent == NO_STEP ? circuit->changes : circuit->nodes[step->parent]->inlets[step->side].rows;
    return (node->inlets[0].rows = batch_new(step->input_widths[0])) != NULL &&
           (step->type != &join_operator || (node->inlets[1].rows = batch_new(step->input_widths[1])) != NULL);
}

struct circuit *circuit_new(const struct plan_step *steps, uint32_t count, struct circuit_limits limits)
{
    struct circuit *circuit = calloc(1, sizeof *circuit + count * sizeof(struct node *));
    uint32_t widest = 1;

    if (circuit == NULL)
        return NULL;
    *circuit = (struct circuit){steps, count, limits, .changes = batch_new(steps[count - 1].width)};
    bool ok = circuit->changes != NULL;
    for (uint32_t i = count; ok && i-- > 0;) {
        ok = add_node(circuit, i);
        widest = MAX(widest, MAX(steps[i].input_widths[0], steps[i].input_widths[1]));
    }
    if (ok && (circuit->row = calloc(widest, sizeof *circuit->row)) != NULL)
        return circuit;
    circuit_free(circuit);
    return NULL;
}

void circuit_free(struct circuit *circuit)
{
    if (circuit == NULL)
        return;
    for (uint32_t i = 0; i < circuit->count; i++) {
        struct node *node = circuit->nodes[i];
        if (node == NULL)
            continue;
        if (node->step->type->close != NULL)
            node->step->type->close(node);
        batch_release(node->inlets[0].rows);
        batch_release(node->inlets[1].rows);
        free(node);
    }
    intake_free(&circuit->intake);
    batch_release(circuit->changes);
    free(circuit->row);
    free(circuit);
}

size_t circuit_bytes(const struct circuit *circuit)
{
    size_t bytes = 0;

    for (uint32_t i = 0; i < circuit->count; i++)
        bytes += circuit->nodes[i]->bytes;
    return bytes;
}

struct batch *circuit_take_changes(struct circuit *circuit)
{
    struct batch *changes = circuit->changes;
    struct batch *next = batch_new(changes->column_count);

    if (next == NULL)
        return NULL;
    circuit->nodes[circuit->count - 1]->output = circuit->changes = next;
    return changes;
}

static bool stay_within_limit(struct circuit *circuit, struct pass *pass)
{
    while (circuit_bytes(circuit) > circuit->limits.state_bytes) {
        struct node *best = NULL;
        size_t most = 0;
        for (uint32_t i = 0; i < circuit->count; i++) {
            struct node *node = circuit->nodes[i];
            size_t bytes = node->step->type->shed ? node->step->type->shed(node, false) : 0;
            best = bytes > most ? node : best;
            most = MAX(bytes, most);
        }
        if (best == NULL || pass->on_loop)
            return pass_stop(pass, best ? CIRCUIT_LATE : CIRCUIT_TOO_LARGE);
        best->step->type->shed(best, true);
    }
    return true;
}

static bool project(struct node *node, struct pass *pass)
{
    const struct plan_step *step = node->step;
    struct inlet *inlet = &node->inlets[0];

    if (step->formula != NULL) {
        return evaluator_run(pass->evaluator, step->formula, inlet->rows, &inlet->next, node->output, node->full_bytes,
                             pass->error) ||
               pass_unevaluated(pass);
    }
    for (uint32_t end = MIN(inlet->next + SLICE_ROWS, inlet->rows->row_count); inlet->next < end; inlet->next++) {
        batch_copy_row(node->output, inlet->rows, inlet->next);
    }
    return true;
}

/* An update of columns that the step does not see. */
static bool cancels_next(const struct batch *rows, uint32_t row)
{
    return rows->weights[row] < 0 && row + 1 < rows->row_count && rows->weights[row + 1] > 0 &&
           batch_rows_identical(rows, row, rows, row + 1, rows->column_count);
}

static bool take_slice(struct circuit *circuit, struct node *node, uint32_t side, struct pass *pass)
{
    struct inlet *inlet = &node->inlets[side];
    const struct batch *rows = inlet->rows;
    uint32_t end = MIN(inlet->next + SLICE_ROWS, rows->row_count);

    for (; inlet->next < end && !node_is_full(node); inlet->next++) {
        if (cancels_next(rows, inlet->next)) {
            inlet->next++;
            continue;
        }
        for (uint32_t i = 0; i < rows->column_count; i++)
            circuit->row[i] = batch_get(rows, inlet->next, i);
        if (!node->step->type->take(node, side, circuit->row, rows->weights[inlet->next], pass))
            return false;
    }
    return stay_within_limit(circuit, pass);
}

// NOLINTBEGIN(misc-no-recursion): from a step to its parent, and the planner bounds the steps

static bool drain(struct circuit *circuit, struct node *node, uint32_t side, struct pass *pass);

static bool pass_on(struct circuit *circuit, const struct node *node, struct pass *pass)
{
    if (node->output->failed)
        return pass_no_memory(pass);
    if (node->step->parent != NO_STEP)
        return drain(circuit, circuit->nodes[node->step->parent], node->step->side, pass);
    return batch_bytes(circuit->changes) <= pass->limits.change_bytes || pass_stop(pass, CIRCUIT_RELOAD);
}

static bool in_time(struct pass *pass)
{
    if (pass->on_loop && pass->limits.loop_slices-- == 0)
        return pass_stop(pass, CIRCUIT_LATE);
    return evaluator_in_time(pass->evaluator, pass->error) || pass_unevaluated(pass);
}

static bool drain(struct circuit *circuit, struct node *node, uint32_t side, struct pass *pass)
{
    struct inlet *inlet = &node->inlets[side];

    while (inlet->next < inlet->rows->row_count) {
        node->full_bytes = batch_bytes(node->output) + SLICE_BYTES;
        if (!in_time(pass) || !(node->step->type->take ? take_slice(circuit, node, side, pass) : project(node, pass)) ||
            !pass_on(circuit, node, pass))
            return false;
    }
    batch_clear(inlet->rows);
    inlet->next = 0;
    return true;
}

// NOLINTEND(misc-no-recursion)

static bool settle(struct circuit *circuit, struct node *node, struct pass *pass)
{
    for (bool more = node->step->type->settle != NULL; more;) {
        more = false;
        node->full_bytes = batch_bytes(node->output) + SLICE_BYTES;
        if (!node->step->type->settle(node, &more, pass) || !pass_on(circuit, node, pass) || (more && !in_time(pass)))
            return false;
    }
    return stay_within_limit(circuit, pass);
}

static bool scan_parcels(struct circuit *circuit, struct node *node, struct pass *pass)
{
    for (; circuit->parcel < circuit->intake.count; circuit->parcel++, circuit->parcel_row = 0) {
        const struct parcel *parcel = &circuit->intake.parcels[circuit->parcel];
        while (parcel->step == circuit->turn && circuit->parcel_row < parcel->rows->row_count) {
            uint32_t first = circuit->parcel_row;
            circuit->parcel_row = MIN(first + SLICE_ROWS, parcel->rows->row_count);
            parcel_copy(parcel, node->step, first, circuit->parcel_row, node->inlets[0].rows);
            if (node->inlets[0].rows->failed)
                return pass_no_memory(pass);
            if (!drain(circuit, node, 0, pass))
                return false;
        }
    }
    circuit->parcel = 0;
    return true;
}

/* Between runs, a circuit holds little but its operators' state. */
static void rest(struct circuit *circuit)
{
    intake_drop(&circuit->intake, UINT64_MAX);
    for (uint32_t i = 0; i < circuit->count * 2; i++) {
        struct batch *rows = circuit->nodes[i / 2]->inlets[i % 2].rows;
        if (rows != NULL)
            batch_shrink(rows, KEPT_INLET_BYTES);
    }
}

void circuit_feed(struct circuit *circuit, struct intake *intake)
{
    struct intake empty = circuit->intake;

    circuit->intake = *intake;
    *intake = empty;
    circuit->turn = 0;
}

enum circuit_outcome circuit_run(struct circuit *circuit, struct evaluator *evaluator, bool on_loop,
                                 struct error *error)
{
    struct pass pass = {evaluator, on_loop, circuit->limits, CIRCUIT_DONE, error};
    bool ok = true;

    pass.limits.change_bytes += circuit->intake.bytes;
    for (uint32_t i = circuit->count; ok && !on_loop && i-- > 0;) { /* what the loop left between the steps */
        struct node *node = circuit->nodes[i];
        ok = drain(circuit, node, 0, &pass) && (node->inlets[1].rows == NULL || drain(circuit, node, 1, &pass));
    }
    /* Much of a backlog may have fallen behind a clock's bound already, and need never be held. */
    for (uint32_t i = circuit->turn; ok && !on_loop && i < circuit->count; i++)
        ok = circuit->steps[i].type != &clock_operator || settle(circuit, circuit->nodes[i], &pass);
    for (; ok && circuit->turn < circuit->count; circuit->turn += ok) {
        struct node *node = circuit->nodes[circuit->turn];
        ok = node->step->type == &scan_operator ? scan_parcels(circuit, node, &pass) : settle(circuit, node, &pass);
    }
    if (ok)
        rest(circuit);
    return pass.outcome;
}

static bool scan_snapshot(struct circuit *circuit, struct node *node, struct snapshot *snapshot,
                          const struct batch *parameters, struct instant now, struct pass *pass)
{
    const struct plan_step *step = node->step;
    struct buffer sql = {0};

    buffer_append_string(&sql, step->scan.sql);
    if (step->scan.limited) /* the one more becomes the horizon */
        buffer_printf(&sql, " LIMIT %" PRIu64, top_capacity(&circuit->steps[step->parent], &circuit->limits) + 1);
    bool ok = buffer_string(&sql) != NULL ? snapshot_query(snapshot, sql.bytes, parameters, now, pass->error)
                                          : error_no_memory(pass->error);
    buffer_free(&sql);
    for (bool more = true; ok && more;) {
        ok = snapshot_read(snapshot, node->output, &more, pass->error);
        if (ok && !pass_on(circuit, node, pass))
            return false;
    }
    return ok || pass_unevaluated(pass);
}

enum circuit_outcome circuit_load(struct circuit *circuit, struct snapshot *snapshot, const struct batch *parameters,
                                  struct evaluator *evaluator, struct instant now, struct error *error)
{
    struct pass pass = {evaluator, snapshot_is_on_loop(snapshot), circuit->limits, CIRCUIT_DONE, error};
    bool ok = true;

    for (uint32_t i = 0; ok && i < circuit->count; i++)
        ok = circuit->steps[i].type->open == NULL || circuit->steps[i].type->open(circuit->nodes[i], &pass);
    for (uint32_t i = 0; ok && i < circuit->count; i++) {
        struct node *node = circuit->nodes[i];
        ok = node->step->type == &scan_operator ? scan_snapshot(circuit, node, snapshot, parameters, now, &pass)
                                                : settle(circuit, node, &pass);
    }
    if (ok)
        rest(circuit);
    /* Loading again would end the same way. */
    return pass.outcome == CIRCUIT_RELOAD || pass.outcome == CIRCUIT_EXHAUSTED ? CIRCUIT_TOO_LARGE : pass.outcome;
}
