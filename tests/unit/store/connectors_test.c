#include "base/bounds.h"
#include "store/connector_session.h"
#include "store/source_type.h"
#include "store/sql/secrets.h"
#include "tests/unit/store/support.h"

#define SQL(sql, wanted) EXPECT_TEXT(fixture_sql(&fixture, "%s", sql), wanted, sql)
#define STORED                                                                               \
    "SELECT (SELECT count(*) FROM t), (SELECT group_concat(origin) FROM weir_dead_letters)," \
    " (SELECT group_concat(CAST(value AS TEXT)) FROM weir_connector_states)"

static struct connector_spec read_spec(const char *sql, struct arena *arena)
{
    struct connector_spec spec = {0};
    struct error error = {0};

    EXPECT(connector_spec_read(&spec, text_of(sql), arena, &error), "%s: %s", sql, error.message);
    return spec;
}

static void a_definition_is_shown_in_one_form_without_its_secrets(void)
{
    static const struct {
        const char *written, *shown;
    } cases[] = {
        {"create source if not exists type from 'a:b' /* gone */", "SOURCE \"type\" FROM 'a:b'"},
        {"CREATE SOURCE s FROM 'a:' WITH (Field.Mag = '$.m', field.\"a b\" = 2, n = -1.5, key = id, null = '')",
         "SOURCE s FROM 'a:' WITH (field.Mag = '$.m', field.\"a b\" = 2, n = '-1.5', key = 'id', null = '')"},
        {"CREATE SINK k FROM (SELECT ')' -- it\n) TO 'a://u:p@w@h/x@y?q=1&Token=t&sig=s&key=', 'b://h' WITH "
         "(header.X-Key = 1, \"header.Y\" = 'y', password = 'p', user = 'u')",
         "SINK k FROM (SELECT ')') TO 'a://***@h/x@y?q=1&Token=***&sig=***&key=', 'b://h' WITH (header.\"X-Key\" = "
         "'***', header.Y = '***', password = '***', user = 'u')"},
        {"CREATE SOURCE TYPE t (k STRING) FROM 'a://h?key={k}&token=x{k}' WITH (password = '{k}', token = '{j}')",
         "SOURCE TYPE t (k TEXT) FROM 'a://h?key={k}&token=***' WITH (password = '{k}', token = '***')"},
        {"CREATE SOURCE s FROM t('it''s', 7, 'a://u@h') INTO [a\"b]",
         "SOURCE s FROM t('it''s', 7, 'a://***@h') INTO \"a\"\"b\""},
        {"CREATE OR REPLACE MODEL m AT 'a:' INPUT (x REAL, \"y z\" INT[]) OUTPUT ();",
         "MODEL m AT 'a:' INPUT (x DOUBLE, \"y z\" INT[]) OUTPUT ()"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        struct buffer sql = {0};
        struct connector_spec spec = read_spec(cases[i].written, &arena);
        for (int pass = 0; pass < 2; pass++) { /* what is shown reads back as itself */
            spec = secret_mask_spec(&spec, 0, &arena);
            buffer_clear(&sql);
            buffer_append_string(&sql, "CREATE ");
            connector_spec_write(&spec, &sql);
            EXPECT_TEXT(buffer_string(&sql) + strlen("CREATE "), cases[i].shown, cases[i].written);
            spec = read_spec(sql.bytes, &arena);
        }
        buffer_free(&sql);
        arena_free(&arena);
    }
}

static void an_argument_stays_text(void)
{
    struct arena arena = {0};
    struct connector_spec type = read_spec("CREATE SOURCE TYPE t (a TEXT, n INT) FROM 'x://{a}/{a}' WITH (body = "
                                           "'{\"a\": {a}, \"b\": \"<{a}>\", \"n\": {n}}',"
                                           " sql = 'SELECT {a}, ''<{a}>'', {n}')",
                                           &arena);
    struct connector_spec source = read_spec("CREATE SOURCE s FROM t('h:1@\"''/', 2)", &arena);
    struct connector_spec spec = source_type_apply(&type, &source, 0, &arena);

    EXPECT_TEXT(spec.addresses[0], "x://h:1%40%22%27%2F/h%3A1%40%22%27%2F", "the address");
    EXPECT_TEXT(connector_option(&spec, "body"), "{\"a\": \"h:1@\\\"'/\", \"b\": \"<h:1@\\\"'/>\", \"n\": 2}", "JSON");
    EXPECT_TEXT(connector_option(&spec, "sql"), "SELECT 'h:1@\"''/', '<h:1@\"''/>', 2", "SQL");
    arena_free(&arena);
}

static void secrets_are_taken_out_of_errors(void)
{
    struct arena arena = {0};
    struct connector_spec spec = read_spec(
        "CREATE SINK k FROM s TO 'a://me:p%40ss@h?token=a-very-long-token' WITH (header.A = 'Bearer abcd')", &arena);
    struct secrets secrets = {0};
    struct error error;

    secrets_collect(&secrets, &spec, 0, &arena);
    error_fill(&error, ERROR_DENIED, "h refused me:p%%40ss, p@ss, abcd and a-very-long-to");
    secrets_scrub(&secrets, &error);
    EXPECT_TEXT(error.message, "h refused ***, ***, *** and ***", "the message");
    arena_free(&arena);
}

/* Stands in for the server's statements: it saves or drops, and checks nothing. */
static bool run(void *context, struct session *session, const struct script *script, struct span span,
                struct result *result, struct error *error)
{
    struct connector_statement statement;

    (void)context;
    return connector_statement_read(&statement, script->text.bytes, span, &result->arena, error) &&
           (statement.head.verb == DEFINITION_DROP ? connector_session_drop(session, 1, error)
                                                   : connector_session_save(session, &statement.spec, false, error));
}

/* Commits one good row and one bad one, or with a NULL `into` none. A NULL `value` deletes the entry. */
static const char *commit(struct fixture *fixture, const char *into, uint64_t generation, const char *value)
{
    struct batch *state = batch_new(2);
    struct connector_update update = {"feed", 1, generation, state};

    batch_put(state, value_blob(text_of("key")));
    batch_put(state, value ? value_blob(text_of(value)) : value_null());
    batch_end_row(state, 0, 1);
    buffer_clear(&fixture->text);
    struct ingest *ingest = fixture_decode(fixture, "t", into ? "n\n1\nx\n" : "n\n", &fixture->text);
    ingest->into = into;
    ingest->update = &update;
    ingest_start(ingest);
    fixture_drain(fixture);
    batch_release(state);
    return buffer_string(&fixture->text);
}

static void state_commits_with_its_rows_or_not_at_all(void)
{
    /* The first goes to memory first, and the second to disk. */
    static const char *const targets[] = {"CREATE STREAM t (n LONG)", "CREATE STREAM t (n LONG CHECK (n > 0))"};

    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct fixture fixture;
        fixture_open(&fixture, 64 * MIB);
        connectors_attach(fixture.store, (struct connector_hooks){.run = run});
        SQL(targets[i], "");
        SQL("CREATE SOURCE feed FROM 'a:' INTO t", "");
        EXPECT_TEXT(commit(&fixture, "t", 1, "first"), "1/1", targets[i]);
        SQL("CREATE OR REPLACE SOURCE feed FROM 'b:' INTO t", "");
        EXPECT_TEXT(commit(&fixture, "t", 1, "stale"), "conflict: ...", targets[i]);
        EXPECT_TEXT(fixture_read_file(&fixture, STORED), "1,\"feed\",\"first\"", targets[i]);
        EXPECT_TEXT(commit(&fixture, NULL, 2, "alone"), "0/0", targets[i]);

        fixture_reopen(&fixture);
        connectors_attach(fixture.store, (struct connector_hooks){.run = run});
        EXPECT_TEXT(fixture_read_file(&fixture, STORED), "1,\"feed\",\"alone\"", STORED);
        EXPECT_TEXT(commit(&fixture, NULL, 0, NULL), "0/0", targets[i]);
        EXPECT_TEXT(fixture_read_file(&fixture, STORED), "1,\"feed\",null", STORED);
        SQL("DROP SOURCE feed; CREATE SOURCE feed FROM 'a:' INTO t", "");
        EXPECT_TEXT(commit(&fixture, "t", 0, "of the dropped one"), "conflict: ...", targets[i]);
        EXPECT_TEXT(fixture_read_file(&fixture, STORED), "1,\"feed\",null", STORED);
        fixture_close(&fixture);
    }
}

UNIT_MAIN(UNIT_TEST(a_definition_is_shown_in_one_form_without_its_secrets), UNIT_TEST(an_argument_stays_text),
          UNIT_TEST(secrets_are_taken_out_of_errors), UNIT_TEST(state_commits_with_its_rows_or_not_at_all))
