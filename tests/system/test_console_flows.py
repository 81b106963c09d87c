"""The flow editor, with real clicks, drags, keys and touches. The data is simulated."""

import json

from selenium.webdriver import ActionChains, Keys

import console
import harness

STREAMS = """
CREATE STREAM plays (ts TIMESTAMP, user TEXT, title TEXT, bytes LONG);
CREATE STREAM trailers (ts TIMESTAMP, user TEXT, title TEXT, bytes LONG);
CREATE STREAM logins (ts TIMESTAMP, user TEXT, action TEXT);
CREATE TABLE titles (title TEXT PRIMARY KEY, genre TEXT);
INSERT INTO titles VALUES ('Tides', 'nature'), ('Orbit', 'space');
INSERT INTO logins (user, action) VALUES ('ada', 'login'), ('bob', 'login'), ('<script>', 'login'), ('bob', 'logout');
INSERT INTO plays VALUES ('2024-01-02 10:00:00', 'ada', 'Tides', 100), ('2024-01-02 10:00:00.5', 'bob', 'Orbit', 250),
  ('2024-01-02 10:00:01', 'eve', 'Orbit', 400), ('2024-01-02 10:00:02', 'ada', 'Orbit', 300);
ADVANCE STREAM plays TO '2024-01-02 10:01';
"""

# Each is written again from its form as it stands here. The kind "text" has no form.
STEPS = [
    ("filter", "WHERE a > -1.5 AND instr(b, 'it''s') > 0 AND \"order\" IS NOT NULL"),
    ("filter", "WHERE a BETWEEN 1 AND 2 OR (b = '$&' AND c)"),
    ("keep", "SELECT * EXCEPT (a), b + 1 AS c"),
    ("extend", "EXTEND CAST(a AS TEXT) AS \"two words\", lag(a) OVER (PARTITION BY b) AS p"),
    ("change", "SET a = a = 1, b = 2"),
    ("rename", "RENAME a AS b, b AS a"),
    ("drop", "DROP a, b"),
    ("latest", "AGGREGATE last(a) AS a GROUP BY b WINDOW LANDMARK"),
    ("summarize", "AGGREGATE last(a) AS z GROUP BY b WINDOW LANDMARK"),
    ("summarize", "AGGREGATE count(DISTINCT a) AS n, sum(a) FILTER (WHERE b) AS s GROUP BY lower(b) AS k"
                  " WINDOW HOP '5m' EVERY '1m' WITH (zone = 'Europe/Paris', early_when = a > 1)"),
    ("top", "TOP 3 BY a DESC, b NULLS LAST"),
    ("join", "LEFT JOIN s AS x ON x.id = id WITHIN '5m'"),
    ("join", "JOIN LATEST s USING (a, b)"),
    ("reorder", "REORDER"),
    ("deduplicate", "DEDUPLICATE BY a, b WITHIN '1.5h'"),
    ("sample", "SAMPLE 0.07"),
    ("splitList", "SPLIT a AS b"),
    ("call", "CALL m AS old"),
    ("text", "AGGREGATE last(a) AS a WINDOW SLIDE 5"),
    ("text", "DEMUX samples BY channel"),
]
FLOWS = [
    "FROM a, \"b c\" AS d |> INTO x, STREAM y",
    "FROM a -- why\n|> WHERE b /* and |> how; */ |> INTO x",
    "FROM a |> ROUTE WHEN CASE WHEN b THEN 1 ELSE 0 END INTO x, y WHEN c = 1 INTO y, z ELSE INTO w",
    "FROM a |> ROUTE WHEN b INTO x WHEN c INTO x, y ELSE INTO x",
    "FROM a |> ROUTE WHEN b INTO x, y ELSE INTO x",
]


def words(text):
    return " ".join(text.split())


