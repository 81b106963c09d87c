"""Runs the real `weir` for the system tests: $WEIR_BINARY, or build/weir.

    class Example(harness.ServerTest):
        def test_a_write_is_pushed(self):
            self.server.sql("CREATE TABLE t (n)")
            watch = self.server.watch("SELECT n FROM t")
            self.server.sql("INSERT INTO t VALUES (?)", [7])
            watch.wait_for([[7]])

Each test has a scratch folder. When it ends, its servers get SIGTERM, and it fails unless they exit with 0 and no
process has printed a sanitizer's report.
"""

import collections
import contextlib
import http.client
import json
import os
import random
import re
import select
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("WEIR_BINARY", ROOT / "build" / "weir")).resolve()
HOST = "127.0.0.1"
PATIENCE_S = 30  # for any one wait; only a failing test uses it up
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|\w+Sanitizer:DEADLYSIGNAL|runtime error: ")
STATUSES = {"syntax": 400, "invalid": 400, "limit": 400, "denied": 403, "not_found": 404, "constraint": 409,
            "conflict": 409, "unavailable": 503}
READY = re.compile(r"weir ready client=(\S+):(\d+) data=\S+:(\d+) http=\S+:(\d+)\n")


def wait_until(condition, what="a condition", patience_s=None):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + (patience_s or PATIENCE_S)
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


def seeded_random(name=""):
    """A generator that depends on $WEIR_SEED (default 1) and `name` alone. Prints the seed."""
    seed = os.environ.get("WEIR_SEED", "1")
    print(f"(WEIR_SEED={seed}) ", end="", flush=True)
    return random.Random(f"{seed} {name}")


def check_no_sanitizer_report(output):
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    if SANITIZER_REPORT.search(output or ""):
        raise AssertionError("a sanitizer reported:\n" + output)


def on_free_ports(options):
    """These options of `serve`, and 0 for each port that they do not name."""
    return [*options, *(f"{flag}=0" for flag in ("--port", "--data-port", "--http-port") if flag not in options)]


def peer_may_close():
    """A context for sending what a server may hang up on."""
    return contextlib.suppress(ConnectionError)


def read_to_end(connection):
    """All that a socket receives until its peer closes it."""
    pieces = []
    with peer_may_close():
        while piece := connection.recv(1 << 16):
            pieces.append(piece)
    return b"".join(pieces)


def log_end(path):
    """Where the next commit goes in a served file's log, which may have zeros beyond that. The layouts are SQLite's."""
    with open(f"{path}-wal", "rb") as log, open(f"{path}-shm", "rb") as index:
        page_bytes, frames = int.from_bytes(log.read(12)[8:], "big"), memoryview(index.read(20)).cast("I")[4]
    return 32 + frames * (24 + page_bytes)


def numbers(count):
    """SQL for a table of `n` from 1 to `count`."""
    return f"(WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {count}) SELECT n FROM c)"


def exact(rows):
    """Rows in a form in which 1, 1.0 and true differ."""
    return [json.dumps(row, default=repr) for row in rows]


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


class Copy:
    """A client's copy of a collection. Fails on any change that does not fit it."""

    def __init__(self):
        self.columns = None
        self.ordered = False
        self.by_id = {}
        self.order = []
        self.resets = 0
        self.seq = None
        self.token = None

    @property
    def rows(self):
        return [self.by_id[row_id] for row_id in (self.order if self.ordered else self.by_id)]

    def equals(self, rows):
        """Order counts only in an ordered collection."""
        ours, theirs = exact(self.rows), exact(rows)
        return ours == theirs if self.ordered else sorted(ours) == sorted(theirs)

    def reset(self, columns, ordered):
        self.columns, self.ordered, self.by_id, self.order = columns, ordered, {}, []
        self.resets += 1

    def apply(self, change):
        """Takes a change as the server-sent events spell it."""
        op, row_id = change["op"], change["id"]
        assert self.columns is not None, f"a change before any reset: {change}"
        assert op in ("insert", "update", "delete") and isinstance(row_id, str), f"a malformed change: {change}"
        assert (row_id in self.by_id) == (op != "insert"), f"{change} does not fit the ids {list(self.by_id)[:50]}"
        if self.ordered and op != "insert":
            self.order.remove(row_id)
        if op == "delete":
            del self.by_id[row_id]
            return
        assert len(change["row"]) == len(self.columns), f"{change} does not fit the columns {self.columns}"
        self.by_id[row_id] = change["row"]
        if self.ordered:
            self.order.insert(self._place_after(change["after"]), row_id)

    def next_push(self):
        """Applies the next whole push, with any reset before it, and returns its changes."""
        raise NotImplementedError("each transport reads its own pushes")

    def wait_for(self, rows):
        """Applies pushes until the copy equals `rows`, and returns their changes."""
        changes = []
        try:
            while not self.equals(rows):
                changes += self.next_push()
        except TimeoutError:
            raise AssertionError(f"the copy stayed at {self.rows[:50]}, expected {rows[:50]}") from None
        return changes

    def _place_after(self, row_id):
        if row_id is None:
            return 0
        if self.order[-1:] == [row_id]:
            return len(self.order)
        assert row_id in self.order, f"`after` names {row_id!r}, which is not in the copy"
        return self.order.index(row_id) + 1


