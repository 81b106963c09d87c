"""Message brokers on loopback, which end with their test: Debian's mosquitto and nats-server, and librdkafka's mock
cluster. Each keeps its port and its data when it is killed and started again."""

import ctypes
import getpass
import json
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import confluent_kafka
import paho.mqtt.client
import paho.mqtt.properties

import harness

QUICK = "retry_delay = '20ms'"


def rows(numbers):
    return [json.dumps({"n": n}) for n in numbers]


def firsts(values):
    """Each value where it first occurs: what "in order, at least once" says something about."""
    return list(dict.fromkeys(values))


class BrokerTest(harness.ServerTest):
    """Its sources fill the stream `t`, and its sinks drain the stream `out`."""

    def setUp(self):
        super().setUp()
        self.server.sql("CREATE STREAM t (n LONG, topic TEXT, k TEXT, h TEXT); CREATE STREAM out (n LONG, k TEXT)")

    def environment(self, server=None, extra=None):
        """Reading the system's certificates for each connection would take most of the time."""
        return super().environment(server, {"SSL_CERT_FILE": "/dev/null", **(extra or {})})

    def create_source(self, address, options="", name="s", into="t"):
        self.server.sql(f"CREATE SOURCE {name} FROM '{address}' INTO {into} WITH ({QUICK}{options and ', '}{options})")

    def start_source(self, address, options="", name="s", into="t"):
        self.create_source(address, options, name, into)
        self.wait_for_fact("state", "running", name)

    def create_sink(self, address, options="", name="o"):
        self.server.sql(f"CREATE SINK {name} FROM out TO '{address}' WITH ({QUICK}{options and ', '}{options})")

    def emit(self, numbers, k="a"):
        self.server.ingest("out", [{"n": n, "k": k} for n in numbers])

    def numbers(self, stream="t"):
        return [n for [n] in self.server.rows(f"SELECT n FROM {stream} ORDER BY rowid")]

    def wait_for_number(self, n, stream="t"):
        harness.wait_until(lambda: self.server.value(f"SELECT count(*) FROM {stream} WHERE n = {n}"), f"row {n}")

    def wait_for_fact(self, column, value, name="s"):
        try:
            self.server.wait_for_rows(f"SELECT {column} FROM weir_connectors WHERE name = '{name}'", [[value]])
        except AssertionError as error:
            raise AssertionError(self.server.sql("SELECT * FROM weir_connectors")) from error

    def wait_for_error(self, words, name="s"):
        self.wait_for_fact(f"(last_error LIKE '%{words}%')", 1, name)

    def wait_for_dead_letters(self, words, count=1):
        self.server.wait_for_rows(f"SELECT count(*) FROM weir_dead_letters WHERE reason LIKE '%{words}%'", [[count]])

    def block_the_disk(self):
        """Until the server is killed, or the process that this returns."""
        writer = self.server.spawn("sql", f"INSERT INTO out (n) SELECT max(n) FROM {harness.numbers(10 ** 12)}")
        harness.wait_until(lambda: self.server.post_sql("DELETE FROM out", timeout="100ms").status != 200)
        return writer

    def assert_refused(self, cases):
        for statement, words in cases:
            with self.subTest(statement):
                self.assert_error(self.server.sql_error(statement), "invalid", words)

    def start_without_a_thread_each(self, addresses, options="", into="t"):
        def count_threads():
            return len(list(Path(f"/proc/{self.server.process.pid}/task").iterdir()))
        self.start_source(addresses[0], options, "first", into)
        before = count_threads()
        for index, address in enumerate(addresses[1:]):
            self.start_source(address, options, f"s{index}", into)
        self.assertLess(count_threads() - before, len(addresses) / 2)


def find_program(name):
    return shutil.which(name) or f"/usr/sbin/{name}"


