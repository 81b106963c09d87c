"""The flags that make a server a node, and its connection to NATS."""

import json

import cluster
import endpoints
import harness

SECRET = "sesame"


def events(node, event):
    return [line["message"] for line in map(json.loads, node.stderr.split("\n")[:-1]) if line["event"] == event]


class Flags(harness.SystemTest):
    def test_wrong_usage_says_what_to_try_and_makes_no_file(self):
        joined = ["--cluster", f"nats://ada:{SECRET}@{self.dead_address}/c"]
        for flags, words in [
                (["--cluster", f"nats://ada:{SECRET}@{self.dead_address}"], "does not end with the cluster's name"),
                (["--cluster", ""], "nats://host1:4222,host2:4222/NAME"),
                (["--node-name", "a"], "add --cluster"),
                (["--cluster-timeout", "1s"], "add --cluster"),
                (["--nats-key", "k"], "add --cluster"),
                ([*joined, "--node-name", "a b"], "letters, digits"),
                ([*joined, "--advertise", "localhost:7411"], "without a port"),
                ([*joined, "--advertise", "0.0.0.0"], "this machine's name"),
                ([*joined, "--bind", "0.0.0.0"], "needs --cluster-secret"),
                ([*joined, "--cluster-timeout", "10ms"], "at least 300ms"),
                ([*joined, "--cluster-timeout", "3"], "unit"),
                ([*joined, "--cluster-replicas", "6"], "from 1 to 5"),
                ([*joined, "--cluster-log-size", "1KB"], "at least 8KiB"),
                ([*joined, "--cluster-log-age", "5ms"], "at least 1s"),
                ([*joined, "--nats-cert", "c"], "go together")]:
            with self.subTest(flags):
                stderr = self.weir("serve", "a.db", *flags, status=2).stderr
                self.assertIn(words, stderr)
                self.assertIn("hint:", stderr)
                self.assertNotIn(SECRET, stderr)
        self.assertIn("go together", self.weir("serve", "a.db", *joined, env={"WEIR_NATS_USER": "a"}, status=2).stderr)
        self.assertFalse((self.folder / "a.db").exists())

    def test_a_file_that_cannot_be_used_ends_the_server(self):
        for flags in (["--cluster-ca", "none"], ["--nats-credentials", "none"],
                      ["--nats-cert", "none", "--nats-key", "none"]):
            with self.subTest(flags):
                flags = harness.on_free_ports(["--cluster", f"nats://{self.dead_address}/c", *flags])
                self.assertIn("none", self.weir("serve", *flags, status=1, env={"SSL_CERT_FILE": "/dev/null"}).stderr)
                self.assertFalse((self.folder / "weir.db").exists())


class Connection(cluster.ClusterTest):
    variables = {}

    def environment(self, server=None, extra=None):
        return super().environment(server, {"SSL_CERT_FILE": "/dev/null", **self.variables, **(extra or {})})

    def start_node(self, nats, address, *options, **variables):
        self.variables = variables
        nodes = cluster.Cluster(self, nats)
        return nodes.add("--cluster", f"{address}:{nats[0].port}/{nodes.name}", *options, wait=False)

    def wait_for_reason(self, node, words):
        node.wait_until(lambda: words in json.dumps(node.health()), f"the reason {words}")

    def test_a_password_that_changes(self):
        def settings(password):
            return f'authorization {{user: ada, password: "{password}"}}'
        nats = cluster.NatsServers(self, settings=settings(f"{SECRET},/@"))
        by_address = self.start_node(nats, f"nats://ada:{SECRET}%2C%2F%40@{harness.HOST}")
        node = self.start_node(nats, f"nats://{harness.HOST}", WEIR_NATS_USER="ada", WEIR_NATS_PASSWORD=f"{SECRET},/@")
        by_address.wait_for_status()
        by_address.stop()
        node.wait_for_status()
        nats[0].kill()
        nats[0].configure(settings("another"), [])
        nats.start()
        self.wait_for_reason(node, "Authorization Violation")
        node.wait_until(lambda: nats[0].log.read_text().count("authentication error") > 3, "several attempts")
        self.assertEqual(sum("WEIR_NATS_PASSWORD" in message for message in events(node, "nats_failed")), 1)
        shown = [by_address.stderr, node.stderr, node.health(), node.rows("SELECT * FROM weir_nodes")]
        self.assertNotIn(SECRET, str(shown))
        nats[0].kill()
        nats[0].configure(settings(f"{SECRET},/@"), [])
        nats.start()
        node.wait_for_status()
        node.sql("CREATE TABLE t (n)")

    def test_a_token_that_models_do_not_inherit(self):
        nats = cluster.NatsServers(self, settings=f"authorization {{token: {SECRET}}}")
        self.start_node(nats, f"nats://{SECRET}@{harness.HOST}", WEIR_NATS_TOKEN="overridden").wait_for_status()
        program = self.write_file("model", '#!/bin/sh\necho "$WEIR_NATS_TOKEN" > ~/next\nmv ~/next ~/seen\n')
        program.chmod(0o700)
        node = self.start_node(nats, f"nats://{harness.HOST}", "--models", self.folder, WEIR_NATS_TOKEN=SECRET)
        node.wait_for_status()
        node.sql("CREATE MODEL m AT 'exec:model' INPUT (n LONG) OUTPUT (m LONG); CREATE STREAM t (n LONG);"
                 "CREATE FLOW f AS FROM t |> CALL m |> INTO u; INSERT INTO t (n) VALUES (1)")
        node.wait_until((self.folder / "seen").exists, "the model's program")
        self.assertEqual((self.folder / "seen").read_text(), "\n")

    def test_tls_checks_the_host_and_shows_a_certificate(self):
        server, client = endpoints.certificate(self, "DNS:localhost"), endpoints.certificate(self, stem="client")
        nats = cluster.NatsServers(self, settings=f'tls {{cert_file: "{server.file}", key_file: "{server.key}", '
                                                  f'ca_file: "{client.file}", verify: true}}')
        trust, proof = ["--cluster-ca", server.file], ["--nats-cert", client.file, "--nats-key", client.key]
        self.start_node(nats, "tls://localhost", *trust, *proof).wait_for_status()
        for address, options, variables, words in [
                (f"tls://{harness.HOST}", trust + proof, {}, "mismatch"),
                (f"nats://{harness.HOST}", [], {"SSL_CERT_FILE": str(server.file)}, "mismatch"),
                ("tls://localhost", proof, {}, "self-signed")]:
            with self.subTest(address=address, options=options):
                self.wait_for_reason(self.start_node(nats, address, *options, **variables), words)

    def test_it_leaves_a_server_that_falls_silent(self):
        nodes = cluster.Cluster(self, [self.nats[0], self.nats[0]], relayed=True)
        node = nodes.add()
        node.link[0].silence()
        node.wait_until(lambda: len(events(node, "nats_connected")) == 2, "another connection")
        self.assertIn(f":{node.link[1].port}", events(node, "nats_connected")[1])
        nodes.writer().sql("CREATE TABLE t (n)")
