/* TOP n BY expression [ASC | DESC] [NULLS FIRST | LAST], ... */
#include "server/flow/steps/top.h"

#include "store/sql/select.h"

#define MAX_TOP_ROWS 1000000

static bool check_input(struct top *top, const struct token *keyword, struct error *error)
{
    const struct schema *input = top->step.input;
    const struct flow_column *time = &input->columns[input->time];
    bool stored_windows = time->qualifier != NULL && text_is(text_of(time->name), "window_start");

    top->end_column = top->pane_column = NO_COLUMN;
    for (uint32_t i = 0; i < input->count; i++) {
        top->end_column = input->columns[i].role == ROLE_WINDOW_END ? i : top->end_column;
        top->pane_column = input->columns[i].role == ROLE_PANE ? i : top->pane_column;
    }
    if (!input->windowed && !stored_windows) {
        step_fail(&top->step, keyword, error, "it ranks the results of time windows, and its rows are not those");
        return error_hint(error, "put AGGREGATE ... WINDOW TUMBLE '1m', or the like, before it");
    }
    if (!input->from_panes && (top->pane_column == NO_COLUMN || input->replaces))
        return true;
    step_fail(&top->step, keyword, error, "its rows are panes, and it cannot tell a window's whole result from them");
    return error_hint(error, "put it in the same flow as a window whose mode is 'accumulating' or 'retracting'");
}

static bool read_criteria(struct top *top, struct span text, struct error *error)
{
    const struct schema *input = top->step.input;
    struct flow_column column;

    for (struct select_order order; select_next_order(&text, &order); top->criterion_count = ++top->named_count) {
        if (!calculation_add(top->calculation, order.expression, &column, error))
            return false;
        top->criteria[top->named_count] = (struct criterion){column.collation, order.descending, order.nulls_first};
    }
    for (uint32_t i = 0; i < input->count; i++) {
        if (input->columns[i].role != ROLE_KEY)
            continue;
        top->criteria[top->criterion_count++] = (struct criterion){input->columns[i].collation, .nulls_first = true};
        calculation_add_column(top->calculation, i);
    }
    top->width = top->criterion_count + input->count;
    return (top->named_count > 0 || step_expect(&top->step, text.first, "an expression", error)) &&
           calculation_finish(top->calculation, error);
}

static bool top_build(struct step *step, struct span text, struct error *error)
{
    struct top *top = (struct top *)step;
    const struct token *keyword = text.first++;
    size_t most = span_item_count(text) + step->input->count + 1;

    top->criteria = ARENA_NEW(step->arena, struct criterion, most);
    top->values = ARENA_NEW(step->arena, struct value, most + step->input->count);
    top->calculation = calculation_new(step, step->input);
    top_make_states(top);
    return (!step->arena->failed || error_no_memory(error)) && check_input(top, keyword, error) &&
           step_take_count(step, &text, MAX_TOP_ROWS, &top->count, error) && step_take_word(step, &text, "BY", error) &&
           read_criteria(top, text, error);
}

static void top_close(struct step *step)
{
    buffer_free(&((struct top *)step)->key);
}

const struct step_type top_flow_step = {"TOP",
                                        sizeof(struct top),
                                        .build = top_build,
                                        .push = top_push,
                                        .advance = top_advance,
                                        .close = top_close,
                                        .takes_replacements = true};
