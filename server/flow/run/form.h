/* The forms that a definition takes over HTTP: a CREATE statement, its steps alone, or JSON with an element a step. */
#pragma once

#include "base/buffer.h"
#include "store/sql/token.h"

/* Where the user's text lies in the statement that was made of it. */
struct form_place {
    size_t in_sql, in_text;
    bool is_json; /* then no place in the statement means anything to the user */
};

/* Appends the one statement that makes or replaces the flow `name` as `given` says. */
bool flow_form_read(struct text name, struct text given, struct buffer *sql, struct form_place *place,
                    struct error *error);
/* Turns the position of an error in that statement into one in the user's text. */
void flow_form_locate(const struct form_place *place, struct error *error);

/* Appends the members "step" and "text" of a step's JSON object. Comments are left out. */
void flow_form_append_step(struct span step, struct buffer *json);
