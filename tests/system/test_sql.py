"""SQL on tables: transactions, parameters, migrations, errors, and what it may not do."""

import concurrent.futures

import harness
import wire

ACCOUNTS = """CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER NOT NULL CHECK (balance >= 0));
              INSERT INTO accounts VALUES (1, 100), (2, 0)"""
FAMILY = """CREATE TABLE parent (id INTEGER PRIMARY KEY, name TEXT);
            CREATE TABLE child (id INTEGER PRIMARY KEY, parent REFERENCES parent ON DELETE CASCADE);
            INSERT INTO parent VALUES (1, 'a'), (2, 'b'); INSERT INTO child VALUES (10, 1), (20, 2)"""


class Transactions(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql(ACCOUNTS)

    def assert_balances(self, *expected):
        """In the server's answer and in the file."""
        for rows in (self.server.rows, self.server.file_rows):
            self.assertEqual(rows("SELECT balance FROM accounts ORDER BY id"), [[balance] for balance in expected])

    def test_the_reply_is_that_of_the_last_statement(self):
        reply = self.server.sql("SELECT 1; UPDATE accounts SET balance = 7; SELECT sum(balance) AS total FROM accounts")
        self.assertEqual((reply["columns"], reply["rows"]), (["total"], [[14]]))
        reply = self.server.sql("SELECT 1; DELETE FROM accounts; -- a last comment")
        self.assertEqual((reply["columns"], reply["rows"], reply["changes"]), ([], [], 2))

    def test_each_commit_has_a_higher_seq_and_a_read_sees_it(self):
        seq = 0
        for balance in range(1, 20):
            write = self.server.sql("UPDATE accounts SET balance = ? WHERE id = 2 RETURNING balance", [balance])
            read = self.server.sql("SELECT balance FROM accounts WHERE id = 2")
            self.assertEqual((write["rows"], read["rows"], write["changes"]), ([[balance]], [[balance]], 1))
            self.assertTrue(seq < write["seq"] <= read["seq"])
            seq = write["seq"]

    def test_a_failure_takes_back_the_whole_request(self):
        for sql, code in [
            ("UPDATE accounts SET balance = balance - 50", "constraint"),
            ("UPDATE OR FAIL accounts SET balance = balance - 50", "constraint"),
            ("INSERT OR ROLLBACK INTO accounts VALUES (1, 1)", "constraint"),
            ("INSERT INTO accounts VALUES (3, NULL)", "constraint"),
            ("SELEC 1", "syntax"),
            ("SELECT * FROM nowhere", "not_found"),
            ("SELECT json('{')", "invalid"),
        ]:
            for form in ("{}; {}", "BEGIN; {}; {}; COMMIT"):
                with self.subTest(sql, form=form):
                    first = "CREATE TABLE half (n); INSERT INTO accounts VALUES (9, 900)"
                    self.assert_error(self.server.sql_error(form.format(first, sql)), code)
                    self.assert_error(self.server.sql_error("SELECT * FROM half"), "not_found")
                    self.assert_balances(100, 0)

    def test_begin_and_commit_may_frame_a_request(self):
        for begin, end in [("BEGIN", "COMMIT"), ("begin immediate transaction", "END;")]:
            self.server.sql(f"{begin}; UPDATE accounts SET balance = balance + 1; {end}")
        self.assert_balances(102, 2)

    def test_no_transaction_outlives_or_splits_a_request(self):
        write = "UPDATE accounts SET balance = 1"
        for sql in ["BEGIN", f"BEGIN; {write}", f"BEGIN; {write}; COMMIT; SELECT * FROM nowhere",
                    f"{write}; END; SELECT * FROM nowhere"]:
            with self.subTest(sql):
                self.assertLess(self.server.sql_error(sql)["status"], 500)
                self.assert_balances(100, 0)

    def test_a_savepoint_takes_back_its_part(self):
        watch = self.server.watch("SELECT * FROM accounts")
        self.server.sql("""UPDATE accounts SET balance = 1 WHERE id = 1; SAVEPOINT s; DELETE FROM accounts;
                           INSERT INTO accounts VALUES (3, 3); ROLLBACK TO s; RELEASE s""")
        self.assert_balances(1, 0)
        self.assertEqual([change["row"] for change in watch.next_push()], [[1, 1]])

    def test_assert(self):
        transfer = """UPDATE accounts SET balance = balance + :sum WHERE id = 2;
                      UPDATE accounts SET balance = balance - :sum WHERE id = 1 AND balance >= :sum;
                      ASSERT changes() = 1, 'it''s more than there is'"""
        self.server.sql(transfer, {"sum": 60})
        self.assert_error(self.server.sql_error(transfer, {"sum": 60}), "constraint", "it's more than there is")
        for condition in ["0", "NULL", "(SELECT max(balance, 1) FROM accounts WHERE id = 1) IN (1, 2)"]:
            self.assert_error(self.server.sql_error(f"DELETE FROM accounts WHERE id = 2; ASSERT {condition}"),
                              "constraint")
        self.assertEqual(self.server.rows("ASSERT ? = 1; SELECT ?", [1, 2]), [[2]])
        self.assert_balances(40, 60)

    def test_a_timeout_stops_a_read_and_takes_back_a_write(self):
        for sql in [wire.ENDLESS, f"DELETE FROM accounts; INSERT INTO accounts (balance) {wire.ENDLESS}"]:
            self.assert_error(self.server.sql_error(sql, timeout="100ms"), "limit", "time")
        self.assert_balances(100, 0)

    def test_a_write_that_ends_its_transaction_spares_its_neighbours(self):
        self.server.sql("CREATE TABLE notes (n PRIMARY KEY, account REFERENCES accounts DEFERRABLE INITIALLY DEFERRED)")
        endings = [("SELECT 1", 200), ("INSERT OR ROLLBACK INTO accounts VALUES (1, 1)", 409),
                   ("UPDATE accounts SET balance = balance + 1 WHERE id = 2", 200),
                   ("UPDATE notes SET account = 99 WHERE n = :n", 409),
                   ("UPDATE notes SET account = 99 WHERE n = :n; UPDATE notes SET account = 2 WHERE n = :n", 200),
                   ("INSERT INTO accounts VALUES (99, 0); ASSERT 0", 409)]

        def write(n):
            return self.server.post_sql(f"INSERT INTO notes VALUES (:n, 1); {endings[n % 6][0]}", {"n": n}).status

        with concurrent.futures.ThreadPoolExecutor(12) as pool:
            self.assertEqual(list(pool.map(write, range(120))), [status for _, status in endings] * 20)
        for rows in (self.server.rows, self.server.file_rows):
            self.assertEqual(rows("SELECT n FROM notes ORDER BY n"), [[n] for n in range(0, 120, 2)])
        self.assert_balances(100, 20)


class Values(harness.ServerTest):
    def test_parameters(self):
        self.server.sql("CREATE TABLE t (a, b)")
        for name, sql, params, expected in [
            ("in order", "SELECT ?, ?", [1, "x"], [1, "x"]),
            ("across statements", "INSERT INTO t VALUES (?, ?); SELECT a, b, ? FROM t", [1, 2, 3], [1, 2, 3]),
            ("numbered", "SELECT ?2; SELECT ?2, ?1, ?1", ["a", "b"], ["b", "a", "a"]),
            ("after a numbered one", "SELECT ?2; SELECT ?", [1, 2, 3], [3]),
            ("named", "SELECT :a; SELECT @b, $c, :a", {"a": 1, "b": 2, "c": 3}, [2, 3, 1]),
            ("named with the mark", "SELECT :a", {":a": 1}, [1]),
            ("not in text", "SELECT '?;:a' /* ?; */, ? AS \"?\" -- ?", [5], ["?;:a", 5]),
            ("text stays text", "SELECT ?", ["'; DROP TABLE t; --"], ["'; DROP TABLE t; --"]),
        ]:
            with self.subTest(name):
                self.assert_rows(self.server.rows(sql, params), [expected])

    def test_parameters_that_do_not_fit_are_refused(self):
        for sql, params in [("SELECT ?, ?", [1]), ("SELECT ?", [1, 2]), ("SELECT ?", []), ("SELECT :a", {"b": 1})]:
            with self.subTest(sql, params=params):
                self.assert_error(self.server.sql_error(sql, params), "invalid", "parameter")

    def test_values_come_back_exactly(self):
        values = [None, 0, 2**63 - 1, -2**63, 2**53 + 1, 3.0, 0.1 + 0.2, 5e-324, 1e308, "", "007", "é🌊\"\\\n", "a\0b",
                  {"base64": ""}, {"base64": "AP8="}]
        self.server.sql("CREATE TABLE t (n INTEGER PRIMARY KEY, v)")
        for value in values:
            self.server.sql("INSERT INTO t (v) VALUES (?)", [value])
        for _ in range(2):
            self.assert_rows(self.server.rows("SELECT v FROM t ORDER BY n"), [[value] for value in values])
            self.server.restart()

    def test_integers_can_be_quoted(self):
        reply = self.server.http("POST", "/v1/sql?int64=string", "SELECT 9007199254740993, 1.5").ok()
        self.assertEqual(reply["rows"], [["9007199254740993", 1.5]])

    def test_an_error_says_where_and_what_to_try(self):
        self.server.sql("CREATE TABLE ticks (symbol, price)")
        for sql, code, words, culprit in [
            ("SELECT 1; SELECT symbol, prise FROM ticks", "invalid", 'prise.*"price"', "prise"),
            ("SELECT 'é'; SELECT * FORM ticks", "syntax", "FORM", "FORM"),
            ("SELECT 'open", "syntax", "", "'open"),
        ]:
            with self.subTest(sql):
                error = self.server.sql_error(sql)
                self.assert_error(error, code, words)
                self.assertEqual(error.get("position"), sql.encode().index(culprit.encode()) + 1)
        self.assert_error(self.server.sql_error("SELECT * FROM tikcs"), "not_found", 'tikcs.*"ticks"')


class Schemas(harness.ServerTest):
    def test_foreign_keys_are_enforced(self):
        self.server.sql(FAMILY)
        self.assert_error(self.server.sql_error("INSERT INTO child VALUES (30, 3)"), "constraint", "foreign key")
        self.server.sql("DELETE FROM parent WHERE id = 1")
        self.assertEqual(self.server.rows("SELECT id FROM child"), [[20]])

    def test_a_migration_runs_without_foreign_keys_and_must_leave_them_whole(self):
        migration = """PRAGMA foreign_keys = OFF; BEGIN;
                       CREATE TABLE wider (id INTEGER PRIMARY KEY, name TEXT, age DEFAULT 7);
                       INSERT INTO wider (id, name) SELECT * FROM parent WHERE id <= {};
                       DROP TABLE parent; ALTER TABLE wider RENAME TO parent; COMMIT; PRAGMA foreign_keys = ON"""
        self.server.sql(FAMILY)
        self.assert_error(self.server.sql_error(migration.format(1)), "constraint", "child")
        self.assertEqual(self.server.rows("SELECT * FROM parent"), [[1, "a"], [2, "b"]])
        self.server.sql(migration.format(2))
        self.assertEqual(self.server.rows("SELECT c.id, age FROM child c JOIN parent p ON p.id = parent ORDER BY 1"),
                         [[10, 7], [20, 7]])
        self.assert_error(self.server.sql_error("PRAGMA foreign_keys = OFF"), "invalid", "migration")
        self.assert_error(self.server.sql_error("INSERT INTO child VALUES (30, 3)"), "constraint")

    def test_reads_agree_with_the_file_after_awkward_statements(self):
        for name, sql, expected in [
            ("a copy", "CREATE TABLE t AS SELECT 1 AS a, 2.0 AS b", [[1, 2.0]]),
            ("a whole REAL", "CREATE TABLE t (a REAL); INSERT INTO t VALUES (3)", [[3.0]]),
            ("a new default", "CREATE TABLE t (a); INSERT INTO t VALUES (1); ALTER TABLE t ADD b DEFAULT 5; "
             "UPDATE t SET a = 2", [[2, 5]]),
            ("a dropped column", "CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2); ALTER TABLE t DROP a", [[2]]),
            ("generated columns", "CREATE TABLE t (a, v AS (a + 1), b REAL, s AS (a * 2) STORED); "
             "INSERT INTO t VALUES (1, 9); UPDATE t SET a = 4", [[4, 5, 9.0, 8]]),
            ("no rowid", "CREATE TABLE t (r REAL, i INT, k PRIMARY KEY) WITHOUT ROWID; INSERT INTO t VALUES (1, 2, 3)",
             [[1.0, 2, 3]]),
            ("a column named rowid", "CREATE TABLE t (rowid, b); INSERT INTO t VALUES (5, 1), (5, 2); "
             "DELETE FROM t WHERE b = 1", [[5, 2]]),
            ("delete all", "CREATE TABLE t (a); INSERT INTO t VALUES (1); DELETE FROM t", []),
            ("a swap under UNIQUE", "CREATE TABLE t (k INTEGER PRIMARY KEY, u UNIQUE); INSERT INTO t VALUES (1, 1), "
             "(2, 2); REPLACE INTO t VALUES (3, 2); UPDATE OR REPLACE t SET u = 1 WHERE k = 3", [[3, 1]]),
            ("AUTOINCREMENT", "CREATE TABLE t (k INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO t VALUES (7); "
             "DELETE FROM t; INSERT INTO t SELECT seq + 1 FROM sqlite_sequence", [[8]]),
            ("STRICT", "CREATE TABLE t (a ANY) STRICT; INSERT INTO t VALUES ('007')", [["007"]]),
            ("full text", "CREATE VIRTUAL TABLE t USING fts5(a); INSERT INTO t VALUES ('x y')", [["x y"]]),
            ("upkeep", "CREATE TABLE t (a); INSERT INTO t VALUES (1); CREATE INDEX i ON t (a); ANALYZE; REINDEX t",
             [[1]]),
        ]:
            with self.subTest(name):
                self.server.sql("DROP TABLE IF EXISTS t")
                for statement in sql.split("; "):
                    self.server.sql(statement)
                self.assert_rows(self.server.rows("SELECT * FROM t"), expected)
                self.assert_rows(self.server.file_rows("SELECT * FROM t"), expected)

    def test_a_trigger_keeps_its_semicolons_and_fires_once(self):
        self.server.sql("""CREATE TABLE t (n); CREATE TABLE log (n);
                           CREATE TRIGGER copy AFTER INSERT ON t BEGIN
                               SELECT CASE WHEN new.n < 0 THEN RAISE(ABORT, 'no; never') END;
                               INSERT INTO log VALUES (new.n);
                           END; CREATE VIEW logged AS SELECT n FROM log""")
        self.server.sql("INSERT INTO t VALUES (1)")
        self.assert_error(self.server.sql_error("INSERT INTO t VALUES (-1)"), "constraint", "no; never")
        self.assertEqual(self.server.rows("SELECT n FROM logged"), [[1]])

    def test_the_schema_can_be_read(self):
        self.server.sql(FAMILY)
        self.assertEqual([row[1] for row in self.server.rows("PRAGMA table_info(parent)")], ["id", "name"])
        self.assertEqual(self.server.rows("SELECT \"table\" FROM pragma_foreign_key_list('child')"), [["parent"]])
        self.assertIn("CASCADE", self.server.value("SELECT sql FROM sqlite_schema WHERE name = 'child'"))
        self.assertTrue(self.server.rows("EXPLAIN QUERY PLAN SELECT * FROM child"))
        self.server.sql("PRAGMA user_version = 12")
        self.assertEqual(self.server.value("PRAGMA user_version"), 12)

    def test_sql_cannot_reach_files_load_code_or_change_the_storage(self):
        other = self.folder / "other.db"
        self.server.sql("CREATE TABLE t (n)")
        for sql in [
            f"ATTACH '{other}' AS other", f"VACUUM INTO '{other}'", f"SELECT load_extension('{other}')",
            f"SELECT writefile('{other}', 'x')", f"PRAGMA temp_store_directory = '{self.folder}'",
            "SELECT fts3_tokenizer('simple')", "PRAGMA journal_mode = DELETE", "PRAGMA main.synchronous = OFF",
            "PRAGMA locking_mode = EXCLUSIVE", "PRAGMA writable_schema = ON", "PRAGMA query_only = ON",
            "PRAGMA max_page_count = 1", "PRAGMA ignore_check_constraints = ON", "PRAGMA hard_heap_limit = 1",
            "PRAGMA case_sensitive_like = ON", "EXPLAIN PRAGMA synchronous = OFF", "DELETE FROM sqlite_schema",
            "UPDATE weir_meta SET value = 99", "DROP TABLE weir_meta", "DELETE FROM weir_streams",
            "DROP STREAM weir_dead_letters", "CREATE TABLE weir_mine (n)", "ALTER TABLE t RENAME TO weir_mine",
            "CREATE TRIGGER mine AFTER UPDATE ON weir_meta BEGIN SELECT RAISE(ABORT, 'no'); END",
        ]:
            with self.subTest(sql):
                self.assertLess(self.server.sql_error(sql)["status"], 500)
        self.assertFalse(other.exists())
        self.assertEqual(self.server.file_rows("PRAGMA journal_mode"), [["wal"]])
        self.assertEqual(self.server.rows("INSERT INTO t VALUES ('a' LIKE 'A') RETURNING n"), [[1]])
