"""Full disks and ports, damaged files, a log that has run out, and nodes that are not set up alike."""

import resource

import cluster
import harness
import wire
from test_cluster_log import Log, LogTest


def limit_files(node, size):
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def fill_disk(node):
    """SQLite's log can then grow no longer."""
    limit_files(node, harness.log_end(node.file))


class Disks(LogTest):
    def test_a_full_disk_passes_on_the_lead_and_its_node_catches_up_later(self):
        nodes = self.start_with_table(2)
        full = nodes.writer()
        fill_disk(full)
        self.assertIn("may have been applied", full.sql_error("INSERT INTO t VALUES (2)")["message"])
        nodes.writer(other_than=full).sql("INSERT INTO t VALUES (3)")
        full.wait_until(lambda: "cannot apply a commit" in full.health().get("reason", ""), "the reason")
        self.assertIn("was not applied", full.sql_error("INSERT INTO t VALUES (4)")["message"])
        limit_files(full, resource.RLIM_INFINITY)
        self.assert_goes_on(nodes, [1, 2, 3])
        self.assertNotIn("file_copied", full.stderr)

    def test_nothing_is_called_unapplied_of_which_a_part_was_or_may_have_been_stored(self):
        [node] = self.start_cluster(1)
        node.sql("CREATE STREAM s (line TEXT)")
        loader = wire.Connection(node, node.data_port)
        loader.call("done", load=wire.pb.Load(into="s"))
        loader.call("receipt", load_data=wire.pb.LoadData(data=b"line\n" + (b"x" * 50_000 + b"\n") * 85))
        node.wait_until(lambda: node.file_rows("SELECT count(*) > 0 FROM s") == [[1]], "the first part")
        fill_disk(node)
        refusal = node.http("POST", "/write", 's line="in doubt"\nother n=1\n')
        self.assertIn(b"may have been applied", refusal.body)
        node.wait_for_status("stale")
        error = loader.call("error", load_data=wire.pb.LoadData(data=b"last\n", last=True))
        self.assertIn("rows were stored", error.message)
        self.assertNotRegex(error.message + error.hint, "was not applied|send it again")
        self.assertFalse(error.not_applied)

    def test_a_founder_that_dies_before_its_file_has_the_founding_founds_again(self):
        alone = self.start_server(file="old.db")
        alone.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        alone.stop()
        nodes = cluster.Cluster(self, self.nats, relayed=True)
        founder, log = nodes.add(file="old.db", start=False), Log(nodes)
        log.create()
        founder.link.cut()
        founder.start()
        fill_disk(founder)
        founder.link.mend()
        founder.wait_until(lambda: log.state["last_seq"] > 0, "the founding")
        founder.kill()
        self.assertEqual(founder.file_rows("SELECT * FROM weir_meta WHERE key = 'cluster'"), [])
        founder.start()
        self.assert_goes_on(nodes, [1])

    def test_a_damaged_file_is_set_aside(self):
        nodes = self.start_with_table(2)
        writer, node = nodes.writer(), nodes.followers()[0]
        writer.sql("CREATE INDEX unread ON t (n) WHERE n > 1")
        nodes.assert_same_files()
        [[root]] = node.file_rows("SELECT rootpage FROM sqlite_schema WHERE name = 'unread'")
        [[page_bytes]] = node.file_rows("PRAGMA page_size")
        node.stop()
        with node.file.open("r+b") as file:
            file.seek((root - 1) * page_bytes)
            file.write(b"\xff" * page_bytes)
        writer.sql("INSERT INTO t VALUES (2)")
        node.start()
        node.wait_until(lambda: "file_diverged" in node.stderr, "a copy")
        nodes.assert_same_files()


class Trimming(LogTest):
    def test_an_empty_file_founds_nothing_on_a_log_that_has_run_out(self):
        nodes = self.start_with_table(1)
        nodes[0].stop()
        Log(nodes).ask("PURGE")  # as its age would
        empty = nodes.add(wait=False)
        empty.wait_until(lambda: "waits for a node that has the cluster's data" in empty.stderr, "the reason")
        nodes[0].start()
        self.assert_goes_on(nodes, [1])

    def test_a_commit_that_is_larger_than_the_log_and_in_no_file_is_given_up_with_the_log(self):
        nodes = self.start_with_table(1, "--cluster-log-size", "1MB")
        node, log = nodes[0], Log(nodes)
        fill_disk(node)
        self.assertIn("may have been", node.sql_error("INSERT INTO t VALUES (zeroblob(1300000))")["message"])
        limit_files(node, resource.RLIM_INFINITY)
        node.wait_until(lambda: "delete the stream" in node.health().get("hint", ""), "the remedy")
        requests = self.nats[0].client().subscribe(f"$JS.API.*.*.{log.stream}")
        asked = {requests.next_message()[0].split(".")[2] for _ in range(5)}
        self.assertEqual(asked, {"STREAM"}, "it reads the log again and again")
        log.ask("DELETE")
        self.assert_goes_on(nodes, [1])

    def test_a_file_that_may_have_had_more_than_the_log_is_kept_when_that_cannot_be_told(self):
        nodes = self.start_with_table(2)
        ahead, behind, log = nodes.writer(), nodes.followers()[0], Log(nodes)
        nodes.assert_same_files()
        behind.stop()
        ahead.sql("INSERT INTO t VALUES (2)")
        ahead.stop()
        last = log.state["last_seq"]
        log.ask("DELETE")
        behind.start()
        behind.wait_for_status()
        for _ in range(last):
            behind.sql("UPDATE t SET n = n + 10")
        log.ask("PURGE")
        ahead.start()
        ahead.wait_for_status()
        nodes.assert_same_files()
        kept = cluster.read_file(ahead.file.with_name(f"{ahead.file.name}.previous"))
        self.assertEqual(kept["t"], {"(1, 1)", "(2, 2)"})


class Differences(LogTest):
    def test_a_follower_goes_by_the_writers_timeout(self):
        nodes = self.start_with_table(1, timeout="300ms")
        writer, log = nodes[0], Log(nodes)
        writer.restart_with_timeout("4s")
        epoch = writer.health()["epoch"]
        hasty = nodes.add()
        beats = log.state["last_seq"] + 2
        hasty.wait_until(lambda: log.state["last_seq"] >= beats, "two heartbeats")
        self.assertEqual([node.health()["epoch"] for node in nodes], [epoch] * 2)
        self.assertNotIn("nothing new has come", hasty.stderr)

    def test_a_writer_that_is_full_of_clients_lets_a_node_in(self):
        nodes = self.start_with_table(1, "--max-connections", "4")

        def is_turned_away():
            client = wire.Connection(nodes[0], hello=False)
            client.socket.sendall(wire.HELLO)
            return "at the limit" in client.receive().error.message
        nodes.wait_until(is_turned_away, "the port to be full")
        follower = nodes.add()
        follower.sql("INSERT INTO t VALUES (2)")
        self.assertEqual(nodes[0].file_rows("SELECT n FROM t"), [[1], [2]])
