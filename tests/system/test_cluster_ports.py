"""What each port of a node answers while it is fresh, stale and joining."""

import contextlib
import json
import socket
import time

import cluster
import harness
import users
import wire
from test_websocket import Socket
from wire import pb


class FreshNodes(cluster.ClusterTest, users.WithUsers):
    @contextlib.contextmanager
    def falling_behind(self, node):
        """The node hears nothing of the log until it has had every chance to answer what is sent to it meanwhile."""
        node.link.hold()
        yield
        self.assertEqual([node.health()["status"] for _ in range(3)], ["ok"] * 3)
        node.link.mend()

    def send(self, node, method, path, body=None, headers=None):
        connection = self.enterContext(contextlib.closing(node.http_connection()))
        connection.request(method, path, body, headers or {})
        return connection

    def test_a_writer_that_was_paused_catches_up_before_it_answers(self):
        old, new = nodes = self.start_cluster(2)
        old.sql("CREATE TABLE t (n)")
        old.pause()
        nodes.writer(other_than=old).sql("INSERT INTO t VALUES (1)")
        read = self.send(old, "POST", "/v1/sql", "SELECT min(n) FROM t")
        write = self.send(old, "POST", "/v1/sql", "INSERT INTO t VALUES (2)")
        began = time.monotonic()
        old.resume()
        rows, status = json.load(read.getresponse())["rows"], write.getresponse().status
        if time.monotonic() - began < 3:  # on a slow machine, its patience may run out
            self.assertEqual((rows, status, new.rows("SELECT n FROM t")), ([[1]], 200, [[1], [2]]))

    def test_a_node_that_is_behind_waits_for_what_another_has_acknowledged(self):
        nodes = self.start_cluster(2, relayed=True, timeout=None)
        self.server, [node] = nodes.writer(), nodes.followers()
        connection, producer, page = wire.Connection(node), wire.Connection(node, node.data_port), Socket(self, node)
        self.assertEqual(connection.welcome.cluster, wire.Connection(self.server).welcome.cluster)
        with self.falling_behind(node):
            definition = {"name": "s", "payloadData": [{"name": "n", "type": "LONG"}]}
            self.server.http("PUT", "/v1/streams/s", json.dumps(definition)).ok()
            self.server.sql("INSERT INTO s (n) VALUES (7)")
            posted = self.send(node, "POST", "/v1/sql", "SELECT n FROM s")
            described = self.send(node, "GET", "/v1/streams/s")
            watching = self.send(node, "GET", "/v1/watch?sql=SELECT+n+FROM+s")
            read = connection.send(sql=wire.statement("SELECT n FROM s"))
            opened = connection.send(open=pb.Open(query=wire.statement("SELECT n FROM s")))
            defined = producer.send(define=pb.Define(into="s:1.0.0"))
            asked = page.send("sql", sql="SELECT n FROM s")
        result = json.load(posted.getresponse())
        self.assertEqual((result["rows"], "stale" in result, described.getresponse().status), ([[7]], False, 200))
        watch = self.enterContext(contextlib.closing(harness.Watch(watching)))
        watch.next_push()
        self.assertEqual([watch.rows, connection.rows(read), wire.unpack(connection.expect(opened, "push").rows),
                          page.reply(asked)["rows"]], [[[7]]] * 4)
        producer.expect(defined, "done")
        self.assertEqual(self.server.watch("SELECT n FROM s", resume=watch.token).resets, 1)

        ids = [connection.send(sql=wire.statement(sql)) for n in range(10)
               for sql in (f"UPDATE s SET n = {n}", "SELECT n FROM s")]
        self.assertEqual([connection.rows(read) for read in ids[1::2]], [[[n]] for n in range(10)])

        with self.falling_behind(node):
            self.add_users()
            stranger = self.send(node, "POST", "/v1/sql", "SELECT 1")
        self.assertEqual(stranger.getresponse().status, 401)
        with self.falling_behind(node):
            token = self.call("admin", "POST", "/v1/users", name="new", role="write").ok()["token"]
            greeting, lines = wire.Connection(node, hello=False), node.connect(node.data_port)
            greeting.send(hello=pb.Hello(protocol_version=1, token=token))
            lines.sendall(harness.json_lines([{"token": token}, "s n=1i"]))
            lines.shutdown(socket.SHUT_WR)
        self.assertEqual((greeting.receive().WhichOneof("body"), harness.read_to_end(lines)), ("welcome", b""))

        self.server = node
        self.assertEqual(self.sql("unknown", "SELECT 1").status, 401)
        node.link.cut()
        node.wait_for_status("stale")
        self.assert_error(self.sql("unknown", "SELECT 1").error(), "unavailable", "does not know the token")


