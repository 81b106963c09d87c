"""MQTT sources and sinks, against mosquitto."""

import json
import socket
import subprocess
from pathlib import Path

import brokers
import endpoints
import harness
from brokers import firsts, rows


class Sources(brokers.BrokerTest):
    def test_wildcards_headers_and_a_session_that_outlasts_weir(self):
        broker = brokers.Mosquitto(self)
        client = broker.client()
        client.publish("sensors/old/temp", rows([0]), retain=True)
        self.server.sql("CREATE STREAM older (n LONG)")
        self.start_source(broker.url("sensors/+/temp", "localhost"),
                          "field.topic = 'topic[1]', field.h = 'header.unit'")
        self.start_source(broker.url("sensors/#"), "version = '3.1.1'", name="s3", into="older")
        client.publish("sensors/a/humidity", rows([1]))
        client.publish("sensors/a/temp", rows([2]), headers=[("other", "x"), ("unit", "K")])
        self.server.wait_for_rows("SELECT n, topic, h FROM t", [[0, "old", None], [2, "a", "K"]])
        self.wait_for_number(2, "older")

        self.server.stop()
        client.publish("sensors/b/temp", rows([3]))
        self.server.start()
        self.wait_for_fact("state", "running")
        self.wait_for_fact("state", "running", "s3")
        client.publish("sensors/b/temp", rows([4]))
        self.server.wait_for_rows("SELECT n FROM t", [[0], [2], [3], [4]])
        self.server.wait_for_rows("SELECT n FROM older", [[0], [1], [2], [3], [4]])

    def test_no_message_is_lost_when_weir_or_the_broker_is_killed(self):
        broker = brokers.Mosquitto(self)
        self.start_source(broker.url("n"))
        self.server.stop()
        broker.client().publish("n", rows(range(3000)))
        broker.save()
        self.server.start()
        self.wait_for_number(0)
        self.server.restart(kill=True)
        self.wait_for_number(1000)
        broker.kill()
        self.wait_for_fact("state", "retrying")
        broker.start()
        broker.client().publish("n", rows([3000]))
        self.wait_for_number(3000)
        self.assertEqual(firsts(self.numbers()), list(range(3001)))

    def test_a_pause_or_a_stop_in_mid_stream_repeats_nothing(self):
        broker = brokers.Mosquitto(self)
        self.start_source(broker.url("n"))
        self.server.stop()
        broker.client().publish("n", rows(range(3500)))
        self.server.start()
        self.wait_for_number(0)
        self.server.sql("PAUSE SOURCE s")
        self.server.sql("RESUME SOURCE s")
        self.wait_for_number(1000)
        self.server.restart()
        self.wait_for_number(3499)
        self.assertEqual(self.numbers(), list(range(3500)))

    def test_a_message_is_not_acknowledged_before_it_is_stored(self):
        broker = brokers.Mosquitto(self)
        self.start_source(broker.url("n"))
        self.block_the_disk()
        broker.client().publish("n", rows([1]))
        self.wait_for_fact("(bytes > 0)", 1)
        self.server.restart(kill=True)
        self.server.wait_for_rows("SELECT n FROM t", [[1]])

    def test_a_lost_session_is_reported(self):
        broker = brokers.Mosquitto(self)
        self.start_source(broker.url("n"))
        broker.kill()
        broker.start()
        self.wait_for_dead_letters("has lost this source")
        self.wait_for_fact("state", "running")
        broker.client().publish("n", rows([1]))
        self.wait_for_number(1)

    def test_two_databases_do_not_share_a_session_and_sources_take_no_threads(self):
        broker = brokers.Mosquitto(self)
        other = self.start_server(file="other.db")
        other.sql(f"CREATE STREAM t (n LONG); CREATE SOURCE first FROM '{broker.url('n')}' INTO t")
        self.start_without_a_thread_each([broker.url("n")] * 16)
        other.wait_for_rows("SELECT state FROM weir_connectors", [["running"]])
        broker.client().publish("n", rows([1]))
        self.server.wait_for_rows("SELECT count(*) FROM t", [[16]])
        other.wait_for_rows("SELECT n FROM t", [[1]])
        self.wait_for_fact("last_error", None, "first")

    def test_a_broker_without_mqtt_5_is_asked_again_in_3_1_1(self):
        old = self.enterContext(socket.create_server((harness.HOST, 0)))
        old.settimeout(harness.PATIENCE_S)
        self.server.spawn("sql", f"CREATE SOURCE s FROM 'mqtt://{harness.HOST}:{old.getsockname()[1]}/n' INTO t")
        for version in (5, 4):
            peer = self.enterContext(old.accept()[0])
            self.assertIn(b"\0\4MQTT" + bytes([version]), peer.recv(100))
            peer.sendall(b"\x20\2\0\1")  # CONNACK: unacceptable protocol version


