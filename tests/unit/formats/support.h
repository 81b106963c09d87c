/* Decodes text and writes down the outcome, so that a test is an input and a string. */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/decoder.h"
#include "tests/unit/unit.h"

struct decode_case {
    const char *name;
    const char *input;
    /* "a LONG, b TEXT | 2:[1,"x"] 3:[_,null]": the fields, then each row after its line. _ is an absent value. */
    const char *rows;
    const char *rejected; /* a pattern for "LINE: REASON <PAYLOAD>; ...", where * is any text. NULL for none */
    const char *error;    /* a pattern for "CODE: MESSAGE (HINT)". NULL for none */
    const char *options;  /* "name=value&name=value" */
    const char *target;   /* see target_parse. NULL for one that does not exist */
};

/* Starts zeroed. */
struct outcome {
    struct buffer fields, rows, rejected, error;
    size_t row_count, rejection_count;
};

/* "ts TIMESTAMP, n LONG". A first "+" makes it grow, and a column named ts is its time column. */
struct input_target target_parse(const char *text, struct arena *arena);

/* `text` is options as a case has them. */
struct decoder *open_decoder(const char *text, struct error *error);

/* Gives `input` to a decoder in pieces that end at `cuts`, which ascend. Each piece is an allocation of its own, so
 * that a sanitizer sees a read past its end or after its call. */
void decode(const struct decode_case *setup, struct text input, const size_t *cuts, size_t cut_count,
            struct outcome *outcome);
/* Also checks what holds for all records. */
void outcome_add(struct outcome *outcome, const struct records *records);
void outcome_free(struct outcome *outcome);

/* Whether all of `text` fits `pattern`, in which only * is special. */
bool matches(const char *pattern, const char *text);
/* Frees the outcome. */
void check_outcome(const struct decode_case *expected, struct outcome *outcome);
/* Checks the outcome of `input`, which stands in for the case's own. */
void check_input(const struct decode_case *expected, struct text input);
void check_cases(const struct decode_case *cases, size_t count);

void append_times(struct buffer *buffer, const char *text, size_t count);
/* A copy with nothing after it, to be freed. */
char *exact_copy(struct text text);
