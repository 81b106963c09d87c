#include "tests/unit/notify/random/schema.h"

static const struct column_type {
    const char *sql;
    enum affinity affinity;
    unsigned numbers;
    bool suits_stream;
} types[] = {
    {"INTEGER", AFFINITY_INTEGER, HAS_INTEGER, true},
    {"REAL", AFFINITY_REAL, HAS_WHOLE_REAL, true},
    {"TEXT", AFFINITY_TEXT, 0, true},
    {"TEXT", AFFINITY_TEXT, 0, true},
    {"INT", AFFINITY_INTEGER, HAS_INTEGER, false},
    {"NUMERIC", AFFINITY_NUMERIC, HAS_INTEGER, false},
    {"", AFFINITY_BLOB, HAS_NUMBERS, false},
    {"", AFFINITY_BLOB, HAS_NUMBERS, false},
    {"", AFFINITY_BLOB, HAS_INTEGER, false},
};

static bool suits(const struct column_type *type, enum table_form form, size_t column)
{
    if (column == COLUMN_KEY && form != FORM_STREAM && form != FORM_ROWID)
        return (form == FORM_INTEGER_KEY) == (type == &types[0]);
    return form != FORM_STREAM || type->suits_stream;
}

/* This and the next return the column's declaration. */
static const char *draw_column(struct dice *dice, struct random_table *table, size_t column, const char *name)
{
    static const unsigned texts[] = {HAS_TEXTS, HAS_TEXTS, HAS_LOWER, HAS_UPPER};
    static const enum collation collations[] = {COLLATION_BINARY, COLLATION_BINARY, COLLATION_BINARY,
                                                COLLATION_NOCASE, COLLATION_NOCASE, COLLATION_RTRIM};
    struct term *term = &table->relation.terms[column];
    bool is_rowid = column == COLUMN_KEY && table->form == FORM_INTEGER_KEY;
    const struct column_type *type = &PICK(dice, types);

    while (!suits(type, table->form, column))
        type = &PICK(dice, types);
    *term = (struct term){.name = name, .has_affinity = true, .affinity = type->affinity};
    term->has_collation = !is_rowid;
    term->spellings = type->numbers | PICK(dice, texts);
    term->collation = is_rowid ? COLLATION_BINARY : PICK(dice, collations);
    /* After the largest rowid, SQLite would choose the next at random. */
    term->summing = one_in(dice, 4) ? (enum summing)(SUMS_ROUNDED + roll(dice, is_rowid ? 1 : 2)) : SUMS_EXACTLY;
    bool required = column == COLUMN_KEY && table->form == FORM_OTHER_KEY;
    const char *sql = spell(dice, "%s %s%s", name, type->sql, required ? " NOT NULL" : "");
    if (term->collation == COLLATION_BINARY)
        return sql;
    return spell(dice, "%s COLLATE %s", sql, table_collation_name(term->collation));
}

static const char *draw_time_column(struct dice *dice, struct random_table *table, const char *name)
{
    bool text = table->form == FORM_STREAM || one_in(dice, 2);

    table->relation.terms[COLUMN_TIME] = (struct term){.name = name,
                                                       .has_affinity = true,
                                                       .has_collation = true,
                                                       .affinity = text ? AFFINITY_TEXT : AFFINITY_INTEGER,
                                                       .spellings = text ? 0 : HAS_INTEGER,
                                                       .time = text ? TIME_TEXT : TIME_SECONDS};
    return spell(dice, "%s %s", name, text ? "TEXT" : "INTEGER");
}

