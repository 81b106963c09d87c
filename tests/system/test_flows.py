"""Flows in a running server: their statements, edits, failures, weir_flows and /v1/flows."""

import concurrent.futures
import json

import harness

SUMS = "FROM a |> AGGREGATE sum(v) AS total WINDOW TUMBLE '{}'"


def at(minutes, seconds=0):
    return f"2024-01-01 {minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


class FlowTest(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.sql("CREATE STREAM a (ts TIMESTAMP, v LONG) WITH (watermark = 'manual')")

    def sql(self, sql):
        """Runs it, and waits for the flows that can go on."""
        reply = self.server.sql(sql)
        self.server.wait_for_rows("SELECT name FROM weir_flows WHERE lag > 0 AND state IN ('running', 'history')", [])
        return reply

    def send(self, *rows, into="a", **options):
        """Each row is a minute and a value. This does not wait: the reply does."""
        return self.server.ingest(into, [{"ts": at(minute), "v": v} for minute, v in rows], options)

    def advance(self, minutes):
        self.server.sql(f"ADVANCE STREAM a TO '{at(minutes)}'")

    def column(self, sql):
        return [row[0] for row in self.server.rows(sql)]

    def fact(self, name, flow="f"):
        return self.server.value(f"SELECT {name} FROM weir_flows WHERE name = ?", [flow])


class Statements(FlowTest):
    def test_refusals_point_at_their_place(self):
        self.sql("CREATE FLOW f AS FROM a |> INTO b; CREATE FLOW g AS FROM b |> INTO c")
        for sql, code, words in [
            ("CREATE FLOW ^f AS FROM a |> INTO d", "conflict", "already exists.*OR REPLACE"),
            ("CREATE FLOW h AS FROM a |> WHERE ^w > 0 |> INTO d", "", "step 2"),
            ("CREATE FLOW h AS FROM c |> INTO d, ^a", "invalid", "step 2.*cycle"),
            ("CREATE FLOW h AS FROM a |> INTO ^a", "invalid", "cycle"),
            ("CREATE OR REPLACE FLOW f AS FROM c |> INTO ^b", "invalid", "cycle"),
            ("CREATE FLOW h AS FROM weir_dead_letters |> INTO ^weir_dead_letters", "", "step 2"),
            ("CREATE FLOW h WITH (start = ^'soon') AS FROM a |> INTO d", "invalid", "option start"),
            ("CREATE FLOW h WITH (^late = '1m') AS FROM a |> INTO d", "invalid", "no option late"),
            ("CREATE FLOW h ^FROM a |> INTO d", "syntax", "expected AS"),
            ("PAUSE ^f", "syntax", "expected FLOW"),
            ("DROP FLOW ^missing", "not_found", "no such flow"),
            ("REBUILD FLOW f FROM ^'yesterday'", "invalid", "needs a time"),
        ]:
            with self.subTest(sql):
                error = self.server.sql_error(sql.replace("^", ""))
                self.assert_error(error, code or error["code"], words)
                self.assertEqual(error["position"], sql.index("^") + 1)
        self.assert_error(self.server.sql_error("CREATE FLOW h AS FROM a |> WHERE v > ? |> INTO d", [1]), "invalid",
                          "parameters")
        self.sql("CREATE FLOW IF NOT EXISTS f AS FROM a |> INTO d; DROP FLOW IF EXISTS h")
        self.server.sql_error("CREATE FLOW h AS FROM a |> INTO d; ASSERT 0")
        self.assertEqual(self.column("SELECT name FROM weir_flows"), ["f", "g"])
        self.assertEqual(self.column("SELECT name FROM weir_streams WHERE name = 'd'"), [])

    def test_schema_changes_leave_a_flow_running_or_are_refused(self):
        self.sql("CREATE TABLE t (v INTEGER PRIMARY KEY, name TEXT); INSERT INTO t VALUES (1, 'one'), (2, 'two');"
                 "CREATE FLOW f AS FROM a |> JOIN t USING (v) |> REORDER |> WHERE name <> '' |> INTO b")
        self.send((1, 1))
        self.sql("ALTER STREAM a ADD COLUMN w LONG; ALTER TABLE t ADD COLUMN note TEXT")
        self.send((0, 2))
        self.advance(5)
        self.assertEqual(self.server.rows("SELECT * FROM b"), [[at(0), 2, "two"], [at(1), 1, "one"]])
        for sql in ("ALTER TABLE t DROP COLUMN name", "DROP TABLE t"):
            self.assert_error(self.server.sql_error(sql), "conflict", 'break the flow "f"')
        self.sql("DROP FLOW f; DROP TABLE t; DROP STREAM a")

    def test_a_flow_goes_on_when_an_inferred_input_widens(self):
        self.send((0, 1), into="inferred")
        sums = "FROM inferred |> AGGREGATE sum(v) AS total WINDOW"
        self.sql("CREATE STREAM whole (ts TIMESTAMP, v LONG); CREATE FLOW f AS FROM inferred |> INTO b, whole;"
                 f"CREATE FLOW g AS FROM b |> INTO c; CREATE FLOW h AS {sums} TUMBLE '1m' |> INTO sums;"
                 f"CREATE FLOW i AS {sums} LANDMARK |> INTO totals")
        self.send((0, 1.5), (2, 2), into="inferred")
        self.sql("SELECT 1")
        self.assertEqual(self.column("SELECT DISTINCT state FROM weir_flows"), ["running"])
        self.assertEqual(self.column("SELECT v FROM c"), [1, 1.5, 2])
        self.assertEqual(self.column("SELECT total FROM sums"), [2.5])
        self.assertEqual(self.column("SELECT total FROM totals"), [4.5])
        self.assertEqual(self.column("SELECT v FROM whole"), [1, 2])
        self.assertEqual(self.column("SELECT payload ->> 'v' FROM weir_dead_letters WHERE origin = 'f'"), [1.5])

    def test_a_flow_does_not_feed_on_its_own_dead_letters(self):
        self.sql("CREATE FLOW f AS FROM weir_dead_letters |> INTO b;"
                 "CREATE FLOW g AS FROM b |> SELECT json(reason) AS parsed |> INTO c")
        self.send((0, "text"))
        self.sql("SELECT 1")
        self.assertEqual(self.column("SELECT origin FROM b"), ["a"])
        self.assertEqual(self.column("SELECT origin FROM weir_dead_letters"), ["a"])


class Running(FlowTest):
    def test_a_reply_waits_for_a_chain_and_counts_late_rows(self):
        self.sql(f"CREATE FLOW f AS {SUMS.format('1m')} |> INTO b; CREATE FLOW g AS FROM b |> INTO c;"
                 "CREATE FLOW h AS FROM c |> INTO d")
        for minute in range(10):
            self.send((minute, 1))
            self.server.sql(f"INSERT INTO a VALUES ('{at(minute)}', {minute}); ADVANCE STREAM a TO '{at(minute + 1)}'")
            self.assertEqual(self.column("SELECT total FROM d"), list(range(1, minute + 2)))
        self.assertEqual(self.send((0, 1), (1, 1), (10, 1))["late"], 2)
        self.assertEqual((self.fact("late_rows"), self.fact("watermark")), (2, at(10)))

    def test_history_merges_inputs_by_time_unless_it_starts_now(self):
        self.sql("CREATE STREAM z (ts TIMESTAMP, v LONG)")
        self.send(*[(n // 10, n) for n in reversed(range(6000)) if n // 10 % 3])
        self.send(*[(n // 10, n) for n in range(6000) if not n // 10 % 3], into="z")
        self.sql("CREATE FLOW f AS FROM z, a |> INTO b; CREATE FLOW g WITH (start = 'now') AS FROM a |> INTO c")
        self.send((700, 7000))
        self.assertEqual(self.column("SELECT v / 10 FROM b ORDER BY rowid"), [n // 10 for n in range(6000)] + [700])
        self.assertEqual(self.column("SELECT v FROM c"), [7000])

    def test_a_complete_file_fires_every_window_down_the_chain(self):
        self.sql(f"CREATE FLOW f AS {SUMS.format('1m')} |> INTO b;"
                 "CREATE FLOW g AS FROM b |> AGGREGATE sum(total) AS total WINDOW TUMBLE '1h' |> INTO c")
        self.send((0, 1), (1, 2), complete="true")
        self.assertEqual((self.column("SELECT total FROM b"), self.column("SELECT total FROM c")), ([1, 2], [3]))
        self.assertEqual(self.send((2, 4))["late"], 0)

    def test_a_complete_file_fires_no_window_of_later_rows(self):
        self.sql("CREATE STREAM s (ts TIMESTAMP, v LONG); CREATE FLOW f AS FROM s |> INTO a; PAUSE FLOW f;"
                 f"CREATE FLOW g AS {SUMS.format('1m')} |> INTO b")
        self.send((0, 1), into="s", complete="true")
        self.send((5, 2), into="s")
        self.sql("RESUME FLOW f")
        self.send((5, 4), into="s", complete="true")
        self.server.wait_for_rows("SELECT total FROM b", [[1], [6]])

    def test_a_complete_file_fires_no_window_that_another_input_still_feeds(self):
        sums = "AGGREGATE sum(v) AS total WINDOW TUMBLE '1m'"
        self.sql(f"CREATE STREAM z (ts TIMESTAMP, v LONG); CREATE FLOW f AS FROM a, z |> {sums} |> INTO direct;"
                 f"CREATE FLOW g AS FROM a, z |> INTO b; CREATE FLOW h AS FROM b |> {sums} |> INTO chained;"
                 "CREATE FLOW i AS FROM a |> INTO c; CREATE FLOW j AS FROM z |> INTO c;"
                 f"CREATE FLOW k AS FROM c |> {sums} |> INTO shared")
        self.send((0, 1), (1, 2), complete="true")
        self.server.restart()
        self.send((0, 4), (2, 8), into="z", complete="true")
        for target, totals in [("direct", [5, 2, 8]), ("chained", [5, 2, 8]), ("shared", [5])]:
            self.server.wait_for_rows(f"SELECT total FROM {target}", [[total] for total in totals])

    def test_at_its_state_limit_it_fails_and_loses_nothing(self):
        steps = "AS FROM a |> REORDER |> INTO b"
        self.sql(f"CREATE FLOW f WITH (memory = '16KB') {steps}")
        self.send(*[(n % 50, n) for n in range(2000)])
        self.advance(60)
        self.server.restart()
        self.server.wait_for_rows("SELECT state, lag_rows FROM weir_flows", [["failed", 2000]])
        self.assertRegex(self.fact("last_error"), "memory")
        self.sql(f"CREATE OR REPLACE FLOW f {steps}")
        self.assertEqual((self.fact("state"), self.fact("last_error")), ("running", None))
        self.assertEqual(sorted(self.column("SELECT v FROM b")), list(range(2000)))

    def test_rows_that_memory_lost_before_it_read_them_are_reported(self):
        self.sql("CREATE STREAM m (ts TIMESTAMP, v LONG) WITH (persist = false);"
                 "CREATE FLOW f AS FROM m |> INTO b; PAUSE FLOW f")
        self.send((0, 1), (0, 2), into="m")
        self.server.restart()
        self.sql("RESUME FLOW f")
        self.send((1, 3), into="m")
        self.assertEqual(self.column("SELECT v FROM b"), [3])
        self.assertRegex(self.server.value("SELECT reason FROM weir_dead_letters"), '^2 rows of "m"')
        self.assertRegex(self.fact("last_error"), '^2 rows of "m"')

    def test_edits_under_load_lose_and_repeat_no_row(self):
        steps = "FROM a |> DEDUPLICATE BY v WITHIN '{}s' |> INTO b"
        edits = ["PAUSE FLOW f", "RESUME FLOW f", "PAUSE FLOW g", "RESUME FLOW g", "REBUILD FLOW f", "REBUILD FLOW g",
                 *(f"CREATE OR REPLACE FLOW f AS {steps.format(n)}" for n in (1, 2))]
        random = harness.seeded_random()
        self.sql(f"CREATE FLOW f AS {steps.format(1)}; CREATE FLOW g AS FROM b |> INTO c")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            sending = pool.submit(lambda: [self.send(*[(n, n * 100 + i) for i in range(100)]) for n in range(100)])
            while not sending.done():
                self.server.sql(random.choice(edits))
            sending.result()
        self.sql("RESUME FLOW f; RESUME FLOW g")
        self.server.wait_for_rows("SELECT state, lag FROM weir_flows", [["running", 0]] * 2)
        for target in "bc":
            self.assertEqual(self.server.rows(f"SELECT count(*), count(DISTINCT v) FROM {target}"), [[10000, 10000]])

    def test_weir_flows_is_watched_and_shown_by_status(self):
        watch = self.server.watch("SELECT name, state, steps ->> '$[1].rows_in', steps ->> '$[1].rows_out'"
                                  " FROM weir_flows")
        self.sql("CREATE FLOW positive AS FROM a |> WHERE v > 0 |> INTO b")
        self.send((0, 1), (0, -1))
        self.sql("PAUSE FLOW positive")
        watch.wait_for([["positive", "paused", 2, 1]])
        self.assertRegex(self.server.weir("status").stdout, r"(?s)Flows.*positive\W+paused")


class Edits(FlowTest):
    def test_a_paused_flow_later_gives_what_it_would_have_given(self):
        self.sql(f"CREATE FLOW f AS {SUMS.format('1m')} |> INTO b; PAUSE FLOW f")
        self.send((0, 1))
        self.advance(1)
        self.send((0, 10), (1, 2))
        self.advance(2)
        self.server.restart(kill=True)
        self.server.wait_for_rows("SELECT state, lag_rows FROM weir_flows", [["paused", 3]])
        self.assertEqual(self.column("SELECT total FROM b"), [])
        self.sql("RESUME FLOW f")
        self.assertEqual((self.column("SELECT total FROM b"), self.fact("late_rows")), ([1, 2], 1))

    def test_replacing_loses_and_repeats_nothing(self):
        self.sql("CREATE FLOW f AS FROM a |> WHERE v > 1 |> INTO b")
        self.send((0, 1), (0, 2))
        self.sql("CREATE OR REPLACE FLOW f AS FROM a |> REORDER |> INTO b")
        self.send((2, 4), (1, 3))
        self.sql("CREATE OR REPLACE FLOW f AS FROM a |> INTO b")
        self.send((3, 5))
        self.advance(9)
        self.assertEqual(self.column("SELECT v FROM b ORDER BY rowid"), [2, 3, 4, 5])

    def test_replacing_keeps_or_rebuilds_open_windows(self):
        self.sql(f"CREATE FLOW f AS {SUMS.format('10m')} |> INTO b")
        self.send((0, 1), (10, 2), (12, 4), (15, 8))
        self.advance(15)
        self.sql(f"CREATE OR REPLACE FLOW f AS {SUMS.format('10m')} |> WHERE total > 0 |> INTO b")
        self.sql(f"CREATE OR REPLACE FLOW f AS {SUMS.format('2m')} |> INTO b")
        self.send((15, 16))
        self.advance(30)
        self.assertEqual(self.server.rows("SELECT window_start, total FROM b"),
                         [[at(0), 1], [at(10), 2], [at(12), 4], [at(14), 24]])

    def test_replacing_keeps_the_state_though_an_input_has_gained_a_column(self):
        steps = "FROM a |> AGGREGATE sum(v) AS total WINDOW LANDMARK |> INTO b"
        self.sql(f"CREATE FLOW f AS {steps}; CREATE FLOW g AS FROM a |> REORDER |> INTO c")
        self.send((0, 1), (1, 2))
        self.sql("DELETE FROM a WHERE v = 1; ALTER STREAM a ADD COLUMN w LONG DEFAULT 7;"
                 f"ALTER STREAM c ADD COLUMN w LONG; CREATE OR REPLACE FLOW f WITH (memory = '1MB') AS {steps};"
                 "CREATE OR REPLACE FLOW g AS FROM a |> REORDER |> INTO c")
        self.send((2, 4))
        self.advance(5)
        self.assertEqual(self.column("SELECT total FROM b"), [7])
        self.assertEqual(self.server.rows("SELECT v, w FROM c"), [[2, 7], [4, 7]])

    def test_replacing_is_refused_where_retention_has_cut_into_an_open_window(self):
        self.sql(f"CREATE FLOW f AS {SUMS.format('10m')} |> INTO b")
        self.send((0, 1), (1, 2), (10, 4))
        self.sql("ALTER STREAM a SET (keep_rows = 2)")
        self.server.wait_for_rows("SELECT count(*) FROM a", [[2]])
        replacement = f"CREATE OR REPLACE FLOW f AS {SUMS.format('5m')} |> INTO b"
        self.assert_error(self.server.sql_error(replacement), "conflict", "retention has dropped rows")
        self.advance(10)
        self.sql(replacement)
        self.advance(20)
        self.assertEqual(self.column("SELECT total FROM b"), [3, 4])

    def test_a_rebuild_takes_late_rows_in_and_reaches_later_flows(self):
        self.sql(f"CREATE FLOW f AS {SUMS.format('1m')} |> INTO b;"
                 "CREATE FLOW g AS FROM b |> AGGREGATE sum(total) AS total WINDOW TUMBLE '5m' |> INTO c")
        self.send((0, 1), (2, 2), (5, 4))
        self.advance(5)
        self.send((0, 10), (2, 20))
        self.sql(f"PAUSE FLOW f; REBUILD FLOW f FROM '{at(1)}'")
        self.server.wait_for_rows("SELECT state FROM weir_flows", [["paused"], ["waiting"]])
        self.server.restart(kill=True)
        for sql, totals in [("RESUME FLOW f", [1, 22]), ("REBUILD FLOW f", [11, 22])]:
            self.sql(sql)
            self.server.wait_for_rows("SELECT total FROM c", [[sum(totals)]])
            self.assertEqual(self.column("SELECT total FROM b"), totals)
        self.advance(10)
        self.assertEqual(self.column("SELECT total FROM c"), [33, 4])
        self.assertEqual(self.column("SELECT origin FROM weir_dead_letters"), ["f", "f"])

    def test_a_rebuild_leaves_windows_that_retention_has_cut_into(self):
        self.sql(f"CREATE FLOW f AS {SUMS.format('10m')} |> INTO b")
        self.send((0, 1), (1, 2), (10, 4), (20, 8), (21, 16))
        self.advance(20)
        self.send((11, 100))
        for kept, totals in [(5, [3, 104]), (1, [3, 104])]:
            self.sql(f"ALTER STREAM a SET (keep_rows = {kept})")
            self.server.wait_for_rows("SELECT count(*) FROM a", [[kept]])
            self.sql("REBUILD FLOW f")
            self.assertEqual(self.column("SELECT total FROM b"), totals)
        self.advance(30)
        self.assertEqual(self.column("SELECT total FROM b"), [3, 104, 24])

    def test_a_rebuild_keeps_rows_of_others(self):
        self.sql("CREATE TABLE t (v INTEGER PRIMARY KEY, ts TIMESTAMP TEXT); INSERT INTO t VALUES (9, '2024-02-01');"
                 "CREATE FLOW f AS FROM a |> INTO b; CREATE FLOW g AS FROM a |> INTO b;"
                 "CREATE FLOW h AS FROM a |> INTO t")
        self.send((0, 1))
        self.assert_error(self.server.sql_error("REBUILD FLOW f"), "conflict", '"g" also writes to "b".*of its own')
        self.sql("REBUILD FLOW h")
        self.assertEqual((self.column("SELECT v FROM b"), self.column("SELECT v FROM t")), ([1, 1], [1, 9]))


class Routes(FlowTest):
    def put(self, body, name="f"):
        return self.server.http("PUT", f"/v1/flows/{name}", body if isinstance(body, str) else json.dumps(body))

    def test_what_get_gives_can_be_put(self):
        made = self.put("""CREATE FLOW f WITH (description = 'it''s', meta = '{"a": 1}') AS FROM a -- all
                           |> LEFT JOIN a AS p /* self */ ON p.v = a.v WITHIN '1s'
                           |> WHERE '|>;--' <> '' |> INTO b;""").ok()
        steps = [(step["step"], step["text"]) for step in made["steps"]]
        self.assertEqual(steps, [("from", "a"), ("left join", "a AS p ON p.v = a.v WITHIN '1s'"),
                                 ("where", "'|>;--' <> ''"), ("into", "b")])
        self.assertEqual((made["description"], made["meta"], made["targets"]), ("it's", {"a": 1}, ["b"]))
        again = self.put(self.server.http("GET", "/v1/flows/F").ok()).ok()
        self.assertEqual([(step["step"], step["text"]) for step in again["steps"]], steps)
        self.assertEqual(again["options"], made["options"])

    def check(self, body, name="f"):
        return self.server.http("POST", f"/v1/flow-checks/{name}", body).ok()

    def test_a_check_describes_a_flow_and_changes_nothing(self):
        report = self.check("FROM a |> AGGREGATE count(*) AS n GROUP BY v WINDOW LANDMARK |> SELECT v, n |> INTO b;")
        self.assertEqual((report["error"], report["failed_step"]), (None, None))
        self.assertEqual(report["steps"][0]["columns"], [{"name": "ts", "type": "TIMESTAMP", "from": "a"},
                                                         {"name": "v", "type": "LONG", "from": "a"}])
        self.assertEqual([column["name"] for column in report["steps"][2]["columns"]], ["v", "n"])
        [target] = report["targets"]
        self.assertEqual((target["kind"], target["exists"], target["key"]), ("table", False, ["window_start", "v"]))
        self.assertEqual(self.column("SELECT name FROM weir_flows UNION SELECT name FROM sqlite_schema"
                                     " WHERE name = 'b'"), [])
        steps = [{"step": step["step"], "text": step["text"]} for step in report["steps"]]
        self.assertEqual(self.check(json.dumps({"steps": steps}))["steps"], report["steps"])
        self.assertEqual(self.put(report["sql"]).ok()["sql"], report["sql"])

    def test_a_check_finds_what_put_would_refuse(self):
        self.put("FROM a |> INTO b", "other").ok()
        for text, step in [("FROM a |> WHERE vv > 0 |> INTO c", 2), ("FROM nowhere |> INTO c", 1), ("FROM a", 1),
                           ("CREATE FLOW f AS FROM a |> WERE v |> INTO c", 2), ("FROM b |> INTO a", 2),
                           ("FROM a |> EXTEND 1 AS w |> INTO b", 3), ("FROM a |> WHERE (", None), ("", None),
                           ("FROM a |> |> INTO c", None), ("CREATE FLOW g AS FROM a |> INTO c", None),
                           ("FROM a |> INTO c; DROP STREAM a", None), ('{"steps": 1}', None)]:
            with self.subTest(text):
                report = self.check(text)
                refusal = self.put(text).json["error"]
                self.assertEqual((report["failed_step"], report["error"]["message"]), (step, refusal["message"]))
                if step:
                    self.assertEqual(report["error"], refusal)
                    self.assertEqual([each["columns"] is None for each in report["steps"]].index(True), step - 1)
        self.assertIsNone(self.check("FROM b |> INTO a", "other")["error"])
        self.assertEqual(self.server.http("POST", "/v1/flow-checks/f", " " * (2**20 + 1)).status, 413)

    def test_samples_are_the_last_rows_of_each_step(self):
        self.sql("CREATE FLOW f AS FROM a |> WHERE v < 3 |> SELECT v, printf('%.200c', 'x') AS long |> INTO b")
        self.send(*[(v, v) for v in range(7)])
        self.send((8, 8))
        read, kept, chosen, _ = self.server.http("GET", "/v1/flow-samples/F").ok()
        self.assertEqual([[v for _, v in step["rows"]] for step in (read, kept)], [[3, 4, 5, 6, 8], [0, 1, 2]])
        self.assertEqual(chosen, {"columns": ["v", "long"], "rows": [[v, "x" * 128] for v in range(3)]})
        self.assert_error(self.server.http("GET", "/v1/flow-samples/g").error(), "not_found", "no such flow")

    def test_a_flow_is_listed_paused_rebuilt_and_dropped(self):
        path = "/v1/flows/x%22%3B%20'y"
        self.put("FROM a |> INTO b", path.split("/")[-1]).ok()
        self.assertEqual([flow["name"] for flow in self.server.http("GET", "/v1/flows").ok()], ["x\"; 'y"])
        for action, state in [("pause", "paused"), ("rebuild?from=2024-01-01", "paused"), ("resume", "running")]:
            self.assertEqual(self.server.http("POST", f"{path}/{action}").ok()["state"], state)
        self.assert_error(self.server.http("POST", f"{path}/stop").error(), "not_found", "pause")
        self.server.http("DELETE", path).ok()
        for method in ("GET", "DELETE"):
            self.assert_error(self.server.http(method, path).error(), "not_found", "no such flow")

    def test_a_step_stays_one_step(self):
        def form(step="where", text="v > 0", **members):
            steps = [{"step": "from", "text": "a"}, {"step": step, "text": text}, {"step": "into", "text": "b"}]
            return {"steps": steps, **members}

        for body, words in [
            (form(text="1 |> SELECT v"), r"step 2.*\|>"),
            (form(text="1; DROP STREAM a"), "step 2.*semicolon"),
            (form(text="1 /*"), "step 2.*comment"),
            (form(text="1 -- x"), "step 2.*comment"),
            (form(text="v = '"), "step 2.*quote"),
            (form(text="w > 0"), "step 2.*w"),
            (form(step="where 1 |> where"), "step 2.*keyword"),
            (form(options={"start = 'now', description": "x"}), "no option"),
            (form(name="g"), 'names "g"'),
            (form(stepz=[]), "stepz"),
            ({"steps": []}, "needs"),
            ("CREATE FLOW g AS FROM a |> INTO b", 'names "g"'),
            ("FROM a |> INTO b; DROP STREAM a", "one statement"),
        ]:
            with self.subTest(body):
                self.assertRegex(self.put(body).error()["message"], words)
        self.assertEqual(self.put("FROM a |> WHERE w |> INTO b").error()["position"], 17)
        self.assertEqual(self.server.http("GET", "/v1/flows").ok(), [])
        text = "x') AS FROM a |> INTO c; --"
        self.assertEqual(self.put(form(options={"description": text})).ok()["description"], text)
