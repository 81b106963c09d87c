/* Decides a plan's types, decimal marks and orders of day and month. A field's own cells count first, then those of
 * the file's other fields. What neither settles is an error that names the option to set. */
#include "protocol/formats/date_format.h"
#include "protocol/formats/plan.h"

/* Which notations the fields of a file are known to use. */
struct evidence {
    bool point, comma;
    bool month_first, day_first;
};

static bool is_numeric(enum type type)
{
    return type == TYPE_INT || type == TYPE_LONG || type == TYPE_FLOAT || type == TYPE_DOUBLE;
}

static bool is_inferred(const struct plan *plan, const struct plan_field *field)
{
    bool plain = field->key == NULL || plan->sheet->delimiter != 0;

    return field->role == FIELD_NEW || (field->role == FIELD_UNTYPED && plain);
}

/* Programs that part fields with commas, or write JSON, nearly always write a decimal point. */
static bool expects_point(const struct plan *plan)
{
    return plan->sheet->delimiter == ',' || plan->sheet->delimiter == 0;
}

/* An empty header over empty cells is only a delimiter at the end of each line. */
static bool is_used(const struct plan *plan, const struct plan_field *field)
{
    bool needs_text = field->key != NULL && field->key->unnamed && field->name == field->key->name.bytes;

    for (size_t i = 0; i < plan->sheet->row_count; i++) {
        const struct sheet_row *row = &plan->sheet->rows[i];
        struct cell cell = plan_cell(plan, field, row);
        if (!row->rejected && cell.kind != CELL_ABSENT && (cell.size > 0 || !needs_text))
            return true;
    }
    return false;
}

static unsigned open_topics(const struct plan *plan, const struct plan_field *field)
{
    const struct cell_rule *rule = &field->rule;

    if (is_inferred(plan, field))
        return TALLY_ALL;
    if (field->role == FIELD_WIDENING || (is_numeric(rule->type) && rule->notation.decimal == 0))
        return TALLY_NUMBERS;
    bool order_matters = plan->is_file && plan->reader.options->date_format == NULL;
    bool open = rule->type == TYPE_TIMESTAMP && order_matters && rule->notation.order == DATE_ORDER_UNKNOWN;
    return open ? TALLY_TIMES | TALLY_NUMBERS : 0;
}

/* Numbers are times only where the user says so: by the name of a stream's default time column, or by `precision`. */
static bool counts_time(const struct plan *plan, const struct plan_field *field)
{
    const struct tally *tally = &field->tally;
    bool named =
        plan->reader.options->precision_ns != 0 ? plan_is_time_name(field->name) : text_is(text_of(field->name), "ts");

    return named && field->role == FIELD_NEW && tally->point.count + tally->times > tally->values / 2;
}

/* As in InfluxDB, a few values of another type are conflicts, and do not turn a field of numbers into text. */
static bool has_conflicts(const struct plan *plan, const struct tally *tally)
{
    return plan->sheet->strings_are_text && tally->json_numbers < tally->values && tally->point.huge == 0 &&
           tally->json_numbers * 2 >= tally->values;
}

/* The time of day 09.30.00 and the version 1.2.10 look like dates with years of two digits. */
static bool mimics_dates(const struct plan_field *field)
{
    struct text example = field->tally.doubted_time;

    return field->tally.times == 0 && text_in(text_of(field->name), "time version") && example.size > 0 &&
           example.size <= strlen("09.30.00") && memchr(example.bytes, '.', example.size) != NULL;
}

static enum type infer_type(const struct plan *plan, const struct plan_field *field, bool strict)
{
    enum type type = tally_type(&field->tally, field->rule.notation.decimal, strict || field->role == FIELD_UNTYPED);

    if (type == TYPE_ANY && field->constant.size > 0)
        return TYPE_TEXT; /* set.country=NA */
    if (type == TYPE_TEXT && has_conflicts(plan, &field->tally))
        return TYPE_LONG;
    const char *format = plan->reader.options->date_format;
    if (type == TYPE_TIMESTAMP && format != NULL && strcmp(format, SERIAL_DATE_FORMAT) == 0 &&
        !plan_is_time_name(field->name) && tally_numbers(&field->tally, 0)->count > 0)
        return TYPE_LONG; /* nearly any number is some serial date */
    if (type == TYPE_TIMESTAMP && plan->sheet->strings_are_text && field->tally.strings > 0 &&
        !text_is(text_of(field->name), "ts"))
        return TYPE_TEXT;
    if (type == TYPE_TIMESTAMP && mimics_dates(field))
        return TYPE_TEXT;
    return counts_time(plan, field) ? TYPE_TIMESTAMP : type;
}

