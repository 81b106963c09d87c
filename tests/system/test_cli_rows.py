"""Rows in and out through pipes: load, sim and watch."""

import fcntl
import json
import select
import signal
import subprocess
import time

import harness
from test_cli import finish, restart_in_place

PRICES = 'Date,Close,Volume\n03/14/2024,$5.68,"11,099,860"\n03/15/2024,$5.70,"9,000"\n'


class Load(harness.ServerTest):
    def test_a_file_with_options(self):
        done = self.server.weir("load", self.write_file("a.csv", PRICES), "--into=prices", "--set", "symbol=KODK",
                                "--set", "source=a=b", "--field", "price=Close")
        self.assertEqual((done.stdout, done.stderr), ("prices: 2 rows accepted\n", ""))
        self.assertEqual(self.server.rows("SELECT date, price, symbol, source FROM prices ORDER BY date"),
                         [["2024-03-14 00:00:00", 5.68, "KODK", "a=b"], ["2024-03-15 00:00:00", 5.7, "KODK", "a=b"]])

    def test_standard_input_in_many_pieces(self):
        lines = "".join(f'{{"n": {n}}}\n' for n in range(30000))
        self.assertEqual(self.server.weir("load", "-", "--into", "t", input=lines).stdout, "t: 30,000 rows accepted\n")
        self.assertEqual(self.server.rows("SELECT count(DISTINCT n), max(n) FROM t"), [[30000, 29999]])

    def test_rejected_rows_and_ignored_fields_are_listed(self):
        self.server.sql("CREATE STREAM t (ts TIMESTAMP, n LONG)")
        done = self.server.weir("load", "-", "--into", "t", input="n,extra\n1,a\n" + "\x1b[2J,b\n" * 12, status=1)
        self.assertEqual(done.stdout, "t: 1 row accepted, 12 rejected\n")
        self.assertRegex(done.stderr, r"\A  line 3: .*\n(  line \d+: .*\n){9}  and 2 more\n.*weir_dead_letters")
        self.assertIn("ignored fields: extra\n", done.stderr)
        self.assertNotIn("\x1b", done.stderr)

    def test_refusals(self):
        self.write_file("dates.csv", "date,n\n01/02/2024,1\n")
        cases = [
            (["missing.csv"], 'cannot open "missing.csv"'),
            (["."], "is a folder"),
            (["dates.csv"], "--date-format"),
            (["dates.csv", "--format", "parquet"], "parquet"),
        ]
        for words, expected in cases:
            with self.subTest(words):
                done = self.server.weir("load", "--into", "t", *words, status=1)
                self.assertIn(expected, done.stderr)
                self.assertEqual(done.stdout, "")
        self.server.weir("load", "dates.csv", "--into", "t", "--date-format", "%d/%m/%Y")
        self.assertEqual(self.server.rows("SELECT date FROM t"), [["2024-02-01 00:00:00"]])

    def test_a_load_that_waits_for_input_can_end(self):
        for name, expected in [("a signal", "interrupted"), ("a lost server", "error: ")]:
            with self.subTest(name):
                load = self.server.spawn("load", "-", "--into", "t", stdin=subprocess.PIPE)
                # More than a pipe holds, so the command is reading once this returns.
                load.stdin.write("n\n" + "1\n" * 100000)
                load.stdin.flush()
                load.send_signal(signal.SIGINT) if name == "a signal" else self.server.kill()
                status, stderr = finish(load)
                self.assertEqual(status, 1)
                self.assertIn(expected, stderr)


