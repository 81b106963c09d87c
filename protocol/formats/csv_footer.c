#include "protocol/formats/csv_footer.h"

#include "protocol/formats/numeral.h"

#include <math.h>

#define MAX_FOOTER_BYTES 4096
#define MAX_NOTE_FIELDS 64

static bool is_total_label(struct text text)
{
    static const char *const labels[] = {"total", "totals", "grand total", "sum",
                                         "summe", "gesamt", "totale",      "totaal"};

    text.size -= text.bytes[text.size - 1] == ':';
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (text_is(text, labels[i]))
            return true;
    }
    return false;
}

static size_t count_filled(const struct csv_field *fields, size_t count)
{
    size_t filled = 0;

    for (size_t i = 0; i < count; i++)
        filled += text_trim(fields[i].text).size > 0;
    return filled;
}

enum csv_footer csv_footer_guess(const struct csv_field *fields, size_t count, bool after_blank)
{
    struct text first = text_of("");

    for (size_t i = 0; i < count && first.size == 0; i++)
        first = text_trim(fields[i].text);
    if (count < 2 || first.size == 0 || text_is_digit(first.bytes[0]))
        return FOOTER_NONE;
    if (is_total_label(first))
        return FOOTER_TOTAL;
    bool is_prose = after_blank && memchr(first.bytes, ' ', first.size) != NULL;
    return is_prose && count_filled(fields + 1, count - 1) == 0 ? FOOTER_NOTE : FOOTER_NONE;
}

bool csv_footer_ends_file(struct text rest, bool last, char delimiter, bool *ends)
{
    struct csv_field fields[MAX_NOTE_FIELDS];
    struct csv_record record;

    *ends = false;
    if (rest.size > MAX_FOOTER_BYTES)
        return true;
    for (; rest.size > 0; rest.bytes += record.size, rest.size -= record.size) {
        if (!csv_record_read(rest, last, delimiter, fields, MAX_NOTE_FIELDS, &record))
            return false;
        if (count_filled(fields, MIN(record.field_count, MAX_NOTE_FIELDS)) > 1)
            return true;
    }
    *ends = last;
    return last;
}

static bool adds_up(const struct sheet *sheet, uint32_t key, struct text total, char decimal)
{
    struct numeral wanted;
    struct numeral numeral;
    double sum = 0;

    if (!numeral_read(text_trim(total), decimal, &wanted) || wanted.real == 0)
        return false;
    for (size_t i = 0; i < sheet->row_count; i++) {
        if (numeral_read(text_trim(cell_text(sheet->cells[sheet->rows[i].first_cell + key])), decimal, &numeral))
            sum += numeral.real;
    }
    return fabs(sum - wanted.real) <= fabs(wanted.real) * 1e-4; /* the cells are rounded, and so is the total */
}

bool csv_footer_adds_up(const struct sheet *sheet, const struct csv_field *fields)
{
    for (uint32_t i = 0; i < sheet->key_count && sheet->row_count > 1; i++) {
        if (adds_up(sheet, i, fields[i].text, '.') || adds_up(sheet, i, fields[i].text, ','))
            return true;
    }
    return false;
}
