"""What a collection pushes, case by case."""

import harness


class Collections(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("""CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, n INTEGER, note);
                           INSERT INTO t VALUES (1, 'a', 10, NULL), (2, 'b', 20, NULL), (3, 'c', 30, NULL)""")

    def push_after(self, watch, sql):
        self.server.sql(sql)
        return [(change["op"], change.get("row")) for change in watch.next_push()]

    def test_an_empty_snapshot_is_sent(self):
        watch = self.server.watch("SELECT id, n AS amount FROM t WHERE 0")
        self.assertEqual((watch.columns, watch.ordered, watch.rows, watch.resets), (["id", "amount"], False, [], 1))
        self.assertRegex(watch.response.headers["Content-Type"], "^text/event-stream")
        self.assertTrue(watch.token)

    def test_rows_enter_change_and_leave(self):
        watch = self.server.watch("SELECT name, n * 2 FROM t WHERE n > ?", [15])
        self.assertEqual(self.push_after(watch, "UPDATE t SET n = 16 WHERE id = 1"), [("insert", ["a", 32])])
        self.assertEqual(self.push_after(watch, "UPDATE t SET n = 17 WHERE id = 1"), [("update", ["a", 34])])
        self.assertEqual(self.push_after(watch, "UPDATE t SET n = 15 WHERE id = 1"), [("delete", None)])

    def test_a_move_is_one_update(self):
        for sql in ["SELECT id, n FROM t ORDER BY n", "SELECT id, n FROM t ORDER BY n LIMIT 5"]:
            with self.subTest(sql):
                self.server.sql("UPDATE t SET n = 10 WHERE id = 1")
                watch = self.server.watch(sql)
                self.assertEqual(self.push_after(watch, "UPDATE t SET n = 99 WHERE id = 1"), [("update", [1, 99])])
                self.assertEqual(watch.rows, [[2, 20], [3, 30], [1, 99]])

    def test_keys_that_differ_in_case_keep_their_own_ids(self):
        self.server.sql("CREATE TABLE cased (k TEXT PRIMARY KEY, n); INSERT INTO cased VALUES ('B', 1), ('b', 2)")
        watch = self.server.watch("SELECT k, n FROM cased ORDER BY k LIMIT 9")
        kept = watch.order[1]
        self.push_after(watch, "DELETE FROM cased WHERE k = 'B'; UPDATE cased SET n = 3")
        self.assertEqual(watch.by_id, {kept: ["b", 3]})

    def test_nothing_is_pushed_while_the_answer_stands(self):
        watches = [self.server.watch(sql) for sql in [
            "SELECT id, n FROM t WHERE n < 25", "SELECT n FROM t WHERE n < 25 ORDER BY name", "SELECT min(n) FROM t"]]
        for sql in ["UPDATE t SET note = 1", "UPDATE t SET n = n", "UPDATE t SET n = 31 WHERE id = 3",
                    "UPDATE t SET name = 'aa' WHERE id = 1", "REPLACE INTO t SELECT * FROM t",
                    "INSERT INTO t (id, n) VALUES (4, 1); DELETE FROM t WHERE id = 4", "CREATE TABLE other (n)"]:
            self.server.sql(sql)
        seq = self.server.sql("UPDATE t SET n = 5 WHERE id = 1")["seq"]
        for watch in watches:
            self.assertEqual(([change["op"] for change in watch.next_push()], watch.seq), (["update"], seq))

    def test_an_equality_matches_as_sqlite_does(self):
        conditions = ["name = 'D'", "'D' = name", "name = 'D' COLLATE BINARY", "n = '40'", "n = 40.0", "note = 7",
                      "note = '7'", "name = 5", "n = 40 OR n = 50", "n = NULL", "n = 40 AND n = 50", "n = 20 + 20",
                      "n = 40 = 0", "NOT n = 40", "id BETWEEN 1 AND n = 1",
                      "CASE WHEN 0 AND n = 40 AND 1 THEN 0 ELSE 1 END"]
        queries = [f"SELECT id FROM t WHERE {condition}" for condition in conditions]
        watches = [self.server.watch(sql) for sql in queries]
        self.server.sql("INSERT INTO t VALUES (4, 'd', 40, 7.0), (5, '5', 50, '7'), (6, 'D', NULL, NULL)")
        for sql, watch in zip(queries, watches):
            with self.subTest(sql):
                watch.wait_for(self.server.file_rows(sql))

    def test_a_large_commit_is_one_push(self):
        watch = self.server.watch("SELECT id FROM t")
        for sql, count in [(f"INSERT INTO t (n) SELECT n FROM {harness.numbers(30000)}", 30003), ("DELETE FROM t", 0)]:
            self.server.sql(sql)
            watch.next_push()
            self.assertEqual(len(watch.rows), count)

    def test_changes_too_many_for_the_loop_are_still_updates(self):
        self.server.sql("CREATE TABLE big (id INTEGER PRIMARY KEY, v); WITH RECURSIVE n(i) AS "
                        "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) INSERT INTO big SELECT i, i FROM n")
        queries = ["SELECT * FROM big", "SELECT * FROM big ORDER BY v"]
        watches = [self.server.watch(query) for query in queries]
        for write in ["SELECT 1", "UPDATE big SET v = v * 7 % 3001", "DELETE FROM big WHERE id % 9 = 0"]:
            self.server.sql(write)
            for query, watch in zip(queries, watches):
                watch.wait_for(self.server.file_rows(query))
        self.assertEqual([watch.resets for watch in watches], [1, 1])

    def test_a_schema_change_gives_a_reset_and_a_drop_an_error(self):
        self.server.sql("CREATE VIEW some AS SELECT * FROM t WHERE id = 1")
        plain, viewed = self.server.watch("SELECT * FROM t WHERE id = 1"), self.server.watch("SELECT * FROM some")
        self.server.sql("ALTER TABLE t ADD extra DEFAULT 5")
        for watch in (plain, viewed):
            watch.wait_for([[1, "a", 10, None, 5]])
        self.server.sql("DROP VIEW some; CREATE VIEW some AS SELECT 7")
        viewed.wait_for([[7]])
        self.server.sql("DROP TABLE t")
        self.assertEqual(plain.wait_for_error()["code"], "not_found")
        self.assertIsNone(plain.next_event())

    def test_a_row_that_breaks_the_query_ends_that_collection_alone(self):
        broken, whole = self.server.watch("SELECT json(note) FROM t"), self.server.watch("SELECT max(note) FROM t")
        self.server.sql("UPDATE t SET note = '{'")
        self.assertIn("JSON", broken.wait_for_error()["message"])
        whole.wait_for([["{"]])

    def test_what_cannot_be_kept_current_is_refused(self):
        self.server.sql("CREATE VIEW dice AS SELECT random()")
        for sql, code in [("SELECT random()", "invalid"), ("SELECT * FROM dice", "invalid"),
                          ("SELECT n FROM t ORDER BY randomblob(1)", "invalid"), ("SELECT changes()", "invalid"),
                          ("DELETE FROM t RETURNING id", "invalid"), ("SELECT 1; SELECT 2", "invalid"),
                          ("SELECT FROM", "syntax"), ("SELECT * FROM nowhere", "not_found")]:
            with self.subTest(sql):
                self.assert_error(self.server.http("GET", "/v1/watch", query={"sql": sql}).error(), code)
        self.assertEqual(self.server.value("SELECT count(*) FROM t"), 3)

    def test_rows_leave_by_the_clock(self):
        self.server.sql("CREATE STREAM s (n INT)")
        watch = self.server.watch("SELECT n FROM s WHERE ts > datetime('now', '-1 second')")
        self.server.sql("INSERT INTO s (ts, n) VALUES (datetime('now', '+2 seconds'), 1)")
        watch.wait_for([[1]])
        watch.wait_for([])

    def test_a_token_from_before_a_restart_gives_a_reset(self):
        token = self.server.watch("SELECT id FROM t").token
        self.server.restart()
        watch = self.server.watch("SELECT id FROM t", headers={"Last-Event-ID": token})
        self.assertEqual((watch.resets, len(watch.rows)), (1, 3))
