"""Noise, damage and clients that vanish: nothing is half stored, and the others carry on."""

import contextlib
import socket
import struct

import harness
import wire
from wire import pb

INSERT = "INSERT INTO s (n) VALUES (1), (2)"


def frames(*bodies):
    return wire.HELLO + b"".join(wire.frame(pb.Request(id=n, **body)) for n, body in enumerate(bodies, 2))


def post(path, body):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def vanish(connection):
    """Closes with a reset, as a crashed machine's router would."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class BadClients(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE STREAM s (n INT); CREATE TABLE alive (n)")
        self.bystander = self.server.watch("SELECT n FROM alive")
        rows = wire.pack([1], [2])
        # Whole conversations, each of which stores two rows with its last byte.
        self.conversations = [
            (self.server.client_port, frames({"open": {"query": wire.statement("SELECT sum(n) FROM s")}},
                                             {"sql": wire.statement(INSERT)})),
            (self.server.client_port, frames({"insert": {"table": "s", "columns": ["n"], "rows": rows}})),
            (self.server.data_port, frames({"define": {"into": "s", "fields": [{"name": "n"}]}},
                                           {"append": {"definition": 2, "rows": rows}})),
            (self.server.data_port, frames({"load": {"into": "s"}}, {"load_data": {"data": b"n\n1\n"}},
                                           {"load_data": {"data": b"2\n", "last": True}})),
            (self.server.http_port, post("/v1/sql", INSERT)),
            (self.server.http_port, post("/v1/ingest/s", "n\n1\n2\n")),
        ]

    def tearDown(self):
        self.server.sql("INSERT INTO alive VALUES (1)")
        self.bystander.wait_for([[1]])

    def send(self, port, data):
        """Returns once the server has closed the connection."""
        with self.server.connect(port) as connection:
            with contextlib.suppress(OSError):
                connection.sendall(data)
                connection.shutdown(socket.SHUT_WR)
            harness.read_to_end(connection)

    def test_a_conversation_cut_at_any_byte_stores_nothing(self):
        for port, data in self.conversations:
            for size in range(len(data)):
                self.send(port, data[:size])
        self.assertEqual(self.server.value("SELECT count(*) FROM s"), 0)
        for port, data in self.conversations:
            self.send(port, data)
        self.server.wait_for_rows("SELECT count(*) FROM s", [[2 * len(self.conversations)]])

    def test_random_bytes(self):
        random = harness.seeded_random()
        for port in (self.server.client_port, self.server.data_port, self.server.http_port):
            for _ in range(40):
                noise = random.randbytes(random.choice([1, 5, 100, 20000]))
                self.send(port, random.choice([noise, b"{" + noise, wire.HELLO + wire.frame(noise)]))
        self.assertEqual(self.server.value("SELECT count(*) FROM s"), 0)

    def test_damaged_conversations(self):
        random = harness.seeded_random()
        for port, data in self.conversations * 60:
            damaged = bytearray(data)
            damaged[random.randrange(len(data))] = random.randrange(256)
            self.send(port, damaged)
        self.assertEqual(self.server.file_rows("PRAGMA integrity_check"), [["ok"]])

    def test_damaged_sql(self):
        random = harness.seeded_random()
        statements = [
            "CREATE STREAM IF NOT EXISTS x ( ts TIMESTAMP , v INT [ ] DEFAULT 1 ) WITH ( time = ts , keep = '1d' )",
            "ALTER STREAM s SET ( idle = '1s' ) ; ADVANCE STREAM s TO '2024-01-02' ; ASSERT ( 1 ) , 'no'",
            "BEGIN ; INSERT INTO s ( n ) SELECT 1 WHERE 1 RETURNING * ; UPDATE s SET ( n , ts ) = ( 2 , ts ) ; COMMIT",
            "SELECT n , * FROM s AS a WHERE ( a . ts BETWEEN '2024-01-02' AND 3 ) AND n = - 1 ORDER BY 1 DESC LIMIT 2",
        ]
        for statement in statements * 60:
            words = statement.split()
            at = random.randrange(len(words))
            words[at:at + random.choice([0, 1, 99])] = random.choice([[], [random.choice(words)], ["'"], ["/*"]])
            self.assertLess(self.server.post_sql(" ".join(words)).status, 500, words)

    def test_clients_that_vanish_while_they_are_served(self):
        large = f"SELECT n, zeroblob(4000) FROM {harness.numbers(2000)}"
        watch = b"GET /v1/watch?sql=SELECT+*+FROM+s HTTP/1.1\r\nHost: localhost\r\n\r\n"
        reads = [(self.server.http_port, data) for data in (watch, post("/v1/sql", large))]
        reads += [(self.server.client_port, frames({"sql": query}, {"open": {"query": query}}))
                  for query in map(wire.statement, (large, wire.ENDLESS))]
        for attempt in range(4):
            for port, data in self.conversations + reads:
                connection = self.server.connect(port)
                connection.sendall(data)
                if attempt % 2:
                    connection.recv(1)
                vanish(connection)
        count = f"SELECT count(*) FROM {harness.numbers(500000)}"
        self.assertEqual(self.server.sql(count, timeout="10s")["rows"], [[500000]], "abandoned reads hold the readers")
        self.assertEqual(self.server.value("SELECT total(n = 1) = total(n = 2) FROM s"), 1)

    def test_a_reader_that_stalls_holds_up_nobody(self):
        self.server.sql("CREATE STREAM big (w TEXT)")
        stalled = self.server.watch("SELECT w FROM big")
        lively = self.server.watch("SELECT count(*) FROM big")
        for count in range(1, 13):
            self.server.ingest("big", [{"w": "x" * (1 << 20)}])
            lively.wait_for([[count]])
        stalled.wait_for([["x" * (1 << 20)]] * 12)
