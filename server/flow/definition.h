/* The text of a flow, cut into its steps. What each step says is read when a pipeline is built. */
#pragma once

#include "store/sql/token.h"

#define MAX_FLOW_STEPS 100

/* Borrows its tokens. */
struct flow_steps {
    const char *text;                  /* that the tokens lie in: an error's position counts from here */
    struct span steps[MAX_FLOW_STEPS]; /* each with its keyword, and without the |> */
    uint32_t count;
    /* NULL, or for each input how many of its first columns the flow sees: those that it had when the flow was made. */
    const uint32_t *input_widths;
    const uint32_t *table_widths; /* likewise, for each table that it joins */
};

/* `body` is "FROM ... |> ... |> INTO ...". */
bool flow_steps_split(struct flow_steps *steps, const char *text, struct span body, struct error *error);
