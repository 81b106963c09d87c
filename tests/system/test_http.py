"""HTTP itself: routes, framing, limits, and who may call."""

import contextlib
import json
import socket

import harness

MIB = 1 << 20


def request(line="POST /v1/sql HTTP/1.1", *headers, body=None):
    length = [] if body is None else [f"Content-Length: {len(body)}"]
    return "\r\n".join([line, "Host: localhost", *headers, *length, "", body or ""]).encode()


class Framing(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.connection = self.server.connect(self.server.http_port)

    def test_health_and_unknown_routes(self):
        self.assertEqual(self.server.http("GET", "/healthz").status, 200)
        self.assert_error(self.server.http("GET", "/v1/nothing").error(), "not_found")
        for method, path in [("GET", "/v1/sql"), ("DELETE", "/v1/ingest/s"), ("POST", "/v1/watch")]:
            self.assertEqual(self.server.http(method, path).error()["status"], 405)

    def test_a_connection_is_kept_alive_through_errors(self):
        with contextlib.closing(self.server.http_connection()) as connection:
            for sql, status in [("SELECT 1", 200), ("SELEC", 400), ("CREATE TABLE t (n)", 200)]:
                connection.request("POST", "/v1/sql", sql)
                response = connection.getresponse()
                self.assertEqual((response.status, response.will_close), (status, False))
                self.assertRegex(response.headers["Content-Type"], "^application/json")
                self.assertIsInstance(json.load(response), dict)

    def test_pipelined_requests_are_answered_in_order(self):
        self.connection.sendall(request(body="CREATE TABLE t AS SELECT 'first' AS w; SELECT w FROM t") +
                                request("HEAD /healthz HTTP/1.1") +
                                request("POST /v1/sql HTTP/1.1", "Connection: close", body="SELECT 'second' FROM t"))
        self.assertRegex(harness.read_to_end(self.connection), rb"(?s)first.*200.*\r\n\r\nHTTP/1.1 200.*second")

    def test_http_1_0_and_a_half_close_get_their_answer(self):
        self.connection.sendall(request("POST /v1/sql HTTP/1.0", body="CREATE TABLE t (n); SELECT 'yes' AS w"))
        self.connection.shutdown(socket.SHUT_WR)
        body = harness.read_to_end(self.connection).partition(b"\r\n\r\n")[2]
        self.assertEqual(json.loads(body)["rows"], [["yes"]])

    def test_a_chunked_body(self):
        pieces = [b"ts,n\n2024-01", b"-02,1\n2024-01-03,", b"2\n"]
        self.assertEqual(self.server.http("POST", "/v1/ingest/s", iter(pieces)).ok()["accepted"], 2)

    def test_expect_continue(self):
        self.connection.sendall(request("POST /v1/sql HTTP/1.1", "Expect: 100-continue", "Connection: close",
                                        "Content-Length: 9"))
        self.assertEqual(self.connection.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
        self.connection.sendall(b"SELECT 42")
        self.assertIn(b"[[42]]", harness.read_to_end(self.connection))

    def test_malformed_requests_are_refused_and_closed(self):
        for name, sent, status in [
            ("not HTTP", b"hello there\r\n\r\n", b"400"),
            ("a negative length", request("POST /v1/sql HTTP/1.1", "Content-Length: -1"), b"400"),
            ("two lengths", request("POST /v1/sql HTTP/1.1", "Content-Length: 1", body="SELECT 1"), b"400"),
            ("a bad chunk", request("POST /v1/sql HTTP/1.1", "Transfer-Encoding: chunked") + b"zz\r\n", b"400"),
            ("endless headers", request("GET /healthz HTTP/1.1", *["X: " + "x" * 8000] * 600), b"4(00|13|31)"),
            ("a body too long", request("POST /v1/ingest/s HTTP/1.1", f"Content-Length: {64 * MIB + 1}"), b"413"),
        ]:
            with self.subTest(name), self.server.connect(self.server.http_port) as connection:
                with harness.peer_may_close():
                    connection.sendall(sent)
                self.assertRegex(harness.read_to_end(connection), rb"^HTTP/1.1 %s(?s:.*)\"error\"" % status)

    def test_malformed_arguments(self):
        for method, path, body in [
            ("POST", "/v1/sql", "{"), ("POST", "/v1/sql", "{}"), ("POST", "/v1/sql", '{"sql": 1}'),
            ("POST", "/v1/sql", '{"sql": "SELECT 1", "params": 1}'),
            ("POST", "/v1/sql?timeout=soon", '{"sql": "SELECT 1"}'),
            ("POST", "/v1/ingest/s?colour=red", '{"n": 1}'), ("POST", "/v1/ingest/a%00b", '{"n": 1}'),
            ("GET", "/v1/watch", None), ("GET", "/v1/watch?sql=SELECT+?&params=[", None),
        ]:
            with self.subTest(path, body=body):
                error = self.server.http(method, path, body, {"Content-Type": "application/json"}).error()
                self.assertEqual(error["status"], 400, error)


class Limits(harness.ServerTest):
    def test_sql_text(self):
        self.assertEqual(self.server.value("SELECT 1".ljust(MIB)), 1)
        self.assert_error(self.server.sql_error("SELECT 1".ljust(MIB + 1)), "limit", "1 MiB", status=413)

    def test_a_long_query_can_be_watched(self):
        self.assertEqual(self.server.watch("SELECT 1 -- " + "x" * 30000).rows, [[1]])

    def test_a_chunked_body_past_the_limit(self):
        with contextlib.closing(self.server.http_connection()) as connection:
            with harness.peer_may_close():
                connection.request("POST", "/v1/ingest/s", (b"1\n" * (MIB // 2) for _ in range(65)))
            response = connection.getresponse()
            self.assertEqual((response.status, b"64 MiB" in response.read()), (413, True))
        self.assert_error(self.server.sql_error("SELECT * FROM s"), "not_found")

    def test_columns(self):
        columns = [f"c{n}" for n in range(2000)]
        self.server.sql(f"CREATE STREAM wide (ts TIMESTAMP, {' INT, '.join(columns[1:])} INT)")
        self.server.ingest("wide", [dict.fromkeys(columns[1:], 1)] * 3)
        self.assertEqual(self.server.watch("SELECT * FROM wide").rows[0][1:], [1] * 1999)
        for error in [self.server.sql_error(f"CREATE TABLE t (one, {', '.join(columns)})"),
                      self.server.post_ingest("s", ",".join(["one", *columns]) + "\n" + "1," * 2000 + "1\n").error()]:
            self.assertEqual(error["code"], "limit", error)

    def test_a_row(self):
        self.server.sql("CREATE TABLE t (a, b); CREATE STREAM s (w TEXT)")
        for values in ["zeroblob(17 << 20), 1", "zeroblob(9 << 20), zeroblob(9 << 20)"]:
            self.assertEqual(self.server.sql_error(f"INSERT INTO t VALUES ({values})")["code"], "limit")
        receipt = self.server.ingest("s", [{"w": "x" * (16 * MIB + 1)}, {"w": "x" * (15 * MIB)}])
        self.assertEqual((receipt["accepted"], receipt["rejected"]), (1, 1))
        self.assertIn("16 MiB", receipt["errors"][0]["message"])
        self.assertEqual(self.server.value("SELECT length(w) FROM s"), 15 * MIB)

    def test_json_depth(self):
        self.server.sql("CREATE STREAM s (doc JSON)")
        self.server.sql("INSERT INTO s (doc) VALUES (?)", ["[" * 200 + "]" * 200])
        error = self.server.sql_error("INSERT INTO s (doc) VALUES (?)", ["[" * 201 + "]" * 201])
        self.assertIn("200", error["message"])


class Callers(harness.ServerTest):
    server_options = ("--allow-origin", "https://app.example,http://localhost:3000")

    def write(self, **headers):
        return self.server.http("POST", "/v1/sql", "CREATE TABLE IF NOT EXISTS t (n)", headers)

    def test_a_foreign_origin_or_host_is_denied(self):
        origins = ["https://other.example", "null", "https://app.example.other.example", "https://app.exampl",
                   "http://app.example", "http://localhost:3001"]
        hosts = ["other.example", f"other.example:{self.server.http_port}", "localhost.other.example",
                 "127.0.0.1.other.example"]
        for headers in [{"Origin": origin} for origin in origins] + [{"Host": host} for host in hosts]:
            with self.subTest(headers):
                for response in [self.write(**headers), self.server.http("POST", "/v1/ingest/t", "n\n1\n", headers),
                                 self.server.http("GET", "/v1/watch?sql=SELECT+1", headers=headers)]:
                    self.assert_error(response.error(), "denied")
                    self.assertNotIn("Access-Control-Allow-Origin", response.headers)
        self.assert_error(self.server.sql_error("SELECT * FROM t"), "not_found")

    def test_loopback_names_and_the_servers_own_origin_are_let_in(self):
        for name in ["localhost", "LOCALHOST", "127.0.0.1", "[::1]"]:
            host = f"{name}:{self.server.http_port}"
            self.assertEqual(self.write(Host=host, Origin=f"http://{host}").status, 200, host)

    def test_an_allowed_origin_can_read_replies(self):
        for origin in ["https://app.example", "http://localhost:3000"]:
            preflight = self.server.http("OPTIONS", "/v1/sql", headers={
                "Origin": origin, "Access-Control-Request-Method": "POST",
                "Access-Control-Request-Headers": "content-type"})
            self.assertIn(preflight.status, [200, 204])
            self.assertIn("content-type", preflight.headers["Access-Control-Allow-Headers"].lower())
            for response in [preflight, self.write(Origin=origin),
                             self.server.http("POST", "/v1/sql", "SELEC", {"Origin": origin}),
                             self.server.watch("SELECT 1", headers={"Origin": origin}).response]:
                self.assertEqual(response.headers["Access-Control-Allow-Origin"], origin)

    def test_a_web_page_cannot_post_lines_to_the_data_port(self):
        with self.server.connect(self.server.data_port) as connection:
            connection.sendall(request("POST / HTTP/1.1", "Origin: https://other.example",
                                       body='\n{"into": "s", "row": {"n": 1}}\n'))
            connection.shutdown(socket.SHUT_WR)
            harness.read_to_end(connection)
        self.server.restart()
        self.assert_error(self.server.sql_error("SELECT * FROM s"), "not_found")
