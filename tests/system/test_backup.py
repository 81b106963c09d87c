"""`weir backup`: a consistent copy under load, that can be served, and that never lands on the wrong file."""

import concurrent.futures
import contextlib
import resource
import signal
import sqlite3
import threading
import unittest

import harness


def read(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return [list(row) for row in database.execute(sql)]


class Backup(harness.ServerTest):
    def names(self, start):
        return sorted(path.name for path in self.folder.glob(start + "*"))

    def write_until(self, stop, acknowledged):
        """Each round is a transaction that sums to 0, and then 100 streamed rows in one commit."""
        while not stop.is_set():
            turn = len(acknowledged)
            self.server.sql("INSERT INTO ledger VALUES (:t, 5); INSERT INTO ledger VALUES (:t, -5)", {"t": turn})
            self.server.ingest("events", [{"turn": turn}] * 100)
            acknowledged.append(turn)

    def check_copy(self, copy, turn_count):
        self.assertEqual(read(copy, "PRAGMA integrity_check"), [["ok"]])
        ledger = read(copy, "SELECT turn, count(*), sum(amount) FROM ledger GROUP BY turn ORDER BY turn")
        events = read(copy, "SELECT turn, count(*) FROM events GROUP BY turn ORDER BY turn")
        self.assertGreaterEqual(len(events), turn_count)
        self.assertIn(len(ledger) - len(events), (0, 1))
        self.assertEqual(ledger, [[turn, 2, 0] for turn in range(len(ledger))])
        self.assertEqual(events, [[turn, 100] for turn in range(len(events))])

    def test_a_copy_made_during_ingest_is_whole_and_can_be_served(self):
        self.server.sql("CREATE TABLE ledger (turn, amount); CREATE STREAM events (ts TIMESTAMP, turn LONG);"
                        f"CREATE TABLE ballast AS SELECT randomblob(10000) AS b FROM {harness.numbers(500)}")
        sim = self.server.spawn("sim", "stocks", "--rate", 20_000)
        stop, acknowledged = threading.Event(), []
        with concurrent.futures.ThreadPoolExecutor() as pool:
            writer = pool.submit(self.write_until, stop, acknowledged)
            try:
                for number in range(3):
                    harness.wait_until(lambda: len(acknowledged) > 5 * (number + 1) or writer.done())
                    turn_count = len(acknowledged)
                    done = self.server.weir("backup", f"copy{number}.db")
                    self.assertRegex(done.stdout, rf"\Acopy{number}.db: [\d.]+ MB, up to commit [1-9]\d*\n\Z")
                    self.assertEqual((done.stderr, self.names(f"copy{number}")), ("", [f"copy{number}.db"]))
                    self.check_copy(self.folder / f"copy{number}.db", turn_count)
            finally:
                stop.set()
            writer.result()
        sim.send_signal(signal.SIGINT)
        self.assertEqual(sim.wait(harness.PATIENCE_S), 0)

        [[count]] = read(self.folder / "copy2.db", "SELECT count(*) FROM events")
        restored = self.start_server(file="copy2.db")
        restored.ingest("events", [{"turn": -1}])
        self.assertEqual(restored.value("SELECT count(*) FROM events"), count + 1)
        self.assertEqual(restored.value("SELECT \"rows\" FROM weir_streams WHERE name = 'events'"), count + 1)

    def test_only_force_replaces_a_file_and_it_removes_the_old_log(self):
        self.server.sql("CREATE TABLE t AS SELECT 'new' AS age")
        old = self.start_server(file="old.db")
        old.sql("CREATE TABLE t AS SELECT 'old' AS age")
        old.kill()
        self.assertIn("old.db-wal", self.names("old"))
        before = old.file.read_bytes()
        self.assertIn("--force", self.server.weir("backup", "old.db", status=1).stderr)
        self.assertEqual(old.file.read_bytes(), before)
        self.server.weir("backup", "--force", "old.db")
        self.assertEqual(self.names("old"), ["old.db"])
        self.assertEqual(read(old.file, "SELECT age FROM t"), [["new"]])

    def test_force_spares_the_served_file_and_what_is_no_plain_file(self):
        self.server.sql("CREATE TABLE t AS SELECT 1 AS n")
        (self.folder / "link.db").symlink_to("weir.db")
        (self.folder / "folder").mkdir()
        cases = [("weir.db", "being served"), ("folder/../weir.db", "being served"), ("weir.db-wal", "being served"),
                 ("weir.db-journal", "being served"), ("link.db", "not a plain file"), ("folder", "not a plain file"),
                 ("missing/copy.db", "cannot create"), ("", "empty")]
        for name, words in cases:
            with self.subTest(name):
                self.assertIn(words, self.server.weir("backup", name, "--force", status=1).stderr)
        self.server.sql("INSERT INTO t VALUES (2)")
        self.server.restart(kill=True)
        self.assertEqual(self.server.rows("SELECT n FROM t"), [[1], [2]])

    def test_a_failed_write_keeps_the_old_copy_and_leaves_nothing_else(self):
        copy = self.write_file("copy.db", "the old copy")
        failed = self.server.weir("backup", "copy.db", "--force", status=1,
                                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
        self.assertIn('cannot write "copy.db"', failed.stderr)
        self.assertEqual((self.names("copy"), copy.read_text()), (["copy.db"], "the old copy"))


if __name__ == "__main__":
    unittest.main()
