/* The input options of one file, checked. */
#pragma once

#include "base/time_zone.h"
#include "protocol/formats/decoder.h"

enum header_rule { HEADER_EXPECTED, HEADER_PRESENT, HEADER_NONE };

/* set.NAME or field.NAME. */
struct binding {
    const char *name;
    const char *value;
    bool constant;
    struct text key; /* under which a format that follows paths puts what `value` selects */
};

/* Zeroed, it says that no option was given. Its text lives in `arena`. */
struct options {
    struct arena arena;
    const struct format *format;
    char delimiter;
    char decimal;
    enum header_rule header;
    const char *null;
    const char *date_format;
    int64_t precision_ns;
    bool complete;
    const char *encoding; /* a name that iconv knows */
    struct time_zone *time_zone;
    const char *records; /* a JSONPath or XPath, which its format checks */
    const char **key;
    uint32_t key_count;
    struct binding *bindings;
    size_t binding_count;
};

/* Fills the zeroed *options. The caller frees them either way. */
bool options_read(struct options *options, const struct input_option *given, size_t count, struct error *error);
void options_free(struct options *options);
/* The binding that fills the column `name`, or NULL. */
const struct binding *options_find_binding(const struct options *options, const char *name);
