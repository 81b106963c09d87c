"""/v1/ws, through Debian's websocket-client."""

import json
import re
import socket
import struct

import websocket
from websocket import ABNF

import harness

ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c"
HANDSHAKE = {"Connection": "keep-alive, Upgrade", "Upgrade": "WebSocket", "Sec-WebSocket-Version": "13",
             "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="}
MAX_MESSAGE_BYTES = 64 << 20


def frame(payload, opcode=ABNF.OPCODE_TEXT, fin=1):
    return ABNF.create_frame(payload, opcode, fin).format()


def header(first_byte, size):
    """Of a large frame, with a mask that changes nothing."""
    return struct.pack(">BBQI", first_byte, 0xFF, size, 0)


def sql_frame(request_id, sql):
    return frame(json.dumps({"id": request_id, "op": "sql", "sql": sql}))


class Socket:
    """Keeps each reply until its id is asked for. The id of one without is None."""

    def __init__(self, test, server):
        # Python's own decoder checks the text, and is much faster than the library's.
        self.ws = websocket.create_connection(f"ws://{harness.HOST}:{server.http_port}/v1/ws", harness.PATIENCE_S,
                                              socket=server.connect(server.http_port), skip_utf8_validation=True)
        test.addCleanup(self.ws.shutdown)
        self.last_id = 0
        self.unread = {}

    def send(self, op, **members):
        self.last_id += 1
        self.ws.send(json.dumps({"id": self.last_id, "op": op, **members}))
        return self.last_id

    def send_bytes(self, data):
        self.ws.sock.sendall(data)

    def reply(self, request_id):
        while not self.unread.get(request_id):
            opcode, data = self.ws.recv_data()
            assert opcode == ABNF.OPCODE_TEXT, f"expected a message, got opcode {opcode}: {data!r}"
            message = json.loads(data.decode())
            self.unread.setdefault(message.pop("id", None), []).append(message)
        return self.unread[request_id].pop(0)

    def ask(self, op, **members):
        return self.reply(self.send(op, **members))

    def rows(self, sql, **members):
        return self.ask("sql", sql=sql, **members)["rows"]

    def watch(self, sql, **members):
        watch = Watch(self, self.send("watch", sql=sql, **members))
        watch.next_push()
        return watch

    def close_status(self):
        """Of the next frame, which must be a Close and the last."""
        last = self.ws.recv_frame()
        assert last.opcode == ABNF.OPCODE_CLOSE and harness.read_to_end(self.ws.sock) == b"", last
        return int.from_bytes(last.data, "big")


class Watch(harness.Watch):
    def __init__(self, owner, request_id):
        harness.Copy.__init__(self)
        self.owner, self.id = owner, request_id

    def next_event(self):
        data = self.owner.reply(self.id)
        self.token = data.pop("token", self.token)
        return data.pop("event"), data


