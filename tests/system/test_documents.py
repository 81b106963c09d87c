"""Nested JSON, XML and line protocol reach the database by every way in."""

import gzip

import harness


class Influx(harness.ServerTest):
    def write(self, path, body, headers=None, **query):
        return self.server.http("POST", path, body, headers, query)

    def test_each_measurement_goes_to_its_stream_at_the_given_precision(self):
        body = 'cpu,host=a load=1,n=2i 1700000000\nmem free=3u 1700000001\ncpu,host=b\\ c load=0.5,up=t 1700000002\n'
        reply = self.write("/write", body, db="metrics", rp="autogen", precision="s")
        self.assertEqual((reply.status, reply.body, reply.headers["Content-Type"]), (204, b"", None))
        self.assert_rows(self.server.rows("SELECT * FROM cpu"), [
            ["2023-11-14 22:13:20", "a", 1.0, 2, None],
            ["2023-11-14 22:13:22", "b c", 0.5, None, 1],
        ])
        self.assert_rows(self.server.rows("SELECT * FROM mem"), [["2023-11-14 22:13:21", 3]])

        counts = {"": 3600 * 10**9, "n": 3600 * 10**9, "u": 3600 * 10**6, "us": 3600 * 10**6, "ms": 3600000,
                  "m": 60, "h": 1}
        for unit, count in counts.items():
            packed = gzip.compress(f"hours n=1 {count}".encode())
            reply = self.write("/api/v2/write", packed, {"Content-Encoding": "gzip"}, org="o", bucket="b",
                               precision=unit)
            self.assertEqual(reply.status, 204, reply.body)
        self.assertEqual(self.server.rows("SELECT ts, count(*) FROM hours GROUP BY ts"), [["1970-01-01 01:00:00", 7]])
        self.assertEqual(self.write("/write", "").status, 204)
        self.assertEqual(self.server.http("GET", "/ping").status, 204)

    def test_a_value_of_another_type_does_not_make_text_of_a_new_field(self):
        self.assertEqual(self.write("/write", 'm v=1i\nm v="off"\nm v=2i\n').status, 400)
        self.assert_rows(self.server.rows("SELECT v FROM m"), [[1], [2]])

    def test_a_partial_write_keeps_the_good_points_and_names_the_first_bad_one(self):
        self.server.sql("CREATE STREAM s (at TIMESTAMP, n LONG)")
        reply = self.write("/write", 's n=1i 5\ns n="many"\nnonsense\nweir_x n=1\n')
        self.assertEqual(reply.status, 400)
        self.assertRegex(reply.json["error"], '^partial write: line 2: column "n".*written=1 dropped=3$')
        self.assertEqual(self.server.rows("SELECT * FROM s"), [["1970-01-01 00:00:00.000000005", 1]])
        self.assertEqual(self.server.value("SELECT count(*) FROM weir_dead_letters"), 3)

        reply = self.write("/api/v2/write", "s n=2i\ns n=\n")
        self.assertEqual((reply.status, reply.json["code"], reply.json["line"]), (400, "invalid", 2))
        reply = self.write("/api/v2/write", "s n=3i", precision="weeks")
        self.assertEqual((reply.status, "precision" in reply.json["message"]), (400, True))
        self.assertEqual(self.server.value("SELECT sum(n) FROM s"), 3)

    def test_the_data_port_takes_points_among_json_lines(self):
        self.server.sql("CREATE STREAM a (ts TIMESTAMP, n LONG)")
        self.server.send_lines(
            "a n=1i", "# a note", "b,site=x n=9", "a n=2i", {"into": "a", "row": {"n": 3}}, "a n=", "a n=4i",
            {"into": "a", "row": ["2024-01-02", 5]},
        )
        self.server.wait_for_rows("SELECT n FROM a ORDER BY rowid", [[1], [2], [3], [4], [5]])
        self.assertEqual(self.server.rows("SELECT site, n FROM b"), [["x", 9.0]])
        self.assertEqual(self.server.rows("SELECT origin, payload FROM weir_dead_letters"), [["a", "a n="]])


class Documents(harness.ServerTest):
    def test_documents_in_other_encodings_give_the_same_rows(self):
        xml = '<?xml version="1.0" encoding="{}"?>\r\n<d><r city="Zürich" n="1"/><r city="Köln" n="2"/></d>'
        json = '{"data": [{"city": "Zürich", "n": 1},\r\n{"city": "Köln", "n": 2}]}'
        files = [xml.format(name).encode(name) for name in ("UTF-8", "ISO-8859-1", "UTF-16")]
        files += [json.encode(name) for name in ("utf-8-sig", "utf-16")]
        for number, contents in enumerate(files):
            with self.subTest(number):
                self.server.ingest(f"s{number}", gzip.compress(contents))
                self.assertEqual(self.server.rows(f"SELECT city, n FROM s{number}"), [["Zürich", 1], ["Köln", 2]])

    def test_a_document_larger_than_any_row_is_loaded_record_by_record(self):
        pad = "x" * 100000
        count = 180
        files = {
            "json": ('{"n":0,"rows":[' + ",".join(f'{{"n":{n},"pad":"{pad}"}}' for n in range(count)) + "]}",
                     "$.rows[*]"),
            "xml": ("<d>" + "".join(f'<r n="{n}">{pad}</r>' for n in range(count)) + "</d>", "//r"),
        }
        for name, (contents, records) in files.items():
            with self.subTest(name):
                self.server.sql(f"CREATE STREAM {name}_rows (n LONG)")
                path = self.write_file(name, contents)
                self.server.weir("load", path, "--into", f"{name}_rows", "--records", records)
                self.assertEqual(self.server.rows(f"SELECT count(*), max(n) FROM {name}_rows"), [[count, count - 1]])
