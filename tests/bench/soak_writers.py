"""The soak's rows and SQL: simulated ticks by every port, the flows over them, transfers, and reads of history."""

import collections
import itertools
import json
import time

import harness
import wire
from soak_crew import Count, Job

SYMBOLS = [f"S{number:02}" for number in range(100)]
BATCH_PERIOD_S = 0.25
BATCH_ROWS = {"protobuf": 300, "http": 100, "lines": 100}
BAD_SHARE = LATE_SHARE = 0.01
LATE_BY_S = 30
ACCOUNTS, OPENING_BALANCE = 20, 100
SCHEMA = """
ALTER STREAM weir_dead_letters SET (keep_rows = {keep_s}0);
CREATE FLOW count_letters AS FROM weir_dead_letters |> AGGREGATE count(*) AS n GROUP BY origin WINDOW LANDMARK
    |> INTO letters;

CREATE TABLE symbols (symbol TEXT PRIMARY KEY, sector LONG);
INSERT INTO symbols SELECT printf('S%02d', n - 1), n % 5 FROM {hundred};
CREATE STREAM ticks (ts TIMESTAMP, symbol TEXT, price DOUBLE, size LONG) WITH (keep = '{keep_s}s', idle = 'off');
CREATE STREAM candles (window_start TIMESTAMP, symbol TEXT, high DOUBLE, middle DOUBLE, n LONG)
    WITH (keep = '{keep_s}s', watermark = 'manual');
CREATE FLOW make_candles AS FROM ticks |> AGGREGATE max(price) AS high, median(price) AS middle, count(*) AS n
    GROUP BY symbol WINDOW TUMBLE '1s' |> INTO candles;
CREATE FLOW count_candles AS FROM candles |> AGGREGATE sum(n) AS n WINDOW LANDMARK |> INTO candle_total;
CREATE FLOW sum_sectors AS FROM ticks |> JOIN symbols USING (symbol) |> WHERE price > 0
    |> AGGREGATE sum(size) AS volume GROUP BY sector WINDOW LANDMARK |> INTO sectors;
CREATE STREAM pulses (n LONG) WITH (persist = false, keep_rows = {keep_s}0);
CREATE TABLE quotes (symbol TEXT PRIMARY KEY, price DOUBLE);

CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance LONG CHECK (balance >= 0));
INSERT INTO accounts SELECT n, {balance} FROM {accounts};
CREATE STREAM ledger (ts TIMESTAMP, account LONG, amount LONG) WITH (keep_bytes = '{keep_s}00B');
CREATE TRIGGER book AFTER UPDATE ON accounts BEGIN
    INSERT INTO ledger (account, amount) VALUES (new.id, new.balance - old.balance);
END"""
TRANSFER = """UPDATE accounts SET balance = balance + :amount WHERE id = :payee;
              UPDATE accounts SET balance = balance - :amount WHERE id = :payer"""
HISTORY = """SELECT symbol, count(*), avg(price) FROM ticks
             WHERE ts < (SELECT datetime(min(ts), '+{} seconds') FROM ticks) GROUP BY symbol"""


class Sender:
    """Makes the ticks of one thread, and counts them."""

    def __init__(self, plan):
        self.chance = plan.new_chance()
        self.sent = collections.Counter()

    def tick(self, may_be_bad=True):
        """(nanoseconds, symbol, price, size)"""
        luck, size = self.chance.random(), self.chance.randint(1, 1000)
        bad = may_be_bad and luck < BAD_SHARE
        self.sent.update({"bad": 1} if bad else {"good": 1, "volume": size})
        return (time.time_ns() - (LATE_BY_S * 10 ** 9 if luck > 1 - LATE_SHARE else 0), self.chance.choice(SYMBOLS),
                self.chance.randint(100, 20000) / 100, "many" if bad else size)

    def batch(self, port):
        return [self.tick() for _ in range(BATCH_ROWS[port])]


