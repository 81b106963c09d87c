/* SQL that is easy to read otherwise than SQLite does, or that is costly to plan. */
#include "base/bounds.h"
#include "tests/unit/notify/support.h"

#define SCHEMA                                                                                                  \
    "CREATE TABLE t (id INTEGER PRIMARY KEY, a INT, b TEXT); CREATE TABLE u (id INTEGER PRIMARY KEY, a INT);"   \
    "CREATE TABLE w (k TEXT PRIMARY KEY, v INT) WITHOUT ROWID;"                                                 \
    "CREATE TABLE made (id INTEGER PRIMARY KEY, a INT, r REAL AS (a), j AS (json_array(a)));"                   \
    "CREATE VIEW clash AS SELECT rowid, a AS id FROM t; CREATE VIEW listed (p, q) AS SELECT a, b FROM t;"       \
    "INSERT INTO t VALUES (1, 3, 'x'), (2, 3, '2'), (3, 1, NULL); INSERT INTO u VALUES (1, 3), (2, 3), (3, 2);" \
    "INSERT INTO w VALUES ('k', 3); INSERT INTO made VALUES (1, 5), (2, 6), (3, 7)"

enum { RERUN, INCREMENTAL };

static const char *const writes[] = {
    "INSERT INTO t VALUES (4, 2, 'y'), (5, 0, '1'); INSERT INTO u VALUES (4, 1); UPDATE made SET a = 1 WHERE id = 3",
    "UPDATE t SET a = a + 1 WHERE id < 3; UPDATE u SET a = 4 WHERE id = 2; DELETE FROM made WHERE id = 2",
    "DELETE FROM t WHERE id = 2; DELETE FROM u WHERE id > 1; UPDATE w SET v = 1",
};

