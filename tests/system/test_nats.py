"""NATS sources and sinks, core and JetStream, against nats-server."""

import json
import re
import signal

import brokers
import endpoints
import harness
import relay
from brokers import firsts, rows


class Core(brokers.BrokerTest):
    def test_wildcards_headers_queues_and_a_killed_broker(self):
        broker = brokers.Nats(self, jetstream=False)
        self.server.sql("CREATE STREAM shared (n LONG)")
        self.start_source(broker.url("sensors.*.temp"), "field.topic = 'topic', field.h = 'header.Unit'")
        self.start_without_a_thread_each([broker.url("jobs.>")] * 16, "queue = 'workers'", "shared")
        client = broker.client()
        client.publish("sensors.a.humidity", rows([1]))
        client.publish("sensors.a.temp", rows([2]), "Unit: K")
        client.publish("jobs.a.b", rows(range(200)))
        self.server.wait_for_rows("SELECT n, topic, h FROM t", [[2, "sensors.a.temp", "K"]])
        self.server.wait_for_rows("SELECT count(*), count(DISTINCT n) FROM shared", [[200, 200]])

        broker.kill()
        self.wait_for_fact("state", "retrying")
        broker.start()
        self.wait_for_fact("state", "running")
        broker.client().publish("sensors.b.temp", rows([3]))
        self.server.wait_for_rows("SELECT n FROM t", [[2], [3]])

    def test_a_sink_fills_in_subjects_and_gives_up_on_what_is_too_large(self):
        broker = brokers.Nats(self, "max_payload: 500", jetstream=False)
        client = broker.client().subscribe("to.>")
        self.create_sink(broker.url("to.{k}"), "header.From = 'weir'")
        self.server.ingest("out", [{"n": n, "k": k} for n, k in enumerate(["a", "a b\r\nPUB", "x" * 600, "b"])])
        messages = [client.next_message(), client.next_message()]
        self.assertEqual([(subject, json.loads(body)["n"]) for subject, _, body in messages],
                         [("to.a", 0), ("to.b", 3)])
        self.assertIn("From: weir", messages[0][1])
        self.wait_for_dead_letters("max_payload")
        self.wait_for_dead_letters("", 2)

    def test_what_cannot_be_kept_is_counted(self):
        broker = brokers.Nats(self, jetstream=False)
        self.start_source(broker.url("n"))
        self.start_source(broker.url("mark"), name="mark")
        writer, client = self.block_the_disk(), broker.client()
        for row in rows(range(45)):
            client.publish("n", [row + " " * 1000000])
        client.publish("mark", rows([-1]))
        self.wait_for_fact("bytes > 0", 1, "mark")
        writer.kill()
        self.wait_for_error("faster than they could be stored")
        lost = "SELECT sum(CAST(reason AS INT)) FROM weir_dead_letters"
        self.server.wait_for_rows(f"SELECT count(*) + ({lost}) FROM t WHERE n >= 0", [[45]])

    def test_a_frozen_broker_stalls_neither_queries_nor_a_drop(self):
        broker = brokers.Nats(self, jetstream=False)
        self.start_source(broker.url("n"))
        self.create_sink(broker.url("n"), "timeout = '100ms', retries = 0")
        broker.process.send_signal(signal.SIGSTOP)
        self.emit([1])
        self.wait_for_dead_letters("")
        self.server.sql("DROP SINK o; DROP SOURCE s")
        self.server.wait_for_rows("SELECT count(*) FROM weir_connectors", [[0]])
        broker.kill()


class PullLosingRelay(relay.Relay):
    """Sends the first pull to a subject that nobody hears, without its reply address."""

    lost = False

    def _receive(self, source):
        data = super()._receive(source)
        if not self.lost:
            data, self.lost = re.subn(rb"PUB \$JS.API.CONSUMER.MSG.NEXT\S+ \S+", b"PUB nowhere", data, count=1)
        return data


