#include "cli/script.h"
#include "tests/unit/unit.h"

#define TRIGGER "CREATE TRIGGER t AFTER INSERT ON a BEGIN "

static void requests_end(void)
{
    static const struct {
        const char *name, *sql;
        enum script_state state;
    } cases[] = {
        {"nothing", "", SCRIPT_EMPTY},
        {"comments", " ; -- a\n/* b */;", SCRIPT_EMPTY},
        {"no semicolon", "SELECT 1", SCRIPT_OPEN_STATEMENT},
        {"one", "SELECT 1;", SCRIPT_COMPLETE},
        {"a comment after", "SELECT 1; -- it's done", SCRIPT_COMPLETE},
        {"a second begun", "SELECT 1; SELECT", SCRIPT_OPEN_STATEMENT},
        {"in a string", "SELECT 'a;", SCRIPT_OPEN_STATEMENT},
        {"a doubled quote", "SELECT 'a'';", SCRIPT_OPEN_STATEMENT},
        {"closed quotes", "SELECT 'a'';', \"b;\", [c;'], `d;`;", SCRIPT_COMPLETE},
        {"in a line comment", "SELECT 1 -- ;", SCRIPT_OPEN_STATEMENT},
        {"an open comment", "SELECT 1; /* ;", SCRIPT_OPEN_STATEMENT},
        {"a comment's own star", "SELECT 1 /*/ ;", SCRIPT_OPEN_STATEMENT},
        {"dashes in a string", "SELECT '--';", SCRIPT_COMPLETE},
        {"a trigger's body", TRIGGER "DELETE FROM b;", SCRIPT_OPEN_STATEMENT},
        {"CASE in a trigger", TRIGGER "SELECT CASE WHEN 1 THEN 2 END;", SCRIPT_OPEN_STATEMENT},
        {"a whole trigger", TRIGGER "DELETE FROM b; end;", SCRIPT_COMPLETE},
        {"a temporary trigger", "explain create temp trigger t begin select 1;", SCRIPT_OPEN_STATEMENT},
        {"dropping a trigger", "DROP TRIGGER t;", SCRIPT_COMPLETE},
        {"BEGIN", "begin immediate; DELETE FROM a;", SCRIPT_OPEN_TRANSACTION},
        {"COMMIT", "BEGIN; DELETE FROM a; COMMIT;", SCRIPT_COMPLETE},
        {"END", "BEGIN; END TRANSACTION;", SCRIPT_COMPLETE},
        {"ROLLBACK", "BEGIN; ROLLBACK;", SCRIPT_COMPLETE},
        {"to a savepoint", "BEGIN; SAVEPOINT s; ROLLBACK TO s;", SCRIPT_OPEN_TRANSACTION},
        {"a trigger's END commits nothing", "BEGIN; " TRIGGER "SELECT 1; END;", SCRIPT_OPEN_TRANSACTION},
        {"a migration's start", "PRAGMA foreign_keys=OFF;", SCRIPT_OPEN_TRANSACTION},
        {"a whole migration", "PRAGMA foreign_keys = 0; BEGIN; DROP TABLE a; COMMIT;", SCRIPT_COMPLETE},
        {"reading the pragma", "PRAGMA foreign_keys;", SCRIPT_COMPLETE},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum script_state state = script_state(text_of(cases[i].sql));
        EXPECT(state == cases[i].state, "%s: got %d", cases[i].name, state);
    }
}

static void order_is_found(void)
{
    static const struct {
        const char *name, *sql;
        bool descending;
    } cases[] = {
        {"none", "SELECT a FROM t", false},
        {"descending", "SELECT a, b FROM t order by max(a, b) desc LIMIT 5", true},
        {"a later term", "SELECT a FROM t ORDER BY a, b DESC", false},
        {"a subquery", "SELECT * FROM (SELECT a FROM t ORDER BY a DESC) ORDER BY a", false},
        {"a string", "SELECT a FROM t ORDER BY a = 'DESC'", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT(script_orders_descending(text_of(cases[i].sql)) == cases[i].descending, "%s", cases[i].name);
}

UNIT_MAIN(UNIT_TEST(requests_end), UNIT_TEST(order_is_found))
