"""Files and lines reach the database with the right types, or are refused with the cause."""

import harness

PRICES = """Date,Close,Volume
03/01/2024,$5.68,"1,099,860"
02/29/2024,$5.30,"475,505"
02/02/2024,$3.50,N/A
"""


class Files(harness.ServerTest):
    def assert_receipt(self, receipt, accepted, bad_lines=(), ignored=()):
        self.assertEqual(
            (receipt["accepted"], receipt["rejected"], [error["line"] for error in receipt["errors"]],
             receipt["ignored"]),
            (accepted, len(bad_lines), list(bad_lines), list(ignored)), receipt)

    def test_a_price_file_makes_a_typed_stream(self):
        self.assert_receipt(self.server.ingest("prices", PRICES, {"set.symbol": "ACME"}), 3)
        self.assert_rows(self.server.rows("SELECT date, close, volume, symbol FROM prices ORDER BY date"), [
            ["2024-02-02 00:00:00", 3.5, None, "ACME"],
            ["2024-02-29 00:00:00", 5.3, 475505, "ACME"],
            ["2024-03-01 00:00:00", 5.68, 1099860, "ACME"],
        ])
        self.assertEqual(self.server.value("SELECT lower(time_column) FROM weir_streams WHERE name = 'prices'"), "date")

    def test_each_spelling_of_a_file_gives_the_same_rows(self):
        spellings = {
            "commas": ("day,level\n2024-02-13,1234.5\n", {}),
            "excel": ('\ufeffDay,LEVEL\r\n2/13/2024,"1,234.50"\r\n,\r\n', {}),
            "semicolons": ("day;level\n13.02.2024;1.234,5\n", {}),
            "tabs": ("day\tlevel\n13 Feb 2024\t1234.5\n", {"date_format": "%d %b %Y"}),
            "headless": ("1234.5,20240213\n",
                         {"header": "false", "field.day": 2, "field.level": 1, "date_format": "%Y%m%d"}),
            "lines": ('{"day": "2024-02-13T01:00:00+01:00", "level": 1234.5}', {}),
            "array": ('[\n {\n  "at": "2024-02-13",\n  "level": 12345e-1\n }\n]\n', {"field.day": "at"}),
        }
        for name, (body, options) in spellings.items():
            with self.subTest(name):
                self.assert_receipt(self.server.ingest(name, body, options), 1)
                self.assert_rows(self.server.rows(f'SELECT day, level FROM "{name}"'),
                                 [["2024-02-13 00:00:00", 1234.5]])

    def test_bad_rows_are_listed_and_become_dead_letters(self):
        self.server.sql("CREATE STREAM lots (lot INT, note TEXT)")
        body = 'lot,note,extra\n1,"two\nlines",x\nmany,a,x\n3000000000,b,x\n4\n5,c,x\n'
        receipt = self.server.ingest("lots", body)
        self.assert_receipt(receipt, 2, [4, 5, 6], ["extra"])
        self.assertRegex(receipt["errors"][0]["message"], '"lot".*"many".*INT')
        self.assert_rows(self.server.rows("SELECT lot, note FROM lots ORDER BY lot"), [[1, "two\nlines"], [5, "c"]])
        letters = self.server.rows("SELECT payload FROM weir_dead_letters WHERE origin = 'lots'")
        self.assertEqual(len(letters), 3)
        self.assertIn(["many,a,x"], letters)

    def test_a_form_is_not_taken_for_a_file(self):
        reply = self.server.http("POST", "/v1/ingest/s", "--b\r\n\r\na\r\n1\r\n--b--\r\n",
                                 {"Content-Type": "multipart/form-data; boundary=b"})
        self.assert_error(reply.error(), "invalid", "file itself")

    def test_an_inferred_stream_grows(self):
        self.server.ingest("rooms", "celsius,later\n19,\n")
        receipt = self.server.ingest("rooms", [{"Celsius": 11.5, "code": "007", "later": 2},
                                               {"celsius": "warm", "stray": 1}])
        self.assert_receipt(receipt, 1, [2])
        self.assert_rows(self.server.rows("SELECT celsius, code, later FROM rooms ORDER BY celsius"),
                         [[11.5, "007", 2], [19.0, None, None]])
        self.assertNotIn("stray", self.server.sql("SELECT * FROM rooms")["columns"])

    def test_json_values_keep_their_kind(self):
        self.server.sql("CREATE STREAM kinds (id LONG, ok BOOL, tags JSON, raw BLOB, wave INT[])")
        row = {"id": 2**53 + 1, "ok": True, "tags": {"a": [1]}, "raw": {"base64": "AP8="}, "wave": [1, -2]}
        self.assert_receipt(self.server.ingest("kinds", [row]), 1)
        self.assert_rows(self.server.rows("SELECT id, ok + 0, tags ->> '$.a[0]', hex(raw), hex(wave) FROM kinds"),
                         [[2**53 + 1, 1, 1, "00FF", "01000000FEFFFFFF"]])

    def test_a_missing_key_keeps_the_old_value_and_null_clears_it(self):
        self.server.sql("CREATE TABLE quotes (symbol TEXT PRIMARY KEY, bid REAL, ask REAL, note)")
        self.server.ingest("quotes", "symbol,bid,ask,note\nA,1,2,7\nB,3,4,8\n")
        self.server.ingest("quotes", [{"symbol": "A", "bid": None}, {"symbol": "B", "ask": 5, "note": "NA"}])
        self.assert_rows(self.server.rows("SELECT * FROM quotes ORDER BY symbol"),
                         [["A", None, 2.0, 7], ["B", 3.0, 5.0, "NA"]])

    def test_an_ignored_time_must_be_named(self):
        self.server.sql("CREATE STREAM prices (ts TIMESTAMP, close DOUBLE)")
        self.assert_error(self.server.post_ingest("prices", PRICES).error(), "invalid", "field.ts=Date")
        self.assert_receipt(self.server.ingest("prices", PRICES, {"field.ts": "Date"}), 3, ignored=["Volume"])
        self.assertEqual(self.server.rows("SELECT count(*), max(ts) FROM prices"), [[3, "2024-03-01 00:00:00"]])

    def test_a_refused_file_names_the_cause_and_stores_nothing(self):
        cases = {
            "date_format": ("day,n\n01/02/2024,1\n", {}),
            "decimal": ("a;b\n1,234;x\n", {}),
            "header=false": ("ACME,40\n", {}),
            "did you mean": ("a\n1\n", {"delimeter": ";"}),
            "gzip.*truncated": (b"\x1f\x8b\x08\x00", {}),
            "ends before": ('[{"a": 1},', {}),
        }
        for words, (body, options) in cases.items():
            with self.subTest(words):
                self.assert_error(self.server.post_ingest("refused", body, options).error(), "invalid", words)
                self.assert_error(self.server.sql_error("SELECT * FROM refused"), "not_found")

    def test_deep_json_is_one_bad_row(self):
        receipt = self.server.ingest("deep", '{"x":' + "[" * 5000 + "]" * 5000 + '}\n{"x": 1}\n')
        self.assert_receipt(receipt, 1, [1])
        self.assertIn("200", receipt["errors"][0]["message"])