class Sim(harness.ServerTest):
    def test_a_seed_gives_the_same_rows(self):
        def prices(into, seed):
            done = self.server.weir("sim", "stocks", "--rate", "max", "--rows", 200, "--symbols", "KODK,IBM",
                                    "--seed", seed, "--into", into)
            self.assertEqual(done.stdout, f"{into}: 200 rows accepted\n")
            return self.server.rows(f"SELECT symbol, price FROM {into} ORDER BY ts")

        first = prices("a", 5)
        self.assertEqual({symbol for symbol, _ in first}, {"KODK", "IBM"})
        self.assertEqual(prices("b", 5), first)
        self.assertNotEqual(prices("c", 6), first)

    def test_a_signal_ends_it_with_every_row_stored(self):
        sim = self.server.spawn("sim", "sensors", "--interval", "2ms", "--sensors", 3)
        self.server.wait_for_rows("SELECT count(DISTINCT sensor) FROM readings", [[3]])
        sim.send_signal(signal.SIGINT)
        self.assertEqual(finish(sim), (0, ""))
        self.assertEqual(sim.stdout.read(),
                         f"readings: {self.server.value('SELECT count(*) FROM readings'):,} rows accepted\n")

    def test_replay(self):
        self.server.weir("sim", "replay", self.write_file("prices.csv", PRICES), "--set", "symbol=KODK", "--rate", 100)
        self.assertEqual(self.server.rows("SELECT close, symbol FROM prices ORDER BY date"),
                         [[5.68, "KODK"], [5.7, "KODK"]])

    def test_a_line_that_replay_cannot_read_is_a_dead_letter_that_can_be_retried(self):
        self.server.sql("CREATE STREAM t (ts TIMESTAMP, n LONG)")
        file = self.write_file("t.csv", "ts,n\n2024-01-01,1\n2024-01-02,many\n2024-01-03,3\n")
        done = self.server.weir("sim", "replay", file, "--rate", "max", status=1)
        self.assertEqual(done.stdout, "t: 2 rows accepted, 1 rejected\n")
        [[origin, reason, payload]] = self.server.rows("SELECT origin, reason, payload FROM weir_dead_letters")
        self.assertEqual((origin, payload), ("t", "2024-01-02,many"))
        self.assertRegex(reason, "many.*ts,n$")
        self.server.sql("DROP STREAM t; CREATE STREAM t (ts TIMESTAMP, n TEXT); RETRY DEAD LETTERS FROM t")
        self.assertEqual(self.server.rows("SELECT * FROM t"), [["2024-01-02 00:00:00", "many"]])

    def test_replay_keeps_each_line_of_a_file_that_has_no_good_one(self):
        lines = [f'{{"n": {n}]' for n in range(2500)]
        file = self.write_file("t.jsonl", harness.json_lines(lines))
        done = self.server.weir("sim", "replay", file, "--format", "json", "--rate", "max", status=1)
        self.assertEqual(done.stdout, "t: 0 rows accepted, 2,500 rejected\n")
        self.assertEqual(self.server.rows("SELECT payload FROM weir_dead_letters ORDER BY rowid"),
                         [[line] for line in lines])

    def test_a_complete_replay_fires_the_last_window(self):
        file = self.write_file("t.csv", "ts,n\n2024-01-01 00:00:10,1\n2024-01-01 00:00:20,2\n")
        for name, flags, sums in [("partial", [], []), ("whole", ["--complete"], [[3]])]:
            self.server.sql(f"CREATE STREAM {name} (ts TIMESTAMP, n LONG); CREATE FLOW f_{name} AS FROM {name} "
                            f"|> AGGREGATE sum(n) AS total WINDOW TUMBLE '1m' |> INTO {name}_sums")
            self.server.wait_for_rows(f"SELECT state FROM weir_flows WHERE name = 'f_{name}'", [["running"]])
            self.server.weir("sim", "replay", file, "--into", name, "--rate", "max", *flags)
            self.assertEqual(self.server.rows(f"SELECT total FROM {name}_sums"), sums)

    def test_rejected_rows_are_status_1(self):
        self.server.sql("CREATE STREAM ticks (ts TIMESTAMP, symbol LONG, price DOUBLE, size LONG)")
        done = self.server.weir("sim", "stocks", "--rate", "max", "--rows", 5, status=1)
        self.assertEqual(done.stdout, "ticks: 0 rows accepted, 5 rejected\n")
        self.assertIn("symbol", done.stderr)


