#include "store/sql/script.h"
#include "store/sql/select.h"
#include "tests/unit/unit.h"

static void append_span(struct buffer *out, struct span span)
{
    for (const struct token *token = span.first; token < span.end; token++)
        buffer_printf(out, "%s%.*s", token == span.first ? "" : " ", (int)token->text.size, token->text.bytes);
    buffer_append_byte(out, '|');
}

static void scripts_are_split_and_classified(void)
{
    static const struct {
        const char *name, *sql;
        size_t statements;
        uint32_t parameters;
        bool writes;
        uint32_t error_position;
    } cases[] = {
        {"semicolons in quotes and comments", "SELECT ';', \";\", [;] /* ; */ -- ;\n;; SELECT 2", .statements = 2},
        {"a trigger's body",
         "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; DELETE FROM b; END; SELECT 1",
         .statements = 2, .writes = true},
        {"WITH before a read", "WITH replace(x) AS (SELECT 1) SELECT * FROM replace", .statements = 1},
        {"WITH before a write", "WITH a AS (SELECT 1) DELETE FROM t", .statements = 1, .writes = true},
        {"a transaction of reads", "BEGIN IMMEDIATE; SELECT 1; ASSERT 1; END TRANSACTION", .statements = 4},
        {"parameters count on", "SELECT ?, :a, ?5; SELECT :a, ?, @a", .statements = 2, .parameters = 7},
        {"a lone BEGIN", "SELECT 1; BEGIN", .error_position = 11},
        {"a lone COMMIT", "COMMIT", .error_position = 1},
        {"an open quote", "SELECT 'it''s", .error_position = 8},
        {"an open parenthesis", "SELECT ((1)", .error_position = 8},
        {"a stray parenthesis", "SELECT 1)", .error_position = 9},
        {"parameter 0", "SELECT ?0", .error_position = 8},
        {"foreign keys off too late", "SELECT 1; PRAGMA foreign_keys = OFF; SELECT 2", .error_position = 11},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct script script = {0};
        struct error error = {0};
        bool ok = script_parse(&script, text_of(cases[i].sql), &error);
        EXPECT(ok == (cases[i].error_position == 0) && error.position == cases[i].error_position, "%s: at %u: %s",
               cases[i].name, error.position, error.message);
        EXPECT(!ok || (script.statement_count == cases[i].statements && script.parameter_count == cases[i].parameters &&
                       script.writes == cases[i].writes),
               "%s: %zu statements, %u parameters", cases[i].name, script.statement_count, script.parameter_count);
        script_free(&script);
    }
}

static void outline(struct buffer *out, const struct select *select)
{
    struct select_column column;
    struct select_source source;

    for (struct span list = select->columns; select_next_column(&list, &column);)
        append_span(out, column.expression);
    buffer_append_byte(out, '/');
    for (struct span from = select->from; select_next_source(&from, &source);)
        append_span(out, source.alias ? (struct span){source.alias, source.alias + 1} : source.subquery);
    buffer_append_byte(out, '/');
    if (!span_empty(select->where))
        append_span(out, select->where);
    buffer_append_byte(out, '/');
    append_span(out, select->order_by);
}

static void selects_are_outlined(void)
{
    static const char *const cases[][2] = {
        {"SELECT a x, b AS y, c COLLATE nocase, d IS NULL, t.* FROM t", "a|b|c COLLATE nocase|d IS NULL|t . *|/t|//|"},
        {"SELECT a IS DISTINCT FROM b FROM main.t u LEFT JOIN (v, w AS z) ON 1, (SELECT 1)",
         "a IS DISTINCT FROM b|/u|v|z|SELECT 1|//|"},
        {"SELECT 1 FROM t WHERE a = 1 AND b = 2 OR c", "1|/t|/a = 1 AND b = 2 OR c|/|"},
        {"SELECT sum(a) OVER (ORDER BY b) FROM t", "sum ( a ) OVER ( ORDER BY b )|/t|//|"},
        {"SELECT a FROM t UNION SELECT b FROM u WHERE c ORDER BY 1 DESC LIMIT 2", "a|/t|//1 DESC|"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct script script = {0};
        struct error error;
        struct select select;
        struct buffer got = {0};
        REQUIRE(script_parse(&script, text_of(cases[i][0]), &error));
        select_parse(script.statements[0].span, &select);
        outline(&got, &select);
        EXPECT(strcmp(buffer_string(&got), cases[i][1]) == 0, "%s: %s", cases[i][0], got.bytes);
        buffer_free(&got);
        script_free(&script);
    }
}

UNIT_MAIN(UNIT_TEST(scripts_are_split_and_classified), UNIT_TEST(selects_are_outlined))