class JetStream(brokers.BrokerTest):
    def setUp(self):
        super().setUp()
        self.broker = brokers.Nats(self)
        self.client = self.broker.client()
        self.client.add_stream("events", "events.>")

    def restart_broker(self):
        self.broker.start()
        self.client = self.broker.client()

    def test_a_source_stores_each_message_once_when_weir_or_the_broker_is_killed(self):
        self.client.request("events.a", rows(range(6000)))
        self.client.request("events.other", rows([-1]))
        self.create_source(self.broker.url("events.a"))
        self.wait_for_number(0)
        self.server.restart(kill=True)
        self.wait_for_number(2500)
        self.broker.kill()
        self.wait_for_fact("state", "retrying")
        self.restart_broker()
        self.client.request("events.a", rows([6000]))
        self.wait_for_number(6000)
        self.assertEqual(self.numbers(), list(range(6001)))
        self.wait_for_fact("lag_rows", 0)
        self.wait_for_dead_letters("", 0)

    def test_a_source_asks_again_when_the_broker_drops_a_pull_without_a_word(self):
        link = PullLosingRelay(self, lambda: self.broker.port)
        self.client.request("events.a", rows(range(3)))
        self.create_source(f"nats://{harness.HOST}:{link.port}/events.a")
        self.wait_for_number(2)
        self.assertEqual((link.lost, link.accepted, self.numbers()), (1, 1, [0, 1, 2]))
        self.assertIsNone(self.server.value("SELECT last_error FROM weir_connectors"))

    def test_start_now_and_messages_that_the_stream_no_longer_has(self):
        self.client.request("events.a", rows([0]))
        self.start_source(self.broker.url("events.*"), "start = 'now'")
        self.client.request("events.a", rows([1]))
        self.wait_for_number(1)
        self.server.stop()
        self.client.request("events.a", rows([2, 3, 4]))
        self.client.api("STREAM.PURGE.events", keep=1)
        self.server.start()
        self.wait_for_dead_letters("no longer has messages 3 to 4")
        self.wait_for_number(4)

        self.server.stop()
        self.client.api("STREAM.DELETE.events")
        self.server.start()
        self.wait_for_error("no single JetStream stream")
        self.server.sql("PAUSE SOURCE s")
        self.client.add_stream("events", "events.>")
        self.client.request("events.a", rows(range(5, 15)))
        self.server.sql("RESUME SOURCE s")
        self.wait_for_dead_letters("not the one that was being read")
        self.wait_for_number(14)
        self.assertEqual(self.numbers(), [1, *range(4, 15)])

    def test_a_stream_that_holds_only_a_part_of_the_subject_is_passed_over(self):
        self.start_source(self.broker.url("*.a"))
        self.client.publish("events.a", rows([1]))
        self.client.publish("plain.a", rows([2]))
        self.server.wait_for_rows("SELECT n FROM t", [[1], [2]])

    def test_large_messages_take_several_pulls(self):
        self.client.request("events.a", [row + " " * 900000 for row in rows(range(12))])
        self.create_source(self.broker.url("events.a"))
        self.server.wait_for_rows("SELECT count(*), (SELECT last_error FROM weir_connectors) FROM t", [[12, None]])

    def test_a_sink_is_in_order_and_at_least_once_when_weir_or_the_broker_is_killed(self):
        self.create_sink(self.broker.url("events.{k}"))
        self.emit(range(3000))
        self.server.restart(kill=True)
        self.emit([3000])
        self.wait_for_fact("lag_rows", 0, "o")
        self.broker.kill()
        self.emit(range(3001, 3500))
        self.wait_for_error("cannot connect", "o")
        self.restart_broker()
        harness.wait_until(lambda: self.client.stream_state("events")["messages"] >= 3500)
        self.wait_for_fact("lag_rows", 0, "o")
        self.assertEqual(firsts(self.client.stream_numbers("events")), list(range(3500)))

    def test_a_shipment_that_is_tried_again_is_stored_once(self):
        self.create_sink(self.broker.url("events.a"), "timeout = '100ms'")
        self.emit([0])
        self.wait_for_fact("rows", 1, "o")
        self.broker.process.send_signal(signal.SIGSTOP)
        self.emit([1, 2])
        self.wait_for_fact("state", "retrying", "o")
        self.broker.process.send_signal(signal.SIGCONT)
        self.wait_for_fact("rows", 3, "o")
        self.assertEqual(self.client.stream_numbers("events"), [0, 1, 2])

    def test_a_sink_reports_what_no_stream_takes(self):
        self.client.add_stream("small", "small", max_msg_size=200)
        self.create_sink(self.broker.url("nowhere"), "jetstream = true, retries = 0")
        self.create_sink(self.broker.url("small"), name="large")
        self.emit([1], k="x" * 300)
        self.wait_for_dead_letters("no JetStream stream")
        self.wait_for_dead_letters("exceeds maximum")


class Access(brokers.BrokerTest):
    def test_tls_passwords_and_permissions(self):
        certificate = endpoints.certificate(self)
        rules = 'permissions: {publish: {deny: "secret"}, subscribe: {deny: "secret"}}'
        broker = brokers.Nats(self, f'tls {{cert_file: "{certificate.file}", key_file: "{certificate.key}"}}\n'
                                    f'authorization {{users: [{{user: ada, password: sesame, {rules}}}]}}', False)
        login = f"user = 'ada', password = 'sesame', ca = '{certificate.file}'"
        self.start_source(broker.url("n", "localhost"), login)
        self.create_sink(broker.url("n"), login)
        self.create_sink(broker.url("secret"), f"{login}, retries = 1", "denied")
        self.emit([1])
        self.wait_for_number(1)
        self.wait_for_dead_letters("Permissions Violation")

        elsewhere = endpoints.certificate(self, "DNS:elsewhere.invalid", "elsewhere")
        misnamed = brokers.Nats(self, f'tls {{cert_file: "{elsewhere.file}", key_file: "{elsewhere.key}"}}', False)
        for name, address, options, words in [
                ("wrong", broker.url("n"), login.replace("sesame", "guess"), "Authorization Violation"),
                ("barred", broker.url("secret"), login, "Permissions Violation"),
                ("unknown", broker.url("n"), f"ca = '{elsewhere.file}'", "SSL"),
                ("misnamed", misnamed.url("n"), f"ca = '{elsewhere.file}'", "mismatch")]:
            self.create_source(address, options, name)
            self.wait_for_error(words, name)
            self.server.sql(f"DROP SOURCE {name}")
        self.assertNotIn("sesame", self.server.stderr)

    def test_bad_definitions(self):
        source = f"CREATE SOURCE s FROM 'nats://{self.dead_address}"
        sink = f"CREATE SINK o FROM out TO 'nats://{self.dead_address}"
        self.assert_refused([
            (f"{source}/a..b' INTO t", "cannot be a NATS subject"),
            (f"{source}/a.>.b' INTO t", "cannot be a NATS subject"),
            (f"{source}/a%20b' INTO t", "cannot be a NATS subject"),
            (f"{source},{self.dead_address}/a' INTO t", "takes one host"),
            (f"{source}/a' INTO t WITH (queue = 'a b')", "one word"),
            (f"{source}/a' INTO t WITH (queue = 'a', jetstream = true)", "does not go with"),
            (f"{source}/a' INTO t WITH (start = 'later')", "'beginning' or 'now'"),
            (f"{sink}/a.*'", "subject to send to")])