/* A new stream would give arrival times to rows that have their own, so a count that plainly is one is taken. */
static void choose_counted_time(struct plan *plan)
{
    struct plan_field *chosen = NULL;

    if (plan->target->column_count > 0 || plan->reader.options->key_count > 0)
        return;
    for (struct plan_field *field = plan->fields; field < plan->fields + plan->field_count; field++) {
        const struct tally *tally = &field->tally;
        if (field->rule.type == TYPE_TIMESTAMP || text_is(text_of(field->name), "ts"))
            return;
        if (chosen == NULL && text_in(text_of(field->name), "time timestamp epoch") && tally->point.recent > 0 &&
            tally_is_nearly_all(tally->point.recent, tally->values - tally->faults))
            chosen = field;
    }
    if (chosen != NULL)
        chosen->rule.type = TYPE_TIMESTAMP;
}

static bool refuse_decimal(const struct plan_field *field, struct error *error)
{
    error_fill(error, ERROR_INVALID, "field \"%.80s\": in \"%.*s\" the mark may be a decimal mark or may group digits",
               field->name, TEXT_SHOWN(field->tally.doubted_number));
    return error_hint(error, "set the option decimal to \".\" or \",\"");
}

static bool decide_own_decimal(const struct plan *plan, struct plan_field *field, struct error *error)
{
    const struct number_tally *point = &field->tally.point;
    const struct number_tally *comma = &field->tally.comma;

    if (!is_numeric(field->rule.type) || field->rule.notation.decimal != 0 || point->proofs + comma->proofs == 0)
        return true;
    field->rule.notation.decimal = comma->proofs > point->proofs ? ',' : '.';
    /* A few "12,34" among many "1,234" may be slips. */
    if (field->rule.notation.decimal == ',' && expects_point(plan) && comma->proofs <= comma->doubted + point->doubted)
        return refuse_decimal(field, error);
    return true;
}

static bool decide_shared_decimal(const struct plan *plan, struct plan_field *field, struct evidence evidence,
                                  struct error *error)
{
    const struct tally *tally = &field->tally;
    char *decimal = &field->rule.notation.decimal;

    if (!is_numeric(field->rule.type))
        return true;
    /* Beside decimal points, "3,10" is more likely a list. */
    if (*decimal == ',' && evidence.point && expects_point(plan) && is_inferred(plan, field))
        field->rule.type = TYPE_TEXT;
    if (*decimal != 0 || tally->point.doubted + tally->comma.doubted == 0)
        return true;
    bool usual = expects_point(plan) || (plan->sheet->delimiter != ';' && tally->comma.doubted == 0);
    if (!evidence.comma && (evidence.point || usual))
        *decimal = '.';
    else if (evidence.comma && !evidence.point && !expects_point(plan))
        *decimal = ',';
    return *decimal != 0 || refuse_decimal(field, error);
}

/* The end of a date_format for the time of day that the example has. */
static const char *clock_format(struct text example)
{
    static const char *const formats[][2] = {{"", ""}, {" %H:%M", " %I:%M %p"}, {" %H:%M:%S", " %I:%M:%S %p"}};
    size_t colons = 0;

    for (size_t i = 0; i < example.size; i++)
        colons += example.bytes[i] == ':';
    return formats[MIN(colons, 2)][example.size > 0 && text_lower(example.bytes[example.size - 1]) == 'm'];
}

static bool refuse_order(const struct plan_field *field, const char *fault, char year, struct error *error)
{
    struct text example = field->tally.doubted_time;

    error_fill(error, ERROR_INVALID, "field \"%.80s\": %s%s%.*s", field->name, fault, example.size ? ", as in " : "",
               TEXT_SHOWN(example.size ? example : text_of("")));
    if (example.size > 6 && text_is_digit(example.bytes[0]) && text_lower(example.bytes[3]) >= 'a')
        return error_hint(error, "set the option date_format, such as %%d-%%b-%%y");
    size_t digits = 0;
    while (digits < example.size && text_is_digit(example.bytes[digits]))
        digits++;
    int mark = digits < example.size && strchr(".-", example.bytes[digits]) != NULL ? example.bytes[digits] : '/';
    const char *clock = clock_format(example);
    return error_hint(error, "set the option date_format, such as %%m%c%%d%c%%%c%s or %%d%c%%m%c%%%c%s", mark, mark,
                      year, clock, mark, mark, year, clock);
}

