/* Expressions over a step's rows, evaluated by SQLite a batch at a time. Plain columns are copied without it. */
#pragma once

#include "server/flow/step.h"
#include "store/sql/expression.h"

struct calculation;

/* Sets *column to one of the input's if that is to stand for the whole call, as for an aggregate. It may add that
 * column to the input's schema. Otherwise it leaves *column at -1. */
typedef bool calculation_call_fn(void *context, const struct expression *call, int *column, struct error *error);

/* The step owns it. It borrows `input`, which may grow until calculation_finish. NULL when memory runs out. */
struct calculation *calculation_new(struct step *step, const struct schema *input);
void calculation_on_call(struct calculation *calculation, calculation_call_fn *on_call, void *context);

/* Each adds a result. *result gets its type and collation; for a plain column, all of that column; and otherwise its
 * text as its name. */
bool calculation_add(struct calculation *calculation, struct span expression, struct flow_column *result,
                     struct error *error);
/* "expression [[AS] name]". *named says whether it has a name, or is a plain column. */
bool calculation_add_named(struct calculation *calculation, struct span item, struct flow_column *result, bool *named,
                           struct error *error);
/* The result is NULL, and the expression is not evaluated, unless the condition holds. */
bool calculation_add_if(struct calculation *calculation, struct span condition, struct span expression,
                        struct flow_column *result, struct error *error);
/* The result is the SQL `pattern`, with the expression for each $. */
bool calculation_add_wrapped(struct calculation *calculation, const char *pattern, struct span expression,
                             struct error *error);
/* The result is the index of the first condition that holds, or else `count`. */
bool calculation_add_choice(struct calculation *calculation, const struct span *conditions, uint32_t count,
                            struct error *error);
void calculation_add_column(struct calculation *calculation, uint32_t column);
/* Only rows for which it is true give results. */
bool calculation_set_condition(struct calculation *calculation, struct span condition, struct error *error);
/* Has SQLite check it all. */
bool calculation_finish(struct calculation *calculation, struct error *error);

/* Lends, until the next run, a row of results for each row that meets the condition, with its weight, and with its
 * index in `rows` as its id. A row on which an expression fails is rejected. NULL on failure. */
const struct batch *calculation_run(struct calculation *calculation, const struct batch *rows, struct error *error);
/* If every result is a plain column and there is no condition, those columns, to be read without a run. Else NULL. */
const uint32_t *calculation_plain_columns(const struct calculation *calculation);

/* The column that "name" or "qualifier.name" means. `qualifier` may be NULL. */
bool calculation_find_column(const struct step *step, const struct schema *schema, const struct token *qualifier,
                             const struct token *name, uint32_t *column, struct error *error);
/* Reads an expression into the step's arena. NULL on failure. */
const struct expression *calculation_parse(const struct step *step, struct span span, struct error *error);

/* For SQL that runs elsewhere. Writes the expression out, with each column as `write_column` has it. */
typedef void calculation_column_fn(void *context, uint32_t column, struct buffer *sql);
bool calculation_render(struct step *step, const struct schema *schema, struct span expression,
                        calculation_column_fn *write_column, void *context, struct buffer *sql, struct error *error);
