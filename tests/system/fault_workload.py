"""Clients that write to and read from any node of a cluster, and record each request with its outcome.

Each write has an id, `op`, which it leaves in `ledger` or in `events`. Neither has a key, so a repeat would show.
"""

import collections
import contextlib
import datetime
import http.client
import itertools
import json
import socket
import time
import types

import harness
import wire

ACCOUNTS, BALANCE = 5, 1000
LARGE_ROWS, LARGE_ROW_BYTES = 3, 800_000  # a message of NATS has at most 1 MiB
REQUEST_S = 8  # after which a client gives up, not knowing the outcome
START = datetime.datetime(2024, 1, 2)
SCHEMA = f"""
    CREATE TABLE ledger (op TEXT, payer INTEGER, payee INTEGER, amount INTEGER, bulk BLOB);
    CREATE TABLE counter (n INTEGER);
    CREATE TRIGGER counting AFTER INSERT ON ledger BEGIN UPDATE counter SET n = n + 1; END;
    INSERT INTO counter VALUES (0);
    CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER);
    INSERT INTO accounts SELECT n, {BALANCE} FROM {harness.numbers(ACCOUNTS)};
    CREATE STREAM events (ts TIMESTAMP, op TEXT, k LONG, v LONG) WITH (watermark = '1s');
    CREATE STREAM replayed (ts TIMESTAMP, n LONG);
    CREATE FLOW summing AS FROM events
        |> AGGREGATE count(*) AS n, sum(v) AS total GROUP BY k WINDOW TUMBLE '2s' WITH (late = '1d') |> INTO sums;
    CREATE FLOW copying AS FROM events |> WHERE v % 2 = 0 |> INTO evens"""
# Both only grow, so their last rows tell all that a read saw.
READ = ("SELECT ifnull((SELECT max(rowid) FROM ledger), 0), ifnull((SELECT max(rowid) FROM events), 0), "
        "(SELECT op FROM ledger ORDER BY rowid DESC LIMIT 1)")

ACKNOWLEDGED, NOT_APPLIED, UNKNOWN, WRONG = "acknowledged", "not applied", "unknown", "wrong"
# One attempt. A write that is sent again has several. `rows` is how many it leaves in `table`.
Write = collections.namedtuple("Write", "op kind table rows node began ended outcome detail")
Read = collections.namedtuple("Read", "node began ended stale last_rowids last_op")


def judge_error(code, message, not_applied=False, **_):
    if code == "unavailable" and not_applied != ("may have been applied" in message):
        return NOT_APPLIED if not_applied else UNKNOWN, message
    return WRONG, f"{code}: {message}"


def post(node, path, body, headers=None):
    with contextlib.closing(http.client.HTTPConnection(harness.HOST, node.http_port, timeout=REQUEST_S)) as connection:
        connection.request("POST", path, body, headers or {})
        response = connection.getresponse()
        return harness.Response(response.status, response.headers, response.read())


def post_write(node, path, body, headers=None):
    """The outcome, and its detail."""
    reply = post(node, path, body, headers)
    if reply.status != 200:
        return judge_error(**reply.json["error"])
    return WRONG if reply.json.get("rejected") else ACKNOWLEDGED, reply.body.decode()


