"""The log on JetStream: who may append to it, and what happens when it is cut, trimmed or lost."""

import concurrent.futures
import json
import re
import shutil

import brokers
import cluster
import harness


class Log:
    """A cluster's stream, as NATS's own API shows it."""

    def __init__(self, nodes):
        self.server, self.stream, self.subject = nodes.nats[0], f"WEIR_{nodes.name}", f"weir.{nodes.name}.log"

    def ask(self, verb, body=""):
        return self.server.client().request(f"$JS.API.STREAM.{verb}.{self.stream}", [body])

    def create(self, **settings):
        self.ask("CREATE", json.dumps({"name": self.stream, "subjects": [self.subject], **settings}))

    def append(self, *bodies):
        self.server.client().request(self.subject, bodies)

    @property
    def state(self):
        return self.ask("INFO")["state"]


class LogTest(cluster.ClusterTest):
    def start_with_table(self, count, *options, **settings):
        nodes = self.start_cluster(count, *options, **settings)
        nodes.writer().sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        return nodes

    def post_later(self, node, sql):
        return self.enterContext(concurrent.futures.ThreadPoolExecutor(1)).submit(node.post_sql, sql)

    def assert_goes_on(self, nodes, before):
        """Every running node has those values, and then one more that is written now."""
        once = "INSERT INTO t SELECT 99 EXCEPT SELECT n FROM t"
        nodes.wait_until(lambda: nodes.writer().post_sql(once).status == 200, "a write to succeed")
        for node in nodes.running():
            node.wait_for_status()
            node.wait_for_rows("SELECT n FROM t ORDER BY n", [[n] for n in [*before, 99]])


class Fencing(LogTest):
    def test_every_append_expects_the_position_before_it_even_the_first(self):
        nodes = cluster.Cluster(self, self.nats)
        listener = self.nats[0].client().subscribe(Log(nodes).subject)
        nodes.add()
        expected = [re.search(r"Nats-Expected-Last-Sequence: ?(\d+)", listener.next_message()[1])[1] for _ in range(2)]
        self.assertEqual(expected, ["0", "1"])

    def test_a_paused_writer_cannot_commit_in_its_epoch_again(self):
        nodes = self.start_with_table(2, relayed=True)
        old = nodes.writer()
        old.link.hold()  # the append is sent, and reaches NATS only after the election
        late = self.post_later(old, "INSERT INTO t VALUES (2)")
        old.wait_for_status("stale")
        old.pause()
        nodes.writer(other_than=old).sql("INSERT INTO t VALUES (3)")
        old.link.mend()
        old.resume()
        self.assertRegex(late.result().error()["message"], "was not applied|may have been applied")
        self.assert_goes_on(nodes, [1, 3])
        nodes.assert_same_files()

    def test_a_commit_over_the_payload_limit_is_whole_or_absent(self):
        nodes = self.start_with_table(2, relayed=True)
        old, log = nodes.writer(), Log(nodes)
        old.sql("CREATE TABLE big AS SELECT randomblob(2500000) AS b")
        stored = log.state["bytes"]
        old.link[0].cut_after(1_500_000)
        cut = self.post_later(old, "INSERT INTO big VALUES (randomblob(3500000)); INSERT INTO t VALUES (2)")
        new = nodes.writer(other_than=old)
        self.assertGreater(log.state["bytes"], stored + 1_000_000)
        old.link.mend()
        self.assertIn("was not applied", cut.result().error()["message"])
        self.assertEqual(new.rows("SELECT length(b) FROM big"), [[2500000]])
        self.assert_goes_on(nodes, [1])
        nodes.assert_same_files()

    def test_a_writer_does_not_trust_another_log_that_ends_where_it_expects(self):
        nodes = self.start_with_table(1, relayed=True)
        node, log = nodes[0], Log(nodes)
        epoch = node.health()["epoch"]
        node.link.hold()
        node.wait_for_status("stale")
        last = log.state["last_seq"]
        log.ask("DELETE")
        log.create()
        log.append(*["other"] * last)
        node.link.mend()
        node.wait_until(lambda: "node_resigned" in node.stderr, "a resignation")
        self.assert_goes_on(nodes, [1])
        self.assertGreater(node.health()["epoch"], epoch)

    def test_nobody_waits_for_a_writer_that_stopped_or_for_its_own_dead_run(self):
        nodes = self.start_with_table(1)
        old = nodes[0]
        old.restart_with_timeout("60s")
        follower = nodes.add("--cluster-timeout", "60s")
        old.stop()
        self.assertIs(nodes.writer(), follower)
        follower.restart(kill=True)
        self.assert_goes_on(nodes, [1])


