#include "tests/unit/notify/random/writes.h"

#include "tests/unit/unit.h"

static struct literal draw_cell(struct scribe *scribe, const struct random_table *table, size_t column, bool ingested)
{
    const struct term *term = &table->relation.terms[column];
    bool is_key = column < table->key_count;
    bool typed = ingested || table->form == FORM_STREAM || (is_key && table->form == FORM_INTEGER_KEY);

    if (column == COLUMN_TIME && (typed || !one_in(scribe->dice, 12)))
        return draw_time(scribe->dice, term->time, scribe->now_s);
    if (column == COLUMN_TIME)
        return (struct literal){.sql = "NULL"};
    if (is_key && table->form == FORM_INTEGER_KEY && !one_in(scribe->dice, 4)) {
        int64_t key = (int64_t)roll(scribe->dice, 2 * (size_t)scribe->schema->usual_rows) - 2;
        return (struct literal){.sql = spell(scribe->dice, "%lld", (long long)key), .value = value_integer(key)};
    }
    for (;;) {
        const struct literal *literal = draw_value(scribe->dice, term, typed);
        if (literal->value.kind != VALUE_NULL || !is_key || (table->form == FORM_NULLABLE_KEY && !ingested))
            return *literal;
    }
}

static void add_sql(struct scribe *scribe, struct random_write *write, const char *sql, const char *plain_sql)
{
    write->sql = spell_list(scribe->dice, write->sql, "; ", sql);
    write->plain_sql = spell_list(scribe->dice, write->plain_sql, "; ", plain_sql);
}

/* Returns the rows as SQL, and adds them to `batch` unless that is NULL. */
static const char *draw_rows(struct scribe *scribe, size_t number, size_t count, struct batch *batch,
                             const char **plain_sql)
{
    const struct random_table *table = &scribe->schema->tables[number];
    const char *name = table->relation.sql;
    struct dice *dice = scribe->dice;
    struct buffer rows = {0};
    struct buffer numbered = {0};

    for (size_t row = 0; row < count; row++) {
        const char *cells = "";
        for (size_t column = 0; column < STORED_COLUMNS; column++) {
            struct literal cell = draw_cell(scribe, table, column, batch != NULL);
            cells = spell_list(dice, cells, ", ", cell.sql);
            if (batch != NULL && column < batch->column_count)
                batch_put(batch, cell.value);
        }
        if (batch != NULL)
            batch_end_row(batch, (int64_t)row + 1, 1);
        buffer_printf(&rows, "%s(%s)", row == 0 ? "" : ", ", cells);
        buffer_printf(&numbered, "%s(%lld, %s)", row == 0 ? "" : ", ", (long long)++scribe->last_rowids[number], cells);
    }
    if (table->form == FORM_STREAM)
        *plain_sql = spell(dice, "INSERT INTO %1$s (rowid, k%2$zu, a, b%2$zu, c%2$zu, ts%2$zu) VALUES %3$s", name,
                           number, buffer_string(&numbered));
    const char *sql = spell(dice, "%s", buffer_string(&rows));
    buffer_free(&rows);
    buffer_free(&numbered);
    return sql;
}

static void draw_insert(struct scribe *scribe, size_t number, size_t count, struct random_write *write)
{
    const struct random_table *table = &scribe->schema->tables[number];
    const char *verb = table->key_count == 0 ? "INSERT" : one_in(scribe->dice, 4) ? "INSERT OR IGNORE" : "REPLACE";
    const char *plain_sql = NULL;
    const char *rows = draw_rows(scribe, number, count, NULL, &plain_sql);
    const char *sql = spell(scribe->dice, "%s INTO %s VALUES %s", verb, table->relation.sql, rows);

    add_sql(scribe, write, sql, plain_sql ? plain_sql : sql);
}

