"""Which files found a cluster, which join it and how, and which are refused."""

import concurrent.futures
import sqlite3

import cluster


class Joining(cluster.ClusterTest):
    def make_file(self, name):
        """The file of a server alone, with a row."""
        alone = self.start_server(file=name)
        alone.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        alone.stop()
        return name

    def assert_refused(self, nodes, file, words):
        node = nodes.add(file=file, start=False)
        before = cluster.read_file(node.file)
        result = self.weir("serve", node.file, *node.options, status=1)
        self.assertIn(words, result.stderr)
        self.assertIn("hint:", result.stderr)
        self.assertEqual(cluster.read_file(node.file), before)

    def test_a_write_works_right_after_the_ready_line_and_an_empty_node_replays_the_log(self):
        nodes = cluster.Cluster(self, self.nats)
        nodes.add(wait=False).sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        nodes[0].restart()
        nodes[0].sql("INSERT INTO t VALUES (2)")
        nodes[0].stop()
        second = nodes.add()
        self.assertEqual(second.rows("SELECT n FROM t"), [[1], [2]])

    def test_a_node_that_started_after_an_analyze_follows_changes_of_the_schema(self):
        nodes = self.start_cluster(2)
        writer, follower = nodes
        writer.sql("CREATE STREAM m (n LONG) WITH (persist = false)")
        writer.sql("INSERT INTO m (n) VALUES (1); ANALYZE")
        follower.sql("SELECT 1")
        follower.restart()
        writer.sql("CREATE INDEX by_n ON m (n)")
        nodes.assert_same_files()
        self.assertNotIn("cannot apply", follower.stderr)

    def test_nodes_that_start_together_take_the_data_of_the_one_that_has_some(self):
        nodes = cluster.Cluster(self, self.nats, timeout="3s")
        for file in (None, self.make_file("old.db"), None):
            nodes.add(file=file, start=False)
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            list(pool.map(cluster.Node.start, nodes))
        self.assertIs(nodes.wait_until_agreed(), nodes[1])
        self.assertEqual([node.rows("SELECT n FROM t") for node in nodes], [[[1]]] * 3)
        nodes.assert_same_files()

    def test_an_empty_node_waits_while_the_only_data_is_away(self):
        nodes = cluster.Cluster(self, self.nats)
        founder = nodes.add(file=self.make_file("old.db"))
        founder.stop()
        empty = nodes.add(wait=False)
        empty.wait_until(lambda: "waits for a node that has the cluster's data" in empty.stderr, "the reason")
        self.assertEqual(empty.sql_error("SELECT 1")["code"], "unavailable")
        founder.start()
        empty.wait_for_status()
        self.assertEqual(empty.rows("SELECT n FROM t"), [[1]])

    def test_other_files_are_refused_and_left_as_they_are(self):
        nodes = self.start_cluster(1)
        self.assert_refused(nodes, self.make_file("alone.db"), "has data of its own")
        other = self.start_cluster(1)
        other[0].stop()
        self.assert_refused(nodes, other[0].file.name, f'named "{other.name}"')
        namesake = cluster.Cluster(self, cluster.NatsServers(self), name=nodes.name)
        namesake.add(file="namesake.db").stop()
        self.assert_refused(nodes, "namesake.db", "another cluster that was also named")

    def test_a_file_in_utf16_founds_nothing(self):
        wide = sqlite3.connect(self.folder / "wide.db")
        wide.executescript("PRAGMA encoding = 'UTF-16'; CREATE TABLE t (n)")
        wide.close()
        node = cluster.Cluster(self, self.nats).add(file="wide.db", start=False)
        self.assertIn("whose text is UTF-8", self.weir("serve", node.file, *node.options, status=1).stderr)

    def test_a_file_served_alone_can_return_until_it_is_written(self):
        nodes = self.start_cluster(2)
        nodes.writer().sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        node = nodes.followers()[0]
        nodes.assert_same_files()
        node.stop()
        alone = self.start_server(file=node.file.name)
        self.assertEqual(alone.rows("SELECT n FROM t"), [[1]])
        alone.stop()
        node.start()
        node.wait_for_status()
        node.stop()
        alone.start()
        alone.sql("INSERT INTO t VALUES (2)")
        alone.stop()
        self.assert_refused(nodes, node.file.name, "has data of its own")

    def test_a_file_that_disagrees_with_a_commit_is_replaced_and_kept(self):
        nodes = self.start_cluster(2)
        writer, node = nodes.writer(), nodes.followers()[0]
        writer.sql("CREATE TABLE t (n)")
        nodes.assert_same_files()
        node.stop()
        behind_its_back = sqlite3.connect(node.file)
        behind_its_back.executescript("ALTER TABLE t RENAME TO mine")
        behind_its_back.close()
        writer.sql("INSERT INTO t VALUES (1)")
        node.start()
        node.wait_for_status()
        nodes.assert_same_files()
        (kept,) = self.folder.glob(f"{node.file.name}.diverged-*[0-9]")
        self.assertIn("mine", cluster.read_file(kept))
