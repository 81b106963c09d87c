"""SQL that versions of SQLite after 3.40 add or read otherwise. The server must do as the one that it has loaded."""

import sqlite3

import harness

SCHEMA = "CREATE TABLE t (id INTEGER PRIMARY KEY, g TEXT, n, j TEXT); INSERT INTO t VALUES (1, 'a', 5, '[1]')"
WRITES = ["INSERT INTO t VALUES (2, 'b', 1000, '{\"k\":2}'), (3, 'a', 0.1 + 0.2, '[3]'), (4, 'b', NULL, NULL)",
          "UPDATE t SET g = 'c', n = 7 WHERE id = 1", "DELETE FROM t WHERE id = 2", "DELETE FROM t"]
QUERIES = [
    "SELECT id FROM t WHERE n = 1_000",
    "SELECT id FROM t ORDER BY 0_1 DESC LIMIT 0_2",
    "SELECT g, count(*) FROM t GROUP BY 0_1",
    "SELECT g, sum(id ORDER BY n) FROM t GROUP BY g",
    "SELECT g, string_agg(id, '' ORDER BY id DESC) FROM t GROUP BY g",
    "SELECT percentile_disc(id, 0.5), median(id) FROM t",
    "SELECT hex(jsonb_group_array(id)) FROM t",
    "SELECT json(jsonb_array(v)) FROM (SELECT id, json(j) AS v FROM t UNION ALL SELECT 0, 'x') WHERE id > 0",
    "SELECT json(jsonb_object('k', max(json(j)))) FROM t GROUP BY g",
    "SELECT concat(g, n), octet_length(g), if(n > 5, g), iif(n > 6, 1, n > 1, 2, 3), hex(unhex('6-1', '-')) FROM t",
    "SELECT n || '', CAST(n AS TEXT) FROM t",
    "SELECT id FROM t WHERE CAST(n AS TEXT) = 0.1 + 0.2",
    "SELECT count(*) AND 0 FROM t",
    "SELECT 0_0 AND count(*) FROM t",
    "SELECT max(n) IN () FROM t",
    "SELECT abs(n) NOT IN (), abs(n) AND 0 FROM t",
]


class Versions(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.plain = sqlite3.connect(":memory:", isolation_level=None)
        self.addCleanup(self.plain.close)
        self.assertEqual(self.server.value("SELECT sqlite_version()"), sqlite3.sqlite_version)
        self.plain.executescript(SCHEMA)
        self.server.sql(SCHEMA)

    def run_on_both(self, sql):
        """SQLite's rows, or None if it refuses the SQL. The server must accept just the same."""
        reply = self.server.post_sql(sql)
        try:
            rows = [list(row) for row in self.plain.execute(sql)]
        except sqlite3.Error:
            self.assertIn(reply.error()["code"], ("syntax", "invalid", "constraint"), sql)
            return None
        self.assertCountEqual(harness.exact(reply.ok()["rows"]), harness.exact(rows), sql)
        return rows

    def test_reads_and_collections_give_its_answers(self):
        watches = {sql: self.server.watch(sql) for sql in QUERIES if self.run_on_both(sql) is not None}
        for write in WRITES:
            self.run_on_both(write)
            for sql, watch in watches.items():
                with self.subTest(sql, after=write):
                    rows = self.run_on_both(sql)
                    watch.wait_for(rows)
                    fresh = self.server.watch(sql)  # for an answer that the write should not change
                    self.assertTrue(fresh.equals(rows), fresh.rows)

    def test_altered_constraints_hold_for_streamed_rows(self):
        for number, change in enumerate(["ALTER n SET NOT NULL", "ALTER COLUMN n DROP NOT NULL",
                                         "ADD CONSTRAINT given CHECK (n IS NOT NULL)", "DROP CONSTRAINT given"], 2):
            with self.subTest(change):
                self.run_on_both(f"ALTER TABLE t {change}")
                self.plain.execute("INSERT OR IGNORE INTO t (id) VALUES (?)", [number])
                self.server.post_ingest("t", [{"id": number, "n": None}])
                self.run_on_both("SELECT id FROM t")
                self.run_on_both("DELETE FROM t WHERE n IS NULL")

    def test_a_number_with_separators_is_still_a_time_or_an_integer(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP, n LONG);"
                        "INSERT INTO s VALUES ('2020-01-01', 1), ('2024-01-01', 2)")
        self.assert_rows(self.server.rows("SELECT n FROM s WHERE ts > 1_700_000_000"), [[2]])
        self.assert_error(self.server.sql_error("SELECT n FROM s WHERE ts > 1__700_000_000"), "syntax")
        if self.run_on_both("SELECT 1_000") is not None:
            self.server.sql("CREATE FLOW f AS FROM s |> SELECT ts, n * 1_000 AS m |> INTO scaled")
            self.server.sql("INSERT INTO s VALUES ('2025-01-01', 3)")
            self.assert_rows(self.server.rows("SELECT max(m) FROM scaled"), [[3000]])

    def test_subsec_reads_the_clock_as_now_does(self):
        explain = "EXPLAIN WATCH SELECT id FROM t WHERE n > unixepoch('{}')"
        now, subsec = ([row[2] for row in self.server.rows(explain.format(word))] for word in ("now", "subsec"))
        self.assertEqual(subsec, now)

    def test_errors_and_limits_are_the_same_under_each(self):
        error = self.server.sql_error('SELECT "idd" FROM t')
        self.assertEqual((error["message"], error["hint"]), ("no such column: idd", 'did you mean "id"?'))
        self.assert_error(self.server.sql_error("SELECT id" + " + id" * 1000 + " FROM t"), "limit", "1000")
        self.assert_error(self.server.sql_error("SELECT " + "NOT " * 5000 + "1"), "limit")
