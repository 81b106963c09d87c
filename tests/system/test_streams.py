"""Streams: their types, times, definitions, watermarks and dead letters."""

import base64
import datetime
import json

import harness
import wire

# A type, values that it takes with what is read back, and values that it refuses.
TYPES = [
    ("TEXT", [("é🌊", "é🌊"), ("", ""), ("NA", "NA")], []),
    ("STRING", [("007", "007")], []),
    ("INT", [(2**31 - 1, 2**31 - 1), (-2**31, -2**31), (3.0, 3), ("12", 12)], [2**31, -2**31 - 1, 1.5, "many"]),
    ("LONG", [(2**63 - 1, 2**63 - 1), (-2**63, -2**63)], [1e19, 0.5, "many"]),
    ("INTEGER", [(2**53 + 1, 2**53 + 1)], ["1x"]),
    ("FLOAT", [(1.5, 1.5), (2, 2.0)], ["much"]),
    ("DOUBLE", [(0.1 + 0.2, 0.1 + 0.2), (3, 3.0), ("2.5", 2.5)], ["much"]),
    ("REAL", [(1e308, 1e308)], ["much"]),
    ("BOOL", [(1, 1), (0, 0), ("true", 1)], [2, "maybe"]),
    ("BLOB", [(b"\0\xff", {"base64": "AP8="}), (b"", {"base64": ""})], [1.5]),
    ("JSON", [('{"a":[1,null]}', '{"a":[1,null]}')], []),
    ("TIMESTAMP", [("2024-01-02T10:30:00.250+01:00", "2024-01-02 09:30:00.25"), ("2024-01-02", "2024-01-02 00:00:00"),
                   ("2024-01-02 09:30:00.123456789", "2024-01-02 09:30:00.123456789"),
                   (1704187800000, "2024-01-02 09:30:00")], ["2024-02-30", "soon"]),
    ("INT[]", [("[1,-2147483648]", [1, -2**31]), ("[]", [])], ["[1.5]", "[2147483648]"]),
]


def json_row(type_name, value):
    if isinstance(value, bytes):
        return json.dumps({"v": {"base64": base64.b64encode(value).decode()}})
    return '{"v": %s}' % (value if value and type_name in ("JSON", "INT[]") else json.dumps(value))


def clock(**offset):
    return f"{datetime.datetime.now(datetime.UTC) + datetime.timedelta(**offset):%Y-%m-%d %H:%M:%S}"


class Types(harness.ServerTest):
    """Values are checked the same whichever way they enter."""

    def check_types(self, send, makes_dead_letters=True):
        for number, (type_name, good, bad) in enumerate(TYPES):
            with self.subTest(type_name):
                name = f"s{number}"
                self.server.sql(f"CREATE STREAM {name} (ts TIMESTAMP, v {type_name})")
                for value in [*bad, *(value for value, _ in good), None]:
                    send(name, type_name, value)
                expected = [[stored] for _, stored in good] + [[None]]
                harness.wait_until(lambda: self.server.rows(f"SELECT 1 FROM {name} WHERE v IS NULL"))
                self.assert_rows(self.server.rows(f"SELECT v FROM {name} ORDER BY rowid"), expected)
                self.server.wait_for_rows(f"SELECT count(*) FROM weir_dead_letters WHERE origin = '{name}'",
                                          [[len(bad) if makes_dead_letters else 0]])

    def test_by_sql(self):
        client = wire.Connection(self.server)
        self.check_types(lambda name, _, value: client.reply(
            client.send(sql=wire.statement(f"INSERT INTO {name} (v) VALUES (?)", value))), makes_dead_letters=False)

    def test_by_http(self):
        self.check_types(lambda name, *typed: self.server.post_ingest(name, [json_row(*typed)]))

    def test_by_line(self):
        self.check_types(lambda name, *typed: self.server.send_lines(
            '{"into": "%s", "row": %s}' % (name, json_row(*typed))))

    def test_by_packed_values(self):
        producer = wire.Connection(self.server, self.server.data_port)
        self.check_types(lambda name, _, value: producer.append(producer.define(name, v="ANY"), [value]))

    def test_an_update_is_checked_and_normalised_too(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP, n INT, doc JSON); INSERT INTO s VALUES ('2024-01-02', 1, '1')")
        for change in ["n = 'many'", "n = n + 2147483647", "ts = 'soon'", "ts = NULL", "doc = '{'"]:
            with self.subTest(change):
                self.assertIn(self.server.sql_error(f"UPDATE s SET {change}")["code"], ["invalid", "constraint"])
        self.server.sql("UPDATE s SET ts = '2024-01-03T01:00:00.50+01:00'")
        for rows in (self.server.rows, self.server.file_rows):
            self.assert_rows(rows("SELECT * FROM s"), [["2024-01-03 00:00:00.5", 1, "1"]])