class FlowEditorTest(console.ConsoleTest):
    def setUp(self):
        super().setUp()
        self.server.sql(STREAMS)

    def item(self, name):
        return self.find(".flow-item", name)

    def box(self, name):
        return self.find(".flow-body", f"{name} box")

    def drop(self, name, on=None):
        self.act(lambda: self.drag(self.item(name), on or self.find(".flow-canvas"), y=0 if on else 240), name)

    def flow_text(self):
        return words(self.js("return document.querySelector('.flow-text textarea').value"))

    def wait_for_flow(self, text):
        try:
            harness.wait_until(lambda: self.flow_text() == text)
        finally:
            self.assertEqual(self.flow_text(), text)

    def save(self):
        self.click("Save")
        self.wait_for_text("Running", ".page-head")

    def save_changes(self, choice=None):
        self.click("Save")
        if choice:
            self.fill("The results so far", choice)
        self.click("Save changes")
        self.wait_for_js("!document.querySelector('dialog, [aria-busy]')")

    def wait_for_table(self, *rows):
        self.wait_for_text("\n".join("\t".join(map(str, row)) for row in rows), ".flow-rows tbody")

    def test_a_ranking_is_drawn_saved_changed_and_deleted(self):
        self.server.http("PUT", "/v1/projects/video", "{}").ok()
        self.open("flows")
        self.wait_for_text("No flows yet")
        self.open("flows/new?project=video")
        self.wait_for_text("Start with a source")
        self.look("flows-new")
        self.drop("plays")
        self.drop("Table")
        self.fill("Title", "Top titles")
        self.drop("Summarize", self.find(".flow-wire", "Wire from plays to Table"))
        self.fill("Over", "all rows so far")  # first, since the table's form may still be up with a "title" of its own
        self.click("title")
        harness.wait_until(lambda: "GROUP BY title" in self.flow_text(), "the grouping")
        self.drop("Top")
        self.fill("How many", "0")
        self.wait_for_text("Expected a whole number from 1", "[data-issue=mistake]")
        self.click("Save")
        self.wait_for_text("The flow is not saved")
        self.assertEqual(self.server.rows("SELECT name FROM weir_flows"), [])
        self.fill("How many", "2")
        self.fill("Name of the flow", "ranking")
        self.wait_for_flow("FROM plays |> AGGREGATE count(*) AS count GROUP BY title WINDOW LANDMARK"
                           " WITH (early = '1s') |> TOP 2 BY count DESC |> INTO ranking_results")
        self.drop("Chart")
        self.save()
        self.click("Table box")
        self.wait_for_table(["Orbit", 3], ["Tides", 1])
        self.server.sql("INSERT INTO plays (title, bytes) VALUES ('Dunes', 1), ('Dunes', 2)")
        self.wait_for_table(["Orbit", 3], ["Dunes", 2])
        self.click("Summarize box")
        self.wait_for_text("Dunes", ".flow-rows")
        self.wait_for_js("/\\d(\\/s| rows)/.test(document.querySelector('.flow-rate').textContent)")
        self.look("flows-samples")

        self.fill("Work out", "total")
        self.click("Top box")
        self.wait_for_text("count", "[data-issue=mistake]")
        self.look("flows-mistake")
        self.fill("Ranked by", "total_bytes")
        self.save_changes()
        self.driver.refresh()
        self.click("Table box")
        self.wait_for_table(["Orbit", 950], ["Tides", 100])
        widgets = self.server.http("GET", "/v1/projects/video").ok()["widgets"]
        self.assertEqual([(each["title"], each["kind"], self.server.rows(each["sql"])[0]) for each in widgets],
                         [("Top titles", "table", ["Orbit", 950]), ("Ranking", "bar", ["Orbit", 950])])
        self.click("Chart box")
        self.wait_for_text("Orbit", ".flow-rows")
        self.look("flows-editor")

        self.click("Pause")
        self.server.wait_for_rows("SELECT state FROM weir_flows", [["paused"]])
        self.click("Resume")
        self.server.wait_for_rows("SELECT state FROM weir_flows", [["running"]])
        self.click("Delete the flow")
        self.click("Delete")
        self.wait_for_js("location.hash === '#/dashboards/video'")
        self.assertEqual(self.server.rows("SELECT name FROM weir_flows UNION ALL SELECT name FROM sqlite_schema"
                                          " WHERE name = 'ranking_results'"), [])
        self.assertEqual(self.server.http("GET", "/v1/projects/video").ok()["widgets"], [])

    def test_who_is_online_by_touch(self):
        def touch(*elements):
            for kind, element in zip(["touchStart"] + ["touchMove"] * len(elements), elements):
                point = self.js("const {x, y, width, height} = args[0].getBoundingClientRect();"
                                "return {x: x + width / 2, y: y + height / 2}", element)
                self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        self.resize("phone")
        self.open("flows/new")
        touch(self.item("logins"), self.find(".flow-canvas"))
        self.box("logins")
        self.click("Latest of each")  # whether a touch counts as a tap depends on its timing
        self.box("Latest of each")
        self.resize("desktop")
        self.click("user")
        self.click("Filter")
        self.fill("Column", "action")
        self.fill("Value", "login")
        self.click("Table")
        self.save()
        self.wait_for_text("<script>", ".flow-rows")
        self.click("ts")
        self.wait_for_table(["<script>"], ["ada"])
        self.click("Save")
        self.wait_for_js("!document.querySelector('.page-head .warn, [aria-busy]')")
        self.server.wait_for_rows("SELECT user FROM logins_flow_results ORDER BY 1", [["<script>"], ["ada"]])
        self.server.sql("INSERT INTO logins (user, action) VALUES ('ada', 'logout')")
        self.wait_for_js("!document.querySelector('.flow-rows').innerText.includes('ada')")

        self.click("Flows", self.find("nav"))
        self.wait_for_text("logins_flow_results")
        self.look("flows-list")

    def test_bandwidth_is_charted_stored_and_sent(self):
        self.server.sql(f"CREATE MODEL cost AT 'http://{harness.HOST}:{self.server.http_port}/none'"
                        " INPUT (watts DOUBLE) OUTPUT (euros DOUBLE); PAUSE MODEL cost")
        self.open("flows/new")
        self.click("plays")
        self.click("cost")
        self.wait_for_text("watts", "[data-issue=mistake]")
        self.click("Delete this box")
        self.click("Summarize")
        self.fill("Work out", "total")
        self.click("Chart")
        self.save()
        self.wait_for_js("/lowest 300, highest 400/.test(document.querySelector('.plot')?.ariaLabel)")
        self.look("flows-chart")
        self.click("Add to a dashboard")
        self.fill("Name of the new project", "traffic")
        self.click("Choose")
        self.find("button", "Go to the dashboard")

        self.click("Stored stream")
        self.fill("Stored as", "busy")
        self.fill("It gets", "rows that meet a condition")
        self.fill("Column", "total_bytes")
        self.fill("Test", "is more than")
        self.fill("Value", "320")
        self.click("Summarize box")
        self.click("title")
        self.click("Save")
        self.wait_for_text("have other columns", "dialog")
        self.click("Save changes")
        self.server.wait_for_rows("SELECT title, total_bytes FROM busy", [["Orbit", 400]])
        self.server.wait_for_rows("SELECT count(*) FROM plays_flow_results", [[4]])
        self.wait_for_js("!document.querySelector('dialog, [aria-busy]')")
        [widget] = self.server.http("GET", "/v1/projects/traffic").ok()["widgets"]
        self.assertEqual((widget["kind"], widget["y"], widget["series"]), ("line", ["total_bytes"], "title"))

        self.server.sql("CREATE STREAM heard (title TEXT) WITH (grow = true)")
        self.click("Alert")
        hook = f"http://{harness.HOST}:{self.server.http_port}/v1/ingest/heard"
        self.fill("Send to", hook)
        self.save_changes("Keep them, and go on with the new steps")
        self.assertNotIn("ingest", self.server.value("SELECT sql FROM weir_flows"))
        self.server.sql(f"CREATE OR REPLACE SINK plays_flow_alerts FROM plays_flow_alerts TO '{hook}'"
                        " WITH (header.X-Key = 'k')")
        self.driver.refresh()
        self.click("Stored stream box")
        self.fill("Value", "280")
        self.save_changes("Work them out again from the stored rows")
        self.server.wait_for_rows("SELECT total_bytes FROM busy ORDER BY 1", [[300], [400]])
        self.server.wait_for_rows("SELECT state, lag FROM weir_flows", [["running", 0]])
        self.server.sql("INSERT INTO plays VALUES ('2024-01-02 10:02', 'kim', 'Dunes', 5)")
        self.server.sql("ADVANCE STREAM plays TO '2024-01-02 10:03'")
        self.server.wait_for_rows("SELECT title FROM heard", [["Dunes"]])
        self.assertIn("X-Key", self.server.value("SELECT sql FROM weir_connectors WHERE kind = 'sink'"))

        self.server.sql("DELETE FROM busy")
        self.click("Rebuild")
        self.find("h2", "Rebuild plays_flow?")
        self.click("Rebuild")
        self.server.wait_for_rows("SELECT count(*) FROM busy", [[2]])
        self.wait_for_js("!document.querySelector('dialog, [aria-busy]')")
        self.server.sql("CREATE OR REPLACE FLOW plays_flow AS FROM plays |> INTO copies")
        self.click("Save")
        self.wait_for_text("INTO copies", "dialog")

    def test_the_picture_and_the_text_follow_each_other(self):
        route = "ROUTE WHEN bytes > 200 INTO large ELSE INTO small"
        self.server.sql("CREATE FLOW sizes WITH (description = 'By size', meta = '{\"owner\": \"ops\"}') AS FROM plays"
                        f" |> INNER JOIN titles t ON t.title = plays.title -- kept\n|> {route}")
        self.open("flows/sizes")
        self.click("Text")
        self.box("Step as text")
        self.fill("Flow text", f"FROM plays |> WHERE byts > 0 |> {route}")
        self.wait_for_text("byts", "[data-issue=mistake]")
        self.wait_for_text('did you mean "bytes"?', ".flow-text")
        self.fill("Flow text", "FROM plays |> WHERE (")
        self.find(".flow-canvas.behind")
        self.fill("Flow text", f"FROM plays |> WHERE bytes > 0 -- kept\n|> {route}")
        self.click("Filter box")
        self.fill("Test", "is at least")
        self.wait_for_flow(f"FROM plays |> WHERE bytes >= 0 -- kept |> {route}")

        self.drop("trailers")
        self.wait_for_text("Wire it to the first step", "[data-issue=unfinished]")
        self.drag(self.find(".flow-port", "Out of trailers"), self.find(".flow-port", "Into Filter"))
        self.click("Filter box")
        self.click("Join")
        self.box("Join")
        self.click("titles")
        self.click("Join box")
        self.click("title")
        whole = f"FROM plays, trailers |> WHERE bytes >= 0 -- kept |> JOIN titles USING (title) |> {route}"
        self.wait_for_flow(whole)
        self.look("flows-text")

        self.find(".flow-wire", "Wire from trailers to Filter").send_keys(Keys.DELETE)
        self.wait_for_flow(whole.replace(", trailers", ""))
        self.find(".flow-port", "Out of trailers").send_keys(Keys.ENTER)
        self.box("Filter").send_keys(Keys.ENTER)
        self.wait_for_flow(whole)
        self.box("Filter").send_keys(Keys.DELETE)
        self.wait_for_flow(whole.replace("|> WHERE bytes >= 0 -- kept ", ""))
        ActionChains(self.driver).key_down(Keys.CONTROL).send_keys("z").key_up(Keys.CONTROL).perform()
        self.wait_for_flow(whole)

        places = "return [...document.querySelectorAll('.flow-box')].map((box) => box.style.translate).sort()"
        tidy = self.js(places)
        self.drag(self.box("Filter"), self.box("Filter"), x=-100)
        self.box("Join").send_keys(Keys.ARROW_LEFT)
        moved = self.js(places)
        self.assertEqual(len(set(moved) - set(tidy)), 2)
        self.save_changes()
        self.driver.refresh()
        self.box("Join")
        self.assertEqual((self.js(places), self.flow_text()), (moved, whole))
        [[description, meta]] = self.server.rows("SELECT description, meta FROM weir_flows")
        self.assertEqual((description, json.loads(meta)["owner"]), ("By size", "ops"))

        read = self.js("const {STEPS, readStep} = await import('/console/flows/steps/kinds.js');"
                       "return args[0].map(readStep).map(({kind, model}) => [kind, STEPS[kind].write(model)])",
                       [text for _, text in STEPS])
        self.assertEqual([(kind, words(text)) for kind, text in read], STEPS)
        written = self.js("const [{readFlow}, {writeFlow}, {lineOf}] = await Promise.all("
                          "['reading', 'text', 'graph'].map((name) => import(`/console/flows/${name}.js`)));"
                          "return args[0].map((text) => writeFlow(lineOf(readFlow(text, []))))", FLOWS)
        self.assertEqual([words(text) for text in written], [words(text) for text in FLOWS])
