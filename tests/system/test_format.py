"""A file of each released format, from tests/fixtures, is opened with all that it holds."""

import contextlib
import json
import sqlite3

import harness
import users
import wire

FIXTURES = harness.ROOT / "tests" / "fixtures"
# Replies and producers are forgotten with age, and the fixture only gets older.
AS_OF_TODAY = "UPDATE weir_replies SET at = datetime('now'); UPDATE weir_producers SET seen = date('now')"
TICKS = [[3, "2024-01-02 09:30:03", "B", 3.5, 3], [4, "2024-01-02 09:30:04.25", "A", 4.5, 4],
         [6, "2024-01-02 09:30:06", "A", 6.5, 6]]
CONTENTS = {
    "SELECT rowid, * FROM ticks": TICKS,
    "SELECT size FROM ticks WHERE ts > '2024-01-02T09:30:04Z'": [[4], [6]],
    "SELECT at, flag + 0, small, hex(raw), doc ->> '$.a[0]', hex(samples) FROM kinds":
        [["2024-01-02 00:00:00.123456789", 1, 3, "00FF", 1, "010000000200000003000000"]],
    "SELECT * FROM quotes ORDER BY symbol": [["A", 7.5], ["B", 3.5], ["C", None], ["D", None]],
    "SELECT * FROM volumes": [["A", 10], ["B", 3]],
    "SELECT name, state, parts ->> '$[0].name', widgets ->> '$[0].kind' FROM weir_projects":
        [["levels", "running", "hours", "bar"]],
    "SELECT origin, payload FROM weir_dead_letters": [["ticks", "2024-01-02 09:30:08,A,dear,8"]],
    "SELECT state, address, target FROM weir_connectors WHERE name = 'north'":
        [["paused", "http://127.0.0.1:9/north?token=***", "levels"]],
    "SELECT name, time_column, rows, dropped_rows, watermark, description FROM weir_streams"
    " WHERE name NOT LIKE 'weir%' ORDER BY name": [["kinds", "at", 1, 0, "2024-01-03 00:00:00", None],
                                                   ["readings", "ts", 1, 0, "2024-01-02 09:59:58", None],
                                                   ["scratch", "ts", 0, 0, None, None],
                                                   ["ticks", "ts", 3, 2, "2024-01-02 09:29:57", "Simulated trades"]],
}


def load_fixture(file, name, changes=""):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript((FIXTURES / name).read_text() + changes)


def serve_fixture(test, changes):
    load_fixture(test.folder / "weir.db", "format-1.sql", changes)
    return test.start_server()


class Format1Flows(harness.SystemTest):
    def test_each_kind_of_state_and_each_phase_goes_on(self):
        load_fixture(self.folder / "weir.db", "format-1-flows.sql")
        server = self.start_server()
        sequel = json.loads((FIXTURES / "format-1-flows.json").read_text())
        for sql in sequel["next"]:
            server.sql(sql)
        for sql, rows in sequel["answers"].items():
            server.wait_for_rows(sql, rows)
        self.assertEqual(server.rows("SELECT name, last_error FROM weir_flows WHERE last_error NOT NULL"), [])


class Format1Users(users.WithUsers, harness.SystemTest):
    def test_its_credentials_hold(self):
        self.server = serve_fixture(self, "")
        token, session, invitation = ("weir_" + digit * 64 for digit in "123")
        cookie = {"Cookie": f"weir_session_{self.server.http_port}={session}"}
        for who in (token, users.basic("root", "simulated"), cookie):
            self.assertEqual(self.call(who, "GET", "/v1/session").ok()["user"], "root")
        registered = self.call(None, "POST", "/v1/register", invitation=invitation, name="new", password="simulated")
        self.assertEqual(registered.ok()["role"], "write")


class Format1(harness.SystemTest):
    def setUp(self):
        super().setUp()
        self.server = serve_fixture(self, AS_OF_TODAY + "; DELETE FROM weir_users; DELETE FROM weir_credentials")

    def test_its_contents_are_read_at_each_start(self):
        for _ in range(2):
            for sql, rows in CONTENTS.items():
                self.assert_rows(self.server.rows(sql), rows)
            self.server.restart()
        self.assertEqual(self.server.file_rows("PRAGMA integrity_check"), [["ok"]])

    def test_it_gains_the_tables_for_flows_if_it_lacks_them(self):
        listing = "SELECT name, sql FROM sqlite_schema WHERE name GLOB 'weir_flow_*' OR name IN" \
                  " ('weir_marks', 'weir_stream_cuts') ORDER BY name"
        tables = self.server.rows(listing)
        self.assertEqual(len(tables), 6)
        self.server.stop()
        with contextlib.closing(sqlite3.connect(self.folder / "weir.db")) as database:
            database.executescript("".join(f"DROP TABLE {name};" for name, _ in tables))
        self.server.start()
        self.assertEqual(self.server.rows(listing), tables)

    def test_its_flow_goes_on_with_its_open_window(self):
        self.server.sql("DELETE FROM readings")  # so that only the stored state has that row
        self.server.ingest("readings", [{"ts": "2024-01-02 10:30:00"}, {"ts": "2024-01-02 11:30:00"}])
        self.server.wait_for_rows("SELECT * FROM hourly", [["2024-01-02 10:00:00", 2]])

    def test_seq_rowids_and_retention_go_on(self):
        watch = self.server.watch("SELECT rowid, size FROM ticks")
        receipt = self.server.ingest("ticks", [{"ts": f"2024-01-02 09:31:0{n}", "size": n} for n in range(3)])
        self.assertGreater(receipt["seq"], 10)
        watch.wait_for([[4, 4], [6, 6], [8, 0], [9, 1], [10, 2]])

    def test_streams_keep_their_types_and_options(self):
        receipt = self.server.ingest("kinds", [{"at": "2024-01-04", "flag": "perhaps"}, {"at": "2024-01-04"}])
        self.assertEqual([error["line"] for error in receipt["errors"]], [1])
        self.server.sql("ADVANCE STREAM kinds TO '2024-02-02'")
        self.server.wait_for_rows("SELECT at, small FROM kinds", [["2024-01-04 00:00:00", 7]])
        self.server.ingest("readings", [{"level": 4.5, "unit": "m"}])
        self.assert_rows(self.server.rows("SELECT level, unit FROM readings"), [[4.0, None], [4.5, "m"]])

    def test_its_stream_version_takes_values(self):
        self.server.ingest("readings:1.0.0", b"9\n", {"header": "false"})
        self.assert_rows(self.server.rows("SELECT level FROM readings"), [[4], [9]])

    def test_a_write_that_it_holds_is_not_stored_again(self):
        sql = "UPDATE quotes SET price = price + 1 WHERE symbol = 'A' RETURNING price"
        self.assertEqual(self.server.http("POST", "/v1/sql", sql, {"Idempotency-Key": "raise-1"}).ok()["rows"], [[7.5]])
        producer = wire.Connection(self.server, self.server.data_port)
        fields = [wire.pb.Column(name="symbol", type="TEXT")]
        definition = producer.send(define=wire.pb.Define(into="quotes", fields=fields, producer="gauge-1"))
        for number, symbol, duplicate in [(2, "X", True), (3, "Y", False)]:
            append = wire.pb.Append(definition=definition, rows=wire.pack([symbol]), number=number)
            self.assertEqual(producer.call("receipt", append=append).duplicate, duplicate)
        self.assertEqual(self.server.rows("SELECT * FROM quotes WHERE symbol IN ('A', 'X', 'Y') ORDER BY symbol"),
                         [["A", 7.5], ["Y", None]])
