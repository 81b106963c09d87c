"""TLS on the three ports, in the commands and between servers, with certificates that the test makes."""

import http.client
import json
import signal
import ssl
import subprocess

import endpoints
import harness
import wire


class SecureServer(harness.Server):
    """Its own clients trust `certificate`."""

    def __init__(self, test, certificate, *options):
        super().__init__(test, f"{certificate.file.stem}.db",
                         ("--tls-cert", certificate.file, "--tls-key", certificate.key, *options), harness.BINARY)
        self.trust = ssl.create_default_context(cafile=certificate.file)
        self.start()

    def start(self):
        super().start()
        self.address = f"tls://{harness.HOST}:{self.client_port}"

    def connect_plainly(self, port):
        return super().connect(port)

    def connect(self, port):
        return self.test.enterContext(self.trust.wrap_socket(super().connect(port), server_hostname=harness.HOST))

    def http_connection(self):
        return http.client.HTTPSConnection(harness.HOST, self.http_port, timeout=harness.PATIENCE_S, context=self.trust)


class Secure(harness.SystemTest):
    def setUp(self):
        super().setUp()
        self.certificate = endpoints.certificate(self)
        self.server = SecureServer(self, self.certificate)
        self.ca = ("--ca", self.certificate.file)

    def test_every_port_speaks_it(self):
        self.server.sql("CREATE STREAM s (n LONG)")
        watch = self.server.watch("SELECT n FROM s")
        producer = wire.Connection(self.server, self.server.data_port)
        producer.append(producer.define("s", n="LONG"), [1])
        with self.server.connect(self.server.data_port) as lines:
            lines.sendall(b"s n=2i\n")
        watch.wait_for([[1], [2]])
        self.assertEqual(wire.Connection(self.server).sql("SELECT sum(n) FROM s"), [[3]])

    def test_the_commands_use_it_on_both_ports_and_after_a_restart(self):
        self.write_file("big.csv", "n,words\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(3000)))
        self.server.weir("load", "big.csv", "--into", "big", *self.ca)
        self.server.weir("sim", "stocks", "--rows", 50, "--rate", "max", env={"WEIR_CA": str(self.certificate.file)})
        self.assertEqual(self.server.value("SELECT count(*) FROM ticks"), 50)
        rows = self.weir("sql", "SELECT n, words FROM big", "--format=jsonl", "--server",
                         f"tls://localhost:{self.server.client_port}",
                         env={"SSL_CERT_FILE": str(self.certificate.file)}).stdout.splitlines()
        self.assertEqual([json.loads(row)["n"] for row in rows], list(range(3000)))

        watcher = self.server.spawn("watch", "SELECT max(n) + 7000 FROM big", *self.ca)
        self.assertTrue(any("[9999]" in line for line in watcher.stdout))
        self.server.options += ("--port", str(self.server.client_port))
        self.server.restart(kill=True)
        self.server.sql("INSERT INTO big (n) VALUES (5345)")
        self.assertTrue(any("[12345]" in line for line in watcher.stdout))

    def test_a_plain_client_is_told_and_so_is_the_reverse(self):
        refused = self.weir("status", "--server", self.server.address.removeprefix("tls://"), status=2)
        self.assertRegex(refused.stderr, r"needs TLS\n.*tls://")
        for port, sent, told in ((self.server.http_port, b"GET / HTTP/1.1\r\n\r\n", b"(?s)^HTTP/1.1 400.*https://"),
                                 (self.server.data_port, b"s n=1\n", b'^{"error".*needs TLS')):
            plain = self.server.connect_plainly(port)
            plain.sendall(sent)
            self.assertRegex(harness.read_to_end(plain), told)

        other = self.start_server()
        for port in (other.client_port, other.data_port, other.http_port):
            self.assertIn("does not speak TLS", self.weir("status", f"--server=tls://{harness.HOST}:{port}",
                                                          status=1).stderr)
        self.assertEqual(other.value("SELECT count(*) FROM weir_dead_letters"), 0)
        self.assertIn("tls://", other.weir("status", *self.ca, status=2).stderr)

    def test_a_client_refuses_what_sighup_has_loaded_unless_it_can_trust_it(self):
        def reload(certificate, event="tls_reloaded"):
            before = self.server.stderr.count(event)
            for ours, new in zip(self.certificate, certificate, strict=True):
                ours.write_bytes(new.read_bytes())
            self.server.process.send_signal(signal.SIGHUP)
            harness.wait_until(lambda: self.server.stderr.count(event) > before, event)

        earlier = wire.Connection(self.server)
        self.assertIn("self-signed", self.server.weir("status", status=1).stderr)
        stranger = endpoints.certificate(self, "DNS:elsewhere.example", "stranger")
        self.assertIn("self-signed", self.server.weir("status", "--ca", stranger.file, status=1).stderr)
        reload(endpoints.Certificate(stranger.file, self.certificate.key), "tls_not_reloaded")
        self.assertEqual(self.server.value("SELECT 1"), 1)

        reload(stranger)
        self.assertIn("IP address mismatch", self.server.weir("status", *self.ca, status=1).stderr)
        self.assertIn("hostname mismatch", self.weir("status", f"--server=tls://localhost:{self.server.client_port}",
                                                     *self.ca, status=1).stderr)
        old = endpoints.certificate(self, stem="old")
        subprocess.run(["openssl", "x509", "-in", old.file, "-key", old.key, "-days", "-1", "-out", old.file],
                       check=True, capture_output=True)
        reload(old)
        self.assertIn("has expired", self.server.weir("status", *self.ca, status=1).stderr)
        self.assertIn("tls_expired", self.server.stderr)
        self.assertEqual(earlier.sql("SELECT 1"), [[1]])

    def test_another_server_follows_it_and_feeds_it(self):
        other = self.start_server()
        address, ca = self.server.address.replace("tls:", "weirs:"), f"ca = '{self.certificate.file}'"
        self.server.sql("CREATE STREAM s (n LONG); INSERT INTO s (n) VALUES (1)")
        other.sql(f"CREATE STREAM copy (ts TIMESTAMP, n LONG); CREATE SINK back FROM copy TO '{address}/echo' "
                  f"WITH ({ca}); CREATE SOURCE forth FROM '{address}/s' INTO copy WITH ({ca})")
        self.server.sql("INSERT INTO s (n) VALUES (2)")
        self.server.wait_for_rows("SELECT n FROM echo", [[1], [2]])
        other.sql(f"CREATE SOURCE wary FROM '{address}/s' INTO never")
        other.wait_for_rows("SELECT last_error LIKE '%self-signed%' FROM weir_connectors WHERE name = 'wary'", [[1]])
        self.assert_error(other.sql_error(f"CREATE SOURCE s2 FROM 'weir://{other.address}/s' INTO t WITH ({ca})"),
                          "invalid", "weirs://")


class Starting(harness.SystemTest):
    def test_it_binds_to_every_network_once_there_is_a_user(self):
        certificate = endpoints.certificate(self)
        self.assertIn("weir user add", self.weir("serve", *harness.on_free_ports(["--bind=0.0.0.0"]), status=1).stderr)
        token = self.weir("user", "add", "ada", "--role=admin", "--file=certificate.db").stdout.strip()
        server = SecureServer(self, certificate, "--bind", "0.0.0.0")
        env = {"WEIR_TOKEN": token, "WEIR_CA": str(certificate.file)}
        server.weir("sim", "stocks", "--rows", 5, "--rate", "max", env=env)
        self.assertEqual(server.weir("sql", "SELECT count(*) n FROM ticks", "--format=csv", env=env).stdout, "n\n5\n")
        self.assertIn("ada", server.weir("user", "list", env=env).stdout)
        self.assertIn("token", server.weir("status", "--ca", certificate.file, status=1).stderr)
        self.assertNotIn("no_tls", server.stderr)
        server.weir("sql", "CREATE SOURCE s FROM 'tcp://0.0.0.0:0' INTO t WITH (listen = true)", env=env)
        harness.wait_until(lambda: "no_tls" in server.stderr)
        server.weir("sql", "DROP SOURCE s", env=env)  # or its warning might come in time to be counted below
        server.stop()
        self.assertEqual(self.start_server("--bind", "0.0.0.0", file="certificate.db").stderr.count("no_tls"), 3)

    def test_a_bad_certificate_stops_the_start(self):
        good, other = endpoints.certificate(self), endpoints.certificate(self, stem="other")
        cases = [(good.file, other.key, "key: it does not belong"), (good.key, good.key, "certificate: .* not in PEM"),
                 ("missing.pem", good.key, "not the path of a file")]
        for certificate, key, words in cases:
            options = harness.on_free_ports(["--tls-cert", certificate, "--tls-key", key])
            self.assertRegex(self.weir("serve", *options, status=1).stderr, words)
        self.assertIn("go together", self.weir("serve", "--tls-cert", good.file, status=2).stderr)
        self.assertFalse((self.folder / "weir.db").exists())
