"""Connectors beside the threads that work for them. It is short, since it also runs under ThreadSanitizer."""
import os

import endpoints
import harness

QUICK = "retry_delay = '10ms'"


class ConnectorThreads(endpoints.TransportTest):
    def setUp(self):
        super().setUp()
        self.files = self.folder / "files"
        self.files.mkdir()
        self.server.options = ("--files", self.files)
        self.server.restart()

    def test_rows_pass_each_role_once_while_all_are_restarted(self):
        certificate = endpoints.certificate(self)
        model = endpoints.Http(self, lambda request: [{"twice": 2 * row["n"]} for row in request.json])
        end = endpoints.Tcp(self, certificate)
        self.server.sql(f"""
            CREATE STREAM a (n LONG); CREATE STREAM b (n LONG);
            CREATE SINK writing FROM a TO 'file:spool' WITH (batch_rows = 7);
            CREATE MODEL doubling AT '{model.url}' INPUT (n LONG) OUTPUT (twice LONG);
            CREATE FLOW f AS FROM b |> CALL doubling |> INTO c;
            CREATE SINK telling FROM (SELECT n, twice FROM c) TO '{end.url}' WITH (ca = '{certificate.file}', {QUICK});
            CREATE SOURCE reading FROM 'file:spool' INTO b WITH (every = '10ms', settle = '0s', {QUICK})""")
        connectors = ["SINK writing", "SOURCE reading", "MODEL doubling", "SINK telling"]
        for turn, connector in enumerate(connectors * 3):
            self.add("a", range(20 * turn, 20 * turn + 20))
            harness.wait_until(lambda: len(end.rows) >= 20 * turn - 20)
            self.server.sql(f"PAUSE {connector}; RESUME {connector}")
        self.expect("c", range(240))
        harness.wait_until(lambda: len({row["n"] for row in end.rows if row["twice"] == 2 * row["n"]}) == 240)

    def test_many_that_start_at_once_share_a_few_threads(self):
        self.server.sql("CREATE STREAM a (n LONG);" + "".join(
            f"CREATE SINK k{n} FROM a TO 'file:out{n % 4}'; CREATE SOURCE s{n} FROM 'sim://stocks' INTO ticks "
            f"WITH (rows = 1);" for n in range(60)))
        self.server.restart()
        self.add("a", range(100))
        self.server.wait_for_rows("SELECT count(*) FROM weir_connectors WHERE rows = 100", [[60]])
        self.assertLess(len(os.listdir(f"/proc/{self.server.process.pid}/task")), 24)