static const char *draw_target(struct scribe *scribe, size_t number)
{
    static const char *const tests[] = {"IS", "IS", "IS", "<", ">="};
    const struct random_table *table = &scribe->schema->tables[number];
    struct dice *dice = scribe->dice;

    if (!one_in(dice, 3)) {
        const char *key = table->form != FORM_WITHOUT_ROWID
                              ? "rowid"
                              : spell(dice, table->key_count == 2 ? "k%zu, a" : "k%zu", number);
        size_t count = 1 + one_in(dice, 4);
        return spell(dice, "(%1$s) IN (SELECT %1$s FROM %2$s ORDER BY %1$s LIMIT %3$zu OFFSET %4$zu)", key,
                     table->relation.sql, count, roll(dice, (size_t)MAX(scribe->row_counts[number], 1)));
    }
    size_t column = roll(dice, STORED_COLUMNS);
    const char *test = PICK(dice, tests);
    return spell(dice, "%s %s %s", table->relation.terms[column].name, test,
                 draw_cell(scribe, table, column, false).sql);
}

static const char *draw_update(struct scribe *scribe, size_t number)
{
    const struct random_table *table = &scribe->schema->tables[number];
    struct dice *dice = scribe->dice;
    const char *verb = table->key_count == 0 ? "UPDATE" : one_in(dice, 2) ? "UPDATE OR IGNORE" : "UPDATE OR REPLACE";
    const char *sets = "";

    for (size_t left = 1 + one_in(dice, 3); left > 0; left--) {
        size_t column = roll(dice, STORED_COLUMNS);
        const char *name = table->relation.terms[column].name;
        const char *value = one_in(dice, 20) ? name : draw_cell(scribe, table, column, false).sql;
        sets = spell_list(dice, sets, ", ", spell(dice, "%s = %s", name, value));
    }
    if (table->form == FORM_INTEGER_KEY && one_in(dice, 8))
        sets = spell(dice, "k%1$zu = k%1$zu - 1", number);
    return spell(dice, "%s %s SET %s WHERE %s", verb, table->relation.sql, sets, draw_target(scribe, number));
}

static bool wants_rows(struct scribe *scribe, size_t table)
{
    return (int64_t)roll(scribe->dice, (size_t)scribe->schema->usual_rows * 3 / 2 + 1) >= scribe->row_counts[table];
}

static void draw_statement(struct scribe *scribe, size_t table, struct random_write *write)
{
    struct dice *dice = scribe->dice;
    const char *name = scribe->schema->tables[table].relation.sql;
    const char *sql;

    write->tables |= 1U << table;
    if (one_in(dice, 2)) {
        sql = draw_update(scribe, table);
    } else if (wants_rows(scribe, table)) {
        draw_insert(scribe, table, 1 + roll(dice, 3), write);
        return;
    } else if (one_in(dice, 15)) {
        sql = spell(dice, "DELETE FROM %s", name);
    } else {
        sql = spell(dice, "DELETE FROM %s WHERE %s", name, draw_target(scribe, table));
    }
    add_sql(scribe, write, sql, sql);
}

static const char *spell_upsert(struct scribe *scribe, const struct random_table *table, const char *rows, bool remove)
{
    struct dice *dice = scribe->dice;
    const char *name = table->relation.sql;
    const char *parts = "";

    for (size_t i = remove ? 0 : table->key_count; i < (remove ? table->key_count : STORED_COLUMNS); i++) {
        const char *column = table->relation.terms[i].name;
        parts = remove ? spell_list(dice, parts, " AND ", spell(dice, "%s = +column%zu", column, i + 1))
                       : spell_list(dice, parts, ", ", spell(dice, "%1$s = excluded.%1$s", column));
    }
    if (remove)
        return spell(dice, "DELETE FROM %s WHERE EXISTS (SELECT 1 FROM (VALUES %s) WHERE %s)", name, rows, parts);
    return spell(dice, "INSERT INTO %s VALUES %s ON CONFLICT DO UPDATE SET %s", name, rows, parts);
}

