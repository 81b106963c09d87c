"""What all sources share, and the simulator as a source."""
import os
import resource

import endpoints
import harness


class SourceTest(harness.SystemTest):
    def setUp(self):
        super().setUp()
        self.files = self.folder / "files"
        (self.files / "in").mkdir(parents=True)
        self.server = self.start_server("--files", self.files)

    def connector(self, name, columns):
        return self.server.rows(f"SELECT {columns} FROM weir_connectors WHERE name = ?", [name])[0]

    def wait_for_connector(self, name, columns, expected):
        self.server.wait_for_rows(f"SELECT {columns} FROM weir_connectors WHERE name = '{name}'", [expected])


class Simulated(SourceTest):
    def test_it_gives_the_rows_of_the_command_with_the_options_of_a_source(self):
        self.server.weir("sim", "stocks", "--rows=50", "--rate=max", "--seed=7", "--symbols=A,B", "--into=sent")
        self.server.sql("""
            CREATE SOURCE a FROM 'sim://stocks' INTO made WITH (rows = 50, rate = 'max', seed = 7, symbols = 'A,B');
            CREATE SOURCE b FROM 'sim://sensors' INTO latest
                WITH (rows = 9, interval = '1ms', sensors = 3, key = 'room', field.room = 'sensor', set.site = 'lab');
            CREATE SOURCE c FROM 'sim://packets' INTO packets WITH (rows = 2, rate = 'max', packet_size = 16)""")
        self.server.wait_for_rows("SELECT symbol, price, size FROM made",
                                  self.server.rows("SELECT symbol, price, size FROM sent"))
        self.wait_for_connector("b", "state, rows, bytes > 0, last_error", ["running", 9, 1, None])
        self.assertEqual(self.server.rows("SELECT room, site FROM latest ORDER BY 1"),
                         [[f"sensor{n}", "lab"] for n in (1, 2, 3)])
        self.server.wait_for_rows("SELECT count(*) FROM packets", [[2]])

        self.server.sql("""CREATE STREAM old (at TIMESTAMP, symbol TEXT, price DOUBLE);
                           INSERT INTO old VALUES ('2020-01-01', 'K', 5000);
                           CREATE SOURCE d FROM 'sim://stocks' INTO old WITH (rows = 1, symbols = 'K')""")
        self.server.wait_for_rows("SELECT count(*) FROM old WHERE price BETWEEN 4900 AND 5100", [[2]])

        for definition, words in [
            ("'sim://weather' INTO t", "choose from stocks"),
            ("'sim://stocks'", "INTO"),
            ("'sim://replay' INTO t", "file"),
            ("'sim://sensors' INTO t WITH (symbols = 3)", "takes no symbols"),
            ("'sim://stocks' INTO t WITH (rate = 5, interval = '1s')", "not both"),
            ("'sim://stocks' INTO t WITH (intervall = '1s')", "did you mean interval"),
            ("'sim://stocks' INTO t WITH (retry_delay = 'soon')", "retry_delay"),
            ("'sim://stocks' INTO t WITH (decimal = '!')", "decimal"),
        ]:
            with self.subTest(definition):
                self.assert_error(self.server.sql_error("CREATE SOURCE x FROM " + definition), "invalid", words)

    def test_the_position_goes_with_the_rows_through_kills_pauses_and_replacements(self):
        def define(address, rows):
            self.server.sql(f"CREATE OR REPLACE SOURCE s FROM '{address}' INTO t WITH (rate = 2000, rows = {rows})")

        def wait_for_more():
            count = self.server.value("SELECT count(*) FROM t")
            harness.wait_until(lambda: self.server.value("SELECT count(*) FROM t") > count)

        self.server.sql("CREATE STREAM t (ts TIMESTAMP, symbol TEXT, sensor TEXT)")
        define("sim://stocks", 10**9)
        for interrupt in (lambda: self.server.restart(kill=True), self.server.restart,
                          lambda: self.server.sql("PAUSE SOURCE s; RESUME SOURCE s"),
                          lambda: define("sim://stocks", 10**9 + 1)):
            wait_for_more()
            interrupt()
        self.server.sql("PAUSE SOURCE s")
        self.server.restart()
        total = self.server.value("SELECT count(*) FROM t") + 10
        define("sim://stocks", total)
        self.server.post_sql("RESUME SOURCE s")
        self.server.wait_for_rows("SELECT count(*) FROM t", [[total]])
        define("sim://sensors", 5)
        self.server.wait_for_rows("SELECT count(symbol), count(sensor) FROM t", [[total, 5]])

    def test_many_sources_share_a_few_threads(self):
        self.server.sql("CREATE STREAM t (ts TIMESTAMP, price DOUBLE, n LONG)")
        for n in range(60):
            self.write_file(f"files/f{n}/a.csv", f"n\n{n}\n")
        self.server.sql(";".join(f"CREATE SOURCE s{n} FROM 'sim://stocks' INTO t WITH (rows = 2, rate = 100);"
                                 f"CREATE SOURCE f{n} FROM 'file:f{n}' INTO t WITH (settle = '0s')" for n in range(60)))
        self.server.wait_for_rows("SELECT count(price), count(DISTINCT n) FROM t", [[120, 60]])
        self.assertLess(len(os.listdir(f"/proc/{self.server.process.pid}/task")), 30)


class Failures(SourceTest):
    def test_it_backs_off_and_fails_over(self):
        self.server.sql("CREATE SOURCE s FROM 'file:gone', 'file:spare' INTO t "
                        "WITH (retry_delay = '5ms', settle = '0s')")
        self.assertEqual(self.connector("s", "state, last_error LIKE '%cannot open the folder%'"), ["retrying", 1])
        self.write_file("files/spare/a.csv", "n\n1\n")
        self.server.wait_for_rows("SELECT n FROM t", [[1]])
        self.assertEqual(self.connector("s", "state, address"), ["running", "file:spare"])

    def test_rows_that_the_target_refuses_are_dead_letters(self):
        self.server.sql("CREATE TABLE t (symbol TEXT PRIMARY KEY CHECK (symbol <> 'B'))")
        self.server.sql("CREATE SOURCE s FROM 'sim://stocks' INTO t WITH (symbols = 'A,B,C', rows = 3, rate = 'max')")
        self.wait_for_connector("s", "state, rows, rejected, last_error LIKE '%CHECK%'", ["running", 2, 1, 1])
        self.assertEqual(self.server.rows("SELECT origin, payload ->> 'symbol' FROM weir_dead_letters"), [["s", "B"]])

    def test_messages_that_cannot_come_again_outlast_failed_commits_and_a_replacement(self):
        def define(into):
            self.server.sql(f"CREATE OR REPLACE SOURCE s FROM '{feed.url}' INTO {into} WITH (retry_delay = '1h')")

        feed = endpoints.Tcp(self)
        self.server.sql("CREATE STREAM t (n LONG); CREATE STREAM u (n LONG)")
        define("t")
        feed.peer().send('{"n": 1}\n{"n":\n')
        self.wait_for_connector("s", "state, rows, rejected", ["running", 1, 1])
        self.assertEqual(self.server.rows("SELECT origin, payload FROM weir_dead_letters"), [["s", '{"n":']])

        limit = resource.prlimit(self.server.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        feed.peer().send('{"n": 2}\n')
        self.wait_for_connector("s", "state", ["retrying"])
        resource.prlimit(self.server.process.pid, resource.RLIMIT_FSIZE, limit)
        define("u")
        self.server.wait_for_rows("SELECT n FROM t", [[1], [2]])
