"""The other side of a connector: small HTTP, TCP and WebSocket servers on loopback, which end with their test.

    hook = endpoints.Http(self)                                  # answers 200 and keeps each request
    model = endpoints.Http(self, lambda request: [{"y": row["x"] + 1} for row in request.json])
    down = endpoints.Http(self, lambda request: endpoints.Reply(503, headers={"Retry-After": "1"}))
    self.server.sql(f"CREATE SINK s FROM t TO '{hook.url}'")
    harness.wait_until(lambda: hook.rows == [{"n": 1}])

    feed = endpoints.WebSocket(self)                             # or Tcp
    self.server.sql(f"CREATE SOURCE s FROM '{feed.url}' INTO t")
    feed.peer().send('{"n": 1}')

`stop()` cuts every connection and refuses new ones, and `start()` listens again on the same port.
"""

import base64
import collections
import contextlib
import hashlib
import http.client
import json
import socket
import ssl
import struct
import subprocess
import threading

import harness

Reply = collections.namedtuple("Reply", "status body headers", defaults=(200, b"", {}))
Certificate = collections.namedtuple("Certificate", "file key")


class Request(collections.namedtuple("Request", "method path headers body")):
    @property
    def json(self):
        return json.loads(self.body)


def as_bytes(value):
    """Text in UTF-8, and anything else but bytes as JSON."""
    return value if isinstance(value, bytes) else (value if isinstance(value, str) else json.dumps(value)).encode()


def certificate(test, names="IP:127.0.0.1,DNS:localhost", stem="certificate"):
    """A self-signed one in the test's folder. Its `file` is what a connector takes as `ca`."""
    made = Certificate(test.folder / f"{stem}.pem", test.folder / f"{stem}.key")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-days", "2", "-subj", f"/CN={stem}", "-addext", f"subjectAltName={names}", "-out", made.file,
                    "-keyout", made.key], check=True, capture_output=True)
    return made


def read_request(file):
    """None once the client has closed."""
    if not (line := file.readline().decode()):
        return None
    headers = http.client.parse_headers(file)
    size = int(headers.get("Content-Length", 0))
    body = file.read(size)
    return Request(*line.split()[:2], headers, body) if len(body) == size else None


class Endpoint:
    """Has a thread for each connection. `tls` is a Certificate."""

    schemes = ()

    def __init__(self, test, tls=None):
        self.context = None
        if tls:
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(*tls)
        self.port = 0
        self.connections = []
        self.listener = None
        self.holder = test.enterContext(self._bind())  # keeps the port ours while it is stopped
        self.port = self.holder.getsockname()[1]
        self.url = f"{self.schemes[bool(tls)]}://{harness.HOST}:{self.port}"
        test.addCleanup(self.stop)
        self.start()

    def _bind(self):
        bound = socket.socket()
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((harness.HOST, self.port))
        return bound

    def start(self):
        self.listener = self._bind()
        self.listener.listen(1024)
        self.acceptor = threading.Thread(target=self._accept, args=[self.listener], daemon=True)
        self.acceptor.start()

    def stop(self):
        if listener := self.listener:
            self.listener = None
            listener.shutdown(socket.SHUT_RDWR)
            self.acceptor.join()
            listener.close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with contextlib.suppress(OSError):
                    if self.context:
                        connection = self.context.wrap_socket(connection, True, do_handshake_on_connect=False)
                    self.connections.append(connection)
                    threading.Thread(target=self._run, args=[connection], daemon=True).start()

    def _run(self, connection):
        with contextlib.suppress(OSError, EOFError), connection, connection.makefile("rb") as file:
            if self.context:
                connection.do_handshake()
            self.serve(connection, file)

    def serve(self, connection, file):
        raise NotImplementedError("each kind speaks its own protocol")


class Http(Endpoint):
    """`answer(request)`, which may be replaced, returns a Reply, just the body of one, or None to hang up."""

    schemes = ("http", "https")

    def __init__(self, test, answer=lambda request: Reply(), tls=None):
        self.answer = answer
        self.requests = []
        self.accepted = []  # the requests that got a status of 2xx
        super().__init__(test, tls)

    @property
    def rows(self):
        """Those of the accepted requests, whose bodies are JSON arrays."""
        return [row for request in list(self.accepted) for row in request.json]

    def serve(self, connection, file):
        while request := read_request(file):
            self.requests.append(request)
            if (reply := self.answer(request)) is None:
                return
            reply = reply if isinstance(reply, Reply) else Reply(body=reply)
            if reply.status // 100 == 2:
                self.accepted.append(request)
            body = as_bytes(reply.body)
            head = "".join(f"{name}: {value}\r\n" for name, value in {"Content-Length": len(body),
                                                                      **reply.headers}.items())
            connection.sendall(f"HTTP/1.1 {reply.status} Status\r\n{head}\r\n".encode() + body)


class Peer:
    """One connection to a Tcp."""

    def __init__(self, connection, request=None):
        self.connection = connection
        self.request = request  # the handshake of a WebSocket
        self.received = []

    def send(self, data):
        self.connection.sendall(as_bytes(data))

    def close(self):
        socket.socket.shutdown(self.connection, socket.SHUT_RDWR)