class Times(harness.ServerTest):
    def test_literals_and_parameters_are_normalised(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP, n INT, note TEXT)")
        self.server.ingest("s", [{"ts": time, "n": n, "note": time} for n, time in enumerate(
            ["2024-01-02", "2024-01-02T09:30:00Z", "2024-01-02T09:30:00.5Z", "2024-01-03"])])
        for condition, params, expected in [
            ("ts = '2024-01-02'", [], [0]),
            ("ts = '2024-01-02T10:30:00.000+01:00'", [], [1]),
            ("s.ts > '2024-01-02T09:30:00Z'", [], [2, 3]),
            ("'2024-01-02T09:30:00Z' >= \"TS\"", [], [0, 1]),
            ("ts <> '2024-01-03' AND ts IS NOT '2024-01-02'", [], [1, 2]),
            ("ts BETWEEN '2024-01-02T09:30Z' AND '2024-01-03'", [], [1, 2, 3]),
            ("ts IN ('2024-01-02', ?)", ["2024-01-02T09:30:00.500Z"], [0, 2]),
            ("ts <= :t", {"t": "2024-01-02T09:30:00Z"}, [0, 1]),
            ("ts = ?1 AND note = ?1", ["2024-01-02T09:30:00Z"], [1]),
            ("note = '2024-01-02T09:30:00Z'", [], [1]),
            ("date(ts) = '2024-01-02'", [], [0, 1, 2]),
            ("ts LIKE '2024-01-03' || '%'", [], [3]),
            ("ts >= '2024-01-02' || ' 09'", [], [1, 2, 3]),
        ]:
            with self.subTest(condition):
                sql = f"SELECT n FROM s WHERE {condition} ORDER BY n"
                self.assertEqual(self.server.rows(sql, params), [[n] for n in expected])
                self.assertEqual(self.server.watch(sql, params).rows, [[n] for n in expected])
        self.assertEqual(self.server.sql("DELETE FROM s WHERE ts = ?", ["2024-01-02T09:30:00Z"])["changes"], 1)

    def test_a_text_column_of_the_same_name_is_left_alone(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP); CREATE TABLE t (ts TEXT); INSERT INTO t VALUES ('2024-01-02')")
        self.server.sql("INSERT INTO s VALUES ('2024-01-02')")
        self.assertEqual(self.server.value("SELECT count(*) FROM t WHERE ts = '2024-01-02'"), 1)
        self.assertEqual(
            self.server.value("SELECT count(*) FROM s a, t b WHERE a.ts = '2024-01-02' AND b.ts = '2024-01-02'"), 1)

    def test_equal_times_order_by_arrival(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP, n INT)")
        watch = self.server.watch("SELECT n FROM s ORDER BY ts")
        self.server.ingest("s", [{"ts": "2024-01-02", "n": n} for n in (5, 3)])
        self.server.sql("INSERT INTO s VALUES ('2024-01-02', 9), ('2024-01-01', 7)")
        self.server.ingest("s", [{"ts": "2024-01-02", "n": 1}])
        expected = [[7], [5], [3], [9], [1]]
        watch.wait_for(expected)
        self.server.restart()
        self.assertEqual(self.server.rows("SELECT n FROM s ORDER BY ts"), expected)

    def test_a_row_without_a_time_gets_its_arrival(self):
        self.server.sql("CREATE STREAM s (n INT)")
        before = clock()
        self.server.sql("INSERT INTO s (n) VALUES (1)")
        self.server.ingest("s", [{"n": 2}])
        self.assertEqual(self.server.rows("SELECT n FROM s WHERE ts BETWEEN ? AND ?", [before, clock(seconds=1)]),
                         [[1], [2]])


