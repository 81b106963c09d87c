"""The commands as a script uses them: arguments, pipes and exit statuses."""

import csv
import io
import json
import resource
import signal
import socket

import harness

COMMANDS = ("demo", "serve", "sql", "watch", "load", "sim", "status", "backup")
ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c"


def finish(process):
    """The exit status and standard error of a command that should be ending."""
    status = process.wait(harness.PATIENCE_S)
    stderr = process.stderr.read()
    harness.check_no_sanitizer_report(stderr)
    return status, stderr


def restart_in_place(server):
    """Kills the server if it runs, and starts it again on the same client port."""
    server.kill()
    server.options = ("--port", server.client_port)
    server.start()


class Usage(harness.SystemTest):
    def test_help_has_examples_and_fits_a_window(self):
        overview = self.weir("--help").stdout
        self.assertEqual(self.weir("help").stdout, overview)
        self.assertEqual(self.weir(status=2).stderr, overview)
        for command in COMMANDS:
            with self.subTest(command):
                self.assertIn(f"\n  {command} ", overview)
                text = self.weir(command, "--help").stdout
                self.assertEqual(self.weir("help", command).stdout, text)
                self.assertIn(f"weir {command}", text.split("\nExamples:\n")[1])
                self.assertEqual([line for line in (overview + text).splitlines() if len(line) > 80], [])

    def test_version(self):
        self.assertRegex(self.weir("--version").stdout, r"\Aweir \d+\.\d+\.\d+\n\Z")

    def test_wrong_usage_is_status_2(self):
        cases = [
            (["wacth"], 'did you mean "weir watch"?'),
            (["help", "lod"], 'did you mean "weir load"?'),
            (["--verison"], "did you mean --version?"),
            (["serve", "--prot", "1"], "did you mean --port?"),
            (["serve", "--port", "70000"], "from 0 to 65535"),
            (["serve", "--memory", "lots"], "--memory"),
            (["sql", "--format", "xml", "SELECT 1"], "table, csv and jsonl"),
            (["sql", "--param", "1", "SELECT ?", "SELECT ?"], "one argument"),
            (["status", "--server", "127.0.0.1:port"], "127.0.0.1:port"),
            (["watch"], "weir watch SELECT"),
            (["watch", "SELECT", "1"], "in quotes"),
            (["watch", "SELECT 1", "--every", "5"], "--every"),
            (["watch", "SELECT 1", "--durable=yes"], "true or false"),
            (["watch", "SELECT 1", "--retry", "never"], "--retry"),
            (["load", "a.csv"], "--into"),
            (["load", "a.csv", "--into", "t", "--set", "x"], "COLUMN=VALUE"),
            (["sim", "stock"], "stocks"),
            (["sim", "replay"], "file"),
            (["sim", "stocks", "--rate", "1", "--interval", "1s"], "not both"),
            (["sim", "stocks", "--rows", "0"], "--rows"),
            (["\x1b[2J"], '"\\x1b[2J"'),
        ]
        for words, expected in cases:
            with self.subTest(words):
                done = self.weir(*words, status=2)
                self.assertIn(expected, done.stderr)
                self.assertEqual(done.stdout, "")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_no_server_says_how_to_start_one(self):
        stderr = self.weir("status", status=1).stderr
        self.assertIn(self.dead_address, stderr)
        self.assertIn("weir serve", stderr)

    def test_a_client_waits_for_a_server_that_is_starting(self):
        with socket.socket() as held:
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind((harness.HOST, 0))
            port = held.getsockname()[1]
            client = self.spawn("--server", f"{harness.HOST}:{port}", "sql", "--format=csv", "SELECT 7 AS n")
            server = self.spawn("serve", *harness.on_free_ports(["--port", port]))
            self.assertEqual(client.communicate(timeout=harness.PATIENCE_S), ("n\n7\n", ""))
        server.send_signal(signal.SIGINT)
        self.assertEqual(finish(server)[0], 0)
        self.assertTrue((self.folder / "weir.db").exists())

    def test_serve_raises_the_descriptor_limit(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        server = self.spawn("serve", *harness.on_free_ports([]),
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, hard)))
        self.assertRegex(server.stdout.readline(), harness.READY)
        self.assertEqual(resource.prlimit(server.pid, resource.RLIMIT_NOFILE), (hard, hard))

    def test_demo_in_a_pipe_ends_by_itself_and_leaves_nothing(self):
        done = self.weir("demo", env={"TMPDIR": str(self.folder)})
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"\A[ -~\n]+\Z")
        self.assertEqual(done.stdout.count("simulated"), 3)
        self.assertRegex(done.stdout, r"\d{3} from history, then [1-9]\d* pushed live")
        self.assertEqual(list(self.folder.iterdir()), [])


