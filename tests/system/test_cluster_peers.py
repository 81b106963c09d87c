"""How nodes prove themselves to each other, and copy a file."""

import stat

import cluster
import endpoints
import harness
import wire


class Peers(cluster.ClusterTest):
    def secret(self, letter):
        return "--cluster-secret", self.write_file(f"{letter}.secret", letter * 32 + "\n")

    def founder(self, nodes, *options):
        """A node whose data was never in the log, so that another must copy its file."""
        alone = self.start_server(file="first.db")
        alone.sql(f"CREATE TABLE t AS SELECT n, randomblob(1000) AS pad FROM {harness.numbers(3000)}")
        alone.stop()
        self.write_file("first.db-from-peer", "left by a crash")
        return nodes.add(*options, file="first.db", wait=False)

    def test_a_file_is_copied_and_writes_are_forwarded_over_tls(self):
        certificate = endpoints.certificate(self)
        nodes = self.start_cluster(0, "--tls-cert", certificate.file, "--tls-key", certificate.key, "--cluster-ca",
                                   certificate.file, *self.secret("a"))
        self.founder(nodes)
        second = nodes.add(wait=False)
        remote = ("--server", f"tls://{second.address}", "--ca", certificate.file)
        second.wait_until(lambda: self.weir("sql", *remote, "SELECT 1 FROM t LIMIT 1", status=None).returncode == 0,
                          "the copy")
        self.weir("sql", *remote, "DELETE FROM t WHERE n > 2000")
        self.assertEqual(second.file_rows("SELECT count(*) FROM t"), [[2000]])
        nodes.assert_same_files()
        self.assertEqual(stat.S_IMODE(second.file.stat().st_mode), 0o600)
        self.assertEqual(list(self.folder.glob("*-from-peer*")), [])
        nodes.options = nodes.options[:4] + self.secret("a")  # without --cluster-ca
        doubter = nodes.add(wait=False)
        doubter.wait_until(lambda: "TLS failed" in doubter.stderr, "the log")

    def test_a_node_with_another_secret_gets_no_file(self):
        nodes = self.start_cluster(0)
        first = self.founder(nodes, *self.secret("a"))
        second = nodes.add(*self.secret("b"), wait=False)
        for node in nodes:
            node.wait_until(lambda node=node: "node_refused" in node.stderr, "the log")
            self.assertIn("do not have the same --cluster-secret", node.stderr)
        second.wait_until(lambda: "cannot copy the file" in second.stderr, "the log")
        self.assertRegex(second.stderr, r'"cannot copy the file of the node [\w.-]+: the proof is wrong')
        self.assertEqual(second.health()["status"], "joining")
        self.assertEqual(second.file_rows("SELECT name FROM sqlite_schema WHERE name = 't'"), [])
        self.assertEqual(first.value("SELECT count(*) FROM t"), 3000)

    def test_a_secret_must_be_readable_and_long_enough(self):
        for file, words in ((self.folder / "missing", "cannot read"), (self.write_file("short", "abc\n"), "from 16")):
            refused = self.weir("serve", "x.db", *harness.on_free_ports(()), "--cluster",
                                f"nats://{self.dead_address}/x", "--cluster-secret", file, status=1)
            self.assertIn(words, refused.stderr)
            self.assertFalse((self.folder / "x.db").exists())

    def test_a_client_that_claims_to_be_a_node_gets_nothing(self):
        [node] = self.start_cluster(1)
        node.sql("CREATE TABLE t (n)")
        sql = b"DROP TABLE t"
        write = bytes([0x42, len(sql) + 6, 0x08, 1, 0x1A, len(sql) + 2, 0x0A, len(sql)]) + sql
        copy, proof = b"\x68\x01", b"\x32\x20" + bytes(32)
        greeting = b"\x22\x24\x08\x01\x22\x20" + bytes(32)
        for message, words in ((write, "must first prove"), (copy, "must first prove"), (proof, "must first prove"),
                               (greeting, "another server"), (b"\xff", "does not hold"), (bytes(2000), "limit")):
            with self.subTest(words):
                client = wire.Connection(node, hello=False)
                client.socket.sendall(b"NODE" + wire.frame(message))
                self.assertIn(words, client.receive().error.message)
                self.assertIsNone(client.receive())
                client.close()
        self.assertEqual(node.rows("SELECT * FROM t"), [])