class SocketTest(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.socket = Socket(self, self.server)

    def assert_failure(self, reply, code, words):
        self.assertEqual(reply["event"], "error", reply)
        self.assert_error({**reply["error"], "status": harness.STATUSES[code]}, code, words)


class Handshake(harness.ServerTest):
    server_options = ("--allow-origin", "https://friend.example")

    def shake(self, changes, path="/v1/ws", method="GET"):
        headers = {name: value for name, value in {**HANDSHAKE, **changes}.items() if value is not None}
        return self.server.http(method, path, headers=headers)

    def test_the_example_of_rfc_6455(self):
        for origin in (None, "https://friend.example", f"http://{harness.HOST}:{self.server.http_port}"):
            reply = self.shake({"Origin": origin, "Sec-WebSocket-Extensions": "permessage-deflate"})
            self.assertEqual((reply.status, reply.headers["Sec-WebSocket-Accept"]),
                             (101, "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="))
            self.assertNotIn("Sec-WebSocket-Extensions", reply.headers)

    def test_refusals(self):
        for changes, code, words in [
            ({"Origin": "https://stranger.example"}, "denied", "allow-origin"),
            ({"Origin": "null"}, "denied", "allow-origin"),
            ({"Host": "stranger.example"}, "denied", "Host"),
            ({"Upgrade": None}, "invalid", "is a WebSocket"),
            ({"Connection": "close"}, "invalid", "is a WebSocket"),
            ({"Sec-WebSocket-Version": "8"}, "invalid", "must be 13"),
            ({"Sec-WebSocket-Key": None}, "invalid", "16 bytes"),
            ({"Sec-WebSocket-Key": "A" * 24}, "invalid", "16 bytes"),
            ({"Sec-WebSocket-Key": "A" * 2400}, "invalid", "16 bytes"),
        ]:
            with self.subTest(changes):
                self.assert_error(self.shake(changes).error(), code, words)
        self.assertEqual(self.shake({"Sec-WebSocket-Version": "8"}).headers["Sec-WebSocket-Version"], "13")
        self.assert_error(self.shake({}, "/v1/ws?int64=string").error(), "invalid", "in each message")
        self.assert_error(self.shake({}, method="POST").error(), "invalid", "takes GET", 405)

    def test_a_message_may_come_with_the_handshake_and_the_end_of_input(self):
        connection = self.server.connect(self.server.http_port)
        head = "".join(f"{name}: {value}\r\n" for name, value in HANDSHAKE.items())
        connection.sendall(f"GET /v1/ws HTTP/1.1\r\n{head}\r\n".encode() + sql_frame(1, "SELECT 6 * 7"))
        connection.shutdown(socket.SHUT_WR)
        self.assertIn(b'"rows":[[42]]', harness.read_to_end(connection))

    def test_the_script_is_served_to_the_same_origins(self):
        reply = self.server.http("GET", "/weir.js", headers={"Origin": "https://friend.example"})
        self.assertEqual(reply.headers["Content-Type"], "text/javascript; charset=utf-8")
        self.assertEqual(reply.headers["Access-Control-Allow-Origin"], "https://friend.example")
        self.assertEqual(self.server.http("HEAD", "/weir.js").headers["Content-Length"], str(len(reply.body)))
        self.assertEqual(self.server.http("GET", "/weir.js", headers={"Origin": "https://other.example"}).status, 403)


class Sql(SocketTest):
    def test_the_example_in_the_docs(self):
        page = (harness.ROOT / "docs/browser.md").read_text()
        shown = re.findall(r"^< (.*)", page, re.MULTILINE)
        for line in re.findall(r"^> (.*)", page, re.MULTILINE):
            self.socket.ws.send(line)
        self.assertCountEqual([re.sub(r'(?<="token":")[^"]+', "...", self.socket.ws.recv()) for _ in range(3)], shown)

    def test_replies_are_those_of_http(self):
        for members in [
            {"sql": "SELECT 9223372036854775807 AS n, 0.1 + 0.2, 1.0, NULL, x'00ff', 'é\"\n'"},
            {"sql": "SELECT ?, typeof(?)", "params": [-9007199254740993, {"base64": "AP8="}], "int64": "string"},
            {"sql": "SELECT :a", "params": {"a": "x"}, "timeout": "5s"},
            {"sql": "SELECT 1 WHERE 0"},
        ]:
            with self.subTest(members):
                expected = {"event": "result", **self.server.sql(**members), "more": False}
                self.assertEqual(json.dumps(self.socket.ask("sql", **members)), json.dumps(expected))

    def test_errors_are_those_of_http(self):
        for members in [{"sql": "SELEC 1"}, {"sql": "SELECT * FROM t"}, {"sql": ENDLESS, "timeout": "20ms"}]:
            with self.subTest(members):
                expected = {"event": "error", **self.server.post_sql(**members).json}
                self.assertEqual(self.socket.ask("sql", **members), expected)

    def test_text_that_is_not_utf8_is_mended(self):
        for bad in ("ff", "c080", "eda080", "f4908080", "e282"):
            with self.subTest(bad):
                sql = f"SELECT CAST(x'61{bad}' AS TEXT)"
                self.assertRegex(self.socket.rows(sql)[0][0], "^a\ufffd+$")
                self.assertRegex(self.socket.watch(sql).rows[0][0], "^a\ufffd+$")
                error = self.socket.ask("sql", sql=f"SELECT json_extract('1', CAST(x'{bad}' AS TEXT))")["error"]
                self.assertIn("JSON path", error["message"])

    def test_each_read_sees_just_the_writes_before_it(self):
        self.socket.send("sql", sql="CREATE TABLE t (n)")
        requests = [sql_frame(10 + n, "SELECT count(*) FROM t" if n % 20 == 19 else "INSERT INTO t VALUES (1)")
                    for n in range(600)]
        self.socket.send_bytes(b"".join(requests))
        self.assertEqual([self.socket.reply(10 + n)["rows"] for n in range(19, 600, 20)],
                         [[[19 * n]] for n in range(1, 31)])

    def test_a_large_result_comes_in_parts(self):
        request = self.socket.send("sql", sql=f"SELECT n, printf('%100d', n) AS s FROM {harness.numbers(50_000)}")
        parts = [self.socket.reply(request)]
        while parts[-1]["more"]:
            parts.append(self.socket.reply(request))
        self.assertGreater(len(parts), 10)
        self.assertEqual([part["columns"] for part in parts if "columns" in part], [["n", "s"]])
        self.assertEqual([row for part in parts for row in part["rows"]], [[n, f"{n:100}"] for n in range(1, 50_001)])

    def test_cancel(self):
        running = self.socket.send("sql", sql=ENDLESS)
        held = self.socket.send("sql", sql="CREATE TABLE t (n)")
        for request in (held, running):
            self.assertEqual(self.socket.ask("cancel", request=request), {"event": "done"})
            self.assert_failure(self.socket.reply(request), "unavailable", "cancelled")
        self.assert_failure(self.socket.ask("sql", sql="SELECT * FROM t"), "not_found", "no such table")

    def test_bad_messages_get_an_error_and_the_socket_goes_on(self):
        for text, request_id, words in [
            ("", None, "bad JSON"),
            ("SELECT 1", None, "bad JSON"),
            ("[1]", None, "must be a JSON object"),
            ('{"op": "sql", "sql": "SELECT 1"}', None, '"id"'),
            ('{"id": 0}', None, "whole number from 1"),
            ('{"id": "1"}', None, "whole number"),
            ('{"id": 1.5}', None, "whole number"),
            ('{"id": 1}', 1, 'no "op"'),
            ('{"id": 1, "op": "open"}', 1, 'no op "open".*watch'),
            ('{"id": 1, "op": "sql",', 1, "bad JSON"),
            ('{"id": 1, "op": "sql", "sql": "\\ud800"}', 1, "surrogate"),
            ('{"id": 1, "op": "sql", "sql": null}', 1, 'needs "sql"'),
            ('{"id": 1, "op": "sql", "sql": 1}', 1, "must be a string"),
            ('{"id": 1, "op": "sql", "sql": "", "sql": ""}', 1, "twice"),
            ('{"id": 1, "op": "sql", "sql": "", "every": "1s"}', 1, 'no member "every".*timeout'),
            ('{"id": 1, "op": "watch", "sql": "", "Every": "1s"}', 1, 'no member "Every"'),
            ('{"id": 1, "op": "watch", "sql": "", "every": 5}', 1, "every.*needs a unit"),
            ('{"id": 1, "op": "watch", "sql": "", "durable": "true"}', 1, "true or false"),
            ('{"id": 1, "op": "watch", "sql": "", "resume": 1}', 1, "must be a string"),
            ('{"id": 1, "op": "await", "collection": 1, "seq": -1}', 1, "seq.*from 0"),
            ('{"id": 1, "op": "close"}', 1, 'needs "collection"'),
            ('{"id": 1, "op": "heartbeat", "every": "1ms"}', 1, "at least 100ms"),
        ]:
            with self.subTest(text):
                self.socket.ws.send(text)
                self.assert_failure(self.socket.reply(request_id), "invalid", words)
        self.assertEqual(self.socket.rows("SELECT 1", params=None), [[1]])

    def test_heartbeats_come_while_the_server_reads_no_requests(self):
        self.assertEqual(self.socket.ask("heartbeat", every="100ms"), {"event": "done"})
        self.socket.send_bytes(sql_frame(9, ENDLESS) + b"".join(sql_frame(n, "VACUUM") for n in range(10, 400)))
        self.assertEqual([self.socket.reply(None) for _ in range(2)], [{"event": "heartbeat"}] * 2)
        self.socket.ws.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


class Collections(SocketTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE TABLE t (k INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 10), (2, 20)")

    def test_events_are_those_of_http(self):
        sql = "SELECT k, v, x'01' FROM t WHERE k > ? ORDER BY v DESC"
        ours, theirs = self.socket.watch(sql, params=[0], int64="string"), self.server.watch(sql, [0], int64="string")
        self.assertEqual((ours.columns, ours.ordered, ours.by_id), (theirs.columns, True, theirs.by_id))
        for write in ("INSERT INTO t VALUES (3, 15)", "UPDATE t SET v = 99 WHERE k = 1", "DELETE FROM t WHERE k = 2"):
            self.server.sql(write)
            self.assertEqual(ours.next_push(), theirs.next_push())
        self.assertEqual([row[:2] for row in ours.rows], [["1", "99"], ["3", "15"]])

    def test_many_share_a_socket_with_sql(self):
        self.socket.send("sql", sql=f"INSERT INTO t SELECT n + 2, 0 FROM {harness.numbers(98)}")
        watches = [self.socket.watch("SELECT k FROM t WHERE k = ?", params=[k]) for k in range(1, 101)]
        self.assertEqual([watch.rows for watch in watches], [[[k]] for k in range(1, 101)])
        self.socket.send("sql", sql="DELETE FROM t")
        for watch in watches:
            watch.wait_for([])

    def test_close_ends_one_and_frees_its_id(self):
        closed, kept = self.socket.watch("SELECT v FROM t"), self.socket.watch("SELECT v FROM t")
        self.socket.send_bytes(sql_frame(closed.id, "SELECT 1"))
        self.assert_failure(self.socket.reply(None), "invalid", "still in use")
        self.assertEqual(self.socket.ask("close", collection=closed.id), {"event": "done"})
        self.server.sql("DELETE FROM t")
        kept.wait_for([])
        self.socket.send_bytes(sql_frame(closed.id, "SELECT 1"))
        self.assertEqual(self.socket.reply(closed.id)["event"], "result")

    def test_an_error_ends_just_its_collection(self):
        self.assert_failure(self.socket.ask("watch", sql="SELECT random()"), "invalid", "random")
        ended = self.socket.watch("SELECT v FROM t")
        self.server.sql("DROP TABLE t")
        self.assertEqual(ended.wait_for_error()["code"], "not_found")
        self.assert_failure(self.socket.ask("await", collection=ended.id), "not_found", "no collection")

    def test_await_follows_a_write_that_changes_nothing_in_it(self):
        watch = self.socket.watch("SELECT v FROM t WHERE k = 1")
        write = self.socket.send("sql", sql="INSERT INTO t VALUES (3, 30)")
        done = self.socket.ask("await", collection=watch.id)
        seq = self.socket.reply(write)["seq"]
        self.assertEqual(done, {"event": "done", "seq": seq})
        self.assertEqual(watch.next_event(), ("progress", {"seq": seq}))

    def test_resume_gives_just_what_was_missed(self):
        watch = self.socket.watch("SELECT k, v FROM t")
        self.socket.ws.shutdown()
        self.server.sql("INSERT INTO t VALUES (3, x'00')")
        watch.owner = Socket(self, self.server)
        watch.id = watch.owner.send("watch", sql="SELECT k, v FROM t", resume=watch.token)
        self.assertEqual([change["row"] for change in watch.next_push()], [[3, {"base64": "AA=="}]])
        self.assertEqual((watch.next_event()[0], watch.resets), ("progress", 1))
        self.assertEqual(watch.owner.watch("SELECT k, v FROM t", resume="no token").resets, 1)

    def test_every_holds_pushes_back_and_durable_ones_are_on_disk(self):
        paced = self.socket.watch("SELECT k FROM t", every="1h")
        durable = self.socket.watch("SELECT k FROM t", durable=True)
        for k in (3, 4):
            self.server.connect(self.server.data_port).sendall(harness.json_lines([{"into": "t", "row": {"k": k}}]))
            durable.next_push()
            self.assertEqual(self.server.file_rows("SELECT max(k) FROM t"), [[k]])
        self.socket.rows("SELECT 1")
        self.assertLess([reply["event"] for reply in self.socket.unread[paced.id]].count("change"), 2)

    def test_a_stalled_reader_delays_nobody_and_gets_a_reset(self):
        stalled = self.socket.watch("SELECT v FROM t WHERE k = 1")
        other = Socket(self, self.server).watch("SELECT length(v) FROM t WHERE k = 1")
        for size in range(2_000_000, 2_000_040):
            self.server.sql("UPDATE t SET v = printf('%*d', ?, 1) WHERE k = 1", [size])
            other.wait_for([[size]])
        self.server.sql("UPDATE t SET v = 'last' WHERE k = 1")
        stalled.wait_for([["last"]])
        self.assertEqual(stalled.resets, 2)


class Frames(SocketTest):
    def test_fragments_with_a_ping_between_them_a_byte_at_a_time(self):
        text = '{"id": 1, "op": "sql", "sql": "SELECT \'é\'"}'.encode()
        inside = text.index("é".encode()) + 1
        for byte in (frame(text[:inside], fin=0) + frame(b"p" * 125, ABNF.OPCODE_PING) + frame(b"", ABNF.OPCODE_PONG)
                     + frame(b"", ABNF.OPCODE_CONT, fin=0) + frame(text[inside:], ABNF.OPCODE_CONT)):
            self.socket.send_bytes(bytes([byte]))
        pong = self.socket.ws.recv_frame()
        self.assertEqual((pong.opcode, pong.data), (ABNF.OPCODE_PONG, b"p" * 125))
        self.assertEqual(self.socket.reply(1)["rows"], [["é"]])

    def test_a_message_at_the_limit(self):
        text = b'{"id": 1, "op": "sql", "sql": "SELECT 1"}'.ljust(MAX_MESSAGE_BYTES)
        self.socket.send_bytes(header(0x81, len(text)) + text)
        self.assertEqual(self.socket.reply(1)["rows"], [[1]])

    def test_broken_frames_get_an_error_and_a_close(self):
        for name, data, status, words in [
            ("no mask", b"\x81\x01x", 1002, "masked"),
            ("a reserved bit", b"\xc1" + frame("x")[1:], 1002, "reserved"),
            ("a reserved opcode", b"\x83" + frame("x")[1:], 1002, "reserved"),
            ("a reserved control opcode", b"\x8b" + frame("x")[1:], 1002, "reserved"),
            ("a long ping", frame(b"p" * 126, ABNF.OPCODE_PING), 1002, "malformed"),
            ("no start", frame(b"x", ABNF.OPCODE_CONT), 1002, "fragments"),
            ("two starts", frame("x", fin=0) + frame("x"), 1002, "fragments"),
            ("half a status", frame(b"\x03", ABNF.OPCODE_CLOSE), 1002, "Close"),
            ("a reserved status", frame(b"\x03\xed", ABNF.OPCODE_CLOSE), 1002, "Close"),
            ("binary", frame(b"{}", ABNF.OPCODE_BINARY), 1003, "binary"),
            ("not UTF-8", frame(b'"\xff"'), 1007, "UTF-8"),
            ("too large", header(0x81, 1 << 62) + b"x", 1009, "64 MiB"),
            ("too large in all", frame("x", fin=0) + header(0x80, MAX_MESSAGE_BYTES) + b"x", 1009, "64 MiB"),
        ]:
            with self.subTest(name):
                broken = Socket(self, self.server)
                broken.send_bytes(data)
                self.assert_failure(broken.reply(None), "limit" if status == 1009 else "invalid", words)
                self.assertEqual(broken.close_status(), status)
                broken.ws.shutdown()

    def test_a_close_is_answered_after_the_requests_before_it(self):
        self.socket.send_bytes(sql_frame(1, "CREATE TABLE t (n)") + frame(b"\x0f\xa0bye", ABNF.OPCODE_CLOSE)
                               + sql_frame(2, "DROP TABLE t"))
        self.assertEqual(self.socket.reply(1)["event"], "result")
        self.assertEqual(self.socket.close_status(), 4000)
        self.assertEqual(self.server.rows("SELECT * FROM t"), [])

    def test_a_stopping_server_cancels_what_runs_and_says_that_it_goes_away(self):
        running = self.socket.send("sql", sql=ENDLESS)
        self.socket.watch("SELECT 1")
        self.server.stop()
        self.assert_failure(self.socket.reply(running), "unavailable", "cancelled")
        self.assertEqual(self.socket.close_status(), 1001)

    def test_the_server_stops_reading_from_one_that_reads_no_pongs(self):
        pings = frame(b"p" * 125, ABNF.OPCODE_PING) * 8192
        self.socket.ws.sock.settimeout(0.5)
        with self.assertRaises(TimeoutError):
            for _ in range(200):
                self.socket.send_bytes(pings)
        self.assertEqual(self.server.value("SELECT 1"), 1)
