#include "protocol/formats/csv_layout.h"

#include "protocol/formats/date.h"
#include "protocol/formats/numeral.h"

#define MAX_SAMPLED_RECORDS 100
#define MAX_SAMPLED_BYTES 262144
#define MAX_SAMPLED_FIELDS 64 /* a bit for each */

static const char delimiters[] = {',', ';', '\t', '|'};

/* A record that is not blank. */
struct shape {
    size_t start;
    size_t width; /* 0 if its quotes make no sense */
    uint64_t filled, data;
    bool after_blank, comment;
    bool spaced;   /* a space follows each delimiter */
    bool wordy;    /* a field has several words */
    bool has_unit; /* a field such as "(m/s)" or "%" */
};

/* How the start of a file looks if it has a given delimiter. */
struct trial {
    struct csv_layout layout;
    struct shape shapes[MAX_SAMPLED_RECORDS];
    size_t count;
    size_t header;
    size_t matching; /* records that are as wide as the header, after it */
    bool cut;        /* more input would tell more */
};

bool csv_looks_like_data(struct text text, size_t position, const char *date_format)
{
    enum date_order order = DATE_ORDER_UNKNOWN;
    struct numeral numeral;
    struct date date;

    if (!numeral_read(text, '.', &numeral) && !numeral_read(text, ',', &numeral))
        return date_read(text, date_format, NULL, &order, &date) != DATE_NONE;
    /* "country,2019,2020" is a header. */
    return position == 0 || text.size != 4 || numeral.fractional || numeral.real < 1900 || numeral.real > 2100;
}

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static void describe(struct shape *shape, const struct csv_field *fields, const char *date_format)
{
    shape->spaced = true;
    for (size_t i = 0; i < MIN(shape->width, MAX_SAMPLED_FIELDS); i++) {
        struct text text = text_trim(fields[i].text);
        shape->spaced &= i == 0 || text_starts_with(fields[i].text, " ");
        shape->wordy |= text.size > 0 && memchr(text.bytes, ' ', text.size) != NULL;
        shape->filled |= (uint64_t)(text.size > 0) << i;
        shape->data |= (uint64_t)csv_looks_like_data(text, i, date_format) << i;
        shape->has_unit |= text.size > 0 && strchr("([%\xB0\xC2", text.bytes[0]) != NULL;
    }
}

static void sample(struct trial *trial, struct text input, bool last, const char *date_format)
{
    struct csv_field fields[MAX_SAMPLED_FIELDS];
    struct csv_record record;
    bool after_blank = false;

    for (size_t at = 0; trial->count < MAX_SAMPLED_RECORDS && at < MAX_SAMPLED_BYTES && !(last && at == input.size);
         at += record.size) {
        bool whole = csv_record_read((struct text){input.bytes + at, input.size - at}, last, trial->layout.delimiter,
                                     fields, MAX_SAMPLED_FIELDS, &record);
        trial->cut = !whole && (trial->count == 0 || input.size < MAX_SAMPLED_BYTES);
        if (!whole)
            break;
        if (!record.blank) {
            struct shape *shape = &trial->shapes[trial->count++];
            *shape = (struct shape){at, record.misquoted ? 0 : record.field_count, .after_blank = after_blank,
                                    .comment = input.bytes[at] == '#'};
            describe(shape, fields, date_format);
        }
        after_blank = record.blank;
    }
}

/* The commonest in the later half, which titles do not reach. */
static size_t find_row_width(const struct trial *trial)
{
    size_t width = 0;
    size_t most = 0;

    for (size_t i = trial->count / 2; i < trial->count; i++) {
        size_t count = 0;
        for (size_t j = trial->count / 2; j < trial->count; j++)
            count += trial->shapes[j].width == trial->shapes[i].width;
        if (count > most || (count == most && trial->shapes[i].width > width))
            most = count, width = trial->shapes[i].width;
    }
    return width;
}

/* The fields that hold a number or a date in most of the records from `first`. */
static uint64_t find_typed(const struct trial *trial, size_t first)
{
    uint64_t typed = 0;

    for (size_t field = 0; field < MIN(trial->layout.row_width, MAX_SAMPLED_FIELDS); field++) {
        size_t count = 0;
        for (size_t i = first; i < trial->count; i++)
            count += trial->shapes[i].data >> field & 1;
        typed |= (uint64_t)(count * 2 > trial->count - first) << field;
    }
    return typed;
}

/* A spreadsheet pads a title with delimiters, so what counts is how much it fills. An empty first name is an index. */
static bool is_slight(const struct shape *shape, const struct shape *header)
{
    size_t filled = count_bits(shape->filled);

    if (shape->comment || shape->width < header->width)
        return true;
    return shape->filled == 1 ||
           (filled * 2 <= count_bits(header->filled) && filled + 1 < count_bits(header->filled)) ||
           (filled <= 2 && filled < count_bits(header->filled) && header->after_blank);
}

/* Whether the records before `at` are titles and notes. To take a row for the header would lose it unseen, so there
 * must be a sign of it: a blank line, comments, or numbers under the names. */
