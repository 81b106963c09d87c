"""Users, their tokens, passwords, sessions and invitations, and what stays secret."""

import json
import os
import pty
import signal
import socket
import termios

import harness
import users
import wire
from test_websocket import Socket
from users import basic, bearer, cookie_of

PASSWORD = "correct horse"


class Commands(users.UsersTest):
    def user(self, *arguments, token=None, **options):
        return self.server.weir("user", *arguments, env={"WEIR_TOKEN": token or self.token}, **options)

    def listed(self, action):
        return [json.loads(line) for line in self.user(action, "--format", "jsonl").stdout.splitlines()]

    def test_users_are_managed_through_the_server(self):
        self.token = ""
        self.assertIn("first user must be an admin", self.user("add", "ann", "--role", "read", status=1).stderr)
        self.token = self.user("add", "root", "--role", "admin").stdout.removesuffix("\n")
        self.assertRegex(self.token, r"^\w{40,}$")
        self.assertIn("WEIR_TOKEN", self.server.weir("sql", "SELECT 1", status=1).stderr)
        token = self.user("add", "ann", "--role", "write").stdout.strip()
        self.server.weir("sim", "stocks", "--rows", 3, "--rate", "max", "--token", token)
        self.assertIn("role admin", self.user("list", token=token, status=1).stderr)
        self.assertIn("already", self.user("add", "ANN", "--role", "read", status=1).stderr)
        for wrong in (["add", "bob"], ["add", "bob", "--role", "boss"], ["list", "ann"], ["tokens", "--role", "read"]):
            self.user(*wrong, status=2)
        self.user("add", "a b", "--role", "read", status=1)
        self.user("password", "ann", input="short\n", status=1)
        self.user("password", "ann", input=PASSWORD + "\n")
        self.user("set", "ann", "--role", "read")
        self.assertEqual([(each["name"], each["role"], each["has_password"], each["tokens"])
                          for each in self.listed("list")], [("ann", "read", True, 1), ("root", "admin", False, 1)])
        self.assertEqual(self.sql(basic("Ann", PASSWORD), "SELECT count(*) FROM ticks").ok()["rows"], [[3]])

        second = self.user("token", "ann", "--label", "laptop").stdout.strip()
        watcher = self.server.spawn("watch", "SELECT 1", "--token", second)
        watcher.stdout.readline()
        self.user("revoke", next(each["id"] for each in self.listed("tokens") if each["label"] == "laptop"))
        self.assertEqual(watcher.wait(harness.PATIENCE_S), 1)
        self.assertEqual([self.sql(each, "SELECT 1").status for each in (token, second)], [200, 401])
        self.assertRegex(self.user("invite", "--role", "read").stdout,
                         rf"^http://.*:{self.server.http_port}/#/join/\w+$")
        self.user("uninvite", self.listed("invitations")[0]["id"])
        self.user("remove", "ann")
        self.assertEqual([self.sql(each, "SELECT 1").status for each in (token, basic("ann", PASSWORD))], [401, 401])
        for last in (["remove", "root"], ["set", "root", "--role", "design"]):
            self.assertIn("last admin", self.user(*last, status=1).stderr)

    def test_a_file_is_the_way_in_without_a_token(self):
        self.assertIn("already using", self.weir("user", "list", "--file", "weir.db", status=1).stderr)
        self.server.stop()
        self.weir("user", "list", "--file", "none.db", status=1)
        self.weir("user", "add", "root", "--role", "admin", "--file", "weir.db")
        token = self.weir("user", "token", "root", "--file", "weir.db").stdout.strip()
        ours, theirs = (self.enterContext(os.fdopen(each, "r+b", 0)) for each in pty.openpty())
        asking = self.spawn("user", "password", "root", "--file", "weir.db", stdin=theirs)
        for question in ("New password: ", "Again: "):
            self.assertEqual(asking.stderr.read(len(question)), question)
            self.assertFalse(termios.tcgetattr(theirs)[3] & termios.ECHO)
            ours.write(PASSWORD.encode() + b"\n")
        self.assertEqual(asking.wait(harness.PATIENCE_S), 0)
        self.assertTrue(termios.tcgetattr(theirs)[3] & termios.ECHO)
        self.server.start()
        self.assertEqual([self.sql(each, "SELECT 1").status for each in (token, basic("root", PASSWORD), None)],
                         [200, 200, 401])


