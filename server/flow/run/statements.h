/* CREATE, PAUSE, RESUME, REBUILD and DROP FLOW, inside their request's transaction. Writer thread only.
 * They change what is stored, and the runtime follows that. */
#pragma once

#include "server/flow/pipeline.h"
#include "server/flow/run/progress.h"
#include "server/flow/run/syntax.h"
#include "store/flow_session.h"

#define MAX_FLOWS 1000

extern const struct flow_hooks flow_statement_hooks;

/* One statement at work. */
struct flow_edit {
    struct session *session;
    struct catalog *catalog; /* as the statement found it */
    struct arena arena;
    struct flow_statement statement;
};

bool flow_edit_read_progress(struct flow_edit *edit, const char *flow, struct progress *progress, struct error *error);
bool flow_edit_save(struct flow_edit *edit, const struct flow_definition *flow, const struct progress *progress,
                    struct error *error);
/* Moves an input to where its stream is now, and gives the ordinal of that. */
bool flow_edit_catch_up(struct flow_edit *edit, struct input_progress *input, uint64_t *ordinal, struct error *error);
/* Sets *waits if a flow that feeds this one is being rebuilt, or waits itself. */
bool flow_edit_must_wait(struct flow_edit *edit, const struct flow_definition *flow, bool *waits, struct error *error);

/* `old` is the flow of that name, or NULL. */
bool flow_create(struct flow_edit *edit, const struct flow_definition *old, struct error *error);
/* Refuses a flow that would make a cycle. The edit needs no session. */
bool flow_check_cycles(struct flow_edit *edit, const struct flow_steps *steps, struct pipeline *pipeline,
                       struct error *error);
bool flow_rebuild(struct flow_edit *edit, const struct flow_definition *flow, struct error *error);
/* The latest time that retention has dropped from the pipeline's inputs, and whether an open window had that row. */
bool flow_find_cut(struct flow_edit *edit, const struct pipeline *pipeline, const struct progress *progress,
                   struct instant *dropped, bool *cuts_open_window, struct error *error);
