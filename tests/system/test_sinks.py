"""Sinks on streams: order, position, fail-over, dead letters and their retry."""

import gzip
import json
import socket
import threading
import time

import endpoints
import harness
from endpoints import Reply
from harness import wait_until

QUICK = "retries = 1, retry_delay = '1ms'"


def numbered(*numbers):
    return [{"n": n} for n in numbers]


class SinkTest(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.hook = endpoints.Http(self)
        self.server.sql("CREATE STREAM s (n LONG)")

    def create(self, options="", origin="s", name="out", to=None):
        addresses = ", ".join(f"'{each.url}'" for each in to or [self.hook])
        self.server.sql(f"CREATE OR REPLACE SINK {name} FROM {origin} TO {addresses}"
                        + (f" WITH ({options})" if options else ""))

    def add(self, *numbers):
        self.server.ingest("s", numbered(*numbers))

    def wait_for(self, numbers, hook=None):
        """Waits for the last of them, and then expects just these."""
        def got():
            return [row["n"] for row in (hook or self.hook).rows]
        wait_until(lambda: numbers[-1] in got(), f"row {numbers[-1]}")
        self.assertEqual(got(), numbers)

    def wait_for_letters(self, numbers):
        self.server.wait_for_rows("SELECT payload ->> 'n' FROM weir_dead_letters ORDER BY rowid",
                                  [[n] for n in numbers])

    def answer(self, status):
        self.hook.answer = lambda request: Reply(status)


class Position(SinkTest):
    def test_it_starts_with_new_rows_and_keeps_its_place_through_every_change(self):
        everything, other = endpoints.Http(self), endpoints.Http(self)
        self.add(1)
        self.create()
        self.create("start = 'beginning', batch_rows = 2", name="whole", to=[everything])
        self.server.sql("INSERT INTO s (n) VALUES (2)")
        self.wait_for([2])
        self.server.sql("PAUSE SINK out; INSERT INTO s (n) VALUES (3)")
        self.server.restart()
        self.add(4, 5, 6)
        self.wait_for([1, 2, 3, 4, 5, 6], everything)
        self.assertEqual(max(len(request.json) for request in everything.requests), 2)
        self.wait_for([2])
        self.server.sql("RESUME SINK out")
        self.wait_for([2, 3, 4, 5, 6])
        self.server.sql(f"INSERT INTO s (n) VALUES (7); CREATE OR REPLACE SINK out FROM s TO '{other.url}'")
        self.wait_for([7], other)
        self.server.sql("ALTER STREAM s ADD COLUMN note TEXT; INSERT INTO s (n, note) VALUES (8, 'new')")
        self.wait_for([7, 8], other)
        self.assertEqual(other.rows[-1]["note"], "new")
        self.server.wait_for_rows("SELECT state, rows, lag_rows FROM weir_connectors WHERE name = 'out'",
                                  [["running", 6, 0]])

    def test_a_kill_repeats_the_rows_in_flight_under_the_same_key(self):
        self.create()
        self.add(1)
        self.wait_for([1])
        self.answer(503)
        self.add(1, 2)
        wait_until(lambda: len(self.hook.requests) > 1)
        self.server.kill()
        self.answer(200)
        self.server.start()
        self.wait_for([1, 1, 2])
        keys = [request.headers["Idempotency-Key"] for request in self.hook.requests]
        self.assertEqual((len(set(keys)), len(set(keys[1:]))), (2, 1))

    def test_a_pause_waits_for_the_answer_that_is_on_its_way(self):
        paused = threading.Event()
        self.hook.answer = lambda request: paused.wait(harness.PATIENCE_S) and Reply()
        self.create()
        self.add(1)
        wait_until(lambda: self.hook.requests)
        self.server.sql("PAUSE SINK out")
        paused.set()
        self.server.sql("RESUME SINK out")
        self.add(2)
        self.wait_for([1, 2])

    def test_a_shutdown_waits_for_the_answer_that_is_on_its_way(self):
        def answer_once_the_ports_are_closed(_):
            wait_until(is_closed)
            return Reply()

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex((harness.HOST, port)) != 0

        port = self.server.http_port
        self.hook.answer = answer_once_the_ports_are_closed
        self.create()
        self.add(1)
        wait_until(lambda: self.hook.requests)
        self.server.stop()
        self.answer(200)
        self.server.start()
        self.add(2)
        self.wait_for([1, 2])

    def test_rows_made_from_history_are_skipped(self):
        # The index sends the second flow's commits to the disk first.
        self.server.sql("CREATE STREAM a (n LONG); CREATE STREAM b (n LONG); CREATE UNIQUE INDEX one ON b (n)")
        self.add(*range(1, 3001))
        hooks = {"a": self.hook, "b": endpoints.Http(self)}
        everything = endpoints.Http(self)
        self.create("start = 'beginning'", "a", "whole", [everything])
        for name, hook in hooks.items():
            self.create("", name, f"to_{name}", [hook])
        self.server.sql("CREATE FLOW fa AS FROM s |> INTO a; CREATE FLOW fb AS FROM s |> INTO b;"
                        "INSERT INTO s (n) VALUES (3001)")
        self.wait_for(list(range(1, 3002)), everything)
        for hook in hooks.values():
            self.wait_for([3001], hook)
        self.server.sql("REBUILD FLOW fa; REBUILD FLOW fb; INSERT INTO s (n) VALUES (3002)")
        for hook in hooks.values():
            self.wait_for([3001, 3002], hook)

    def test_retention_waits_for_it(self):
        self.server.sql("ALTER STREAM s SET (keep_rows = 1); CREATE STREAM witness (n LONG) WITH (keep_rows = 1)")
        self.create()
        self.server.sql("PAUSE SINK out")
        self.add(1, 2, 3)
        for _ in range(2):
            self.server.ingest("witness", numbered(1, 2))
            self.server.wait_for_rows("SELECT count(*) FROM witness", [[1]])
        self.server.sql("RESUME SINK out")
        self.wait_for([1, 2, 3])
        self.server.wait_for_rows("SELECT n FROM s", [[3]])

    def test_it_reads_a_stream_of_the_most_columns_and_retention_waits(self):
        spare = "".join(f"c{number} LONG, " for number in range(1998))
        self.server.sql(f"DROP STREAM s; CREATE STREAM s ({spare} n LONG)")
        self.test_retention_waits_for_it()


class Failures(SinkTest):
    def test_it_fails_over_after_a_timeout_and_comes_back(self):
        spare, released = endpoints.Http(self), threading.Event()
        self.addCleanup(released.set)
        self.hook.answer = lambda request: released.wait(harness.PATIENCE_S) and None
        self.create("timeout = '300ms', fail_back = '1ms'", to=[self.hook, spare])
        self.add(1)
        wait_until(lambda: spare.rows)
        self.answer(200)
        wait_until(lambda: self.add(2) or self.hook.rows)
        self.assertIn("timeout", self.server.value("SELECT last_error FROM weir_connectors"))

    def test_it_waits_as_long_as_it_is_asked_to(self):
        times = []

        def answer(request):
            times.append(time.monotonic())
            return Reply(429, headers={"Retry-After": "1"}) if len(times) == 1 else Reply()
        self.hook.answer = answer
        self.create(QUICK)
        self.add(1)
        self.wait_for([1])
        self.assertGreater(times[1] - times[0], 0.99)

    def test_a_refused_row_is_a_dead_letter_alone(self):
        self.hook.answer = lambda request: Reply(422 if {13, 14, 40} & {row["n"] for row in request.json} else 200)
        self.create()
        self.add(*range(100))
        self.wait_for([n for n in range(100) if n not in (13, 14, 40)])
        self.wait_for_letters([13, 14, 40])
        self.assertLess(len(self.hook.requests), 40)
        self.hook.answer = lambda request: Reply(422 if 14 in {row["n"] for row in request.json} else 200)
        self.assertEqual(self.server.sql("RETRY DEAD LETTERS FROM out")["changes"], 3)
        self.wait_for_letters([14])
        self.assertEqual([row["n"] for row in self.hook.rows[-2:]], [13, 40])

    def test_letters_stay_until_they_are_delivered_with_their_own_values(self):
        self.server.sql("CREATE STREAM wide (n LONG, x DOUBLE, t TEXT, b BLOB, j JSON, ok BOOL, wave INT[])")
        direct = endpoints.Http(self)
        self.answer(503)
        self.create(QUICK, "wide")
        self.create("", "wide", "direct", [direct])
        self.server.ingest("wide", [{"n": 2**63 - 1, "x": 3.0, "t": "é\n" * 2**19, "b": {"base64": "AP8="},
                                     "j": {"a": [1, None]}, "ok": True, "wave": [-1, 2]}, {"n": 2, "t": "", "j": "7"}])
        self.wait_for_letters([2**63 - 1, 2])
        self.assertEqual(len(self.hook.requests), 2)
        self.server.sql("RETRY DEAD LETTERS FROM out")
        wait_until(lambda: len(self.hook.requests) == 4)
        self.server.sql("PAUSE SINK out")
        self.assertEqual(self.server.rows("RETRY DEAD LETTERS FROM out"), [[2, 0, None]])
        self.server.restart(kill=True)
        self.answer(200)
        self.server.sql("RESUME SINK out")
        self.wait_for_letters([])
        wait_until(lambda: direct.accepted)
        self.assertEqual(self.hook.accepted[0].body, direct.accepted[0].body)
        self.assertEqual((self.hook.rows[0]["j"], self.hook.rows[0]["ok"]), ({"a": [1, None]}, True))

    def test_a_sink_of_dead_letters_makes_none(self):
        self.answer(400)
        self.server.sql("CREATE FLOW copy AS FROM weir_dead_letters |> INTO copies")
        for number, origin in enumerate(["weir_dead_letters", "copies", "(SELECT reason FROM weir_dead_letters)"]):
            self.create("", origin, f"out{number}")
        self.server.wait_for_rows("SELECT state FROM weir_flows", [["running"]])
        self.add("bad")
        self.server.wait_for_rows("SELECT rejected, lag_rows FROM weir_connectors", [[1, 0]] * 3)
        self.assertEqual(self.server.rows("SELECT origin FROM weir_dead_letters"), [["s"]])

    def test_bad_definitions_are_refused(self):
        url = self.hook.url
        self.server.sql('CREATE TABLE jobs (op TEXT); CREATE STREAM spaced ("a b" LONG)')
        for text, words in [(f"s TO '{url}' WITH (format = 'yaml')", "json, csv"),
                            (f"s TO '{url}' WITH (retires = 1)", "retries"),
                            (f"s TO '{url}' WITH (batch_rows = 0)", "batch"),
                            (f"s TO '{url}' WITH (timeout = '0s')", "timeout"),
                            (f"s TO '{url}' WITH (start = 'then')", "beginning"),
                            (f"s TO '{url}' WITH (key = 'n')", "broker"),
                            (f"s TO '{url}' WITH (format = 'line', tags = 'm')", "tags"),
                            (f"spaced TO '{url}' WITH (format = 'xml')", "XML element"),
                            (f"s TO 'tcp://{self.dead_address}' WITH (gzip = true)", "gzip"),
                            ("s TO 'sim:stocks'", "cannot use"),
                            (f"jobs TO '{url}'", 'two fields named "op"'),
                            (f"(SELECT n, n FROM s) TO '{url}'", 'two fields named "n"'),
                            (f"(SELECT random() FROM s) TO '{url}'", "random"),
                            (f"(SELECT m FROM s) TO '{url}'", "no such column"),
                            (f"nowhere TO '{url}'", "nowhere")]:
            with self.subTest(text):
                error = self.server.sql_error(f"CREATE SINK bad FROM {text}")
                self.assertRegex(f"{error['message']} {error['hint']}", words)
        self.assertEqual(self.server.rows("SELECT name FROM weir_connectors"), [])
        self.assert_error(self.server.sql_error("RETRY DEAD LETTERS FROM spacde"), "not_found", "spaced")


class Formats(SinkTest):
    COLUMNS = "ts TIMESTAMP, n LONG, x DOUBLE, t TEXT, b BLOB, j JSON, ok BOOL, wave INT[]"
    ROWS = [{"ts": "2024-01-02 03:04:05.000000006", "n": -2**63, "x": 0.1, "t": 'é <a&b>, "c" \\ d;e=f',
             "b": {"base64": "AP8="}, "j": {"a": [1, "x y"]}, "ok": True, "wave": [-1, 2]},
            {"ts": "1969-12-31 23:59:59", "n": 7, "x": 1e300, "t": "007", "ok": False}]

    def test_weir_reads_back_what_a_sink_writes(self):
        self.server.sql(f"CREATE STREAM wide ({self.COLUMNS})")
        cases = {"json": "", "csv": "", "tsv": "", "xml": "", "line": ", measurement = 'line'"}
        for name, options in cases.items():
            self.server.sql(f"CREATE STREAM {name} ({self.COLUMNS}); CREATE SINK {name} FROM wide"
                            f" TO 'http://{harness.HOST}:{self.server.http_port}/v1/ingest/{name}'"
                            f" WITH (format = '{name}', gzip = {name in ('csv', 'xml')}{options})")
        self.server.ingest("wide", self.ROWS)
        self.server.wait_for_rows("SELECT DISTINCT rows FROM weir_connectors", [[2]])
        self.server.ingest("wide", self.ROWS[1:])
        for name in cases:
            with self.subTest(name):
                self.server.wait_for_rows(f"SELECT * FROM {name} ORDER BY rowid",
                                          self.server.rows("SELECT * FROM wide ORDER BY rowid"))

    def test_what_each_format_looks_like(self):
        self.server.sql("CREATE STREAM q (ts TIMESTAMP, k TEXT, v DOUBLE)")
        lines, hooks = endpoints.Tcp(self), [endpoints.Http(self) for _ in range(3)]
        self.create("format = 'csv', batch_rows = 1", "q", "lines", [lines])
        self.create("format = 'line', tags = 'k'", "q", "influx", hooks[:1])
        self.create("format = 'xml'", "q", "xml", hooks[1:2])
        self.create("gzip = true", "q", "packed", hooks[2:])
        self.server.ingest("q", [{"ts": "1970-01-01 00:00:01", "k": k, "v": -1} for k in ("=1 + 1", "\a")])
        self.server.wait_for_rows("SELECT origin FROM weir_dead_letters ORDER BY 1", [["influx"], ["xml"]])
        wait_until(lambda: len(lines.received) == 3 and hooks[2].accepted)
        self.assertEqual(lines.received, ["ts,k,v", "1970-01-01 00:00:01,'=1 + 1,-1.0", "1970-01-01 00:00:01,\a,-1.0"])
        self.assertEqual([hook.accepted[0].body for hook in hooks[:2]],
                         [b"q,k=\\=1\\ +\\ 1 v=-1.0 1000000000\n",
                          b"<rows><row><ts>1970-01-01 00:00:01</ts><k>=1 + 1</k><v>-1.0</v></row></rows>"])
        [packed] = hooks[2].accepted
        self.assertEqual(packed.headers["Content-Encoding"], "gzip")
        self.assertEqual(len(json.loads(gzip.decompress(packed.body))), 2)


class RejectedRows(harness.ServerTest):
    def test_those_that_can_be_read_again_go_in_once_the_schema_takes_them(self):
        self.server.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER CHECK (v < 10))")
        self.server.ingest("t", [{"id": 1, "v": 11}, {"id": 2, "v": "high"}, {"id": 3, "v": "low", "extra": 1}])
        self.server.ingest("t", "id,v\n4,high\n")
        self.server.send_lines({"into": "t", "row": {"id": 5, "v": "far"}})
        letters = "SELECT rowid, * FROM weir_dead_letters"
        before = self.server.rows(letters)
        self.assertEqual(self.server.rows("RETRY DEAD LETTERS FROM t")[0][:2], [0, 5])
        self.assertEqual(self.server.rows(letters), before)
        reply = self.server.sql("DROP TABLE t; CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);"
                                "RETRY DEAD LETTERS FROM t")
        self.assertEqual((reply["changes"], reply["rows"]), (4, [[4, 1, '"t" has no column "extra"']]))
        self.assertEqual(self.server.rows("SELECT * FROM t"), [[1, "11"], [2, "high"], [4, "high"], [5, "far"]])
        self.assertEqual(len(self.server.rows(letters)), 1)

    def test_lines_of_csv_and_points_are_read_as_they_were_meant(self):
        self.server.sql("CREATE STREAM t (ts TIMESTAMP, a LONG, b LONG)")
        self.server.ingest("t", "b;ts;a\n1;2024-01-02;x\n")
        self.server.ingest("t", "b;ts;a\n2;2024-01-02;x\n", {"time_zone": "Asia/Tokyo"})
        self.server.http("POST", "/write?precision=s", 't a="x",b=3i 1700000000')
        self.server.sql("DROP STREAM t; CREATE STREAM t (ts TIMESTAMP, a TEXT, b LONG)")
        [[retried, kept, reason]] = self.server.rows("RETRY DEAD LETTERS FROM t")
        self.assertEqual((retried, kept, "options" in reason), (2, 1, True))
        self.assertEqual(self.server.rows("SELECT * FROM t ORDER BY b"),
                         [["2024-01-02 00:00:00", "x", 1], ["2023-11-14 22:13:20", "x", 3]])

    def test_those_of_a_source_are_read_with_its_options(self):
        feed = endpoints.Http(self, lambda request: {"all": [{"at": "02.01.2024", "deep": {"v": 1}}]})
        define = (f"CREATE OR REPLACE SOURCE feed FROM '{feed.url}' INTO r WITH (every = '1h', records = '$.all[*]',"
                  " field.ts = '$.at', field.v = '$.deep.v', date_format = '{}')")
        self.server.sql("CREATE STREAM r (ts TIMESTAMP, v LONG); CREATE FLOW f AS FROM r |> INTO copy;"
                        + define.format("%Y/%m/%d"))
        self.server.wait_for_rows("SELECT origin FROM weir_dead_letters", [["feed"]])
        feed.stop()
        self.server.sql(define.format("%d.%m.%Y"))
        self.assertEqual(self.server.rows("RETRY DEAD LETTERS FROM feed"), [[1, 0, None]])
        self.server.wait_for_rows("SELECT * FROM copy", [["2024-01-02 00:00:00", 1]])
