"""Plain lines on the data port."""

import harness


def line(into, op=None, **row):
    return {"into": into, **({"op": op} if op else {}), "row": row}


class Lines(harness.ServerTest):
    def test_an_unknown_target_becomes_a_stream_that_grows(self):
        self.server.send_lines(line("s", ts="2024-01-02T09:30:00Z", n=1))
        self.server.wait_for_rows("SELECT ts, n, typeof(n) FROM s", [["2024-01-02 09:30:00", 1, "integer"]])
        self.server.send_lines(line("S", TS="2024-01-03", N=2.5, word="new"))
        self.server.wait_for_rows("SELECT n, word FROM s ORDER BY ts", [[1.0, None], [2.5, "new"]])
        self.server.restart()
        self.assert_rows(self.server.rows("SELECT n FROM s ORDER BY ts"), [[1.0], [2.5]])

    def test_a_declared_stream_does_not_grow(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP, n INT)")
        self.server.send_lines(line("s", ts="2024-01-02", n=1, colour="red"))
        self.server.wait_for_rows("SELECT * FROM s", [["2024-01-02 00:00:00", 1]])

    def test_lines_may_be_cut_anywhere_and_end_either_way(self):
        text = '{"into": "s", "row": {"w": "é"}}\r\n\n{"into": "s", "row": {"w": "b"}}\n{"into":"s","row":{"w":"c"}}'
        with self.server.connect(self.server.data_port) as producer:
            for byte in text.encode():
                producer.sendall(bytes([byte]))
            self.server.wait_for_rows("SELECT w FROM s", [["é"], ["b"]])
        self.server.wait_for_rows("SELECT w FROM s", [["é"], ["b"], ["c"]])
        self.assertEqual(self.server.rows("SELECT * FROM weir_dead_letters"), [])

    def test_many_lines_for_two_targets_keep_their_order(self):
        self.server.send_lines(*(line("ab"[n // 7 % 2], n=n) for n in range(3000)))
        for index, name in enumerate("ab"):
            self.server.wait_for_rows(f"SELECT n FROM {name} ORDER BY rowid",
                                      [[n] for n in range(3000) if n // 7 % 2 == index])

    def test_a_bad_line_is_a_dead_letter_and_spares_the_rest(self):
        self.server.sql("CREATE STREAM s (n INT); CREATE TABLE plain (n); CREATE VIEW shown AS SELECT n FROM s")
        bad = [
            line("s", n="many"), line("s", "merge", n=1), line("s", "delete", n=1), line("plain", "delete", n=1),
            line("nowhere", "delete", n=1), line("shown", n=1), line("weir_meta", key="format", value=9),
            line("sqlite_schema", name="x"), line("", n=1), {"row": {"n": 1}}, {"into": "s"}, {"into": "s", "row": 1},
            '{"into": "s", "row": {"n": 1}', b'{"into": "s", "row": {"n": "\xff"}}',
            '{"into": "s", "row": {"n": %s}}' % ("[" * 300 + "]" * 300),
        ]
        self.server.send_lines(*(each for n, wrong in enumerate(bad) for each in (wrong, line("s", n=n))))
        self.server.wait_for_rows("SELECT n FROM s", [[n] for n in range(len(bad))])
        self.server.wait_for_rows("SELECT count(*) FROM weir_dead_letters WHERE reason <> '' AND length(payload) > 0",
                                  [[len(bad)]])

    def test_a_producer_that_never_reads_loses_nothing(self):
        self.server.sql("CREATE STREAM s (n LONG)")
        with self.server.connect(self.server.data_port) as connection:
            connection.sendall(harness.json_lines([{"into": "s", "row": {"n": "bad"}}, {"into": "s", "row": {"x": 1}}]))
            self.server.wait_for_rows("SELECT count(*) FROM s", [[1]])
            self.server.sql("CREATE TABLE synced_after_those_lines (n)")
            connection.sendall(harness.json_lines({"into": "s", "row": {"n": n}} for n in range(100_000)))
        self.server.wait_for_rows("SELECT count(n) FROM s", [[100_000]])

    def test_a_line_past_the_row_limit_is_not_stored(self):
        self.server.sql("CREATE STREAM s (w TEXT)")
        with self.server.connect(self.server.data_port) as producer, harness.peer_may_close():
            producer.sendall(harness.json_lines([line("s", w="x" * (17 << 20))]))
        self.server.wait_for_rows("SELECT count(*) FROM weir_dead_letters WHERE reason LIKE '%16 MiB%'", [[1]])
        self.assertEqual(self.server.value("SELECT count(*) FROM s"), 0)


class Upserts(harness.ServerTest):
    def check_upserts(self, definition, more_sql=""):
        self.server.sql(f"CREATE TABLE quotes {definition}; {more_sql}")
        watch = self.server.watch("SELECT symbol, bid, ask FROM quotes")
        self.server.send_lines(line("quotes", symbol="KODK", bid=1, ask=2), line("quotes", symbol="IBM", bid=3))
        watch.wait_for([["KODK", 1.0, 2.0], ["IBM", 3.0, 9.0]])
        ids = set(watch.by_id)
        self.server.send_lines(line("quotes", symbol="KODK", bid=1.5), line("quotes", "upsert", symbol="IBM", ask=None))
        changes = watch.wait_for([["KODK", 1.5, 2.0], ["IBM", 3.0, None]])
        self.assertEqual(sorted((change["op"], change["id"]) for change in changes),
                         [("update", each) for each in sorted(ids)])
        self.server.send_lines(line("quotes", "delete", symbol="NONE"), line("quotes", "delete", symbol="IBM"),
                               line("quotes", "delete", symbol="KODK"), line("quotes", symbol="KODK", bid=4))
        watch.wait_for([["KODK", 4.0, 9.0]])
        self.server.stop()
        self.assert_rows(self.server.file_rows("SELECT symbol, bid, ask FROM quotes"), [["KODK", 4.0, 9.0]])

    def test_a_text_key(self):
        self.check_upserts("(symbol TEXT PRIMARY KEY, bid REAL, ask REAL DEFAULT 9)")

    def test_without_rowid(self):
        self.check_upserts("(bid REAL, ask REAL DEFAULT 9, symbol TEXT PRIMARY KEY) WITHOUT ROWID")

    def test_with_a_trigger(self):
        self.check_upserts("(symbol TEXT PRIMARY KEY, bid REAL, ask REAL DEFAULT 9)", """CREATE TABLE log (bid);
            CREATE TRIGGER note AFTER UPDATE ON quotes BEGIN INSERT INTO log VALUES (new.bid); END""")
        self.assertEqual(self.server.file_rows("SELECT bid FROM log"), [[1.5], [3.0]])

    def test_an_upsert_need_not_repeat_a_required_column(self):
        self.server.sql("CREATE TABLE t (a, b, name NOT NULL, n, PRIMARY KEY (a, b)); "
                        "INSERT INTO t VALUES (1, 1, 'x', 0), (1, 2, 'y', 0)")
        self.server.send_lines(line("t", a=1, b=2, n=5))
        self.server.wait_for_rows("SELECT * FROM t", [[1, 1, "x", 0], [1, 2, "y", 5]])

    def test_a_row_that_breaks_a_constraint_is_rejected_alone(self):
        self.server.sql("""CREATE TABLE owners (id INTEGER PRIMARY KEY); INSERT INTO owners VALUES (1);
                           CREATE TABLE t (k TEXT PRIMARY KEY, u UNIQUE ON CONFLICT ROLLBACK, n CHECK (n > 0),
                               owner REFERENCES owners DEFERRABLE INITIALLY DEFERRED)""")
        self.server.send_lines(line("t", k="a", u=1), line("t", k="b", u=1), line("t", k="c", n=0),
                               line("t", k="d", owner=2), line("t", u=7), line("t", "delete", u=1),
                               line("t", k="e", owner=1))
        self.server.wait_for_rows("SELECT k FROM t ORDER BY k", [["a"], ["e"]])
        self.server.wait_for_rows("SELECT origin, count(*) FROM weir_dead_letters", [["t", 5]])

    def test_a_table_without_a_key_is_appended_to(self):
        self.server.sql("CREATE TABLE t (n)")
        self.server.send_lines(line("t", n=1), line("t", n=1))
        self.server.wait_for_rows("SELECT n FROM t", [[1], [1]])
