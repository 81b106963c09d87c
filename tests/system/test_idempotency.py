"""A write that is sent again with its Idempotency-Key, and a numbered batch that is sent again, are stored once."""

import harness
import wire


class Keys(harness.ServerTest):
    def post(self, path, body, key):
        return self.server.http("POST", path, body, {"Idempotency-Key": key})

    def test_a_repeat_gets_the_first_reply_even_after_a_crash(self):
        self.server.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n); CREATE STREAM s (n LONG)")
        requests = [("/v1/sql", "INSERT INTO t (n) VALUES (7) RETURNING id", "a"),
                    ("/v1/ingest/s", "n\n1\nbad\n2\n", "b'\"")]
        first = [self.post(*request).ok() for request in requests]
        self.assertEqual((first[0]["rows"], first[1]["accepted"], first[1]["rejected"]), ([[1]], 2, 1))
        self.assertEqual([self.post(*request).ok() for request in requests], first)
        self.server.restart(kill=True)
        self.assertEqual([self.post(*request).ok() for request in requests], first)
        self.assertEqual(self.server.rows("SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM s), "
                                          "(SELECT count(*) FROM weir_dead_letters)"), [[1, 2, 1]])

    def test_a_key_is_for_one_request(self):
        self.post("/v1/ingest/s", "n\n1\n", "k").ok()
        for path, body in [("/v1/ingest/s", "n\n2\n"), ("/v1/ingest/other", "n\n1\n"), ("/v1/sql", "DELETE FROM s")]:
            self.assert_error(self.post(path, body, "k").error(), "conflict", "Idempotency-Key")
        self.assert_error(self.post("/v1/sql", "DELETE FROM s", "k" * 256).error(), "invalid", "255")
        self.assertEqual(self.server.rows("SELECT n FROM s"), [[1]])

    def test_a_write_that_failed_can_be_tried_again(self):
        self.assert_error(self.post("/v1/sql", "INSERT INTO t VALUES (1)", "k").error(), "not_found")
        self.server.sql("CREATE TABLE t (n)")
        self.assertEqual(self.post("/v1/sql", "INSERT INTO t VALUES (1)", "k").ok()["changes"], 1)


class NumberedBatches(harness.ServerTest):
    def producer(self, into):
        connection = wire.Connection(self.server, self.server.data_port)
        definition = connection.send(define=wire.pb.Define(into=into, fields=[{"name": "n"}], producer=f"of {into}"))
        connection.expect(definition, "done")
        return lambda number, kind="receipt": connection.call(
            kind, append=wire.pb.Append(definition=definition, number=number, rows=wire.pack([number], ["bad"])))

    def test_a_number_is_stored_once_and_in_order(self):
        self.server.sql("CREATE STREAM plain (n LONG); CREATE STREAM ruled (n LONG CHECK (n > 0))")
        for into in ["plain", "ruled"]:
            send = self.producer(into)
            self.assertEqual(send(2, "error").code, wire.pb.Error.NOT_FOUND)
            self.assertEqual([send(number).duplicate for number in (1, 2, 1)], [False, False, True])
            self.assertEqual(send(4, "error").code, wire.pb.Error.CONFLICT)
            self.server.restart(kill=True)
            send = self.producer(into)
            self.assertEqual([(r.duplicate, r.accepted, r.total_accepted, r.total_rejected) for r in map(send, (2, 3))],
                             [(True, 0, 2, 2), (False, 1, 3, 3)])
            self.assertEqual(self.server.rows(f"SELECT n FROM {into}"), [[1], [2], [3]])
