"""The limits on connections, handshakes, idle time, request rates and the memory of requests."""

import json
import re
import select
import time

import harness
import test_websocket
import wire

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def figure(server, name):
    return float(re.search(rf"(?m)^weir_{re.escape(name)} (.*)$", server.http("GET", "/metrics").body.decode())[1])


def answer(connection, sent):
    with harness.peer_may_close():
        connection.sendall(sent)
    return harness.read_to_end(connection)


def post_head(size):
    return b"POST /v1/sql HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % size


class Limits(harness.SystemTest):
    def test_a_connection_too_many_is_told_in_its_own_protocol(self):
        for flag in ("--max-connections", "--max-address-connections"):
            server = self.start_server(flag, "2", file=f"{flag[2:]}.db")
            held = [wire.Connection(server), wire.Connection(server, server.data_port)]
            reply = server.post_sql("SELECT 1")
            self.assert_error(reply.error(), "limit", f"limit of 2 connections.*{flag}", 429)
            self.assertEqual(reply.headers["Retry-After"], "1")
            self.assertIn(flag, server.weir("status", status=1).stderr)
            self.assertIn(flag, json.loads(server.send_lines("s n=1"))["error"]["hint"])
            self.assertIn(flag.encode(), answer(server.connect(server.data_port), wire.HELLO))
            self.assertEqual(held[0].sql("SELECT 1"), [[1]])
            for connection in held:
                connection.close()
            harness.wait_until(lambda server=server: server.post_sql("SELECT 1").status == 200)
            self.assertGreaterEqual(figure(server, f'refusals_total{{reason="{flag[2:].replace("-", "_")}"}}'), 4)

    def test_a_greeting_must_be_small_and_soon_however_steadily_it_comes(self):
        server = self.start_server("--handshake-timeout", "1s")
        typist, silent = server.connect(server.data_port), server.connect(server.client_port)
        frame = (60000).to_bytes(4, "big")
        slow = {server.connect(port): start for port, start in
                ((server.client_port, frame), (server.data_port, frame), (server.http_port, b"GET /"))}
        for connection, start in slow.items():
            connection.sendall(start)

        def are_answered():
            waiting = set(slow) - set(select.select(slow, [], [], 0)[0])
            for connection in waiting:
                connection.sendall(b"x")
            return not waiting

        harness.wait_until(are_answered)
        for connection in slow:
            self.assertIn(b"--handshake-timeout", harness.read_to_end(connection))
        self.assertEqual(harness.read_to_end(silent), b"")
        typist.sendall(b"s n=1i\n")
        server.wait_for_rows("SELECT n FROM s", [[1]])

        server = self.start_server(file="other.db")
        self.assertIn(b"--handshake-bytes", answer(server.connect(server.client_port), b"\1\0\0\0" + bytes(70000)))

    def test_a_token_must_be_small_and_soon_too(self):
        self.weir("user", "add", "ada", "--role=admin", "--file=weir.db")
        server = self.start_server("--handshake-timeout", "1s")
        self.assertIn(b"--handshake-bytes", answer(server.connect(server.data_port), b'{"token": "' + b"x" * 70000))
        socket = test_websocket.Socket(self, server)
        lines, signing_in = server.connect(server.data_port), server.connect(server.http_port)
        lines.sendall(b'{"token": "')
        signing_in.sendall(post_head(100).replace(b"/v1/sql", b"/v1/session") + b"{")
        self.assertIn("--handshake-timeout", json.dumps(socket.reply(None)))
        self.assertIn(b"--handshake-timeout", harness.read_to_end(lines))
        self.assertIn(b"HTTP/1.1 408", harness.read_to_end(signing_in))

    def test_idle_clients_go_but_watchers_and_producers_stay(self):
        server = self.start_server("--idle-timeout", "1s")
        server.sql("CREATE STREAM s (n LONG)")
        watches = [wire.Collection(wire.Connection(server), "SELECT n FROM s"), server.watch("SELECT n FROM s")]
        producer = wire.Connection(server, server.data_port)
        definition = producer.define("s", n="LONG")
        lines = server.connect(server.data_port)
        lines.sendall(b"s n=1i\n")
        for watch in watches:
            watch.wait_for([[1]])

        socket = test_websocket.Socket(self, server)
        web, unused = server.connect(server.http_port), server.connect(server.data_port)
        web.sendall(HEALTH)
        for client in [wire.Connection(server), wire.Connection(server, server.data_port)]:
            self.assertIn("--idle-timeout", client.expect(0, "error").hint)
        self.assertIn("--idle-timeout", json.dumps(socket.reply(None)))
        self.assertEqual(harness.read_to_end(web).count(b"HTTP/1.1"), 1)
        self.assertEqual(harness.read_to_end(unused), b"")

        lines.sendall(b"s n=2i\n")
        producer.append(definition, [3])
        for watch in watches:
            watch.wait_for([[1], [2], [3]])

    def test_requests_past_the_rate_are_refused_or_slowed_but_rows_are_not(self):
        server = self.start_server("--max-request-rate", "20")
        client = wire.Connection(server)
        started = time.monotonic()
        for request in [client.send(sql=wire.statement("SELECT ?", n)) for n in range(30)]:
            self.assertEqual(client.rows(request), [[request - 2]])
        self.assertGreater(time.monotonic() - started, 0.45)

        refusal = answer(server.connect(server.http_port), HEALTH * 200)
        self.assertRegex(refusal, rb"(?s)HTTP/1.1 429.*Retry-After: 1.*20 requests a second.*--max-request-rate")
        producer = wire.Connection(server, server.data_port)
        definition = producer.define("s", n="LONG")
        for request in [producer.send_rows(definition, [n]) for n in range(1000)]:  # 50 s at that rate
            producer.expect(request, "receipt")
        self.assertLess(time.monotonic() - started, harness.PATIENCE_S)

    def test_large_requests_share_a_bound_on_memory(self):
        server = self.start_server("--request-memory", "1MB")
        sql = b"SELECT 1".ljust(900_000)
        first = server.connect(server.http_port)
        first.sendall(post_head(len(sql)) + sql[:-1])
        harness.wait_until(lambda: figure(server, "request_memory_bytes") >= len(sql))

        self.assert_error(server.post_sql(sql).error(), "limit", "--request-memory", 429)
        client = wire.Connection(server)
        client.socket.sendall(wire.frame(sql)[:-1])
        self.assertIn("--request-memory", client.expect(0, "error").hint)
        socket = test_websocket.Socket(self, server)
        socket.send_bytes(test_websocket.header(0x81, len(sql) + 1) + sql)
        self.assertIn("--request-memory", json.dumps(socket.reply(None)))
        self.assertIn(b"--request-memory", answer(server.connect(server.data_port), sql))
        self.assertEqual(server.value("SELECT 2"), 2)

        self.assertIn(b"HTTP/1.1 200", answer(first, b" "))
        harness.wait_until(lambda: figure(server, "request_memory_bytes") < 1000)
        self.assertEqual(server.value(sql), 1)
        self.assert_error(server.post_ingest("s", bytes(8 << 20)).error(), "limit", "--request-memory", 413)

    def test_a_slow_sender_loses_its_memory_to_a_newer_request(self):
        server = self.start_server("--request-memory", "2MB", "--handshake-timeout", "1s")
        slow = server.connect(server.http_port)
        slow.sendall(post_head(3_000_000) + bytes(2_000_000))
        harness.wait_until(lambda: figure(server, "request_memory_bytes") >= 2_000_000)
        harness.wait_until(lambda: server.post_sql(b"SELECT 1".ljust(900_000)).status == 200 and
                           select.select([slow], [], [], 0)[0])
        self.assertIn(b"HTTP/1.1 429", harness.read_to_end(slow))

    def test_few_descriptors_lower_the_limit_on_connections(self):
        limited = self.write_file("limited", f'#!/bin/sh\nulimit -n 100\nexec "{harness.BINARY}" "$@"\n')
        limited.chmod(0o755)
        server = self.start_server(program=limited)
        held = [wire.Connection(server) for _ in range(50)]
        self.assert_error(server.sql_error("SELECT 1"), "limit", "50 connections", 429)
        flood = [server.connect(server.client_port) for _ in range(100)]
        harness.wait_until(lambda: "cannot accept" in server.stderr)
        self.assertEqual(held[0].sql("SELECT 1"), [[1]])
        for connection in held + flood:
            connection.close()
        harness.wait_until(lambda: server.post_sql("SELECT 1").status == 200)
        self.assertLess(server.stderr.count("cannot accept"), 4 * harness.PATIENCE_S)
