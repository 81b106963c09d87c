/* Turns rows into JSON, CSV, XML or line protocol that a decoder reads back. One thread at a time. */
#pragma once

#include "base/batch.h"
#include "base/error.h"
#include "base/type.h"
#include "protocol/formats/message.h"

/* Zeroed, it means JSON. */
struct output_options {
    const char *format; /* "json", "csv", "tsv", "xml" or "line" */
    char delimiter;     /* of CSV: a comma, semicolon, bar or tab; 0 for the format's own */
    bool header;        /* of CSV */
    bool gzip;          /* each message is compressed by itself */
    /* Of line protocol. */
    const char *measurement;
    const char *tags;        /* columns, with commas between; or NULL */
    const char *time_column; /* or NULL */
};

struct encoder;

/* Borrows the columns and the options' text. NULL for options that are bad, or do not suit these columns. */
struct encoder *encoder_new(const struct output_options *options, const struct field *columns, uint32_t column_count,
                            struct error *error);

/* Appends one message with `count` rows from `first` on, whose leading columns are the encoder's. With FRAMING_ROW,
 * `count` is 1. Fails with ERROR_INVALID for a row that the format cannot hold. */
bool encoder_write(struct encoder *encoder, enum framing framing, const struct batch *rows, uint32_t first,
                   uint32_t count, struct buffer *out, struct error *error);
/* Appends what must come before the first message of FRAMING_LINES. */
void encoder_write_preamble(struct encoder *encoder, struct buffer *out);
/* A constant. */
const char *encoder_content_type(const struct encoder *encoder, enum framing framing);

void encoder_free(struct encoder *encoder); /* Accepts NULL. */