class Writers:
    def __init__(self, plan):
        self.plan, self.server = plan, plan.server
        self.senders = {port: Sender(plan) for port in (*BATCH_ROWS, "sql")}
        self.chance = plan.new_chance()
        self.transfers = self.pulses = 0
        self.balances = dict.fromkeys(range(1, ACCOUNTS + 1), OPENING_BALANCE)
        self.quotes = {}
        self.server.sql(SCHEMA.format(keep_s=plan.keep_s, hundred=harness.numbers(len(SYMBOLS)),
                                      accounts=harness.numbers(ACCOUNTS), balance=OPENING_BALANCE))
        self.produced = self.produce()

    def jobs(self):
        return [Job(BATCH_PERIOD_S, lambda rest: next(self.produced)), Job(BATCH_PERIOD_S, self.post_file),
                Job(BATCH_PERIOD_S, self.send_lines), Job(0.2, self.write_sql), Job(1, self.read_history)]

    def produce(self):
        """Sends a batch for each `next`. A producer leaves without the receipt of its last batch, and sends that again
        on a new connection. After three connections another takes its place."""
        sender = self.senders["protobuf"]
        fields = [wire.pb.Column(name=name, type=kind) for name, kind in
                  [("ts", "TIMESTAMP"), ("symbol", "TEXT"), ("price", "DOUBLE"), ("size", "LONG")]]

        def batch():
            return wire.pack(*((wire.Time(ns), *others) for ns, *others in sender.batch("protobuf")))

        def send(connection, definition, rows, number):
            return connection.send(append=wire.pb.Append(definition=definition, rows=rows, number=number))

        for producer in itertools.count():
            number, unanswered = 0, None
            for leaves_early in (True, True, False):
                with self.plan.visit() as server:
                    connection = wire.Connection(server, server.data_port)
                    definition = connection.send(define=wire.pb.Define(into="ticks", fields=fields,
                                                                       producer=f"producer {producer}"))
                    connection.expect(definition, "done")
                    if unanswered:
                        connection.expect(send(connection, definition, unanswered, number), "receipt")
                        yield
                    for number in range(number + 1, number + 2 + int(self.plan.rare_s / BATCH_PERIOD_S)):
                        connection.expect(send(connection, definition, batch(), number), "receipt")
                        yield
                    if leaves_early:
                        number, unanswered = number + 1, batch()
                        send(connection, definition, unanswered, number)

    def post_file(self, rest):
        lines = (",".join(map(str, tick)) for tick in self.senders["http"].batch("http"))
        self.server.ingest("ticks", "\n".join(["ts,symbol,price,size", *lines, ""]), {"precision": "ns"})

    def send_lines(self, rest):
        ticks = self.senders["lines"].batch("lines")
        lines = [f"ticks,symbol={symbol} price={price},size={json.dumps(size)} {ns}"
                 for ns, symbol, price, size in ticks]
        _, symbol, price, _ = ticks[0]
        self.quotes[symbol] = price
        self.pulses += 1
        with self.plan.visit() as server:
            server.send_lines(*lines, {"into": "quotes", "row": {"symbol": symbol, "price": price}},
                              {"into": "pulses", "row": {"n": self.pulses}})

    def write_sql(self, rest):
        """A tick, and a transfer, which is rolled back if the payer is short."""
        sender = self.senders["sql"]
        self.server.sql("INSERT INTO ticks VALUES (?, ?, ?, ?)", sender.tick(may_be_bad=False))
        (payer, payee), amount = sender.chance.sample(list(self.balances), 2), sender.chance.randint(1, 50)
        reply = self.server.post_sql(TRANSFER, {"payer": payer, "payee": payee, "amount": amount})
        if self.balances[payer] < amount:
            assert reply.error()["code"] == "constraint", reply.body
            return
        reply.ok()
        self.balances[payer] -= amount
        self.balances[payee] += amount
        self.transfers += 1

    def read_history(self, rest):
        """The oldest rows, which in a long run have left memory."""
        self.server.sql(HISTORY.format(self.chance.randint(1, 10)))

    def finish(self):
        """Fires the last windows."""
        self.produced.close()
        self.server.sql(f"ADVANCE STREAM ticks TO '{time.strftime('%F %T', time.gmtime(time.time() + 1))}'")

    def counts(self):
        sent = sum((sender.sent for sender in self.senders.values()), collections.Counter())
        letters = collections.Counter(dict(self.server.rows("SELECT origin, n FROM letters")))
        value, ever_stored = self.server.value, self.plan.ever_stored

        def matching(table, expected):
            return len(expected.items() & set(map(tuple, self.server.rows(f"SELECT * FROM {table}"))))

        return [
            Count("ticks sent = stored + dropped + dead letters", sent["good"] + sent["bad"],
                  ever_stored("ticks") + letters["ticks"]),
            Count("bad ticks = their dead letters", sent["bad"], letters["ticks"]),
            Count("good ticks = those in candles + late ones", sent["good"],
                  value("SELECT ifnull(sum(n), 0) FROM candle_total") + letters["make_candles"]),
            Count("their volume = that of their sectors", sent["volume"], value("SELECT sum(volume) FROM sectors")),
            Count("bad and late ticks = dead letters, stored + dropped", sent["bad"] + letters["make_candles"],
                  ever_stored("weir_dead_letters")),
            Count("rows sent to a stream in memory = stored + dropped", self.pulses, ever_stored("pulses")),
            Count("quotes = those with their last price", len(self.quotes), matching("quotes", self.quotes)),
            Count("accounts = those with the right balance", ACCOUNTS, matching("accounts", self.balances)),
            Count("two entries a transfer = the ledger, stored + dropped", 2 * self.transfers, ever_stored("ledger")),
        ]
