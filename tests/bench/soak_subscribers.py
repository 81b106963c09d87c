"""The soak's subscribers. Residents keep one copy for the whole run, across lost connections. Visitors bring a new
query each time, and leave in various ways. Every change must fit the copy that it is for."""

import collections
import contextlib
import functools
import itertools
import json
import socket
import struct
import time
import urllib.parse

import harness
import test_websocket
import wire
from soak_crew import Count, Job

# Each changes at least about once a second. {n} is a number that no row has, and makes the text new.
QUERIES = {
    "plain": "SELECT * FROM ticks WHERE symbol = 'S07' AND size <> {n}",
    "aggregate": "SELECT n % 3, count(*), sum(n), max(high) FROM candles WHERE n <> {n} GROUP BY 1",
    "join": "SELECT account, balance, count(*), sum(amount) FROM ledger JOIN accounts ON id = account "
            "WHERE amount <> {n} GROUP BY account",
    "top": "SELECT id, balance FROM accounts WHERE balance <> {n} ORDER BY balance DESC, id LIMIT 15",
    "rerun": "SELECT sector, volume, rank() OVER (ORDER BY volume) FROM sectors WHERE volume <> {n}",
}
CLOCK = "SELECT count(*), max(n) FROM pulses WHERE ts > datetime('now', '-5 seconds') AND n <> {n}"
WIDE = "SELECT * FROM ticks WHERE size > 500 AND size <> {n}"
VISITORS = 4
VISIT_PERIOD_S = 2


class Protobuf(wire.Collection):
    def __init__(self, server, sql, every_ms=0, **options):
        harness.Copy.__init__(self)
        self.connection = wire.Connection(server)
        self.socket = self.connection.socket
        self.id = self.connection.send(open=wire.pb.Open(query=wire.statement(sql), every_ms=every_ms, **options))

    def say_goodbye(self):
        self.connection.call("done", close=wire.pb.Close(collection=self.id))


class Events(harness.Watch):
    def __init__(self, server, sql, every_ms=0, durable=False, **options):
        query = {"sql": sql, "durable": json.dumps(durable), **pace(every_ms), **options}
        connection = server.http_connection()
        connection.request("GET", "/v1/watch?" + urllib.parse.urlencode(query))
        self.socket = server.test.enterContext(connection.sock.dup())  # http.client may let go of its own
        super().__init__(connection)
        server.test.addCleanup(self.close)

    def say_goodbye(self):
        self.socket.shutdown(socket.SHUT_WR)


class WebSocket(test_websocket.Watch):
    def __init__(self, server, sql, every_ms=0, **options):
        owner = test_websocket.Socket(server.test, server)
        self.socket = owner.ws.sock
        super().__init__(owner, owner.send("watch", sql=sql, **pace(every_ms), **options))

    def say_goodbye(self):
        self.owner.ask("close", collection=self.id)
        self.owner.ws.close()


# Each asks for a collection and reads nothing yet.
TRANSPORTS = [Protobuf, Events, WebSocket]


def pace(every_ms):
    return {"every": f"{every_ms}ms"} if every_ms else {}


def vanish(copy):
    """Closing the socket will reset the connection."""
    copy.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def read_for(copy, seconds, rest):
    """At least one push."""
    end = time.monotonic() + seconds
    copy.next_push()
    while time.monotonic() < end and rest(0):
        copy.next_push()


def catches_up(copy, server, sql):
    """Whether the copy comes to equal its query. That is run again only if retention has changed it since."""
    deadline, answer = time.monotonic() + harness.PATIENCE_S, server.sql(sql)
    with contextlib.suppress(TimeoutError):
        while time.monotonic() < deadline:
            if len(answer["rows"]) == len(copy.by_id) and copy.equals(answer["rows"]):
                return True
            copy.next_push()
            if copy.seq > answer["seq"]:
                answer = server.sql(sql)
    return copy.equals(server.rows(sql))


