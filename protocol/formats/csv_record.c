#include "protocol/formats/csv_record.h"

#include "base/macros.h"

#define MAX_SAMPLED_RECORDS 20
#define MAX_SAMPLED_BYTES 65536

static const char delimiters[] = {',', ';', '\t', '|'};

struct cursor {
    const char *at;
    const char *end;
    char delimiter;
};

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static bool at_field_end(const struct cursor *cursor)
{
    return cursor->at == cursor->end || *cursor->at == cursor->delimiter || is_line_end(*cursor->at);
}

static const char *after_spaces(const struct cursor *cursor)
{
    const char *at = cursor->at;

    while (at < cursor->end && *at == ' ' && *at != cursor->delimiter)
        at++;
    return at;
}

size_t csv_record_line(struct text input, bool last, struct text *line)
{
    size_t size = 0;

    while (size < input.size && !is_line_end(input.bytes[size]))
        size++;
    *line = (struct text){input.bytes, size};
    if (size == input.size || (size + 1 == input.size && input.bytes[size] == '\r'))
        return last ? input.size : 0;
    return size + 1 + (input.bytes[size] == '\r' && input.bytes[size + 1] == '\n');
}

/* The cursor is just past the opening quote. */
static void read_quoted(struct cursor *cursor, struct csv_field *field, struct csv_record *record)
{
    const char *start = cursor->at;

    for (const char *at = start; at < cursor->end; at++) {
        record->inner_lines += *at == '\r' || (*at == '\n' && at[-1] != '\r');
        if (*at != '"')
            continue;
        if (at + 1 < cursor->end && at[1] == '"') {
            field->has_doubled_quotes = true;
            at++;
            continue;
        }
        field->text = (struct text){start, (size_t)(at - start)};
        cursor->at = at + 1;
        cursor->at = after_spaces(cursor);
        if (!at_field_end(cursor))
            record->misquoted = true;
        return;
    }
    cursor->at = cursor->end;
    record->misquoted = true;
}

static struct csv_field read_field(struct cursor *cursor, struct csv_record *record)
{
    struct csv_field field = {.text = {cursor->at, 0}};
    const char *first = after_spaces(cursor);

    if (first < cursor->end && *first == '"') {
        cursor->at = first + 1;
        read_quoted(cursor, &field, record);
        return field;
    }
    while (!at_field_end(cursor))
        cursor->at++;
    field.text.size = (size_t)(cursor->at - field.text.bytes);
    return field;
}

bool csv_record_read(struct text input, bool last, char delimiter, struct csv_field *fields, size_t capacity,
                     struct csv_record *record)
{
    struct cursor cursor = {input.bytes, input.bytes + input.size, delimiter};
    struct text nothing;

    *record = (struct csv_record){.blank = true};
    for (;; cursor.at++) {
        struct csv_field field = read_field(&cursor, record);
        if (record->field_count < capacity)
            fields[record->field_count] = field;
        record->field_count++;
        record->blank = record->blank && !record->misquoted && text_trim(field.text).size == 0;
        if (record->misquoted || cursor.at == cursor.end || *cursor.at != delimiter)
            break;
    }
    if (cursor.at == cursor.end && !last)
        return false;
    if (record->misquoted) {
        record->size = csv_record_line(input, last, &record->raw);
        return record->size > 0;
    }
    record->raw = (struct text){input.bytes, (size_t)(cursor.at - input.bytes)};
    size_t ending = csv_record_line((struct text){cursor.at, input.size - record->raw.size}, last, &nothing);
    record->size = record->raw.size + ending;
    return ending > 0 || last;
}

/* How the start of a file looks if it has a given delimiter. */
struct trial {
    size_t width;    /* of the first record; 0 if its quotes make no sense */
    size_t sampled;  /* records after the first */
    size_t matching; /* of those, as wide as the first */
    size_t split;    /* of those, wider than one field */
    bool cut;        /* more input would tell more */
};

static struct trial try_delimiter(struct text input, bool last, char delimiter)
{
    struct trial trial = {0};
    struct csv_record record;
    size_t at = 0;

    while (trial.sampled < MAX_SAMPLED_RECORDS && at < MAX_SAMPLED_BYTES && !(last && at == input.size)) {
        trial.cut =
            !csv_record_read((struct text){input.bytes + at, input.size - at}, last, delimiter, NULL, 0, &record);
        if (trial.cut)
            break;
        size_t width = record.misquoted ? 0 : record.field_count;
        if (at == 0) {
            trial.width = width;
        } else if (!record.blank) {
            trial.sampled++;
            trial.matching += width == trial.width;
            trial.split += width > 1;
        }
        at += record.size;
    }
    return trial;
}

/* The first line has no delimiter, so the file has one column, unless that line is a title. */
static bool choose_for_one_column(const struct trial trials[], char decimal, char *delimiter, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        if (delimiters[i] == decimal || trials[i].split * 2 <= trials[i].sampled)
            continue;
        error_fill(error, ERROR_INVALID, "the first line has one field, but '%c' parts the next lines", delimiters[i]);
        return error_hint(error, "remove any title above the header; for a file of one column, set delimiter to a "
                                 "character that it lacks");
    }
    *delimiter = decimal == ',' ? ';' : ',';
    return true;
}

static bool choose_best(const struct trial trials[], char decimal, char *delimiter, struct error *error)
{
    size_t best_score = 0;
    char rival = 0;

    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        size_t score = trials[i].width > 1 ? 1 + trials[i].matching * 2 + (delimiters[i] != decimal) : 0;
        if (score > best_score) {
            best_score = score;
            *delimiter = delimiters[i];
            rival = 0;
        } else if (score == best_score) {
            rival = delimiters[i];
        }
    }
    if (rival == 0)
        return true;
    error_fill(error, ERROR_INVALID, "both '%c' and '%c' could be the delimiter", *delimiter, rival);
    return error_hint(error, "set the option delimiter");
}

bool csv_detect_delimiter(struct text input, bool last, char decimal, char *delimiter, struct error *error)
{
    struct trial trials[COUNT_OF(delimiters)];
    size_t candidates = 0;
    bool cut = false;

    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        trials[i] = try_delimiter(input, last, delimiters[i]);
        if (trials[i].cut && trials[i].width == 0 && trials[i].sampled == 0)
            return true;
        candidates += trials[i].width > 1;
        cut |= trials[i].cut;
    }
    if (cut && candidates != 1)
        return true;
    return candidates == 0 ? choose_for_one_column(trials, decimal, delimiter, error)
                           : choose_best(trials, decimal, delimiter, error);
}