static const struct {
    const char *sql;
    bool incremental;
} cases[] = {
    /* What SQLite's parser drops. */
    {"SELECT count(*) IN () FROM t", RERUN},
    {"SELECT a, max(b) AND (0x0) AND 1 FROM t", RERUN},
    {"SELECT (a IN ()) AND count(*) FROM t", RERUN},
    {"SELECT count(*) AND 0.0 FROM t", INCREMENTAL},
    {"SELECT id FROM t WHERE a OR 0 AND a NOT IN (SELECT missing.* FROM u)", INCREMENTAL},
    {"SELECT a IS (missing NOT IN ()) FROM t", INCREMENTAL},

    /* A join needs no key if one side is a total. */
    {"SELECT id, a * 100 / s FROM t, (SELECT sum(a) s FROM u) WHERE a < s", INCREMENTAL},
    {"SELECT id, m FROM t LEFT JOIN (SELECT max(a) m FROM u HAVING count(*) > 1) ON a < m", INCREMENTAL},
    {"SELECT t.id FROM t, u WHERE t.a < u.a", RERUN},

    /* A COLLATE holds for all that is around it. */
    {"SELECT a COLLATE NOCASE IN (SELECT a FROM u) FROM t UNION ALL SELECT upper(b) FROM t WHERE id = 4 "
     "UNION ALL SELECT b FROM t WHERE id = 1 ORDER BY 1",
     INCREMENTAL},

    /* Names. */
    {"SELECT id FROM clash", INCREMENTAL},
    {"SELECT * FROM clash NATURAL JOIN u", INCREMENTAL},
    {"SELECT q FROM listed WHERE p = '3'", INCREMENTAL},
    {"SELECT \"a:1\" FROM (SELECT a, b AS a, id AS \"a:1\" FROM t)", INCREMENTAL},
    {"SELECT * FROM u JOIN (SELECT a, id AS a FROM t) USING (a)", INCREMENTAL},
    {"SELECT \"a+1\" FROM (SELECT a+1 /* c */, id AS \"a+1\" FROM t)", INCREMENTAL},
    {"SELECT true, column1 FROM (SELECT a AS true FROM t)", INCREMENTAL},
    {"SELECT id FROM (SELECT id, a, true FROM t) WHERE a IS true", INCREMENTAL},
    {"SELECT id FROM t WHERE EXISTS (SELECT 1 FROM (SELECT id, a FROM u) t WHERE main.t.a = t.id)", INCREMENTAL},
    {"SELECT id FROM t u WHERE EXISTS (SELECT 1 FROM u begin WHERE u.a = id)", INCREMENTAL},
    {"WITH t AS (SELECT 9 a, 9 b FROM u) SELECT * FROM listed", INCREMENTAL},
    {"SELECT rowid FROM w JOIN t ON v = a", INCREMENTAL},
    {"SELECT id FROM t WHERE EXISTS (SELECT 1 FROM listed WHERE rowid = p)", RERUN},

    /* Aggregates and limits in subqueries. */
    {"SELECT id, EXISTS (SELECT count(t.a) FROM u WHERE u.a = 1) FROM t GROUP BY id", RERUN},
    {"SELECT count(*) n FROM t HAVING EXISTS (SELECT n FROM u WHERE a = 1)", RERUN},
    {"SELECT id FROM t WHERE EXISTS (SELECT DISTINCT a FROM u ORDER BY a LIMIT 1 OFFSET 2)", RERUN},

    /* Equal keys in other words. */
    {"SELECT t.id, u.id FROM t LEFT JOIN u ON (t.a, t.id + 0) = (u.a, u.id)", INCREMENTAL},
    {"SELECT id FROM t WHERE (a, b) = ('3', 2)", INCREMENTAL},
    {"SELECT id FROM t WHERE NOT EXISTS (SELECT 1 FROM u WHERE u.a = t.a AND t.b > '3')", INCREMENTAL},
    {"SELECT id, a NOT IN (SELECT a FROM u WHERE b) FROM t", INCREMENTAL},

    /* Types. */
    {"SELECT CAST(b AS some /* text */ thing) FROM t", RERUN},
    {"SELECT json_array(j) FROM made ORDER BY id", RERUN},
    {"SELECT id, r / 2 FROM (SELECT id, r FROM made ORDER BY a DESC LIMIT 2)", INCREMENTAL},

    /* A LIMIT that leaves SQLite no choice. */
    {"SELECT * FROM t WHERE id = 2 LIMIT 1", INCREMENTAL},
    {"SELECT max(a) + 1 FROM t LIMIT 1", INCREMENTAL},
    {"SELECT id FROM t LIMIT 0", INCREMENTAL},
    {"SELECT id FROM t WHERE id IN (2, 3) LIMIT 1", RERUN},
    {"SELECT id FROM t WHERE a = 3 LIMIT 1", RERUN},
};

static void expect_answer(struct watching *watching, uint64_t tag, const char *sql, bool incremental)
{
    struct copy *copy = &watching->copies[tag];
    char *got = copy_show(copy);
    char *wanted = copy_canonical(fixture_read_file(&watching->fixture, sql), copy->ordered);

    EXPECT_TEXT(got, wanted, sql);
    EXPECT(subscriber_has(watching->subscriber, tag) &&
               subscriber_inspect(watching->subscriber, tag).incremental == incremental,
           "the plan of %.200s", sql);
    free(got);
    free(wanted);
}

static void odd_queries_mean_what_they_do_to_sqlite(void)
{
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        watching_open(watching, i, cases[i].sql);
    for (size_t round = 0; round <= COUNT_OF(writes); round++) {
        if (round > 0)
            EXPECT_TEXT(fixture_sql(&watching->fixture, "%s", writes[round - 1]), "", "a write");
        watching_settle(watching);
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            expect_answer(watching, i, cases[i].sql, cases[i].incremental);
    }
    watching_stop(watching);
}