class Tcp(Endpoint):
    """Keeps each whole line that it receives, without its end."""

    schemes = ("tcp", "tls")

    def __init__(self, test, tls=None):
        self.peers = []
        super().__init__(test, tls)

    def peer(self, index=0):
        """Waits for the connection of this number."""
        harness.wait_until(lambda: len(self.peers) > index, f"connection {index} to {self.url}")
        return self.peers[index]

    @property
    def received(self):
        return [text for peer in list(self.peers) for text in list(peer.received)]

    @property
    def rows(self):
        """What was received, as JSON objects or arrays of them."""
        values = map(json.loads, self.received)
        return [row for value in values for row in (value if isinstance(value, list) else [value])]

    def serve(self, connection, file):
        self.peers.append(peer := Peer(connection))
        for line in file:
            if line.endswith(b"\n"):
                peer.received.append(line.decode().rstrip("\r\n"))


class WebSocketPeer(Peer):
    TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10

    def __init__(self, connection, request):
        super().__init__(connection, request)
        self.sending = threading.Lock()

    def send(self, data, opcode=None):
        """Bytes go as a binary message."""
        first = 0x80 | (opcode or (self.BINARY if isinstance(data, bytes) else self.TEXT))
        size = len(data := as_bytes(data))
        head = (struct.pack(">BB", first, size) if size < 126 else
                struct.pack(">BBH", first, 126, size) if size < 1 << 16 else struct.pack(">BBQ", first, 127, size))
        with self.sending:
            self.connection.sendall(head + data)


def read_frame(file):
    """The opcode and payload of a client's frame."""
    def take(size):
        if len(data := file.read(size)) < size:
            raise EOFError
        return data
    first, second = take(2)
    assert first & 0x80 and second & 0x80, "a frame is fragmented or not masked"
    size = second & 0x7F
    size = size if size < 126 else int.from_bytes(take(2 if size == 126 else 8), "big")
    mask = (take(4) * (size // 4 + 1))[:size]
    return first & 0x0F, (int.from_bytes(take(size), "big") ^ int.from_bytes(mask, "big")).to_bytes(size, "big")


class WebSocket(Tcp):
    """Keeps each message that it receives. It answers pings while `answers_pings` is true."""

    schemes = ("ws", "wss")
    answers_pings = True

    def serve(self, connection, file):
        if not (request := read_request(file)):
            return
        key = request.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        connection.sendall(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                           b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(hashlib.sha1(key.encode()).digest()))
        self.peers.append(peer := WebSocketPeer(connection, request))
        while (frame := read_frame(file))[0] != peer.CLOSE:
            if frame[0] in (peer.TEXT, peer.BINARY):
                peer.received.append(frame[1].decode())
            elif frame[0] == peer.PING and self.answers_pings:
                peer.send(frame[1], peer.PONG)


class TransportTest(harness.ServerTest):
    """Each source fills, and each sink reads, a stream of its own name with the column `n`."""

    def source(self, name, url, options="", delay="20ms", columns="n LONG"):
        self.server.sql(f"CREATE STREAM {name} ({columns}); CREATE SOURCE {name} FROM '{url}' INTO {name} "
                        f"WITH (retry_delay = '{delay}'{options and ', ' + options})")

    def sink(self, name, url, options=""):
        self.server.sql(f"CREATE STREAM {name} (n LONG); CREATE SINK {name} FROM {name} TO '{url}' "
                        f"WITH (retry_delay = '20ms'{options and ', ' + options})")

    def add(self, name, numbers):
        self.server.ingest(name, [{"n": n} for n in numbers])

    def fact(self, name, column):
        return self.server.value(f"SELECT {column} FROM weir_connectors WHERE name = ?", [name])

    def port_of(self, name):
        return harness.wait_until(lambda: self.fact(name, "port"), f"{name} to listen")

    def expect(self, name, numbers):
        self.server.wait_for_rows(f"SELECT n FROM {name} ORDER BY rowid", [[n] for n in numbers])

    def expect_error(self, name, words):
        self.server.wait_for_rows(f"SELECT iif(last_error LIKE '%{words}%', 1, last_error) FROM weir_connectors "
                                  f"WHERE name = '{name}'", [[1]])

    def expect_received(self, endpoint, numbers):
        with contextlib.suppress(AssertionError):
            harness.wait_until(lambda: len(endpoint.rows) >= len(numbers))
        self.assertEqual([row["n"] for row in endpoint.rows], list(numbers))

    def check_verification(self, make_feed, give_row):
        """A source takes the row 1 from a feed just when its certificate is trusted and names the host."""
        ours, other = certificate(self, stem="ours"), certificate(self, "DNS:other.invalid", "other")
        feed, misnamed = make_feed(ours), make_feed(other)
        self.source("trusted", feed.url.replace(harness.HOST, "localhost"), f"ca = '{ours.file}'")
        give_row(feed)
        self.expect("trusted", [1])
        for name, url, ca in [("unknown", feed.url, None), ("other_ca", feed.url, other),
                              ("by_address", misnamed.url, other),
                              ("by_name", misnamed.url.replace(harness.HOST, "localhost"), other)]:
            self.source(name, url, f"ca = '{ca.file}'" if ca else "", delay="1h")
            error = harness.wait_until(lambda: self.fact(name, "last_error"))
            self.assertRegex(error, "mismatch|matches target" if name.startswith("by_") else "self.signed|local issuer")
            self.expect(name, [])