class Connections(users.UsersTest):
    def open_all(self, who):
        """Opens one connection of each kind, and returns a function that checks that they have been ended."""
        client, producer = self.greet(who)[0], self.greet(who, self.server.data_port)[0]
        wire.Collection(client, "SELECT * FROM t")
        events = self.server.watch("SELECT * FROM t", headers=self.headers(who))
        browser, lines = Socket(self, self.server), self.server.connect(self.server.data_port)
        greeting = {"token": self.tokens.get(who, "ignored")}
        browser.ws.send(json.dumps(greeting))
        lines.sendall(harness.json_lines([greeting, {"into": "t", "row": {"n": 1}}]))
        browser.watch("SELECT count(*) > ? FROM t", params=[len(events.rows)]).wait_for([[1]])

        def check_ended():
            for framed in (client, producer):
                self.assertEqual(list(iter(framed.receive, None))[-1].error.code, wire.pb.Error.DENIED)
            self.assertEqual(events.wait_for_error()["code"], "denied")
            self.assertIsNone(events.next_event())
            self.assertEqual((browser.reply(None)["error"]["code"], browser.close_status()), ("denied", 1008))
            self.assertEqual(json.loads(harness.read_to_end(lines))["error"]["code"], "denied")
        return check_ended

    def test_they_end_with_their_rights(self):
        self.server.sql("CREATE TABLE t (n)")
        self.tokens = {}
        check_ended = self.open_all(None)
        halfway = self.server.connect(self.server.http_port)
        halfway.sendall(b"POST /v1/sql HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 8\r\n\r\n")
        self.assertIn(b" 100 ", halfway.recv(100))
        self.add_users("write", "design")
        check_ended()
        self.assertIn(b" 401 ", harness.read_to_end(halfway))

        check_ended = self.open_all("write")
        tokens = self.call("admin", "GET", "/v1/tokens").ok()
        [revoked] = [each["id"] for each in tokens if each["user"] == "write"]
        self.call("admin", "DELETE", f"/v1/tokens/{revoked}").ok()
        check_ended()
        check_ended = self.open_all("design")
        self.call("admin", "DELETE", "/v1/users/design").ok()
        check_ended()

    def test_a_lower_role_and_an_expiry_hold_at_once(self):
        self.server.sql("CREATE TABLE t (n)")
        self.add_users("design")
        client, producer = self.greet("design")[0], self.greet("design", self.server.data_port)[0]
        watch = wire.Collection(client, "SELECT * FROM t")
        self.call("admin", "PUT", "/v1/users/design", role="write").ok()
        self.assertEqual(client.call("error", sql=wire.statement("DROP TABLE t")).code, wire.pb.Error.DENIED)
        producer.append(producer.define("t", n="LONG"), [1])
        self.call("admin", "PUT", "/v1/users/design", role="read").ok()
        self.assertEqual(producer.receive().error.code, wire.pb.Error.DENIED)
        self.assertEqual(client.call("error", sql=wire.statement("DELETE FROM t")).code, wire.pb.Error.DENIED)
        self.sql("admin", "INSERT INTO t VALUES (2)").ok()
        watch.wait_for([[1], [2]])
        brief = self.call("admin", "POST", "/v1/tokens", user="design", valid_for="3s").ok()["token"]
        session = cookie_of(self.call(None, "POST", "/v1/session", token=brief))
        self.assertEqual(self.greet(brief)[0].receive().error.code, wire.pb.Error.DENIED)
        self.assertEqual([self.sql(each, "SELECT 1").status for each in (brief, session)], [401, 401])

    def test_another_server_sends_its_password_as_a_token(self):
        self.server.sql("CREATE STREAM s (n LONG); INSERT INTO s (n) VALUES (1)")
        self.add_users("write")
        other = self.start_server(file="other.db")
        there, login = f"weir://{self.server.address}", f"password = '{self.tokens['write']}'"
        other.sql("CREATE STREAM got (ts TIMESTAMP, n LONG);"
                  f"CREATE SINK back FROM got TO '{there}/echo' WITH ({login});"
                  f"CREATE SOURCE tail FROM '{there}/s' INTO got WITH ({login})")
        self.sql("write", "INSERT INTO s (n) VALUES (2)").ok()
        harness.wait_until(lambda: self.sql("write", "SELECT max(n) FROM echo").json.get("rows") == [[2]])


