"""Resume, sharing, `durable`, `every`, Await and stalled readers, over server-sent events and the client port."""

import resource
import threading
import time
import urllib.parse
from pathlib import Path

import harness
import wire
from wire import pb

ALL = "SELECT * FROM t"


class DeliveryTest(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
                        "CREATE STREAM s (n LONG, note TEXT)")

    def open_watch(self, sql, headers=None, **query):
        """A watch of which nothing has been read."""
        connection = self.server.http_connection()
        self.addCleanup(connection.close)
        connection.request("GET", "/v1/watch?" + urllib.parse.urlencode({"sql": sql, **query}), headers=headers or {})
        watch = harness.Watch(connection)
        self.addCleanup(watch.close)
        return watch

    def lost_token(self, sql=ALL):
        watch = self.server.watch(sql)
        watch.close()
        return watch.token

    def fill_disk(self, full=True):
        pid = self.server.process.pid
        _, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        size = harness.log_end(self.folder / "weir.db") if full else hard
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, hard))


class Resume(DeliveryTest):
    def test_events_give_just_what_was_missed_and_then_a_progress(self):
        self.server.sql("CREATE STREAM waves (samples INT[])")
        token = self.lost_token("SELECT samples FROM waves")
        seq = self.server.ingest("waves", [{"samples": [1, 2]}])["seq"]
        for how in {"resume": token}, {"headers": {"Last-Event-ID": token}, "resume": "an older token"}:
            watch = self.open_watch("SELECT samples FROM waves", **how)
            name, data = watch.next_event()
            self.assertEqual((name, data["seq"]), ("change", seq))
            self.assert_rows([change["row"] for change in data["changes"]], [[[1, 2]]])
            self.assertEqual(watch.next_event(), ("progress", {"seq": seq}))

    def test_the_client_port_resumes_with_a_token_of_either_port(self):
        first = wire.Collection(wire.Connection(self.server), ALL)
        self.assertEqual(first.token, self.lost_token())
        first.connection.close()
        seq = self.server.sql("UPDATE t SET v = 'z' WHERE id = 1")["seq"]
        first.connection = wire.Connection(self.server)
        first.id = first.connection.send(open=pb.Open(query=wire.statement(ALL), resume=first.token))
        first.wait_for([[1, "z"], [2, "b"]])
        self.assertEqual((first.resets, first.connection.receive().progress.seq), (1, seq))

    def test_a_restart_a_schema_change_and_a_rewind_each_cost_a_reset(self):
        def rewind():
            self.fill_disk()
            self.server.post_ingest("t", [{"id": 3}]).error()
            self.fill_disk(False)
            self.server.sql("DELETE FROM s")

        for mishap in self.server.restart, lambda: self.server.sql("ALTER TABLE t RENAME v TO w"), rewind:
            token = self.lost_token()
            mishap()
            self.server.watch(ALL)
            watch = self.server.watch(ALL, resume=token)
            self.assertEqual((watch.resets, sorted(watch.rows)), (1, [[1, "a"], [2, "b"]]))

    def test_the_last_id_of_half_a_push_is_not_honoured(self):
        watch = self.server.watch(ALL)
        token = watch.token
        self.server.sql(f"INSERT INTO t SELECT n + 2, 0 FROM {harness.numbers(5000)}")
        self.assertTrue(watch.next_event()[1]["more"])
        watch.close()
        self.assertEqual(self.open_watch(ALL, {"Last-Event-ID": watch.token}, resume=token).next_event()[0], "reset")
        self.assertEqual(self.open_watch(ALL, resume=token).next_event()[0], "change")

    def test_a_dropped_table_is_an_error_for_a_client_that_comes_back(self):
        token = self.lost_token()
        self.server.sql("DROP TABLE t")
        self.assert_error(self.server.http("GET", "/v1/watch", query={"sql": ALL, "resume": token}).error(),
                          "not_found")


class Sharing(DeliveryTest):
    def test_each_format_and_id_gets_the_same_push(self):
        connection = wire.Connection(self.server)
        copies = [self.server.watch(ALL), self.server.watch(ALL)]
        for request_id in 2, 127, 128, 2 ** 35, 2 ** 64 - 1:
            connection.ids = iter([request_id])
            copies.append(wire.Collection(connection, ALL))
        quoted = [self.server.watch(ALL, int64="string") for _ in range(2)]
        self.server.sql(f"DELETE FROM t; INSERT INTO t SELECT n, 'x' FROM {harness.numbers(5000)}")
        for copy in copies:
            copy.wait_for([[n, "x"] for n in range(1, 5001)])
        for copy in quoted:
            copy.wait_for([[str(n), "x"] for n in range(1, 5001)])
        self.assertEqual(len({copy.token for copy in copies + quoted}), 1)

    def test_joiners_during_writes_see_their_own_and_reset_nobody(self):
        queries = ["SELECT n FROM s", "SELECT n FROM s ORDER BY n", "SELECT n FROM s WHERE n IN (SELECT n + 0 FROM s)"]
        writer = threading.Thread(target=lambda: [self.server.ingest("s", [{"n": n}] * 5) for n in range(100)])
        writer.start()
        self.addCleanup(writer.join)
        watches = []
        for own in range(-1, -19, -1):
            self.server.ingest("s", [{"n": own}])
            watches.append(self.server.watch(queries[own % 3]))
            self.assertIn([own], watches[-1].rows)
        writer.join()
        for watch in watches:
            watch.wait_for([[n] for n in sorted([*range(-18, 0), *list(range(100)) * 5])])
            self.assertEqual(watch.resets, 1)


