"""Starting, stopping and crashing, and files that must be refused."""

import contextlib
import signal
import sqlite3

import harness
import wire


def change_file(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(sql)


class Stopping(harness.ServerTest):
    def test_a_signal_flushes_every_row_that_was_pushed(self):
        self.server.sql("CREATE STREAM s (n INT)")
        for number, stop in enumerate([signal.SIGTERM, signal.SIGINT], 1):
            watch = self.server.watch("SELECT n FROM s WHERE n = 5000")
            self.server.connect(self.server.data_port).sendall(
                harness.json_lines({"into": "s", "row": {"n": n}} for n in range(1, 5001)))
            watch.wait_for([[5000]] * number)
            self.server.stop(stop)
            self.assertEqual(self.server.file_rows("SELECT count(*) FROM s"), [[5000 * number]])
            self.server.start()

    def test_a_signal_waits_for_lines_that_are_on_their_way(self):
        self.server.sql("CREATE STREAM s (n INT); CREATE TABLE t (n INTEGER PRIMARY KEY)")
        with self.server.connect(self.server.data_port) as connection:
            connection.sendall(harness.json_lines({"into": "st"[n % 2], "row": {"n": n}} for n in range(30_000)))
        self.server.stop()
        self.assertEqual(self.server.file_rows("SELECT count(*), (SELECT count(*) FROM t) FROM s"), [[15_000, 15_000]])

    def test_a_write_that_a_stop_cuts_short_is_told_so(self):
        self.server.sql("CREATE TABLE t (n)")
        connection = self.enterContext(contextlib.closing(self.server.http_connection()))
        connection.request("POST", "/v1/sql", f"INSERT INTO t VALUES (1); {wire.ENDLESS}")
        self.server.stop()
        self.assertEqual(connection.getresponse().status, 503)
        self.assertEqual(self.server.file_rows("SELECT * FROM t"), [])

    def test_busy_clients_do_not_hold_up_a_stop(self):
        self.server.sql("CREATE TABLE t (n)")
        self.server.watch("SELECT count(*) FROM t")
        self.server.connect(self.server.http_port).sendall(b"POST /v1/sql HTTP/1.1\r\n")
        for request in [{"sql": wire.statement(wire.ENDLESS)}, {"open": {"query": wire.statement(wire.ENDLESS)}},
                        {"sql": wire.statement(f"INSERT INTO t VALUES (1); {wire.ENDLESS}")}]:
            wire.Connection(self.server).send(timeout_ms=600_000, **request)
        self.assertEqual(self.server.http("GET", "/healthz").status, 200)
        self.server.restart()
        self.assertEqual(self.server.rows("SELECT * FROM t"), [])

    def test_kill_9_keeps_what_was_acknowledged_and_no_half_commit(self):
        random = harness.seeded_random()
        self.server.sql("CREATE STREAM s (batch INT); CREATE TABLE t (batch INT)")
        for first in range(0, 400, 100):
            client, producer = wire.Connection(self.server), wire.Connection(self.server, self.server.data_port)
            definition = producer.define("s", batch="INT")
            sent = [(producer.send_rows(definition, *[[n]] * 50),
                     client.send(sql=wire.statement("INSERT INTO t VALUES (?1); " * 50, n)))
                    for n in range(first, first + 100)]
            awaited = random.randrange(1, 30)
            seq = max(max(producer.expect(append, "receipt").seq, client.expect(write, "result").seq)
                      for append, write in sent[:awaited])
            self.server.restart(kill=True)
            for name in "st":
                reply = self.server.sql(f"SELECT batch, count(*) FROM {name} WHERE batch >= {first} GROUP BY 1")
                self.assertEqual(reply["rows"], [[first + n, 50] for n in range(max(awaited, len(reply["rows"])))])
                self.assertGreaterEqual(reply["seq"], seq)
        self.assertEqual(self.server.file_rows("PRAGMA integrity_check"), [["ok"]])

    def test_a_restart_can_take_the_same_ports_at_once(self):
        self.server.watch("SELECT 1")
        self.server.stop()
        again = self.start_server("--http-port", self.server.http_port)
        self.assertEqual(again.http_port, self.server.http_port)


class Starting(harness.SystemTest):
    def refusal(self, file, *options):
        """The message of a server that does not start."""
        result = self.weir("serve", file, *harness.on_free_ports(options), status=1)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def assert_refused_untouched(self, file, words):
        before = file.read_bytes()
        self.assertRegex(self.refusal(file), words)
        self.assertEqual(file.read_bytes(), before)

    def test_a_second_server_is_refused_by_any_path(self):
        server = self.start_server()
        (self.folder / "link.db").symlink_to(server.file)
        for path in [server.file, "./weir.db", "link.db"]:
            self.assertRegex(self.refusal(path), "another|already|in use")
        self.assertEqual(server.value("CREATE TABLE t AS SELECT 1; SELECT * FROM t"), 1)

    def test_a_port_in_use_is_named(self):
        port = self.start_server().data_port
        self.assertIn(str(port), self.refusal("other.db", "--data-port", port))

    def test_a_newer_format_is_refused_untouched(self):
        server = self.start_server()
        server.stop()
        change_file(server.file, "UPDATE weir_meta SET value = value + 1 WHERE key = 'format'; "
                                 "PRAGMA journal_mode = DELETE")
        self.assert_refused_untouched(server.file, "newer")

    def test_a_file_that_is_no_database_is_refused_untouched(self):
        self.assert_refused_untouched(self.write_file("prices.csv", "date,close\n" * 100), "prices.csv.*not a")

    def test_a_path_that_cannot_be_a_file_is_named(self):
        for path in [self.folder, self.folder / "missing" / "weir.db"]:
            self.assertIn(str(path), self.refusal(path))

    def test_a_file_that_ends_inside_a_page_is_refused_untouched(self):
        change_file(self.folder / "cut.db", "CREATE TABLE t (n); INSERT INTO t VALUES (1.5)")
        for contents in [(self.folder / "cut.db").read_bytes()[:-3], b"x"]:
            path = self.write_file("cut.db", contents)
            self.assertIn("inside a page", self.weir("serve", path, *harness.on_free_ports(()), status=1).stderr)
            self.assertEqual(path.read_bytes(), contents)

    def test_a_file_in_utf16_keeps_its_own_order(self):
        change_file(self.folder / "wide.db", "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (a);"
                                             "INSERT INTO t VALUES ('a'), ('z')")
        server = self.start_server(file="wide.db")
        server.sql("CREATE STREAM m (a TEXT) WITH (persist = false)")
        server.restart()
        watch = server.watch("SELECT a FROM t ORDER BY a")
        server.ingest("m", "a\n\u0100\n".encode())
        server.sql("INSERT INTO t SELECT a FROM m")
        watch.wait_for([["\u0100"], ["a"], ["z"]])
        self.assertEqual(server.rows("SELECT min(a) FROM t"), [["\u0100"]])

    def test_an_existing_database_is_served(self):
        change_file(self.folder / "my data?.db", "CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        server = self.start_server(file="my data?.db")
        self.assertEqual(server.rows("INSERT INTO t VALUES (2); SELECT n FROM t"), [[1], [2]])
        self.assertEqual(server.file_rows("SELECT name FROM sqlite_schema WHERE tbl_name NOT LIKE 'weir%'"), [["t"]])
