"""The console's Query page and its views."""

import csv
import json
import urllib.parse

from selenium.webdriver import ActionChains, Keys

import console
import harness

SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
# Simulated ticks: one a second from 2024-01-01, of two symbols in turn, with one spike.
TICKS = """
CREATE STREAM ticks (ts TIMESTAMP, symbol TEXT, price DOUBLE, size LONG);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 11999)
INSERT INTO ticks SELECT datetime(1704067200 + i, 'unixepoch'), iif(i % 2, 'IBM', 'KODK'),
    iif(i = 7001, 190, round(100 + 30 * (i % 2) + 10 * sin(i / 700.0) + 2 * sin(i / 23.0), 2)), 1000 + i % 7 FROM n"""
INK = """
const canvas = document.querySelector(".plot canvas");
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
const columns = new Set();
for (let i = 0; i < data.length; i += 4) {
    if (data[i + 3] > 60 && data[i] < 40 && data[i + 2] > 120) {
        columns.add(i / 4 % canvas.width);
    }
}
return [columns.size, Math.max(...columns) - Math.min(...columns) + 1];
"""

MOUNT = """
const { mountView } = await import("./console/views/view.js");
window.shown?.abort();
window.shown = new AbortController();
window.view = mountView(document.querySelector(".output"), args[0], window.shown.signal);
"""


