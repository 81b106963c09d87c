"""Each connector of tests/fixtures/format-1-connectors.sql goes on from what it stored."""

import ctypes
import datetime
import re
import sqlite3

import brokers
import endpoints
import harness
from test_format import load_fixture

XXHASH = ctypes.CDLL("libxxhash.so.0")
XXHASH.XXH3_64bits.restype = ctypes.c_uint64
HASHED = rb"[0-9a-f]{16}"


def hash_of(text):
    return XXHASH.XXH3_64bits(text.encode(), ctypes.c_size_t(len(text)))


class Format1Connectors(harness.SystemTest):
    def setUp(self):
        super().setUp()
        load_fixture(self.folder / "weir.db", "format-1-connectors.sql")
        self.file = sqlite3.connect(self.folder / "weir.db", isolation_level=None)
        self.addCleanup(self.file.close)

    def edit_state(self, name, pattern, replacement):
        """In the connector's keys and values, each seen as KEY=VALUE."""
        [[connector]] = self.file.execute("SELECT id FROM weir_connector_definitions WHERE name = ?", [name])
        for key, value in self.file.execute("SELECT key, value FROM weir_connector_states WHERE connector = ?",
                                            [connector]).fetchall():
            if re.search(pattern, key + b"=" + value):
                self.file.execute("UPDATE weir_connector_states SET key = ?, value = ? WHERE connector = ? AND key = ?",
                                  [*re.sub(pattern, replacement, key + b"=" + value).split(b"=", 1), connector, key])

    def move(self, name, address):
        """Makes it seem that the other side always had this address. Each hash of it is stored XORed with others."""
        [[text]] = self.file.execute("SELECT text FROM weir_connector_definitions WHERE name = ?", [name])
        old = re.search(r"'(\w+://.*?)'", text)[1]
        self.file.execute("UPDATE weir_connector_definitions SET text = ? WHERE name = ?",
                          [text.replace(old, address), name])
        self.edit_state(name, rb"^(address=|t:tail:|t:answer=%s\n)(%s)" % (HASHED, HASHED),
                        lambda found: b"%s%016x" % (found[1], int(found[2], 16) ^ hash_of(old) ^ hash_of(address)))

    def go_on(self, sql):
        self.file.close()
        self.server = self.start_server("--files", self.folder)
        self.server.sql(sql)

    def assert_source_adds_just_the_second_row(self, name):
        self.go_on(f"RESUME SOURCE {name}")
        self.server.wait_for_rows(f"SELECT n FROM {name}_in", [[1], [2]])
        self.assertEqual(self.server.rows("SELECT reason FROM weir_dead_letters WHERE origin = ?", [name]), [])

    def test_polling(self):
        feed = endpoints.Http(self, lambda request: [{"n": 1 if len(feed.requests) < 2 else 2}])
        self.move("poll", feed.url + "/feed")
        self.assert_source_adds_just_the_second_row("poll")
        self.assertEqual(feed.requests[0].headers["If-None-Match"], '"one"')

    def test_a_folder(self):
        self.write_file("inbox/a.csv", "n\n1\n2\n")
        self.assert_source_adds_just_the_second_row("folder")

    def test_a_simulator(self):
        self.go_on("CREATE OR REPLACE SOURCE sim FROM 'sim://sensors' INTO sim_in WITH (rows = 3, rate = 'max');"
                   "RESUME SOURCE sim")
        harness.wait_until(lambda: self.server.value("SELECT count(*) > 2 FROM sim_in"), "a new row")
        self.server.stop()
        self.assertEqual(self.server.file_rows("SELECT count(*) FROM sim_in"), [[3]])

    def test_another_weir(self):
        other = self.start_server(file="other.db")
        other.sql("CREATE STREAM t (ts TIMESTAMP, n LONG); CREATE TABLE k (n INTEGER PRIMARY KEY)")
        other.sql("INSERT INTO t VALUES ('2024-01-02', 1), ('2024-01-03', 2); INSERT INTO k VALUES (2), (3)")
        self.move("tail", f"weir://{other.address}/t")
        self.move("mirror", f"weir://{other.address}/k")
        self.assert_source_adds_just_the_second_row("tail")
        self.server.sql("RESUME SOURCE mirror")
        self.server.wait_for_rows("SELECT n FROM mirror_in", [[2], [3]])

    def test_nats(self):
        broker = brokers.Nats(self)
        client = broker.client()
        client.add_stream("N", "n")
        client.request("n", brokers.rows([1, 2]))
        second, _, decimals = client.api("STREAM.MSG.GET.N", seq=1)["message"]["time"].rstrip("Z").partition(".")
        stamp = b"%d%s" % (datetime.datetime.fromisoformat(second + "Z").timestamp(), decimals.ljust(9, "0").encode())
        self.move("nats", broker.url("n"))
        self.edit_state("nats", rb"(?<=nats/position=1 )\d+", stamp)
        self.assert_source_adds_just_the_second_row("nats")

    def test_kafka(self):
        kafka = brokers.Kafka(self)
        self.move("kafka", kafka.add_topic("n", 1))
        kafka.publish("n", brokers.rows([1, 2]))
        cluster = kafka.consumer().list_topics("n", harness.PATIENCE_S).cluster_id
        self.edit_state("kafka", rb"(?<=kafka/)mockCluster\w+", cluster.encode())
        self.assert_source_adds_just_the_second_row("kafka")

    def test_mqtt(self):
        broker = brokers.Mosquitto(self)
        [[session]] = self.file.execute("SELECT value FROM weir_connector_states WHERE key = ?", [b"t:mqtt/client"])
        broker.client(session.decode()).subscribe("n").paho.disconnect()
        broker.client().publish("n", brokers.rows([2]))
        self.move("mqtt", broker.url("n"))
        self.edit_state("mqtt", rb"(?<=mqtt/session/127.0.0.1:)\d+", b"%d" % broker.port)
        self.assert_source_adds_just_the_second_row("mqtt")

    def assert_sink_sends(self, name, sql, member, expected):
        hook = endpoints.Http(self)
        self.move(name, hook.url)
        self.go_on(f"{sql}; RESUME SINK {name}")
        harness.wait_until(lambda: len(hook.rows) >= len(expected), "the rows")
        self.assertEqual([member(row) for row in hook.rows], expected)

    def test_a_sink_sends_what_waited_but_for_history(self):
        self.assert_sink_sends("rows", "INSERT INTO events (n) VALUES (3)", lambda row: row["n"], [2, 3])

    def test_a_sink_sends_the_dead_letter_that_it_was_asked_to(self):
        self.assert_sink_sends("retried", "SELECT 1", lambda row: row["n"], [1, 2])

    def test_a_sink_sends_its_outbox_and_then_the_difference_from_its_copy(self):
        self.assert_sink_sends("changes", "DELETE FROM stock WHERE id IN (1, 3)", lambda row: (row["op"], row["n"]),
                               [("insert", 30), ("delete", 10), ("delete", 30)])

    def test_a_flow_asks_its_model_again(self):
        self.move("twice", endpoints.Http(self, lambda request: [{"m": row["n"] * 2} for row in request.json]).url)
        self.go_on("RESUME MODEL twice; RESUME FLOW calls")
        self.server.wait_for_rows("SELECT n, m FROM doubled", [[100, 200]])
