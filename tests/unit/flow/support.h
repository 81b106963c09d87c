/* Plays rows and watermarks through a pipeline, with a real store for its catalog and its table joins. */
#pragma once

#include "server/flow/pipeline.h"
#include "tests/unit/store/support.h"

/* A script is commands separated by semicolons. A time is seconds since 1970, or a quoted timestamp.
 *
 *   a 1.5, 'k', 5     a row for the stream a: SQL literals, in the order of its columns; the rest are NULL
 *   @ 10              the watermark of every input;  @a 10  of one
 *   clock 10          the clock
 *   sql UPDATE ...    a statement, for the tables that the flow joins
 *
 * What it gives is, for each target that got rows, "name: row; row", with " | " between targets. A table shows what it
 * holds in the end, sorted. Times within a day of 1970 show as seconds. Dead letters come last, as "dead: payload;
 * ...". A flow that is refused or fails gives "error at 'the text there': message (hint)". */
struct flow_case {
    const char *name, *flow, *script;
    const char *wanted; /* a prefix, if it ends in "..." */
};

/* Runs each case whole, a row at a time, and built again from its saved state after every command. */
void flow_check_cases(const char *schema, const struct flow_case *cases, size_t count);
#define FLOW_CHECK(schema, cases) flow_check_cases(schema, cases, COUNT_OF(cases))

enum play_mode { PLAY_WHOLE, PLAY_BY_ROW, PLAY_RESTARTING, PLAY_MODE_COUNT };

#define MAX_PLAYED_TARGETS 16

struct player {
    struct fixture *fixture;
    const char *flow;
    size_t max_state_bytes;
    struct pipeline *pipeline; /* NULL after a failure */
    struct error error;
    struct batch *saved;                       /* every change of state so far */
    struct batch *targets[MAX_PLAYED_TARGETS]; /* the rows that each holds; may be NULL */
    struct instant watermarks[MAX_PLAYED_TARGETS];
    size_t late_rows[MAX_PLAYED_TARGETS]; /* that came behind their stream's watermark */
    struct buffer letters, reasons, text;
};

/* Lets it take CREATE MODEL. To a player, a model answers with its inputs, and refuses the number 13. */
void fixture_allow_models(struct fixture *fixture);

void player_start(struct player *player, struct fixture *fixture, const char *flow);
/* The rows have all the stream's columns, as it stores them. */
void player_push(struct player *player, const char *stream, const struct batch *rows);
/* A NULL stream means every input. */
void player_advance(struct player *player, const char *stream, struct instant watermark);
void player_set_clock(struct player *player, struct instant now);
/* Moves the output into the fields above. */
void player_take(struct player *player);
/* Takes, and builds the pipeline again from what was saved. */
void player_restart(struct player *player);
/* Plays a script, and takes. */
void player_play(struct player *player, const char *script, enum play_mode mode);
/* As described above, until the next call. */
const char *player_show(struct player *player);
void player_stop(struct player *player);
