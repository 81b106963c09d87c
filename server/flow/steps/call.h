/* What the files of the step CALL share. */
#pragma once

#include "protocol/formats/encoder.h"
#include "protocol/formats/json_reader.h"
#include "server/flow/backlog.h"
#include "server/flow/model_call.h"
#include "store/connectors.h"

/* How the reason of its dead letters starts, after the step's number. RETRY DEAD LETTERS looks for it. */
#define CALL_REASON "model \"%s\": "

struct caller {
    struct step step;
    const struct connector_definition *model; /* the catalog keeps it */
    uint32_t *sources;                        /* the column of each input */
    struct batch *inputs;                     /* of one row */
    struct encoder *encoder;

    struct backlog backlog; /* a row's id is where its line ends */
    struct buffer lines;
    uint32_t most_rows; /* in one call: fewer while it looks for the row that the model refuses */
    struct model_call call;
    uint32_t first_row; /* of the call */

    struct json_reader answers, members, nested;
    struct buffer scratch, bytes;
};

extern const struct step_type call_step;

/* call_build.c */
bool caller_build(struct step *step, struct span text, struct error *error);

/* call.c: the row goes into the backlog, or is a dead letter. */
bool caller_take_row(struct caller *caller, const struct batch *rows, uint32_t row, struct error *error);

/* call_json.c. Each fails with ERROR_UNAVAILABLE when memory runs out, and otherwise for a fault of that one row. */
bool caller_append_line(struct caller *caller, const struct batch *rows, uint32_t row, struct error *error);
/* Puts the outputs that `answer` holds into step_row. */
bool caller_put_outputs(struct caller *caller, const struct json_item *answer, struct error *error);
/* Adds to `rows` the one that a dead letter of this step holds. */
bool caller_read_letter(struct caller *caller, struct text payload, struct batch *rows, struct error *error);
