/* The words of a command line, sorted into flags and operands. Flags may stand anywhere, as `--name value` or
 * `--name=value`, and `--` ends them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A list of flags ends with one that has no name. */
struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what the help calls its value. NULL for a switch, which means "true" when it has none */
    const char *help;
    bool repeats;
};

struct setting {
    const char *name;
    const char *value;
};

/* Starts zeroed. It borrows the words. */
struct arguments {
    struct arena arena;
    const char **operands;
    size_t operand_count;
    struct setting *settings; /* in the order given */
    size_t setting_count;
    bool wants_help;
};

/* Whether `word` is written as a flag. SQL that starts with a comment is not. */
bool arguments_is_flag(const char *word);
/* Fails for a flag that is unknown, lacks its value or is wrongly repeated. Free *arguments either way. */
bool arguments_parse(struct arguments *arguments, const struct flag *flags, const char *const *words, size_t count,
                     struct error *error);
void arguments_free(struct arguments *arguments);

const char *arguments_text(const struct arguments *arguments, const char *name, const char *fallback);
/* A variable of the environment, unless it is unset or empty. */
const char *arguments_variable(const char *name, const char *fallback);

/* These leave the result as it is when the flag is absent, and fail for a bad value. */
bool arguments_switch(const struct arguments *arguments, const char *name, bool *on, struct error *error);
bool arguments_integer(const struct arguments *arguments, const char *name, int64_t least, int64_t most,
                       int64_t *integer, struct error *error);
/* From 1 ms to `most_ms`. */
bool arguments_duration(const struct arguments *arguments, const char *name, int64_t most_ms, int64_t *ms,
                        struct error *error);
bool arguments_size(const struct arguments *arguments, const char *name, size_t *bytes, struct error *error);
