/* A flow as JSON, with an element for each step. */
#pragma once

#include "base/buffer.h"
#include "store/sql/token.h"

/* Appends the one statement that makes or replaces the flow `name` as the JSON object says. */
bool flow_form_read(struct text name, struct text given, struct buffer *sql, struct error *error);

/* Appends the members "step" and "text" of a step's JSON object. Comments are left out. */
void flow_form_append_step(struct span step, struct buffer *json);
