"""A NATS server that is cut off from the others goes on answering its clients, as if it still led the log."""

import contextlib
import json

import cluster
import harness


class Minority(cluster.ClusterTest):
    def test_a_node_leaves_it_or_else_does_not_believe_it(self):
        nats = cluster.NatsServers(self, 3, relayed=True)
        nodes = self.start_cluster(0, nats=nats, timeout="5s")
        nats[0].client().add_stream(f"WEIR_{nodes.name}", f"weir.{nodes.name}.log", num_replicas=3)
        leader = harness.wait_until(nats.leader)

        def add_node(*servers):
            places = ",".join(f"{harness.HOST}:{server.port}" for server in servers)
            return nodes.add("--cluster", f"nats://{places}/{nodes.name}")
        writer = add_node(leader, *(server for server in nats if server is not leader))
        follower = add_node(leader)
        writer.sql("CREATE TABLE t (n INTEGER PRIMARY KEY)")

        leader.routes.cut()
        nodes.wait_until(lambda: writer.post_sql("REPLACE INTO t VALUES (1)").status == 200, "a write to work")
        with contextlib.closing(follower.http_connection()) as connection:
            connection.request("POST", "/v1/sql", "SELECT n FROM t")
            leader.routes.mend()
            reply = json.load(connection.getresponse())
        self.assertTrue(reply.get("stale") or reply["rows"] == [[1]], reply)
        nodes.assert_same_files()