static bool decide_own_order(struct plan_field *field, struct error *error)
{
    const struct tally *tally = &field->tally;
    uint32_t most = MAX(tally->month_first, tally->day_first);

    if (field->rule.type != TYPE_TIMESTAMP || field->rule.notation.order != DATE_ORDER_UNKNOWN)
        return true;
    if (tally->short_years > tally->times)
        return refuse_order(field, "its dates have years of two digits", 'y', error);
    if (tally->vague_zones > tally->times / 2) {
        error_fill(error, ERROR_INVALID, "field \"%.80s\": several zones have the name in %.*s", field->name,
                   TEXT_SHOWN(tally->doubted_time));
        return error_hint(error, "set the option time_zone to the one that is meant, such as America/Chicago");
    }
    if (!tally_is_nearly_all(most, tally->month_first + tally->day_first))
        return refuse_order(field, "some dates have the day first and some the month", 'Y', error);
    if (most > 0)
        field->rule.notation.order = most == tally->month_first ? DATE_MONTH_FIRST : DATE_DAY_FIRST;
    return true;
}

static bool decide_shared_order(struct plan_field *field, struct evidence evidence, struct error *error)
{
    enum date_order *order = &field->rule.notation.order;

    if (field->rule.type != TYPE_TIMESTAMP || *order != DATE_ORDER_UNKNOWN || field->tally.either_order == 0)
        return true;
    if (evidence.month_first == evidence.day_first)
        return refuse_order(field, "nothing shows whether the day or the month comes first", 'Y', error);
    *order = evidence.month_first ? DATE_MONTH_FIRST : DATE_DAY_FIRST;
    return true;
}

/* A spreadsheet whose dates have lost their format saves them as days since 1900. As seconds, all would be in 1970. */
static bool check_serials(const struct plan *plan, const struct plan_field *field, struct error *error)
{
    const struct options *options = plan->reader.options;
    const struct number_tally *numbers = tally_numbers(&field->tally, 0);
    bool timed = field->rule.type == TYPE_TIMESTAMP ||
                 (field->role == FIELD_NEW && is_numeric(field->rule.type) && plan_is_time_name(field->name));

    if (!timed || plan->sheet->delimiter == 0 || options->precision_ns != 0 || options->date_format != NULL ||
        numbers->serials == 0 || numbers->serials < field->tally.values)
        return true;
    error_fill(error, ERROR_INVALID, "field \"%.80s\": its numbers may be a spreadsheet's dates", field->name);
    return error_hint(error, "set the option date_format to serial if they are; if not, set precision for times since "
                             "1970, or declare the column");
}

static bool decide_notations(struct plan *plan, struct error *error)
{
    struct evidence evidence = {0};

    for (uint32_t i = 0; i < plan->field_count; i++) {
        struct plan_field *field = &plan->fields[i];
        if (!check_serials(plan, field, error) || !decide_own_decimal(plan, field, error) ||
            !decide_own_order(field, error))
            return false;
        if (field->key == NULL) /* a constant was not written by the file's author */
            continue;
        evidence.point |= field->rule.notation.decimal == '.';
        evidence.comma |= field->rule.notation.decimal == ',';
        evidence.month_first |= field->rule.notation.order == DATE_MONTH_FIRST;
        evidence.day_first |= field->rule.notation.order == DATE_DAY_FIRST;
    }
    for (uint32_t i = 0; i < plan->field_count; i++) {
        struct plan_field *field = &plan->fields[i];
        struct evidence shared = field->key ? evidence : (struct evidence){0};
        plan->lacks_evidence =
            !decide_shared_decimal(plan, field, shared, error) || !decide_shared_order(field, shared, error);
        if (plan->lacks_evidence)
            return false;
        if (field->key != NULL)
            field->key->notation = field->rule.notation;
    }
    return true;
}

/* Only now that the decimal mark is known is "1.234" whole or not. */
static void widen(const struct plan *plan, struct plan_field *field)
{
    const struct number_tally *numbers = tally_numbers(&field->tally, field->rule.notation.decimal);
    bool inferred = is_inferred(plan, field) && field->rule.type == TYPE_LONG;

    if (inferred ? numbers->fractional > 0 : field->role == FIELD_WIDENING && numbers->broken > 0)
        field->rule.type = TYPE_DOUBLE;
}

bool plan_infer(struct plan *plan, bool strict, bool *changed, struct error *error)
{
    enum type before[MAX_COLUMNS];
    uint32_t count = plan->field_count;

    for (uint32_t i = 0; i < count; i++) {
        struct plan_field *field = &plan->fields[i];
        bool used = is_used(plan, field);
        unsigned topics = open_topics(plan, field);
        *changed |= used != field->used;
        field->used = used;
        before[i] = field->rule.type;
        if (topics != 0)
            plan_tally(plan, field, topics);
        if (is_inferred(plan, field))
            field->rule.type = infer_type(plan, field, strict);
        else if (field->role == FIELD_WIDENING)
            field->rule.type = TYPE_LONG;
    }
    choose_counted_time(plan);
    if (plan->is_file && !decide_notations(plan, error))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        widen(plan, &plan->fields[i]);
        *changed |= plan->fields[i].rule.type != before[i];
    }
    return true;
}
