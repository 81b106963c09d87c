"""Sources and sinks over tcp, tls, ws and wss."""

import json
import socket
import struct

import websocket

import endpoints
import harness


class Sources(endpoints.TransportTest):
    def test_lines_from_many_connections(self):
        self.source("lines", "tcp://127.0.0.1:0", "listen = true", columns="n LONG, note TEXT")
        port = self.port_of("lines")
        first, second, third = (self.server.connect(port) for _ in range(3))
        with self.subTest("each connection has its own header"):
            first.sendall(b"n,note\r\n1,a\r\n")
            self.expect("lines", [1])
            second.sendall(b'note;n\nb;2\n"two\n')
            self.expect("lines", [1, 2])
            first.sendall(b"3,c\n")
            self.expect("lines", [1, 2, 3])
            second.sendall(b'lines";4\n')
            self.server.wait_for_rows("SELECT note FROM lines WHERE n = 4", [["two\nlines"]])
        with self.subTest("bad lines are rejected alone, and the last needs no end"):
            third.sendall(b'{"n": 5}\n{"n": \n' + b"x" * (17 << 20) + b'\n{"n": 6}')
            third.shutdown(socket.SHUT_WR)
            self.assertEqual(harness.read_to_end(third), b"")
            self.assertEqual(self.server.rows("SELECT n FROM lines"), [[n] for n in range(1, 7)])
            self.assertEqual(self.server.rows("SELECT reason LIKE '%16 MiB%' FROM weir_dead_letters"), [[0], [1]])
        with self.subTest("a line that a reset has cut is no row"):
            first.sendall(b"7,d\n8,cu")
            self.expect("lines", range(1, 8))
            first.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            first.close()
            self.server.wait_for_rows("SELECT payload FROM weir_dead_letters WHERE reason LIKE '%cut%'", [["8,cu"]])
        with self.subTest("a web page cannot send lines"), self.server.connect(port) as page:
            page.sendall(b'POST / HTTP/1.1\r\n\r\n{"n": 0}\n')
            self.assertEqual(harness.read_to_end(page), b"")
        with self.subTest("a stopping server stores what has arrived"):
            second.sendall(b"e;8\n")
            self.server.restart()
            self.expect("lines", range(1, 9))

    def test_a_source_dials_again_and_subscribes_each_time(self):
        for name, feed in ("tcp", endpoints.Tcp(self)), ("ws", endpoints.WebSocket(self)):
            with self.subTest(name):
                self.source(name, feed.url + "/feed?x=1", "send.auth = 'let me in', send = 'subscribe'")
                feed.peer(0).send('{"n": 1}\n')
                self.expect(name, [1])
                harness.wait_until(lambda: feed.received == ["let me in", "subscribe"])
                feed.stop()
                self.expect_error(name, "cannot connect")
                feed.start()
                feed.peer(1).send(json.dumps({"n": 2, "pad": "x" * 100000}).encode() + b"\n")
                self.expect(name, [1, 2])
                harness.wait_until(lambda: feed.received == ["let me in", "subscribe"] * 2)
        self.assertEqual(feed.peer().request.path, "/feed?x=1")
        feed.peer(1).send(struct.pack(">H", 1008) + b"no such symbol", feed.peer().CLOSE)
        self.expect_error("ws", "1008: no such symbol")

    def test_a_websocket_that_is_silent_or_is_none(self):
        feed = endpoints.WebSocket(self)
        feed.answers_pings = False
        self.source("silent", feed.url, """keepalive = '30ms', user = 'a', password = 'b', "header.X-Key" = 'k'""")
        self.expect_error("silent", "did not answer a ping")
        headers = feed.peer(1).request.headers
        self.assertEqual((headers["Authorization"], headers["X-Key"]), ("Basic YTpi", "k"))
        page = endpoints.Http(self, lambda request: endpoints.Reply(401, "who are you?"))
        self.source("page", page.url.replace("http", "ws"), delay="1h")
        self.expect_error("page", "status 401")

    def test_a_listening_websocket(self):
        self.source("pushed", "ws://127.0.0.1:0/in", "listen = true, password = 'b', user = 'a'")
        port = self.port_of("pushed")

        def connect(path="/in", login="YTpi", **options):
            return websocket.create_connection(f"ws://{harness.HOST}:{port}{path}", harness.PATIENCE_S,
                                               socket=self.server.connect(port),
                                               header=[f"Authorization: Basic {login}"], **options)
        for status, arguments in [(401, {"login": "YTpj"}), (403, {"origin": "http://example.org"}),
                                  (404, {"path": "/"})]:
            with self.assertRaisesRegex(websocket.WebSocketBadStatusException, str(status)):
                connect(**arguments)
        client = connect()
        client.send('{"n": 1}')
        client.send_binary(b'{"n": 2}')
        client.ping("stored?")
        self.assertEqual(client.recv_data(control_frame=True), (websocket.ABNF.OPCODE_PONG, b"stored?"))
        self.server.restart(kill=True)
        self.assertEqual(self.server.rows("SELECT n FROM pushed"), [[1], [2]])

    def test_certificates_are_verified(self):
        for kind in endpoints.Tcp, endpoints.WebSocket:
            with self.subTest(kind.__name__):
                self.check_verification(lambda tls: kind(self, tls), lambda feed: feed.peer().send('{"n": 1}\n'))
                for [name] in self.server.rows("SELECT name FROM weir_connectors"):
                    self.server.sql(f"DROP SOURCE {name}; DROP STREAM {name}")

    def test_bad_definitions_are_refused(self):
        near = self.dead_address
        for url, options, words in [
            ("tcp://127.0.0.1", "send = 'x'", "needs a port"),
            ("tcp://0.0.0.0:0", "listen = true", "loopback only"),
            ("tcp://127.0.0.1:0", "listen = true, password = 'sesame'", "no way to give a password"),
            ("wss://127.0.0.1:0", "listen = true", "tls_cert"),
            ("http://127.0.0.1:0", "listen = true, every = '1s'", "polls"),
            (f"wss://{near}", f"ca = '{self.folder}'", "cannot read `ca`"),
            (f"ws://{near}", "\"header.X\" = 'a\r\nY: b'", "line end"),
            (f"http://{near}", "\"header.X: a\" = 'b'", "name of a header"),
            (f"http://{near}", "\"header.Content-Length\" = '0'", "own to set"),
            (f"http://{near}", "method = 'GET / HTTP/1.1'", "method"),
            (f"http://{near}", "every = '0s'", "at least"),
        ]:
            with self.subTest(words):
                self.assert_error(self.server.sql_error(f"CREATE SOURCE s FROM '{url}' INTO t WITH ({options})"),
                                  "invalid", words)