class Definitions(harness.ServerTest):
    def describe(self, name, columns):
        return self.server.rows(f"SELECT {columns} FROM weir_streams WHERE name = ?", [name])

    def test_options_are_kept_and_altered(self):
        self.server.sql("""CREATE STREAM s (made TIMESTAMP, seen TIMESTAMP)
                           WITH (time = seen, keep = '90d', description = 'it''s mine', meta = '{"@id": "s"}')""")
        self.server.sql("ALTER STREAM s SET (keep = '1y', idle = 'off')")
        self.server.restart()
        self.assertEqual(self.describe("s", "time_column, description, meta ->> '$.@id', options ->> 'keep'"),
                         [["seen", "it's mine", "s", "1y"]])

    def test_bad_definitions_are_refused_whole(self):
        self.server.sql("CREATE STREAM s (n INT); CREATE TABLE t (n)")
        for sql, code, words in [
            ("CREATE STREAM S (n INT)", "conflict", "exists"),
            ("CREATE STREAM t (n INT)", "conflict", "exists"),
            ("CREATE STREAM x (n MONEY)", "invalid", "column n.*DOUBLE"),
            ("CREATE STREAM x (n INT, N INT)", "invalid", "duplicate|twice"),
            ("CREATE STREAM x (n INT", "syntax", ""),
            ("CREATE STREAM x (n INT) WITH (time = n)", "invalid", "TIMESTAMP"),
            ("CREATE STREAM x (n INT) WITH (kep = '1d')", "invalid", "kep.*keep"),
            ("CREATE STREAM x (n INT) WITH (keep = '15')", "invalid", "unit"),
            ("CREATE STREAM x (n INT) WITH (watermark = 'often')", "invalid", "often"),
            ("CREATE STREAM x (n INT) WITH (meta = '{')", "invalid", "meta"),
            ("CREATE STREAM x (n INT); ASSERT 0", "constraint", ""),
            ("ALTER STREAM x SET (keep = '1d')", "not_found", "x"),
            ("DROP STREAM x", "not_found", "x"),
            ("ADVANCE STREAM s TO 'soon'", "invalid", "soon"),
        ]:
            with self.subTest(sql):
                self.assert_error(self.server.sql_error(sql), code, words)
        self.server.sql_error("DROP STREAM t")
        self.server.sql("CREATE STREAM IF NOT EXISTS s (other TEXT); DROP STREAM IF EXISTS x; SELECT s.n FROM s, t")
        self.assertEqual(self.server.rows("SELECT name FROM weir_streams ORDER BY 1"), [["s"], ["weir_dead_letters"]])

    def test_a_dropped_stream_leaves_nothing_behind(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP, n INT); INSERT INTO s VALUES ('2024-01-02', 1)")
        self.server.sql("DROP STREAM s")
        self.assertEqual(self.describe("s", "name"), [])
        self.assertEqual(self.server.file_rows("SELECT name FROM sqlite_schema WHERE tbl_name = 's'"), [])
        self.server.sql("CREATE STREAM s (word TEXT)")
        self.assertEqual(self.describe("s", "rows, watermark"), [[0, None]])

    def test_columns_and_indexes_can_be_added(self):
        self.server.sql("CREATE STREAM s (n INT)")
        self.server.ingest("s", [{"n": 1}])
        self.server.sql("ALTER TABLE s ADD COLUMN code STRING DEFAULT '007'; ALTER STREAM s ADD COLUMN at TIMESTAMP")
        self.server.sql("CREATE UNIQUE INDEX by_n ON s (n)")
        receipt = self.server.ingest("s", [{"n": 2, "code": "08", "at": "2024-01-02T00:00Z"}, {"n": 1}, {"n": 3}])
        self.assertEqual((receipt["accepted"], [error["line"] for error in receipt["errors"]]), (2, [2]))
        for rows in (self.server.rows, self.server.file_rows):
            self.assert_rows(rows("SELECT n, code, at FROM s ORDER BY n"),
                             [[1, "007", None], [2, "08", "2024-01-02 00:00:00"], [3, "007", None]])

    def test_constraints_defaults_and_triggers_hold_for_streamed_rows(self):
        self.server.sql("""CREATE STREAM s (n INT NOT NULL CHECK (n > 0), unit TEXT DEFAULT 'kg'); CREATE TABLE log (n);
                           CREATE TRIGGER copy AFTER INSERT ON s BEGIN INSERT INTO log VALUES (new.n); END""")
        receipt = self.server.ingest("s", [{"n": 1}, {"n": 0}, {"unit": "g"}, {"n": 2, "unit": None}])
        self.assertEqual([error["line"] for error in receipt["errors"]], [2, 3])
        self.assertEqual(self.server.rows("SELECT n, unit FROM s JOIN log USING (n) ORDER BY n"),
                         [[1, "kg"], [2, None]])

    def test_odd_names_stay_names(self):
        name, field = 'a "b"; DROP TABLE t', "it's \"x\" -- é"
        self.server.sql("CREATE TABLE t (n)")
        self.server.ingest(name, [{field: 1, "select": 2}])
        self.server.restart()
        reply = self.server.sql('SELECT * FROM "a ""b""; DROP TABLE t" LEFT JOIN t')
        self.assertLessEqual({(field, 1), ("select", 2)}, set(zip(reply["columns"], reply["rows"][0])))

    def test_weir_streams_can_be_watched(self):
        watch = self.server.watch("SELECT rows, unsaved_rows, oldest, newest FROM weir_streams WHERE name = 's'")
        self.server.ingest("s", [{"ts": "2024-01-03", "n": 1}, {"ts": "2024-01-02", "n": 2}])
        watch.wait_for([[2, 0, "2024-01-02 00:00:00", "2024-01-03 00:00:00"]])
        self.server.sql("DELETE FROM s WHERE n = 2")
        watch.wait_for([[1, 0, "2024-01-03 00:00:00", "2024-01-03 00:00:00"]])

    def test_a_rejected_row_becomes_a_dead_letter(self):
        self.server.sql("CREATE STREAM s (price DOUBLE)")
        watch = self.server.watch("SELECT origin, reason, payload FROM weir_dead_letters")
        receipt = self.server.ingest("s", [{"PRICE": 1, "colour": "red"}, {"price": "cheap"}, {"price": 3}])
        self.assertEqual((receipt["accepted"], receipt["rejected"], receipt["ignored"]), (2, 1, ["colour"]))
        watch.next_push()
        [[origin, reason, payload]] = watch.rows
        self.assertEqual((origin, json.loads(payload)), ("s", {"price": "cheap"}))
        self.assertIn("price", reason.lower())
        self.server.restart(kill=True)
        self.assertEqual(self.server.rows("SELECT origin, reason, payload FROM weir_dead_letters"), watch.rows)