class Subscription:
    """A copy that outlasts its connections."""

    def __init__(self, plan, sql, **options):
        self.plan, self.sql, self.options = plan, sql, options
        self.copy = harness.Copy()

    @contextlib.contextmanager
    def connected(self, transport):
        """Resumes if it can. The block must end between two pushes, or be the last."""
        with self.plan.visit() as server:
            resume = {"resume": self.copy.token} if self.copy.token else {}
            copy = transport(server, self.sql, **self.options, **resume)
            vars(copy).update((name, getattr(self.copy, name)) for name in vars(harness.Copy()))
            self.copy = copy
            yield copy


class Subscribers:
    def __init__(self, plan):
        self.plan = plan
        self.numbers = itertools.count(-1000, -1)
        self.events = collections.deque()
        self.residents = [(Subscription(plan, self.new(sql), **options), transport)
                          for place, sql in enumerate(QUERIES.values())
                          for transport, options in zip(TRANSPORTS[place % 3:] + TRANSPORTS,
                                                        [{}, {"durable": True}, {"every_ms": 500}])]
        self.sleeper_sql = self.new(WIDE)
        self.sleeper = Protobuf(plan.server, self.sleeper_sql)  # reads nothing until the end

    def new(self, sql):
        return sql.format(n=next(self.numbers))

    def jobs(self):
        def job(period_s, step, *arguments):
            return Job(period_s, functools.partial(step, self.plan.new_chance(), *arguments))
        return [*(job(0, self.reside, *resident) for resident in self.residents),
                *(job(min(VISIT_PERIOD_S, self.plan.rare_s), self.visit) for _ in range(VISITORS)),
                job(0, self.stall)]

    def reside(self, chance, subscription, transport, rest):
        had, resets = subscription.copy.token, subscription.copy.resets
        with subscription.connected(transport) as copy:
            read_for(copy, chance.uniform(1, 3) * self.plan.rare_s, rest)
            vanish(copy)
        if had:
            self.events.append("resumes" if copy.resets == resets else "resumes with a reset")
        rest(chance.uniform(0, 0.2) * self.plan.rare_s)

    def visit(self, chance, rest):
        # A plain filter's snapshot reads all the ticks, so it is rarer.
        [sql] = chance.choices([*QUERIES.values(), CLOCK], [0.2, 0.5, 1, 1, 1, 1])
        subscription = Subscription(self.plan, self.new(sql), durable=chance.random() < 0.3,
                                    every_ms=chance.choice([0, 0, 200]))
        transport, way = chance.choice(TRANSPORTS), chance.choice(["polite", "polite", "lost", "hasty", "back"])
        with subscription.connected(transport) as copy:
            if way != "hasty":
                read_for(copy, chance.uniform(0, 0.5), rest)
            copy.say_goodbye() if way == "polite" else vanish(copy)
        if way == "back":
            with subscription.connected(transport) as copy:
                copy.next_push()
                copy.say_goodbye()
        self.events.append("visits")

    def stall(self, chance, rest):
        with Subscription(self.plan, self.new(WIDE)).connected(chance.choice(TRANSPORTS)) as copy:
            rest(2 * self.plan.rare_s)
            vanish(copy)
        self.events.append("stalls")

    def counts(self):
        """For once the writes have ended."""
        server, equal = self.plan.server, 0
        for subscription, transport in self.residents:
            with subscription.connected(transport) as copy:
                equal += catches_up(copy, server, subscription.sql)
        awake = catches_up(self.sleeper, server, self.sleeper_sql)
        self.sleeper.connection.close()

        def subscribers():
            return server.value("SELECT ifnull(sum(subscribers), 0) FROM weir_collections WHERE sql LIKE '% <> -%'")

        with contextlib.suppress(AssertionError):
            harness.wait_until(lambda: subscribers() == 0)
        return [Count("copies kept all along = those that equal their queries", len(self.residents), equal),
                Count("a copy that was not read until now = its query", 1, int(awake)),
                Count("subscribers once all have left", 0, subscribers())]

    def summary(self):
        return "Subscribers made " + ", ".join(f"{count} {name}" for name, count
                                               in sorted(collections.Counter(self.events).items()))
