"""Kafka sources and sinks, against librdkafka's mock cluster."""

import json

import confluent_kafka

import brokers
import harness
from brokers import firsts, rows


def numbers_of(messages):
    return [json.loads(message.value())["n"] for message in messages]


class Kafka(brokers.BrokerTest):
    def setUp(self):
        super().setUp()
        self.kafka = brokers.Kafka(self)

    def test_a_source_stores_each_message_once_when_weir_is_killed_or_the_broker_is_down(self):
        address = self.kafka.add_topic("events", 3)
        self.kafka.publish("events", rows(range(3000)), partitions=3, key="key", headers={"unit": "K"})
        self.create_source(address, "field.topic = 'topic', field.k = 'key', field.h = 'header.unit'")
        self.wait_for_number(0)
        self.server.restart(kill=True)
        self.wait_for_number(1500)
        self.kafka.mock("broker_set_down", 1)
        self.wait_for_error("no Kafka broker answers")
        self.kafka.mock("broker_set_up", 1)
        self.kafka.publish("events", rows(range(3000, 3003)), partitions=3)
        self.server.wait_for_rows("SELECT count(*) FROM t WHERE n >= 3000", [[3]])
        numbers = self.numbers()
        for partition in range(3):
            self.assertEqual([n for n in numbers if n % 3 == partition], list(range(partition, 3003, 3)))
        self.assertEqual(self.server.rows("SELECT topic, k, h FROM t WHERE n = 0"), [["events", "key", "K"]])
        self.wait_for_fact("lag_rows", 0)

    def test_start_now_a_group_and_two_sources_of_one_topic(self):
        address = self.kafka.add_topic("events", 1)
        self.kafka.publish("events", rows([0, 1, 2]))
        group, place = self.kafka.consumer("team"), confluent_kafka.TopicPartition
        group.commit(offsets=[place("events", 0, 2)], asynchronous=False)
        self.server.sql("CREATE STREAM whole (n LONG); CREATE STREAM grouped (n LONG)")
        self.start_source(address, "start = 'now'")
        self.start_source(address, name="all_of_it", into="whole")
        self.start_source(address, "group = 'team'", "member", "grouped")
        self.kafka.publish("events", [*rows([3]), None, *rows([4])])
        harness.wait_until(lambda: group.committed([place("events", 0)], harness.PATIENCE_S)[0].offset == 6)
        self.server.wait_for_rows("SELECT n FROM t", [[3], [4]])
        self.server.wait_for_rows("SELECT n FROM whole", [[0], [1], [2], [3], [4]])
        self.server.wait_for_rows("SELECT n FROM grouped", [[2], [3], [4]])
        self.wait_for_dead_letters("", 0)

    def test_an_offset_that_is_gone_is_reported(self):
        address = self.kafka.add_topic("events", 1)
        self.kafka.publish("events", rows([0]))
        self.create_source(address)
        self.wait_for_number(0)
        self.server.stop()
        self.kafka.publish("events", [json.dumps({"n": n}) + " " * 900000 for n in range(1, 10)])
        self.server.start()
        self.wait_for_dead_letters("no longer has offset 1,")
        self.wait_for_number(9)
        self.assertEqual(self.numbers(), [0, 5, 6, 7, 8, 9])

    def test_sources_of_one_cluster_share_their_threads(self):
        addresses = [self.kafka.add_topic(f"topic{i}", 1) for i in range(16)]
        self.start_without_a_thread_each(addresses)
        self.kafka.publish("topic15", rows([1]))
        self.wait_for_number(1)

    def test_a_sink_is_in_order_and_at_least_once_when_weir_is_killed_or_the_broker_is_down(self):
        self.create_sink(self.kafka.add_topic("events", 3))
        self.server.sql(f"CREATE SINK idle FROM t TO '{self.kafka.add_topic('rare', 1)}' WITH (retries = 0)")
        self.emit(range(3000))
        self.server.restart(kill=True)
        self.emit([3000])
        self.server.ingest("t", [{"n": 1}])
        self.wait_for_fact("rows", 1, "idle")
        self.wait_for_fact("lag_rows", 0, "o")
        self.kafka.mock("broker_set_down", 1)
        self.emit(range(3001, 3500))
        self.wait_for_error("no Kafka broker answers", "o")
        self.kafka.mock("broker_set_up", 1)
        messages = self.kafka.read_until("events", 3, lambda messages: 3499 in numbers_of(messages[-1:]))
        self.assertEqual(firsts(numbers_of(messages)), list(range(3500)))
        self.assertEqual(len({message.partition() for message in messages}), 1)
        self.server.ingest("t", [{"n": 2}])
        self.wait_for_fact("rows", 2, "idle")
        self.wait_for_dead_letters("", 0)

    def test_a_sink_sends_keys_and_headers_and_gives_up_on_what_is_refused(self):
        address = self.kafka.add_topic("to-a", 3).replace("to-a", "to-{k}")
        self.create_sink(address, "key = 'n', header.from = 'weir'")
        self.kafka.mock("push_request_errors", self.kafka.PRODUCE, 1, confluent_kafka.KafkaError.MSG_SIZE_TOO_LARGE)
        self.emit([-1])
        self.wait_for_dead_letters("too large")
        self.emit([-2], k="é")
        self.wait_for_dead_letters("cannot be a Kafka topic")
        self.emit(range(30))
        messages = self.kafka.read_until("to-a", 3, lambda messages: len(messages) == 30)
        self.assertEqual([int(message.key()) for message in messages], numbers_of(messages))
        self.assertEqual(len({message.partition() for message in messages}), 3)
        self.assertEqual(messages[0].headers(), [("from", b"weir")])

    def test_what_cannot_work_is_reported(self):
        address = self.kafka.add_topic("events", 1)
        self.kafka.mock("topic_set_error", b"events", confluent_kafka.KafkaError.TOPIC_AUTHORIZATION_FAILED)
        for name, options, words in [("barred", "", "authorization failed"),
                                     ("login", "user = 'ada', password = 'sesame', sasl = 'scram-sha-256'", "SASL"),
                                     ("unread", "ca = 'none.pem'", "ssl.ca.location")]:
            self.create_source(address, options, name)
            self.wait_for_error(words, name)
        self.assertNotIn("sesame", self.server.stderr + str(self.server.rows("SELECT * FROM weir_connectors")))
        source = f"CREATE SOURCE s FROM 'kafka://{self.dead_address}"
        self.assert_refused([
            (f"{source}/a/b' INTO t", "cannot be a Kafka topic"),
            (f"{source}/a' INTO t WITH (user = 'ada')", "needs both"),
            (f"{source}/a' INTO t WITH (sasl = 'gssapi')", "scram-sha-256"),
            (f"{source}/a' INTO t WITH (tls = false, ca = 'ca.pem')", "no use")])
