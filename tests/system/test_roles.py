"""Every role, no token and a wrong one, against every kind of request on every port."""

import json
import re

import users
import wire
from test_websocket import Socket
from users import ROLES
from wire import pb

CALLERS = [None, users.WRONG, *ROLES]
SCHEMA = """
CREATE TABLE t (k INTEGER PRIMARY KEY, v); CREATE STREAM s (ts TIMESTAMP, n LONG) WITH (watermark = 'manual');
CREATE VIEW door AS SELECT 1 AS v;
CREATE TRIGGER opens INSTEAD OF INSERT ON door BEGIN DELETE FROM t WHERE k < 0; END"""
# Each can be run again and again.
STATEMENTS = {
    "read": ["SELECT * FROM t", "BEGIN; ASSERT 1; VALUES (1); COMMIT", "PRAGMA table_info(t)", "EXPLAIN DELETE FROM t",
             "EXPLAIN WATCH SELECT * FROM t", "SELECT * FROM weir_connectors"],
    "write": ["INSERT INTO t (v) VALUES (1)", "SELECT 1; UPDATE t SET v = 2", "WITH a AS (SELECT 1) DELETE FROM t",
              "INSERT INTO door VALUES (1)", "SAVEPOINT a; REPLACE INTO t VALUES (1, 1); RELEASE a",
              "PRAGMA defer_foreign_keys = ON", "ADVANCE STREAM s TO '2024-01-01'", "DELETE FROM weir_dead_letters"],
    "design": ["CREATE TABLE IF NOT EXISTS u (a)", "DELETE FROM t; DROP TABLE IF EXISTS u", "CREATE TEMP TABLE u (a)",
               "CREATE TEMP TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END", "ALTER STREAM s SET (keep = '9y')",
               "CREATE STREAM IF NOT EXISTS z (n LONG)", "DROP STREAM IF EXISTS z", "DROP FLOW IF EXISTS f",
               "DROP SOURCE IF EXISTS f", "DROP SINK IF EXISTS f", "DROP MODEL IF EXISTS f", "DROP PROJECT IF EXISTS f",
               "ANALYZE", "VACUUM", "PRAGMA user_version = 1", "PRAGMA foreign_keys = OFF; DELETE FROM t"],
}
# The least role for GET and for other methods, by the first pattern that matches. A new route needs a line here.
ROUTES = [
    (r"/|/console/.*|/weir\.js|/healthz|/v1/ws|/v1/register", "anyone", "anyone"),
    (r"/v1/session", "read", "anyone"),
    (r"/v1/(sql|watch|catalog|transports|openapi\.json|session/password)|/metrics|/ping", "read", "read"),
    (r"/v1/flow-(checks|samples)/.*", "read", "read"),
    (r"/v1/preview/sources/.*", None, "design"),
    (r"/v1/ingest/.*|/v1/preview/sample|/write|/api/v2/write", None, "write"),
    (r"/v1/(streams|flows|sources|source-types|sinks|models|projects)(/.*)?", "read", "design"),
    (r"/v1/(users|tokens|invitations)(/.*)?", "admin", "admin"),
]


def allows(who, role):
    return role == "anyone" or who in ROLES and ROLES.index(who) >= ROLES.index(role)


