"""A NATS server that is cut off from the others goes on answering its clients, as if it still led the log."""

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
        reply = follower.post_sql("SELECT n FROM t")
        self.assertTrue(reply.status == 503 or reply.json.get("stale"), reply)

        leader.routes.mend()
        follower.wait_for_status()
        follower.wait_for_rows("SELECT n FROM t", [[1]])
