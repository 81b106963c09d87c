"""Writes that are sent to a follower: of every kind, and across the loss of the writer."""

import concurrent.futures
import json
import socket

import cluster
import harness
import test_websocket
import users
import wire

PASSWORD = "a long enough password"
ENDLESS = "INSERT INTO t WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c"


class EveryKind(users.WithUsers, cluster.ClusterTest):
    """The cases share one cluster, and that with users comes last."""

    def test_a_follower_takes_every_kind_of_write(self):
        self.nodes = self.start_cluster(2)
        self.writer, self.server = self.nodes
        for case in (self.statements, self.errors, self.large_result, self.deadlines, self.keys, self.files,
                     self.frames, self.lines, self.definitions, self.accounts):
            with self.subTest(case.__name__):
                case()
        self.nodes.assert_same_files()

    def statements(self):
        self.server.sql("CREATE TABLE t (n UNIQUE)")
        reply = self.server.sql("INSERT INTO t VALUES (:a), (:b), (x'00ff') RETURNING n AS m", {"a": 1.5, "b": "é"})
        self.assertEqual((reply["columns"], reply["rows"][:2], reply["changes"]), (["m"], [[1.5], ["é"]], 3))
        self.assertEqual(self.server.file_rows("SELECT count(*) FROM t"), [[3]])
        self.assertEqual(reply["seq"], self.writer.sql("SELECT 1")["seq"])
        client = wire.Connection(self.server)
        sent = [client.send(sql=wire.statement("INSERT INTO t SELECT count(*) + 10 FROM t RETURNING n"))
                for _ in range(50)]
        self.assertEqual([client.rows(each) for each in sent], [[[n]] for n in range(13, 63)])
        self.assertEqual(test_websocket.Socket(self, self.server).ask("sql", sql="DELETE FROM t")["changes"], 53)

    def errors(self):
        for sql in ("INSERT INTO t VALUES (1), (1)", "INSERT INTO t VALUES (nothing)", "DELETE FROM missing",
                    "CREATE STREAM bad (n WHAT)", "CREATE FLOW f AS FROM missing |> INTO u"):
            self.assertEqual(self.server.sql_error(sql), self.writer.sql_error(sql))

    def large_result(self):
        rows = self.server.rows(f"INSERT INTO t SELECT printf('%01000d', n) FROM {harness.numbers(6000)} RETURNING n")
        self.assertEqual([int(text) for [text] in rows], list(range(1, 6001)))
        self.server.sql("DELETE FROM t")

    def deadlines(self):
        self.assert_error(self.server.sql_error(ENDLESS, timeout="100ms"), "limit", "timeout of 100 ms")
        client = wire.Connection(self.server)
        endless = client.send(sql=wire.statement(ENDLESS))
        self.server.rows("SELECT 1")
        client.send(cancel=wire.pb.Cancel(request=endless))
        self.assertIn("cancelled", client.expect(endless, "error").message)

    def keys(self):
        for path, body in (("/v1/sql", "INSERT INTO t VALUES (7) RETURNING n"), ("/v1/ingest/keyed", "n\n1\n2\n")):
            key = {"Idempotency-Key": path}
            replies = [node.http("POST", path, body, key).ok() for node in (self.server, self.writer, self.server)]
            self.assertEqual(replies[1:], replies[:1] * 2)
            self.assert_error(self.server.http("POST", path, body + " ", key).error(), "conflict", "another request")
        self.assertEqual(self.server.rows("SELECT count(*) FROM t UNION ALL SELECT count(*) FROM keyed"), [[1], [2]])

    def files(self):
        self.server.sql("CREATE STREAM s (n LONG NOT NULL)")
        file = '{"n": 1, "extra": 2}\n{"n": "x"}\nnot json\n{}\n'
        ours, theirs = ({**node.ingest("s", file), "seq": 0} for node in (self.server, self.writer))
        self.assertEqual(ours, theirs)
        self.assertEqual((ours["accepted"], ours["rejected"], ours["ignored"]), (1, 3, ["extra"]))
        self.assertEqual(self.server.value("SELECT count(*) FROM weir_dead_letters GROUP BY origin = 's'"), 6)
        self.assertEqual(self.server.http("POST", "/write", "cpu,host=a load=1.5\nmem free=2i\n").status, 204)
        self.assertEqual(self.server.rows("SELECT host, load, free FROM cpu, mem"), [["a", 1.5, 2]])
        big = self.write_file("big.csv", "n,pad\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(9000)))
        self.server.weir("load", big, "--into", "big")
        self.assertEqual(self.server.rows("SELECT count(*), sum(n = rowid - 1) FROM big"), [[9000, 9000]])

    def frames(self):
        producer = wire.Connection(self.server, self.server.data_port)
        fields = [wire.pb.Column(name="n", type="LONG")]
        definition = producer.send(define=wire.pb.Define(into="framed", fields=fields, producer="p"))
        sent = [producer.send(append=wire.pb.Append(definition=definition, rows=wire.pack([n]), number=n))
                for n in [*range(1, 101), 100]]
        receipts = [producer.expect(each, "receipt") for each in sent]
        self.assertEqual([(each.total_accepted, each.duplicate) for each in receipts[-2:]], [(100, False), (100, True)])
        self.assertEqual(self.server.value("SELECT sum(n = rowid) FROM framed"), 100)

    def lines(self):
        self.assertEqual(self.server.send_lines({"into": "lined", "row": {"n": 1}}, "lined n=2i"), "")
        self.assertEqual(json.loads(self.server.send_lines("{broken", "lined n=3i"))["line"], 1)
        self.assertEqual(self.server.rows("SELECT n FROM lined"), [[1], [2], [3]])

    def definitions(self):
        project = "CREATE PROJECT p; CREATE STREAM a (n LONG); CREATE FLOW f AS FROM a |> WHERE n > 1 |> INTO b"
        self.server.http("POST", "/v1/projects", project).ok()
        self.server.ingest("a", "n\n1\n2\n")
        self.assertEqual(self.server.file_rows("SELECT n FROM b"), [[2]])

    def accounts(self):
        self.add_users("read", "write")
        self.assertEqual(self.writer.post_sql("SELECT 1").status, 401)
        self.assertEqual(self.sql("read", "DELETE FROM t").status, 403)
        self.assertEqual(self.sql("write", "DROP TABLE t").status, 403)
        self.sql("write", "DELETE FROM t").ok()
        invitation = self.call("admin", "POST", "/v1/invitations", role="write").ok()["invitation"]
        self.call(None, "POST", "/v1/register", invitation=invitation, name="new", password=PASSWORD).ok()
        session = users.cookie_of(self.call(None, "POST", "/v1/session", token=self.tokens["write"]))
        on_writer = {"Cookie": session["Cookie"].replace(
            f"_{self.server.http_port}=", f"_{self.writer.http_port}=")}
        self.writer.http("POST", "/v1/sql", "DELETE FROM t", on_writer).ok()
        self.assertIn("Max-Age=0", self.call(session, "DELETE", "/v1/session").headers["Set-Cookie"])
        self.assertEqual(self.writer.http("POST", "/v1/sql", "SELECT 1", on_writer).status, 401)


class LostWriter(cluster.ClusterTest):
    def test_what_is_safe_to_repeat_is_applied_once_and_the_rest_is_in_doubt(self):
        writer, follower = self.start_cluster(2)
        follower.sql("CREATE TABLE t (n); CREATE STREAM s (n LONG)")
        lines = follower.connect(follower.data_port)
        lines.sendall(harness.json_lines(f"s n={n}i" for n in range(1, 101)))
        writer.pause()
        with concurrent.futures.ThreadPoolExecutor() as pool:
            plain = pool.submit(follower.post_sql, "INSERT INTO t VALUES ('plain')")
            keyed = pool.submit(follower.http, "POST", "/v1/sql", "INSERT INTO t VALUES ('keyed')",
                                {"Idempotency-Key": "k"})
            lines.sendall(harness.json_lines(f"s n={n}i" for n in range(101, 201)))
            keyed.result().ok()
            answer = plain.result()
        lines.sendall(harness.json_lines(f"s n={n}i" for n in range(201, 301)))
        lines.shutdown(socket.SHUT_WR)
        self.assertEqual(harness.read_to_end(lines), b"")
        if answer.status != 200:  # on a busy machine it may have come only after the writer was given up
            self.assert_error(answer.error(), "unavailable", "may have been applied")
        writer.resume()
        writer.wait_for_rows("SELECT count(*), sum(n = rowid) FROM s", [[300, 300]])
        self.assertEqual(follower.rows("SELECT n FROM t ORDER BY n"),
                         [["keyed"], ["plain"]] if answer.status == 200 else [["keyed"]])

    def test_a_writer_that_stops_in_good_order_costs_no_write(self):
        nodes = self.start_cluster(3)
        writer, follower, _ = nodes
        follower.sql("CREATE TABLE t (n)")
        count = 0
        with concurrent.futures.ThreadPoolExecutor() as pool:
            stopped = pool.submit(writer.stop)
            while not stopped.done() or count < 20:
                follower.sql("INSERT INTO t VALUES (?)", [count := count + 1])
            stopped.result()
        self.assertEqual(follower.rows("SELECT count(*), sum(n = rowid) FROM t"), [[count, count]])

    def test_a_stale_node_refuses_writes_and_holds_lines_back(self):
        writer, follower = self.start_cluster(2, relayed=True)
        follower.sql("CREATE STREAM s (n LONG)")
        follower.link.cut()
        follower.wait_for_status("stale")
        lines = follower.connect(follower.data_port)
        lines.sendall(b"s n=1i\n")
        lines.shutdown(socket.SHUT_WR)
        for answer in (follower.post_sql("INSERT INTO s (n) VALUES (2)"), follower.post_ingest("s", "n\n3\n")):
            self.assert_error(answer.error(), "unavailable", "was not applied.*stale")
        follower.link.mend()
        self.assertEqual(harness.read_to_end(lines), b"")
        self.assertEqual(writer.rows("SELECT n FROM s"), [[1]])

        follower.link.cut()
        follower.wait_for_status("stale")
        lines = follower.connect(follower.data_port)
        lines.sendall(b"s n=4i\n")
        lines.shutdown(socket.SHUT_WR)
        follower.stop()
        self.assertIn("was not applied", json.loads(harness.read_to_end(lines))["error"]["message"])
        self.assertIn("rows_lost", follower.stderr)
