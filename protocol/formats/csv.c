/* The CSV format: perhaps titles, then a header, then a row for each record. */
#include "protocol/formats/charset.h"
#include "protocol/formats/csv_footer.h"
#include "protocol/formats/csv_header.h"
#include "protocol/formats/csv_layout.h"

struct csv {
    struct csv_layout layout;
    char announced;     /* the delimiter, by the option or a "sep=" line */
    size_t named_width; /* without the empty names at the header's end */
    bool padded;        /* the header has spaces after its delimiters, so the rows' are no part of their values */
    bool after_blank;
    size_t row_count;
    struct charset western; /* open once a record has been taken for Windows-1252 */
    struct buffer converted;
    /* After a stray quote, the lines that it swallowed are read again, each on its own. Letting those run on too would
     * take quadratic time. */
    int64_t single_before_line;
    struct csv_field fields[MAX_COLUMNS];
};

static bool is_ascii(struct text text)
{
    uint64_t bits = 0;
    size_t at = 0;

    for (uint64_t word = 0; at + sizeof word <= text.size; at += sizeof word, bits |= word)
        memcpy(&word, text.bytes + at, sizeof word);
    for (; at < text.size; at++)
        bits |= (unsigned char)text.bytes[at];
    return (bits & UINT64_C(0x8080808080808080)) == 0;
}

/* Excel on Windows saves Windows-1252, and nothing says so. The first record that is not ASCII shows whether a file is
 * UTF-8, however late it comes. In a file that is not, each record that is not is converted. */
static bool mend_encoding(struct scan *scan, struct csv_record *record, struct error *error)
{
    struct csv *csv = scan->state;

    if (scan->is_utf8 || record->misquoted || is_ascii(record->raw))
        return true;
    if (text_is_utf8(record->raw)) {
        scan->is_utf8 = !csv->western.converts;
        return true;
    }
    enum legacy_text kind = charset_judge(record->raw);
    if (kind == LEGACY_FOREIGN && !csv->western.converts) {
        error_fill(error, ERROR_INVALID, "line %lld is not UTF-8, and does not look like Windows-1252",
                   (long long)scan->line);
        return error_hint(error, "set the option encoding, such as windows-1251, shift_jis, macintosh or cp850");
    }
    if (kind != LEGACY_WESTERN)
        return true;
    if (!csv->western.converts && !charset_open(&csv->western, "WINDOWS-1252", text_of(""), error))
        return false;
    buffer_clear(&csv->converted);
    charset_convert(&csv->western, record->raw, true, &csv->converted);
    struct text text = {arena_copy(&scan->sheet->cell_arena, buffer_text(&csv->converted)), csv->converted.size};
    if (csv->converted.failed || text.bytes == NULL)
        return error_no_memory(error);
    return csv_record_read(text, true, scan->sheet->delimiter, csv->fields, MAX_COLUMNS, record);
}

/* Empty fields at the end may be missing if they have no name, or extra if all rows have them. In one row alone, an
 * extra field is more likely a delimiter inside a value. */
static bool fits_header(const struct scan *scan, size_t count)
{
    const struct csv *csv = scan->state;

    if (count <= scan->sheet->key_count)
        return count >= csv->named_width;
    for (size_t i = scan->sheet->key_count; i < MIN(count, MAX_COLUMNS); i++) {
        if (text_trim(csv->fields[i].text).size > 0)
            return false;
    }
    return csv->layout.rows_are_wider && count == csv->layout.row_width && count <= MAX_COLUMNS;
}

static bool check_record(struct scan *scan, const struct csv_record *record, enum csv_footer footer, struct error *why)
{
    struct csv *csv = scan->state;
    const struct sheet *sheet = scan->sheet;

    if (record->misquoted)
        return error_set(why, ERROR_INVALID, CSV_MISQUOTED);
    if (!fits_header(scan, record->field_count))
        return error_set(why, ERROR_INVALID, "the row has %zu field%s, but the first line has %u", record->field_count,
                         record->field_count == 1 ? "" : "s", sheet->key_count);
    for (size_t i = record->field_count; i < sheet->key_count; i++)
        csv->fields[i] = (struct csv_field){.text = text_of("")};
    if (footer == FOOTER_NOTE)
        return error_set(why, ERROR_INVALID, "the line is a note under the table, and not a row");
    if (footer == FOOTER_TOTAL && (csv->row_count > sheet->row_count || csv_footer_adds_up(sheet, csv->fields)))
        return error_set(why, ERROR_INVALID, "the line is a total under the table, and not a row");
    return sheet_check_row_size(record->raw.size, why);
}

static struct cell make_cell(const struct csv *csv, struct csv_field field, struct arena *arena)
{
    struct text text = field.has_doubled_quotes ? csv_field_text(field, arena) : field.text;

    if (csv->padded && !field.quoted)
        text = text_trim(text);
    /* ="007" is how an export keeps Excel from making a number of text. */
    if (text.size > 2 && text.bytes[0] == '=' && text.bytes[1] == '"' &&
        memchr(text.bytes + 2, '"', text.size - 2) == text.bytes + text.size - 1)
        return (struct cell){text.bytes + 2, (uint32_t)text.size - 3, text_is_utf8(text) ? CELL_STRING : CELL_PLAIN};
    return (struct cell){text.bytes, (uint32_t)text.size, CELL_PLAIN};
}

