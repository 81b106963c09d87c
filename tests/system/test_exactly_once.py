"""A producer rides out crashes of its server, and each row is stored once."""

import contextlib
import math
import re
import signal
import socket
import socketserver
import threading
import unittest

import harness
import wire

KILLS = 4


class Relay:
    """Stands between a producer and both ports of its server, and loses the receipts past `row_limit` rows. A kill
    alone seldom falls between a commit and its receipt."""

    def __init__(self, server, row_limit):
        self.server = server
        self.row_limit = row_limit
        self.lost_one = threading.Event()
        self.duplicates = 0
        self.data_port = self.listen(server.data_port)
        self.address = f"{harness.HOST}:{self.listen(server.client_port)}"

    def listen(self, port):
        listener = socketserver.ThreadingTCPServer((harness.HOST, 0), lambda near, *_: self.relay(near, port))
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=[0.02], daemon=True).start()
        self.server.test.addCleanup(listener.server_close)
        self.server.test.addCleanup(listener.shutdown)
        return listener.server_address[1]

    def relay(self, near, port):
        with contextlib.suppress(OSError), socket.create_connection((harness.HOST, port)) as far:
            threading.Thread(target=self.pass_requests, args=[near, far], daemon=True).start()
            with far.makefile("rb") as replies:
                self.pass_replies(replies, near)

    def pass_requests(self, near, far):
        with contextlib.suppress(OSError):
            while data := near.recv(1 << 16):
                far.sendall(data)
            far.shutdown(socket.SHUT_WR)

    def pass_replies(self, replies, near):
        row_limit = self.row_limit
        while (size := int.from_bytes(replies.read(4), "big")) and len(body := replies.read(size)) == size:
            reply = wire.pb.Reply.FromString(body)
            if reply.HasField("welcome"):
                reply.welcome.data_port = self.data_port
            if reply.receipt.total_accepted + reply.receipt.total_rejected > row_limit:
                self.lost_one.set()
            else:
                self.duplicates += reply.receipt.duplicate
                near.sendall(wire.frame(reply))


class Restarts(harness.ServerTest):
    def start_again(self, same_data_port=True):
        self.server.options = ("--port", self.server.client_port,
                               "--data-port", self.server.data_port if same_data_port else 0)
        self.server.start()

    def wait_for_count(self, count):
        harness.wait_until(lambda: self.server.value("SELECT count(*) FROM t") >= count, f"{count} rows")

    def replay(self, count, *flags):
        rows = ({"n": n, "good": n % 7 or None} for n in range(count))
        file = self.write_file("t.jsonl", harness.json_lines(rows))
        return self.server.spawn("sim", "replay", file, *flags)

    def outcome(self, sim):
        """Its status, and its summary without the commas in numbers."""
        stdout, stderr = sim.communicate(timeout=harness.PATIENCE_S)
        harness.check_no_sanitizer_report(stderr)
        self.assertNotIn("error:", stderr)
        return sim.returncode, re.sub(r",(?=\d)", "", stdout)

    def assert_stored(self, numbers):
        self.assertTrue([n for [n] in self.server.file_rows("SELECT n FROM t ORDER BY rowid")] == list(numbers),
                        self.server.rows("SELECT count(*), count(DISTINCT n) FROM t"))

    def test_no_row_is_missing_or_twice_whether_or_not_the_data_port_moves(self):
        count = 60_000
        self.server.sql("CREATE STREAM t (ts TIMESTAMP, n LONG)")
        sim = self.replay(count, "--rate", 30_000)
        for turn, moment in enumerate(sorted(harness.seeded_random().sample(range(1, count // 2), KILLS))):
            self.wait_for_count(moment)
            self.server.kill()
            self.start_again(same_data_port=turn % 2 == 1)
        self.assertEqual(self.outcome(sim), (0, f"t: {count} rows accepted\n"))
        self.assert_stored(range(count))

    def replay_losing_receipts(self, count):
        moments = sorted(harness.seeded_random(self.id()).sample(range(1, count), KILLS))
        relay = Relay(self.server, moments[0])
        sim = self.replay(count, "--rate", "max", "--server", relay.address)
        for next_moment in [*moments[1:], math.inf]:
            self.assertTrue(relay.lost_one.wait(harness.PATIENCE_S))
            self.server.kill()
            relay.lost_one, relay.row_limit = threading.Event(), next_moment
            self.start_again()
        outcome = self.outcome(sim)
        self.assertGreater(relay.duplicates, 0)
        return outcome

    def test_a_batch_whose_receipt_is_lost_is_stored_once(self):
        count = 30_000
        self.server.sql("CREATE STREAM t (ts TIMESTAMP, n LONG)")
        self.assertEqual(self.replay_losing_receipts(count), (0, f"t: {count} rows accepted\n"))
        self.assert_stored(range(count))

    def test_its_rejected_rows_count_once(self):
        count = 10_000
        good = [n for n in range(count) if n % 7]
        bad_count = count - len(good)
        self.server.sql("CREATE STREAM t (ts TIMESTAMP, n LONG, good LONG NOT NULL)")
        self.assertEqual(self.replay_losing_receipts(count),
                         (1, f"t: {len(good)} rows accepted, {bad_count} rejected\n"))
        self.assert_stored(good)
        self.assertEqual(self.server.rows("SELECT count(*), count(DISTINCT payload) FROM weir_dead_letters"),
                         [[bad_count, bad_count]])

    def orphaned_sim(self, *flags):
        """A sim whose server is gone, while rows of it were not acknowledged."""
        self.server.sql("CREATE STREAM IF NOT EXISTS t (ts TIMESTAMP, symbol TEXT, price DOUBLE, size LONG)")
        earlier = self.server.value("SELECT count(*) FROM t")
        sim = self.server.spawn("sim", "stocks", "--into", "t", "--rate", "max", *flags)
        self.wait_for_count(earlier + 1)
        self.server.kill()
        return sim

    def test_ctrl_c_does_not_wait_for_a_server_that_is_away(self):
        sim = self.orphaned_sim("--retry", "1h")
        sim.send_signal(signal.SIGINT)
        self.assertEqual(sim.wait(harness.PATIENCE_S), 1)
        self.assertIn("before the server acknowledged", sim.stderr.read())

    def test_the_time_for_retries_can_be_set_or_turned_off(self):
        for retry, words in [("200ms", "gave up after 200 ms"), ("off", "error: lost the connection")]:
            with self.subTest(retry):
                sim = self.orphaned_sim("--retry", retry)
                self.assertEqual(sim.wait(harness.PATIENCE_S), 1)
                self.assertIn(words, sim.stderr.read())
                self.server.start()


if __name__ == "__main__":
    unittest.main()
