"""The table weir_collections, over real collections."""
import harness
import wire

FILTER = "SELECT * FROM t WHERE n = ?"
WINDOW = "SELECT sum(n) OVER (ORDER BY id) FROM t"


class WeirCollections(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t (n) VALUES (1), (1), (2)")

    def facts(self, sql):
        reply = self.server.sql("SELECT * FROM weir_collections WHERE sql = ?", [sql])
        (row,) = reply["rows"]
        return dict(zip(reply["columns"], row))

    def test_an_incremental_collection_and_a_rerun(self):
        self.assertEqual(self.server.rows("SELECT * FROM weir_collections"), [])
        watches = [self.server.watch(FILTER, [1]), self.server.watch(FILTER, [1]), self.server.watch(WINDOW)]
        before = {sql: self.facts(sql) for sql in (FILTER, WINDOW)}
        self.server.sql("INSERT INTO t (n) VALUES (1)")
        for watch in watches:
            watch.next_push()
        for sql, subscribers, rows, reruns in (FILTER, 2, 0, 0), (WINDOW, 1, 4, 1):
            with self.subTest(sql):
                facts = self.facts(sql)
                self.assertEqual([facts[name] for name in ("id", "subscribers", "rows", "reruns", "pushes")],
                                 [before[sql]["id"], subscribers, rows, reruns, before[sql]["pushes"] + 1])
                self.assertEqual(facts["fallback"] is not None, sql == WINDOW)
                self.assertTrue(facts["plan"])
                self.assertGreater(facts["cost_ms"], before[sql]["cost_ms"])
        self.assertNotEqual(before[FILTER]["id"], before[WINDOW]["id"])

    def test_memory_follows_the_rows_held(self):
        watch = self.server.watch(WINDOW)
        small = self.facts(WINDOW)["memory_bytes"]
        self.server.sql("INSERT INTO t (n) SELECT value FROM json_each(?)", [str(list(range(2000)))])
        watch.next_push()
        self.assertGreater(self.facts(WINDOW)["memory_bytes"], small + 2000 * 8)

    def test_a_watch_follows_subscribers_with_no_write(self):
        monitor = self.server.watch("SELECT total(subscribers) FROM weir_collections WHERE sql = ?", [FILTER])
        monitor.wait_for([[0.0]])
        watches = [self.server.watch(FILTER, [n]) for n in (1, 2)]
        monitor.wait_for([[2.0]])
        watches[0].close()
        monitor.wait_for([[1.0]])

    def test_writes_views_and_triggers_read_it(self):
        self.server.watch(WINDOW)
        self.server.sql("CREATE VIEW slow AS SELECT sql FROM weir_collections WHERE fallback NOT NULL;"
                        "CREATE TABLE log AS SELECT * FROM slow;"
                        "CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT INTO log SELECT * FROM slow; END")
        self.server.ingest("t", "n\n5\n")
        self.assertEqual(self.server.rows("SELECT sql FROM log JOIN slow USING (sql)"), [[WINDOW]] * 2)
        self.assert_error(self.server.sql_error("DELETE FROM weir_collections"), "denied", "weir_collections")

    def test_those_that_stay_are_listed_once_while_others_close(self):
        staying, leaving = wire.Connection(self.server), [wire.Connection(self.server) for _ in range(10)]
        for n in range(1500):
            wire.Collection(staying, FILTER, n)
            wire.Collection(leaving[n // 150], "SELECT n FROM t WHERE n = ?", n)
        for connection in leaving:
            request = staying.send(sql=wire.statement(
                "SELECT count(*), count(DISTINCT id) FROM weir_collections WHERE sql = ?", FILTER))
            connection.close()
            self.assertEqual([list(row) for row in staying.rows(request)], [[1500, 1500]])
