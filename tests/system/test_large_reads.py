"""Results larger than the server may hold, and reads that overlap while the file is written."""

import itertools
import threading
from pathlib import Path

import harness
import wire

LARGE = ("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 20000) "
         "SELECT n, printf('%0500d', n), n / 2.0, NULL FROM c")
ROWS = [[n, f"{n:0500d}", n / 2, None] for n in range(1, 20001)]


class Results(harness.ServerTest):
    server_options = ("--result-memory", "1MB")

    def test_a_result_ten_times_the_limit_arrives_whole_and_leaves_no_file(self):
        self.assertEqual(self.server.rows(LARGE), ROWS)
        self.assertEqual(wire.Connection(self.server).sql(LARGE), ROWS)
        self.assertEqual(self.server.rows(f"CREATE TABLE t (a); {LARGE}; {LARGE} LIMIT 3000"), ROWS[:3000])
        self.assertEqual(list(self.folder.glob("*spool*")), [])

    def test_a_result_can_be_cancelled_while_it_is_sent(self):
        connection = wire.Connection(self.server)
        request = connection.send(sql=wire.statement(LARGE.replace("20000", "200000")))
        self.assertTrue(connection.expect(request, "result").more)
        connection.call("done", cancel=wire.pb.Cancel(request=request))
        self.assertEqual(connection.unread[request][-1].error.code, wire.pb.Error.UNAVAILABLE)

    def test_a_collection_is_still_held_to_the_limit(self):
        error = wire.Connection(self.server).call("error", open={"query": wire.statement(LARGE)})
        self.assertIn("--result-memory", error.message)


class Log(harness.ServerTest):
    def test_readers_that_overlap_do_not_let_it_grow(self):
        self.server.sql("CREATE TABLE t (v); INSERT INTO t VALUES (0)")
        log, largest, done = Path(f"{self.folder / 'weir.db'}-wal"), 0, threading.Event()

        def read_on(timeout):
            while not done.is_set():
                self.server.post_sql(wire.ENDLESS, timeout=timeout)

        readers = [threading.Thread(target=read_on, args=[timeout]) for timeout in ("70ms", "110ms", "130ms")]
        for reader in readers:
            reader.start()
        try:
            for byte in itertools.islice(itertools.cycle("abc"), 100):
                self.server.sql(f"UPDATE t SET v = printf('%.*c', 4000000, '{byte}')")
                largest = max(largest, log.stat().st_size)
        finally:
            done.set()
            for reader in readers:
                reader.join()
        self.assertLess(largest, 250e6, "400 MB were written")
