"""Projects on the server: their statements, their JSON, and their text."""

import json

import users

DEFINITIONS = """
CREATE STREAM readings (at TIMESTAMP, site TEXT, level DOUBLE DEFAULT 0, raw ANY, doc JSON) WITH (keep = '30d');
CREATE INDEX by_site ON readings (site);
CREATE STREAM FROM '{"name": "gauge.events", "payloadData": [{"name": "note", "type": "STRING"}]}';
CREATE TABLE regions (id TEXT PRIMARY KEY);
CREATE TABLE sites (site TEXT PRIMARY KEY, region TEXT REFERENCES regions);
CREATE VIEW "high ones" AS SELECT * FROM readings WHERE level > 5;
CREATE TABLE level (unrelated);
CREATE SOURCE TYPE gauge (site TEXT) FROM 'http://127.0.0.1:PORT/{site}' WITH (every = '1h');
CREATE SOURCE north FROM gauge('north') INTO readings WITH (user = 'weir', password = 'hush-hush');
CREATE MODEL rate AT 'http://127.0.0.1:PORT/rate' INPUT (level DOUBLE) OUTPUT (risk DOUBLE);
CREATE FLOW risks AS FROM readings |> CALL rate |> INTO risky;
CREATE FLOW hours AS FROM readings |> JOIN sites ON sites.site = readings.site
  |> AGGREGATE count(*) AS n GROUP BY region WINDOW TUMBLE '1h' WITH (early = '1s') |> INTO hourly;
CREATE SINK alerts FROM risky TO 'http://127.0.0.1:PORT/alerts';
CREATE PROJECT "the river" WITH (description = 'It''s simulated') AS
SINK alerts, FLOW hours, FLOW risks, SOURCE north, FLOW gone, STREAM gauge_events,
WIDGET 'High' (SELECT at, level -- in metres
  FROM "high ones" WHERE site <> ';)') WITH (kind = 'line', x = 'at', y = ('level'), width = 8)
"""
RIVER = "/v1/projects/the%20river"
STATES = "SELECT group_concat(name) FROM (SELECT name, state FROM weir_flows UNION SELECT name, state" \
         " FROM weir_connectors) WHERE state = 'paused'"


