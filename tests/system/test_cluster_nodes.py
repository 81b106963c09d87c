"""What nodes show of each other: weir_nodes, the writer's flows and connectors, metrics and `weir status`."""

import shutil

import cluster
import harness

NODES = "SELECT name, role, state FROM weir_nodes ORDER BY name"


def node_metrics(node):
    lines = node.http("GET", "/metrics").body.decode().splitlines()
    return {line.split()[0]: float(line.split()[1]) for line in lines if line.startswith("weir_node")}


class Alone(harness.ServerTest):
    def test_a_server_is_its_own_writer_under_a_name_that_goes_with_its_file(self):
        server = self.server
        server.sql("CREATE TABLE t (n)")
        seq = server.sql("INSERT INTO t VALUES (1)")["seq"]
        self.assertEqual(server.rows("SELECT role, state, address, host, client_port, data_port, http_port, epoch, "
                                     "seq, lag, lag_commits, unixepoch() - unixepoch(last_heartbeat) < 60 "
                                     "FROM weir_nodes"),
                         [["writer", "live", server.address, harness.HOST, server.client_port, server.data_port,
                           server.http_port, 0, seq, 0, 0, 1]])
        self.assert_error(server.sql_error("DELETE FROM weir_nodes"), "denied")
        name = server.value("SELECT name FROM weir_nodes")
        server.stop()
        shutil.copy(server.file, self.folder / "copy.db")
        server.start()
        self.assertEqual(server.value("SELECT name FROM weir_nodes"), name)
        self.assertNotEqual(self.start_server(file="copy.db").value("SELECT name FROM weir_nodes"), name)


class Nodes(cluster.ClusterTest):
    def test_a_watch_follows_a_fail_over_a_restart_and_a_goodbye(self):
        nodes = self.start_cluster(3)
        first = nodes[0]
        for node in nodes:
            node.wait_for_rows(NODES, [[each.name, "writer" if each is first else "follower", "live"]
                                       for each in nodes])
        self.assertEqual(nodes[1].rows("SELECT address, data_port, http_port, self FROM weir_nodes ORDER BY name"),
                         [[node.address, node.data_port, node.http_port, node is nodes[1]] for node in nodes])
        watches = {node: node.watch(NODES) for node in nodes[1:]}
        first.kill()
        writer = nodes.writer()
        [follower] = nodes.followers()
        rest = sorted([[writer.name, "writer", "live"], [follower.name, "follower", "live"]])
        for watch in watches.values():
            while watch.rows != [["n1", "follower", "lost"], *rest]:
                watch.next_push()
                self.assertLessEqual(sum(role == "writer" for _, role, _ in watch.rows), 1)
        writer.sql("CREATE TABLE t (n)")
        follower.wait_for_rows("SELECT name FROM weir_nodes WHERE lag > 0 AND lag_commits > 0", [["n1"]])
        self.assertRegex(follower.weir("status").stdout, rf"(?s)n1\W+follower\W+lost.*{writer.name}\W+writer\W+live")
        self.assertEqual(node_metrics(follower), {
            "weir_node_writer": 0, "weir_node_epoch": writer.health()["epoch"], "weir_node_stale": 0,
            "weir_node_lag_seconds": 0, "weir_node_lag_commits": 0, "weir_nodes_live": 2})
        self.assertEqual(node_metrics(writer)["weir_node_writer"], 1)

        first.start()
        watches[follower].wait_for([["n1", "follower", "live"], *rest])
        first.stop()
        watches[follower].wait_for(rest)

    def test_namesakes_both_show_and_stray_messages_are_ignored(self):
        nodes = self.start_cluster(1)
        stranger = self.nats[0].client()
        stranger.publish(f"weir.{nodes.name}.nodes", ["", "hello", "WNOD\1\1" + "x" * 200, "WNOD\2\1" + "x" * 200])
        nodes.add("--node-name", "n1")
        for node in nodes:
            node.wait_for_rows("SELECT name, state, warning LIKE '%--node-name%' FROM weir_nodes",
                               [["n1", "live", 1]] * 2)
            self.assertIn("node_name_shared", node.stderr)
        self.assertEqual(nodes[0].stderr.count("announcement_ignored"), 1)

    def test_a_follower_shows_the_writers_flows_and_connectors(self):
        writer, follower = self.start_cluster(2, nats=cluster.NatsServers(self, settings="max_payload: 4096"))
        flows = "".join(f"CREATE FLOW f{n} AS FROM t |> WHERE n > {n} |> INTO big;" for n in range(30))
        writer.sql(f"CREATE STREAM t (n LONG); CREATE STREAM big (ts TIMESTAMP, n LONG); {flows}"
                   f"CREATE SINK o FROM t TO 'http://ada:sesame@{self.dead_address}/' WITH (retry_delay = '1h')")
        writer.ingest("t", [{"n": n} for n in range(30)])
        follower.wait_for_rows("SELECT name, state, steps ->> '$[1].rows_out' FROM weir_flows ORDER BY 3 DESC",
                               [[f"f{n}", "running", 29 - n] for n in range(30)])
        follower.wait_for_rows("SELECT state, lag_rows, last_error NOT NULL FROM weir_connectors",
                               [["retrying", 30, 1]])
        self.assertNotIn("sesame", str(follower.rows("SELECT * FROM weir_connectors")))
        self.assertEqual(follower.http("GET", "/v1/sinks/o").json["state"], "retrying")
        follower.sql("PAUSE FLOW f0")
        self.assertEqual(follower.value("SELECT state FROM weir_flows WHERE name = 'f0'"), "paused")