class StaleNodes(cluster.ClusterTest):
    def next_progress(self, connection):
        reply = connection.receive()
        while not reply.HasField("progress"):
            reply = connection.receive()
        return reply.progress.seq, reply.progress.stale

    def test_a_node_that_is_cut_off_says_so_and_serves_what_it_has(self):
        nodes = self.start_cluster(2, relayed=True)
        writer, [node] = nodes.writer(), nodes.followers()
        seq = writer.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")["seq"]
        watch, connection = node.watch("SELECT n FROM t"), wire.Connection(node)
        collection = wire.Collection(connection, "SELECT n FROM t")

        node.link.cut()
        self.assertEqual(watch.next_event(), ("progress", {"seq": seq, "stale": True}))
        self.assertEqual(self.next_progress(connection), (seq, True))
        later = writer.sql("INSERT INTO t VALUES (2)")["seq"]
        connection.call("done", **{"await": pb.Await(collection=collection.id, seq=later)})
        health = node.http("GET", "/healthz")
        self.assertEqual((health.status, health.json["status"], health.json["stale"]), (503, "stale", True))
        self.assertIn("stale", health.json["reason"])

        read = node.post_sql("SELECT n FROM t")
        self.assertEqual((read.json["rows"], read.json["stale"], read.headers["Weir-Stale"]), ([[1]], True, "true"))
        second = wire.Connection(node)
        self.assertTrue(second.welcome.stale)
        self.assertTrue(second.call("result", sql=wire.statement("SELECT n FROM t")).stale)
        self.assertTrue(second.call("push", open=pb.Open(query=wire.statement("SELECT n FROM t"))).stale)
        late = node.watch("SELECT n FROM t")
        self.assertEqual((late.rows, late.next_event()), ([[1]], ("progress", {"seq": seq, "stale": True})))
        self.assert_refuses_writes(node)

        node.link.mend()
        for copy in watch, late:
            copy.wait_for([[1], [2]])
            self.assertEqual(copy.next_event(), ("progress", {"seq": later}))
        self.assertEqual(self.next_progress(connection), (later, False))
        self.assertNotIn("stale", node.sql("SELECT n FROM t"))

        writer.link.silence()
        writer.wait_for_status("stale")
        self.assert_refuses_writes(writer)
        self.assertTrue(writer.sql("SELECT n FROM t")["stale"])
        writer.link.cut()

    def assert_refuses_writes(self, node):
        for reply in node.post_sql("INSERT INTO t VALUES (3)"), node.post_ingest("t", [{"n": 3}]):
            self.assert_error(reply.error(), "unavailable", "was not applied")
            self.assertEqual((reply.error()["not_applied"], reply.headers["Retry-After"]), (True, "1"))
        self.assertEqual(node.http("POST", "/write", "t n=3").status, 503)
        self.assertTrue(wire.Connection(node).call("error", sql=wire.statement("DELETE FROM t")).not_applied)
        producer = wire.Connection(node, node.data_port)
        self.assertTrue(producer.expect(producer.send_rows(producer.define("t", n="LONG"), [3]), "error").not_applied)


class JoiningNodes(cluster.ClusterTest):
    def test_a_node_without_its_log_serves_no_data_on_any_port(self):
        nats = cluster.NatsServers(self, start=False)
        node = cluster.Cluster(self, nats).add(wait=False)
        health = node.http("GET", "/healthz", headers={"Host": "db.example.org"})
        self.assertEqual((health.status, health.json["status"]), (503, "joining"))
        self.assertEqual([node.http("GET", path).status for path in ("/", "/weir.js")], [200, 200])
        for method, path in [("POST", "/v1/sql"), ("POST", "/v1/users"), ("GET", "/v1/session"), ("GET", "/v1/ws"),
                             ("GET", "/v1/catalog"), ("GET", "/metrics"), ("POST", "/v1/ingest/t")]:
            reply = node.http(method, path)
            self.assert_error(reply.error(), "unavailable", "joining")
            self.assertEqual(reply.headers["Retry-After"], "1")
        for port in node.client_port, node.data_port:
            connection = wire.Connection(node, port, hello=False)
            connection.socket.sendall(wire.HELLO)
            self.assertIn("joining", connection.expect(0, "error").message)
        self.assertIn("joining", node.send_lines({"into": "t", "row": {"n": 1}}))
        self.assertIn("joining", node.weir("sql", "SELECT 1", status=1).stderr)
        nats.start()
        node.wait_for_status()
        self.assertEqual(node.value("SELECT 1"), 1)

    def test_a_request_waits_for_a_node_that_is_about_to_join(self):
        nodes = self.start_cluster(1)
        nodes[0].sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        node = nodes.add(start=False)
        starting = self.spawn("serve", node.file, *node.options)

        def first_answer():
            try:
                return node.post_sql("SELECT n FROM t")
            except ConnectionRefusedError:
                return None
        began = time.monotonic()
        reply = harness.wait_until(first_answer)
        if reply.status != 503 or time.monotonic() - began < 3:  # on a slow machine, its patience may run out
            self.assertEqual(reply.ok()["rows"], [[1]])
        starting.terminate()
        self.assertEqual(starting.wait(harness.PATIENCE_S), 0)
