"""One running `weir serve`, and the ways to speak to it over HTTP and plain sockets."""

import collections
import contextlib
import http.client
import json
import re
import select
import signal
import socket
import sqlite3
import tempfile
import urllib.parse
from pathlib import Path

from harness_basics import HOST, PATIENCE_S, check_no_sanitizer_report, json_lines, read_to_end, wait_until
from harness_copies import Watch

READY = re.compile(r"weir ready client=(\S+):(\d+) data=\S+:(\d+) http=\S+:(\d+)\n")


def on_free_ports(options):
    """These options of `serve`, and 0 for each port that they do not name."""
    return [*options, *(f"{flag}=0" for flag in ("--port", "--data-port", "--http-port") if flag not in options)]


class Response(collections.namedtuple("Response", "status headers body")):
    @property
    def json(self):
        return json.loads(self.body)

    def ok(self):
        """The JSON of a reply that must have status 200."""
        assert self.status == 200, f"status {self.status}: {self.body[:1000]!r}"
        return self.json

    def error(self):
        """The error object of a reply that must be a refusal, with the status added as "status"."""
        assert self.status >= 400, f"expected an error, got status {self.status}: {self.body[:1000]!r}"
        return {**self.json["error"], "status": self.status}


class Server:
    """One `weir serve` on free loopback ports. A restart keeps the file and changes the ports."""

    def __init__(self, test, file, options, program):
        self.test = test
        self.file = test.folder / file
        self.options = options
        self.program = program
        self.process = None

    def start(self):
        with tempfile.NamedTemporaryFile(dir=self.test.folder, suffix=".log", delete=False) as log:
            self.log = Path(log.name)
            self.process = self.test.spawn("serve", self.file, *on_free_ports(self.options), stderr=log,
                                           program=self.program)
        self.test.addCleanup(self.stop)
        readable, _, _ = select.select([self.process.stdout], [], [], PATIENCE_S)
        line = self.process.stdout.readline() if readable else ""
        if not (ready := READY.fullmatch(line)):
            self.kill()
            raise AssertionError(f"the server printed {line!r} and not its ready line:\n{self.stderr}")
        self.client_port, self.data_port, self.http_port = map(int, ready.groups()[1:])
        self.address = f"{ready[1]}:{self.client_port}"

    @property
    def stderr(self):
        return self.log.read_text(errors="replace")

    def stop(self, with_signal=signal.SIGTERM):
        """Fails unless the server ends cleanly. Does nothing to one that the test has stopped."""
        if self.process is None:
            return
        process, self.process = self.process, None
        process.send_signal(with_signal)
        status = process.wait(PATIENCE_S)
        check_no_sanitizer_report(self.stderr)
        expected = -signal.SIGKILL if with_signal == signal.SIGKILL else 0
        assert status == expected, f"the server exited with {status}:\n{self.stderr}"

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self, kill=False):
        self.stop(signal.SIGKILL if kill else signal.SIGTERM)
        self.start()

    def connect(self, port):
        """A socket to one of this server's ports, closed when the test ends at the latest."""
        connection = socket.create_connection((HOST, port), PATIENCE_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.test.enterContext(connection)

    def http_connection(self):
        return http.client.HTTPConnection(HOST, self.http_port, timeout=PATIENCE_S)

    def http(self, method, path, body=None, headers=None, query=None):
        """One request on a connection of its own. Returns a Response, whatever its status."""
        with contextlib.closing(self.http_connection()) as connection:
            path += "?" + urllib.parse.urlencode(query) if query else ""
            connection.request(method, path, body.encode() if isinstance(body, str) else body, headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def post_sql(self, sql, params=None, **fields):
        if params is None and not fields:
            return self.http("POST", "/v1/sql", sql)
        body = json.dumps({"sql": sql, "params": [] if params is None else params, **fields})
        return self.http("POST", "/v1/sql", body, {"Content-Type": "application/json"})

    def sql(self, sql, params=None, **fields):
        """The reply to SQL that must succeed."""
        return self.post_sql(sql, params, **fields).ok()

    def sql_error(self, sql, params=None, **fields):
        """The error of SQL that must fail."""
        return self.post_sql(sql, params, **fields).error()

    def rows(self, sql, params=None):
        return self.sql(sql, params)["rows"]

    def value(self, sql, params=None):
        [[value]] = self.rows(sql, params)
        return value

    def wait_for_rows(self, sql, expected):
        """Repeats a query until it gives `expected`, for rows that were sent without an acknowledgement."""
        try:
            wait_until(lambda: (reply := self.post_sql(sql)).status == 200 and reply.json["rows"] == expected)
        except AssertionError:
            self.test.assertEqual(self.rows(sql), expected)

    def post_ingest(self, name, body, options=None):
        """`body` is a file's text or bytes, or a list of objects to send as JSON Lines."""
        body = json_lines(body) if isinstance(body, list) else body
        return self.http("POST", "/v1/ingest/" + urllib.parse.quote(name, safe=""), body, query=options)

    def ingest(self, name, body, options=None):
        """The receipt of an ingest that must have status 200."""
        return self.post_ingest(name, body, options).ok()

    def send_lines(self, *lines):
        """Sends objects, text or bytes to the data port as `nc -N` would, and returns what the server answered."""
        with self.connect(self.data_port) as connection:
            connection.sendall(json_lines(lines))
            connection.shutdown(socket.SHUT_WR)
            return read_to_end(connection).decode()

    def watch(self, sql, params=None, headers=None, **query):
        """An open collection whose snapshot is applied."""
        query = {"sql": sql, **({} if params is None else {"params": json.dumps(params)}), **query}
        connection = self.http_connection()
        self.test.addCleanup(connection.close)
        connection.request("GET", "/v1/watch?" + urllib.parse.urlencode(query), headers=headers or {})
        watch = Watch(connection)
        self.test.addCleanup(watch.close)
        watch.next_push()
        return watch

    def file_rows(self, sql):
        """What plain SQLite reads in the data file."""
        with contextlib.closing(sqlite3.connect(self.file.as_uri() + "?mode=ro", uri=True)) as database:
            return [list(row) for row in database.execute(sql)]

    def weir(self, *arguments, **options):
        """SystemTest.weir, with this server as $WEIR_SERVER."""
        return self.test.weir(*arguments, server=self, **options)

    def spawn(self, *arguments, **options):
        """SystemTest.spawn, with this server as $WEIR_SERVER."""
        return self.test.spawn(*arguments, server=self, **options)
