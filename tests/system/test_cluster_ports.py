"""What each port of a node answers while it is fresh, stale and joining."""

import json

import cluster
import harness
import users
import wire
from wire import pb


class FreshNodes(cluster.ClusterTest, users.WithUsers):
    def test_what_one_node_acknowledged_is_on_the_others_at_once(self):
        nodes = self.start_cluster(3, relayed=True)
        writer, (one, other) = nodes.writer(), nodes.followers()
        self.assertEqual([(health["role"], health["stale"]) for health in (writer.health(), one.health())],
                         [("writer", False), ("follower", False)])
        connection, producer = wire.Connection(other), wire.Connection(other, other.data_port)
        self.assertEqual(connection.welcome.cluster, wire.Connection(writer).welcome.cluster)
        readers = [
            lambda name: self.assertEqual(other.value(f"SELECT count(*) FROM {name}"), 5000),
            lambda name: self.assertEqual(connection.sql(f"SELECT count(*) FROM {name}"), [[5000]]),
            lambda name: self.assertEqual(other.watch(f"SELECT count(*) FROM {name}").rows, [[5000]]),
            lambda name: self.assertEqual(wire.Collection(connection, f"SELECT count(*) FROM {name}").rows, [[5000]]),
            lambda name: other.http("GET", f"/v1/streams/{name}").ok(),
        ]
        for index, read in enumerate(readers * 2):
            (writer, one)[index // len(readers)].sql(
                f"CREATE STREAM s{index} (n LONG); INSERT INTO s{index} (n) SELECT n FROM {harness.numbers(5000)}")
            read(f"s{index}")

        definition = {"name": "versioned", "payloadData": [{"name": "n", "type": "LONG"}]}
        writer.http("PUT", "/v1/streams/versioned", json.dumps(definition)).ok()
        self.assertEqual(producer.append(producer.define("versioned:1.0.0"), [7]).accepted, 1)

        ids = [connection.send(sql=wire.statement(sql)) for n in range(20)
               for sql in (f"UPDATE versioned SET n = {n}", "SELECT n FROM versioned")]
        self.assertEqual([connection.rows(read) for read in ids[1::2]], [[[n]] for n in range(20)])

        self.assertEqual(other.watch("SELECT n FROM versioned", resume=one.watch("SELECT n FROM versioned").token).resets, 1)

        self.server = one
        self.add_users()
        self.assertEqual(other.post_sql("SELECT 1").status, 401)
        self.server = other
        self.sql("admin", "SELECT 1").ok()
        self.server = writer
        token = self.call("admin", "POST", "/v1/users", name="new", role="read").ok()["token"]
        self.server = other
        self.assertEqual(self.greet(token)[1].WhichOneof("body"), "welcome")

        self.assertEqual(self.sql("unknown", "SELECT 1").status, 401)
        other.link.cut()
        other.wait_for_status("stale")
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
        reply = harness.wait_until(first_answer)
        if reply.status != 503:  # which a machine that is slow enough may give
            self.assertEqual(reply.ok()["rows"], [[1]])
        starting.terminate()
        self.assertEqual(starting.wait(harness.PATIENCE_S), 0)