static void draw_ingest(struct scribe *scribe, size_t number, size_t count, struct random_write *write)
{
    const struct random_table *table = &scribe->schema->tables[number];
    struct records *records = &write->records;

    write->sql = NULL;
    write->into = table->relation.sql;
    write->tables = 1U << number;
    write->remove = table->key_count > 0 && !wants_rows(scribe, number) && one_in(scribe->dice, 2);
    records->field_count = write->remove ? (uint32_t)table->key_count : STORED_COLUMNS;
    records->fields = ARENA_NEW(&records->arena, struct field, records->field_count);
    records->rows = batch_new(records->field_count);
    REQUIRE(records->fields != NULL && records->rows != NULL);
    for (size_t i = 0; i < records->field_count; i++)
        records->fields[i].name = table->relation.terms[i].name;
    const char *rows = draw_rows(scribe, number, count, records->rows, &write->plain_sql);
    if (table->form != FORM_STREAM)
        write->plain_sql = spell_upsert(scribe, table, rows, write->remove);
}

void draw_filling(struct scribe *scribe, size_t table, struct random_write *write)
{
    *write = (struct random_write){.sql = "", .plain_sql = "", .tables = 1U << table};
    draw_insert(scribe, table, (size_t)scribe->schema->usual_rows, write);
}

void draw_burst(struct scribe *scribe, size_t count, struct random_write *write)
{
    const struct random_table *tables = scribe->schema->tables;
    size_t *table = &scribe->burst_table;

    /* A primary key has too few values. The last table has none. */
    for (*table = count > 0 ? roll(scribe->dice, TABLE_COUNT) : *table; tables[*table].key_count > 0;)
        ++*table;
    *write = (struct random_write){.sql = "", .plain_sql = "", .tables = 1U << *table};
    if (count == 0)
        write->sql = write->plain_sql =
            spell(scribe->dice, "DELETE FROM %s WHERE rowid %% %lld <> 1", tables[*table].relation.sql,
                  (long long)scribe->row_counts[*table] / scribe->schema->usual_rows + 2);
    else if (tables[*table].form == FORM_STREAM && !one_in(scribe->dice, 3))
        draw_ingest(scribe, *table, count, write);
    else
        draw_insert(scribe, *table, count, write);
}

static void draw_transaction(struct scribe *scribe, size_t table, struct random_write *write)
{
    struct scribe before = *scribe;

    for (size_t left = one_in(scribe->dice, 2) ? 1 : 2 + roll(scribe->dice, 4); left > 0; left--)
        draw_statement(scribe, one_in(scribe->dice, 2) ? table : roll(scribe->dice, TABLE_COUNT), write);
    if (one_in(scribe->dice, 30)) {
        add_sql(scribe, write, "ASSERT 0", "");
        write->plain_sql = "";
        write->refused = true;
        *scribe = before;
    }
}

void draw_write(struct scribe *scribe, struct random_write *write)
{
    size_t number = roll(scribe->dice, TABLE_COUNT);
    const struct random_table *table = &scribe->schema->tables[number];

    *write = (struct random_write){.sql = "", .plain_sql = ""};
    if (table->keep_rows > 0 && scribe->row_counts[number] > table->keep_rows && one_in(scribe->dice, 2)) {
        write->sql = NULL;
        write->tables = 1U << number;
        write->plain_sql =
            spell(scribe->dice,
                  "DELETE FROM %1$s WHERE rowid IN (SELECT rowid FROM %1$s ORDER BY ts%2$zu, rowid LIMIT %3$lld)",
                  table->relation.sql, number, (long long)scribe->row_counts[number] - table->keep_rows);
    } else if (table->form == FORM_STREAM ? wants_rows(scribe, number) : one_in(scribe->dice, 5)) {
        draw_ingest(scribe, number, 1 + roll(scribe->dice, 4), write);
    } else {
        draw_transaction(scribe, number, write);
    }
}
