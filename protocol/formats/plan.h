/* The fields that a sheet's rows will have: where each comes from, and how its cells are read. */
#pragma once

#include "protocol/formats/tally.h"

enum field_role {
    FIELD_IGNORED,  /* the target has no column for it */
    FIELD_TYPED,    /* its column's type holds */
    FIELD_WIDENING, /* its column is LONG, and becomes DOUBLE on demand */
    FIELD_NEW,      /* its values give a column its type */
    FIELD_UNTYPED,  /* its column takes anything */
};

struct plan_field {
    const char *name;
    struct sheet_key *key; /* NULL for a constant */
    struct cell constant;
    enum field_role role;
    struct cell_rule rule;
    bool used; /* by a row that is not rejected */
    struct tally tally;
    struct wall_clock clock;
};

/* Starts zeroed but for the first four members. */
struct plan {
    struct sheet *sheet;
    const struct input_target *target;
    struct cell_reader reader;
    /* The rows make up a file. Otherwise each stands alone, and what one shows does not decide how another is read. */
    bool is_file;

    struct plan_field *fields;
    uint32_t field_count;
    bool lacks_evidence; /* it has failed for an ambiguity that more rows might settle */
};

static inline struct cell plan_cell(const struct plan *plan, const struct plan_field *field,
                                    const struct sheet_row *row)
{
    const char *null = plan->reader.options->null;

    if (field->key == NULL)
        return field->constant;
    if (field->key->index >= row->width)
        return (struct cell){.kind = CELL_ABSENT};
    struct cell cell = plan->sheet->cells[row->first_cell + field->key->index];
    if (null != NULL && cell.kind >= CELL_PLAIN && cell.kind <= CELL_NUMBER &&
        text_equal(cell_text(cell), text_of(null)))
        cell.kind = CELL_NULL;
    return cell;
}

/* The sheet's key that an option field.NAME takes: by path, by name or by position. NULL when there is none. */
struct sheet_key *plan_find_source(const struct sheet *sheet, const struct binding *binding);
/* Lists the fields and matches them to the target's columns. `last` says that the file has no more rows. */
bool plan_match(struct plan *plan, bool last, struct error *error);
/* Counts the field's cells in the rows that are not rejected. */
void plan_tally(struct plan *plan, struct plan_field *field, unsigned topics);
/* Decides each field's `rule` and `used` from the rows that are not rejected, and sets *changed if a type or `used`
 * differs from before. With `strict`, an inferred type fits every value. Fails for a file that is ambiguous. */
bool plan_infer(struct plan *plan, bool strict, bool *changed, struct error *error);
void plan_free(struct plan *plan);

/* Whether a field of numbers with this name is likely to hold times. */
bool plan_is_time_name(const char *name);