/* SQLite 3.40 takes the name for the alias, and newer versions call it ambiguous. */
static void a_rowid_of_two_tables_is_left_to_sqlite(void)
{
    static const char sql[] = "SELECT t.a AS rowid FROM t JOIN u USING (a) WHERE rowid > 2";
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);

    if (strstr(fixture_sql(&watching->fixture, "%s", sql), "ambiguous") == NULL) {
        watching_open(watching, 0, sql);
        watching_settle(watching);
        expect_answer(watching, 0, sql, RERUN);
    }
    watching_stop(watching);
}

/* In `repeated`, # is the number of the repeat, and @ that of the one before. */
static const struct {
    const char *head, *repeated, *tail;
    int count;
    bool incremental;
} long_cases[] = {
    {"SELECT a FROM t WHERE a", " AND 0", "", 60000, RERUN},
    {"SELECT a FROM t WHERE a", " NOT IN ()", "", 60000, RERUN},
    {"SELECT a", " + a", " FROM t", 900, INCREMENTAL},
    {"SELECT a FROM t WHERE a IN (0", ", #", ")", 5000, INCREMENTAL},
    {"SELECT t0.b FROM t t0", " JOIN t t# ON t#.id = t@.id AND t#.id = t@.id AND t#.id = t@.id", " WHERE t30.id = 1",
     30, INCREMENTAL},
    {"WITH v AS (SELECT a FROM u WHERE a IN (0", ", #",
     ")) SELECT id FROM t WHERE a NOT IN (SELECT a FROM t WHERE a NOT IN (SELECT a FROM t WHERE a NOT IN "
     "(SELECT a FROM t WHERE a NOT IN (SELECT a FROM t WHERE a NOT IN v))))",
     10000, RERUN},
};

static void append_repeat(struct buffer *sql, const char *repeated, int number)
{
    for (const char *at = repeated; *at != '\0'; at++) {
        if (*at == '#' || *at == '@')
            buffer_printf(sql, "%d", number - (*at == '@'));
        else
            buffer_append_byte(sql, *at);
    }
}

static void long_queries_are_planned_or_run_again(void)
{
    for (size_t i = 0; i < COUNT_OF(long_cases); i++) {
        struct watching *watching = watching_start(SCHEMA, 64 * MIB);
        struct buffer sql = {0};
        buffer_append_string(&sql, long_cases[i].head);
        for (int number = 1; number <= long_cases[i].count; number++)
            append_repeat(&sql, long_cases[i].repeated, number);
        buffer_append_string(&sql, long_cases[i].tail);
        watching_open(watching, 0, buffer_string(&sql));
        watching_settle(watching);
        EXPECT_TEXT(fixture_sql(&watching->fixture, "%s", writes[0]), "", "a write");
        watching_settle(watching);
        expect_answer(watching, 0, sql.bytes, long_cases[i].incremental);
        buffer_free(&sql);
        watching_stop(watching);
    }
}

static void a_join_on_the_text_of_a_parameter_is_refused(void)
{
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);
    struct query query = {.sql = text_of("SELECT * FROM (SELECT id, ? FROM t) NATURAL JOIN (SELECT id, ? FROM u)"),
                          .parameters = batch_new(2)};
    struct error error = {0};

    batch_put(query.parameters, value_integer(1));
    batch_put(query.parameters, value_integer(1));
    batch_end_row(query.parameters, 0, 1);
    EXPECT(!subscriber_open(watching->subscriber, 0, &query, NULL, &error), "it was opened");
    EXPECT_TEXT(error.message, "a collection cannot join on a column that is named after a parameter", "the reason");
    batch_release(query.parameters);
    watching_stop(watching);
}

UNIT_MAIN(UNIT_TEST(odd_queries_mean_what_they_do_to_sqlite), UNIT_TEST(a_rowid_of_two_tables_is_left_to_sqlite),
          UNIT_TEST(long_queries_are_planned_or_run_again), UNIT_TEST(a_join_on_the_text_of_a_parameter_is_refused))
