"""What only the writer runs moves with its role, and what every node enforces follows it."""

import socket

import cluster
import endpoints
import harness
import users
from harness import wait_until


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((harness.HOST, port)) == 0


class TakeOver(cluster.ClusterTest):
    def define(self, node):
        """A source that feeds a flow, whose results go to a sink."""
        self.hook, self.port = endpoints.Http(self), cluster.reserve_port(self)
        node.sql(f"""CREATE STREAM s (ts TIMESTAMP, n LONG) WITH (watermark = '0s', keep_rows = 2);
                     CREATE FLOW f AS FROM s |> AGGREGATE sum(n) AS n WINDOW TUMBLE '1m' |> INTO sums;
                     CREATE SINK out FROM sums TO '{self.hook.url}' WITH (retry_delay = '10ms');
                     CREATE SOURCE feed FROM 'tcp://{harness.HOST}:{self.port}' INTO s WITH (listen = true)""")

    def send(self, *rows):
        """Each is a minute and a number."""
        wait_until(lambda: listens(self.port), "the source's port")
        with socket.create_connection((harness.HOST, self.port)) as connection:
            for minute, n in rows:
                connection.sendall(f'{{"ts": "2024-01-01 00:{minute:02}:00", "n": {n}}}\n'.encode())

    def delivered(self):
        return list(dict.fromkeys(row["n"] for row in self.hook.rows))

    def assert_no_trouble(self, node):
        self.assertEqual(node.rows("SELECT reason FROM weir_dead_letters"), [])
        self.assertEqual(node.rows("SELECT last_error FROM weir_flows UNION SELECT last_error FROM weir_connectors"),
                         [[None]])
        self.assertNotRegex(node.stderr, "connector_failing|flow_retrying|flow_failed|retention_failed")

    def test_a_flow_a_source_a_sink_and_retention_move_when_the_writer_dies(self):
        nodes = self.start_cluster(2)
        first, second = nodes.writer(), nodes.followers()[0]
        self.define(second)
        sums = second.watch("SELECT n FROM sums ORDER BY n")
        self.send((0, 1), (1, 2), (1, 4))
        wait_until(lambda: self.delivered() == [1], "the first window")
        second.wait_for_rows("SELECT n FROM s", [[2], [4]])
        self.assertEqual(second.rows("SELECT name FROM weir_flows UNION SELECT name FROM weir_connectors"),
                         [["f"], ["feed"], ["out"]])
        self.assert_error(second.http("GET", "/v1/flow-samples/f").error(), "conflict", "writer")

        first.kill()
        nodes.writer(other_than=first)
        self.send((1, 8), (2, 16), (3, 32))
        sums.wait_for([[1], [14], [16]])
        wait_until(lambda: self.delivered() == [1, 14, 16], "the later windows")
        second.wait_for_rows("SELECT n FROM s", [[16], [32]])
        self.assert_no_trouble(second)
        first.start()
        first.wait_for_status()
        nodes.assert_same_files()
        self.assert_no_trouble(first)

    def test_a_writer_that_was_deposed_lets_go_and_can_take_over_again(self):
        nodes = self.start_cluster(2)
        first, second = nodes.writer(), nodes.followers()[0]
        self.define(first)
        first.sql("PAUSE SINK out")
        self.send((0, 1), (1, 2))
        second.wait_for_rows("SELECT n FROM sums", [[1]])

        first.pause()  # it keeps the source's port meanwhile
        nodes.writer(other_than=first)
        first.resume()
        self.assertIs(nodes.wait_until_agreed(), second)
        second.wait_for_rows("SELECT state FROM weir_connectors WHERE name = 'feed'", [["running"]])
        self.send((2, 4))
        first.wait_for_rows("SELECT n FROM sums", [[1], [2]])

        first.sql("RESUME SINK out")
        second.stop()
        nodes.writer(other_than=second)
        self.send((3, 8))
        wait_until(lambda: self.delivered() == [1, 2, 4], "every window")
        self.assert_rows(first.rows("SELECT n FROM sums"), [[1], [2], [4]])
        self.assert_no_trouble(first)


class Rights(users.WithUsers, cluster.ClusterTest):
    def test_a_follower_ends_the_connections_of_a_user_whom_the_writer_removes(self):
        nodes = self.start_cluster(2)
        self.server, follower = nodes.writer(), nodes.followers()[0]
        stranger = follower.watch("SELECT 1")
        stranger.wait_for([[1]])
        self.add_users("read")
        self.assert_error(follower.sql_error("SELECT 1"), "denied", status=401)
        self.assertEqual(stranger.wait_for_error()["code"], "denied")
        reader = follower.watch("SELECT 1", headers=self.headers("read"))
        reader.wait_for([[1]])
        self.call("admin", "DELETE", "/v1/users/read").ok()
        reply = follower.http("POST", "/v1/sql", "SELECT 1", self.headers("read"))
        self.assert_error(reply.error(), "denied", status=401)
        self.assertEqual(reader.wait_for_error()["code"], "denied")
