#include "protocol/formats/csv_record.h"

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
        field.quoted = true;
        cursor->at = first + 1;
        read_quoted(cursor, &field, record);
        return field;
    }
    while (first < cursor->end && *first != cursor->delimiter && !is_line_end(*first))
        first++;
    cursor->at = first;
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

struct text csv_field_text(struct csv_field field, struct arena *arena)
{
    if (!field.has_doubled_quotes)
        return field.text;
    char *bytes = arena_take(arena, field.text.size);
    size_t size = 0;
    if (bytes == NULL)
        return text_of("");
    for (size_t at = 0; at < field.text.size; at += field.text.bytes[at] == '"' ? 2 : 1)
        bytes[size++] = field.text.bytes[at];
    return (struct text){bytes, size};
}
