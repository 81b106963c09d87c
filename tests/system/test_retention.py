"""Streams that keep only so much, on disk or in memory alone."""

import threading

import harness


def rows(first, count):
    return "n,text\n" + "".join(f"{n},row-{n:040d}\n" for n in range(first, first + count))


class OnDisk(harness.ServerTest):
    def test_the_file_stops_growing(self):
        self.server.sql("CREATE STREAM s (n LONG, text TEXT) WITH (keep_rows = 1000)")
        watch, pages = self.server.watch("SELECT count(*), min(n) FROM s"), []
        for first in range(0, 60_000, 5000):
            self.server.ingest("s", rows(first, 5000))
            watch.wait_for([[1000, first + 4000]])
            pages.append(self.server.value("PRAGMA page_count"))
        self.assertLessEqual(pages[-1], pages[2] + 4, pages)

    def test_a_load_tells_of_rows_that_have_expired_already(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP) WITH (keep = '1d', watermark = '1h')")
        self.assertEqual(self.server.ingest("s", "ts\n2024-01-01\n2024-01-05\n", {"complete": "true"})["expired"], 1)
        self.assertEqual(self.server.value("SELECT watermark FROM weir_streams WHERE name = 's'"),
                         "2024-01-05 00:00:00")
        old = self.write_file("old.csv", "ts\n2024-01-02\n2024-01-03\n2024-01-04\n")
        self.assertRegex(self.server.weir("load", old, "--into", "s").stderr, "expired already: 2\nhint: .* keep")
        self.assertEqual(self.server.send_lines({"into": "s", "row": {"ts": "2024-01-01"}}),
                         '{"into":"s","late":0,"expired":1}\n')

    def test_rows_that_cannot_go_hold_up_no_other_stream(self):
        self.server.sql("""CREATE STREAM a (n LONG) WITH (keep_rows = 0); CREATE STREAM b (n LONG) WITH (keep_rows = 0);
            CREATE TRIGGER keep BEFORE DELETE ON a BEGIN SELECT RAISE(IGNORE); END; INSERT INTO a (n) VALUES (1)""")
        for count in range(1, 4):
            self.server.ingest("b", "n\n1\n")
            self.server.wait_for_rows("SELECT rows, dropped_rows FROM weir_streams WHERE name IN ('a', 'b')",
                                      [[1, 0], [0, count]])
        self.assertIn('"event":"retention_failed","name":"a"', self.server.stderr)


class InMemory(harness.ServerTest):
    server_options = ("--memory", "8MB")

    def setUp(self):
        super().setUp()
        self.server.sql("CREATE STREAM m (n LONG, text TEXT) WITH (persist = false); CREATE TABLE t (n)")

    def test_it_is_written_read_and_watched_like_any_stream(self):
        watch = self.server.watch("SELECT n FROM m ORDER BY n")
        self.server.ingest("m", rows(1, 3))
        self.server.sql("CREATE UNIQUE INDEX once ON m (n); UPDATE m SET n = 9 WHERE n = 1; DELETE FROM m WHERE n = 2;"
                        "INSERT INTO m (n) VALUES ('4'); INSERT INTO t SELECT n FROM m")
        watch.wait_for([[3], [4], [9]])
        self.assertEqual(self.server.ingest("m", "n\n3\n5\n")["rejected"], 1)
        self.server.sql("ALTER STREAM m ADD COLUMN x DOUBLE DEFAULT 1; ANALYZE")
        self.assertEqual(self.server.rows("SELECT sum(x), (SELECT count(*) FROM sqlite_schema WHERE name = 'm') "
                                          "FROM m JOIN t USING (n)"), [[3.0, 0]])

    def test_only_its_definition_outlives_the_server(self):
        self.server.sql("CREATE UNIQUE INDEX once ON m (n); ALTER STREAM m SET (grow = true)")
        self.server.ingest("m", rows(1, 500))
        self.server.ingest("m", "n,more\n0.5,1\n")
        self.server.restart(kill=True)
        self.assertFalse([path for path in self.folder.glob("weir.db*") if b"row-000" in path.read_bytes()])
        self.assertEqual(self.server.rows("SELECT rows, disk_bytes FROM weir_streams WHERE name = 'm'"), [[0, 0]])
        self.assertEqual(self.server.ingest("m", "n,more\n1.5,2\n1.5,3\n")["accepted"], 1)
        self.server.sql("DROP STREAM m")
        self.server.restart()
        self.assert_error(self.server.sql_error("SELECT * FROM m"), "not_found")

    def test_it_keeps_to_its_share_of_memory(self):
        self.server.ingest("m", rows(0, 50_000))
        self.server.wait_for_rows("SELECT bytes < 2 << 20, rows + dropped_rows FROM weir_streams WHERE name = 'm'",
                                  [[1, 50_000]])
        self.assertEqual(self.server.value("SELECT max(n) FROM m"), 49_999)

    def test_a_reader_sees_both_databases_at_one_commit(self):
        writer = threading.Thread(target=lambda: [
            self.server.sql("INSERT INTO m (n) VALUES (1); INSERT INTO t VALUES (1)") for _ in range(300)])
        writer.start()
        differences = set()
        while writer.is_alive():  # sqlite_schema sends the read to a reader thread
            differences.add(self.server.value("SELECT (SELECT count(*) FROM m) - (SELECT count(*) FROM t) "
                                              "FROM sqlite_schema LIMIT 1"))
        self.assertEqual(differences, {0})

    def test_what_it_cannot_do_is_refused(self):
        for sql, code in [("CREATE VIEW v AS SELECT * FROM m", "invalid"),
                          ("CREATE TRIGGER g AFTER INSERT ON m BEGIN SELECT 1; END", "invalid"),
                          ("CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO m (n) VALUES (1); END", "invalid"),
                          ("ALTER STREAM m SET (persist = true)", "invalid"),
                          ("CREATE TABLE c (n REFERENCES m (n))", "invalid"),
                          ("CREATE STREAM c (n LONG REFERENCES t (n)) WITH (persist = false)", "invalid"),
                          ("CREATE TABLE m (n)", "conflict"),
                          ("ALTER TABLE t RENAME TO m", "conflict"),
                          ("CREATE TABLE weir_transient.x (n)", "denied"),
                          ("PRAGMA weir_transient.user_version = 1", "denied")]:
            with self.subTest(sql):
                self.assert_error(self.server.sql_error(sql), code)
