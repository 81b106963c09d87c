"""Subscribers that keep a checked copy of a collection through every fault, each on a thread."""

import contextlib
import http.client
import json
import threading
import urllib.parse

import fault_workload
import harness
import relay

BALANCES = "SELECT id, balance FROM accounts ORDER BY balance, id"
QUERIES = [BALANCES,
           "SELECT k, count(*), sum(v) FROM events GROUP BY k",
           "SELECT window_start, k, n, total FROM sums ORDER BY window_start DESC, k LIMIT 20"]


class Subscriber:
    def __init__(self, name, sql):
        self.name, self.sql = name, sql
        self.copy, self.lock = harness.Copy(), threading.Lock()
        self.pending = []  # the events of a push that is not whole yet

    def take(self, event, data):
        """Returns whether that ended a push."""
        if event not in ("reset", "change"):
            return False
        self.pending.append(data)
        if event == "reset" or data["more"]:
            return False
        with self.lock:
            for piece in self.pending:
                if "columns" in piece:
                    self.copy.reset(piece["columns"], piece["ordered"])
                for change in piece.get("changes", []):
                    self.copy.apply(change)
        self.pending = []
        if self.sql == BALANCES:
            assert sum(row[1] for row in self.copy.rows) == fault_workload.ACCOUNTS * fault_workload.BALANCE, (
                f"{self.name} was pushed a part of a transfer: {self.copy.rows}")
        return True

    def rows(self):
        with self.lock:
            return self.copy.rows if self.copy.ordered else sorted(self.copy.rows)


class EventSource(Subscriber):
    """Stays with one node, and resumes as a browser does."""

    def __init__(self, node, sql):
        super().__init__(f"a subscriber of {node.name}", sql)
        self.node, self.token, self.socket = node, None, None

    def run(self, ending):
        while not ending.wait(0.1):
            connection = self.node.http_connection()
            with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
                connection.request("GET", "/v1/watch?" + urllib.parse.urlencode({"sql": self.sql}),
                                   headers={"Last-Event-ID": self.token} if self.token else {})
                self.socket = connection.sock
                with connection.getresponse() as response:
                    assert response.status in (200, 503), f"{self.name} got {response.read()}"
                    self._read(response, ending)

    def _read(self, response, ending):
        self.pending, fields = [], {}
        while not ending.is_set() and (line := response.readline().decode()).endswith("\n"):
            name, _, value = line.rstrip().partition(": ")
            fields[name] = value
            if name == "" and "data" in fields:
                event, data = fields["event"], json.loads(fields["data"])
                assert event != "error" or "unavailable" in fields["data"], f"{self.name} got {data}"
                self.token = fields.get("id", self.token) if self.take(event, data) else self.token
                fields = {}

    def close(self):
        relay.shut(*filter(None, [self.socket]))


class Command(Subscriber):
    """`weir watch`, which is given all the nodes and moves on by itself."""

    def __init__(self, nodes, sql, first):
        addresses = ",".join(node.address for node in [*nodes[first:], *nodes[:first]])
        super().__init__(f"weir watch --server {addresses}", sql)
        self.log = nodes.test.folder / f"watch-{first}.log"
        with self.log.open("w") as log:
            self.process = nodes.test.spawn("watch", sql, "--server", addresses, stderr=log)

    def run(self, ending):
        for line in self.process.stdout:
            data = json.loads(line)
            self.take(data["event"], data)
        assert self.process.wait() == 0 and ending.is_set(), f"{self.name} ended:\n{self.log.read_text()[-2000:]}"

    def close(self):
        self.process.terminate()


def subscribe(nodes):
    return [*(EventSource(node, sql) for node in nodes for sql in QUERIES),
            *(Command(nodes, sql, first) for first, sql in enumerate(QUERIES))]
