"""The soak's connectors, and changes of definitions.

    polled feed --> orders --> model --> fees --> sink --> HTTP, which fails now and then
    webhook --> payments, joined with orders
    orders --> sink --> each broker --> source --> a copy of orders
    accounts --> sink of changes --> HTTP
"""

import itertools
import time

import brokers
import endpoints
import harness
from soak_crew import Count, Job

ORDERS_PER_POLL = 20
FAILING_SHARE = 0.02
HOPS = 4
SCHEMA = """
CREATE STREAM orders (id LONG) WITH (keep_rows = {kept}, watermark = '20s');
CREATE STREAM payments (id LONG) WITH (keep_rows = {kept}, watermark = '20s');
CREATE STREAM fees (ts TIMESTAMP, id LONG, fee LONG) WITH (keep_rows = {kept}, watermark = 'manual');
CREATE MODEL fee AT '{model}' INPUT (id LONG) OUTPUT (fee LONG) WITH (retry_delay = '20ms');
CREATE FLOW charge AS FROM orders |> CALL fee |> INTO fees;
CREATE FLOW settle AS FROM orders AS o |> LEFT JOIN payments AS p ON p.id = o.id WITHIN '30s'
    |> SELECT p.id AS paid |> AGGREGATE count(*) AS n, count(paid) AS paid WINDOW LANDMARK |> INTO settled;
CREATE FLOW in_sessions AS FROM orders |> AGGREGATE count(*) AS n GROUP BY id / 50 AS visit WINDOW SESSION '1s'
    |> AGGREGATE sum(n) AS n WINDOW LANDMARK |> INTO session_total;
CREATE FLOW in_hops AS FROM orders |> REORDER |> AGGREGATE count(DISTINCT id) AS n WINDOW HOP '{hops}s' EVERY '1s'
    |> AGGREGATE sum(n) AS n WINDOW LANDMARK |> INTO hop_total;
CREATE SINK bills FROM fees TO '{bills}' WITH (retry_delay = '20ms', start = 'beginning');
CREATE SINK balances FROM (SELECT id, balance FROM accounts) TO '{balances}'
    WITH (retry_delay = '20ms', start = 'beginning');
CREATE SOURCE hook FROM 'http://{host}:0/' INTO payments WITH (listen = true)"""
# A sink may repeat a batch, so the flow counts each id once.
RELAY = """
CREATE STREAM by_{name} (ts TIMESTAMP, id LONG) WITH (keep_rows = {kept}, watermark = '20s');
CREATE FLOW count_{name} AS FROM by_{name} |> DEDUPLICATE BY id WITHIN '1s'
    |> AGGREGATE count(*) AS n WINDOW LANDMARK |> INTO {name}_total;
CREATE SINK to_{name} FROM orders TO '{address}';
CREATE SOURCE from_{name} FROM '{address}' INTO by_{name}"""
PASSING = """
CREATE STREAM passing_{n} (ts TIMESTAMP, id LONG) WITH (watermark = 'manual');
CREATE FLOW passing_{n} AS FROM orders |> WHERE id % 10 = {n} % 10 |> INTO passing_{n};
CREATE SINK passing_{n} FROM passing_{n} TO '{address}/{n}'"""
PAUSED = ["FLOW make_candles", "FLOW settle", "FLOW charge", "MODEL fee", "SINK bills", "SINK balances",
          "SINK to_mqtt", "SINK to_nats", "SINK to_kafka", "SOURCE from_mqtt", "SOURCE from_nats", "SOURCE from_kafka"]


class Forgetful(endpoints.Http):
    """Keeps no requests, and answers a share of them with 503 or by hanging up."""

    def __init__(self, plan, answer, failing_share=FAILING_SHARE):
        chance = plan.new_chance()

        def answer_or_fail(request):
            self.requests.clear()
            self.accepted.clear()
            return chance.choice([endpoints.Reply(503), None]) if chance.random() < failing_share else answer(request)

        super().__init__(plan.server.test, answer_or_fail)