class Losses(LogTest):
    def test_a_purge_a_foreign_message_and_a_deletion_lose_nothing(self):
        nodes = self.start_with_table(2)
        log = Log(nodes)
        for harm in (lambda: log.ask("PURGE"), lambda: log.append("not an entry"), lambda: log.ask("DELETE")):
            nodes.writer().sql("DELETE FROM t WHERE n = 99")
            nodes.assert_same_files()
            harm()
            self.assert_goes_on(nodes, [1])
            nodes.wait_until_agreed()
        self.assertNotIn("file_copied", nodes[0].stderr + nodes[1].stderr)

    def test_the_file_with_the_most_carries_on_when_the_log_loses_its_tail(self):
        nats = cluster.NatsServers(self)
        nodes = self.start_with_table(2, nats=nats)
        ahead, behind = nodes.writer(), nodes.followers()[0]
        nodes.assert_same_files()
        behind.stop()
        store, earlier = nats[0].folder / "jetstream", self.folder / "earlier"
        ahead.stop()
        nats[0].kill()
        shutil.copytree(store, earlier)
        nats.start()
        ahead.start()
        self.assert_goes_on(nodes, [1])
        ahead.sql("UPDATE t SET n = 2 WHERE n = 99")
        nats[0].kill()
        shutil.rmtree(store)
        earlier.rename(store)
        nats.start()
        ahead.wait_until(lambda: "behind this file" in ahead.stderr, "the loss to be noticed")
        behind.start()
        self.assert_goes_on(nodes, [1, 2])

    def test_the_log_is_trimmed_and_only_a_node_that_missed_commits_copies(self):
        nodes = self.start_with_table(2, "--cluster-log-size", "1MB")
        writer, away, log = nodes.writer(), nodes.followers()[0], Log(nodes)
        nodes.assert_same_files()
        away.stop()
        log.ask("PURGE")
        away.start()
        self.assert_goes_on(nodes, [1])
        self.assertNotIn("file_copied", away.stderr)
        away.stop()
        writer.sql("CREATE TABLE big AS SELECT randomblob(1500000) AS b")
        self.assertLessEqual(log.state["bytes"], 1 << 20)
        away.start()
        away.wait_for_status()
        self.assertIn("file_copied", away.stderr)
        self.assertEqual(list(self.folder.glob("*diverged*")), [])
        nodes.assert_same_files()

    def test_an_entry_of_a_newer_version_ends_the_node(self):
        nodes = self.start_with_table(1)
        process, nodes[0].process = nodes[0].process, None
        Log(nodes).append("WEIR\x02\x00" + "." * 200)
        self.assertEqual(process.wait(harness.PATIENCE_S), 1)
        self.assertIn("newer version of Weir", nodes[0].stderr)


class Settings(LogTest):
    def test_a_stream_that_would_break_the_log_is_not_used(self):
        nodes = cluster.Cluster(self, self.nats)
        log = Log(nodes)
        log.create(retention="workqueue")
        node = nodes.add(wait=False)
        node.wait_until(lambda: "drops messages once they are read" in node.stderr, "the reason")
        self.assertEqual((node.health()["status"], log.state["last_seq"]), ("joining", 0))
        log.ask("DELETE")
        node.wait_for_status()

    def test_the_defaults_fit_a_nats_with_little_storage_and_small_messages(self):
        settings = f'max_payload: 8192\njetstream {{ store_dir: "{self.folder}", max_file_store: 20MB }}'
        nats = brokers.Nats(self, settings, jetstream=False)
        nodes = self.start_with_table(2, nats=[nats])
        nodes.writer().sql("CREATE TABLE big AS SELECT randomblob(100000) AS b")
        nodes.assert_same_files()
        config = Log(nodes).ask("INFO")["config"]
        self.assertEqual((config["num_replicas"], config["storage"]), (1, "file"))
        self.assertTrue(0 < config["max_bytes"] < 20_000_000 and config["max_age"] > 0, config)

    def test_a_node_waits_for_jetstream_and_then_asks_for_three_replicas(self):
        nats = cluster.NatsServers(self, 3, start=False)
        nats[0].start()
        nodes = cluster.Cluster(self, nats)
        node = nodes.add(wait=False)
        self.assertEqual(node.health()["status"], "joining")
        self.assertEqual(node.sql_error("SELECT 1")["code"], "unavailable")
        for server in nats[1:]:
            server.start()
        node.wait_for_status()
        self.assertEqual(Log(nodes).ask("INFO")["config"]["num_replicas"], 3)
