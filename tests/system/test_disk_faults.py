"""A disk that is full, simulated by a limit on the server's file size, and files that are damaged."""

import contextlib
import resource
import sqlite3

import harness

ROOM_BYTES = 256 * 1024
LARGE_WRITE = f"INSERT INTO t SELECT n, zeroblob(10000) FROM {harness.numbers(2000)}"  # more than the writer's cache
DISK_WORDS = "disk.*free space"


class FullDisk(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE STREAM s (n INT, note TEXT); CREATE TABLE t (n INTEGER PRIMARY KEY, note);"
                        "INSERT INTO s (n) VALUES (0); INSERT INTO t (n) VALUES (0)")

    def limit_files(self, size):
        _, hard = resource.prlimit(self.server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.server.process.pid, resource.RLIMIT_FSIZE, (hard if size is None else size, hard))

    def leave_room(self, room):
        self.limit_files(harness.log_end(self.folder / "weir.db") + room)

    def assert_stored(self, table, numbers):
        sql, rows = f"SELECT n FROM {table} ORDER BY n", [[n] for n in numbers]
        self.assertEqual(self.server.rows(sql), rows)
        self.assertEqual(self.server.file_rows(sql), rows)

    def test_each_kind_of_write_fails_clearly_and_then_resumes(self):
        writes = {"append": lambda: self.server.post_ingest("s", [{"n": 1}]),
                  "upsert": lambda: self.server.post_ingest("t", [{"n": 1}]),
                  "new stream": lambda: self.server.post_ingest("fresh", [{"n": 1}]),
                  "SQL": lambda: self.server.post_sql("INSERT INTO t (n) VALUES (2); INSERT INTO s (n) VALUES (2)"),
                  "definition": lambda: self.server.post_sql("CREATE TABLE made AS SELECT 1 AS n")}
        self.leave_room(0)
        for name, write in writes.items():
            with self.subTest(name):
                self.assert_error(write().error(), "unavailable", DISK_WORDS)
                self.assert_stored("s", [0])
                self.assert_stored("t", [0])
        self.limit_files(None)
        for write in writes.values():
            write().ok()
        self.server.restart(kill=True)
        for table, numbers in {"s": [0, 1, 2], "t": [0, 1, 2], "fresh": [1], "made": [1]}.items():
            self.assert_stored(table, numbers)
        self.assertEqual(self.server.file_rows("PRAGMA integrity_check"), [["ok"]])

    def test_a_collection_that_saw_rows_taken_back_is_reset(self):
        for table in "st":
            with self.subTest(table):
                watch = self.server.watch(f"SELECT n FROM {table}")
                self.leave_room(0)
                self.assert_error(self.server.post_ingest(table, [{"n": 1}]).error(), "unavailable", DISK_WORDS)
                while watch.resets == 1:
                    watch.next_push()
                self.assertEqual(watch.rows, [[0]])
                self.assertEqual(self.server.watch(f"SELECT count(*) FROM {table}").rows, [[1]])
                self.limit_files(None)
                self.server.ingest(table, [{"n": 2}])
                watch.wait_for([[0], [2]])

    def test_a_disk_that_fills_keeps_just_what_was_acknowledged(self):
        self.leave_room(ROOM_BYTES)
        replies = {n: self.server.post_ingest("s", [{"n": n, "note": "x" * 5000}] * 3) for n in range(1, 30)}
        kept = [n for n, reply in replies.items() if reply.status == 200]
        self.assertTrue(0 < len(kept) < len(replies), kept)
        self.assert_stored("s", sorted([0] + kept * 3))
        self.server.restart(kill=True)
        self.assert_stored("s", sorted([0] + kept * 3))

    def test_flows_take_each_stored_row_once_through_failed_commits(self):
        self.server.sql("CREATE FLOW f AS FROM s |> DEDUPLICATE BY n WITHIN '1h' |> INTO b;"
                        "CREATE FLOW g AS FROM b |> INTO c")
        kept = [0]
        for n in range(1, 13):  # the disk fills at the row, at either flow's commit, or not at all
            self.leave_room(n * 32 * 1024)
            if self.server.post_ingest("s", [{"n": n, "note": "x" * 100}]).status == 200:
                kept.append(n)
            self.limit_files(None)
            self.server.wait_for_rows("SELECT state, lag FROM weir_flows", [["running", 0]] * 2)
        self.assertIn("will try again", self.server.stderr)
        for stream in "sbc":
            self.assert_stored(stream, kept)

    def test_lines_after_a_failed_large_write_are_all_stored(self):
        for first in (1, 1001, 2001):
            self.leave_room(ROOM_BYTES)
            self.assert_error(self.server.sql_error(LARGE_WRITE), "unavailable", DISK_WORDS)
            self.limit_files(None)
            lines = ({"into": "s", "row": {"n": n}} for n in range(first, first + 1000))
            self.assertEqual(self.server.send_lines(*lines), "")
            self.server.wait_for_rows("SELECT count(*) FROM s", [[first + 1000]])
        self.server.restart()
        self.assert_stored("s", range(3001))
        self.assert_stored("t", [0])

    def test_a_stop_with_no_room_for_a_checkpoint_loses_nothing(self):
        self.server.sql(LARGE_WRITE)
        self.limit_files(ROOM_BYTES)
        self.server.restart()
        self.assert_stored("t", range(2001))


def overwrite(offset, junk):
    return lambda data: data[:offset] + junk + data[offset + len(junk):]


DAMAGE = {
    "a garbage header": overwrite(0, b"\xa5" * 100),
    "an impossible page size": overwrite(16, b"\x12\x34"),
    "cut within the header": lambda data: data[:60],
    "cut within the first page": lambda data: data[:1000],
    "cut in half": lambda data: data[:len(data) // 2],
    "a corrupt schema page": overwrite(100, b"\xff" * 400),
    "a corrupt definition": lambda data: data.replace(b"CREATE TABLE t ", b"CREATE TABLE ( "),
    "text": lambda data: b"date,close\n" * 1000,
    "zeros": lambda data: bytes(len(data)),
}


class DamagedFiles(harness.SystemTest):
    CONTENTS = f"CREATE TABLE t (n, note); INSERT INTO t SELECT n, zeroblob(1000) FROM {harness.numbers(500)}"

    def assert_each_damage_is_refused(self, sound):
        for number, (name, damage) in enumerate(DAMAGE.items()):
            with self.subTest(name):
                damaged = damage(sound)
                file = self.write_file(f"{number}/damaged.db", damaged)
                result = self.weir("serve", file, *harness.on_free_ports([]), status=1)
                self.assertRegex(result.stderr, "damaged.db.*(not a database|malformed)")
                self.assertEqual(result.stdout, "")
                self.assertTrue(file.read_bytes() == damaged, "the file was changed")
                self.assertEqual(list(file.parent.iterdir()), [file])

    def test_a_damaged_file_of_weir_is_refused_untouched(self):
        server = self.start_server()
        server.sql(self.CONTENTS)
        server.stop()
        self.assert_each_damage_is_refused(server.file.read_bytes())

    def test_a_damaged_file_of_another_program_is_refused_untouched(self):
        file = self.folder / "plain.db"
        with contextlib.closing(sqlite3.connect(file)) as database:
            database.executescript(self.CONTENTS)
        self.assert_each_damage_is_refused(file.read_bytes())