class Sinks(brokers.BrokerTest):
    def test_in_order_and_at_least_once_when_weir_or_the_broker_is_killed(self):
        broker = brokers.Mosquitto(self)
        client = broker.client(name="reader").subscribe("n")
        broker.save()
        self.create_sink(broker.url("n"))
        self.emit(range(1000))
        self.server.restart(kill=True)
        self.emit([1000])
        self.assertEqual(firsts(client.numbers_through(1000)), list(range(1001)))
        broker.kill()
        self.emit(range(1001, 1500))
        self.wait_for_error("cannot connect", "o")
        broker.start()
        numbers = broker.client(name="reader").numbers_through(1499)
        self.assertEqual([n for n in firsts(numbers) if n > 1000], list(range(1001, 1500)))

    def test_topics_from_rows_headers_retain_and_the_size_limit(self):
        broker = brokers.Mosquitto(self, "allow_anonymous true\nmax_packet_size 500")
        client = broker.client().subscribe("#")
        self.create_sink(broker.url("to/{k}"), "header.from = 'weir', retain = true")
        self.server.ingest("out", [{"n": n, "k": k} for n, k in enumerate(["a", "#", "x" * 600, "b"])])
        self.assertEqual(firsts(client.numbers_through(3)), [0, 3])
        self.assertEqual(firsts(message.topic for message in client.messages), ["to/a", "to/b"])
        self.assertEqual(client.messages[0].properties.UserProperty, [("from", "weir")])
        self.wait_for_dead_letters("", 2)
        self.assertEqual(broker.client().subscribe("to/a").numbers_through(0), [0])


class Access(brokers.BrokerTest):
    def test_tls_and_passwords(self):
        certificate = endpoints.certificate(self)
        passwords = self.write_file("passwords", "ada:sesame\n")
        subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
        broker = brokers.Mosquitto(self, f"password_file {passwords}", certificate)
        login = f"user = 'ada', password = 'sesame', ca = '{certificate.file}'"
        self.start_source(broker.url("n", "localhost"), login)
        self.create_sink(broker.url("n"), login)
        self.emit(range(300), k="x" * 100)
        self.wait_for_number(299)
        self.assertEqual(self.numbers(), list(range(300)))

        elsewhere = endpoints.certificate(self, "DNS:elsewhere.invalid", "elsewhere")
        for name, address, options, words in [
                ("wrong", broker.url("n"), login.replace("sesame", "guess"), "refused the login"),
                ("unknown", broker.url("n"), f"ca = '{elsewhere.file}'", "not trusted"),
                ("misnamed", brokers.Mosquitto(self, tls=elsewhere).url("n", "localhost"), f"ca = '{elsewhere.file}'",
                 "hostname mismatch"),
                ("unread", broker.url("n"), "ca = 'none.pem'", "not the path of a file"),
                ("dead", f"mqtts://{self.dead_address}/n", login, "cannot connect")]:
            self.create_source(address, options, name)
            self.wait_for_error(words, name)
            self.server.sql(f"DROP SOURCE {name}")
        self.assertNotIn("sesame", self.server.stderr)

    def test_a_refused_subscription_and_a_refused_message_are_reported(self):
        denied = {"subscribe": False, "publishClientSend": False}
        rules = self.write_file("rules.json", json.dumps({"defaultACLAccess": denied}))
        [plugin] = Path("/usr/lib").glob("*/mosquitto_dynamic_security.so")
        broker = brokers.Mosquitto(self, f"allow_anonymous true\nplugin {plugin}\nplugin_opt_config_file {rules}")
        self.create_source(broker.url("n"))
        self.wait_for_error("refused the subscription")
        self.create_sink(broker.url("n"), "retries = 0")
        self.emit([1])
        self.wait_for_dead_letters("Not authorized")

    def test_bad_definitions(self):
        source = f"CREATE SOURCE s FROM 'mqtt://{self.dead_address}"
        sink = f"CREATE SINK o FROM out TO 'mqtt://{self.dead_address}"
        self.assert_refused([
            (f"{source}' INTO t", "needs a host and a topic"),
            (f"{source}/a/#/b' INTO t", "cannot be an MQTT topic"),
            (f"{source}/a?qos=0' INTO t", "takes no query"),
            (f"{source}/a' INTO t WITH (qos = 2)", "use qos = 1"),
            (f"{source}/a' INTO t WITH (version = 4)", "3.1.1"),
            (f"{source}/a' INTO t WITH (ca = 'ca.pem')", "mqtts"),
            (f"{sink}/a/+'", "topic to send to"),
            (f"{sink}/a' WITH (header.a = 'b\nc')", "no header may")])
