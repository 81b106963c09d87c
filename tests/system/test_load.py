"""Packed files, other encodings, keys, and files that `weir load` stores in several parts."""

import gzip
import subprocess

import harness

CITIES = "city;temp\r\nZürich;3,5\r\n東京;-1\r\n"
ROWS = [["Zürich", 3.5], ["東京", -1.0]]
PART_ROWS = 4300  # of 1 kB, which is just over one part
PADDING = "x" * 1000


def padded(first, count, day="2024-01-02"):
    return "".join(f"{day},{n},{PADDING}\n" for n in range(first, first + count))


class Packing(harness.ServerTest):
    def test_each_packing_gives_the_same_rows(self):
        plain = CITIES.encode()
        bodies = {name: (CITIES.encode(name), {}) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")}
        bodies["named"] = (CITIES.encode("gb18030"), {"encoding": "gb18030"})
        bodies["gzip"] = (gzip.compress(CITIES.encode("utf-16")), {})
        bodies["members"] = (gzip.compress(plain[:13]) + gzip.compress(plain[13:]) + bytes(9), {})
        for name, (body, options) in bodies.items():
            with self.subTest(name):
                self.server.ingest(name, body, options)
                self.assert_rows(self.server.rows(f'SELECT city, temp FROM "{name}" ORDER BY 1'), ROWS)

    def test_content_encoding(self):
        headers = {"Content-Encoding": "gzip"}
        reply = self.server.http("POST", "/v1/ingest/s", gzip.compress(CITIES.encode()), headers).ok()
        self.assertEqual(reply["accepted"], 2)
        self.assert_error(self.server.http("POST", "/v1/sql", b"", headers).error(), "invalid", "Content-Encoding")

    def test_bad_gzip_stores_nothing(self):
        packed = gzip.compress(CITIES.encode())
        for body, words in [(packed[:-3], "truncated"), (packed[:-8] + bytes(8), "damaged"),
                            (packed + b"more", "damaged")]:
            with self.subTest(words):
                self.assert_error(self.server.post_ingest("s", body).error(), "invalid", words)
        bomb = gzip.compress(b"\n" * 2**20) * 65
        self.assert_error(self.server.post_ingest("s", bomb).error(), "limit", "64 MiB", status=413)
        self.assert_error(self.server.sql_error("SELECT * FROM s"), "not_found")


class Keys(harness.ServerTest):
    def test_loading_again_upserts_and_the_table_grows(self):
        self.server.ingest("rooms", "site,id,celsius\na,1,19\na,2,20\n", {"key": "Site, id"})
        receipt = self.server.ingest("rooms", "id,site,celsius,note\n2,a,11.5,new\n,a,1,\n", {"key": "id,site"})
        self.assertEqual([error["line"] for error in receipt["errors"]], [3])
        self.server.restart()
        self.server.ingest("rooms", [{"site": "b", "id": 1, "floor": 2}])
        self.assert_rows(self.server.rows("SELECT * FROM rooms ORDER BY 1, 2"),
                         [["a", 1, 19.0, None, None], ["a", 2, 11.5, "new", None], ["b", 1, None, None, 2]])

    def test_a_key_that_cannot_hold_is_refused(self):
        self.server.sql("CREATE STREAM s (id LONG); CREATE TABLE t (id LONG, n LONG PRIMARY KEY)")
        for name, key, words in [("s", "id", "as a stream"), ("t", "id", "another primary key"),
                                 ("u", "idd", 'no field "idd"'), ("u", "id,ID", "twice")]:
            with self.subTest(words):
                self.assert_error(self.server.post_ingest(name, "id,n\n1,2\n", {"key": key}).error(), "invalid", words)


class Parts(harness.ServerTest):
    def load(self, body, status=0):
        path = self.folder / "input"
        path.write_bytes(body)
        with path.open("rb") as file:
            process = self.server.spawn("load", "-", "--into", "s", stdin=file, stderr=subprocess.PIPE)
            _, errors = process.communicate(timeout=harness.PATIENCE_S)
        self.assertEqual(process.returncode, status, errors)
        return errors

    def test_later_parts_keep_lines_encoding_and_order(self):
        text = ("day,n,note\n" + padded(0, PART_ROWS) + "2024-01-02,0.5,Zürich\nshort\n" +
                padded(PART_ROWS, PART_ROWS) + "never,1,x\n")
        errors = self.load(gzip.compress(text.encode("cp1252"), 1), status=1)
        self.assertRegex(errors, rf"line {PART_ROWS + 3}: .*\n +line {2 * PART_ROWS + 4}: ")
        self.assertEqual(self.server.rows("SELECT n, note FROM s WHERE note NOT LIKE 'x%'"), [[0.5, "Zürich"]])
        self.assertEqual(self.server.rows("SELECT n FROM s WHERE note LIKE 'x%' ORDER BY rowid"),
                         [[n] for n in range(2 * PART_ROWS)])

    def test_a_later_part_settles_the_order_of_day_and_month(self):
        self.load(("day,n,note\n" + padded(0, PART_ROWS + 500, "01/02/2024") + "13/02/2024,0,x\n").encode())
        self.assertEqual(self.server.rows("SELECT min(day), count(*) FROM s"),
                         [["2024-02-01 00:00:00", PART_ROWS + 501]])

    def test_a_late_failure_says_how_much_is_stored(self):
        errors = self.load(gzip.compress(("day,n,note\n" + padded(0, PART_ROWS)).encode(), 1)[:-20], status=1)
        stored = self.server.value("SELECT count(*) FROM s")
        self.assertGreater(stored, 0)
        self.assertIn(f"after {stored} rows were stored: the gzip data is truncated", errors)
