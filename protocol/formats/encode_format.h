/* What encoder.c needs of each format, and what it gives them. */
#pragma once

#include "protocol/formats/encoder.h"

struct encoder {
    const struct output_format *format;
    struct output_options options;
    const struct field *columns;
    uint32_t column_count;
    bool *tagged;    /* line protocol: for each column, whether it is a tag */
    int time_column; /* likewise, or -1 */
    struct buffer scratch, unpacked;
};

/* Arrays are by framing. Every member but `content_types` and `append_row` may be NULL. */
struct output_format {
    const char *content_types[FRAMING_COUNT];
    bool (*prepare)(struct encoder *encoder, struct error *error);
    void (*append_preamble)(struct encoder *encoder, struct buffer *out);
    void (*append_head)(struct encoder *encoder, enum framing framing, struct buffer *out);
    bool (*append_row)(struct encoder *encoder, const struct batch *rows, uint32_t row, struct buffer *out,
                       struct error *error);
    const char *between_rows[FRAMING_COUNT], *after_row[FRAMING_COUNT], *tail[FRAMING_COUNT];
};

extern const struct output_format json_output, csv_output, xml_output, line_output;

/* As JSON, where a BOOL is true or false. */
void encoder_append_scalar(const struct encoder *encoder, struct value value, uint32_t column, struct buffer *out);
/* Text as it is, and anything else as encoder_append_scalar writes it, in `scratch`. */
struct text encoder_plain_text(struct encoder *encoder, struct value value, uint32_t column);