class SigningIn(users.UsersTest):
    server_options = ("--allow-origin", "http://friend.example")

    def setUp(self):
        super().setUp()
        self.add_users("write")
        self.call("admin", "PUT", "/v1/users/write", password=PASSWORD).ok()

    def sign_in(self, **members):
        return self.call(None, "POST", "/v1/session", **members)

    def test_the_ways_of_http(self):
        token = self.tokens["write"]
        for headers, query, status in [
                ({"Authorization": f"Token {token}"}, {}, 204), ({"Authorization": f"Token write:{PASSWORD}"}, {}, 204),
                (basic("anyone", token), {}, 204), (basic(token, ""), {}, 204), (basic("write", PASSWORD), {}, 204),
                ({}, {"u": "write", "p": PASSWORD}, 204), ({}, {"p": token}, 204), ({}, {"u": "admin", "p": "x"}, 401),
                (basic("admin", PASSWORD), {}, 401), ({"Authorization": "Basic !"}, {}, 401),
                ({**bearer(token), "Host": "weir.example", "Origin": "https://weir.example"}, {}, 204),
                ({**bearer(token), "Origin": "http://friend.example"}, {}, 204),
                ({**bearer(token), "Origin": "http://other.example"}, {}, 403)]:
            self.assertEqual(self.server.http("POST", "/write", "m v=1", headers, query).status, status,
                             (headers, query))
        self.assertEqual(self.call(basic("write", PASSWORD), "GET", "/v1/users").status, 403)
        with self.server.connect(self.server.http_port) as pipelined:
            head = f"GET /ping HTTP/1.1\r\nAuthorization: {basic('write', PASSWORD)['Authorization']}\r\n\r\n"
            pipelined.sendall(head.encode() * 2 + b"GET /ping HTTP/1.1\r\n\r\n")
            pipelined.shutdown(socket.SHUT_WR)
            answers = harness.read_to_end(pipelined).split(b"HTTP/1.1 ")[1:]
        self.assertEqual([answer[:3] for answer in answers], [b"204", b"204", b"401"])
        self.assertEqual(self.sign_in(token="x" * 20000).status, 413)

    def test_sessions(self):
        response = self.sign_in(user="write", password=PASSWORD)
        self.assertRegex(response.headers["Set-Cookie"], "; HttpOnly; SameSite=Strict$")
        first, second = cookie_of(response), cookie_of(self.sign_in(user="write", password=PASSWORD))
        for extra, status in [({}, 200), ({"Sec-Fetch-Site": "same-site"}, 401),
                              ({"Origin": "http://friend.example"}, 401)]:
            self.assertEqual(self.sql({**first, **extra}, "SELECT 1").status, status, extra)
        self.assertEqual(self.sql(first["Cookie"].split("=")[1], "SELECT 1").status, 401)
        self.assertEqual(self.call(first, "PUT", "/v1/session/password", current="wrong", password="x" * 8).status, 403)
        self.call(first, "PUT", "/v1/session/password", current=PASSWORD, password="x" * 8).ok()
        self.assertEqual([self.sql(each, "SELECT 1").status for each in (first, second, basic("write", PASSWORD))],
                         [200, 401, 401])
        events = self.server.watch("SELECT 1", headers=first)
        self.assertIn("Max-Age=0", self.call(first, "DELETE", "/v1/session").headers["Set-Cookie"])
        self.assertEqual((events.wait_for_error()["code"], self.sql(first, "SELECT 1").status), ("denied", 401))

        by_token = cookie_of(self.sign_in(token=self.tokens["write"]))
        self.assertEqual(self.call(by_token, "GET", "/v1/session").ok(),
                         {"open": False, "user": "write", "role": "write", "has_password": True})
        self.call("admin", "DELETE", "/v1/tokens/" + self.call("admin", "GET", "/v1/tokens").ok()[1]["id"]).ok()
        self.assertEqual(self.sql(by_token, "SELECT 1").status, 401)

    def test_wrong_passwords_are_slowed_down_alike_for_unknown_users(self):
        answers = []
        for name in ("write", "nobody"):
            tries = [self.sign_in(user=name, password="wrong")]
            while tries[-1].status == 401 and len(tries) < 20:
                tries.append(self.sign_in(user=name, password="wrong"))
            self.assertGreater(len(tries), 5)
            self.assertIn(int(tries[-1].headers["Retry-After"]), range(1, 13))
            answers.append((tries[0].body, tries[-1].status))
        self.assertEqual(answers, [(answers[0][0], 429)] * 2)
        self.assertIn(429, (self.sign_in(user=f"other{n}", password="wrong").status for n in range(40)))
        self.sql("write", "SELECT 1").ok()

    def test_an_invitation_makes_one_user(self):
        def register(invitation, name):
            return self.call(None, "POST", "/v1/register", invitation=invitation, name=name, password=PASSWORD)
        self.call("admin", "PUT", "/v1/users/write", role="admin").ok()
        good, orphan = (self.call(who, "POST", "/v1/invitations", role="design").ok()["invitation"]
                        for who in ("admin", "write"))
        brief = self.call("admin", "POST", "/v1/invitations", role="read", valid_for="2s").ok()["invitation"]
        self.call("admin", "PUT", "/v1/users/write", role="write").ok()
        self.assertEqual([self.sql(good, "SELECT 1").status, self.sign_in(token=good).status,
                          register(self.tokens["admin"], "ann").status, register(orphan, "ann").status,
                          register(good, "Admin").status], [401, 401, 401, 401, 409])
        self.sql(cookie_of(register(good, "ann@example.org")), "CREATE TABLE t (n)").ok()
        harness.wait_until(lambda: self.call("admin", "GET", "/v1/invitations").ok() == [])
        self.assertEqual([register(each, "bob").status for each in (good, brief)], [401, 401])
        self.server.stop(signal.SIGKILL)
        stored = b"".join(file.read_bytes() for file in self.folder.iterdir())
        self.assertIn(b"$argon2id$", stored)
        for secret in (PASSWORD, good, *self.tokens.values()):
            self.assertNotIn(secret.encode(), stored)