static bool is_header(const struct trial *trial, size_t at)
{
    const struct shape *header = &trial->shapes[at];
    bool slight = true;
    bool comments = true;
    uint64_t data_above = 0;

    if (header->width != trial->layout.row_width || header->data != 0 || count_bits(header->filled) < 2 ||
        (header->comment && at + 1 < trial->count && trial->shapes[at + 1].data == 0))
        return false;
    for (size_t i = 0; i < at; i++) {
        slight = slight && is_slight(&trial->shapes[i], header);
        comments = comments && trial->shapes[i].comment;
        data_above |= trial->shapes[i].data;
    }
    uint64_t typed = find_typed(trial, at + 1);
    const struct shape *first = &trial->shapes[0];
    bool padded_title = first->filled == 1 && (header->width > 2 || (at == 1 && first->width == 2));
    /* Words, with a space after each comma, which the table's own lines do not have. */
    bool prose = at == 1 && first->spaced && first->wordy && !header->spaced && at + 1 < trial->count;
    if (slight)
        return typed != 0 || header->after_blank || comments || padded_title || (prose && first->width == 1);
    if (prose && typed != 0 && (header->filled & typed) == typed && !header->has_unit)
        return true;
    /* Names of groups, each over the first of its columns. */
    if (at == 1 && first->data == 0 && (first->filled & 1) && count_bits(first->filled) < count_bits(header->filled))
        return typed != 0 && (header->filled & typed) == typed;
    /* Pairs of a name and a value, above a table of two columns. */
    return at > 1 && header->after_blank && (typed & 1) && !(data_above & 1);
}

static void try_delimiter(struct trial *trial, struct text input, bool last, char delimiter,
                          const struct options *options)
{
    trial->layout = (struct csv_layout){.delimiter = delimiter};
    trial->count = trial->header = trial->matching = 0;
    trial->cut = false;
    trial->shapes[0] = (struct shape){0};
    sample(trial, input, last, options->date_format);
    trial->layout.row_width = find_row_width(trial);
    for (size_t at = 1; options->header != HEADER_NONE && trial->header == 0 && at < trial->count; at++)
        trial->header = is_header(trial, at) ? at : 0;
    const struct shape *header = &trial->shapes[trial->header];
    trial->layout.header_start = header->start;
    for (size_t i = trial->header + 1; i < trial->count; i++)
        trial->matching += trial->shapes[i].width == header->width;
    if (options->header != HEADER_NONE && trial->header + 2 < trial->count && header[1].data == 0) {
        size_t labelled = count_bits(find_typed(trial, trial->header + 2) & header[1].filled);
        trial->layout.has_units = labelled > 1 || (labelled == 1 && header[1].has_unit);
    }
    trial->layout.rows_are_wider = trial->matching == 0 && trial->layout.row_width > header->width;
}

static size_t score(const struct trial *trial, char decimal)
{
    if (trial->shapes[trial->header].width < 2)
        return 0;
    size_t misfits = trial->count - trial->header - 1 - trial->matching;
    return (MAX_SAMPLED_RECORDS + trial->matching - misfits) * 2 + (trial->layout.delimiter != decimal);
}

/* A live feed must not wait for a whole sample. */
static bool is_plain(const struct trial *trial)
{
    const struct shape *first = &trial->shapes[0];

    return trial->count > 1 && trial->matching + 1 == trial->count && !first->comment &&
           count_bits(first->filled) + 1 >= MIN(first->width, MAX_SAMPLED_FIELDS) && first->filled != 1;
}

static bool refuse_one_column(char splitter, struct error *error)
{
    error_fill(error, ERROR_INVALID, "the first line has one field, but '%c' parts the next lines", splitter);
    return error_hint(error, "if it is a title, put an empty line and a header under it; for a file of one column, set "
                             "delimiter to a character that it lacks");
}

bool csv_find_layout(struct text input, bool last, char delimiter, const struct options *options,
                     struct csv_layout *layout, struct error *error)
{
    struct csv_layout best = {.delimiter = options->decimal == ',' ? ';' : ',', .row_width = 1};
    size_t best_score = 0;
    size_t candidates = 0;
    char rival = 0;
    char splitter = 0;
    bool cut = false;
    bool plain = delimiter != 0;
    const char *tried = delimiter ? &delimiter : delimiters;
    struct trial trial;

    for (size_t i = 0; i < (delimiter ? 1 : COUNT_OF(delimiters)); i++) {
        try_delimiter(&trial, input, last, tried[i], options);
        size_t points = score(&trial, options->decimal);
        cut |= trial.cut;
        candidates += points > 0 || delimiter != 0;
        if (trial.layout.row_width > 1 && trial.layout.delimiter != options->decimal && delimiter == 0)
            splitter = trial.layout.delimiter;
        if (points > best_score || delimiter != 0) {
            best = trial.layout, best_score = points, rival = 0;
            plain = is_plain(&trial) || (delimiter != 0 && (options->header == HEADER_NONE || trial.matching > 0));
        } else if (points == best_score && points > 0) {
            rival = trial.layout.delimiter;
        }
    }
    if (cut && !(candidates == 1 && plain))
        return true;
    if (rival != 0) {
        error_fill(error, ERROR_INVALID, "both '%c' and '%c' could be the delimiter", best.delimiter, rival);
        return error_hint(error, "set the option delimiter");
    }
    if (candidates == 0 && splitter != 0)
        return refuse_one_column(splitter, error);
    *layout = best;
    return true;
}