class Sql(harness.ServerTest):
    def test_each_argument_prints_its_result(self):
        done = self.server.weir("sql", "CREATE TABLE t (a, b)", "INSERT INTO t VALUES (1.5, 'x'), (10, NULL)",
                                "SELECT * FROM t")
        self.assertEqual(done.stdout, "ok\n2 rows changed\n    a | b\n------+------\n  1.5 | x\n 10   | NULL\n"
                                      "(2 rows)\n")

    def test_jsonl_is_exact(self):
        done = self.server.weir("sql", "SELECT :n AS n, 0.1 + 0.2 AS x, :t AS t", "--format", "jsonl",
                                "--param", "n=9007199254740993", "--param=t=007")
        self.assertEqual(json.loads(done.stdout), {"n": 9007199254740993, "x": 0.1 + 0.2, "t": "007"})

    def test_csv_keeps_formulas_as_text(self):
        done = self.server.weir("sql", "--format", "csv", "SELECT ? AS a, ? AS b, ? AS c",
                                "--param", "=SUM(A1,A2)", "--param", "-5", "--param", 'two\n"lines"')
        self.assertEqual(list(csv.reader(io.StringIO(done.stdout))),
                         [["a", "b", "c"], ["'=SUM(A1,A2)", "-5", 'two\n"lines"']])

    def test_standard_input_is_one_transaction(self):
        self.server.weir("sql", input="\ufeffCREATE TABLE t (a UNIQUE);\nINSERT INTO t VALUES (1);\n")
        self.server.weir("sql", input="INSERT INTO t VALUES (2);\nINSERT INTO t VALUES (1);\n", status=1)
        self.assertEqual(self.server.rows("SELECT a FROM t"), [[1]])
        self.assertEqual(self.server.weir("sql", input="-- nothing\n").stdout, "")

    def test_bad_standard_input_runs_nothing(self):
        for name, rest, expected in [("a NUL", "\0", "NUL"), ("too long", " " * (1 << 20), "1 MiB")]:
            with self.subTest(name):
                self.assertIn(expected, self.server.weir("sql", input="CREATE TABLE t (a);" + rest, status=1).stderr)
                self.assertEqual(self.server.sql_error("SELECT * FROM t")["code"], "not_found")

    def test_an_error_shows_its_place_and_stops_the_rest(self):
        self.server.sql("CREATE TABLE t (price)")
        done = self.server.weir("sql", "SELECT 1,\nprise FROM t", "DROP TABLE t", status=1)
        self.assertRegex(done.stderr, r"\Aerror: line 2: .*prise.*\n  prise FROM t\n  \^\n")
        self.assertEqual(self.server.rows("SELECT * FROM t"), [])

    def test_timeout(self):
        self.assertRegex(self.server.weir("sql", "--timeout", "50ms", ENDLESS, status=1).stderr, "50 ?ms")

    def test_a_full_disk_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = self.server.weir("sql", "SELECT 1", stdout=full, status=1)
        self.assertIn("cannot write the output", done.stderr)

    def test_the_first_server_that_answers_is_used(self):
        self.server.sql("CREATE STREAM ticks (ts TIMESTAMP); INSERT INTO ticks VALUES ('2024-01-02');"
                        "CREATE TABLE quotes (a)")
        text = self.weir("status", "--server", f"{self.dead_address},{self.server.address}").stdout
        self.assertRegex(text, rf"client +{self.server.address}\n data +\S+:{self.server.data_port}\n"
                               rf" http +\S+:{self.server.http_port}\n")
        self.assertRegex(text, r"\n name +\| rows \| unsaved \| rows/s \| memory +\| disk +\| oldest +\| newest\n")
        self.assertRegex(text, r"\n ticks +\| +1 \| +0 \| +[\d.]+ (\| [\d.]+ KB +){2}(\| 2024-01-02 00:00\s){2}")
        self.assertRegex(text, r"\nTables\n.*\n.*\n quotes \| table\n\Z")
