"""A loopback port that leads to another, and breaks its connections in the ways that a network does."""

import contextlib
import socket
import threading

import harness


def shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Relay:
    """`far_port` is a function, so that it can follow a server's restart."""

    def __init__(self, test, far_port):
        self.far_port = far_port
        self.listener = test.enterContext(socket.create_server((harness.HOST, 0)))
        self.port = self.listener.getsockname()[1]
        self.url = f"http://{harness.HOST}:{self.port}"
        self.refusing = False
        self.flowing = threading.Event()
        self.flowing.set()
        self.accepted = 0
        self.allowances = {}  # for each client's socket, how many more bytes it is sent
        self.withheld = 0
        self.sent = 0  # bytes that went from clients to the server
        self.cut_at = self.cut_with = None
        test.addCleanup(shut, self.listener)
        test.addCleanup(self.cut)
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Ends the connections, and new ones too until `mend`."""
        self.refusing = True
        shut(*self.allowances)
        self.flowing.set()

    def cut_after(self, byte_count, together=None):
        """Cuts once the server has been sent exactly this many more bytes. `refusing` tells when."""
        self.cut_with, self.cut_at = together or self, self.sent + byte_count

    def hold(self):
        """Connections stay open, new ones too, but nothing passes either way. `mend` delivers it all, late."""
        self.flowing.clear()

    def silence(self, after_bytes=0):
        """The present connections stay open, but stop passing on what the server sends, its closing included."""
        for near in list(self.allowances):
            self.allowances[near] = after_bytes

    def mend(self):
        """Ends a cut or a hold. A silenced connection stays so."""
        self.refusing, self.cut_at = False, None
        self.flowing.set()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self.listener.accept()[0],), daemon=True).start()

    def _relay(self, near):
        self.accepted += 1
        self.allowances[near] = None
        with near, contextlib.suppress(OSError):
            if self.refusing:
                return
            with socket.create_connection((harness.HOST, self.far_port())) as far:
                for each in (near, far):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pass_back, args=(far, near), daemon=True).start()
                self._pass_on(near, far)
                shut(far)

    def _receive(self, source):
        data = source.recv(1 << 16)
        self.flowing.wait()
        return data

    def _pass_on(self, near, far):
        with contextlib.suppress(OSError):
            while (data := self._receive(near)) and not self.refusing:
                limit = self.cut_at
                passed = data if limit is None else data[:max(0, limit - self.sent)]
                far.sendall(passed)
                self.sent += len(passed)
                if limit is not None and self.sent >= limit:
                    self.cut_with.cut()

    def _pass_back(self, far, near):
        with contextlib.suppress(OSError):
            while data := self._receive(far):
                passed = data[:self.allowances[near]]
                near.sendall(passed)
                if self.allowances[near] is not None:
                    self.allowances[near] -= len(passed)
                self.withheld += len(data) - len(passed)
        if self.allowances[near] is None:
            shut(near)


class Relays(list):
    """Several relays that break together."""

    def cut(self):
        for each in self:
            each.cut()

    def cut_after(self, byte_count):
        """Cuts all once one has passed that much."""
        for each in self:
            each.cut_after(byte_count, together=self)

    def hold(self):
        for each in self:
            each.hold()

    def silence(self):
        for each in self:
            each.silence()

    def mend(self):
        for each in self:
            each.mend()
