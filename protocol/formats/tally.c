#include "protocol/formats/tally.h"

#include "protocol/formats/numeral.h"

#define VALUES_PER_STRAY 100
#define MAX_FAULT_BYTES 9
#define SERIAL_OF_1990 32874
#define SERIAL_OF_2050 54789

static bool is_recent_time(double count)
{
    return (count >= 1e9 && count < 4e9) || (count >= 1e12 && count < 4e12) || (count >= 1e15 && count < 4e15) ||
           (count >= 1e18 && count < 4e18);
}

static void count_numeral(struct number_tally *numbers, const struct numeral *numeral)
{
    numbers->count++;
    numbers->fractional += numeral->fractional;
    numbers->broken += numeral->fractional && !numeral->whole;
    numbers->huge += !numeral->fractional && !numeral->whole;
    numbers->serials += numeral->real >= SERIAL_OF_1990 && numeral->real < SERIAL_OF_2050;
    numbers->recent += is_recent_time(numeral->real);
    numbers->codes += numeral->code;
}

static bool add_number(struct tally *tally, struct text text, bool is_json)
{
    struct numeral point;
    struct numeral comma;
    bool by_point = numeral_read(text, '.', &point);

    if (by_point)
        count_numeral(&tally->point, &point);
    if (by_point && (is_json || !point.marked)) {
        count_numeral(&tally->comma, &point);
        return true;
    }
    bool by_comma = numeral_read(text, ',', &comma);
    if (by_comma)
        count_numeral(&tally->comma, &comma);
    if (by_point && by_comma) {
        (point.fractional ? &tally->point : &tally->comma)->doubted++;
        tally->doubted_number = text;
    } else if (by_point || by_comma) {
        (by_point ? &tally->point : &tally->comma)->proofs++;
    }
    return by_point || by_comma;
}

static bool add_time(struct tally *tally, struct text text, const struct options *options)
{
    enum date_order order = DATE_ORDER_UNKNOWN;
    struct date date;
    enum date_reading result = date_read(text, options->date_format, options->time_zone, &order, &date);

    tally->times += result == DATE_OK || result == DATE_AMBIGUOUS || result == DATE_VAGUE_ZONE;
    tally->vague_zones += result == DATE_VAGUE_ZONE;
    tally->month_first += order == DATE_MONTH_FIRST;
    tally->day_first += order == DATE_DAY_FIRST;
    tally->either_order += result == DATE_AMBIGUOUS;
    tally->short_years += result == DATE_SHORT_YEAR;
    tally->impossible_times += result == DATE_IMPOSSIBLE;
    if (tally->doubted_time.size == 0 &&
        (result == DATE_AMBIGUOUS || result == DATE_SHORT_YEAR || result == DATE_VAGUE_ZONE))
        tally->doubted_time = text;
    return result != DATE_NONE;
}

void tally_add(struct tally *tally, struct cell_reader *reader, struct cell cell, unsigned topics)
{
    const char *format = reader->options->date_format;
    struct text digits;

    tally->strings += cell.kind == CELL_STRING;
    if (cell_is_blank(cell) || cell.kind == CELL_REPEATED || cell.kind == CELL_MISNAMED)
        return;
    struct text text = text_trim(cell_text(cell));
    tally->values++;
    tally->json_numbers += cell.kind == CELL_NUMBER;
    if (cell.kind == CELL_ARRAY || cell.kind == CELL_OBJECT) {
        bool blob = (topics & TALLY_OTHERS) && json_read_base64(&reader->json, text, &digits);
        tally->blobs += blob;
        tally->nested += !blob;
        return;
    }
    bool number = (topics & TALLY_NUMBERS) && add_number(tally, text, cell.kind == CELL_NUMBER);
    bool time = (topics & TALLY_TIMES) && (!number || format != NULL) && add_time(tally, text, reader->options);
    if (number || time || !(topics & TALLY_OTHERS) || cell.kind == CELL_STRING)
        return;
    tally->bools += cell_is_truth(text);
    tally->faults += text.size <= MAX_FAULT_BYTES && cell_is_fault(text);
}

const struct number_tally *tally_numbers(const struct tally *tally, char decimal)
{
    bool comma = decimal == 0 ? tally->comma.count > tally->point.count : decimal == ',';

    return comma ? &tally->comma : &tally->point;
}

bool tally_is_nearly_all(uint32_t count, uint32_t total)
{
    return count >= total - total / VALUES_PER_STRAY;
}

bool tally_has_times(const struct tally *tally)
{
    uint32_t likely = tally->times + tally->short_years;

    return likely > 0 && likely + tally->impossible_times > tally->values / 2;
}

static bool has_numbers(const struct tally *tally, char decimal, bool strict)
{
    const struct number_tally *numbers = tally_numbers(tally, decimal);

    /* JSON could have written numbers, so strings alone are meant as text. */
    if (tally->strings > 0 && tally->json_numbers == 0)
        return false;
    if (numbers->codes > 0 || (numbers->huge > 0 && numbers->fractional == 0))
        return false;
    if (strict)
        return numbers->count == tally->values;
    return numbers->count > 0 && tally_is_nearly_all(numbers->count, tally->values - tally->faults);
}

enum type tally_type(const struct tally *tally, char decimal, bool strict)
{
    if (tally->values == 0)
        return tally->strings > 0 ? TYPE_TEXT : TYPE_ANY;
    if (tally->blobs == tally->values)
        return TYPE_BLOB;
    if (tally->blobs + tally->nested > 0)
        return TYPE_JSON;
    if (tally->bools == tally->values)
        return TYPE_BOOL;
    if (tally->times == tally->values)
        return TYPE_TIMESTAMP;
    if (has_numbers(tally, decimal, strict))
        return TYPE_LONG;
    return !strict && tally_has_times(tally) ? TYPE_TIMESTAMP : TYPE_TEXT;
}