static void add_key(struct random_table *table)
{
    struct relation *relation = &table->relation;

    relation->count = STORED_COLUMNS;
    if (table->form != FORM_WITHOUT_ROWID) {
        relation->terms[relation->count++] = (struct term){.name = "rowid",
                                                           .has_affinity = true,
                                                           .affinity = AFFINITY_INTEGER,
                                                           .spellings = HAS_INTEGER,
                                                           .summing = relation->terms[COLUMN_KEY].summing,
                                                           .key_bit = table->key_count == 0,
                                                           .unique = true,
                                                           .unstarred = true};
    }
    for (size_t i = 0; i < table->key_count; i++)
        relation->terms[i].key_bit = UINT64_C(1) << i;
    relation->terms[COLUMN_KEY].unique = table->key_count == 1 && table->form != FORM_NULLABLE_KEY;
    relation->keyed = true;
    relation->key = table->key_count == 2 ? 3 : 1;
}

/* Returns the declarations of the columns. */
static const char *draw_columns(struct dice *dice, struct random_table *table, size_t number)
{
    const char *sql = "";

    for (size_t column = 0; column < COLUMN_TIME; column++) {
        const char *name = column == 1 ? "a" : spell(dice, "%c%zu", "kabc"[column], number);
        sql = spell_list(dice, sql, ", ", draw_column(dice, table, column, name));
    }
    return spell_list(dice, sql, ", ", draw_time_column(dice, table, spell(dice, "ts%zu", number)));
}

static void add_statement(struct dice *dice, struct schema *schema, const char *sql, const char *plain_sql)
{
    schema->sql = spell(dice, "%s%s;\n", schema->sql, sql);
    schema->plain_sql = spell(dice, "%s%s;\n", schema->plain_sql, plain_sql);
}

static void add_stream(struct dice *dice, struct schema *schema, struct random_table *table, const char *columns)
{
    const char *name = table->relation.sql;
    int before_type = (int)(strlen(columns) - strlen("TEXT"));

    /* The last table alone has retention, so that a tick is one commit. */
    table->keep_rows = table == &schema->tables[TABLE_COUNT - 1] ? schema->usual_rows - 1 : 0;
    const char *options = table->keep_rows > 0 ? spell(dice, " WITH (keep_rows = %d)", table->keep_rows) : "";
    add_statement(dice, schema, spell(dice, "CREATE STREAM %s (%.*sTIMESTAMP)%s", name, before_type, columns, options),
                  spell(dice, "CREATE TABLE %s (%s)", name, columns));
}

static void draw_table(struct dice *dice, struct schema *schema, size_t number)
{
    struct random_table *table = &schema->tables[number];
    const char *name = table->relation.sql = spell(dice, "t%zu", number);

    table->form = number == TABLE_COUNT - 1 ? FORM_STREAM : (enum table_form)roll(dice, FORM_STREAM + 1);
    if (table->form != FORM_ROWID && table->form != FORM_STREAM)
        table->key_count = table->form != FORM_INTEGER_KEY && one_in(dice, 3) ? 2 : 1;
    const char *columns = draw_columns(dice, table, number);
    add_key(table);
    if (table->form == FORM_STREAM) {
        add_stream(dice, schema, table, columns);
    } else {
        if (table->key_count > 0)
            columns = spell(dice, "%s, PRIMARY KEY (k%zu%s)", columns, number, table->key_count == 2 ? ", a" : "");
        const char *sql = spell(dice, "CREATE TABLE %s (%s)%s", name, columns,
                                table->form == FORM_WITHOUT_ROWID ? " WITHOUT ROWID" : "");
        add_statement(dice, schema, sql, sql);
    }
    if (one_in(dice, 3)) {
        const char *sql =
            spell(dice, "CREATE INDEX i%zu ON %s (%s)", number, name, table->relation.terms[1 + roll(dice, 3)].name);
        add_statement(dice, schema, sql, sql);
    }
}

void draw_schema(struct dice *dice, struct schema *schema)
{
    static const int sizes[] = {3, 5, 6, 8, 8, 10, 16};

    *schema = (struct schema){.sql = "", .plain_sql = "", .usual_rows = PICK(dice, sizes)};
    for (size_t i = 0; i < TABLE_COUNT; i++)
        draw_table(dice, schema, i);
}