class Watermarks(harness.ServerTest):
    def create(self, options):
        self.server.sql(f"CREATE STREAM s (ts TIMESTAMP) WITH ({options})")

    def watermark(self, *times):
        """After rows with these times."""
        if times:
            self.server.ingest("s", [{"ts": time} for time in times])
        return self.server.value("SELECT watermark FROM weir_streams WHERE name = 's'")

    def test_it_trails_the_newest_row_and_never_goes_back(self):
        self.create("idle = '10ms'")
        self.assertIsNone(self.watermark())
        self.assertEqual(self.watermark("2024-01-02 10:00:00", "2024-01-02 09:00:00"), "2024-01-02 09:59:58")
        self.assertEqual(self.watermark("2024-01-01"), "2024-01-02 09:59:58")
        self.server.sql("INSERT INTO s VALUES ('2024-01-02 11:00:00')")
        self.server.sql("DELETE FROM s; ALTER STREAM s SET (watermark = '1h')")
        self.server.restart(kill=True)
        self.assertEqual(self.watermark("2024-01-02 11:30:00"), "2024-01-02 10:59:58")
        self.assertEqual(self.watermark("2024-01-02 13:00:00"), "2024-01-02 12:00:00")

    def test_a_manual_one_moves_by_advance_alone(self):
        self.create("watermark = 'manual'")
        self.assertIsNone(self.watermark("2024-01-05"))
        self.server.sql("ADVANCE STREAM s TO '2024-01-02T17:00:00+01:00'")
        self.server.post_sql("ADVANCE STREAM s TO '2024-01-01'")
        self.server.sql_error("ADVANCE STREAM s TO '2024-01-04'; ASSERT 0")
        self.assertEqual(self.watermark(), "2024-01-02 16:00:00")
        self.server.sql("ADVANCE STREAM s TO ?", ["2999-01-01"])
        self.server.restart(kill=True)
        self.assertEqual(self.watermark(), "2999-01-01 00:00:00")

    def test_rows_ahead_of_the_clock(self):
        self.create("watermark = '0s', idle = 'off'")
        self.assertEqual(self.watermark("2024-01-02", clock(minutes=10)), "2024-01-02 00:00:00")
        before = clock()
        self.assertTrue(before <= self.watermark(clock(minutes=4)) < clock(seconds=1))
        self.assertEqual(self.server.value("SELECT count(*) FROM s"), 3)

    def test_a_silent_live_stream_follows_the_clock(self):
        self.create("watermark = '0s', idle = '50ms'")
        now = clock()
        self.watermark(clock(seconds=-30))
        harness.wait_until(lambda: self.watermark() >= now, "the watermark to reach the clock")
        self.assertLess(self.watermark(), clock(seconds=1))