class Roles(users.UsersTest):
    def setUp(self):
        super().setUp()
        self.server.sql(SCHEMA)
        self.add_users(*ROLES[:-1])

    def check_statements(self, who, code_of):
        """`code_of` runs SQL, and gives the code of its error or None."""
        for role, statements in STATEMENTS.items():
            for sql in statements:
                self.assertEqual(code_of(sql), None if allows(who, role) else "denied", f"{who}: {sql}")

    def test_each_route_that_the_server_lists(self):
        paths = self.call("read", "GET", "/v1/openapi.json").ok()["paths"]
        operations = [(method.upper(), re.sub(r"\{\w+\}", "x", path)) for path in paths for method in paths[path]
                      if method in ("get", "post", "put", "delete")]
        self.assertGreater(len(operations), 50)
        for method, path in operations:
            roles = [roles for pattern, *roles in ROUTES if re.fullmatch(pattern, path)]
            self.assertTrue(roles, f"{path} has no line in ROUTES")
            for who in CALLERS:
                response = self.call(who, method, path)
                if allows(who, roles[0][method != "GET"]) and (path, who) != ("/v1/ws", users.WRONG):
                    self.assertNotIn(response.status, (401, 403), f"{who}: {method} {path}")
                else:
                    asks = "WWW-Authenticate" in response.headers
                    self.assertEqual((response.status, response.error()["code"], asks),
                                     (403, "denied", False) if who in ROLES else (401, "denied", True),
                                     f"{who}: {method} {path}")
        self.assertEqual([self.call(who, "GET", "/v1/none").status for who in (None, "read")], [401, 404])

    def test_sql_over_http(self):
        for who in CALLERS:
            self.check_statements(who, lambda sql: self.sql(who, sql).json.get("error", {}).get("code"))
        self.server.watch("SELECT * FROM t", headers=self.headers("read"))

    def test_the_websocket(self):
        for who in CALLERS:
            socket = Socket(self, self.server)
            if who is not None:
                socket.ws.send(json.dumps({"token": self.tokens.get(who, who)}))
            if who in ROLES:
                socket.watch("SELECT 1")
                self.check_statements(who, lambda sql: socket.ask("sql", sql=sql).get("error", {}).get("code"))
            else:
                socket.send("watch", sql="SELECT 1")
                self.assertEqual((socket.reply(None)["error"]["code"], socket.close_status()), ("denied", 1008))

    def test_the_client_port(self):
        requests = {"retrieve": ("read", pb.Retrieve(table="t")),
                    "open": ("read", pb.Open(query=wire.statement("SELECT 1"))),
                    "await": ("read", pb.Await()), "close": ("read", pb.Close()), "cancel": ("read", pb.Cancel()),
                    "insert": ("write", pb.Insert(table="t", columns=["v"], rows=wire.pack([1]))),
                    "update": ("write", pb.Update(table="t", columns=["v"], values=wire.pack([1]))),
                    "remove": ("write", pb.Remove(table="t")), "backup": ("admin", pb.Backup())}
        self.assertEqual({field.name for field in pb.Request.DESCRIPTOR.oneofs[0].fields},
                         {*requests, "hello", "sql", "define", "append", "load", "load_data"})
        for who in CALLERS:
            client, greeting = self.greet(who)
            if who not in ROLES:
                self.assertEqual((greeting.error.code, client.receive()), (pb.Error.DENIED, None))
                continue
            codes = {pb.Error.NONE: None, pb.Error.DENIED: "denied"}
            self.check_statements(who, lambda sql: codes[client.reply(client.send(sql=wire.statement(sql))).error.code])
            for kind, (role, body) in requests.items():
                self.assertEqual(client.reply(client.send(**{kind: body})).error.code != pb.Error.DENIED,
                                 allows(who, role), f"{who}: {kind}")

    def test_the_data_port(self):
        for who in CALLERS:
            producer, greeting = self.greet(who, self.server.data_port)
            token = [] if who is None else [{"token": self.tokens.get(who, who)}]
            answer = self.server.send_lines(*token, {"into": "lines", "row": {"who": who}}, f'lines who="{who}"')
            if not allows(who, "write"):
                self.assertEqual((greeting.error.code, producer.receive()), (pb.Error.DENIED, None))
                self.assertEqual(json.loads(answer)["error"]["code"], "denied")
                continue
            self.assertEqual(answer, "")
            definition = producer.define("lines", who="TEXT", **{who: "LONG"})
            self.assertEqual(producer.append(definition, [who, 1]).accepted, 1)
            producer.call("done", load=pb.Load(into="lines"))
            producer.call("receipt", load_data=pb.LoadData(data=f"who,n\n{who},1\n".encode(), last=True))
        self.assertEqual(self.sql("read", "SELECT who, count(*), sum(write) FROM lines GROUP BY 1").ok()["rows"],
                         [["admin", 4, None], ["design", 4, None], ["write", 4, 1]])
        self.assertEqual(json.loads(self.server.send_lines(*[{"token": self.tokens["write"]}] * 2))["line"], 2)
        self.assertEqual(self.sql("read", "SELECT payload FROM weir_dead_letters").ok()["rows"],
                         [[json.dumps({"token": "weir_" + "*" * 64})]])
        self.assertIn("denied", self.server.send_lines("", {"token": self.tokens["write"]}))
