"""EXPLAIN WATCH as a statement: every way of sending it, its parameters and its errors."""
import harness
import wire

FILTER = "EXPLAIN WATCH SELECT * FROM ticks WHERE symbol = "


class ExplainWatch(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE STREAM ticks (ts TIMESTAMP, symbol TEXT, price DOUBLE)")

    def steps(self, sql):
        return [row[2] for row in self.server.rows("EXPLAIN WATCH " + sql)]

    def test_every_way_of_sending_sql_gives_the_plan(self):
        reply = self.server.sql(FILTER + "?", ["KODK"])
        self.assertEqual(reply["columns"], ["id", "parent", "step", "detail"])
        self.assertIn("ticks", str(reply["rows"]))
        connection = wire.Connection(self.server)
        self.assertEqual([list(row) for row in connection.sql(FILTER + ":s", "KODK", names=["s"])][0][:3],
                         reply["rows"][0][:3])
        self.assertIn(reply["rows"][0][2], self.server.weir("sql", FILTER + "'KODK';").stdout)

    def test_it_tells_a_rerun_from_an_incremental_plan(self):
        self.assertNotIn("rerun", self.steps("SELECT price FROM ticks WHERE price > 1"))
        self.assertIn("rerun", self.steps("SELECT sum(price) OVER (ORDER BY ts) FROM ticks"))
        self.assertIn("rerun", self.steps("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
                                          "SELECT i FROM n, ticks"))

    def test_errors_point_into_the_request(self):
        for sql, code, words, blamed in [
            ("/* é */ explain watch SELECT prise FROM ticks", "invalid", "prise", "prise"),
            ("EXPLAIN WATCH SELECT * FROM tocks", "not_found", "tocks", "tocks"),
            ("EXPLAIN WATCH SELECT 1 FROM ticks WHERE GROUP", "syntax", "GROUP", "GROUP"),
            ("EXPLAIN WATCH DELETE FROM ticks", "syntax", "EXPLAIN WATCH SELECT", "DELETE"),
            ("EXPLAIN WATCH WITH a AS (SELECT 1) DELETE FROM ticks", "syntax", "EXPLAIN WATCH SELECT", "WITH"),
            ("EXPLAIN WATCH;", "syntax", "EXPLAIN WATCH SELECT", ";"),
            ("DROP STREAM ticks; EXPLAIN WATCH SELECT 1", "invalid", "all that a request holds", "EXPLAIN"),
        ]:
            with self.subTest(sql):
                error = self.server.sql_error(sql)
                self.assert_error(error, code, words)
                self.assertEqual(error["position"], sql.encode().index(blamed.encode()) + 1)
        self.assertEqual(self.server.value("SELECT count(*) FROM ticks"), 0)

    def test_what_cannot_be_watched_is_refused(self):
        self.assert_error(self.server.sql_error("EXPLAIN WATCH SELECT random() FROM ticks"), "invalid", "random()")
        self.assert_error(self.server.sql_error(FILTER + "?"), "invalid", "parameter")
        refusal = self.server.http("GET", "/v1/watch", query={"sql": FILTER + "1"})
        self.assert_error(refusal.error(), "invalid", "one SELECT")
