"""POST /v1/preview/sources/NAME and /v1/preview/sample"""

import base64
import concurrent.futures
import contextlib
import gzip
import json
import socket

import confluent_kafka

import brokers
import endpoints
import harness

NOTHING = "SELECT (SELECT count(*) FROM weir_connectors) + (SELECT count(*) FROM weir_dead_letters)"


def columns(found):
    return [(field["name"], field["type"]) for field in found["fields"]]


class Preview(brokers.BrokerTest):
    def post(self, address, options=None, wait="30s", name="s", **members):
        form = {"options": options or {}, **({"address": address} if address else {}), **members}
        return self.server.http("POST", f"/v1/preview/sources/{name}", json.dumps(form), query={"wait": wait})

    def begin(self, *arguments):
        return self.enterContext(concurrent.futures.ThreadPoolExecutor(1)).submit(self.post, *arguments)

    def sample(self, body, **query):
        return self.server.http("POST", "/v1/preview/sample", body, query=query).ok()

    def dial(self, port):
        def connected():
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection((harness.HOST, port), harness.PATIENCE_S)
        return self.enterContext(harness.wait_until(connected))

    def test_a_sample_is_decoded_and_not_stored(self):
        found = self.sample("when,n\n2024-01-02,1\n2024-01-03\n")
        self.assertEqual(columns(found), [("when", "TIMESTAMP"), ("n", "LONG")])
        self.assertEqual((found["rows"], found["errors"][0]["line"]), ([["2024-01-02 00:00:00", 1]], 3))
        self.assertEqual((found["sample"]["format"], found["target"]), ("csv", None))
        self.assertIn("date_format", self.sample("when,n\n01/02/2024,1\n")["refusal"]["hint"])
        self.assertIn('"formt" is unknown', self.sample("a\n1\n", formt="csv")["refusal"]["message"])

        cut = self.sample('{"a": [{"n": 1}, {"n": 2}, {"n"', partial="true", records="$.a[*]")
        self.assertEqual(cut["rows"], [[1], [2]])
        large = json.dumps({"about": {}, "a": [{"n": n, "b": {"c": '"]}' * 99}, "d": 1} for n in range(4000)]})
        cut = self.sample(large.encode("utf-16-le"), records="$.a[*]", encoding="UTF-16LE")
        self.assertEqual((cut["sample"]["partial"], cut["rows"][19][0], cut["rejected"]), (True, 19, 0))
        packed = self.sample(gzip.compress(b"n,text\n" + b"1,%s\n" % (b"x" * 1000) * 20000))
        self.assertTrue(packed["sample"]["partial"] and packed["sample"]["text"].startswith("n,text\n1,x"))
        self.assertEqual(len(packed["rows"]), 20)

        found = self.sample('{"n": "x"}', into="t", message="true")
        self.assertEqual((found["rejected"], found["target"]["time"]), (1, "ts"))
        found = self.sample('{"at": 1700000000}', message="true",
                            **{"column.at": "TIMESTAMP", "column.k": "TEXT", "field.k": "topic[1]",
                               "message.topic": "a/b"})
        self.assertEqual(dict(zip(columns(found), found["rows"][0])),
                         {("at", "TIMESTAMP"): "2023-11-14 22:13:20", ("k", "TEXT"): "b"})
        self.assertEqual(self.server.value(NOTHING), 0)
        self.assert_error(self.server.http("POST", "/v1/preview/sample?column.a=NO", "").error(), "invalid", "no type")

    def test_a_feed_is_asked_once_and_stored_secrets_go_only_to_their_host(self):
        feed, other = (endpoints.Http(self, lambda request: {"items": [{"n": 1}], "page": 1}) for _ in range(2))
        found = self.post(feed.url, {"records": "$.items[*]"}, into="t").ok()
        self.assertEqual((found["rows"], len(feed.requests)), ([[1]], 1))
        self.assertEqual(base64.b64decode(found["sample"]["body"]["base64"]).decode(), found["sample"]["text"])
        self.assertEqual((self.server.value(NOTHING), self.numbers()), (0, []))

        self.server.sql(f"CREATE SOURCE TYPE paged (page TEXT) FROM '{feed.url}/{{page}}';"
                        f"CREATE SOURCE s FROM '{feed.url}' INTO t WITH (header.Key = 'hush'); PAUSE SOURCE s")
        self.post(feed.url + "/new", {"header.Key": "***"}).ok()
        self.assertEqual((feed.requests[-1].path, feed.requests[-1].headers["Key"]), ("/new", "hush"))
        self.assert_error(self.post(other.url, {"header.Key": "***"}).error(), "invalid", "same host")
        self.post(None, type="paged", arguments=["a b"], name="new").ok()
        self.assertEqual((feed.requests[-1].path, other.requests), ("/a%20b", []))

        other.stop()
        self.assert_error(self.post(other.url).error(), "unavailable", "connect")
        self.assert_error(self.post(feed.url, {"evry": "1s"}).error(), "invalid", "every")
        self.assert_error(self.post(feed.url, wait="2m").error(), "limit", "60 s")
        self.assertIn(("price", "DOUBLE"), columns(self.post("sim://stocks", into="ticks").ok()))

    def test_one_that_listens_acknowledges_nothing_and_frees_its_port(self):
        feed = endpoints.Tcp(self)
        feed.stop()
        waiting = self.begin(feed.url, {"listen": True})
        self.dial(feed.port).sendall(b"city,n\nOslo,4\n")
        self.assertEqual(waiting.result().ok()["rows"], [["Oslo", 4]])

        waiting = self.begin(f"http://{harness.HOST}:{feed.port}", {"listen": True})
        caller = self.dial(feed.port)
        caller.sendall(b'POST /a HTTP/1.1\r\nHost: localhost\r\nUnit: K\r\nContent-Length: 7\r\n\r\n{"n":1}')
        sample = waiting.result().ok()["sample"]
        self.assertEqual((sample["topic"], sample["headers"]["Unit"], harness.read_to_end(caller)), ("a", "K", b""))

        found = self.post(feed.url, {"listen": True}, wait="20ms").ok()
        self.assertEqual((found["answered"], found["sample"], found["rows"]), (True, None, []))

    def test_previews_are_bounded_and_end_with_their_clients_or_the_server(self):
        feed = endpoints.Tcp(self)
        clients = [self.server.http_connection() for _ in range(16)]
        for client in clients:
            self.addCleanup(client.close)
            client.request("POST", "/v1/preview/sources/s?wait=60s", json.dumps({"address": feed.url}))
        harness.wait_until(lambda: len(feed.connections) == 16)
        self.assert_error(self.post(feed.url).error(), "limit", "16 previews")
        clients[0].close()
        harness.wait_until(lambda: self.post(feed.url, wait="1ms").status == 200)
        self.server.stop()

    def test_a_folder_keeps_its_file_for_the_source(self):
        self.write_file("files/in/a.csv", "n,k\n1,a\n")
        self.server = self.start_server("--files", str(self.folder / "files"), file="other.db")
        self.assertEqual(self.post("file:in", {"settle": "1ms"}).ok()["rows"], [[1, "a"]])
        self.server.sql("CREATE STREAM t (n LONG)")
        self.create_source("file:in", "settle = '1ms'")
        self.wait_for_number(1)

    def test_brokers_keep_their_messages_for_their_readers(self):
        mosquitto = brokers.Mosquitto(self)
        self.start_source(mosquitto.url("n"), "client_id = 'one'")
        self.server.sql("PAUSE SOURCE s")
        self.wait_for_fact("state", "paused")
        mosquitto.client().publish("n", brokers.rows([1]))
        mosquitto.client().publish("n", brokers.rows([2]), retain=True)
        for topic in ("n", "$share/team/n"):
            self.assertEqual(self.post(mosquitto.url(topic), {"client_id": "one"}).ok()["rows"], [[2]])
        self.server.sql("RESUME SOURCE s")
        self.wait_for_number(2)
        self.assertEqual(self.numbers()[0], 1)

        nats = brokers.Nats(self, jetstream=False)
        self.server.sql("CREATE STREAM jobs (n LONG)")
        self.start_source(nats.url("jobs"), "queue = 'team', jetstream = false", "worker", "jobs")
        waiting, client, sent = self.begin(nats.url("jobs"), {"queue": "team", "jetstream": False}), nats.client(), []
        harness.wait_until(lambda: sent.append(client.publish("jobs", brokers.rows([3]))) or waiting.done())
        self.assertEqual(waiting.result().ok()["rows"], [[3]])
        self.server.wait_for_rows("SELECT count(*) FROM jobs", [[len(sent)]])

        kafka = brokers.Kafka(self)
        address = kafka.add_topic("events", 1)
        kafka.publish("events", brokers.rows([4]), key="k")
        self.assertEqual(self.post(address, {"group": "team"}).ok()["sample"]["key"], "k")
        [place] = kafka.consumer("team").committed([confluent_kafka.TopicPartition("events", 0)])
        self.assertEqual(place.offset, confluent_kafka.OFFSET_INVALID)