static bool add_row(struct scan *scan, const struct csv_record *record, enum csv_footer footer, struct error *error)
{
    struct csv *csv = scan->state;
    struct sheet *sheet = scan->sheet;
    struct error why;

    if (!check_record(scan, record, footer, &why)) {
        sheet_reject(sheet, scan->line, record->raw, &why);
        return true;
    }
    struct cell *cells = sheet_add_row(sheet, scan->line, record->raw, sheet->key_count, error);
    if (cells == NULL)
        return false;
    for (size_t i = 0; i < sheet->key_count; i++)
        cells[i] = make_cell(csv, csv->fields[i], &sheet->cell_arena);
    sheet->rows[sheet->row_count - 1].doubtful =
        footer != FOOTER_NONE || (csv->row_count == 0 && csv->layout.has_units);
    csv->row_count++;
    return true;
}

static bool take_first(struct scan *scan, const struct csv_record *record, struct error *error)
{
    struct csv *csv = scan->state;
    struct sheet *sheet = scan->sheet;

    scan->rows_are_lines = true;
    if (!csv_name_keys(scan, record, csv->fields, error))
        return false;
    for (csv->named_width = sheet->key_count; csv->named_width > 1 && sheet->keys[csv->named_width - 1]->unnamed;)
        csv->named_width--;
    if (scan->options->header == HEADER_NONE)
        return add_row(scan, record, FOOTER_NONE, error);
    for (size_t i = 1; i < record->field_count; i++)
        csv->padded |= csv->fields[i].text.bytes[-1 - csv->fields[i].quoted] == ' ' ||
                       (!csv->fields[i].quoted && text_starts_with(csv->fields[i].text, " "));
    sheet->header = (struct text){arena_copy(&sheet->key_arena, record->raw), record->raw.size};
    return sheet->header.bytes != NULL || error_no_memory(error);
}

/* As where files were joined, each perhaps with its byte order mark. */
static bool repeats_header(const struct csv *csv, struct text header, struct text raw)
{
    if (raw.size == header.size + strlen("\uFEFF") && text_starts_with(raw, "\uFEFF"))
        raw = (struct text){raw.bytes + strlen("\uFEFF"), header.size};
    return csv->named_width > 1 && raw.size == header.size && text_equal_nocase(raw, header);
}

static bool take_record(struct scan *scan, struct csv_record record, enum csv_footer footer, struct error *error)
{
    struct csv *csv = scan->state;

    csv->after_blank = record.blank || footer != FOOTER_NONE;
    /* In a file of one column, "" is the only way to write an empty value. */
    if (record.blank && !(scan->sheet->key_count == 1 && text_is(record.raw, "\"\"")))
        return true;
    if (!mend_encoding(scan, &record, error))
        return false;
    if (scan->sheet->key_count == 0)
        return take_first(scan, &record, error);
    return repeats_header(csv, scan->sheet->header, record.raw) || add_row(scan, &record, footer, error);
}

/* Takes a blank line or Excel's "sep=;", or else finds the layout and takes what is above the header. */
static bool start(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct csv *csv = scan->state;
    struct text line;
    size_t line_size = csv_record_line(input, last, &line);

    if (line.size == strlen("\"sep=;\"") && line.bytes[0] == '"')
        line = (struct text){line.bytes + 1, line.size - 2};
    bool announces =
        line.size == strlen("sep=;") && text_starts_with(line, "sep=") && line.bytes[4] > '\0' && line.bytes[4] != '"';
    if (line_size == 0 || announces || text_trim(line).size == 0) {
        if (announces && line_size > 0)
            csv->announced = line.bytes[4];
        *size = line_size;
        scan->line += line_size > 0;
        return true;
    }
    if (scan->options->delimiter != 0)
        csv->announced = scan->options->delimiter;
    if (!csv_find_layout(input, last, csv->announced, scan->options, &csv->layout, error))
        return false;
    scan->sheet->delimiter = csv->layout.delimiter;
    for (; *size < csv->layout.header_start; scan->line++)
        *size += csv_record_line((struct text){input.bytes + *size, input.size - *size}, true, &line);
    return true;
}

/* False when more input is needed. */
static bool find_footer(const struct scan *scan, const struct csv_record *record, struct text input, bool last,
                        enum csv_footer *footer)
{
    const struct csv *csv = scan->state;
    struct text rest = {input.bytes + record->size, input.size - record->size};
    bool ends = false;

    if (csv->row_count == 0 || record->misquoted)
        return true;
    enum csv_footer guess = csv_footer_guess(csv->fields, MIN(record->field_count, MAX_COLUMNS), csv->after_blank);
    if (guess != FOOTER_NONE && !csv_footer_ends_file(rest, last, scan->sheet->delimiter, &ends))
        return false;
    *footer = ends ? guess : FOOTER_NONE;
    return true;
}

static bool csv_next(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct csv *csv = scan->state;
    enum csv_footer footer = FOOTER_NONE;
    struct csv_record record;

    if (scan->sheet->delimiter == 0 && !start(scan, input, last, size, error))
        return false;
    if (scan->sheet->delimiter == 0 || *size > 0)
        return true;
    struct text scope = input;
    bool single = scan->line < csv->single_before_line;
    if (single)
        scope.size = csv_record_line(input, last, &record.raw);
    if (scope.size == 0 ||
        !csv_record_read(scope, last || single, scan->sheet->delimiter, csv->fields, MAX_COLUMNS, &record) ||
        !find_footer(scan, &record, input, last, &footer))
        return true;
    if (!take_record(scan, record, footer, error))
        return false;
    if (record.misquoted)
        csv->single_before_line = MAX(csv->single_before_line, scan->line + record.inner_lines);
    scan->line += 1 + (record.misquoted ? 0 : record.inner_lines);
    *size = record.size;
    return true;
}

static void csv_free(void *state)
{
    struct csv *csv = state;

    charset_close(&csv->western);
    buffer_free(&csv->converted);
}

const struct format csv_format = {.name = "csv", .state_size = sizeof(struct csv), .next = csv_next, .free = csv_free};