class Projects(users.UsersTest):
    def define(self):
        self.server.sql(DEFINITIONS.replace("PORT", str(self.server.http_port)))

    def put(self, name, project):
        return self.server.http("PUT", f"/v1/projects/{name}", json.dumps(project))

    def test_json_is_stored_pushed_and_never_overwritten_unseen(self):
        watch = self.server.watch("SELECT name, json_array_length(widgets) FROM weir_projects")
        first = self.put("shop", {}).ok()
        widget = {"title": "It's", "sql": "SELECT ')', 1 AS \"a'b\"", "kind": "bar", "y": ["a'b"], "height": 2}
        changed = {**first, "parts": [{"kind": "source type", "name": "type"}, {"kind": "source", "name": "type"}],
                   "widgets": [widget]}
        second = self.put("SHOP", changed).ok()
        self.assertEqual(second, {**changed, "version": first["version"] + 1})
        watch.wait_for([["shop", 1]])
        self.assertIn("changed meanwhile", self.put("shop", first).error()["message"])
        self.assertIn("already exists", self.put("shop", {}).error()["message"])
        self.server.restart()
        self.assertEqual(self.server.http("GET", "/v1/projects").ok(), [second])
        self.server.http("DELETE", "/v1/projects/shop").ok()
        self.assertIn("deleted meanwhile", self.put("shop", second).error()["message"])
        self.assertGreater(self.put("shop", {}).ok()["version"], second["version"])

    def test_its_maker_stays_its_owner(self):
        self.add_users("design")
        made = self.server.http("POST", "/v1/projects", "CREATE PROJECT p", self.headers("design")).ok()
        changed = self.call("admin", "PUT", "/v1/projects/p", version=made["version"], owner="admin").ok()
        self.assertEqual([made["owner"], changed["owner"]], ["design", "design"])

    def test_what_is_wrong_is_refused(self):
        fine = {"title": "t", "sql": "SELECT 1"}
        cases = [({"widget": []}, 'no member "widget"'), ({"parts": [{"kind": "x", "name": "y"}]}, "no kind of part"),
                 ({"widgets": [fine, fine]}, "two widgets"), ({"widgets": [{**fine, "kind": "pie"}]}, "no kind"),
                 ({"widgets": [{**fine, "width": 13}]}, "from 1 to 12"), ({"widgets": [{"title": "t"}]}, '"sql"'),
                 ({"widgets": [{**fine, "title": str(n)} for n in range(101)]}, "100 widgets")]
        cases += [({"widgets": [{**fine, "sql": sql}]}, words) for sql, words in [
            ("DELETE FROM t", "one SELECT"), ("SELECT 1; SELECT 2", "one SELECT"), ("SELECT 1)", 'widget "t"'),
            ("WITH c AS (SELECT 1) DELETE FROM t", "one SELECT"), ("SELECT ?", "parameters"), (" ", "empty")]]
        for project, words in cases:
            with self.subTest(words):
                self.assertIn(words, self.put("p", project).error()["message"])
        self.server.sql_error("INSERT INTO weir_projects VALUES ('p', NULL, NULL, 'running', 1, '[]', '[]')")
        self.server.post_ingest("weir_projects", [{"name": "p", "state": "running", "version": 1, "parts": "[]",
                                                   "widgets": "[]"}]).error()
        self.assertEqual(self.server.rows("SELECT * FROM weir_projects"), [])

    def test_pause_stop_and_resume_reach_its_parts(self):
        self.define()
        for action, state, paused in [("pause", "paused", "alerts,hours,risks"), ("resume", "running", None),
                                      ("stop", "stopped", "alerts,hours,north,risks"),
                                      ("pause", "stopped", "alerts,hours,north,risks"), ("resume", "running", None)]:
            self.assertEqual(self.server.http("POST", f"{RIVER}/{action}").ok()["state"], state)
            self.server.wait_for_rows(STATES, [[paused]])

    def test_its_text_makes_it_again_elsewhere(self):
        self.define()
        text = self.server.http("GET", RIVER + "?format=text").body.decode()
        self.assertNotIn("hush", text)
        self.assertNotIn("unrelated", text)
        other = self.start_server(file="other.db")
        line = next(n for n, each in enumerate(text.splitlines(), 1) if "CREATE SOURCE" in each and "north" in each)
        self.assertRegex(other.http("POST", "/v1/projects", text).error()["message"], rf"^line {line}: .*\*\*\*")
        self.assertEqual(other.rows("SELECT name FROM sqlite_schema WHERE name = 'readings'"), [])
        imported = other.http("POST", "/v1/projects", text.replace("'***'", "'hush'")).ok()
        self.assertEqual(imported["widgets"], self.server.http("GET", RIVER).ok()["widgets"])
        self.assertEqual(other.http("GET", RIVER + "?format=text").body.decode(), text)
        schema = "SELECT name, type FROM sqlite_schema WHERE name <> 'level' ORDER BY name"
        self.assertEqual(other.rows(schema), self.server.rows(schema))

    def test_an_import_shares_what_is_the_same_and_names_what_clashes(self):
        self.define()
        text = self.server.http("GET", RIVER + "?format=text").body.decode()
        self.assertIn("already exists", self.server.http("POST", "/v1/projects", text).error()["message"])
        self.server.http("POST", "/v1/projects", text.replace("the river", "twin")).ok()
        changed = text.replace("'1s'", "'2s'").replace("/alerts", "/news").replace("doc JSON", "doc JSON, unit TEXT")
        error = self.server.http("POST", "/v1/projects", changed).error()
        self.assertEqual(error["code"], "conflict")
        self.assertIn('stream "readings", flow "hours", sink "alerts"', error["message"])
        self.server.http("POST", "/v1/projects?replace=true", changed).ok()
        self.assertEqual(self.server.http("GET", RIVER + "?format=text").body.decode(), changed)
        error = self.server.http("POST", "/v1/projects?replace=true", changed.replace("id TEXT", "id INT")).error()
        self.assertIn('table "regions"', error["message"])

    def test_an_import_runs_only_definitions(self):
        self.server.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        for sql in ["DELETE FROM t", "DROP TABLE t", "CREATE TABLE u AS SELECT * FROM t", "CREATE PROJECT q",
                    "CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM t; END", "PAUSE FLOW f", "CREATE TABLE",
                    "CREATE VIRTUAL TABLE u USING fts5(n)", "CREATE TABLE main.u (n)"]:
            with self.subTest(sql):
                error = self.server.http("POST", "/v1/projects", f"CREATE PROJECT p;\n{sql}").error()
                self.assertEqual((error["code"], error["message"][:7]), ("invalid", "line 2:"))
        self.assert_error(self.server.http("POST", "/v1/projects", "CREATE TABLE u (n)").error(), "invalid",
                          "no CREATE PROJECT")
        self.assertEqual(self.server.rows("SELECT n, (SELECT count(*) FROM weir_projects) FROM t"), [[1, 0]])
