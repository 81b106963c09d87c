"""Sinks on tables and queries, which send the changes of a collection."""

import collections

import endpoints
import harness
from endpoints import Reply
from harness import wait_until


class Changes(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.hook = endpoints.Http(self)
        self.seen = 0
        self.server.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, v LONG); INSERT INTO t VALUES (1, 10), (2, 20)")

    def create(self, origin, options="retry_delay = '5ms'", then=""):
        self.server.sql(f"CREATE OR REPLACE SINK out FROM {origin} TO '{self.hook.url}' WITH ({options}); {then}")

    def expect(self, *changes):
        wait_until(lambda: len(self.hook.rows) >= self.seen + len(changes), f"the changes {changes}")
        self.assertEqual([tuple(row.values()) for row in self.hook.rows[self.seen:]], list(changes))
        self.seen += len(changes)

    def test_a_table_gives_each_change_and_after_a_gap_the_difference(self):
        self.create("t", then="INSERT INTO t VALUES (3, 30)")
        self.expect(("insert", 3, 30))
        self.assertEqual(self.hook.rows, [{"op": "insert", "id": 3, "v": 30}])
        self.server.ingest("t", [{"id": 1, "v": 11}])
        self.expect(("update", 1, 11))
        self.server.sql("DELETE FROM t WHERE id = 2")
        self.expect(("delete", 2, 20))
        self.server.sql("PAUSE SINK out; UPDATE t SET v = 12 WHERE id = 1; DELETE FROM t WHERE id = 3;"
                        "INSERT INTO t VALUES (4, 40)")
        self.server.restart()
        self.server.sql("RESUME SINK out")
        self.expect(("delete", 3, 30), ("update", 1, 12), ("insert", 4, 40))
        self.server.sql("ALTER TABLE t ADD COLUMN w DEFAULT 'x'")
        self.expect(("update", 1, 12, "x"), ("update", 4, 40, "x"))

    def test_a_change_that_may_have_arrived_is_not_forgotten_in_a_crash(self):
        self.hook.answer = lambda request: None
        self.create("t", then="INSERT INTO t VALUES (3, 30)")
        wait_until(lambda: self.hook.requests)
        self.server.sql("DELETE FROM t WHERE id = 3")
        self.server.kill()
        self.hook.answer = lambda request: Reply()
        self.server.start()
        self.expect(("insert", 3, 30), ("delete", 3, 30))
        self.server.restart()
        self.server.sql("INSERT INTO t VALUES (3, 30)")
        self.expect(("insert", 3, 30))
        keys = [request.headers["Idempotency-Key"] for request in [self.hook.requests[0], *self.hook.accepted]]
        self.assertEqual((keys[0], len(set(keys))), (keys[1], 3))

    def test_a_replaced_query_sends_what_differs_unless_its_columns_do(self):
        self.create("(SELECT id FROM t WHERE v > 15)", "start = 'beginning'")
        self.expect(("insert", 2))
        self.create("(SELECT id FROM t WHERE v < 15)")
        self.expect(("delete", 2), ("insert", 1))
        self.create("(SELECT count(*) AS c FROM t)", then="INSERT INTO t VALUES (3, 30)")
        self.expect(("delete", 2), ("insert", 3))
        self.server.sql("DELETE FROM t")
        self.expect(("update", 0))

    def test_the_clock_alone_makes_changes(self):
        self.server.sql("CREATE TABLE sensors (id TEXT PRIMARY KEY, seen TIMESTAMP TEXT)")
        self.create("(SELECT id FROM sensors WHERE seen < datetime('now', '-5 minutes'))",
                    then="INSERT INTO sensors VALUES ('a', datetime('now', '-5 minutes'))")
        self.expect(("insert", "a"))

    def test_changes_become_dead_letters_and_are_retried(self):
        self.hook.answer = lambda request: Reply(500)
        self.create("t", "retries = 0", then="DELETE FROM t WHERE id = 1")
        self.server.wait_for_rows("SELECT origin, payload FROM weir_dead_letters",
                                  [["out", '{"op":"delete","id":1,"v":10}']])
        self.hook.answer = lambda request: Reply()
        self.server.sql("RETRY DEAD LETTERS FROM out; DELETE FROM t")
        self.expect(("delete", 1, 10), ("delete", 2, 20))

    def test_the_receiver_ends_with_the_result_whatever_happens_between(self):
        random = harness.seeded_random("sink")
        query = "SELECT id, v % 7 AS r FROM t WHERE v % 3 > 0"
        self.server.sql("WITH RECURSIVE c (i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM c WHERE i < 9000)"
                        " INSERT INTO t SELECT i, i FROM c")
        self.hook.answer = lambda request: Reply(random.choice([200, 200, 503]))
        self.create(f"({query})", "start = 'beginning', retry_delay = '1ms'")
        for step in range(24):
            key = random.randrange(50)
            self.server.sql(random.choice([f"UPDATE t SET v = v + {step} WHERE id % 50 = {key}",
                                           f"DELETE FROM t WHERE id % 97 = {key}", "PAUSE SINK out", "RESUME SINK out",
                                           f"INSERT INTO t (v) VALUES ({key})"]))
            if step == 12:
                self.server.restart(kill=True)
        self.server.sql("RESUME SINK out")
        expected = dict(self.server.rows(query))

        def received():
            last = {row["id"]: row for row in self.hook.rows}
            return {key: row["r"] for key, row in last.items() if row["op"] != "delete"}
        wait_until(lambda: received() == expected, "the receiver's copy")
        self.assertLess(collections.Counter(row["op"] for row in self.hook.rows)["insert"], 2 * len(expected))
