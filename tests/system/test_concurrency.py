"""Many clients at once."""

import concurrent.futures

import harness
import wire


def together(*tasks):
    """Runs each task on a thread of its own, and raises what any of them raised."""
    with concurrent.futures.ThreadPoolExecutor(len(tasks)) as pool:
        for future in [pool.submit(task) for task in tasks]:
            future.result()


class Concurrency(harness.ServerTest):
    def test_every_one_of_many_clients_gets_its_push(self):
        self.server.sql("CREATE STREAM s (key INT, n INT)")
        query = "SELECT n FROM s WHERE key = ?"
        shared = wire.Connection(self.server)
        copies = [(key, self.server.watch(query, [key])) for key in range(100)]
        copies += [(key, wire.Collection(wire.Connection(self.server), query, key)) for key in range(100)]
        copies += [(key, wire.Collection(shared, query, key)) for key in range(1000)]
        self.server.ingest("s", [{"key": key, "n": -key} for key in range(1000)])
        for key, copy in copies:
            self.assertEqual([change["row"] for change in copy.next_push()], [[-key]])

    def test_nobody_sees_half_a_transfer(self):
        self.server.sql("CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance, moves DEFAULT 0); "
                        f"INSERT INTO accounts (balance) SELECT 100 FROM {harness.numbers(5)}")
        move = "UPDATE accounts SET balance = balance {} ?1, moves = moves + 1 WHERE id = {}; "

        def transfer(random):
            for _ in range(25):
                self.server.sql(move.format("-", "?2") + move.format("+", "?3"),
                                [random.randrange(50), *random.sample(range(1, 6), 2)])

        def follow(sql):
            watch = self.server.watch(sql)
            while (totals := [sum(column) for column in zip(*watch.rows)]) != [500, 6 * 25 * 2]:
                self.assertEqual(totals[0], 500)
                watch.next_push()

        def read(work):
            for _ in range(10):
                self.assertEqual(self.server.value(
                    f"SELECT sum(balance) FROM accounts WHERE (SELECT sum(n + id) FROM {harness.numbers(work)})"), 500)

        together(*(lambda random=harness.seeded_random(n): transfer(random) for n in range(6)),
                 lambda: follow("SELECT balance, moves FROM accounts"),
                 lambda: follow("SELECT balance, moves FROM accounts ORDER BY balance"),
                 lambda: follow("SELECT sum(balance), sum(moves) FROM accounts GROUP BY id % 2"),
                 lambda: read(1), lambda: read(20000))

    def test_producers_of_every_kind_race_to_make_and_fill_one_stream(self):
        def by_line(source):
            self.server.send_lines(*({"into": "s", "row": {"source": source, "n": n}} for n in range(400)))

        def by_http(source):
            for first in range(0, 400, 40):
                self.server.ingest("s", [{"source": source, "n": n, f"f{source}": 1} for n in range(first, first + 40)])

        def by_frame(source):
            producer = wire.Connection(self.server, self.server.data_port)
            definition = producer.define("s", source="LONG", n="LONG")
            for request in [producer.send_rows(definition, [source, n]) for n in range(400)]:
                self.assertEqual(producer.expect(request, "receipt").accepted, 1)

        def by_sql(source):
            harness.wait_until(lambda: self.server.rows("SELECT 1 FROM weir_streams WHERE name = 's'"))
            watch = self.server.watch("SELECT source, n FROM s")
            for first in range(-1, 399, 40):
                self.server.sql(f"INSERT INTO s (source, n) SELECT {source}, n + {first} FROM {harness.numbers(40)}")
            while len(watch.rows) < len(expected):
                watch.next_push()
            self.assertEqual(sorted(watch.rows), expected)

        producers = [by_line, by_http, by_frame, by_sql] * 2
        expected = [[source, n] for source in range(len(producers)) for n in range(400)]
        together(*(lambda pair=pair: pair[1](pair[0]) for pair in enumerate(producers)))
        in_memory = self.server.rows("SELECT rowid, source, n FROM s ORDER BY source, rowid")
        self.assertEqual([row[1:] for row in in_memory], expected)
        self.server.stop()
        self.assertEqual(self.server.file_rows("SELECT rowid, source, n FROM s ORDER BY source, rowid"), in_memory)

    def test_a_timeout_counts_the_wait_behind_another_write(self):
        self.server.sql("CREATE TABLE t (n)")
        endless = wire.Connection(self.server)
        endless.send(timeout_ms=600_000, sql=wire.statement(f"INSERT INTO t VALUES (0); {wire.ENDLESS}"))
        harness.wait_until(lambda: self.server.post_sql("DELETE FROM t", timeout="300ms").status != 200)
        self.assert_error(self.server.sql_error("INSERT INTO t VALUES (1)", timeout="100ms"), "limit", "timeout")
        self.assertEqual(self.server.rows("SELECT * FROM t"), [])

    def test_long_statements_hold_up_neither_reads_nor_pushes(self):
        self.server.sql("CREATE STREAM s (n INT); CREATE TABLE t (n)")
        watch = self.server.watch("SELECT n FROM s")
        wire.Connection(self.server).send(sql=wire.statement(wire.ENDLESS), timeout_ms=600_000)
        self.server.sql("INSERT INTO s (n) VALUES (1)")
        self.server.ingest("s", [{"n": 2}])
        watch.wait_for([[1], [2]])
        wire.Connection(self.server).send(sql=wire.statement(f"INSERT INTO t {wire.ENDLESS}"), timeout_ms=600_000)
        for _ in range(20):
            self.assertEqual(self.server.value("SELECT sum(n) FROM s"), 3)
