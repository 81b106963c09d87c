#include "tests/unit/faults/steps.h"
#include "tests/unit/faults/support.h"

#define ROWS(where) "(SELECT count(*) FROM " where ")"
#define OBJECTS(names) ROWS("sqlite_schema WHERE name IN (" names ")")

const struct step steps[] = {
    {"schema", NULL,
     "CREATE STREAM ticks (ts TIMESTAMP, tag TEXT, n INT);"
     "CREATE STREAM recent (ts TIMESTAMP, n INT) WITH (keep_rows = 3);"
     "CREATE TABLE quotes (symbol TEXT PRIMARY KEY, bid REAL, ask REAL);"
     "CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INT CHECK (balance >= 0));"
     "CREATE TABLE ledger (account REFERENCES accounts, amount, note);"
     "CREATE TRIGGER booked AFTER UPDATE ON accounts"
     " BEGIN INSERT INTO ledger VALUES (new.id, new.balance - old.balance, NULL); END;"
     "INSERT INTO accounts VALUES (1, 100), (2, 100)",
     OBJECTS("'ticks', 'recent', 'quotes', 'accounts', 'ledger', 'booked'"), 6, false},
    {"append", "ticks", "tag,n\na,1\na,2\na,3\n", ROWS("ticks WHERE tag = 'a'"), 3, false},
    {"upsert", "quotes", "symbol,bid\nA,1\nB,2\nC,3\n", ROWS("quotes WHERE bid"), 3, true},
    {"append with a bad row", "ticks", "tag,n\nb,1\nb,many\nb,3\n",
     ROWS("ticks WHERE tag = 'b'") " + " ROWS("weir_dead_letters"), 3, true},
    {"transfer", NULL,
     "UPDATE accounts SET balance = balance - 7 WHERE id = 1; UPDATE accounts SET balance = balance + 7 WHERE id = 2;"
     "INSERT INTO ticks (tag, n) VALUES ('transfer', 7)",
     ROWS("ledger WHERE abs(amount) = 7") " + " ROWS("ticks WHERE tag = 'transfer'"), 3, true},
    {"long value", NULL,
     "INSERT INTO ledger VALUES (1, 0, printf('%.20000c', 'x')); INSERT INTO quotes (symbol) VALUES ('LONG')",
     ROWS("ledger WHERE length(note) = 20000") " + " ROWS("quotes WHERE symbol = 'LONG'"), 2, false},
    {"append past retention", "recent", "n\n1\n2\n3\n4\n5\n6\n7\n8\n", ROWS("recent WHERE n > 5"), 3, false},
    {"migration", NULL,
     "CREATE INDEX by_tag ON ticks (tag); ALTER TABLE quotes ADD COLUMN venue DEFAULT 'X';"
     "CREATE TABLE copied AS SELECT id FROM accounts",
     OBJECTS("'by_tag', 'copied'") " + " ROWS("pragma_table_info('quotes') WHERE name = 'venue'"), 3, true},
    {"upsert of other columns", "quotes", "symbol,ask\nB,4\nC,5\nD,6\n", ROWS("quotes WHERE ask"), 3, false},
    {"upsert with a check", "accounts", "id,balance\n3,0\n4,0\n", ROWS("accounts WHERE id > 2"), 2, true},
    {"inferred stream", "fresh", "{\"x\": 1}\n{\"x\": 2.5, \"y\": \"z\"}\n", OBJECTS("'fresh', 'weir_time_fresh'"), 2,
     false},
    {"edit of a stream", NULL,
     "INSERT INTO ticks (tag, n) VALUES ('c', 1), ('c', 2), ('c', 3); DELETE FROM ticks WHERE tag = 'c' AND n = 2;"
     "UPDATE ticks SET n = n * 10 WHERE tag = 'c'",
     "(SELECT total(n) FROM ticks WHERE tag = 'c')", 40, true},
    {"last append", "ticks", "tag,n\nd,1\nd,2\n", ROWS("ticks WHERE tag = 'd'"), 2, false},
};

const size_t step_count = COUNT_OF(steps);
_Static_assert(COUNT_OF(steps) <= MAX_STEPS, "each step needs an outcome");