class QueryTest(console.ConsoleTest):
    def run_sql(self, sql):
        self.fill("SQL", sql)
        self.find("textarea", "SQL").send_keys(Keys.CONTROL, Keys.ENTER)

    def open_query(self, sql, **view):
        self.open("query?" + urllib.parse.urlencode({"sql": sql, **view}, doseq=True))

    def chart(self):
        return self.js("return document.querySelector('.plot')?.getAttribute('aria-label') ?? ''")

    def wait_for_chart(self, words):
        try:
            harness.wait_until(lambda: words in self.chart())
        except AssertionError:
            self.fail(f"the chart never showed {words!r}, but {self.chart()!r} in\n{self.text('main')}")

    def wait_for_cells(self, rows):
        cells = """return [...document.querySelectorAll('.rows tbody tr')].map(
            (row) => [...row.querySelectorAll('td:not(.actions)')].map((cell) => cell.textContent))"""
        try:
            harness.wait_until(lambda: self.js(cells) == rows)
        except AssertionError:
            self.assertEqual(self.js(cells), rows, self.text("main"))

    def download(self, kind):
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                                    {"behavior": "allow", "downloadPath": str(self.folder)})
        self.click(kind)
        file = self.folder / f"result.{kind.lower()}"
        harness.wait_until(lambda: file.exists() and file.stat().st_size > 0)
        return file.read_bytes().decode()

    def test_a_chart_of_history_goes_on_live_and_zooms(self):
        self.server.sql(TICKS)
        self.open("query")
        self.click("ticks")
        self.wait_for_text("The first 1,000 rows")
        self.assertLess(self.js("return document.querySelectorAll('.rows tr').length"), 100)
        self.js("document.querySelector('.rows').scrollTop = 1e6")
        self.wait_for_text("2024-01-01 03:03:20", ".rows")
        self.look("query-table")

        self.click("price")
        self.wait_for_chart("from 2024-01-01 00:00:00 to 2024-01-01 03:19:59 UTC. IBM: lowest 118, highest 190, last")
        self.wait_for_text("12,000 rows · in steps of 10 s · UTC")
        self.look("query-line")
        self.server.sql("INSERT INTO ticks VALUES ('2024-01-01 03:40:00', 'IBM', 150.5, 1)")
        self.wait_for_chart("to 2024-01-01 03:40:00 UTC. IBM: lowest 118, highest 190, last 150.5.")
        inked, spanned = self.js(INK)
        self.assertEqual(inked, spanned, "the line has a gap")
        self.assertGreater(spanned, 600)

        self.server.sql("INSERT INTO ticks VALUES ('2024-01-01 00:30:00.5', 'IBM', 70, 1)")
        self.wait_for_chart("IBM: lowest 70, highest 190")
        self.server.sql("UPDATE ticks SET price = 195 WHERE price = 190; DELETE FROM ticks WHERE price = 70")
        self.wait_for_chart("IBM: lowest 118, highest 195")
        self.wait_for_text("12,001 rows")
        self.assertEqual(self.server.rows("SELECT DISTINCT fallback, reruns FROM weir_collections "
                                          "WHERE sql LIKE '%\"price\"%' AND sql NOT LIKE '%weir_%'"), [[None, 0]])

        plot = self.find(".u-over")
        self.drag(plot, plot, 60, 0)
        self.wait_for_text("12,001 rows · UTC")
        self.wait_for_chart("highest 195")
        self.assertIn("from 2024-01-01 01:", self.chart())
        ActionChains(self.driver, duration=0).move_to_element_with_offset(plot, -50, 0).perform()
        when, _, shown = self.find(".tip").text.split("\n")[:3]
        self.assertIn([float(shown)], self.server.rows(
            "SELECT price FROM ticks WHERE symbol = 'IBM' AND abs(unixepoch(ts) - unixepoch(?)) <= 1", [when[:19]]))
        self.click("Show all")
        self.wait_for_text("in steps of 10 s")

        self.find(".plot").send_keys("+++")
        self.wait_for_text("12,001 rows · UTC")
        self.server.sql("INSERT INTO ticks VALUES ('2024-01-01 03:41:00', 'IBM', 151, 1)")
        self.wait_for_chart("from 2024-01-01 03:13:30 to 2024-01-01 03:41:00")
        self.find(".plot").send_keys(Keys.ESCAPE)
        self.server.sql("INSERT INTO ticks VALUES ('2024-01-03', 'IBM', 152, 1)")
        self.wait_for_text("12,003 rows · in steps of 5 min")
        self.server.sql("DELETE FROM ticks WHERE size > 1")
        self.wait_for_text("3 rows · UTC")

    def test_each_kind_of_view(self):
        self.server.sql(TICKS)
        self.open_query("SELECT ts, symbol, price FROM ticks ORDER BY ts; -- all", kind="candles")
        self.wait_for_chart("Candlesticks from 2024-01-01 00:00:00 to 2024-01-01 03:18:00 UTC. price: lowest 118, high")
        self.fill("symbol", "KODK")
        last = self.server.value("SELECT price FROM ticks WHERE symbol = 'KODK' ORDER BY ts DESC LIMIT 1")
        self.wait_for_chart(f"lowest 88, highest 111.99, last {last:g}.")
        self.assertEqual(self.server.rows("SELECT fallback FROM weir_collections WHERE sql LIKE 'WITH%'"), [[None]])
        self.look("query-candles")

        self.run_sql("SELECT symbol, max(price) AS best FROM ticks GROUP BY symbol")
        self.wait_for_text("IBM\n190\nKODK\n111.99", ".bars")
        self.server.sql("INSERT INTO ticks VALUES ('2024-01-01 04:00:00', ?, 150, 1)", [SCRIPT])
        self.wait_for_text(f"IBM\n190\n{SCRIPT}\n150\nKODK\n111.99", ".bars")
        self.look("query-bars")

        self.run_sql("SELECT count(*) AS trades FROM ticks")
        self.wait_for_text("12,001", ".figures")
        self.look("query-number")

        self.server.sql("CREATE TABLE readings (at INT, inside REAL, outside REAL)")
        self.open_query("SELECT * FROM readings", kind="line")
        self.wait_for_text("No rows yet")
        self.server.sql("INSERT INTO readings VALUES (1704067200000, 20, 18), (1704067260000, 21, NULL)")
        self.wait_for_chart("to 2024-01-01 00:01:00 UTC. inside: lowest 20, highest 21, last 21. outside: lowest 18")
        self.click("outside", self.find(".choices"))
        harness.wait_until(lambda: self.chart().endswith("last 21."))
        self.driver.refresh()
        harness.wait_until(lambda: self.chart().endswith("last 21."))
        self.click("Add to dashboard")
        self.fill("Name of the new project", "house")
        self.click("Choose")
        self.click("Add")
        self.wait_for_text("Open the dashboard")
        [widget] = self.server.http("GET", "/v1/projects/house").ok()["widgets"]
        self.assertEqual([widget[each] for each in ("sql", "kind", "x", "y")],
                         ["SELECT * FROM readings", "line", "at", ["inside"]])

    def test_unusual_results(self):
        self.server.sql(f"CREATE TABLE t AS SELECT n AS i FROM {harness.numbers(4500)}")
        self.open("query")
        self.wait_for_text("Ask a question")
        charts = [
            ("SELECT i - 3000 AS x, i * i AS y FROM t", "from -3,000 to 1,500. y: lowest 1, highest 20,250,000"),
            ("SELECT 5 AS x, i AS y FROM t", "from 5 to 5. y: lowest 1, highest 4,500"),
            ("SELECT date('1960-01-01', i || ' days') AS day, i FROM t", "to 1972-04-27 00:00:00 UTC. i: lowest 1,"),
            ("VALUES ('2024-01-01T01:00:00+01:00', 1), ('2024-01-01T00:30Z', 2), ('soon', 3), ('2024-01-02', 'x')",
             "from 2024-01-01 00:00:00 to 2024-01-01 00:30:00 UTC. column2: lowest 1, highest 2, last 2."),
            ("SELECT i, 'it''s ' || (i % 40) AS s, 1 AS y FROM t", "last 1. it's 15: lowest 1"),
        ]
        for sql, words in charts:
            self.js(MOUNT, {"sql": sql, "kind": "line"})
            self.wait_for_chart(words)
        self.wait_for_text("the first 16 series")
        for sql, cells in [
            ("SELECT 1 AS a UNION ALL SELECT 2 ORDER BY 1 DESC -- why", [["2"], ["1"]]),
            ("WITH s AS (SELECT i FROM t ORDER BY i LIMIT 1) SELECT i, ';' FROM s;;", [["1", ";"]]),
            ("SELECT i FROM t ORDER BY i DESC LIMIT 1, 2", [["4499"], ["4498"]]),
        ]:
            self.js(MOUNT, {"sql": sql, "kind": "table"})
            self.wait_for_cells(cells)
        self.js(MOUNT, {"sql": "SELECT i, i + 1 AS open, i + 9 AS high, i - 9 AS low, i + 2 AS close FROM t "
                               "WHERE i > ?", "params": [100], "kind": "candles"})
        self.wait_for_chart("close: lowest 92, highest 4,509, last 4,502.")
        self.js(MOUNT, {"sql": "SELECT 1) ; DELETE FROM t; SELECT (1", "kind": "table"})
        self.find(".view .problem")
        self.js(MOUNT, {"sql": "SELECT i FROM t", "kind": "line", "y": ["j"]})
        self.wait_for_text('The result has no column "j"')

        self.js(MOUNT, {"sql": "SELECT count(*) FROM t WHERE i > ?", "params": [4000], "kind": "number"})
        self.wait_for_text("500", ".figures")
        self.js("view.pause()")
        self.server.wait_for_rows("SELECT count(*) FROM weir_collections WHERE sql LIKE '%FROM t WHERE%'", [[0]])
        self.server.sql("INSERT INTO t VALUES (9000)")
        self.wait_for_text("Paused", ".view")
        self.js("view.resume()")
        self.wait_for_text("501", ".figures")
        self.assertEqual(self.js("return view.rows"), 3)
        self.server.stop()
        self.wait_for_text("Out of date", ".view")

    def test_statements_errors_edits_and_downloads(self):
        self.open_query("CREATE TABLE by_link (a)")
        self.wait_for_text("There is no data yet")
        self.look("query-empty")
        self.run_sql('CREATE TABLE "a ""b""" ("the key" TEXT, n INT, "order" TEXT, bytes BLOB, '
                     'PRIMARY KEY ("the key", n)) WITHOUT ROWID; '
                     '''INSERT INTO "a ""b""" VALUES ('=1+1', 9007199254740993, NULL, x'00ff')''')
        self.wait_for_text("Done. 1 row changed.")
        self.assertEqual(self.server.rows("SELECT name FROM sqlite_schema WHERE name = 'by_link'"), [])

        self.run_sql('''SELECT 'żółć',\n  'é', ordr FROM "a ""b"""''')
        self.wait_for_text("Line 2, column 8")
        self.assertEqual(self.text(".excerpt mark"), "ordr")
        self.assertEqual(self.js("const { value, selectionStart, selectionEnd } = document.activeElement;"
                                 "return value.slice(selectionStart, selectionEnd)"), "ordr")
        self.look("query-error")
        self.run_sql("SELECT random() * 0 AS zero")
        self.click("Run it once")
        self.wait_for_cells([["0"]])

        self.click('a "b"')
        first = ["=1+1", "9007199254740993", "NULL", "x'00ff'"]
        self.wait_for_cells([first])
        self.click("Add a row")
        self.fill("the key", "it's")
        self.fill("n", "many")
        self.fill("order", SCRIPT)
        self.click("Add")
        self.wait_for_text('"n" takes a number')
        self.fill("n", "-2")
        self.click("Add")
        self.wait_for_cells([first, ["it's", "-2", SCRIPT, "NULL"]])
        self.assertEqual(list(csv.reader(self.download("CSV").splitlines())), [
            ["the key", "n", "order", "bytes"], ["'=1+1", first[1], "", "x'00ff'"], ["it's", "-2", SCRIPT, ""]])
        self.assertEqual(json.loads(self.download("JSON"))[0],
                         {"the key": "=1+1", "n": 9007199254740993, "order": None, "bytes": {"base64": "AP8="}})

        self.click("Edit the row")
        self.fill("order", "'); DROP TABLE x; --")
        self.click("bytes is NULL")
        self.look("query-edit")
        self.click("Save")
        self.wait_for_cells([[*first[:2], "'); DROP TABLE x; --", "NULL"], ["it's", "-2", SCRIPT, "NULL"]])
        self.click("Delete the row")
        self.click("Delete")
        self.wait_for_cells([["it's", "-2", SCRIPT, "NULL"]])
        self.assertIsNone(self.js("return window.ran"))

        self.server.sql("""CREATE TABLE "a[b" (v); CREATE TABLE "a[[b" (v);
                           INSERT INTO "a[b" VALUES ('other'); INSERT INTO "a[[b" VALUES ('meant')""")
        self.run_sql("SELECT v FROM [a[[b]")
        self.wait_for_cells([["meant"]])
        self.click("Delete the row")
        self.click("Delete")
        self.wait_for_cells([])
        self.assertEqual(self.server.rows('SELECT v FROM "a[b"'), [["other"]])

        self.server.sql("CREATE TABLE twins (rowid, a); INSERT INTO twins VALUES (1, 'x'), (1, 'x')")
        self.run_sql("select a from twins")
        self.wait_for_cells([["x"], ["x"]])
        self.click("Delete the row")
        self.click("Delete")
        self.wait_for_cells([["x"]])
        self.server.sql("DROP TABLE twins")
        self.wait_for_text("twins", ".view .problem")
