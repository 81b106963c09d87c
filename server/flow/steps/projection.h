/* What the steps that choose and compute columns share. A step's schema is built column by column, in order. */
#pragma once

#include "server/flow/calculation.h"

struct projection {
    struct step step;
    struct calculation *calculation;
    struct schema input;       /* the step's, and any columns that it works out first */
    bool *carried;             /* of each of the step's input columns: a result has its role, or is the event time */
    const struct token *later; /* the steps after it */
};

/* Also takes the keyword off *text. */
bool projection_begin(struct projection *projection, struct span *text, struct error *error);
/* Passes a column on as it is, unless it is hidden. */
void projection_keep(struct projection *projection, uint32_t column);
/* Shows a column under a name, or for NULL under its own. */
void projection_show(struct projection *projection, uint32_t column, const char *name);
/* For a column that is dropped, renamed or overwritten: a later step may still ask for it as qualifier.name. */
void projection_retire(struct projection *projection, uint32_t column);
/* A NULL name means that of the column, or the text of any other expression. */
bool projection_add(struct projection *projection, struct span expression, const char *name, struct error *error);
/* "expression [[AS] name]" */
bool projection_add_item(struct projection *projection, struct span item, struct error *error);
/* Adds, hidden, the event time and the columns with a role that no result carries. */
bool projection_finish(struct projection *projection, struct error *error);
bool projection_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error);

/* Takes "name" or "qualifier.name" off *rest. *qualifier may become NULL. */
bool projection_take_name(const struct step *step, struct span *rest, const struct token **qualifier,
                          const struct token **name, struct error *error);
/* Likewise, for one of the input's columns. */
bool projection_take_column(const struct step *step, struct span *rest, uint32_t *column, struct error *error);
/* Fails if a result that needs no qualifier has the name of the result `column`. */
bool projection_check_name(const struct step *step, uint32_t column, const struct token *place, const char *hint,
                           struct error *error);