class DataPort(harness.ServerTest):
    def test_lines_fill_several_targets(self):
        self.server.sql("CREATE TABLE quotes (symbol TEXT PRIMARY KEY, price REAL)")
        self.server.send_lines(
            {"into": "quotes", "row": {"symbol": "A", "price": 1}},
            {"row": {"ts": 1700000000123, "size": 5}, "into": "ticks"},
            {"into": "quotes", "op": "upsert", "row": {"symbol": "B", "price": "$2.50"}},
            {"into": "quotes", "op": "delete", "row": {"symbol": "A"}},
        )
        self.server.wait_for_rows("SELECT * FROM quotes", [["B", 2.5]])
        self.server.wait_for_rows("SELECT ts, size FROM ticks", [["2023-11-14 22:13:20.123", 5]])

    def test_each_bad_line_is_a_dead_letter_and_the_rest_go_on(self):
        self.server.sql("CREATE STREAM s (n LONG)")
        bad = {
            "cannot read": {"into": "s", "row": {"n": "many"}},
            "erase": {"into": "s", "op": "erase", "row": {"n": 1}},
            "bad JSON near": '{"into": "s", "row": {oops}}',
            "UTF-8": b'{"into": "s", "row": {"n": "\xff"}}',
            'needs "into"': {"row": {"n": 1}},
            "line protocol": "room,site=a heat",
        }
        self.server.send_lines(*bad.values(), {"into": "s", "row": {"n": 7}})
        self.server.wait_for_rows("SELECT n FROM s", [[7]])
        self.server.wait_for_rows("SELECT count(*), sum(origin = 's') FROM weir_dead_letters", [[6, 4]])
        for words in bad:
            with self.subTest(words):
                self.assertEqual(
                    self.server.value("SELECT count(*) FROM weir_dead_letters WHERE instr(reason, ?)", [words]), 1)