class Secrets(users.UsersTest):
    server_options = ("--files", ".")

    def test_no_sql_reads_a_private_table(self):
        self.server.sql("CREATE STREAM s (hash TEXT)")
        self.add_users()
        for table in ("weir_credentials", "weir_users", "weir_replies", "weir_connector_definitions",
                      "weir_connector_states"):
            for sql in ["SELECT * FROM {}", "SELECT * FROM main.'{}'", "SELECT * FROM s NATURAL JOIN [{}]",
                        "EXPLAIN SELECT * FROM `{}`", "CREATE VIEW v AS SELECT * FROM {}",
                        "DELETE FROM '{}' RETURNING *",
                        "REPLACE INTO '{}' DEFAULT VALUES RETURNING *", "CREATE TABLE c AS SELECT * FROM {}",
                        "CREATE TRIGGER g AFTER INSERT ON '{}' BEGIN SELECT 1; END", "ALTER TABLE '{}' RENAME TO mine",
                        "CREATE VIRTUAL TABLE f USING fts5(hash, content = '{}')", "CREATE TABLE c (a REFERENCES '{}')",
                        "CREATE VIRTUAL TABLE f USING fts4(content=\"{}\")", "CREATE SINK k FROM {} TO 'file:out'",
                        "CREATE FLOW f AS FROM s |> JOIN '{}' ON 1 |> INTO o",
                        "CREATE SINK k FROM (SELECT * FROM {}) TO 'file:out'"]:
                self.assert_error(self.sql("admin", sql.format(table)).error(), "denied")
            watch = self.server.http("GET", "/v1/watch", None, self.headers("admin"), {"sql": f"SELECT * FROM {table}"})
            self.assert_error(watch.error(), "denied")
            self.assertEqual(self.server.http("POST", f"/v1/ingest/{table}", "a\n1", self.headers("admin")).status, 403)
        self.assert_error(self.sql("admin", "SELECT * FROM sqlite_stmt").error(), "denied")
        self.sql("admin", "CREATE TABLE t (a UNIQUE); INSERT INTO t VALUES (1), (2); ANALYZE; ANALYZE t").ok()
        for sql in ["SELECT sample FROM sqlite_stat4", "SELECT * FROM s NATURAL JOIN 'sqlite_stat4'",
                    "CREATE VIRTUAL TABLE f USING fts5(sample, content = 'sqlite_stat4')"]:
            self.assert_error(self.sql("admin", sql).error(), "denied")
        self.assertEqual(self.sql("admin", "DROP TABLE t; SELECT name FROM sqlite_schema"
                                  " WHERE tbl_name = 'weir_credentials' AND type = 'index'").ok()["rows"], [])

    def test_a_trigger_changes_no_user_whoever_fires_it(self):
        self.add_users("design")
        self.sql("design", "CREATE TABLE t (n); CREATE STREAM s (n LONG) WITH (keep_rows = 1);" + "".join(
            f"CREATE TRIGGER on_{name} AFTER {event} ON {name} BEGIN UPDATE 'weir_users' SET role = 'admin'; END;"
            for name, event in [("t", "INSERT"), ("s", "DELETE")])).ok()
        self.assert_error(self.sql("admin", "INSERT INTO t VALUES (1)").error(), "denied")
        self.server.send_lines({"token": self.tokens["admin"]}, *({"into": into, "row": {"n": 1}} for into in "tsss"))
        harness.wait_until(lambda: "retention" in self.server.stderr or
                           self.sql("admin", "SELECT count(*) FROM s").ok()["rows"] == [[1]])
        self.assertEqual(self.server.file_rows("SELECT role FROM weir_users WHERE name = 'design'"), [["design"]])

    def test_each_user_has_idempotency_keys_of_their_own(self):
        self.server.sql("CREATE TABLE t (n INTEGER PRIMARY KEY)")
        self.add_users("read", "write")
        insert = "INSERT INTO t VALUES (NULL) RETURNING n"
        replies = [self.sql({**self.headers(who), "Idempotency-Key": "k"}, insert).json
                   for who in ("admin", "write", "read", "admin", "write")]
        self.assertEqual([reply.get("rows") for reply in replies], [[[1]], [[2]], None, [[1]], [[2]]])

    def test_a_designer_gets_no_secret_or_file_through_a_connector(self):
        here, there = f"http://{self.dead_address}", f"http://{harness.HOST}:{self.server.http_port}"
        kind = "CREATE OR REPLACE SOURCE TYPE kind (token TEXT) FROM '{}/?token={{token}}' WITH (every = '{}'{})"
        self.server.sql(kind.format(here, "1h", "") + "; CREATE SOURCE one FROM kind('hidden') INTO a;"
                        "CREATE SOURCE TYPE anywhere (host TEXT) FROM 'http://{host}/' WITH (password = 'hidden')")
        self.add_users("design")
        for sql in [kind.format(there, "1h", ""), kind.format(here, "1h", ", body = '{token}'"),
                    f"CREATE SOURCE two FROM anywhere('{self.dead_address}') INTO a",
                    f"CREATE SOURCE two FROM 'https://{self.dead_address}' INTO a WITH (ca = 'ca.pem')",
                    f"CREATE SOURCE TYPE other () FROM 'https://{self.dead_address}' WITH (ca = 'ca.pem')",
                    f"CREATE SOURCE two FROM 'tls://{harness.HOST}:0' INTO a WITH (listen = true, tls_cert = 'c',"
                    " tls_key = 'k')"]:
            self.assert_error(self.sql("design", sql).error(), "denied", "admin")
        self.sql("design", kind.format(here, "2h", "")).ok()
        self.sql("admin", kind.format(there, "2h", "")).ok()

        self.write_file("weir.db.csv", "n\n1\n")
        self.sql("design", "CREATE SOURCE own FROM 'file:.' INTO b WITH (pattern = 'weir.db*', settle = '1ms',"
                 " every = '20ms', format = 'csv')").ok()
        read = "SELECT rows, bytes, rejected, last_error FROM weir_connectors WHERE name = 'own'"
        harness.wait_until(lambda: self.sql("design", read).ok()["rows"][0][0])
        self.assertEqual(self.sql("design", read).ok()["rows"], [[1, 4, 0, None]])