class Daemon:
    scheme = ""

    def __init__(self, test):
        self.test = test
        self.folder = Path(tempfile.mkdtemp(dir=test.folder))
        with socket.create_server((harness.HOST, 0)) as free:
            self.port = free.getsockname()[1]

    def run(self, program, configuration):
        self.program = find_program(program)
        (self.folder / "conf").write_text(configuration)
        self.start()

    def start(self):
        self.process = self.test.spawn("-c", self.folder / "conf", program=self.program, stdout=subprocess.DEVNULL,
                                       stderr=subprocess.DEVNULL)
        harness.wait_until(self.listens, self.program)

    def listens(self):
        assert self.process.poll() is None, f"{self.program} has ended"
        with socket.socket() as probe:
            return probe.connect_ex((harness.HOST, self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def url(self, topic, host=harness.HOST):
        return f"{self.scheme}://{host}:{self.port}/{topic}"


class Mosquitto(Daemon):
    def __init__(self, test, settings="allow_anonymous true", tls=None):
        super().__init__(test)
        self.scheme = "mqtts" if tls else "mqtt"
        settings += f"\ncertfile {tls.file}\nkeyfile {tls.key}" if tls else ""
        self.run("mosquitto", f"user {getpass.getuser()}\nmax_queued_messages 0\nset_tcp_nodelay true\n"
                              f"persistence true\npersistence_location {self.folder}/\n"
                              f"listener {self.port} {harness.HOST}\n{settings}\n")

    def save(self):
        """Has it write its sessions to disk, which it otherwise does twice an hour."""
        file = self.folder / "mosquitto.db"
        file.unlink(missing_ok=True)
        self.process.send_signal(signal.SIGUSR1)
        harness.wait_until(file.exists, "mosquitto to save")

    def client(self, name=""):
        return MqttClient(self, name)


class MqttClient:
    """With a name, its session outlasts the connection."""

    def __init__(self, broker, name):
        self.messages = []
        self.paho = paho.mqtt.client.Client(name, protocol=paho.mqtt.client.MQTTv5)
        self.paho.on_message = lambda client, data, message: self.messages.append(message)
        self.paho.max_inflight_messages_set(0)
        session = paho.mqtt.properties.Properties(paho.mqtt.client.CONNECT >> 4)
        session.SessionExpiryInterval = 600 if name else 0
        self.paho.connect(harness.HOST, broker.port, clean_start=not name, properties=session)
        broker.test.addCleanup(self.paho.disconnect)
        self.run_until(self.paho.is_connected)

    def run_until(self, condition):
        def step():
            while not condition() and (before := self.progress()) is not None:
                self.paho.loop(0.01)
                if self.progress() == before:
                    break
            return condition()
        self.acknowledged = 0
        harness.wait_until(step, "the MQTT broker")

    def progress(self):
        return len(self.messages) + self.acknowledged

    def count_acknowledgement(self, *arguments):
        self.acknowledged += 1

    def publish(self, topic, bodies, retain=False, headers=()):
        properties = paho.mqtt.properties.Properties(paho.mqtt.client.PUBLISH >> 4)
        for header in headers:
            properties.UserProperty = header
        self.paho.on_publish = self.count_acknowledgement
        for body in bodies:
            self.paho.publish(topic, body, 1, retain, properties)
        self.run_until(lambda: self.acknowledged == len(bodies))

    def subscribe(self, topic):
        self.paho.on_subscribe = self.count_acknowledgement
        self.paho.subscribe(topic, 1)
        self.run_until(lambda: self.acknowledged)
        return self

    def numbers_through(self, last):
        self.run_until(lambda: self.messages and json.loads(self.messages[-1].payload)["n"] == last)
        return [json.loads(message.payload)["n"] for message in self.messages]


class Nats(Daemon):
    scheme = "nats"

    def __init__(self, test, settings="", jetstream=True):
        super().__init__(test)
        settings += f'\njetstream {{ store_dir: "{self.folder}" }}' if jetstream else ""
        self.run("nats-server", f'listen: "{harness.HOST}:{self.port}"\n{settings}\n')

    def client(self, timeout_s=harness.PATIENCE_S):
        return NatsClient(self, timeout_s)


class NatsClient:
    """Debian has no NATS client for Python. A message is (subject, headers as text, body)."""

    def __init__(self, broker, timeout_s=harness.PATIENCE_S):
        self.socket = socket.create_connection((harness.HOST, broker.port), timeout_s)
        broker.test.enterContext(self.socket)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = broker.test.enterContext(self.socket.makefile("rb"))
        self.file.readline()
        self.send(f"CONNECT {json.dumps({'verbose': False, 'headers': True})}\r\nSUB _INBOX.test 1\r\n")

    def send(self, text):
        self.socket.sendall(text.encode())

    def next_message(self):
        """None for a PONG."""
        while (words := self.file.readline().decode().split())[0] not in ("MSG", "HMSG", "PONG"):
            assert words[0] != "-ERR", words
            self.send("PONG\r\n" if words[0] == "PING" else "")
        if words[0] == "PONG":
            return None
        data, start = self.file.read(int(words[-1]) + 2)[:-2], int(words[-2]) if words[0] == "HMSG" else 0
        return words[1], data[:start].decode(), data[start:]

    def flush(self):
        self.send("PING\r\n")
        assert self.next_message() is None

    def subscribe(self, subject):
        self.send(f"SUB {subject} 2\r\n")
        self.flush()
        return self

    def publish(self, subject, bodies, header="", reply=""):
        head = f"NATS/1.0\r\n{header}\r\n\r\n" if header else ""
        self.send("".join(f"{'HPUB' if head else 'PUB'} {subject} {reply} {len(head) or ''} {len(head + body)}\r\n"
                          f"{head}{body}\r\n" for body in bodies))
        if not reply:
            self.flush()

    def request(self, subject, bodies):
        """Returns JetStream's last answer."""
        self.publish(subject, bodies, reply="_INBOX.test")
        answers = [json.loads(self.next_message()[2]) for _ in bodies]
        assert not any("error" in answer for answer in answers), answers
        return answers[-1]

    def api(self, verb, **arguments):
        return self.request(f"$JS.API.{verb}", [json.dumps(arguments) if arguments else ""])

    def add_stream(self, name, *subjects, **settings):
        self.api(f"STREAM.CREATE.{name}", name=name, subjects=subjects, **settings)

    def stream_state(self, name):
        return self.api(f"STREAM.INFO.{name}")["state"]

    def stream_numbers(self, name):
        count = self.stream_state(name)["messages"]
        consumer = self.api(f"CONSUMER.CREATE.{name}", stream_name=name, config={"ack_policy": "none"})["name"]
        self.publish(f"$JS.API.CONSUMER.MSG.NEXT.{name}.{consumer}", [str(count)], reply="_INBOX.test")
        return [json.loads(self.next_message()[2])["n"] for _ in range(count)]


class Kafka:
    """A simulated cluster inside the test's process. It keeps 5 MB of each partition."""

    PRODUCE = 0  # the number of that request

    def __init__(self, test, brokers=1):
        self.test = test
        self.library = library = ctypes.CDLL("librdkafka.so.1")
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        conf = ctypes.c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set_log_cb(conf, None)
        owner = ctypes.c_void_p(library.rd_kafka_new(0, conf, None, ctypes.c_size_t(0)))
        test.addCleanup(library.rd_kafka_destroy, owner)
        self.cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(owner, brokers))
        test.addCleanup(library.rd_kafka_mock_cluster_destroy, self.cluster)
        self.servers = library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode()
        self.settings = {"bootstrap.servers": self.servers, "log_level": 0}

    def mock(self, name, *arguments):
        getattr(self.library, f"rd_kafka_mock_{name}")(self.cluster, *arguments)

    def add_topic(self, topic, partitions):
        self.mock("topic_create", topic.encode(), partitions, 1)
        return f"kafka://{self.servers}/{topic}"

    def publish(self, topic, bodies, partitions=1, **message):
        """Deals the bodies out to the partitions in turn."""
        producer = confluent_kafka.Producer({**self.settings, "linger.ms": 1})
        producer.list_topics(topic, harness.PATIENCE_S)
        for index, body in enumerate(bodies):
            producer.produce(topic, body, partition=index % partitions, **message)
        assert producer.flush(harness.PATIENCE_S) == 0

    def consumer(self, group="test"):
        consumer = confluent_kafka.Consumer({**self.settings, "group.id": group, "enable.auto.commit": False,
                                             "fetch.wait.max.ms": 10})
        self.test.addCleanup(consumer.close)
        return consumer

    def read_until(self, topic, partitions, condition):
        consumer, messages = self.consumer(), []
        consumer.list_topics(topic, harness.PATIENCE_S)
        consumer.assign([confluent_kafka.TopicPartition(topic, index, 0) for index in range(partitions)])
        harness.wait_until(lambda: messages.extend(consumer.consume(10000, 0.01)) or condition(messages), "messages")
        return messages
