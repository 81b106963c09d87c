"""The transport `weir`: a query on another server as a source, and its streams as sinks."""
import harness


class TwoServers(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.other = self.start_server(file="other.db")
        self.other.options = ("--port", str(self.other.client_port))
        self.address = f"weir://{self.other.address}"

    def follow(self, name, query, options=""):
        quoted = query.replace("'", "''")
        self.server.sql(f"CREATE OR REPLACE SOURCE {name}_source FROM '{self.address}' INTO {name} "
                        f"WITH (query = '{quoted}', retry_delay = '5ms'{options})")

    def expect_copy(self, ours, theirs):
        self.server.wait_for_rows(ours, self.other.rows(theirs))

    def while_away(self, sql):
        """The other server changes and restarts while this one is killed, so no token is of use."""
        self.server.kill()
        self.other.sql(sql)
        self.other.restart()
        self.server.start()


class Following(TwoServers):
    def test_a_stream_is_copied_once_through_kills_of_either_side(self):
        def add(count):
            return f"INSERT INTO s (n, data) SELECT n % 7, x'00ff' FROM {harness.numbers(count)}"

        def check():
            self.expect_copy("SELECT ts, n, data FROM whole ORDER BY rowid", "SELECT * FROM s ORDER BY rowid")
            self.expect_copy("SELECT twice FROM part ORDER BY rowid", "SELECT n * 2 FROM s WHERE n > 4 OR n = 0")

        self.other.sql("CREATE STREAM s (ts TIMESTAMP, n LONG, data BLOB);" + add(500))
        self.server.sql(f"CREATE SOURCE a FROM 'weir://localhost:{self.other.client_port}/s' INTO whole "
                        "WITH (retry_delay = '5ms', password = 'a token')")
        self.follow("part", "SELECT x.n * 2 AS twice FROM s AS x WHERE n > 4 OR n = 0;")
        self.server.restart(kill=True)
        self.other.sql(add(10))
        check()
        self.other.restart(kill=True)
        self.other.sql(add(10))
        check()
        self.while_away(add(10))
        check()
        self.assertEqual(self.server.file_rows("SELECT count(*) < 10 FROM weir_connector_states"), [[1]])

        self.server.sql("PAUSE SOURCE a")
        self.other.sql("DROP STREAM s; CREATE STREAM s (ts TIMESTAMP, n LONG, data BLOB);"
                       "INSERT INTO s (n) VALUES (99)")
        self.server.sql("RESUME SOURCE a")
        self.server.wait_for_rows("SELECT count(*), max(n) FROM whole", [[531, 99]])

    def test_a_keyed_target_mirrors_the_result(self):
        def check():
            self.expect_copy("SELECT * FROM copy ORDER BY 1", "SELECT * FROM t ORDER BY 1")
            self.expect_copy("SELECT kind, total FROM sums ORDER BY 1", "SELECT kind, sum(n) FROM t GROUP BY 1")

        self.other.sql("""CREATE TABLE t (id INTEGER PRIMARY KEY, kind TEXT, n LONG);
                          INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', 3), (4, 'c', 4)""")
        self.server.sql("CREATE TABLE copy (id INTEGER PRIMARY KEY, kind TEXT, n LONG)")
        self.follow("copy", "SELECT * FROM t")
        self.follow("sums", "SELECT kind, sum(n) AS total FROM t GROUP BY kind", ", key = 'kind'")
        check()
        self.other.sql("UPDATE t SET n = 10 WHERE id = 1; DELETE FROM t WHERE id = 4; UPDATE t SET id = 7 WHERE id = 2")
        check()

        self.server.kill()
        self.other.sql("DELETE FROM t WHERE id = 7")
        self.server.start()
        check()
        resumed = self.server.value("SELECT rows FROM weir_connectors WHERE name = 'copy_source'")
        self.assertLessEqual(resumed, 1, "a resume brings only what was missed")

        self.while_away("DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (8, 'd', 8)")
        check()

    def test_other_results_are_appended_without_repeats_after_a_reset(self):
        self.other.sql("CREATE STREAM s (n LONG); CREATE TABLE t (n); INSERT INTO t VALUES (1), (1), (2)")
        self.follow("log", "SELECT n FROM t")
        self.follow("counts", "SELECT count(*) AS n FROM s")
        self.other.sql("INSERT INTO s (n) VALUES (5); UPDATE t SET n = 3 WHERE n = 2")
        self.server.wait_for_rows("SELECT n FROM log ORDER BY 1", [[1], [1], [2], [3]])
        self.server.wait_for_rows("SELECT n FROM counts", [[0], [1]])
        self.while_away("INSERT INTO t VALUES (1), (4)")
        self.other.sql("INSERT INTO s (n) VALUES (5)")
        self.server.wait_for_rows("SELECT n FROM log ORDER BY 1", [[1], [1], [1], [2], [3], [4]])
        self.server.wait_for_rows("SELECT n FROM counts", [[0], [1], [2]])

    def test_what_is_wrong_is_named(self):
        self.other.sql("CREATE TABLE t (n)")
        for definition, words in [(f"'{self.address}' INTO t", "name in its address or a query"),
                                  (f"'{self.address}/t' INTO t WITH (query = 'SELECT 1')", "either"),
                                  (f"'{self.address}/t'", "INTO"), ("'weir:///t' INTO t", "HOST")]:
            self.assert_error(self.server.sql_error("CREATE SOURCE s FROM " + definition), "invalid", words)
        for definition, words in [(f"'{self.address}/missing' INTO t", "no such table"),
                                  (f"'{self.address}/t' INTO t WITH (key = 'id')", 'no column "id"'),
                                  (f"'weir://{self.dead_address}/t' INTO t", "refused")]:
            self.server.sql("CREATE OR REPLACE SOURCE s FROM " + definition)
            self.server.wait_for_rows(f"SELECT state, instr(last_error, '{words}') > 0 FROM weir_connectors",
                                      [["retrying", 1]])


class Sending(TwoServers):
    def test_rows_arrive_once_and_in_order_though_the_other_server_is_killed(self):
        self.server.sql(f"""CREATE STREAM s (ts TIMESTAMP, n LONG, word TEXT);
                            CREATE SINK k FROM s TO '{self.address}/copy' WITH (retry_delay = '5ms')""")
        for n in range(6):
            self.server.ingest("s", [{"n": n, "word": "=1"}, {"n": n, "word": None}])
            if n % 3 == 1:
                self.other.restart(kill=True)
        self.other.wait_for_rows("SELECT ts, n, word FROM copy ORDER BY rowid", self.server.rows("SELECT * FROM s"))