class Workload:
    """Each of `clients` is a function of a random generator and an event that ends it, to run on a thread."""

    def __init__(self, nodes):
        self.nodes = nodes
        self.writes, self.reads = [], []
        self.ops = itertools.count(1)
        self.began = time.monotonic()
        self.clients = [self._repeat(step, pause_s) for step, pause_s in [
            (self.transfer, 0.1), (self.transfer, 0.1), (self.keyed_transfer, 0.2), (self.ingest, 0.2),
            (self.keyed_ingest, 0.2), (self.change_schema, 2), (self.write_large, 12), (self.read, 0.1),
            (self.write_and_read, 0.1)]] + [self.produce, self.produce]

    def now(self):
        return time.monotonic() - self.began

    def clock(self, moment):
        """A value of `now` as the time of day in UTC, which the servers' logs have."""
        return f"{datetime.datetime.utcnow() + datetime.timedelta(seconds=moment - self.now()):%H:%M:%S.%f}"[:-3]

    @staticmethod
    def _repeat(step, pause_s):
        def client(random, ending):
            while not ending.wait(random.uniform(0, 2 * pause_s)):
                step(random)
        return client

    def _attempt(self, op, kind, table, rows, node, send):
        began = self.now()
        try:
            outcome, detail = send(node)
        except ConnectionRefusedError:
            outcome, detail = NOT_APPLIED, "the connection was refused"
        except (OSError, http.client.HTTPException) as error:
            outcome, detail = UNKNOWN, repr(error)
        self.writes.append(Write(op, kind, table, rows, node.name, began, self.now(), outcome, detail))
        return outcome

    def _insist(self, random, attempt):
        """Tries one node after another until the write is acknowledged."""
        while attempt(random.choice(self.nodes)) in (NOT_APPLIED, UNKNOWN):
            time.sleep(0.1)

    def _post(self, random, kind, table, rows, make_body, keyed=False, node=None):
        op = f"{kind} {next(self.ops)}"
        path, body = "/v1/sql" if table == "ledger" else f"/v1/ingest/{table}", make_body(op)
        headers = {"Idempotency-Key": op} if keyed else None

        def attempt(node):
            return self._attempt(op, kind, table, rows, node, lambda node: post_write(node, path, body, headers))
        if not keyed:
            return attempt(node or random.choice(self.nodes))
        for _ in range(random.choice([1, 2])):  # a repeat after the acknowledgement must do nothing either
            self._insist(random, attempt)

    def transfer(self, random, kind="transfer", **options):
        payer, payee = random.sample(range(1, ACCOUNTS + 1), 2)
        amount = random.randint(1, 50)
        return self._post(random, kind, "ledger", 1, lambda op: f"""
            UPDATE accounts SET balance = balance - {amount} WHERE id = {payer};
            INSERT INTO ledger VALUES ('{op}', {payer}, {payee}, {amount}, NULL);
            UPDATE accounts SET balance = balance + {amount} WHERE id = {payee}""", **options)

    def keyed_transfer(self, random):
        self.transfer(random, "keyed transfer", keyed=True)

    def change_schema(self, random):
        table = f"scratch{random.randrange(3)}"
        self._post(random, "schema", "ledger", 1, lambda op: f"""
            DROP TABLE IF EXISTS {table}; CREATE TABLE {table} AS SELECT *, random() AS luck FROM accounts;
            ALTER TABLE {table} ADD COLUMN added DEFAULT 7; CREATE INDEX {table}_luck ON {table} (luck);
            UPDATE {table} SET added = 8.0 WHERE id = 2; ALTER TABLE {table} DROP COLUMN balance;
            DROP INDEX IF EXISTS by_balance; CREATE INDEX by_balance ON accounts (balance);
            INSERT INTO ledger (op) VALUES ('{op}')""")

    def write_large(self, random, node=None):
        return self._post(random, "large", "ledger", LARGE_ROWS, lambda op: f"""
            UPDATE ledger SET bulk = NULL WHERE bulk NOT NULL;
            INSERT INTO ledger (op, bulk) SELECT '{op}', randomblob({LARGE_ROW_BYTES})
            FROM {harness.numbers(LARGE_ROWS)}""", node=node)

    def _events(self, random, op, count):
        ts = (START + datetime.timedelta(seconds=self.now())).isoformat(" ", "milliseconds")
        return [{"ts": ts, "op": op, "k": random.randrange(3), "v": random.randrange(100)} for _ in range(count)]

    def ingest(self, random, kind="ingest", **options):
        count = random.randint(1, 5)
        self._post(random, kind, "events", count, lambda op: json.dumps(self._events(random, op, count)), **options)

    def keyed_ingest(self, random):
        self.ingest(random, "keyed ingest", keyed=True)

    def produce(self, random, ending):
        producer = Producer(f"producer {next(self.ops)}")
        with contextlib.closing(producer):
            for number in itertools.takewhile(lambda _: not ending.wait(random.uniform(0, 0.2)), itertools.count(1)):
                op = f"batch {number} of {producer.name}"
                rows = [list(event.values()) for event in self._events(random, op, random.randint(1, 5))]
                if random.random() < 0.05:
                    producer.close()
                self._insist(random, lambda node: self._attempt(op, "batch", "events", len(rows), producer.node or node,
                                                                lambda node: producer.send(node, number, rows)))

    def read(self, random):
        node, began = random.choice(self.nodes), self.now()
        with contextlib.suppress(OSError, http.client.HTTPException):
            if (reply := post(node, "/v1/sql", READ)).status == 503:
                return
            [[ledger, events, op]] = reply.ok()["rows"]
            self.reads.append(Read(node.name, began, self.now(), reply.json.get("stale", False),
                                   {"ledger": ledger, "events": events}, op))

    def write_and_read(self, random):
        random.choice([self.transfer, self.ingest])(random)
        self.read(random)


class Producer:
    """Sends numbered batches to a data port, and stays with a node until one fails."""

    def __init__(self, name):
        self.name, self.node, self.resources = name, None, contextlib.ExitStack()

    def close(self):
        self.node = None
        self.resources.close()

    def _connect(self, node):
        keep = self.resources.enter_context
        server = types.SimpleNamespace(
            connect=lambda port: keep(socket.create_connection((harness.HOST, port), REQUEST_S)),
            test=types.SimpleNamespace(enterContext=keep))
        self.connection = wire.Connection(server, node.data_port, hello=False)
        fields = [{"name": name} for name in ("ts", "op", "k", "v")]
        reply = self._call(hello=wire.pb.Hello(protocol_version=1))
        if not reply.HasField("error"):
            reply = self._call(define=wire.pb.Define(into="events", fields=fields, producer=self.name))
        self.node, self.definition = node, reply.id
        return reply

    def _call(self, **request):
        self.connection.send(**request)
        while (reply := self.connection.receive()) is not None and reply.HasField("progress"):
            pass
        if reply is None:
            raise ConnectionResetError("the node hung up")
        return reply

    def send(self, node, number, rows):
        """The outcome, and its detail."""
        with contextlib.ExitStack() as unless_acknowledged:
            unless_acknowledged.callback(self.close)
            if self.node is None and (reply := self._connect(node)).HasField("error"):
                return NOT_APPLIED if reply.error.code == wire.pb.Error.UNAVAILABLE else WRONG, reply.error.message
            reply = self._call(append=wire.pb.Append(definition=self.definition, number=number, rows=wire.pack(*rows)))
            if reply.HasField("error"):
                return judge_error(wire.pb.Error.Code.Name(reply.error.code).lower(), reply.error.message,
                                   reply.error.not_applied)
            unless_acknowledged.pop_all()
            return WRONG if reply.receipt.rejected else ACKNOWLEDGED, "a duplicate" if reply.receipt.duplicate else ""