class SmallResults(DeliveryTest):
    server_options = ("--result-memory", "1MB")

    def test_a_joiner_whose_snapshot_is_too_large_fails_alone(self):
        watch = self.server.watch("SELECT n, note FROM s")
        self.server.ingest("s", [{"n": 1, "note": "x" * 100000}] * 20)
        self.assertIn("--result-memory", str(self.open_watch("SELECT n, note FROM s").wait_for_error()))
        self.server.sql("DELETE FROM s; INSERT INTO s (n) VALUES (2)")
        watch.wait_for([[2, None]])
        self.assertEqual(watch.resets, 1)


class Options(DeliveryTest):
    def test_a_durable_collection_never_shows_a_row_that_is_taken_back(self):
        sql = "SELECT n FROM s"
        copies = [self.server.watch(sql, durable="true"),
                  wire.Collection(wire.Connection(self.server), sql, durable=True)]
        self.fill_disk()
        self.server.post_ingest("s", [{"n": 1}] * 20000).error()
        self.fill_disk(False)
        self.server.ingest("s", [{"n": 2}])
        for copy in copies:
            self.assertEqual([change["row"] for change in copy.wait_for([[2]])], [[2]])

    def test_what_a_durable_collection_has_shown_survives_a_kill(self):
        watch = self.server.watch("SELECT count(*) FROM s", durable="true")
        producer = wire.Connection(self.server, self.server.data_port)
        definition = producer.define("s", n="LONG")
        for _ in range(100):
            producer.send_rows(definition, *[[1]] * 500)
        watch.next_push()
        self.server.restart(kill=True)
        self.assertGreaterEqual(self.server.value("SELECT count(*) FROM s"), watch.rows[0][0])

    def test_every_merges_pushes_into_net_changes(self):
        started = time.monotonic()
        copies = [self.server.watch(ALL, every="200ms"),
                  wire.Collection(wire.Connection(self.server), ALL, every_ms=200)]
        for n in range(40):
            self.server.sql("UPDATE t SET v = ? WHERE id = 1", [n])
        for copy in copies:
            changes = copy.wait_for([[1, 39], [2, "b"]])
            self.assertLessEqual(len(changes), 1 + (time.monotonic() - started) / 0.2)

    def test_bad_options_are_refused(self):
        for option, value in ("durable", "yes"), ("every", "100"), ("every", "soon"), ("every", "25h"):
            error = self.server.http("GET", "/v1/watch", query={"sql": ALL, option: value}).error()
            self.assert_error(error, "invalid", option)

    def test_await_covers_the_writes_sent_before_it(self):
        connection = wire.Connection(self.server)
        collection = wire.Collection(connection, ALL)
        write = connection.send(sql=wire.statement("INSERT INTO s (n) VALUES (1)"))
        awaited = connection.send(**{"await": pb.Await(collection=collection.id)})
        replies = {reply.id: reply for reply in (connection.receive() for _ in range(3))}
        self.assertTrue(replies[awaited].HasField("done"))
        self.assertEqual(replies[collection.id].progress.seq, replies[write].result.seq)
        self.assertEqual(connection.call("error", **{"await": pb.Await(collection=999)}).code, pb.Error.NOT_FOUND)


class Stalls(DeliveryTest):
    def test_a_reader_that_falls_off_the_log_is_reset_and_the_one_beside_it_is_not(self):
        stalled, healthy = (wire.Collection(wire.Connection(self.server), ALL) for _ in range(2))
        for n in range(60):
            self.server.sql("UPDATE t SET v = ? || printf('%.*c', 1 << 20, 'x') WHERE id = 1", [n])
            healthy.next_push()
        stalled.wait_for([[1, "59" + "x" * (1 << 20)], [2, "b"]])
        self.assertEqual((stalled.resets, healthy.resets), (2, 1))

    def test_the_kernel_holds_little_for_a_stalled_reader(self):
        stalled, healthy = (wire.Collection(wire.Connection(self.server), ALL) for _ in range(2))
        self.server.sql("UPDATE t SET v = zeroblob(12000000) WHERE id = 1")
        healthy.next_push()
        ports = f"{self.server.client_port:04X}", f"{stalled.connection.socket.getsockname()[1]:04X}"
        sockets = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        [queues] = (fields[4] for fields in sockets if (fields[1][-4:], fields[2][-4:]) == ports)
        self.assertIn(int(queues.partition(":")[0], 16), range(1, 1 << 20))

    def test_a_filter_whose_readers_have_all_fallen_behind_makes_no_pushes(self):
        stalled = wire.Collection(wire.Connection(self.server), ALL)
        for n in range(60):
            self.server.sql("UPDATE t SET v = ? || printf('%.*c', 1 << 20, 'x') WHERE id = 1", [n])
        self.assertLess(self.server.value("SELECT pushes FROM weir_collections"), 55)
        stalled.wait_for([[1, "59" + "x" * (1 << 20)], [2, "b"]])
        self.server.sql("DELETE FROM t WHERE id = 1")
        stalled.wait_for([[2, "b"]])
        self.assertEqual(stalled.resets, 2)

    def test_a_reader_goes_on_while_stalled_ones_fill_the_output_buffers(self):
        stalled = [wire.Collection(wire.Connection(self.server), ALL) for _ in range(8)]
        healthy = wire.Collection(wire.Connection(self.server), "SELECT n FROM s")
        self.server.sql("UPDATE t SET v = zeroblob(12000000) WHERE id = 1")
        self.server.sql(f"INSERT INTO s (n) SELECT n FROM {harness.numbers(50000)}")
        self.assertEqual(len(healthy.next_push()), 50000)
        for copy in stalled:
            self.assertEqual([len(change["row"][1]) for change in copy.next_push()], [12000000])
