"""What a partition does to NATS: a server goes on answering as if it still led the log, and the log loses its end."""

import base64
import json
import shutil

import cluster
import harness


class Minority(cluster.ClusterTest):
    def test_a_node_leaves_it_or_else_does_not_believe_it(self):
        nats = cluster.NatsServers(self, 3, relayed=True)
        nodes = self.start_cluster(0, nats=nats)
        nats[0].client().add_stream(f"WEIR_{nodes.name}", f"weir.{nodes.name}.log", num_replicas=3)
        leader = harness.wait_until(nats.leader)

        def add_node(*servers):
            places = ",".join(f"{harness.HOST}:{server.port}" for server in servers)
            return nodes.add("--cluster", f"nats://{places}/{nodes.name}")
        writer = add_node(leader, *(server for server in nats if server is not leader))
        follower = add_node(leader)
        writer.sql("CREATE TABLE t (n INTEGER PRIMARY KEY)")
        follower.wait_for_rows("SELECT n FROM t", [])
        follower.stop()

        leader.routes.cut()
        nodes.wait_until(lambda: writer.post_sql("REPLACE INTO t VALUES (1)").status == 200, "a write to work")
        follower.start()
        self.assertEqual(follower.health()["status"], "joining")  # and not caught up with that server's old log

        leader.routes.mend()
        follower.wait_for_status()
        follower.wait_for_rows("SELECT n FROM t", [[1]])

        # nats-server 2.9.10 may never store another entry in this copy, and still elects it.
        def hand_over():
            if (other := nats.leader()) not in (None, leader):
                other.client().publish(f"$JS.API.STREAM.LEADER.STEPDOWN.WEIR_{nodes.name}", [""])
            return other is leader
        nodes.wait_until(hand_over, "that server to lead again", patience_s=90)
        nodes.wait_until(lambda: follower.post_sql("REPLACE INTO t VALUES (2)").status == 200, "a write to work")
        for node in nodes:
            node.wait_for_rows("SELECT n FROM t", [[1], [2]])


class LostTail(cluster.ClusterTest):
    def test_a_log_with_several_copies_that_went_back_is_made_again(self):
        nats = cluster.NatsServers(self, 3)
        nodes = self.start_cluster(1, nats=nats)
        [node], client = nodes, nats[0].client()
        stream, subject = f"WEIR_{nodes.name}", f"weir.{nodes.name}.log"
        node.sql("CREATE TABLE t AS SELECT 1 AS n")
        node.stop()
        founding = base64.b64decode(client.api(f"STREAM.MSG.GET.{stream}", seq=1)["message"]["data"])
        client.api(f"STREAM.DELETE.{stream}")
        client.add_stream(stream, subject, num_replicas=3, max_bytes=5_000_000)
        harness.wait_until(nats.leader)
        client.socket.sendall(b"PUB %b _INBOX.test %d\r\n%b\r\n" % (subject.encode(), len(founding), founding))
        self.assertEqual(json.loads(client.next_message()[2])["seq"], 1)
        short = client.api(f"STREAM.INFO.{stream}")

        node.start()
        nodes.writer().sql("INSERT INTO t VALUES (2)")
        node.wait_for_rows("SELECT n FROM t", [[1], [2]])
        renewed = client.api(f"STREAM.INFO.{stream}")
        self.assertNotEqual(renewed["created"], short["created"])
        self.assertEqual(renewed["config"], short["config"])

    def test_a_better_file_is_waited_for_while_its_node_is_silent(self):
        nats = cluster.NatsServers(self)
        nodes = self.start_cluster(2, nats=nats)
        ahead, behind = nodes
        ahead.sql("CREATE TABLE t (n)")
        nodes.assert_same_files()
        behind.stop()
        store, earlier = nats[0].folder / "jetstream", self.folder / "earlier"
        ahead.pause()
        shutil.copytree(store, earlier)
        ahead.resume()
        nodes.writer().sql("INSERT INTO t VALUES (1)")
        ahead.stop()
        nats[0].kill()
        shutil.rmtree(store)
        earlier.rename(store)
        ahead.options[ahead.options.index("--cluster-timeout") + 1] = "3s"  # so that it is still listening when paused
        ahead.start()
        behind.start()
        nats.start()

        def state():
            reply = behind.post_sql(f"SELECT state FROM weir_nodes WHERE name = '{ahead.name}'")
            return reply.status == 200 and reply.json["rows"]
        nodes.wait_until(state, "the nodes to meet")
        ahead.pause()
        nodes.wait_until(lambda: state() == [["lost"]], "the silence to be noticed")
        ahead.resume()
        nodes.wait_until_agreed()
        behind.wait_for_rows("SELECT n FROM t", [[1]])
