"""What the server itself writes, and what it infers, reaches a follower's file and its memory."""

import cluster


class Replay(cluster.ClusterTest):
    def test_a_follower_holds_what_the_writer_made(self):
        self.nodes = self.start_cluster(2)
        self.writer, self.follower = self.nodes
        for case in (self.widening, self.keyed_rows, self.flows, self.retention, self.vacuum, self.widest_table,
                     self.hidden_rowids, self.full_text):
            with self.subTest(case.__name__):
                case()
                self.nodes.assert_same_files()

    def widening(self):
        self.writer.ingest("s", '{"ts": "2024-06-01T00:00:00Z", "n": 1}\n')
        self.assert_rows(self.follower.rows("SELECT n FROM s"), [[1]])
        self.writer.ingest("s", '{"ts": "2024-06-01T00:00:01Z", "n": 2.5, "more": "x"}\n')
        self.assert_rows(self.follower.rows("SELECT typeof(n), more FROM s"), [["real", None], ["real", "x"]])

    def keyed_rows(self):
        self.writer.ingest("k", '{"id": "a", "n": 1}\n{"id": "b", "n": 2}\n', {"key": "id"})
        watch = self.follower.watch("SELECT id, n FROM k")
        self.writer.ingest("k", '{"id": "a", "n": 3}\n{"id": "a", "n": 4}\n')
        watch.wait_for([["a", 4], ["b", 2]])

    def flows(self):
        self.writer.sql("CREATE FLOW f AS FROM s |> SELECT ts, n * 2 AS n |> INTO doubled")
        self.writer.ingest("s", '{"ts": "2024-06-01T00:00:02Z", "n": 4}\n')
        self.follower.wait_for_rows("SELECT count(*) FROM doubled WHERE n = 8", [[1]])
        self.writer.sql("DROP FLOW f")
        self.assertEqual(self.follower.value("SELECT count(*) FROM weir_flows"), 0)

    def retention(self):
        self.writer.sql("CREATE STREAM few (n INT) WITH (keep_rows = 10)")
        self.writer.ingest("few", "".join(f'{{"n": {n}}}\n' for n in range(500)))
        self.follower.wait_for_rows("SELECT count(*) < 500, max(n) FROM few", [[1, 499]])

    def vacuum(self):
        self.writer.sql("CREATE TABLE bare (n); INSERT INTO bare VALUES (1), (2); DELETE FROM bare WHERE n = 1")
        self.writer.sql("VACUUM")
        self.assert_rows(self.writer.rows("SELECT rowid FROM bare"), [[2]])

    def widest_table(self):
        columns = ", ".join(f"c{number}" for number in range(2000))
        self.writer.sql(f"CREATE TABLE wide ({columns}); INSERT INTO wide (c0) VALUES (1), (2), (3)")
        watch = self.follower.watch("SELECT rowid, c1999 FROM wide")
        self.writer.sql("DELETE FROM wide WHERE c0 = 2; UPDATE wide SET c1999 = -c0")
        watch.wait_for([[1, -1], [3, -3]])
        self.follower.sql("DROP TABLE wide")
        self.assert_error(self.follower.sql_error("SELECT c0 FROM wide"), "not_found", "wide")

    def hidden_rowids(self):
        self.assert_error(self.writer.sql_error("CREATE TABLE hidden (rowid, _rowid_, oid)"), "invalid", '"hidden"')

    def full_text(self):
        self.writer.sql("CREATE VIRTUAL TABLE words USING fts5(x)")
        watch = self.follower.watch("SELECT x FROM words('one')")
        self.writer.sql("INSERT INTO words VALUES ('one two'), ('three')")
        watch.wait_for([["one two"]])
