/* AGGREGATE expression [AS name], ... [GROUP BY expression [AS name], ...] WINDOW kind [WITH (options)]
 *
 * A row's keys and arguments are calculated, and its kind of window adds it to some windows, each an entry of the
 * state. A window that fires gives a row of its bounds, keys and tallies; the step's results are calculated from that.
 */
#pragma once

#include "server/flow/calculation.h"
#include "server/flow/steps/aggregate/grid.h"
#include "server/flow/steps/aggregate/tally.h"

#define MAX_WINDOWS_OF_A_ROW 10000
#define MAX_SLIDING_ROWS 100000

enum pane { PANE_EARLY, PANE_ON_TIME, PANE_LATE, PANE_RETRACT };
enum pane_mode { MODE_ACCUMULATING, MODE_DISCARDING, MODE_RETRACTING };

/* The columns of a fired row: these, the keys, the pane, and one for each call. */
enum { FIRED_START, FIRED_END, FIRED_KEYS };

/* One window of one key. */
struct window {
    struct state_entry entry;
    int64_t id;
    struct instant start, end;
    int64_t rows, new_rows; /* in all, and since it last fired */
    struct value *keys;     /* as its first row spelt them */
    struct buffer shown;    /* the fired rows that its next firing replaces, encoded */
    size_t keys_bytes;
    struct sequence_node hold; /* in `holds`, if its kind has them */
    union {
        struct sequence_node neighbours; /* of a session */
        struct {                         /* of a sliding window: its rows */
            struct sequence by_arrival, by_time;
        };
    };
    struct tally tallies[];
};

/* A row on its way into windows. */
struct arrival {
    const struct batch *rows; /* the step's input */
    uint32_t row;
    struct instant time, now; /* its time, and the watermark; or the clock for both */
    struct text key;
    struct value *keys;
    struct term *terms; /* one for each call */
    bool fires;         /* it meets early_when */
};

struct aggregation;

struct window_kind {
    /* Adds the row to its windows, and fires those that this makes due. */
    bool (*take)(struct aggregation *aggregation, const struct arrival *arrival, struct error *error);
    /* The earliest start of a window that may yet fire on time. */
    struct instant (*earliest)(const struct aggregation *aggregation, struct instant now);
    /* Unless NULL: a window comes back after a restart, or is about to be removed. */
    void (*enter)(struct aggregation *aggregation, struct window *window);
    void (*leave)(struct aggregation *aggregation, struct window *window);
};
extern const struct window_kind grid_windows, landmark_windows, session_windows, jumping_windows, sliding_windows;

struct aggregation {
    struct step step;

    /* What its text says. */
    const struct window_kind *kind;
    struct grid grid;
    int64_t gap_ms, size_rows, every_rows;
    int64_t late_ms, early_ms, early_rows;
    struct span early_when;
    enum pane_mode mode;
    bool by_arrival, has_panes;
    struct call *calls;
    size_t call_count;
    uint32_t key_count;
    uint32_t trigger;           /* the input that is 0 where early_when holds, or NO_COLUMN */
    struct calculation *inputs; /* the keys first */
    uint32_t input_count;
    struct schema fired_schema;
    struct calculation *results;

    /* Its state, and what is made again from that. */
    struct entry_type window_type;
    struct state *windows, *members, *alarms, *slid_rows;
    struct sequence holds;      /* windows by start */
    struct sequence sessions;   /* by key and start */
    struct hash_table restored; /* windows by id, until it first runs */

    /* Scratch. */
    struct arrival arrival;
    struct buffer row_key, entry_key;
    struct batch *fired, *firing;
    int64_t recent_start_ms, recent_end_ms; /* of the tumbling window that the last row was in */
};

/* Where a function here takes no error, it fails only when memory runs out. */

/* syntax.c reads what follows WINDOW, and calls.c then what precedes it. */
bool aggregation_read_window(struct aggregation *aggregation, struct span text, struct error *error);
bool aggregation_read_columns(struct aggregation *aggregation, struct span items, struct span keys,
                              struct error *error);

/* window.c */
bool window_make_state(struct aggregation *aggregation);
/* Under aggregation->entry_key. */
struct window *window_new(struct aggregation *aggregation, const struct arrival *arrival, struct instant start,
                          struct instant end);
/* Adds a row's terms, or with a `sign` of -1 takes them out. */
bool window_add(struct aggregation *aggregation, struct window *window, const struct term *terms, int sign);
/* Moves what `other` has gathered and shown into `window`. */
bool window_absorb(struct aggregation *aggregation, struct window *window, struct window *other);
void window_empty(struct aggregation *aggregation, struct window *window);
/* After each change. */
void window_touch(struct aggregation *aggregation, struct window *window);
void window_remove(struct aggregation *aggregation, struct window *window);
/* For an entry that is being restored. NULL, with `in` failed, if its key starts with no window's id. */
struct window *window_owning(struct aggregation *aggregation, const struct state_entry *entry, struct decoder *in);
/* Puts it in `holds`, or takes it out, around each change of its start. */
void window_hold(struct aggregation *aggregation, struct window *window);
void window_release(struct aggregation *aggregation, struct window *window);
/* The earliest start in `holds`, or `time` if that is earlier. */
struct instant window_earliest_held(const struct aggregation *aggregation, struct instant time);

/* members.c: as tally.c, for the window's call of that index. */
extern const struct entry_type member_type;
bool members_add(struct aggregation *aggregation, struct window *window, size_t index, const struct term *term,
                 int64_t count);
bool members_merge(struct aggregation *aggregation, struct window *window, size_t index, const struct tally *other);
/* False if it is too large. */
bool members_read(const struct tally *tally, struct call *call, struct value *value);
void members_clear(struct aggregation *aggregation, struct tally *tally);

/* panes.c */
extern const struct entry_type alarm_type;
/* Adds the row to a time window, and fires that early or late if it should. */
bool pane_take(struct aggregation *aggregation, struct window *window, const struct arrival *arrival,
               struct error *error);
bool pane_fire(struct aggregation *aggregation, struct window *window, enum pane pane, struct error *error);
/* Gives `window` the earlier of the two windows' alarms. */
bool pane_inherit_alarm(struct aggregation *aggregation, struct window *window, const struct window *other);
/* Fires and removes what is due. */
bool pane_advance(struct aggregation *aggregation, struct instant now, struct error *error);
/* Passes on the results of the rows fired so far. */
bool pane_flush(struct aggregation *aggregation, struct error *error);
/* Makes the row a dead letter unless results can hold these times. */
bool pane_check_bounds(struct aggregation *aggregation, const struct arrival *arrival, struct instant start,
                       struct instant end);

/* counted.c */
extern const struct entry_type slid_row_type;
