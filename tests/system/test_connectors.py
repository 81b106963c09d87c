"""Defining and managing sources, source types, sinks and models, by SQL and over REST."""

import json
import threading

import endpoints
import harness

SECRETS = ["in-userinfo", "in-query", "in-header", "in-option", "in-argument"]
FIELDS = "INPUT (x LONG) OUTPUT (y LONG)"


def echo_path(request):
    return [{"path": request.path}]


class Connectors(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.feed = endpoints.Http(self, echo_path)

    def listed(self, columns, name):
        return self.server.rows(f"SELECT {columns} FROM weir_connectors WHERE name = ?", [name])[0]

    def refused(self, sql, code, words):
        error = self.server.sql_error(sql)
        self.assert_error(error, code, words)
        return error

    def put(self, path, definition):
        body = definition if isinstance(definition, str) else json.dumps(definition)
        return self.server.http("PUT", "/v1/" + path, body)

    def test_bad_statements_are_pointed_at(self):
        url = self.feed.url
        self.server.sql(f"CREATE STREAM t (n LONG); CREATE SOURCE TYPE kind (n INT) FROM '{url}/{{n}}';"
                        f"CREATE SINK out FROM t TO '{url}'")
        for sql, code, words in [  # "^" is where the error points
            ("CREATE SOURCE s ^INTO t", "syntax", "FROM"),
            ('CREATE SOURCE s FROM ^"http://host" INTO t', "syntax", "single quotes"),
            (f"CREATE SOURCE s FROM '{url}' INTO t WITH (every = '1s', ^EVERY = '2s')", "invalid", "twice"),
            (f"CREATE SOURCE s FROM '{url}' INTO t WITH (^evry = '1s')", "invalid", "did you mean every"),
            (f"CREATE SOURCE s FROM '{url}' INTO t WITH (every ^'1s' = 1)", "syntax", "="),
            ("CREATE SOURCE s FROM ^kinds(1) INTO t", "not_found", 'did you mean "kind"'),
            ("CREATE SOURCE s FROM ^kind(1, 2) INTO t", "invalid", "takes 1 argument"),
            ("CREATE SOURCE s FROM ^kind('one') INTO t", "invalid", "INT"),
            ("CREATE SOURCE s FROM 'gopher://host' INTO t", "invalid", "gopher"),
            ("CREATE SOURCE s FROM 'http://127.0.0.1:99999' INTO t", "invalid", "port"),
            (f"CREATE SOURCE s FROM '{url}' INTO weir_meta", "denied", "weir_"),
            (f"CREATE SOURCE s FROM '{url}' INTO t WITH (meta = '{{')", "invalid", "meta"),
            (f"CREATE SOURCE TYPE k (a TEXT) FROM '{url}/{{b}}'", "invalid", "{b}"),
            (f"CREATE SINK ^OUT FROM t TO '{url}'", "conflict", "exists"),
            (f"CREATE SINK k FROM ^SELECT 1 TO '{url}'", "syntax", "parentheses"),
            (f"CREATE MODEL m AT '{url}' INPUT (x ^NUMBER) OUTPUT (y LONG)", "syntax", "type"),
            (f"CREATE MODEL m AT '{url}' INPUT (x LONG) ^WITH (timeout = '1s')", "syntax", "OUTPUT"),
            ("DROP SINK ^outs", "not_found", 'did you mean "out"'),
            ("PAUSE SOURCE ^out", "not_found", "no such source"),
            ("PAUSE SOURCE TYPE kind", "invalid", "its sources"),
            ("RETRY ^LETTERS FROM out", "syntax", "DEAD LETTERS"),
        ]:
            with self.subTest(sql):
                error = self.refused(sql.replace("^", ""), code, words)
                if "^" in sql:
                    self.assertEqual(error["position"], sql.index("^") + 1)
        self.refused(f"CREATE SOURCE s FROM '{url}' INTO t; ASSERT 0", "constraint", "")
        self.server.sql(f"DROP MODEL IF EXISTS m; CREATE SINK IF NOT EXISTS out FROM gone TO '{url}'")
        self.assertEqual(self.server.rows("SELECT kind, name, target FROM weir_connectors"),
                         [["source type", "kind", None], ["sink", "out", "t"]])

    def test_a_source_is_tried_watched_paused_and_kept(self):
        states = self.server.watch("SELECT name, state FROM weir_connectors")
        reply = self.server.sql(f"CREATE SOURCE up FROM '{self.feed.url}' INTO t WITH (every = '1h')")
        self.assertEqual(reply["columns"], ["name", "answered", "message"])
        self.assertEqual(reply["rows"], [["up", 1, "it answered"]])
        [[_, answered, message]] = self.server.rows(f"CREATE SOURCE down FROM 'http://{self.dead_address}' INTO t")
        self.assertEqual([answered, message[:10]], [0, self.listed("last_error", "down")[0][:10]])
        self.server.wait_for_rows("SELECT rows, bytes > 0 FROM weir_connectors WHERE name = 'up'", [[1, 1]])
        self.server.sql("PAUSE SOURCE up")
        states.wait_for([["down", "retrying"], ["up", "paused"]])
        self.assertRegex(self.server.weir("status").stdout, r"source\W+up\W+paused")

        self.server.restart(kill=True)
        self.assertEqual(self.listed("state, definition ->> '$.options.every'", "up"), ["paused", "1h"])
        [[_, answered, _]] = self.server.rows(f"CREATE OR REPLACE SOURCE up FROM '{self.feed.url}/new' INTO t"
                                              " WITH (every = '1h')")
        self.assertEqual([answered, len(self.feed.requests)], [None, 1])
        self.server.sql("RESUME SOURCE up; DROP SOURCE down")
        self.server.wait_for_rows("SELECT path FROM t", [["/"], ["/new"]])

    def test_the_wait_for_an_answer_is_bounded(self):
        released = threading.Event()
        self.addCleanup(released.set)
        self.feed.answer = lambda request: released.wait() and echo_path(request)
        reply = self.server.weir("sql", "--format", "jsonl", f"CREATE SOURCE slow FROM '{self.feed.url}' INTO t")
        self.assertRegex(reply.stdout, '"answered": ?(false|0).*no answer within')
        released.set()
        self.server.wait_for_rows("SELECT DISTINCT path FROM t", [["/"]])

    def test_source_types(self):
        define = "CREATE OR REPLACE SOURCE TYPE weather ({}) FROM '" + self.feed.url + "/{}' WITH ({})"
        options = """every = '1h', set.city = '{city}', set.n = 1, meta = '{"name": "{city}"}'"""
        self.server.sql(define.format("city TEXT", "now?q={city}", options))
        self.server.sql("""CREATE SOURCE a FROM weather('A&b="/é') INTO t WITH (set.n = 2)""")
        self.server.sql("CREATE SOURCE b FROM weather('Paris') INTO t")
        self.server.wait_for_rows("SELECT path, city, n + 0 FROM t ORDER BY city",
                                  [["/now?q=A%26b%3D%22%2F%C3%A9", 'A&b="/é', 2], ["/now?q=Paris", "Paris", 1]])
        self.assertEqual(self.listed("meta ->> 'name'", "a"), ['A&b="/é'])

        self.refused(define.format("city INT", "{city}", ""), "conflict", 'break the source "a"')
        self.refused(define.format("city TEXT", "{city}", "evry = '1s'"), "conflict", "evry")
        self.refused("DROP SOURCE TYPE weather", "conflict", 'source "a", source "b"')
        self.server.sql("DROP SOURCE a;" + define.format("city TEXT", "v2/{city}", options))
        self.server.wait_for_rows("SELECT path FROM t WHERE rowid > 2", [["/v2/Paris"]])
        self.server.restart()
        self.assertEqual(self.listed("address", "b"), [self.feed.url + "/v2/Paris"])
        self.server.sql("DROP SOURCE b; DROP SOURCE TYPE weather")

    def test_what_is_in_use_stays(self):
        url = self.feed.url
        self.server.sql(f"""
            CREATE STREAM s (x LONG); CREATE TABLE t (id INTEGER PRIMARY KEY, other, path); CREATE TABLE other (n);
            CREATE VIEW v AS SELECT id, other FROM t;
            CREATE SOURCE same FROM '{url}' INTO t; CREATE MODEL same AT '{url}' {FIELDS};
            CREATE SINK same FROM s TO '{url}'; CREATE SINK viewer FROM (SELECT v.id, other FROM v) TO '{url}';
            CREATE FLOW f AS FROM s |> CALL same |> INTO a; CREATE FLOW g AS FROM s |> CALL same |> INTO b""")
        for sql, users in [("DROP MODEL same", 'flow "f", flow "g"'),
                           ("DROP STREAM s", 'flow "f", flow "g", sink "same"'),
                           ("DROP TABLE t", 'source "same", sink "viewer"'), ("DROP VIEW v", 'sink "viewer"'),
                           ("ALTER TABLE t RENAME TO u", 'source "same"'),
                           ("DROP VIEW v; CREATE VIEW v AS SELECT id FROM t", 'break the sink "viewer"')]:
            with self.subTest(sql):
                self.refused(sql, "conflict", users)
        self.server.sql("DROP TABLE other; DROP TABLE t; CREATE TABLE t (id INTEGER PRIMARY KEY, other, path, more)")
        self.server.sql("DROP FLOW f; DROP FLOW g; DROP MODEL same; DROP SINK same; DROP STREAM s")
        self.assertEqual(self.server.rows("SELECT kind FROM weir_connectors WHERE name = 'same'"), [["source"]])

    def define_with_secrets(self):
        host = self.feed.url.removeprefix("http://")
        self.server.sql(f"""
            CREATE SOURCE TYPE typed (a TEXT, city TEXT) FROM 'http://{host}/{{city}}/{{a}}'
                WITH (header.X-A = 'Bearer {{a}}');
            CREATE SOURCE b FROM typed('in-argument', 'Oslo') INTO t WITH (user = 'me', password = 'in-option');
            CREATE SOURCE a FROM 'http://me:in-userinfo@{host}/a?api_key=in-query&q=1' INTO t /* in-option */
                WITH ("header.X-Key" = 'in-header')""")

    def test_secrets_are_not_shown(self):
        self.feed.answer = lambda request: endpoints.Reply(500, f"{request.path} {request.headers['X-Key']}")
        self.define_with_secrets()
        self.server.wait_for_rows("SELECT count(last_error) FROM weir_connectors", [[2]])
        hidden = "weir_connector_definitions"
        for sql in [f"SELECT * FROM {hidden}", f"SELECT 1 FROM (SELECT 1 AS id) JOIN '{hidden}' USING (id)",
                    f"CREATE VIEW v AS SELECT * FROM main.[{hidden}]",
                    f"CREATE VIRTUAL TABLE f USING fts5(text, content='{hidden}'); SELECT * FROM f"]:
            with self.subTest(sql):
                self.refused(sql, "denied", "secrets")
        private = [hidden, "weir_connector_states", "weir_credentials", "weir_replies", "weir_users"]
        tables = self.server.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")
        tables = [table for table in tables if table[0] not in private]
        tables += [["weir_connectors"], ["weir_streams"]]
        shown = [self.server.rows(f"SELECT * FROM {name}") for [name] in tables]
        shown += [self.server.http("GET", f"/v1/{path}").ok() for path in ["sources", "source-types", "catalog"]]
        shown += [self.server.weir("status").stdout, self.server.stderr]
        self.assertEqual([secret for secret in SECRETS if secret in str(shown)], [])
        self.assertEqual(self.listed("address", "a"), [self.feed.url.replace("//", "//***@") + "/a?api_key=***&q=1"])
        self.assertEqual(self.listed("address", "b"), [self.feed.url + "/Oslo/***"])
        self.refused(f"CREATE OR REPLACE SOURCE TYPE typed (a TEXT, city TEXT) FROM '{self.feed.url}/{{a}}'",
                     "conflict", "would be shown")

    def test_a_mask_keeps_the_secret_for_the_same_host(self):
        def sent():
            harness.wait_until(lambda: len({request.path for request in self.feed.requests}) == 2)
            return {request.path: sorted(request.headers.items()) for request in self.feed.requests}

        self.define_with_secrets()
        before = sent()
        self.server.wait_for_rows("SELECT count(DISTINCT path) FROM t", [[2]])
        self.assertEqual(set(before), {"/a?api_key=in-query&q=1", "/Oslo/in-argument"})
        self.server.sql("PAUSE SOURCE a; PAUSE SOURCE b")
        self.feed.requests.clear()
        for path in ["source-types/typed", "sources/a", "sources/b"]:
            shown = self.server.http("GET", "/v1/" + path).ok()
            self.put(path, shown).ok()
            self.assertEqual(self.put(path, shown["sql"]).ok()["sql"], shown["sql"])
        self.server.sql("RESUME SOURCE a; RESUME SOURCE b")
        self.assertEqual(sent(), before)
        elsewhere = endpoints.Http(self)
        for path, text in [("a", f"FROM '{elsewhere.url}' INTO t WITH (header.X-Key = '***')"),
                           ("a", f"FROM '{self.feed.url}', '{elsewhere.url}' INTO t WITH (header.X-Key = '***')"),
                           ("a", f"FROM '{elsewhere.url}?api_key=***' INTO t"),
                           ("new", f"FROM '{self.feed.url}' INTO t WITH (password = '***')")]:
            self.assert_error(self.put("sources/" + path, text).error(), "invalid", "same host")
        self.assertEqual(elsewhere.requests, [])

    def test_a_body_with_a_secret_is_masked_and_kept(self):
        self.server.sql(f"CREATE SOURCE a FROM '{self.feed.url}' INTO t WITH (body = 'q=1&api_key=in-body');"
                        f"CREATE SOURCE b FROM '{self.feed.url}' INTO t WITH (body = 'q=1'); PAUSE SOURCE b")
        self.assertEqual([source["options"]["body"] for source in self.server.http("GET", "/v1/sources").ok()],
                         ["***", "q=1"])
        self.put("sources/a", {"sql": self.listed("sql", "a")[0].replace(self.feed.url, self.feed.url + "/2")}).ok()
        harness.wait_until(lambda: self.feed.requests and self.feed.requests[-1].path == "/2")
        self.assertEqual(self.feed.requests[-1].body, b"q=1&api_key=in-body")

    def test_secrets_do_not_follow_a_type_to_another_host(self):
        define = "CREATE OR REPLACE SOURCE TYPE typed FROM '{}'"
        self.server.sql(define.format(self.feed.url) + "; CREATE SOURCE a FROM typed() INTO t WITH (password = 'p')")
        self.server.sql(define.format(self.feed.url + "/2"))
        self.refused(define.format(self.feed.url.replace(harness.HOST, "localhost")), "conflict", "another host")

    def test_rest(self):
        url = self.feed.url
        model = endpoints.Http(self, lambda request: [{"y": 1} for _ in request.json])
        self.server.sql("CREATE STREAM s (x LONG)")
        for path, definition in {
            "source-types/k": {"addresses": [url + "/{n}"], "parameters": [{"name": "n", "type": "INT"}]},
            "sources/typed": {"type": "k", "arguments": ["7"], "into": "t"},
            "sources/it's%20%22odd%22": {"addresses": [url], "into": "a b", "options": {"header.X-Key": "***"}},
            "sinks/k": {"addresses": [url, url + "/spare"], "query": "SELECT x FROM s", "options": {"retries": "3"}},
            "models/k": {"addresses": [model.url], "inputs": [{"name": "x", "type": "LONG"}],
                         "outputs": [{"name": "y", "type": "LONG"}]},
        }.items():
            with self.subTest(path):
                reply = self.put(path, json.dumps(definition).replace("***", "hidden")).ok()
                self.assertEqual({key: reply[key] for key in definition}, definition)
                self.assertIs(reply.get("answered"), True if path.startswith(("sources", "models")) else None)
                self.assertEqual(self.put(path, reply["sql"]).ok()["sql"], reply["sql"])
        self.assertEqual([source["name"] for source in self.server.http("GET", "/v1/sources").ok()],
                         ["it's \"odd\"", "typed"])
        reply = self.put("sinks/k", {"address": url, "stream": "s", "description": "All", "meta": {"a": 1}}).ok()
        self.assertEqual([reply["description"], reply["meta"], reply["target"]], ["All", {"a": 1}, "s"])
        for action, state in [("pause", "paused"), ("resume", "running")]:
            self.assertEqual(self.server.http("POST", "/v1/sinks/k/" + action).ok()["state"], state)
        for path, definition, code, words in [
            ("sinks/k", {"address": url, "query": "SELECT 1) TO 'x'; DROP STREAM s; SELECT (1"}, "syntax", ""),
            ("sinks/k", {"address": url, "strem": "s"}, "invalid", "strem"),
            ("sinks/k", f"FROM s TO '{url}'; DROP STREAM s", "invalid", "one statement"),
            ("sinks/k", f"CREATE SINK other FROM s TO '{url}'", "invalid", "the path names"),
            ("sinks/k", f"CREATE SOURCE k FROM '{url}'", "syntax", "of a sink"),
            ("models/k", {"address": url, "inputs": ["x"]}, "invalid", "inputs"),
        ]:
            self.assert_error(self.put(path, definition).error(), code, words)
        self.assertEqual(self.put("sinks/k", "FROM s AT 'x'").error()["position"], 8)
        self.assert_error(self.server.http("DELETE", "/v1/source-types/k").error(), "conflict", "typed")
        self.server.http("DELETE", "/v1/sinks/k").ok()
        self.assert_error(self.server.http("GET", "/v1/sinks/k").error(), "not_found", "no such sink")

        roles = {entry["scheme"]: entry["roles"] for entry in self.server.http("GET", "/v1/transports").ok()}
        self.assertEqual([list(roles[scheme]) for scheme in ["https", "file", "exec"]],
                         [["source", "sink", "model"], ["source", "sink"], ["model"]])
        self.assertLessEqual({"every", "records", "header.", "meta"}, set(roles["http"]["source"]["options"]))
        self.assertLessEqual({"retries", "format"}, set(roles["http"]["sink"]["options"]))