class Sinks(endpoints.TransportTest):
    def test_a_peer_that_restarts_misses_nothing(self):
        for name, peer in ("tcp", endpoints.Tcp(self)), ("ws", endpoints.WebSocket(self)):
            with self.subTest(name):
                self.sink(name, peer.url)
                self.add(name, [1, 2])
                self.expect_received(peer, [1, 2])
                harness.wait_until(lambda: self.fact(name, "rows") == 2)
                peer.stop()
                self.add(name, [3])
                self.expect_error(name, "cannot connect")
                peer.start()
                self.expect_received(peer, [1, 2, 3])

    def test_messages_are_sent_again_unless_a_pong_follows(self):
        peer = endpoints.WebSocket(self)
        peer.answers_pings = False
        self.sink("out", peer.url, "timeout = '100ms'")
        self.add("out", [1])
        harness.wait_until(lambda: len(peer.rows) > 1)
        self.assertEqual(self.fact("out", "rows"), 0)
        peer.answers_pings = True
        harness.wait_until(lambda: self.fact("out", "rows") == 1)

    def test_lines_that_the_peer_has_no_room_for_are_not_delivered(self):
        deaf = self.enterContext(socket.socket())
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.bind((harness.HOST, 0))
        deaf.listen()
        self.server.sql(f"""CREATE STREAM out (line TEXT); CREATE SINK out FROM out
            TO 'tcp://127.0.0.1:{deaf.getsockname()[1]}' WITH (timeout = '100ms', retries = 0)""")
        self.server.ingest("out", [{"line": "x" * 30000}])  # our own kernel takes all of it
        self.server.wait_for_rows("SELECT reason LIKE '%timeout%' FROM weir_dead_letters", [[1]])

    def test_a_sink_that_listens_heads_csv_for_each_reader(self):
        self.sink("out", "tcp://127.0.0.1:0", "listen = true, format = 'csv', send = 'hello'")
        self.add("out", [1])

        def reader():
            file = self.enterContext(self.server.connect(self.port_of("out")).makefile())
            self.assertEqual(file.readline(), "hello\n")
            return file

        def read(file, count):
            names = [line.strip().split(",") for line in map(next, [file] * count)]
            return [next(cell for cell in cells if cell == "n" or cell.isdigit()) for cells in names]
        early = reader()
        self.assertEqual(read(early, 2), ["n", "1"])
        harness.wait_until(lambda: self.fact("out", "rows") == 1)
        late = reader()
        self.add("out", [2])
        self.assertEqual((read(early, 1), read(late, 2)), (["2"], ["n", "2"]))

    def test_no_row_is_lost_while_the_source_at_the_other_end_is_paused(self):
        for scheme in "tcp", "ws":
            with self.subTest(scheme):
                held = endpoints.Tcp(self)
                held.stop()
                url, name = f"{scheme}://127.0.0.1:{held.port}", f"{scheme}_in"
                self.source(name, url, "listen = true")
                self.sink(scheme, url)
                for start in range(0, 3000, 1000):
                    self.add(scheme, range(start, start + 500))
                    self.server.sql(f"PAUSE SOURCE {name}")
                    self.add(scheme, range(start + 500, start + 1000))
                    self.server.sql(f"RESUME SOURCE {name}")
                self.server.wait_for_rows(f"SELECT count(DISTINCT n) FROM {name}", [[3000]])

    def test_from_one_weir_to_another_over_tls(self):
        made = endpoints.certificate(self)
        for scheme in "tls", "wss":
            with self.subTest(scheme):
                self.source(f"{scheme}_in", f"{scheme}://127.0.0.1:0",
                            f"listen = true, tls_cert = '{made.file}', tls_key = '{made.key}'")
                self.sink(scheme, f"{scheme}://127.0.0.1:{self.port_of(scheme + '_in')}", f"ca = '{made.file}'")
                self.add(scheme, range(3000))
                self.expect(f"{scheme}_in", range(3000))