class Watch(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 'a'), (3, 0.5)")

    def start(self, *words):
        """Unbuffered, so that select tells whether a line has come."""
        return self.server.spawn("watch", *words, text=False, bufsize=0)

    def next_event(self, watch):
        while True:
            self.assertTrue(select.select([watch.stdout], [], [], harness.PATIENCE_S)[0], "no event came")
            event = json.loads(watch.stdout.readline())
            if event["event"] != "progress":
                return event

    def test_events_are_those_of_http(self):
        def without_ids(changes):
            return [{**change, "id": type(change["id"]), **({"after": str} if change.get("after") else {})}
                    for change in changes]

        for sql, ordered in [("SELECT * FROM t ORDER BY id", True), ("SELECT * FROM t", False)]:
            with self.subTest(sql):
                watch, http, copy = self.start(sql), self.server.watch(sql), harness.Copy()
                self.assertEqual(self.next_event(watch), {"event": "reset", "columns": ["id", "v"], "ordered": ordered})
                copy.reset(["id", "v"], ordered)
                for change in self.next_event(watch)["changes"]:
                    copy.apply(change)
                for write in ["INSERT INTO t VALUES (2, x'00')", "UPDATE t SET v = 9007199254740993 WHERE id = 2",
                              "DELETE FROM t WHERE id = 2"]:
                    seq = self.server.sql(write)["seq"]
                    event = self.next_event(watch)
                    self.assertEqual((event["event"], event["seq"], event["more"]), ("change", seq, False))
                    self.assertEqual(without_ids(event["changes"]), without_ids(http.next_push()))
                    copy.apply(*event["changes"])
                    self.assertTrue(copy.equals(self.server.rows(sql)))
                watch.send_signal(signal.SIGINT)
                self.assertEqual(finish(watch), (0, b""))

    def test_a_snapshot_comes_in_pieces_or_empty(self):
        for count, expected in [(0, [(0, False)]), (1500, [(1000, True), (500, False)])]:
            with self.subTest(count):
                watch = self.start(f"SELECT n FROM {harness.numbers(1500)} WHERE n <= ?", "--param", count)
                events = [self.next_event(watch) for _ in range(1 + len(expected))]
                self.assertEqual([(len(event["changes"]), event["more"]) for event in events[1:]], expected)

    def test_a_closed_pipe_ends_it_quietly(self):
        watch = self.start("SELECT * FROM t")
        self.next_event(watch), self.next_event(watch)
        watch.stdout.close()
        self.assertEqual(finish(watch), (0, b""))

    def test_a_signal_ends_it_while_its_reader_stalls(self):
        watch = self.start(f"SELECT n FROM {harness.numbers(20000)}")
        self.assertLess(fcntl.fcntl(watch.stdout, fcntl.F_GETPIPE_SZ), 20000 * 20)
        self.next_event(watch)
        watch.terminate()
        self.assertEqual(finish(watch), (0, b""))

    def test_it_outlasts_a_restart_and_says_so_beside_the_events(self):
        watch = self.start("SELECT id FROM t ORDER BY id", "--durable")
        reset, _ = self.next_event(watch), self.next_event(watch)
        restart_in_place(self.server)
        self.assertEqual(self.next_event(watch), reset)
        self.assertEqual([change["row"] for change in self.next_event(watch)["changes"]], [[1], [3]])
        self.server.sql("INSERT INTO t VALUES (2, 0)")
        self.assertEqual([change["row"] for change in self.next_event(watch)["changes"]], [[2]])
        watch.terminate()
        status, stderr = finish(watch)
        self.assertEqual(status, 0)
        self.assertRegex(stderr.decode(), r"\Astale: lost the connection.*\ncurrent again, at commit \d+\n\Z")

    def test_every_merges_changes(self):
        watch = self.start("SELECT v FROM t WHERE id = 1", "--every", "500ms")
        self.next_event(watch), self.next_event(watch)
        started = time.monotonic()
        for n in range(20):
            self.server.sql("UPDATE t SET v = ? WHERE id = 1", [n])
        pushes = 1
        while self.next_event(watch)["changes"][0]["row"] != [19]:
            pushes += 1
        self.assertLessEqual(pushes, 2 + (time.monotonic() - started) / 0.5)

    def test_a_bad_query_prints_no_event(self):
        done = self.server.weir("watch", "SELECT nothing_here FROM t", status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("\n  SELECT nothing_here FROM t\n         ^\n", done.stderr)

    def test_the_end_of_a_collection_is_an_event_and_a_failure(self):
        cases = [("SELECT * FROM t", lambda: self.server.sql("DROP TABLE t"), "not_found"),
                 ("SELECT 1", self.server.kill, "unavailable")]
        for sql, end, code in cases:
            with self.subTest(code):
                watch = self.start(sql, "--retry", "50ms")
                self.next_event(watch), self.next_event(watch)
                end()
                event = self.next_event(watch)
                self.assertEqual((event["event"], event["error"]["code"]), ("error", code))
                status, stderr = finish(watch)
                self.assertEqual(status, 1)
                self.assertIn(event["error"]["message"], stderr.decode())