class Connectors:
    def __init__(self, plan):
        self.plan, self.server = plan, plan.server
        self.feeding = True
        self.orders = self.payments = self.billed = 0
        self.balances = {}
        self.pauses, self.passing = itertools.cycle(PAUSED), itertools.count()
        kept = plan.keep_s * 50
        model = Forgetful(plan, lambda request: [{"fee": 3 * row["id"]} for row in request.json])
        self.server.sql(SCHEMA.format(kept=kept, hops=HOPS, host=harness.HOST, model=model.url,
                                      bills=Forgetful(plan, self.take_bills).url,
                                      balances=Forgetful(plan, self.take_balances).url))
        self.relays = self.start_brokers()
        for name, address in self.relays.items():
            self.server.sql(RELAY.format(name=name, address=address, kept=kept))
        self.server.wait_for_rows("SELECT name FROM weir_connectors WHERE kind = 'source' AND state <> 'running'", [])
        self.hook_port = self.server.value("SELECT port FROM weir_connectors WHERE name = 'hook'")
        self.drain = Forgetful(plan, lambda request: endpoints.Reply())
        feed = Forgetful(plan, self.give_orders, failing_share=0)
        self.server.sql(f"CREATE SOURCE feed FROM '{feed.url}' INTO orders WITH (every = '400ms')")

    def start_brokers(self):
        test = self.server.test
        nats = brokers.Nats(test)
        nats.client().add_stream("ORDERS", "orders", max_msgs=50_000)
        return {"mqtt": brokers.Mosquitto(test).url("orders"), "nats": nats.url("orders"),
                "kafka": brokers.Kafka(test).add_topic("orders", 1)}

    def give_orders(self, request):
        """Once the load has ended, the last answer is repeated, which adds nothing."""
        self.orders += ORDERS_PER_POLL if self.feeding else 0
        return [{"id": number} for number in range(self.orders - ORDERS_PER_POLL, self.orders)]

    def take_bills(self, request):
        """A repeat is passed over. The count stops for good at a gap or a wrong fee."""
        for row in request.json:
            self.billed += (row["id"], row["fee"]) == (self.billed, 3 * self.billed)
        return endpoints.Reply()

    def take_balances(self, request):
        self.balances.update((row["id"], row["balance"]) for row in request.json)
        return endpoints.Reply()

    def jobs(self):
        return [Job(0.5, self.pay), Job(self.plan.rare_s / 2, self.pause), Job(self.plan.rare_s, self.define_and_drop)]

    def pay(self, rest):
        """For every second order."""
        if not (ids := range(2 * self.payments, self.orders, 2)):
            return
        with self.plan.visit() as server:
            server.http_port = self.hook_port
            reply = server.http("POST", "/", harness.json_lines({"id": number} for number in ids))
        assert reply.status == 200, reply.body
        self.payments += len(ids)

    def pause(self, rest):
        part = next(self.pauses)
        self.server.sql(f"PAUSE {part}")
        rest(self.plan.rare_s / 4)
        self.server.sql(f"RESUME {part}")

    def define_and_drop(self, rest):
        n = next(self.passing)
        self.server.sql(PASSING.format(n=n, address=self.drain.url))
        rest(self.plan.rare_s / 2)
        self.server.sql(f"DROP SINK passing_{n}; DROP FLOW passing_{n}; DROP STREAM passing_{n}")

    def finish(self):
        """Ends the feed, and then the last windows and joins."""
        self.feeding = False
        harness.wait_until(lambda: self.plan.ever_stored("orders") == self.orders, "the last orders")
        later = time.strftime("%F %T", time.gmtime(time.time() + 60))
        self.server.sql(f"ADVANCE STREAM orders TO '{later}'; ADVANCE STREAM payments TO '{later}'")

    def counts(self):
        def total(table, column="n"):
            return self.server.value(f"SELECT sum({column}) FROM {table}")

        accounts = self.server.rows("SELECT id, balance FROM accounts")
        return [
            Count("orders polled = stored + dropped", self.orders, self.plan.ever_stored("orders")),
            Count("payments posted = stored + dropped", self.payments, self.plan.ever_stored("payments")),
            Count("orders = results of the left join", self.orders, total("settled")),
            Count("payments = matches of the left join", self.payments, total("settled", "paid")),
            Count("orders = those in sessions", self.orders, total("session_total")),
            Count(f"{HOPS} times the orders = those in hopping windows", HOPS * self.orders, total("hop_total")),
            Count("orders = the model's answers, stored + dropped", self.orders, self.plan.ever_stored("fees")),
            Count("orders = fees that the sink delivered, right and in order", self.orders, self.billed),
            *(Count(f"orders = those back from {name}", self.orders, total(f"{name}_total")) for name in self.relays),
            Count("accounts = those that the sink of changes has right", len(accounts),
                  sum(self.balances.get(account) == balance for account, balance in accounts)),
        ]
