/* Turns a file into records. One decoder serves one file, on one thread at a time. */
#pragma once

#include "base/error.h"
#include "base/records.h"
#include "protocol/formats/message.h"

#define DECODER_PART_BYTES ((size_t)4 * 1024 * 1024)

struct input_option {
    const char *name; /* "date_format", "set.symbol", ... */
    const char *value;
};

/* What the rows are for. A field that matches a column (in any letter case) is read as that column's type. */
struct input_target {
    const struct field *columns; /* none while the target does not exist */
    uint32_t column_count;
    const char *time_column; /* NULL unless the target is a stream */
    /* The target gains a column for each new field, widens LONG to DOUBLE, and gives a TYPE_ANY column the type of its
     * first values. The records' field types say what is needed. Otherwise new fields are ignored, whatever they hold.
     */
    bool grows;
    const char *name;     /* or NULL. Line protocol stores a measurement that differs from it */
    uint32_t alias_count; /* so many of the last columns are filled by name only, and never by position */
};

/* The names of the input options but for set.NAME and field.NAME, by an index from 0. NULL past the last. */
const char *input_option_name(size_t index);
/* Whether `name` is an input option, set.NAME and field.NAME included. */
bool input_option_exists(const char *name);

struct decoder;

/* Copies the options. Returns NULL for one that is unknown or has a bad value. */
struct decoder *decoder_new(const struct input_option *options, size_t option_count, struct error *error);

/* Decodes the whole records at the start of `input` into the zeroed *records, and sets *consumed. The next call's input
 * starts with the bytes not consumed; with `last`, all are. A bad row becomes a rejection. Fails, and is then of no
 * more use, for what is wrong or ambiguous in the file as a whole. The caller frees *records either way. */
bool decoder_read(struct decoder *decoder, struct text input, bool last, const struct input_target *target,
                  struct records *records, size_t *consumed, struct error *error);

/* Decodes messages, each a whole small file, into the zeroed *records. A row's or rejection's line is the number of its
 * message, from 1. A bad message is rejected alone. Fails only past a sheet's bounds, for a constant that its column
 * cannot take, or when memory runs out, and the decoder stays of use. The caller frees *records either way. */
bool decoder_read_messages(struct decoder *decoder, const struct message *messages, size_t count,
                           const struct input_target *target, struct records *records, struct error *error);

/* For a file of any size. One call then unpacks at most DECODER_PART_BYTES of gzip, and may ask for up to 32 MiB before
 * it takes any, where the first rows are ambiguous. Otherwise a call unpacks all, and fails past 64 MiB. */
void decoder_allow_parts(struct decoder *decoder);
/* Whether decoder_read must be called again with the bytes not consumed, even with none and even after `last`. */
bool decoder_has_more(const struct decoder *decoder);

/* The fields that the option `key` names. */
const char *const *decoder_key(const struct decoder *decoder, uint32_t *count);
/* Whether the options say that nothing older than this file is to come. */
bool decoder_is_complete(const struct decoder *decoder);

void decoder_free(struct decoder *decoder); /* Accepts NULL. */
