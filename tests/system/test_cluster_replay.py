"""What the server itself writes, and what it infers, reaches a follower's file and its memory."""

import cluster


class Replay(cluster.ClusterTest):
    def test_a_follower_holds_what_the_writer_made(self):
        self.nodes = self.start_cluster(2)
        self.writer, self.follower = self.nodes
        for case in (self.widening, self.keyed_rows, self.flows, self.retention, self.vacuum):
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
        self.assert_error(self.writer.sql_error("VACUUM"), "invalid", '"bare"')
        self.writer.sql("CREATE INDEX bare_n ON bare (n)")
        self.writer.sql("VACUUM")