class Watch(Copy):
    """A collection over server-sent events. It reads only when asked, so a test sees each push."""

    def __init__(self, connection):
        super().__init__()
        self.connection = connection
        self.response = connection.getresponse()
        assert self.response.status == 200, f"status {self.response.status}: {self.response.read()!r}"

    def next_event(self):
        """The next event as (name, data), not applied to the copy. None once the server has ended the stream."""
        fields = {}
        while line := self.response.readline().decode():
            if line.strip():
                name, _, value = line.rstrip("\r\n").partition(":")
                fields[name] = value.removeprefix(" ")
            elif "data" in fields:
                self.token = fields.get("id", self.token)
                return fields.get("event"), json.loads(fields["data"])
        return None

    def next_push(self):
        changes = []
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            name, data = self.next_event() or ("end of stream", None)
            assert name in ("reset", "change", "progress"), f"expected a push, got {name}: {data}"
            if name == "reset":
                self.reset(data["columns"], data["ordered"])
                self.seq, changes = None, []
            elif name == "change":
                assert self.seq is None or data["seq"] >= self.seq, f"seq went back from {self.seq} to {data['seq']}"
                self.seq = data["seq"]
                for change in data["changes"]:
                    self.apply(change)
                changes += data["changes"]
                if not data["more"]:
                    return changes
        raise TimeoutError("no push came")

    def wait_for_error(self):
        """Skips to the event that ends the collection, and returns its error object."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline and (event := self.next_event()):
            if event[0] == "error":
                return event[1].get("error", event[1])
        raise AssertionError("the collection gave no error")

    def close(self):
        self.response.close()
        self.connection.close()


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


def json_lines(lines):
    """Each object as a line of JSON. Text and bytes go as they are, with a line end."""
    lines = (line if isinstance(line, (str, bytes)) else json.dumps(line) for line in lines)
    return b"".join((line.encode() if isinstance(line, str) else line) + b"\n" for line in lines)


class SystemTest(unittest.TestCase):
    """A test with a scratch folder, `self.folder`, which is also its commands' working and home folder."""

    maxDiff = 4000

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weir-test-")))
        # Held but not listening, so that a command without a server cannot reach one that someone else runs.
        held = self.enterContext(socket.socket())
        held.bind((HOST, 0))
        self.dead_address = f"{HOST}:{held.getsockname()[1]}"

    def start_server(self, *options, file="weir.db", program=BINARY):
        server = Server(self, file, options, program)
        server.start()
        return server

    def write_file(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def assert_rows(self, rows, expected):
        """Tells 1 from 1.0, as assertEqual does not."""
        self.assertEqual(exact(rows), exact(expected))

    def assert_error(self, error, code, words="", status=None):
        """Checks what Response.error returned. `words` is a pattern for the message and hint, in any letter case."""
        self.assertEqual((error["code"], error["status"]), (code, status or STATUSES[code]), error)
        self.assertTrue(error["message"])
        self.assertRegex(f"{error['message']} {error['hint']}", f"(?i){words}")

    def environment(self, server=None, extra=None):
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("WEIR_", "XDG_", "LD_LIBRARY_PATH"))}
        address = server.address if server else self.dead_address
        return {**inherited, "HOME": str(self.folder), "WEIR_SERVER": address, **(extra or {})}

    def spawn(self, *arguments, server=None, env=None, program=BINARY, **options):
        """Starts a command, by default with text pipes for its output. It is killed if it outlives the test."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([program, *map(str, arguments)], env=self.environment(server, env),
                                   **{"cwd": self.folder, **defaults, **options})
        self.addCleanup(reap, process)
        return process

    def weir(self, *arguments, input=None, status=0, patience_s=PATIENCE_S, **options):
        """Runs a command to its end, and returns a CompletedProcess. Fails on another `status`, unless that is None."""
        process = self.spawn(*arguments, **({} if input is None else {"stdin": subprocess.PIPE}), **options)
        stdout, stderr = process.communicate(input, patience_s)
        check_no_sanitizer_report(stderr)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args} printed:\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def reap(process):
    with process:
        process.kill()
        if process.stderr and not process.stderr.closed:
            check_no_sanitizer_report(process.stderr.read())


class ServerTest(SystemTest):
    """A test with a fresh server, `self.server`, started with `server_options`."""

    server_options = ()

    def setUp(self):
        super().setUp()
        self.server = self.start_server(*self.server_options)
