/* A look at the log as it is now: how it ends, and where a file can start to read it. Any thread but the loop's. */
#pragma once

#include "server/cluster/chain.h"
#include "server/cluster/log_stream.h"

struct survey {
    struct log_stream *stream;
    struct log_span span;
    uint64_t last_checksum; /* of the last message, or 0 */
    bool has_head;
    struct entry head; /* the last entry that is no stray */
    bool too_new;      /* an entry is of a newer version */
};

/* Opens the stream too. */
bool survey_take(struct survey *survey, struct log_stream *stream, struct error *error);
/* Needs a head. Gives LOG_YES and a chain if the log goes on from the place, LOG_NO if it does not, and otherwise an
 * error. A place whose hash is 0 is that of an empty file. */
enum log_answer survey_find(struct survey *survey, const struct log_place *place, struct chain *chain,
                            struct error *error);
